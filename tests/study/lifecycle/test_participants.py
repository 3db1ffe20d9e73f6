from concurrent.futures import ThreadPoolExecutor

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import participants, protocol, withdrawal
from talkbooth.study.record import events
from talkbooth.study.record.session_progress import all_sessions
from tests.study.fakes import Driver, FakeRuntime, run_session, without_mirror, write_study

AGE = {"id": "age", "prompt": "Age?", "choices": ["Young", "Old"], "quota": {"Young": 1}}


@pytest.fixture(autouse=True)
def quick_record(monkeypatch):
    without_mirror(monkeypatch)


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, systems=4, trials=1)


def begin(study, participant, kind="real"):
    """An unfinished session's progress."""
    with Driver(study, participant, kind) as driver:
        return driver.progress


@pytest.mark.parametrize("spelling", ["P001", " p001 ", "P-001", "Ｐ００１"])
def test_someone_who_has_taken_part_cannot_start_again_under_any_spelling(study, spelling):
    run_session(study, "P001")
    with pytest.raises(StudyError, match="P001 has taken part already"):
        Driver(study, spelling)
    assert len(all_sessions(study.folder)) == 1


@pytest.mark.parametrize("name", ["", "--", "Ana Silva", "ana@example.org", "../P001", "P" * 33])
def test_an_id_that_is_no_code_is_refused_and_freezes_nothing(study, name):
    with pytest.raises(StudyError, match="such as P001"):
        Driver(study, name)
    assert (all_sessions(study.folder), protocol.in_force(study)) == ([], None)


def test_an_unfinished_session_is_resumed_and_only_by_one_window_at_a_time(study):
    first = begin(study, "P001")
    with Driver(study, "p001") as resumed:
        assert (resumed.progress.session, resumed.progress.schedule) == (first.session, first.schedule)
        with pytest.raises(StudyError, match="open in another Talkbooth"):
            Driver(study, "P001")


@pytest.mark.parametrize(("first", "second"), [("pilot", "real"), ("real", "pilot")])
def test_a_pilot_and_a_real_session_cannot_be_resumed_as_each_other(study, first, second):
    begin(study, "P001", first)
    with pytest.raises(StudyError, match="“Pilot” set the other way"):
        Driver(study, "P001", second)


def test_slots_go_in_order_and_pilots_and_rehearsals_take_none_of_them(study):
    kinds = ["pilot", "real", "rehearsal", "real", "pilot", "real"]
    assert [begin(study, f"P{n}", kind).slot for n, kind in enumerate(kinds)] == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize("kind", ["pilot", "rehearsal"])
def test_the_trials_of_a_pilot_or_a_rehearsal_do_not_tell_those_of_a_real_session(tmp_path, kind):
    same = 0
    for seed in range(12):
        study = write_study(tmp_path / str(seed), systems=4, trials=1, seed=seed)
        (tried,), (real,) = begin(study, "P1", kind).schedule, begin(study, "P2").schedule
        assert tried.seed != real.seed
        same += tried.systems == real.systems
    # Chance makes one in twelve the same.
    assert same <= 4


def test_stations_that_start_together_get_different_slots_and_freeze_once(study):
    with ThreadPoolExecutor(4) as pool:
        begun = list(pool.map(lambda n: begin(study, f"P{n}"), range(4)))
    assert sorted((each.slot, each.started.amendment) for each in begun) == [(slot, 0) for slot in range(4)]
    assert len(list((study.folder / "log").glob("*.jsonl"))) == 1


@pytest.mark.parametrize("how", ["ended at the console", "ended later", "excluded", "withdrawn"])
def test_a_replacement_inherits_the_slot_and_the_trials_of_someone_who_is_gone(study, how):
    begin(study, "P001")
    with Driver(study, "P002") as gone:
        begin(study, "P003")
        if how == "ended at the console":
            gone.moderate("end", "Left.")
    if how == "ended later":
        participants.end_as_dropout(study.folder, gone.progress)
    elif how == "excluded":
        participants.exclude(study.folder, "P002", None, "Asleep.", "Ana", undo=False)
    elif how == "withdrawn":
        withdrawal.withdraw(study.folder, "P002", "Ana")
    assert participants.next_id(study.folder) == "P004"
    replacement = begin(study, "P004")
    assert (replacement.slot, replacement.schedule, begin(study, "P005").slot) == (
        1,
        gone.progress.schedule,
        3,
    )


def test_someone_who_withdrew_cannot_start_again(study):
    begin(study, "P001")
    withdrawal.withdraw(study.folder, "P001", "Ana")
    with pytest.raises(StudyError, match="has withdrawn"):
        Driver(study, "p-001")


def test_a_full_quota_turns_only_that_group_away_until_a_place_is_freed(tmp_path):
    study = write_study(tmp_path, trials=1, screening=[AGE])

    def outcome(participant, age, kind="real"):
        driver = run_session(study, participant, kind, question=f"choice {age}")
        return driver.progress.outcome, driver.microphone.openings

    admitted, refused = ("completed", 1), ("quota_full", 0)
    assert outcome("T1", "Young", "pilot") == admitted
    assert [outcome("P1", "Young"), outcome("P2", "Young"), outcome("P3", "Old")] == [
        admitted,
        refused,
        admitted,
    ]
    assert outcome("T2", "Young", "pilot") == admitted
    participants.exclude(tmp_path, "P1", None, "Asleep.", None, undo=False)
    assert outcome("P4", "Young") == admitted


def test_the_overview_counts_completed_real_sessions_and_lists_those_to_resume(study):
    run_session(study, "P001")
    run_session(study, "P002", "pilot")
    begin(study, "P003")
    begin(study, "SIM001", "rehearsal")
    overview = participants.overview(study.folder)
    unfinished = [each.started.participant for each in overview.unfinished]
    assert (overview.completed, unfinished, overview.next_id) == (1, ["P003"], "P004")


def test_a_session_that_is_open_cannot_be_ended_from_elsewhere(study):
    with Driver(study) as driver:
        with pytest.raises(StudyError, match="open in another Talkbooth"):
            participants.end_as_dropout(study.folder, driver.progress)
        assert driver.facts(events.SessionFinished) == []


def test_the_demo_resumes_by_itself_and_takes_an_edit_as_an_amendment(study):
    def admit(study):
        record = participants.admit_to_demo(study, protocol.setup_of(study, FakeRuntime(study).descriptions))
        record.close()
        return record.progress.started.participant, record.progress.started.amendment

    assert [admit(study), admit(study)] == [("P001", 0), ("P001", 0)]
    assert admit(write_study(study.folder, systems=4, trials=3)) == ("P002", 1)
    assert participants.find(study.folder, "P001")[0].outcome == "dropped_out"
