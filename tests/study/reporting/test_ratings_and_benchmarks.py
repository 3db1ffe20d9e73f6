"""One study with every method, through the report and the export. All of it is made up."""

import json
import zlib

import pytest
from typer.testing import CliRunner

from talkbooth.desktop.cli import app
from talkbooth.study.analysis.standings import standings
from talkbooth.study.analysis.themes import coding
from talkbooth.study.design.codebook import open_codebook
from talkbooth.study.record import events, study_log
from talkbooth.study.reporting.export import export_study
from talkbooth.study.reporting.report import bundle, report_study
from talkbooth.study.reporting.report.sections import SECTIONS
from tests.study.analysis.test_themes import COOKING, SPACE, by_letters, reasons
from tests.study.evaluation import benchmark_study
from tests.study.evaluation.judging.judged_study import LOCAL, judge_all, preferring, scripted
from tests.study.fakes import Driver, without_mirror, write_study
from tests.study.reporting.panel import CONSENT
from tests.study.reporting.test_export import rows
from tests.study.reporting.test_report import Page, written

NAMES = ("Alder", "=1+1", "<b>", "Damson")
SCALES = [{"id": "joy", "prompt": "How pleased are you?", "points": ["Not", "Somewhat", "Very"]}]


def take_part(study, name, *, share="yes"):
    """Everyone prefers and rates by the order of NAMES, with some slips."""
    with Driver(study, name) as driver:
        driver.answers = {"consent share": share}
        while (view := driver.view).step != "finished":
            luck = zlib.crc32(f"{name} {view.screen}".encode())
            if view.choices and view.screen.startswith("trial") and view.field is None:
                trial = driver.progress.schedule[int(view.screen.split()[1].split(".")[0]) - 1]
                a, *b = map(NAMES.index, trial.systems)
                values = [choice.value for choice in view.choices]
                if view.step == "vote":
                    driver.answers[view.screen] = "model_a" if (a < b[0]) == bool(luck % 5) else "model_b"
                elif len(values) > 1:
                    driver.answers[view.screen] = sorted(values)[-1 if luck % 4 >= a else 0]
            driver.runtime.transcript = (COOKING + SPACE)[luck % 7]
            driver.act()


def whole_study(folder, people=3):
    dialogues = "".join(
        f"{x},{turn},{text},{('semantic', 'ambient')[x % 2]}\n"
        for x in range(2)
        for turn, text in enumerate(SPACE[:2], 1)
    )
    benchmark_study.write_set(folder / "items", f"item,turn,text,dimension\n{dialogues}")
    for name in ("sums", "more"):
        benchmark_study.write_set(
            folder / name, "item,text,answer\n" + "".join(f"{x},{x} {name},yes\n" for x in range(12))
        )
    study = write_study(
        folder,
        mode="text",
        consent=CONSENT,
        systems=[{"name": name, "model": f"model-{place}"} for place, name in enumerate(NAMES)],
        judges=[LOCAL],
        scales=SCALES,
        rubric={"general": ["Is it kind?"], "ambient": ["Does it hear the rain?"]},
        blocks=[
            {"trials": 2, "turns": 2, "vote": "each_turn"},
            {"trials": 2, "items": "items"},
            {"kind": "rating", "trials": 4, "items": "items", "scales": ["joy"], "rubric": True},
        ],
        benchmarks=[{"items": name, "task": "question_answering"} for name in ("sums", "more")],
    )
    for number in range(people):
        take_part(study, f"P{number}", share="yes" if number else "no")
    judge_all(study, scripted(study, preferring("Boil")))
    benchmark_study.run(
        study,
        *(lambda x, n=n: "Yes" if int(x.turns[-1].text.split()[0]) >= 3 * n else "No" for n in range(4)),
    )
    coding.suggest(folder, reasons(folder), open_codebook(folder), by_letters, "letters")
    coding.confirm(folder, reasons(folder), ["P0"], open_codebook(folder), ["detail"])
    return study


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with pytest.MonkeyPatch.context() as patch:
        without_mirror(patch)
        patch.setattr(bundle, "embed_texts", lambda texts, **_: by_letters(texts))
        whole_study(folder)
        return folder, Page(report_study(folder).page)


def test_every_method_has_its_section_with_figures(made):
    _, page = made
    # These need blocks and questions of their own, and have their own tests.
    others = ("timing", "questionnaires", "closing")
    assert list(page.texts)[1:] == [name for name, _, _ in SECTIONS if name not in others]
    figures = "scales rubric dimensions turn-lengths turn-scores benchmarks-content subset-methods subset-prediction"
    held = {each["download"] for _, each in page.tags if "download" in each}
    assert {f"{name}.pdf" for name in [*figures.split(), "gap", "topics", "topic-scores", "codes"]} <= held
    assert "model-labelled" in page.texts["codes"]
    assert "rated it on the scale joy" in page.texts["methods"]


def test_the_report_gives_the_means_that_rank_gives_and_the_benchmarks_tau(made):
    folder, page = made
    (scale,) = standings(folder).ratings.scales
    assert [row[:3] for row in page.rows["scales"][2:6]] == [
        [x.name, f"{x.mean:.2f}", f"{x.low:.2f} to {x.high:.2f}"] for x in scale.systems
    ]
    assert [row[:2] for row in page.rows["benchmarks"][1:5]] == [
        [name, f"{share:.1%}"] for name, share in zip(NAMES, (1, 0.75, 0.5, 0.25), strict=True)
    ]
    result = CliRunner().invoke(app, ["benchmark", "gap", str(folder), "--votes", str(folder), "--json"])
    assert [[row[0], row[2]] for row in page.rows["gap"][1:3]] == [
        [each["name"], f"{each['tau']:.2f}"] for each in json.loads(result.stdout)["benchmarks"]
    ]


def test_the_export_scores_only_the_ratings_that_it_holds(made):
    path = export_study(made[0], wanted=["csv"]).written.path
    given = [row for row in rows(path / "ratings.csv") if row["question"] == "joy"]
    means = {x["system"]: float(x["mean"]) for x in rows(path / "rating_means.csv") if x["measure"] == "joy"}
    assert {row["participant"] for row in given} == {"P1", "P2"}
    assert means == {name: sum(int(x["value"]) for x in given if x["system"] == name) / 2 for name in means}
    assert (len(means), sum(x["measure"] == "joy" for x in rows(path / "rating_differences.csv"))) == (4, 6)


def test_a_subset_of_a_study_predicts_its_ratings(made):
    folder = str(made[0])
    command = ["benchmark", "subset", folder, "--size", "4", "--no-compare", "--ratings", folder, "--json"]
    found = json.loads(CliRunner().invoke(app, [*command, "--scale", "rubric"]).stdout)["preference"]
    rubric = standings(made[0]).ratings.rubric.overall
    assert {x["name"]: x["people"] for x in found["models"]} == {x.name: x.mean for x in rubric.systems}


def test_a_study_that_only_rates_is_reported_and_logged_as_unblinding(tmp_path, monkeypatch):
    without_mirror(monkeypatch)
    blocks = [{"kind": "rating", "trials": 2, "scales": ["joy"]}]
    systems = [{"name": name, "model": "model"} for name in NAMES[:2]]
    take_part(
        write_study(tmp_path, mode="text", consent=CONSENT, scales=SCALES, blocks=blocks, systems=systems),
        "P",
    )
    assert export_study(tmp_path, wanted=["csv"]).warnings == ()
    assert len(study_log.entries(tmp_path, events.Unblinded)) == 1
    sections = written(tmp_path)
    assert list(sections) == [
        "scales",
        "replies",
        "participants",
        "durations",
        "blind",
        "methods",
        "references",
    ]
    assert "1 gave a rating that counts" in sections["participants"]
    assert "labelled only A and B" not in sections["methods"]
