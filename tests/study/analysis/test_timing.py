"""From recorded conversations to each system's timing, in the database, the terminal, the report and the export."""

import json
import re

import pytest
import soundfile
from typer.testing import CliRunner

from talkbooth.desktop.cli import app
from talkbooth.study.analysis.standings import standings
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle import participants, protocol, withdrawal
from talkbooth.study.reporting.export import export_study
from talkbooth.study.reporting.report import report_study
from tests.study import fakes
from tests.study.lifecycle.test_withdrawal import decoded
from tests.study.record.samples import query
from tests.study.reporting.talkers import QUICK, SLOW, Talkers, talkers
from tests.study.reporting.test_export import rows

KNOWN = {
    "response_latency": (0.5, 3.5),
    "time_to_yield": (0.25, 2.5),
    "yield_rate": (1, 0),
    "interrupts_user": (0, 0.25),
    "backchannel_stop": (0, 1),
    "backchannel_give_up": (0, 1),
    "dead_air": (0, 0.6),
    "task_success": (1, 0),
    "time_on_task": (40, None),
}


def values(timing):
    return {each.name: tuple(x.value for x in each.systems) for each in timing.measures}


def filled(panel, people=5):
    for number in range(people):
        panel.add(f"P{number}")
    return panel.study.folder


@pytest.mark.parametrize("admits", [True, False])
def test_the_known_answers_come_out_whatever_a_system_says_of_itself(tmp_path, admits):
    panel = talkers(tmp_path)
    panel.admits = admits
    timing = standings(filled(panel)).timing
    assert (values(timing), timing.conversations, timing.participants) == (KNOWN, 20, 5)


def test_a_study_that_only_rates_has_its_timing_in_the_terminal_and_as_json(tmp_path):
    folder = str(filled(talkers(tmp_path, rating=True), 10))
    found = json.loads(CliRunner().invoke(app, ["rank", folder, "--json", "--by", "age"]).stdout)
    assert {x["name"]: tuple(y["value"] for y in x["systems"]) for x in found["timing"]["measures"]} == KNOWN
    assert sum(part["timing"]["conversations"] for part in found["timing_parts"]) == 20
    text = CliRunner().invoke(app, ["rank", folder]).stdout
    assert re.search(rf"{SLOW} +3.50 s +3.50 s to 3.50 s +30 +10", text)
    assert "Time ran out in half or more" in text


def test_conversations_count_as_their_votes_do(tmp_path):
    panel = talkers(tmp_path)
    folder = filled(panel, 4)
    Talkers(panel.study, kind="pilot").add("pilot")
    Talkers(panel.study, kind="rehearsal").add("rehearsed")
    participants.exclude(folder, "P0", None, "Asleep.", None, undo=False)
    participants.exclude(folder, "P1", 2, "A fire alarm.", None, undo=False)
    gone = query(folder, "SELECT session FROM sessions WHERE participant = 'P2'")[0][0]
    withdrawal.withdraw(folder, "P2")
    timing = standings(folder).timing
    assert (timing.conversations, timing.participants) == (6, 2)
    assert {x.cause: x.conversations for x in timing.left_out} == {"excluded": 6, "pilot": 4}
    assert standings(folder, rehearsal=True).timing.conversations == 4
    assert query(folder, f"FROM internal.timing WHERE session = '{gone}'") == []


def test_a_real_session_is_measured_from_its_sound_and_a_void_conversation_is_left_out(tmp_path):
    options = {"blocks": [{"trials": 1, "hands_free": True}], "machine": {"loudspeakers": False}}
    study = fakes.write_study(tmp_path, **options)
    with fakes.Driver(study) as driver:
        driver.run_to("trial 1.2 converse")
        driver.converse()
        driver.moderate("pause")
        driver.moderate("resume")
        driver.finish()
    found = query(
        study.folder,
        "SELECT c.left_out, audio, value FROM timing_events JOIN conversations c USING (session, trial, attempt) "
        "WHERE measure = 'response_latency' ORDER BY attempt",
    )
    assert [row[0] for row in found] == [None, "void", None]
    for _, audio, latency in found:
        tracks, rate = soundfile.read(study.folder / audio)
        user, assistant = ((abs(track) > 0.01).nonzero()[0] / rate for track in tracks.T)
        assert latency == pytest.approx(assistant[0] - user[-1], abs=0.05)


def test_a_renamed_system_keeps_its_conversations(tmp_path):
    panel = talkers(tmp_path)
    folder = filled(panel, 1)
    file = folder / "study.toml"
    file.write_text(file.read_text("utf-8").replace(QUICK, "Renamed"), "utf-8")
    later = Talkers(load_study(folder))
    protocol.amend(later.study, later.setup, "A better name.", None)
    later.slots = 1
    later.add("Later")
    found = query(folder, "SELECT system, count(*) FROM conversations GROUP BY ALL ORDER BY ALL")
    assert found == [("Renamed", 4), (SLOW, 4)]


def test_the_report_has_the_figures_and_their_method(tmp_path):
    page = report_study(filled(talkers(tmp_path))).page
    table, methods = (
        (page.parent / name).read_text("utf-8") for name in ("tables/timing.tex", "methods.tex")
    )
    assert "3.50 s" in table and (page.parent / "figures" / "timing.pdf").exists()
    assert all(words in methods for words in ("20 conversations", "Woodruff", "Time to yield (a median)"))


def test_the_export_holds_words_and_tracks_only_with_consent_and_a_withdrawal_erases_them(tmp_path):
    panel = talkers(tmp_path, sounds=True)
    panel.add("open", share_audio=True, words="okapi")
    panel.add("unheard", share_audio=False, words="tapir")
    panel.add("unquoted", quote=False, words="numbat")
    panel.add("unshared", share=False, words="quokka")
    path = export_study(tmp_path).written.path
    text = b"".join(decoded(x) for x in path.iterdir() if x.is_file()).decode(errors="replace")
    assert set(re.findall("okapi|tapir|numbat|quokka|unshared|20260101", text)) == {"okapi", "tapir"}
    tracks = {x["tracks"]: x["participant"] for x in rows(path / "conversations.csv") if x["tracks"]}
    assert list(tracks.values()) == ["open"] * 4
    assert {path / name for name in tracks} == set(path.rglob("*.wav"))
    assert {soundfile.info(path / name).channels for name in tracks} == {2}
    latency = rows(path / "timing.csv")[0]
    assert (latency["system"], float(latency["value"]), latency["participants"]) == (QUICK, 0.5, "3")
    assert {float(x["latency_a"]) + float(x["latency_b"]) for x in rows(path / "votes.csv")} == {4}
    withdrawal.withdraw(tmp_path, "open")
    assert not path.exists()


@pytest.mark.parametrize("refused", [None, "keep_audio", "quote", "share"])
def test_only_those_who_agreed_to_all_else_are_asked_to_share_their_voice(tmp_path, refused):
    options = {"blocks": [{"trials": 1, "hands_free": True}], "consent": fakes.FULL_PATH["consent"]}
    with fakes.Driver(fakes.write_study(tmp_path, **options)) as driver:
        driver.answers = {f"consent {refused}": "no"}
        driver.run_to("ask")
        assert driver.progress.consent.get("share_audio") is (None if refused else True)
