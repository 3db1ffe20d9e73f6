"""Votes as experiment builders, survey tools and papers save them, each through `rank`."""

import csv
import io
import json

import pytest
import xlsxwriter

from talkbooth.study.base.errors import StudyError
from tests.desktop.cli.test_rank_command import run
from tests.desktop.cli.test_vote_cases import Result

PSYCHOPY = """model_a,model_b,trials.thisN,key_welcome.keys,key_resp.keys,participant,
,,,space,,p01,
Ash,Birch,0,,left,p01,
Birch,Ash,1,,right,p01,
,,,,,p01,
Ash,Birch,0,,left,p01,
Ash,Birch,1,,right,p01,
"""
JSPSYCH = [
    {"trial_type": "preload"},
    {"trial_type": "html-button-response", "response": 0},
    {"trial_type": "survey-text", "response": {"age": "30"}},
    *(
        {"trial_type": "audio-button-response", "response": response, "model_a": a, "model_b": b}
        for response, a, b in [
            (0, "Ash", "Birch"),
            (1, "Birch", "Ash"),
            (0, "Ash", "Birch"),
            (1, "Ash", "Birch"),
        ]
    ),
]
QUALTRICS = [
    ["StartDate", "ResponseId", "Q1", "model_a", "model_b"],
    ["Start Date", "Response ID", "Which answer,\nof the two, was better?", "model_a", "Second model"],
    [json.dumps({"ImportId": name}) for name in ("startDate", "_recordId", "QID1", "model_a", "model_b")],
    *(
        ["2026-03-02 09:00:00", f"R_{n}", *vote.split()]
        for n, vote in enumerate(["A Ash Birch", "B Birch Ash", "A Ash Birch", "B Ash Birch"])
    ),
]
GRADED = (
    "model_a,model_b,preference\nAsh,Birch,-3\nAsh,Birch,-1\nBirch,Ash,2\nAsh,Birch,3\n" + "Ash,Birch,0\n" * 4
)
GRADES = [
    "--tie=0",
    *(f"--{side}-wins={sign}{n}" for side, sign in (("a", "-"), ("b", "")) for n in (1, 2, 3)),
]
PAIRS = [("Ash", "Birch")] * 3 + [("Birch", "Ash")]
REPLIES = [("Seven minutes.", "An hour."), ("Lima", "Quito"), ("Four", "Five"), ("White", "Green")]
MATRIX = ",Ash,Birch,Cedar\nAsh,0,3,9\nBirch,1,0,3\nCedar,1,1,0\n"


@pytest.fixture
def ranked(tmp_path):
    def ranked(content, *flags):
        (tmp_path / "votes").write_bytes(content.encode() if isinstance(content, str) else content)
        result = run(tmp_path / "votes", "--json", *flags)
        return Result(json.loads(result.stdout), said=" ".join(result.stderr.split()))

    return ranked


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"strings_to_numbers": True}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return data.getvalue()


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def outcome(result):
    return result["votes"], result.gap("Ash", "Birch")


@pytest.mark.parametrize("gap", ["", "NA", "None", "null"])
def test_rows_with_neither_model_are_left_out_and_counted(ranked, gap):
    result = ranked(PSYCHOPY.replace("\n,,", f"\n{gap},{gap},"), "--winner", "key_resp.keys")
    assert outcome(result) == (4, 1.0986)
    assert result.warns("neither model, left out: 2. The first is line 2")


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_row_with_one_model_is_refused(ranked, gap):
    text = PSYCHOPY.replace("\n,,", f"\n{gap},{gap},").replace("Birch,Ash", f"Birch,{gap}")
    with pytest.raises(StudyError, match="line 4: 'model_b' is empty"):
        ranked(text, "--winner", "key_resp.keys")


def test_a_file_with_no_model_in_any_row_is_refused(ranked):
    with pytest.raises(StudyError, match="empty in every row"):
        ranked("model_a,model_b,winner\n,,a\n")


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(JSPSYCH),
        json.dumps({"trials": JSPSYCH}),
        lines([JSPSYCH[:5], JSPSYCH[5:]]),
        delimited([keys := [*JSPSYCH[-1]], *([row.get(key, "") for key in keys] for row in JSPSYCH)]),
    ],
)
def test_the_other_screens_of_jspsych_are_no_votes_though_they_have_a_response(ranked, content):
    result = ranked(content, "--winner", "response", "--a-wins", "0", "--b-wins", "1")
    assert outcome(result) == (4, 1.0986) and result.warns("left out: 3")


@pytest.mark.parametrize(
    "content",
    [
        delimited(QUALTRICS),
        delimited(QUALTRICS, "\t").encode("utf-16"),
        delimited(QUALTRICS).replace("Start Date,Response ID", "Startdatum,Beantwortungs-ID"),
        delimited([*QUALTRICS[:2], [], *QUALTRICS[2:]], ";"),
        workbook([*QUALTRICS[:2], *QUALTRICS[3:]]),
    ],
    ids=["csv", "tsv", "german", "semicolons", "xlsx"],
)
def test_the_wording_and_the_import_ids_of_qualtrics_belong_to_the_header(ranked, content):
    assert outcome(ranked(content, "--winner", "Q1")) == (4, 1.0986)


@pytest.mark.parametrize("minus", "-−–－")
def test_a_flag_for_labels_can_be_repeated(ranked, minus):
    assert outcome(ranked(GRADED.replace("-", minus), *GRADES)) == (8, 0.5108)


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (GRADED, [], "line 2: 'preference' is '-3'. Tools disagree"),
        (GRADED, [*GRADES, "--tie=3"], "two have '3'"),
        (GRADED.replace("-1", "(1)"), GRADES, r"line 3: 'preference' is '\(1\)'"),
    ],
)
def test_the_side_of_a_grade_is_never_guessed(ranked, text, flags, words):
    with pytest.raises(StudyError, match=words):
        ranked(text, *flags)


@pytest.mark.parametrize(
    "keys", [("chosen_model", "rejected_model"), ("model_chosen", "model_rejected"), ("chosen", "rejected")]
)
def test_chosen_and_rejected_name_the_winner_and_the_loser(ranked, keys):
    records = (
        {
            "prompt": f"Question {n}?",
            "chosen": texts[0],
            "rejected": texts[1],
            **dict(zip(keys, pair, strict=True)),
        }
        for n, (texts, pair) in enumerate(zip(REPLIES, PAIRS, strict=True))
    )
    result = ranked(lines(records), "--effects")
    assert outcome(result) == (4, 1.0986)
    assert result["controlled"]["effects"] == []


@pytest.mark.parametrize(
    "rows",
    [
        [(f"Question {n}?", *pair) for n, pair in enumerate(REPLIES)],
        [(f"Question {n}?", "Yes.", "No.") for n in range(4)],
        [(f"Question {n}?", [{"role": "assistant"}], [{"role": "user"}]) for n in range(4)],
        [(q, f"{q} {a}", f"{q} {b}") for q in "pq" for a, b in ("ab", "ac", "bc")],
    ],
)
def test_replies_under_chosen_and_rejected_are_not_ranked_as_models(ranked, rows):
    with pytest.raises(StudyError, match=r"seem to hold replies.*chosen_model"):
        ranked(lines(dict(zip(("prompt", "chosen", "rejected"), row, strict=True)) for row in rows))


def test_names_that_look_like_replies_are_taken_when_the_flags_say_so(ranked):
    assert (
        ranked("chosen,rejected\nAsh,Birch\n", "--model-a", "chosen", "--model-b", "rejected")["votes"] == 1
    )


def test_the_side_on_which_a_winner_stood_does_not_undo_its_win(ranked):
    text = delimited([("winner", "loser", "label"), *((*pair, "B") for pair in PAIRS)])
    with pytest.raises(StudyError, match="add --winner 'winner'"):
        ranked(text)
    assert outcome(ranked(text, "--winner", "winner")) == (4, 1.0986)
    assert outcome(ranked(text.replace(",B\r", ",A\r") + "Ash,Birch,tie\n" * 4)) == (8, 0.5108)


@pytest.mark.parametrize(
    "content",
    [
        MATRIX,
        f"winner{MATRIX}".replace(",0", ","),
        f"Wins in May\n\nmodel{MATRIX}Counted twice\n".replace(",0", ",-").replace(",", ";"),
        "winner \\ loser,Cedar,ash,Birch,All\nBirch,3,1,,4\nAsh,9,,3,12\nCedar,,1,1,2\nAll,12,2,4,18\n",
        workbook([["Exported in May"]], [row.split(",") for row in MATRIX.split()]),
    ],
    ids=["plain", "corner", "title", "crosstab", "xlsx"],
)
def test_in_a_matrix_the_row_beat_the_column(ranked, content):
    result = ranked(content)
    assert (result["votes"], result.gap("Ash", "Birch"), result.gap("Cedar", "Birch")) == (
        18,
        1.0986,
        -1.0986,
    )
    assert "the row beat the column" in result["said"]


def test_a_matrix_whose_corner_says_loser_is_turned(ranked):
    result = ranked(f"loser{MATRIX}")
    assert result.gap("Ash", "Birch") == -1.0986 and "the column beat the row" in result["said"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MATRIX.replace("\nCedar", "\nCeder"), "'Ceder' heads 1 of the rows and 0 of the columns"),
        (MATRIX.replace("9", "0.9"), "line 2: 'Cedar' is '0.9'"),
        (",Ash,Birch,Cedar\nAsh,,3,9\nBirch,,,3\nCedar,,,\n", "one half empty"),
        ("model,asr,qa\nAsh,1,2\nBirch,3,4\n", "no columns for the two models"),
    ],
)
def test_what_is_not_clearly_a_matrix_of_wins_is_refused(ranked, text, words):
    with pytest.raises(StudyError, match=words):
        ranked(text)
