from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study_file import models_in
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import events, layout
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections.settings import WITHHELD, settings_tables
from talkbooth.study.reporting.report.sections.turn_taking import turn_taking
from tests.study.fakes import write_items
from tests.study.record.samples import append
from tests.study.reporting.panel import Panel, panel_study


def tables_of(folder):
    with open_reader(folder) as study:
        return [table.rows for table in settings_tables(ReportData.of(study))]


def test_every_key_of_the_study_file_is_in_the_methods_or_is_withheld_on_purpose(tmp_path):
    write_items(tmp_path / "secret-items", {"tea": "Tea?"})
    (tmp_path / "secret-replies").mkdir()
    (tmp_path / "secret-replies" / "replies.csv").write_text("item,text\ntea,Yes.\n", encoding="utf-8")
    (tmp_path / "echo.py").write_text("class Echo: ...\n", encoding="utf-8")
    server = {"url": "http://127.0.0.1:9/secret", "key_variable": "SECRET_KEY", "model": "/secret/three.gguf"}
    study = panel_study(
        tmp_path,
        systems=[
            {"name": "w", "model": "one"},
            {"name": "x", "model": "two", "kind": "audio"},
            {"name": "y", "kind": "server", **server},
            {"name": "u", "kind": "realtime", "model": "four", "url": "wss://secret.example/v1/realtime"},
            {"name": "z", "kind": "recorded", "folder": "secret-replies"},
            {"name": "v", "kind": "python", "object": "echo:Echo"},
        ],
        scales=[{"id": "ease", "prompt": "How easy?", "points": ["Hard", "Easy"]}],
        blocks=[
            {"trials": 1, "items": "secret-items"},
            {"kind": "break"},
            {"kind": "questionnaire", "questionnaire": "short"},
            {"kind": "rating", "trials": 1, "scales": ["ease"], "items": "secret-items"},
        ],
        questionnaires=[{"id": "short", "items": [{"id": "why", "kind": "text", "prompt": "Why?"}]}],
        machine={"microphone": "Secret's headset"},
    )
    started = {"participant": "P1", "kind": "real", "amendment": 0, "withdrawal_code": "C"}
    facts = [
        events.SessionStarted(**started, setup=Panel(study).setup),
        events.Scheduled(slot=0, schedule=()),
    ]
    append(layout.session_journal(tmp_path, layout.new_writer()), facts)
    own, systems = tables_of(tmp_path)
    stated = {f"blocks.{key.partition('.')[2]}" if key.startswith("blocks[") else key for key, _ in own}
    stated |= {f"systems.{row[0]}" for row in systems if row[0]}

    # These are stated for a hands-free block, which a recorded system cannot be in.
    talked = Panel(panel_study(tmp_path / "talk", blocks=[{"trials": 1, "hands_free": True}]))
    facts[0] = events.SessionStarted(**started, setup=talked.setup)
    append(layout.session_journal(tmp_path / "talk", layout.new_writer()), facts)
    stated |= {key.replace("[1]", "") for key, _ in tables_of(tmp_path / "talk")[0]}

    keys = set()
    for name, field in Settings.model_fields.items():
        inner = [] if name in WITHHELD else models_in(field.annotation)
        keys |= {f"{name}.{key}" for model in inner for key in model.model_fields} or {name}
    # These are stated for each system, where they play a part.
    keys -= {key for key in keys if "turn_taking" in key}
    assert (keys - WITHHELD, WITHHELD - keys) == (stated, set())
    assert {"questions.quick_decoding", "questions.transcribe_early", "systems.repeat_penalty"} <= stated
    assert "secret" not in str([own, systems]).lower()


def test_a_value_that_an_amendment_changed_is_given_for_each_amendment(tmp_path):
    systems = [{"name": "x", "model": "one", "repeat_penalty": 1.25}, {"name": "y", "model": "two"}]
    Panel(panel_study(tmp_path, systems=systems)).add("P1")
    later = Panel(panel_study(tmp_path, systems=systems, questions={"quick_decoding": True}))
    protocol.amend(later.study, later.setup, "Too slow.")
    later.add("P2")
    own, systems = tables_of(tmp_path)
    assert ("questions.quick_decoding", "false (as frozen); true (amendment 1)") in own
    assert {("repeat_penalty", "x", "1.25"), ("", "y", "1.0"), ("top_p", "All", "0.9")} <= set(systems)


def test_the_methods_give_each_systems_turn_taking(tmp_path):
    own = {"delay_s": 0.5, "interruptions": "never", "thinking_s": 0, "quick_decoding": False}
    systems = [{"name": "x", "model": "one"}, {"name": "y", "model": "one", "turn_taking": own}]
    study = panel_study(tmp_path, systems=systems, blocks=[{"trials": 1, "hands_free": True}])
    started = {"participant": "P1", "kind": "real", "amendment": 0, "withdrawal_code": "C"}
    facts = [
        events.SessionStarted(**started, setup=Panel(study).setup),
        events.Scheduled(slot=0, schedule=()),
    ]
    append(layout.session_journal(tmp_path, layout.new_writer()), facts)
    with open_reader(tmp_path) as reader:
        usual, delayed = turn_taking(ReportData.of(reader))
    assert usual.startswith(
        "For x, a hands-free turn ended after 0.8 s of silence, or 1.8 s if it sounded unf"
    )
    assert delayed == (
        "For y, a hands-free turn ended after 0.8 s of silence; a reply could not be interrupted; "
        "each reply was delayed by 0.5 s."
    )
    assert {("turn_taking.delay_s", "x", "0"), ("", "y", "0.5")} <= set(tables_of(tmp_path)[1])
