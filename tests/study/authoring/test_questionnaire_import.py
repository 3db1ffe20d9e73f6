import random
import statistics

import pytest
import xlsxwriter

from talkbooth.study.analysis.standings import standings
from talkbooth.study.authoring import drafts
from talkbooth.study.authoring.questionnaire_import import scorings, with_questionnaire
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.toml_edits import add_entry
from tests.study.fakes import Driver, write_study
from tests.study.forms import block, fill_rows
from tests.study.session.test_corrections import SCALES, rows

SOURCE = 'format = 1\nlanguage = "en"\n'


def imported(tmp_path, text, scoring=None):
    (tmp_path / "form.csv").write_text(text, encoding="utf-8")
    return with_questionnaire(SOURCE, tmp_path / "form.csv", scoring)[1]


def test_the_sus_from_a_spreadsheet_scores_as_its_author_calculates(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "sus.xlsx") as book:
        sheet = book.add_worksheet()
        for y, row in enumerate([("No.", "Statement"), *enumerate(scorings()["sus"]["statements"], start=1)]):
            sheet.write_row(y, 0, row)
    study = write_study(
        tmp_path / "study", scales=SCALES, blocks=[{"kind": "rating", "trials": 2, "scales": ["good"]}]
    )
    text, form = with_questionnaire(study.source, tmp_path / "sus.xlsx", "sus")
    drafts.save(study.folder, add_entry(text, ("blocks",), block({"id": form.id}, after_each_system=True)))
    study, chance, given = load_study(study.folder), random.Random(1), []
    for person in range(4):
        with Driver(study, f"P{person}") as driver:
            for _ in range(2):
                driver.run_to(lambda view: view.rows)
                given.append([chance.randint(1, 5) for _ in range(10)])
                fill_rows(driver, *given[-1])
    turned = [[x - 1 if place % 2 else 5 - x for place, x in enumerate(each, start=1)] for each in given]
    scores = rows(driver, "SELECT score FROM questionnaire_scores ORDER BY participant, trial")
    assert [score for (score,) in scores] == [2.5 * sum(each) for each in turned]
    found = standings(study.folder).ratings
    variances = sum(map(statistics.variance, zip(*turned, strict=True)))
    assert found.subscales[0].alpha == pytest.approx(
        10 / 9 * (1 - variances / statistics.variance(map(sum, turned)))
    )
    assert statistics.mean(x.mean for x in found.scales[1].systems) == pytest.approx(
        statistics.mean(2.5 * sum(x) for x in turned)
    )


def test_a_table_brings_its_own_kinds_points_subscales_and_reversed_items(tmp_path):
    form = imported(
        tmp_path,
        "Item;Question text;Type;Options;Subscale;Reverse scored;Min;Max\n"
        "a;I liked it.;;7;joy | all;;;\n"
        "b;I hated it. (R);;7;joy|all;;;\n"
        "c;It was slow.;Likert;1-7;all;x;;\n"
        "d;Where?;Multiple choice;Home | Car;;;;\n"
        "e;How much?;slider;;;;-5;5\n"
        "f;Why?;free text;;;;;\n",
    )
    assert [x.kind for x in form.items] == [*["likert"] * 3, "multiple", "slider", "text"]
    assert (form.items[1].prompt.text, len(form.points), form.items[3].choices, form.items[4].least) == (
        "I hated it.",
        7,
        ("Home", "Car"),
        -5,
    )
    assert [(x.id, x.items, x.reversed) for x in form.subscales] == [
        ("joy", ("a", "b"), ("b",)),
        ("all", ("a", "b", "c"), ("b", "c")),
    ]


def test_the_other_scorings_take_their_items_in_order(tmp_path):
    ueq = imported(
        tmp_path, "item,left,right\n" + "".join(f"{n},bad {n},good {n}\n" for n in range(8)), "ueq-s"
    )
    assert [(x.id, x.items[0], len(x.items), x.least) for x in ueq.subscales] == [
        ("pragmatic", "0", 4, -3),
        ("hedonic", "4", 4, -3),
        ("overall", "0", 8, -3),
    ]
    sassi = imported(tmp_path, "item\n" + "".join(f"Statement {n}\n" for n in range(34)), "sassi")
    assert [(len(x.items), len(x.reversed)) for x in sassi.subscales] == [
        (9, 4),
        (9, 0),
        (5, 2),
        (5, 5),
        (4, 3),
        (2, 1),
    ]
    assert len(sassi.points) == 7


@pytest.mark.parametrize(
    ("text", "scoring", "words"),
    [
        ("text\nOne.\n", "sus", "has 1 items, and this scoring is for 10"),
        ("text,points\n" + "So.,7\n" * 10, "sus", "for items of 5 points"),
        ("text,reversed\n" + "So.,yes\n" * 10, "sus", "differ on whether to reverse"),
        ("text,reversed\nSo.,perhaps\n", None, "line 2: `reversed` is 'perhaps'"),
        ("text,kind\nSo.,essay\n", None, "line 2: there is no such kind"),
        ("id,text\na,\n", None, "line 2: `prompt` is empty"),
        ("id,text\na,One.\na,Two.\n", None, "'a' is used more than once"),
        ("text,subscale,reversed\nOne.,s,\nTwo.,,x\n", None, "reversed, and in no subscale"),
        ("colour\nred\n", None, "colour"),
    ],
)
def test_a_table_that_would_be_scored_wrongly_is_refused(tmp_path, text, scoring, words):
    with pytest.raises(StudyError, match=words):
        imported(tmp_path, text, scoring)


def test_only_the_english_sus_comes_with_its_wording():
    assert len(with_questionnaire(SOURCE, None, "sus")[1].items) == 10
    for source, scoring in ((SOURCE, "sassi"), (SOURCE.replace("en", "de"), "sus")):
        with pytest.raises(StudyError, match="not shipped"):
            with_questionnaire(source, None, scoring)
