import shutil

import pytest

from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.study.analysis.attendance import list_sessions
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Amended
from tests.study.fakes import (
    MARKER,
    SYSTEMS,
    Driver,
    FakeRuntime,
    run_session,
    system,
    tone,
    without_mirror,
    write_items,
    write_study,
)

CONSENT = {"information": "This study compares assistants."}


@pytest.fixture(autouse=True)
def quick_record(monkeypatch):
    without_mirror(monkeypatch)


def setup_of(study):
    return protocol.setup_of(study, FakeRuntime(study).descriptions)


def test_pilots_and_rehearsals_freeze_nothing_and_never_count(tmp_path):
    for trials, kind in ((2, "pilot"), (3, "rehearsal")):
        study = write_study(tmp_path, trials=trials)
        run_session(study, kind, kind)
        assert protocol.in_force(study) is None
    run_session(write_study(tmp_path, trials=1), "P001")
    # A change can be piloted before it is made an amendment.
    run_session(write_study(tmp_path, systems=[system(0, temperature=0), system(1)]), "later", "pilot")
    ranking = rank_study(tmp_path)
    assert (ranking.votes, {each.name for each in ranking.models}) == (1, set(SYSTEMS[:2]))
    assert protocol.in_force(study).setup.settings["blocks"][0]["trials"] == 1


@pytest.mark.parametrize(
    ("edit", "changes"),
    [
        ({"title": "Another", "machine": {"threads": 1, "loudspeakers": False}}, []),
        ({"systems": [system(1), system(0, temperature=0.7)], "blinding": {"reveal": False}}, []),
        ({"consent": {"information": "Other words."}}, ["consent.information"]),
        ({"consent": None}, ["consent.information"]),
        ({"texts": {"consent_share": "May we?"}}, ["texts.consent_share"]),
        ({"trials": 3}, ["blocks"]),
        ({"seed": 1}, ["seed"]),
        ({"blinding": {"timing": "natural"}}, ["blinding.timing"]),
        ({"responses": {"prompt": "Be brief."}}, ["responses.prompt", "systems"]),
        ({"systems": 3}, ["systems"]),
        ({"systems": [system(0, self_names=["Acme"]), system(1)]}, ["systems"]),
    ],
)
def test_after_the_first_real_session_only_a_change_to_the_protocol_needs_an_amendment(
    tmp_path, edit, changes
):
    frozen = write_study(tmp_path, consent=CONSENT)
    Driver(frozen).close()
    edited = write_study(tmp_path, **{"consent": CONSENT, **edit})
    assert (setup_of(edited).fingerprint != setup_of(frozen).fingerprint) == bool(changes)
    if not changes:
        with Driver(edited, "P002") as driver:
            assert driver.progress.started.amendment == 0
        return
    with pytest.raises(protocol.AmendmentNeededError, match="talkbooth amend") as raised:
        Driver(edited, "P002")
    assert raised.value.changes == changes
    assert MARKER not in str(raised.value).lower()


def test_a_changed_recording_or_item_is_a_change_and_a_moved_folder_is_not(tmp_path):
    folder = tmp_path / "study"
    write_items(folder / "items", {"tea": "Tea?"}, seconds=1)
    (folder / "vote.wav").write_bytes(wav_bytes(tone(1)))
    texts = {"vote": {"text": "Which?", "audio": "vote.wav"}}
    before = setup_of(write_study(folder, blocks=[{"trials": 1, "items": "items"}], texts=texts))
    moved = shutil.move(folder, tmp_path / "elsewhere")
    assert setup_of(load_study(moved)).fingerprint == before.fingerprint
    for name in ("vote.wav", "items/tea.wav"):
        (moved / name).write_bytes(wav_bytes(tone(2)))
    assert protocol.changes(before, setup_of(load_study(moved))) == ["files.items", "files.vote.wav"]


def test_amendments_are_numbered_keep_the_whole_file_and_each_session_names_its_own(tmp_path):
    sources = []
    for number in range(3):
        study = write_study(tmp_path, trials=number + 1)
        sources.append(study.source)
        if number:
            assert protocol.amend(study, setup_of(study), "More trials.", "Ana") == (number, ["blocks"])
        Driver(study, f"P{number}").close()
    logged = study_log.entries(tmp_path, Amended)
    assert [(each.number, each.study_file) for each in logged] == list(enumerate(sources))
    assert (logged[-1].author, logged[-1].reason) == ("Ana", "More trials.")
    assert [row.amendment for row in list_sessions(tmp_path)] == [0, 1, 2]


def test_an_unfinished_session_resumes_only_under_the_protocol_that_it_began_with(tmp_path):
    Driver(write_study(tmp_path)).close()
    edited = write_study(tmp_path, mode="text")
    protocol.amend(edited, setup_of(edited), "Text only.")
    with pytest.raises(StudyError, match=r"changed since P001 began \(responses.mode"):
        Driver(edited)
    assert run_session(write_study(tmp_path)).progress.started.amendment == 0


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({"model": "retrained"}, 3),
        ({"prompt": "Be rude."}, 3),
        ({"top_p": 0.5}, 3),
        ({"self_names": ["Acme"]}, 2),
    ],
    ids=["weights", "prompt", "decoding", "nothing that it says"],
)
def test_a_system_whose_weights_prompt_or_decoding_changed_is_a_new_competitor(tmp_path, change, names):
    run_session(write_study(tmp_path, trials=1), "P001")
    study = write_study(tmp_path, trials=1, systems=[system(0, **change), system(1)])
    protocol.amend(study, setup_of(study), "A better one.")
    run_session(study, "P002")
    ranked = sorted(each.name for each in rank_study(tmp_path).models)
    assert [name.partition("@")[0] for name in ranked] == [SYSTEMS[0]] * (names - 1) + [SYSTEMS[1]]
    assert ranked[-1] == SYSTEMS[1]
