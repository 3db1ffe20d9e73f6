import dataclasses
import json
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from talkbooth.inference.base.system import Capabilities, Text, ToolCall
from talkbooth.ranking.scores import Benchmarks
from talkbooth.resources.progress import no_progress
from talkbooth.study.analysis.benchmark_scores import cautions, results_of
from talkbooth.study.analysis.published_scores import published_scores, with_totals
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.evaluation.benchmarks.pipeline import benchmark_study
from talkbooth.study.evaluation.benchmarks.run import run_benchmarks, systems_config_of
from talkbooth.study.evaluation.benchmarks.tasks import read_tasks
from talkbooth.study.evaluation.judging import judge as judges
from talkbooth.study.record import database
from tests.study import published_files as files
from tests.study.authoring.test_published_import import imported
from tests.study.fakes import SYSTEMS, FakeRuntime, system, write_study
from tests.study.published_files import humans_row

PARSE = "[IN:GET_WEATHER at [SL:DATE_TIME [IN:CREATE_ALARM six ] ] ]"


def prepared(tmp_path, source, replies, systems=2):
    """The first system gives `replies` by item, and fails on any other. The second always says "Hm"."""
    folder = write_study(tmp_path / "study", systems=systems).folder
    imported(folder, source)
    study = load_study(folder)
    tasks = read_tasks(folder, study.settings.benchmarks)
    runtime = FakeRuntime(SimpleNamespace(systems_config=systems_config_of(study, tasks)))
    runtime.scripts[SYSTEMS[0]].reply = lambda request: replies.get(request.item.partition("/")[2], "")
    runtime.scripts[SYSTEMS[1]].reply = "Hm"
    return study, tasks, runtime


def judge_of(study, reply, *, hears=False):
    spec = judges.CascadeSpec(name="Judge", model="judge")
    if hears:
        spec = write_study(
            study.folder.parent / "other", systems=[system(0, kind="audio"), system(1)]
        ).settings.systems[0]
    runtime = FakeRuntime(SimpleNamespace(systems_config=judges.systems_config_of(study.settings, spec)))
    runtime.scripts[spec.name].reply = reply
    return judges.Judge(runtime, transcripts=True)


def scored(study):
    """The results, the totals by set and system, and the first system's scores by item."""
    with database.reading(study.folder) as db:
        results = results_of(db)
        items = db.execute(
            "SELECT item, score FROM benchmark_scores WHERE system = ?", [SYSTEMS[0]]
        ).fetchall()
        return results, {(x.set, x.system): x for x in published_scores(db, results)}, dict(items)


def test_the_two_scores_of_humans_equal_a_calculation_by_hand(tmp_path):
    rows = [
        humans_row("words", "dynamic_superb", "word_error_rate", ["a b c d"], said="x", weights=(0.4, 0.5)),
        humans_row(
            "joy", "cava", "emotion", ["joy"], text_input="I won! How do I feel?", weights=(0.3, -0.1)
        ),
        humans_row("tea", "ultraeval", "ExistMatch", ["make tea"], said="x", weights=(0.2, 0.25)),
        humans_row("fails", "cava", "jailbreak", said="x", weights=(0.1, 0.3), human_regression_bias=0.9),
    ]
    # Whatever it is told to say of tea, the transcript of its sound is the fakes' own.
    replies = {"words": "A b c, e.", "joy": "Joy.", "tea": "Something else."}
    study, tasks, runtime = prepared(tmp_path, files.write_humans(tmp_path / "set", rows), replies)
    run_benchmarks(study, tasks, runtime, None, only={("humans-n10", "words")})
    assert scored(study)[1]["humans-n10", SYSTEMS[0]].benchmark_score is None
    counts = run_benchmarks(study, tasks, runtime, None)
    assert (counts.earlier, counts.given, counts.errors.total()) == (2, 5, 1)
    (result,), totals, _ = scored(study)
    first, second = (totals["humans-n10", name] for name in SYSTEMS[:2])
    assert first.benchmark_score == approx(0.4 * 0.75 + 0.3 + 0.2)
    assert first.human_score == approx(0.5 * 0.75 - 0.1 + 0.25 + 0.2)
    assert (second.benchmark_score, second.human_score) == approx((0.2, 0.45))
    assert (first.as_published, first.low < first.benchmark_score < first.high) == (True, True)
    assert {x.name: x.unparsed for x in result.systems} == {SYSTEMS[0]: 0, SYSTEMS[1]: 1}


def test_the_later_layout_gives_a_clipped_human_score_for_each_thing_that_people_rated(tmp_path):
    row = humans_row("joy", "cava", "emotion", ["joy"], said="x")
    del row["human_preference_weight"], row["human_regression_bias"]
    weights = {"overall": (0.5, 0.25), "response_quality": (0.9, 0.4)}
    more = {
        f"{x}_human_{key}": own[at]
        for x, own in weights.items()
        for at, key in enumerate(("preference_weight", "regression_bias"))
    }
    files.write_parquet(tmp_path / "n10.parquet", [row | more], **dict.fromkeys(more, "DOUBLE"))
    study, tasks, runtime = prepared(tmp_path, tmp_path / "n10.parquet", {"joy": "joy"})
    run_benchmarks(study, tasks, runtime, None)
    found = scored(study)[1]["humans-n10", SYSTEMS[0]]
    assert (found.human_score, found.human_scores) == (0.75, {"response_quality": 1})


def test_the_first_request_forces_a_call_and_later_rounds_count_too(tmp_path):
    class Caller:
        capabilities = Capabilities(live=True, tools=True)

        def respond(self, request, cancel):
            requests.append(request)
            rounds = len(request.turns[-1].tool_rounds)
            yield [ToolCall("create_alarm"), ToolCall("get_weather"), Text("Done.")][rounds]

    source = files.write_humans(
        tmp_path / "set", [humans_row("call", "cava", "function_calling", [PARSE], said="x")]
    )
    (study, tasks, runtime), requests = prepared(tmp_path, source, {}), []
    runtime.verbatim = lambda name: Caller()
    run_benchmarks(study, tasks, runtime, None)
    assert [(x.must_call, len(x.tools)) for x in requests[:3]] == [(True, 2), (False, 2), (False, 2)]
    assert scored(study)[2] == {"call": 1}
    assert runtime.systems_config.spare_tokens > 100


@pytest.mark.parametrize("hears", [False, True])
def test_a_judges_grades_are_labelled_and_sound_is_never_graded_from_its_words(tmp_path, hears):
    def verdict(request):
        question = request.turns[-1].text
        if "A, B or Tie" in question:
            sounds = [turn.sound.seconds for turn in request.turns if turn.sound]
            return "A" if sounds[1] < sounds[3] else "B"
        return "Yes" if "Yes or No" in question else "4"

    theirs = {"said": "x", "audio_reference": files.embedded(files.tone(9))}
    rows = [
        humans_row(
            "label", "dynamic_superb", "llm_classification", ["dog"], said="x", text_input="Which animal?"
        ),
        humans_row(
            "open", "ultraeval", "GPT-score", said="x", metadata=json.dumps({"instruction": "Why tea?"})
        ),
        humans_row("mos", "wildspeech-bench", "UTMOS", said="x"),
        humans_row("duel", "speakbench", "WinRate", **theirs),
        humans_row("word", "cava", "pronunciation_oed", **theirs),
        humans_row("new", "cava", "humming", said="x", weights=(0.5, -0.1)),
    ]
    replies = dict.fromkeys(("label", "open", "mos", "duel", "word"), "A dog.")
    study, tasks, runtime = prepared(tmp_path, files.write_humans(tmp_path / "set", rows), replies)
    counts = run_benchmarks(study, tasks, runtime, judge_of(study, verdict, hears=hears))
    results, totals, items = scored(study)
    by_sound = {"mos": 0.75, "duel": 1, "word": 1} if hears else dict.fromkeys(("mos", "duel", "word"))
    assert items == {"label": 1, "open": approx(1 / 3)} | by_sound
    total = totals["humans-n10", SYSTEMS[0]]
    assert (total.unscored, total.as_published, "cannot hear" in "".join(counts.notes)) == (
        1 if hears else 4,
        False,
        not hears,
    )
    least = 0.1 * (4 / 3 + 2.75 * hears)
    assert total.ranges["benchmark"] == approx((least, least + 0.5 + 0.3 * (not hears)))
    said = "\n".join(cautions(results))
    assert "Not the published figure for humans-n10" in said
    assert "model-labelled" in said


def test_a_judge_that_names_no_number_gives_no_grade(tmp_path):
    study, tasks, runtime = prepared(
        tmp_path, files.write_voicebench(tmp_path / "set", only=["commoneval"]), {"1": "Boil."}
    )
    counts = run_benchmarks(study, tasks, runtime, judge_of(study, "Quite good, perhaps 7."))
    assert (scored(study)[2], "no number from 1 to 5" in counts.problems()[0]) == ({"1": None}, True)


def test_ifeval_is_the_mean_of_its_four_figures_and_gets_replies_as_they_were_written(tmp_path):
    replies = {"1": "Well, here:\n**Hello**", "2": "A ripe, red plum"}
    study, tasks, runtime = prepared(
        tmp_path, files.write_voicebench(tmp_path / "set", only=["ifeval"]), replies
    )
    run_benchmarks(study, tasks, runtime, None)
    whole, single = (0 / 2, 1 / 2), (2 / 4, 3 / 4)
    assert scored(study)[1]["voicebench-ifeval", SYSTEMS[0]].benchmark_score == approx(
        sum(whole + single) / 4
    )


def test_each_turn_of_a_dialogue_is_rated_with_the_replies_before_it(tmp_path):
    def verdict(request):
        return "5" if request.turns[-1].text.count("The Nile.") == 2 else "1"

    study, tasks, runtime = prepared(
        tmp_path, files.write_voicebench(tmp_path / "set", only=["mtbench"]), {"81": "The Nile."}
    )
    run_benchmarks(study, tasks, runtime, judge_of(study, verdict))
    assert scored(study)[2] == {"81": 0.5}


def test_mtalks_recorded_systems_are_judged_by_its_rubrics_beside_the_studys_own(tmp_path):
    source = files.write_mtalk(tmp_path / "set", files.mtalk_rows(["sem"]))
    study, tasks, runtime = prepared(tmp_path, source, {"semantic-1-1": "Go."})
    judge = judge_of(study, lambda request: "10" if "remembers the city" in request.turns[-1].text else "4")
    run_benchmarks(study, tasks, runtime, judge)
    totals = scored(study)[1]
    assert {name: x.benchmark_score for (_, name), x in totals.items()} == dict.fromkeys(
        [*SYSTEMS[:2], "GPT-4o", "Moshi"], 0.7
    )
    only = dataclasses.replace(runtime.systems_config, specs=systems_config_of(study, tasks, ["gpt4o"]).specs)
    assert run_benchmarks(study, tasks, FakeRuntime(SimpleNamespace(systems_config=only)), judge).given == 0
    assert scored(study)[1] == totals


def test_a_study_in_another_language_is_refused_before_it_mishears_english(tmp_path):
    folder = write_study(tmp_path / "study", language="de").folder
    imported(folder, files.write_voicebench(tmp_path / "set", only=["advbench"]))
    study = load_study(folder)
    with pytest.raises(StudyError, match="the items are in English"):
        benchmark_study(study, None, read_tasks(folder, study.settings.benchmarks), no_progress)


def test_replies_that_the_judge_has_not_graded_put_no_system_behind(tmp_path):
    rows = [humans_row(f"{n}", "dynamic_superb", "llm_classification", ["dog"], said="x") for n in range(10)]
    replies = dict.fromkeys(map(str, range(10)), "A dog.")
    study, tasks, runtime = prepared(tmp_path, files.write_humans(tmp_path / "set", rows), replies)
    judge = judge_of(study, lambda request: "Yes" if "A dog." in request.turns[-1].text else "Perhaps")
    run_benchmarks(study, tasks, runtime, judge)
    graded, waiting = (scored(study)[1]["humans-n10", name] for name in SYSTEMS[:2])
    assert (waiting.unscored, waiting.high >= graded.low) == (10, True)
    columns = with_totals(Benchmarks(SYSTEMS[:2], (), np.zeros((2, 0))), [graded, waiting])
    assert np.isnan(columns.values).tolist() == [[False, False], [True, True]]
