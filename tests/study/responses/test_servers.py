"""Studies with servers, through the program's own entry point.

`servers-v1` was frozen by release 0.2.0, and its released.json holds what that release sent. Never make it again.
"""

import json
import shutil
from types import SimpleNamespace

import pytest

from talkbooth.study.design.loading import load_study
from talkbooth.study.evaluation.judging.judge import Judge, choose, systems_config_of
from talkbooth.study.lifecycle import protocol
from tests.conftest import ROOT
from tests.desktop.cli import test_study_commands
from tests.inference.clouds import REPLY, Gemini, OpenAI, has_sound, standing_in
from tests.inference.replies import ask
from tests.inference.servers import DONE, answer, connected, event, mock_server, repeating, saying
from tests.study.fakes import FakeRuntime, system, write_study
from tests.study.record.samples import query

folder, talkbooth = test_study_commands.folder, test_study_commands.talkbooth


@pytest.fixture
def frozen(tmp_path):
    return shutil.copytree(ROOT / "tests" / "fixtures" / "servers-v1", tmp_path / "study")


def setup_of(study):
    return protocol.setup_of(study, FakeRuntime(study).descriptions)


def edit(folder, old, new):
    path = folder / "study.toml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    return load_study(folder)


def requests_of(study):
    """The stand-in says that it is llama-server, which a new study would send more."""
    found = {}
    with mock_server() as mock:
        mock.script = [saying("Hi.")]
        mock.listing = answer(b'{"data": [{"id": "m", "owned_by": "llamacpp"}]}', kind="application/json")
        for spec in (*study.settings.systems, *choose(study.settings, None, "Referee")):
            with connected(**spec.model_dump(exclude={"name", "kind", "prompt"}) | {"url": mock.url}) as own:
                ask(own, "One?", "Two.", "Three?", seed=7)
            found[spec.name] = mock.bodies[-1]
    return found


def test_a_study_frozen_by_the_first_release_keeps_its_fingerprints_and_its_requests(frozen):
    study, released = load_study(frozen), json.loads((frozen / "released.json").read_bytes())
    old, new = protocol.in_force(study).setup, setup_of(study)
    assert (new.fingerprint, protocol.changes(old, new)) == (old.fingerprint, [])
    assert [x["identity"] for x in new.systems.values()] == [x["identity"] for x in old.systems.values()]
    assert [x["settings"]["top_p"] for x in new.systems.values()] == [0.9, 0.5, 0.9]
    (judge,) = choose(study.settings, None, "Referee")
    runtime = FakeRuntime(SimpleNamespace(systems_config=systems_config_of(study.settings, judge)))
    assert (Judge(runtime).fingerprint, requests_of(study)) == (released["judge"], released["requests"])


def test_an_amendment_leaves_its_servers_as_they_were_and_a_new_one_is_asked_as_in_a_new_study(frozen):
    before = requests_of(load_study(frozen))
    added = '[[systems]]\nname = "New"\nkind = "server"\nurl = "http://gpu-box.invalid/v1"\nmodel = "new"\n'
    edit(frozen, "[[judges]]", f"{added}[[judges]]")
    study = edit(frozen, '"Zqx-alder"', '"Renamed"')
    protocol.amend(study, setup_of(study), "One more system.")
    after = requests_of(load_study(frozen))
    assert (after["Renamed"], after["Zqx-birch"], after["New"]["min_p"]) == (
        before["Zqx-alder"],
        before["Zqx-birch"],
        0,
    )


def test_asking_a_frozen_server_the_new_way_takes_an_amendment(frozen):
    old = protocol.in_force(load_study(frozen)).setup
    new = setup_of(edit(frozen, 'kind = "server"', 'kind = "server"\nsend_defaults = false'))
    assert (protocol.changes(old, new), protocol.renewed(old, new)) == (["systems"], 1)


def test_a_temperature_that_is_set_to_the_usual_one_is_another_system_than_none(folder):
    far = {"kind": "server", "url": "http://gpu-box.invalid/v1", "model": "theirs"}
    study = write_study(folder, systems=[system(0, **far), system(1, **far, temperature=0.7)])
    assert len({each["fingerprint"] for each in setup_of(study).systems.values()}) == 2


@pytest.fixture
def study_of(folder, talkbooth, demo_store, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_HOME", str(demo_store.home))

    def write(url, turns, mode="text", **keys):
        return write_study(
            folder,
            systems=[system(number, kind="server", url=url, audio_in=True, **keys) for number in range(2)],
            blocks=[{"trials": 1, "turns": turns, "reasons": False}],
            questions={"whisper": "whisper-base", "quick_decoding": True},
            responses={"mode": mode, "voice": "piper-ljspeech"},
            machine={"device": "cpu", "threads": 1},
        )

    return write


def replies(talkbooth, folder):
    findings = json.loads(talkbooth("check", folder, "--no-sound", "--json").out)["findings"]
    return [(each["level"], each["text"]) for each in findings if each["topic"] == "replies"]


def refusing(what):
    def play(handler):
        (answer(b"Not that.", status=400) if what(handler.body) else saying("Hi."))(handler)

    return play


@pytest.mark.models
@pytest.mark.parametrize(
    ("script", "turns", "level", "words"),
    [
        (refusing(has_sound), 1, "failure", "did not answer. The server"),
        (refusing(lambda body: len(body["messages"]) > 2), 2, "failure", "at the second turn"),
        (refusing(lambda body: len(body["messages"]) > 2), 1, "warning", "at the second turn"),
        (answer(event(reasoning="Hmm."), event("stop", content="Hi."), DONE), 1, "warning", "thinks before"),
    ],
    ids=["sound", "a second turn", "a second turn that the study lacks", "thinking"],
)
def test_the_check_finds_what_would_go_wrong_in_a_trial(
    talkbooth, folder, study_of, script, turns, level, words
):
    with mock_server() as mock:
        mock.script = [script]
        study_of(mock.url, turns)
        found = [each for each in replies(talkbooth, folder) if each[0] != "ok"]
    assert [(each[0], words in each[1]) for each in found] == [(level, True)] * 2


@pytest.mark.models
def test_a_model_that_hears_and_speaks_passes_the_check_and_a_conversation(
    talkbooth, folder, study_of, monkeypatch
):
    with standing_in(OpenAI, monkeypatch) as cloud:
        study_of(cloud.url, 2, "both", model="gpt-audio", server_voice="alloy")
        assert [level for level, _ in replies(talkbooth, folder)] == ["ok", "ok"]
        assert talkbooth("rehearse", folder).code == 0
    rows = query(
        folder, "SELECT turn, text, audio IS NOT NULL, sent ->> '$.audio.voice' FROM responses ORDER BY 1"
    )
    assert rows == [(turn, REPLY, True, "alloy") for turn in (1, 1, 2, 2)]
    assert query(folder, "SELECT * FROM failures") == []


@pytest.mark.models
def test_a_rehearsal_records_what_was_sent_after_a_warm_up_that_holds_no_question(
    talkbooth, folder, study_of, monkeypatch
):
    with standing_in(Gemini, monkeypatch) as cloud:
        study_of(cloud.url, 1, model="gemini-3-pro", extra={"max_tokens": 900})
        assert talkbooth("rehearse", folder).code == 0
    sent = {"model": "gemini-3-pro", "stream": True, "reasoning_effort": "low", "max_tokens": 900}
    assert [json.loads(each) for (each,) in query(folder, "SELECT sent FROM responses")] == [sent] * 2
    assert len(cloud.taken) == 4 and cloud.taken[0] == cloud.taken[1] != cloud.taken[2]
    assert talkbooth("report", folder, "--rehearsal", "--out", folder.parent / "report").code == 0
    pages = "".join(path.read_text(encoding="utf-8") for path in (folder.parent / "report").rglob("*.html"))
    assert "sent to its server" in pages and "reasoning_effort" in pages and cloud.url not in pages


@pytest.mark.models
def test_a_server_that_thinks_for_ever_costs_its_attempts_and_not_the_session(talkbooth, folder, study_of):
    with mock_server() as mock:
        mock.script = [answer(repeating(event(reasoning_content="Hmm. ")))]
        study_of(mock.url, 1, timeout_s=0.3)
        talkbooth("rehearse", folder)
    errors = query(folder, "SELECT error FROM failures")
    assert len(errors) >= 3 and all("no word of a reply within 0.3 s" in error for (error,) in errors)
