import datetime
import math
import shutil

import pytest

from talkbooth.study.analysis.attendance import list_sessions
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import participants
from talkbooth.study.record import events, journal, layout, study_log
from tests.study.record.samples import query, trial, write_session

THREE_TO_ONE = ("model_a", "model_a", "model_a", "model_b")


def exclude(folder, name, trial=None, *, undo=False):
    participants.exclude(folder, name, trial, "A reason.", "An author", undo=undo)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Four votes that count, three of them for x, among many for y that must not."""
    folder = tmp_path_factory.mktemp("study")
    write_session(folder, "P1", THREE_TO_ONE)
    write_session(folder, "Pilot", ["model_b"], kind="pilot")
    write_session(folder, "SIM1", ["model_b", "model_b", "tie"], kind="rehearsal")
    write_session(folder, "Out", ["model_b"])
    stopped = events.Failure(system="y", error="Stopped.")
    others = [
        *trial(1, "model_b"),
        *trial(2, "model_b"),
        *trial(3, "model_b", flag="named_itself", cut=True),
        *trial(4, "model_b", flag="identity_question"),
        *trial(5, "model_b"),
        events.Voided(trial=5, attempt=1, cause="redo", reason="Misheard."),
        *trial(6, "model_b"),
        *trial(7)[:2],
        events.Voided(trial=7, attempt=1, cause="stopped", failures=(stopped,)),
    ]
    write_session(
        folder, "P2", (), pairs=[("x", "y"), ("x", "x"), *[("x", "y")] * 5], practice=[1], more=others
    )
    exclude(folder, "Out")
    exclude(folder, "P2", 6)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


def test_only_real_valid_votes_count_and_the_rest_are_accounted_for(folder):
    ranking = rank_study(folder)
    assert (ranking.votes, ranking.participants) == (4, 1)
    assert [(each.name, each.score) for each in ranking.models] == [
        ("x", pytest.approx(math.log(3) / 2)),
        ("y", pytest.approx(-math.log(3) / 2)),
    ]
    assert set(ranking.warnings) >= {
        "Simulated votes left out: 3. Rank them with --rehearsal.",
        "Votes left out, from pilot sessions: 1.",
        "Votes left out, from practice: 1.",
        "Votes left out, from attention checks: 1.",
        "Votes left out, from trials that the moderator voided: 1.",
        "Votes left out, excluded by the investigator: 2.",
        "Votes left out, where a system named itself: 1.",
        "Votes left out, where the question asked who was answering: 1.",
        "Attention checks failed: 1. Nobody is excluded for this automatically.",
        "Replies cut at the limit of x: 1.",
        "Stopped replies of y: 1.",
    }


def test_simulated_votes_rank_apart_say_so_and_unblind_nobody(folder):
    ranking = rank_study(folder, rehearsal=True)
    assert (ranking.votes, ranking.models[0].name) == (3, "y")
    assert any("simulated" in warning for warning in ranking.warnings)
    assert len(list_sessions(folder)) == 5
    assert study_log.entries(folder, events.Unblinded) == []


def test_every_ranking_of_real_votes_is_logged_as_unblinding(folder):
    rank_study(folder)
    rank_study(folder)
    logged = query(folder, "SELECT author, details ->> 'votes' FROM log WHERE kind = 'unblinded'")
    assert logged == [(study_log.author(), "4")] * 2


def test_a_study_without_votes_ranks_to_nothing_and_is_not_unblinded(tmp_path):
    write_session(tmp_path, "P1", ())
    ranking = rank_study(tmp_path)
    assert (ranking.votes, list(ranking.models), study_log.entries(tmp_path, events.Unblinded)) == (0, [], [])


def test_deleting_the_database_changes_no_result(folder):
    before = rank_study(folder), rank_study(folder, rehearsal=True), list_sessions(folder)
    (folder / layout.DATABASE).unlink()
    assert (rank_study(folder), rank_study(folder, rehearsal=True), list_sessions(folder)) == before


def test_an_exclusion_is_logged_with_author_and_reason_and_can_be_undone(folder):
    exclude(folder, "p-1", 4)
    exclude(folder, "P1")
    assert rank_study(folder).votes == 0
    exclude(folder, "P1", undo=True)
    assert rank_study(folder).votes == 3
    exclude(folder, "P1", 4, undo=True)
    assert rank_study(folder).votes == 4
    logged = query(folder, "SELECT author, reason FROM log WHERE kind = 'excluded'")
    assert logged == [("An author", "A reason.")] * 6


def test_the_last_word_on_an_exclusion_stands_though_the_clock_was_set_back(folder, monkeypatch):
    class Earlier(datetime.datetime):
        @classmethod
        def now(cls, zone):
            return super().now(zone) - datetime.timedelta(days=400)

    monkeypatch.setattr(journal, "datetime", Earlier)
    exclude(folder, "Out", undo=True)
    assert (rank_study(folder).votes, study_log.excluded_sessions(folder)) == (5, set())


def test_an_exclusion_reaches_a_session_whose_folder_was_renamed(folder):
    (own,) = participants.find(folder, "P1")
    (folder / layout.SESSIONS / own.session).rename(folder / layout.SESSIONS / "first one")
    assert rank_study(folder).votes == 4
    exclude(folder, "P1")
    assert rank_study(folder).votes == 0


@pytest.mark.parametrize(
    ("name", "number", "reason", "words"),
    [
        ("Nobody", None, "Why.", "no participant"),
        ("P1", 9, "Why.", "no trial 9"),
        ("P1", 1, " ", "needs a reason"),
    ],
)
def test_an_exclusion_that_makes_no_sense_is_refused(folder, name, number, reason, words):
    before = layout.log_journals(folder)
    with pytest.raises(StudyError, match=words):
        participants.exclude(folder, name, number, reason, None, undo=False)
    assert layout.log_journals(folder) == before


def test_a_system_that_changed_is_never_pooled_with_its_earlier_self(folder):
    write_session(folder, "Pilot2", x="pilot-only", kind="pilot")
    assert {each.name for each in rank_study(folder).models} == {"x", "y"}
    write_session(folder, "P3", x="x-two")
    ranking = rank_study(folder)
    assert {each.name for each in ranking.models} == {"x@x-one", "x@x-two", "y"}
    assert any(warning.startswith("x changed") for warning in ranking.warnings)


def test_too_few_shared_items_bring_a_warning(tmp_path):
    write_session(tmp_path, "P1", ["model_a"], item="tea")
    assert not any("same items" in warning for warning in rank_study(tmp_path).warnings)
    write_session(tmp_path, "P2", ["model_a"], item="tea")
    assert any("same items" in warning for warning in rank_study(tmp_path).warnings)
