import dataclasses

from talkbooth.study.analysis.benchmark_scores import results_of
from talkbooth.study.analysis.scorecard import Entry, Measure, scorecard_of
from talkbooth.study.analysis.trial_list import read_results, unblind
from talkbooth.study.record import database
from talkbooth.study.reporting.result_tables import evidence
from tests.study.evaluation.benchmark_study import run, write_set
from tests.study.fakes import MARKER, SYSTEMS, Driver, texts_in, without_mirror, write_study


def contrary_study(folder, monkeypatch, systems=2):
    """Participants always prefer the first system, which gets every item of the benchmark wrong."""
    without_mirror(monkeypatch)
    write_set(
        folder / "sums",
        "item,text,answer\n" + "".join(f"{n},What is {n} less {n}?,zero\n" for n in range(12)),
    )
    benchmarks = [{"items": "sums", "task": "question_answering"}]
    study = write_study(
        folder, systems=systems, mode="text", blocks=[{"trials": 6, "reasons": False}], benchmarks=benchmarks
    )
    for number in range(5):
        with Driver(study, f"P{number}") as driver:
            for script, reply in zip(
                driver.runtime.scripts.values(), ("Best.", "Next.", "Worst."), strict=False
            ):
                script.reply = reply
            while driver.view.step != "finished":
                if driver.view.step == "vote":
                    shown = [
                        each for each in texts_in(driver.view) if each.strip() in ("Best.", "Next.", "Worst.")
                    ]
                    driver.answers["vote"] = "model_a" if shown[0] < shown[-1] else "model_b"
                driver.act()
    run(study, "One.", "Zero.", "Zero.")
    return study


def test_the_scorecard_names_a_disagreement_but_not_while_names_are_coded(tmp_path, monkeypatch):
    study = contrary_study(tmp_path, monkeypatch)
    coded = repr(evidence.side_by_side(read_results(study.folder)) + evidence.gap(read_results(study.folder)))
    assert ("unblinded" in coded, MARKER in coded.lower(), "sums" in coded) == (True, False, False)
    unblind(read_results(study.folder))
    verdict, sentence, table = evidence.side_by_side(read_results(study.folder))
    assert verdict.text.startswith("The measures disagree about 1 pair")
    assert (
        sentence.text == f"{SYSTEMS[0]} is ahead of {SYSTEMS[1]} on “Ranking score”, and behind it on “sums”."
    )
    assert table.cells[1] == ("sums", "0% (0 to 24)", "* 100% (76 to 100)")

    standings = read_results(study.folder).standings()
    contested = dataclasses.replace(standings.ranking, contested=(SYSTEMS[:2],))
    with database.reading(study.folder) as db:
        assert not scorecard_of(
            dataclasses.replace(standings, ranking=contested), results_of(db), ()
        ).disagreements


def test_where_lower_is_better_a_lead_takes_intervals_that_do_not_overlap():
    entries = {"Quick": Entry(1, 0.8, 1.2), "Near": Entry(1.3, 1.1, 1.5), "Slow": Entry(2, 1.6, None)}
    latency = Measure("Timing", "Latency", "seconds", entries, lower_is_better=True)
    assert {(a, b) for a in entries for b in entries if latency.leads(a, b)} == {
        ("Quick", "Slow"),
        ("Near", "Slow"),
    }
    assert latency.best(list(entries)) == ["Quick"]
