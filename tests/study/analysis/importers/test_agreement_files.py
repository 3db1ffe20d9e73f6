"""Tables of verdicts, labels and scores, as people save them."""

import pytest

from talkbooth.ranking.agreement.results import as_document
from talkbooth.study.analysis.importers.agreement import of_file
from talkbooth.study.analysis.importers.votes import ColumnOptions
from talkbooth.study.base.errors import StudyError


@pytest.fixture
def read(tmp_path):
    def read(text, *choices, **options):
        (tmp_path / "table.csv").write_text(text.replace("|", "\n"), encoding="utf-8-sig")
        return of_file(tmp_path / "table.csv", *choices, **options)

    return read


def test_the_published_results_are_reproduced(shared_data):
    orders, labels, scores = (
        as_document(of_file(shared_data / name))
        for name in (
            "judges/speakbench_both_orders.csv",
            "judges/speakbench_judge_vs_human.csv",
            "scores/mtalk_results.csv",
        )
    )
    assert (orders["pairs"], orders["first_both_times"], orders["second_both_times"]) == (970, 95, 112)
    assert (round(labels["agreement"], 6), round(labels["kappa"], 4)) == (0.533199, 0.2946)
    assert round(scores["arena_rubric_spearman"], 3) == 0.909


def test_orders_are_matched_by_item_wherever_they_stand_and_a_blank_is_missing(read):
    found = read(
        "item,model_a,model_b,winner|1,x,y,A|2,x,y,B|3,x,y,A|4,x,x,A|2,y,x,B|3,y,x,|1,y,x,y|5,x,y,tie|5,y,x,x"
    )
    (judge,) = found.judges
    orders = judge.orders
    assert (orders.pairs, orders.first_both_times, orders.second_both_times, orders.tie_once) == (3, 1, 1, 1)
    assert (judge.missing, judge.bias.first.count, judge.bias.first.total) == (1, 3, 6)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("human,judge|model_a,model_a|model_b,model_b|tie,model_b|model_a,model_a|model_b,", {}),
        ("Our labels||Human Vote;LLM|A;left|b;Model B|Both bad;B|A;a|B;NA", {}),
        ("model_a,model_b,judge,human|x,y,x,A|x,y,y,B|y,x,x,tie|y,x,Y,A", {}),
        ("me,GPT-4o|1,1.0|2,2|0,2|1,1", {"human": "me", "judge": "gpt-4o"}),
    ],
)
def test_two_columns_of_labels_give_one_result_however_they_are_spelt(read, text, options):
    found = as_document(read(text, **options))
    assert (found["agreement"], found["kappa"]) == (0.75, pytest.approx(0.6))


def test_two_columns_with_models_and_lengths_give_both_raters_biases_and_orders(read):
    rows = [
        f"{a},{b},{min(a, b)},B,1,{9 + n},P{n},{n}" for n in range(4) for a, b in ("xy", "yx", "yz", "zx")
    ]
    found = read("|".join(["model_a,model_b,human,judge,words_a,words_b,rater,item", *rows]))
    assert (found.people.bias.first.value, found.judges[0].bias.longer.value) == (0.5, 1)
    assert found.rank_correlations[0].correlation.systems == 3


def test_codes_get_their_sides_from_flags(read):
    found = read("human,judge|1,A|0,B|0.5,A", ColumnOptions(a_wins=["1"], b_wins=["0"], tie=["0.5"]))
    assert found.judges[0].votes.agreement.count == 2


@pytest.mark.parametrize(
    "text",
    [
        "model,arena,rubric|x,3,50.5|y,2,70|z,1,10|w,0,",
        "model,arena,rubric|x,3,50.5|y,2,70|z,1,10|Total,6,130.5",
        "Method;System;Overall;Notes|Arena;x;3;good|Arena;y;2;|Arena;z;1;|Rubrics;X;50,5;|Rubrics;y;70;|Rubrics;z;10;",
    ],
)
def test_scores_are_read_wide_or_long(read, text):
    assert read(text).protocols[0].correlation.spearman == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("human,judge|A,A|B,moodel_b", "line 3: 'judge' is 'moodel_b'"),
        ("human,judge|A,1|B,0", "--a-wins"),
        ("human,judge|yes,1|no,0", "share no label"),
        ("human,judge|A,|,B", "no row with both"),
        ("human,judge", "no rows"),
        ("human,claude,gemini|A,A,B", "--judge"),
        ("model_a,model_b,wins_a,wins_b|x,y,3,4", "only be ranked"),
        ("protocol,model,overall|arena,x,1|arena,x,2", "line 3"),
        ("protocol,model,overall|arena,x,1|survey,x,2", "'survey'"),
        ("model,arena,rubric|x,1,high|y,2,3", "'high'"),
        ("model,arena,rubric|x,1,2", "nothing to compare"),
        ("colour,size|red,1", "one of these sets"),
    ],
)
def test_what_would_have_to_be_guessed_is_refused(read, text, words):
    with pytest.raises(StudyError, match=words):
        read(text)
