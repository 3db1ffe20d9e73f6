import pytest
from sklearn.metrics import f1_score

from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.study.analysis.importers.scores.score_tables import read_benchmarks, read_scores
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.settings import Benchmark
from talkbooth.study.evaluation.benchmarks import tasks
from talkbooth.study.evaluation.benchmarks.run import drop, run_benchmarks
from talkbooth.study.lifecycle import protocol
from tests.study.evaluation.benchmark_study import prepared, results, run, write_set
from tests.study.evaluation.judging.judged_study import LOCAL, preferring, scripted
from tests.study.fakes import SILENCE, SPEECH, SYSTEMS, FakeRuntime, system, write_items, write_study
from tests.study.record.samples import query

DRINKS = "item,text,drink\n1,A tea please,Tea\n2,Green tea,tea\n3,Black tea,tea\n4,Hot cocoa,cocoa\n5,Water,water\n"


def study_of(folder, table=DRINKS, task="classification", tables=None, **keys):
    write_set(folder / "set", table)
    for name, sound in (("a.wav", SPEECH), ("b.wav", SPEECH)):
        (folder / "set" / name).write_bytes(wav_bytes(sound))
    return write_study(folder, benchmarks=[{"items": "set", "task": task, **keys}], **(tables or {}))


def knowing(request):
    said = request.turns[-1].text.split("\n")[0].lower()
    return next(drink for drink in ("tea", "cocoa", "water") if drink in said)


def test_classification_gives_accuracy_and_macro_f1_over_wordings_beside_the_baselines(tmp_path):
    study = study_of(tmp_path)

    def first_wording_only(request):
        return knowing(request) if "What is the drink" in request.turns[-1].text else "Tea."

    assert run(study, first_wording_only, knowing).given == 2 * 5 * 3
    found = results(study)["set"]
    best, other = found.systems
    always_tea = f1_score(["t", "t", "t", "c", "w"], ["t"] * 5, average="macro")
    assert (best.name, best.value, best.f1, best.high, best.low < 0.6) == (SYSTEMS[1], 1, 1, 1, True)
    assert (other.value, other.f1, *other.wordings) == pytest.approx(
        (11 / 15, (1 + 2 * always_tea) / 3, 1, 0.6, 0.6)
    )
    assert [(x.name, x.value) for x in found.baselines] == [("chance", 1 / 3), ("majority", 0.6)]
    assert found.baselines[1].f1 == pytest.approx(always_tea)


def test_only_a_reply_that_names_no_one_label_is_asked_again_under_a_grammar(tmp_path):
    study = study_of(tmp_path, prompts=["?"])
    run(
        study,
        lambda x: "Answer: tea" if x.grammar else "Tea or water",
        lambda x: "tea" if x.grammar else "Water",
    )
    assert query(tmp_path, "SELECT DISTINCT system, reply, prediction FROM benchmark_scores ORDER BY 1") == [
        (SYSTEMS[0], "tea", "Tea"),
        (SYSTEMS[1], "Water", "water"),
    ]


def test_a_failed_item_is_missing_and_the_next_run_does_only_that(tmp_path):
    study = study_of(tmp_path, prompts=["Choose: {labels}"])
    own, runtime = prepared(study, knowing, knowing)
    runtime.scripts[SYSTEMS[0]].failures = 2
    assert run_benchmarks(study, own, runtime, None).errors.total() == 2
    assert [(x.value, x.items, x.missing) for x in results(study)["set"].systems] == [(1, 5, 0), (1, 3, 2)]
    assert query(tmp_path, "SELECT count(*), count(score), count(error) FROM benchmark_scores") == [
        (10, 8, 2)
    ]
    assert read_benchmarks([tmp_path]).values.tolist() == [[0.6], [1]]
    again = run(study, knowing, knowing)
    assert (again.earlier, again.given) == (8, 2)
    assert query(tmp_path, "SELECT count(*), count(score), count(error) FROM benchmark_scores") == [
        (10, 10, 0)
    ]


def test_each_system_is_loaded_once_where_only_one_fits(tmp_path):
    study = study_of(tmp_path, tables={"systems": 3})
    own, runtime = prepared(study, room=1)
    runtime.loaded = []
    run_benchmarks(study, own, runtime, None)
    assert runtime.loads == [(name,) for name in SYSTEMS[:3]]


def test_only_what_changed_is_run_again_and_never_pooled_with_the_old(tmp_path):
    run(study_of(tmp_path, prompts=["?"]), knowing, knowing)
    edited = DRINKS.replace("Black tea,tea", "Black tea,water").replace(
        "1,A tea please,Tea", "1,Some tea,Tea"
    )
    assert run(study_of(tmp_path, edited, prompts=["?"]), knowing, knowing).given == 4
    study = study_of(
        tmp_path, edited, prompts=["?"], tables={"systems": [system(0, prompt="New."), system(1)]}
    )
    assert run(study, "cocoa", names=["zqx alder"]).given == 5
    assert [(x.name, x.value, x.items) for x in results(study)["set"].systems] == [
        (SYSTEMS[1], 0.8, 5),
        (SYSTEMS[0], 0.2, 5),
    ]
    drop(tmp_path, "SET")
    assert (results(study), run(study).given, list(results(study))) == ({}, 0, ["set"])


def test_a_cascade_is_scored_on_what_its_whisper_heard_and_nobody_is_given_the_text(tmp_path):
    table = "audio,text\na.wav,How do I make tea\nb.wav,Secret words of how I do it\n"
    study = study_of(tmp_path, table, "transcription", {"systems": [system(0), system(1, kind="audio")]})
    own, runtime = prepared(study, "unused", "How do I make tea?")
    run_benchmarks(study, own, runtime, None)
    cascade, hearing = runtime.scripts.values()
    assert (cascade.requests, "Secret" in repr(hearing.requests)) == ([], False)
    assert all(request.turns[0].sound.seconds == SPEECH.seconds for request in hearing.requests)
    assert [each.value for each in results(study)["set"].systems] == pytest.approx([6 / 12] * 2)


def test_a_whisper_that_hears_nothing_gets_every_word_wrong(tmp_path):
    study = study_of(tmp_path, "audio,text\na.wav,Two words\n", "transcription")
    own, runtime = prepared(study)
    runtime.transcribe = lambda sound, names: runtime.hear(SILENCE)
    run_benchmarks(study, own, runtime, None)
    assert [(x.value, x.missing) for x in results(study)["set"].systems] == [(1, 0)] * 2


def test_a_synthetic_item_is_voiced_once_for_all_systems_and_marked(tmp_path):
    study = study_of(tmp_path, "item,text,answer\n1,Why?,because\n", "question_answering", voices=["v"])
    spoken = []
    for name in SYSTEMS[:2]:
        own, runtime = prepared(study, "Just because.", names=[name])
        run_benchmarks(study, own, runtime, None)
        spoken += runtime.spoken
    found = results(study)["set"]
    assert (spoken, found.synthetic, [x.value for x in found.systems]) == (["Why?"], True, [1, 1])


def test_open_answers_are_graded_by_a_judge_whose_failure_is_missing(tmp_path):
    table = "item,turn,text,criteria\n1,1,Hello,\n1,2,And?,Is it kind? | Is it true?\n2,1,Why?,\n"
    study = study_of(tmp_path, table, "open", {"judges": [LOCAL]})

    def counting(request):
        return f"Marvel {len(request.turns)}."

    run(study, counting, "No idea.", judge=scripted(study, "Perhaps"))
    assert [(x.value, x.missing) for x in results(study)["set"].systems] == [(None, 2)] * 2
    counts = run(study, judge=scripted(study, preferring("Marvel 3")))
    found = results(study)["set"]
    assert (counts.given, found.judge, [x.value for x in found.systems]) == (0, "Referee", [0.5, 0])


def test_recorded_replies_are_found_by_benchmark_and_item(tmp_path):
    write_items(tmp_path / "items", {"1": "Why?"})
    write_items(tmp_path / "human", {"1": "Tea", "set/4": "Cocoa, I think."})
    systems = [system(0), {"name": "Person", "kind": "recorded", "folder": "human"}]
    study = study_of(tmp_path, tables={"systems": systems, "blocks": [{"trials": 1, "items": "items"}]})
    assert "BENCHMARK/ITEM" in run(study, "water").notes[0]
    best = results(study)["set"].systems[0]
    assert (best.name, best.value, best.items) == ("Person", 1, 1)


def test_a_study_is_a_table_of_scores_with_gaps_for_what_was_not_run(tmp_path):
    study = study_of(tmp_path)
    run(study, knowing, names=[SYSTEMS[0]])
    run(study, "tea", names=[SYSTEMS[1]], only={("set", "1"), ("set", "4")})
    scores = read_scores([tmp_path])
    assert str(scores.values.tolist()) == "[[1.0, 1.0, 1.0, 1.0, 1.0], [1.0, nan, nan, 0.0, nan]]"
    assert (read_benchmarks([tmp_path]).values.tolist(), "under half" in scores.warnings[0]) == (
        [[1], [0.5]],
        True,
    )


def test_benchmarks_need_no_amendment(tmp_path):
    studies = write_study(tmp_path), study_of(tmp_path)
    assert len({protocol.setup_of(each, FakeRuntime(each).descriptions).fingerprint for each in studies}) == 1


@pytest.mark.parametrize(
    ("table", "task", "keys", "words"),
    [
        (
            "item,text,label\n1,A,x\n2,B,\n3,C,y\n4,D,\n",
            "classification",
            {},
            "line 3: .* no right answer(.|\n)*line 5",
        ),
        (DRINKS, "classification", {"labels": ["tea", "cocoa"]}, "line 6: 'water' is not one of"),
        (DRINKS, "classification", {"answers": "food"}, "no column 'food'"),
        ("item,text,a,b\n1,A,x,y\n", "question_answering", {}, "which column"),
        ("item,text,label\n1,A,x\n2,B,X\n", "classification", {}, "1 different labels"),
        (DRINKS, "transcription", {}, "no sound"),
        ("audio,text\na.wav,...\n", "transcription", {}, "no right answer"),
    ],
)
def test_a_faulty_set_is_refused_with_its_rows(tmp_path, table, task, keys, words):
    study_of(tmp_path, table)
    with pytest.raises(StudyError, match=words):
        tasks.read_tasks(tmp_path, [Benchmark(items="set", task=task, **keys)])


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ("audio,text", "transcription"),
        ("audio,drink", "classification"),
        ("File Name,Text,Emotion,age", "classification"),
        ("audio,question,answer", "question_answering"),
        ("audio,criteria", "open"),
        ("audio,text,gender", None),
    ],
)
def test_the_task_is_told_from_the_columns_only_where_they_are_clear(tmp_path, header, kind):
    write_set(tmp_path, f"{header}\n{header.upper().replace(',', 'x,')}x\n")
    if kind:
        assert tasks.kind_of(tmp_path, None) == kind
    else:
        with pytest.raises(StudyError, match="--task"):
            tasks.kind_of(tmp_path, None)


def test_the_sample_set_covers_every_task_and_group():
    specs = [task.spec for task in tasks.samples("voice")]
    assert (len({each.task for each in specs}), len({each.group for each in specs})) == (4, 3)
