import json

import pytest
from pytest import approx

from talkbooth.study.analysis import diagnostics
from talkbooth.study.analysis.importers.votes import ColumnOptions, read_votes
from talkbooth.study.base.errors import StudyError
from tests.ranking.votes import gap, ranked


@pytest.fixture
def read(tmp_path):
    def read(text, *, rehearsal=False, by=(), measures=False, **choices):
        (tmp_path / "votes.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_votes(
            tmp_path / "votes.csv", ColumnOptions(**choices), rehearsal=rehearsal, by=by, measures=measures
        )

    return read


def three_to_one(header, first, second, tie, prefix=""):
    """x beats y 3:1 with one tie, and is on each side in turn."""
    rows = [f"x,y,{first}", f"y,x,{second}", f"x,y,{first}", f"x,y,{second}", f"y,x,{tie}"]
    return " / ".join([header, *(prefix + row for row in rows)])


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        (three_to_one("model_a,model_b,winner", "model_a", "model_b", "tie (bothbad)"), {}),
        (three_to_one("Model A,Model B,Winner", "A", "b", "Both bad"), {}),
        (three_to_one("left,right,winner", "left", "right", "draw"), {}),
        (three_to_one("model1,model2,preference", "model1", "model2", "tie"), {}),
        (three_to_one("observer,condition_A,condition_B,is_A_selected", 1, "0.0", 0.5, "o1,"), {}),
        (three_to_one("model_a,model_b,y", 1, 0, 0.5), {"a_wins": ["1"], "b_wins": ["0"]}),
        (
            three_to_one("model_a,model_b,outcome", 1, -1, 0),
            {"a_wins": ["1"], "b_wins": ["-1"], "tie": ["0"]},
        ),
        (three_to_one("l,r,w", "l", "r", "="), {"model_a": "L", "model_b": "R", "winner": "w", "tie": ["="]}),
        ("worker,left,right,label / w,x,y,x / w,y,x,x / w,x,y,X / w,x,y,y / w,x,y,tie", {}),
        ("model_a,model_b,wins_a,wins_b,ties,of_which_both_bad / x,y,3,1,1,1", {}),
        ("model1;model2;model1_wins;model2_wins;ties;both_bad;total / y;x;1;3,0;0;1;5", {}),
        ("model_a,model_b,winner,count / x,y,a,3 / x,y,b,1e0 / x,y,tie,1", {}),
        ("model_a,model_b,winner,n / x,y,a,3 / x,y,b,1 / x,y,tie,1", {"count": "n"}),
    ],
)
def test_every_layout_gives_the_same_ranking(read, text, choices):
    assert read(text, **choices).rank().models == ranked("x-y 3:1:1").models


def test_winner_and_loser_columns_need_no_more(read):
    assert read("winner,loser / x,y / x,y / y,x").rank().models == ranked("x-y 2:1").models


@pytest.mark.parametrize(("ties", "expected"), [(0, 1.0986), (4, 0.5108)])
def test_models_called_a_and_b_can_win_under_those_labels(read, ties, expected):
    text = "model_a,model_b,winner" + " / A,B,A" * 3 + " / A,B,B" + " / A,B,tie (bothbad)" * ties
    assert gap(read(text).rank(), "A", "B") == approx(expected, abs=1e-4)


def test_a_label_that_could_be_a_side_or_a_name_needs_a_flag(read):
    text = "model_a,model_b,winner / A,B,A / B,A,A"
    with pytest.raises(StudyError, match=r"line 3: .*a side or the model.*--by-name"):
        read(text)
    assert read(text, by_name=True).winner == ["model_a", "model_b"]
    assert read(text, a_wins=["A"], b_wins=["B"]).winner == ["model_a", "model_a"]


def test_other_rows_can_settle_whether_labels_are_sides_or_names(read):
    assert read("model_a,model_b,winner / B,A,A / A,C,C").winner == ["model_b", "model_b"]
    assert read("model_a,model_b,winner / B,A,A / C,D,B").winner == ["model_a", "model_b"]


def test_zero_means_that_a_won_only_in_talk_arenas_own_file(read):
    votes = [{"audio_hash": "f", "outcome": x, "model_a": "x", "model_b": "y"} for x in (0, 1, 0.5)]
    assert read(json.dumps({"_default": dict(enumerate(votes))})).winner == ["model_a", "model_b", "tie"]
    with pytest.raises(StudyError, match=r"record 1: 'outcome' is '0'.*--a-wins"):
        read(json.dumps([{key: vote[key] for key in ("outcome", "model_a", "model_b")} for vote in votes]))


def test_it_says_which_columns_it_took(read):
    votes = read("Votes, week 1 / Judge;Model A;Model B;Winner;Label / 007;x;y;a;easy / 7;x;y;b;hard")
    assert votes.taken == "model A = 'Model A', model B = 'Model B', winner = 'Winner', participant = 'Judge'"
    assert votes.participant == ["007", "7"]


def test_participants_can_be_chosen_or_ignored(read):
    text = "judge,worker,model_a,model_b,winner / j,w,x,y,a"
    assert read(text, participant="Worker").participant == ["w"]
    assert read(text, no_participant=True).participant is None
    assert read("participant,model_a,model_b,winner / ,x,y,a").participant is None


def test_names_that_differ_only_in_case_are_one_name_with_a_warning(read):
    ranking = read("user,model_a,model_b,winner / p1,GPT,y,a / P1,gpt,y,b / p1,GPT.,y,a / p1,GPT,y,a").rank()
    assert ([model.name for model in ranking.models], ranking.participants) == (["GPT", "y"], 1)
    assert "'gpt' as 'GPT'" in ranking.warnings[0]


@pytest.mark.parametrize(("column", "words"), [("weight", "--count weight"), ("is_tie", "If it marks ties")])
def test_a_column_that_might_change_the_result_is_not_ignored_silently(read, column, words):
    assert words in read(f"winner,loser,{column} / x,y,1").warnings[0]


def test_simulated_rows_count_only_in_a_rehearsal_and_never_with_real_ones(read):
    text = "model_a,model_b,winner,simulated / x,y,a,TRUE / x,y,b,false"
    real, rehearsed = read(text), read(text, rehearsal=True)
    assert (real.winner, real.simulated) == (["model_b"], False)
    assert "--rehearsal" in real.warnings[0]
    assert (rehearsed.winner, rehearsed.simulated) == (["model_a"], True)


@pytest.mark.parametrize(
    ("text", "choices", "words"),
    [
        ("model_a,model_b,winner / x,y,a / x,y,maybe", {}, "line 3: 'winner' is 'maybe'"),
        ("model_a,model_b,winner / x,y,x / x,z,y", {}, "line 3: 'winner' is 'y'"),
        ("model_a,model_b,winner / A,C,C / B,C,A", {}, "line 3: 'winner' is 'A'"),
        ("model_a,model_b,winner / x,y,", {}, "line 2: 'winner' is empty"),
        ("model_a,model_b,winner / x,,a", {}, "line 2: 'model_b' is empty"),
        ("model_a,model_b,winner / tie,y,tie", {}, "both a tie and a model"),
        ("model_a,model_b,outcome / x,y,1", {}, "line 2: .*--a-wins"),
        ("model_a,model_b,outcome / 0,1,1 / 1,0,0", {}, "a code or a model"),
        ("model_a,model_b,y / x,y,1 / x,y,2", {"a_wins": ["1"], "b_wins": ["0"]}, "line 3: 'y' is '2'"),
        ("model_a,model_b,y / x,y,1", {"a_wins": ["1"], "b_wins": ["1.0"]}, "a different label"),
        ("model_a,model_b,y / x,y,1", {"a_wins": ["1"]}, "both --a-wins and --b-wins"),
        ("judge,model_a,model_b,winner / j,x,y,a / ,x,y,a", {}, "line 3: .*--no-participant"),
        ("judge,user,model_a,model_b,winner / j,u,x,y,a", {}, "'judge', 'user'. Choose with --participant"),
        ("model_a,model_b,label,choice / x,y,a,b", {}, "Choose with --winner"),
        ("model_a,model_b,left,right,winner / x,y,y,x,a", {}, "Choose with --model-a"),
        ("model_a,model_b,note / x,y,a", {}, "no column that says who won"),
        ("one,two,best / x,y,model_a", {}, "Its columns are: 'one', 'two', 'best'.*--model-a"),
        ("model_a,model_b,winner / x,y,a", {"participant": "who"}, "no column 'who' for --participant"),
        ("model_a,model_b,wins_a,wins_b / x,y,1.000,2", {}, "line 2: 'wins_a' is '1.000'"),
        ("model_a,model_b,wins_a,wins_b / x,y,3,-2", {}, "line 2: 'wins_b' is '-2'"),
        ("model_a,model_b,wins_a,wins_b,total / x,y,3,2,9", {}, "line 2: .* is 5, but the total is 9"),
        ("model_a,model_b,wins_a,wins_b,tie_count / x,y,3,2,9", {}, "'tie_count' to add up"),
        ("model_a,model_b,winner,simulated / x,y,a,partly", {}, "line 2: 'simulated' is 'partly'"),
        ("[]", {}, "holds no records"),
        (
            "winner,loser" + "".join(f" / m{i},m{i + 1}" for i in range(500)),
            {},
            r"votes\.csv: .*limit is 500",
        ),
    ],
    ids=lambda value: str(value)[:50],
)
def test_what_would_have_to_be_guessed_is_refused(read, text, choices, words):
    with pytest.raises(StudyError, match=words):
        read(text, **choices).rank()


def test_an_item_column_is_found_and_a_missing_item_is_nobodys(read):
    text = "model_a,model_b,winner,Question ID,prompt / x,y,a,Q1,p / x,y,a,q1,p / x,y,a,NA,p / x,y,a,,r"
    assert read(text).item == ["q1", "q1", None, None]
    assert "item = 'Question ID'" in read(text).taken
    assert read(text, item="prompt").item == read(text.replace("Question ID", "note")).item == list("pppr")
    assert read(text, no_item=True).item is None
    with pytest.raises(StudyError, match="Choose with --item"):
        read(text.replace("prompt", "prompt_id"))


def test_rows_that_a_study_left_out_stay_out_and_can_be_put_back(read):
    votes = read(
        "participant,model_a,model_b,winner,left_out,block / p,x,y,a,,1 / p,x,y,b,practice,0 / q,x,y,tie,NA,2"
        " / p,x,y,b,named_itself,1 / q,x,y,b,identity_question,1 / q,x,x,b,attention_check,1",
        by=["block"],
    )
    assert (votes.winner, votes.labels) == (["model_a", "tie"], {"block": [("1",), ("2",)]})
    assert "Votes left out, from practice: 1." in votes.warnings
    assert [(each.participant, each.failed) for each in votes.attention] == [("q", 1)]
    assert [(x.name, x.trials, x.order_changed) for x in diagnostics.sensitivity(votes)] == [
        ("flagged_put_back", 2, True),
        ("inattentive_left_out", 1, False),
    ]


@pytest.mark.parametrize(
    ("header", "cells", "choices"),
    [
        ("length_a;length_b;latency_a;latency_b", "4;2;1.250;0.5", {}),
        ("Words A;Words B;latency_a_ms;latency_b_ms", "4,0;2;1 250;500", {}),
        ("response_a;response_b;model_a_latency;model_b_latency", "很好很好;ok;1,25;0,5", {}),
        ("p;q;r;s", "2;4;0.5;1.25", {"length": ("q", "p"), "latency": ("s", "r")}),
    ],
)
def test_lengths_and_latencies_are_found_under_their_usual_names(read, header, cells, choices):
    votes = read(f"model_a;model_b;winner;{header} / x;y;a;{cells} / x;y;b;;;NA;", measures=True, **choices)
    assert votes.measures == {"length": ([4, None], [2, None]), "latency": ([1.25, None], [0.5, None])}


@pytest.mark.parametrize(
    ("header", "cells", "words"),
    [
        ("length_a;length_b", "1,200;3", "line 2: 'length_a' is '1,200'"),
        ("latency_a;latency_b", "1;-3", "line 2: 'latency_b' is '-3'"),
        ("words_a;words_b;tokens_a;tokens_b", "1;2;3;4", "Choose with --length"),
    ],
)
def test_a_doubtful_measure_is_refused_only_when_it_is_needed(read, header, cells, words):
    text = f"model_a;model_b;winner;{header} / x;y;a;{cells}"
    assert read(text).rank().votes == 1
    with pytest.raises(StudyError, match=words):
        read(text, measures=True)


def test_a_vote_without_a_measure_is_left_out_of_the_controlled_fit_alone(read):
    rows = " / x,y,a,4,2 / x,y,b,4,2 / y,x,a,2,2 / y,x,b,2,2 / x,y,a,,2"
    ranking = diagnostics.controlled(read("model_a,model_b,winner,len_a,len_b" + rows, measures=True))
    assert ranking.votes == 4
    assert any("1 of 5 rows" in warning for warning in ranking.warnings)


def test_a_file_that_lists_the_winner_first_has_no_position_effect(read):
    assert diagnostics.controlled(read("winner,loser / x,y / y,x / x,y", measures=True)).effects == ()


def test_counts_split_by_a_column_and_have_no_elo(read):
    votes = read('model_a,model_b,wins_a,wins_b,tags / x,y,3,1,"[""a10"", ""a9""]" / x,y,0,2,A9', by=["Tags"])
    parts = diagnostics.split(votes, "tags").parts
    assert [(part.value, part.ranking.models[0].wins, part.ranking.votes) for part in parts] == [
        ("a9", 3, 6),
        ("a10", 3, 4),
    ]
    assert votes.elo_ratings() == ()


def test_a_column_for_each_outcome_keeps_the_order_of_votes(read):
    flags = read("model_a,model_b,winner_model_a,winner_model_b,winner_tie / x,y,0,1,0 / x,y,1,0,0")
    assert flags.elo_ratings() == read("left,right,winner / x,y,y / x,y,x").elo_ratings()
