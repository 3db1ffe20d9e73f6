import json

import numpy as np
import pytest
from pytest import approx

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.ranking import RankingError
from talkbooth.ranking.scores import ItemScores, ScoredItem
from talkbooth.ranking.subsets.methods import METHODS
from talkbooth.study.analysis.importers.scores.people import Preference, from_ratings
from talkbooth.study.analysis.importers.scores.score_tables import read_scores
from talkbooth.study.analysis.subsets.choosing import SubsetRequest, choose_subset
from talkbooth.study.analysis.subsets.file import estimate, read_subset, write_subset
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import match_names
from tests.conftest import ROOT
from tests.study.analysis.simulated import item_scores, names

FIXTURE = ROOT / "tests" / "fixtures" / "subset-v1" / "subset.json"


def quick(scores, size, people=None, **more):
    return choose_subset(scores, SubsetRequest(size=size, **{"compare": False, "splits": 5, **more}), people)


def liked(scores, values):
    matches = match_names(scores.systems, scores.systems)
    return Preference("rating", dict(zip(scores.systems, values, strict=True)), matches, True, ())


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("method", ["factor", "irt"])
def test_informed_methods_find_the_telling_items_and_beat_random(method, gaps):
    scores, _ = item_scores(45, (90, 90), gaps=gaps)
    subset = quick(scores, 10, method=method).subset
    assert sum(int(each.item[1:]) % 3 == 0 for each in subset.items) >= 8
    assert subset.held_out_r > subset.random_r + 0.1


def test_the_ridge_predicts_a_real_preference_and_shows_no_skill_on_shuffled_ones():
    scores, ability = item_scores(30, (60,))
    assert quick(scores, 15, liked(scores, ability), splits=1).prediction.skill.held_out_r > 0.8
    random = np.random.default_rng(0)
    outcomes = [quick(scores, 15, liked(scores, random.permutation(ability)), splits=1) for _ in range(6)]
    assert np.mean([each.prediction.skill.held_out_r for each in outcomes]) < 0.1
    assert sum("no skill" in " ".join(each.warnings) for each in outcomes) >= 5


def test_a_systems_own_rating_has_no_part_in_its_prediction():
    scores, ability = item_scores(8, (30,))
    outcomes = [quick(scores, 10, liked(scores, [own, *ability[1:]])) for own in (-9, 9)]
    low, high = ({x.name: x.held_out for x in each.prediction.models} for each in outcomes)
    assert low["s0"] == high["s0"] and low["s1"] != high["s1"]
    assert any("only 8 of the systems" in warning for warning in outcomes[0].warnings)


def test_too_few_systems_give_an_untested_subset_or_a_reason():
    scores, ability = item_scores(3)
    outcome = quick(scores, 5)
    assert (len(outcome.labels), outcome.subset.held_out_r) == (5, None)
    assert "untested" in outcome.warnings[0]
    with pytest.raises(StudyError, match="takes 4 systems"):
        quick(scores, 5, liked(scores, ability))
    with pytest.raises(RankingError, match="two systems or more"):
        quick(item_scores(1)[0], 5)
    with pytest.raises(RankingError, match="have 120 items"):
        quick(scores, 121)


def test_a_system_without_a_task_is_left_out_and_unlike_scales_are_told():
    scores, _ = item_scores(6)
    scores.values[0, 80:] = np.nan
    scores.values[:, :80] *= 100
    outcome = quick(scores, 5)
    assert outcome.subset.systems == 5
    assert "'s0'" in outcome.warnings[0] and "one scale" in outcome.warnings[1]


def test_a_saved_subset_estimates_new_systems_as_well_as_it_claims(tmp_path):
    scores, ability = item_scores(140)
    known, new = (
        ItemScores(scores.systems[x], scores.items, scores.values[x]) for x in (slice(40), slice(40, None))
    )
    write_subset(tmp_path / "s.json", quick(known, 20, liked(known, ability[:40])).subset)
    subset = read_subset(tmp_path / "s.json")
    found = estimate(subset, new)
    assert np.sqrt(np.mean(([x.score for x in found] - new.full()) ** 2)) == approx(
        subset.held_out_error, rel=0.3
    )
    missed = np.sqrt(np.mean(([x.preference for x in found] - ability[40:]) ** 2))
    assert missed == approx(subset.preference.held_out_error, rel=0.4)


def test_format_1_opens_and_estimates_with_gaps():
    items = (
        ScoredItem("intent", "a"),
        ScoredItem("intent", "b"),
        ScoredItem("emotion", "a"),
        ScoredItem("emotion", "other"),
    )
    values = np.array([[1, 0, 1, 0], [1, np.nan, 1, 0], [1, np.nan, np.nan, 1]])
    whole, gappy, sparse = estimate(read_subset(FIXTURE), ItemScores(names(3), items, values))
    assert (whole.answered, whole.score, whole.preference) == (3, approx(0.65), approx(0.625))
    # The missing item lies 1/3 above its mean, as the other two do on weighted average.
    assert (gappy.answered, gappy.score) == (2, approx(0.6 + 0.9 / 3))
    assert (sparse.answered, sparse.score, sparse.preference) == (1, None, None)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "newer Talkbooth"),
        ({"items": []}, "items"),
        ({"base": "NaN"}, "base"),
        (None, "not a subset"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, words):
    (tmp_path / "s.json").write_text(json.dumps(change and json.loads(FIXTURE.read_bytes()) | change))
    with pytest.raises(StudyError, match=words):
        read_subset(tmp_path / "s.json")


@pytest.fixture
def tones(tmp_path):
    """Nine items in three pitches, at any volume, whose texts have three topics."""
    topics = ["How do I bake {} bread?", "Who won the {} football final?", "Why does my {} laptop overheat?"]
    rows = ["item,text,audio"]
    for number in range(9):
        wave = np.sin(np.arange(4000) * (0.1, 0.5, 1.5)[number % 3]) * (0.1 + 0.1 * number)
        (tmp_path / f"{number}.wav").write_bytes(wav_bytes(Sound(wave.astype(np.float32), 16000)))
        rows.append(f"q{number},{topics[number // 3].format(('new', 'big', 'old')[number % 3])},{number}.wav")
    (tmp_path / "metadata.csv").write_text("\n".join(rows))
    return tmp_path


def test_acoustic_clusters_take_one_item_of_each_sound(tones):
    subset = quick(item_scores(3, (9,))[0], 3, method="acoustic", item_sets=[tones]).subset
    assert {int(each.item[1]) % 3 for each in subset.items} == {0, 1, 2}
    assert [each.weight for each in subset.items] == approx([1 / 3] * 3)


@pytest.mark.models
def test_text_clusters_take_one_item_of_each_topic(tones, embedder):
    subset = quick(item_scores(3, (9,))[0], 3, method="text", item_sets=[tones], embedder=embedder).subset
    assert {int(each.item[1]) // 3 for each in subset.items} == {0, 1, 2}


def test_the_embedder_is_never_downloaded_unasked(tones, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_HOME", str(tones / "home"))
    scores, _ = item_scores(4, (9,))
    outcome = quick(scores, 3, item_sets=[tones], compare=True)
    assert {trial.method for trial in outcome.comparison} == set(METHODS) - {"text"}
    assert "talkbooth models add minilm" in outcome.warnings[0]
    with pytest.raises(ModelError, match="talkbooth models add minilm"):
        quick(scores, 3, method="text", item_sets=[tones])
    assert not (tones / "home").exists()


def test_items_must_be_in_their_set(tones):
    with pytest.raises(StudyError, match="lacks items that have scores: 'q9'"):
        quick(item_scores(4, (10,))[0], 3, item_sets=[tones])
    with pytest.raises(StudyError, match="--item-set"):
        quick(item_scores(4, (9,))[0], 3, method="acoustic")


def test_helm_lite_is_estimated_from_20_and_50_items(shared_data):
    outcome = quick(read_scores([shared_data / "scores" / "helm_lite"]), 20, sizes=[50], splits=20)
    r = {(trial.method, trial.size): trial.r for trial in outcome.comparison}
    assert r["factor", 20] >= 0.94 > r["random", 20] == approx(0.915, abs=0.01)
    assert r["factor", 50] >= 0.965 and r["factor", 50] > r["random", 50] == approx(0.958, abs=0.01)


def test_speakbench_figures_are_reproduced(shared_data):
    scores = read_scores([shared_data / "scores" / "speakbench_items.csv"])
    people = from_ratings(shared_data / "reference" / "speakbench_win_rates.csv", scores.systems)
    skill = quick(scores, 81, people).prediction.skill
    assert (skill.mean_r, skill.held_out_r) == (approx(0.859, abs=5e-4), approx(0.877, abs=0.005))
