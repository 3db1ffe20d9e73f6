"""A study whose benchmarks were marked under the first rules, by which its two systems tie."""

import pytest

from talkbooth.study.analysis.importers.scores.score_tables import read_scores
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import Journal, read_events
from tests.study.evaluation.benchmark_study import results, run
from tests.study.record.samples import query
from tests.study.record.test_formats import FIXTURE, unpacked

SCORES = "SELECT score, prediction FROM benchmark_scores WHERE benchmark = '{}' ORDER BY system, item"


@pytest.fixture
def folder(tmp_path):
    return unpacked(FIXTURE.with_name("marks-v1"), tmp_path)


def store_another(folder, benchmark, **changes):
    """A later reply to the first case, as the first rules stored it."""

    class Earlier(events.Tested):
        def model_dump(self):
            return super().model_dump(exclude={"rules", "language"})

    facts = (x.fact for x in read_events(layout.run_journals(folder)[0], {events.Tested}))
    fact = next(x for x in facts if x.benchmark == benchmark)
    journal = Journal(layout.run_journal(folder, "later"), "later")
    journal.append(Earlier(**fact.model_dump() | changes))
    journal.close()


@pytest.mark.parametrize("with_database", [True, False])
def test_stored_replies_are_marked_again_and_no_journal_changes(folder, with_database):
    if not with_database:
        (folder / layout.DATABASE).unlink()
    journals = {path: path.read_bytes() for path in layout.run_journals(folder)}
    found = {
        name: [(x.name, x.value) for x in each.systems] for name, each in results(open_study(folder)).items()
    }
    assert found == {
        "facts": [("Zqx-birch", 1), ("Zqx-alder", 0)],
        "letters": [("Zqx-birch", 1), ("Zqx-alder", 0)],
        "dictation": [("Zqx-birch", 0), ("Zqx-alder", 0.25)],
    }
    assert query(folder, SCORES.format("letters")) == [(0, None), (0, None), (1, "A"), (1, "B")]
    assert sorted(read_scores([folder]).values.sum(axis=1)) == [0.75, 5]
    assert {path: path.read_bytes() for path in layout.run_journals(folder)} == journals


def test_no_system_is_asked_again(folder):
    tally = run(open_study(folder))
    assert (tally.earlier, tally.given) == (10, 0)


def test_they_are_marked_in_the_studys_language(folder):
    store_another(folder, "facts", reply="Es sind fünf.", score=0.0)
    assert query(folder, SCORES.format("facts"))[0] == (0, None)
    path = folder / "study.toml"
    path.write_text(f'language = "de"\n{path.read_text()}\nbroken = ')
    assert query(folder, SCORES.format("facts"))[0] == (1, None)


def test_a_transcript_that_was_stored_cut_loses_no_words(folder):
    words = " ".join(["word"] * 1000)
    store_another(folder, "dictation", reference=words, reply=words[:4000], prediction=words, score=1.0)
    assert query(folder, SCORES.format("dictation"))[0] == (1, words)
