import pytest

from talkbooth.study.analysis.standings import standings
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.questionnaires import Questionnaire
from talkbooth.study.session.commands import BACK, SKIP
from tests.study.fakes import SYSTEMS, Driver, write_study
from tests.study.forms import EVERY_KIND, POINTS, SHORT, block, fill_rows
from tests.study.session.test_corrections import rows

EACH = block(SHORT, after_each_system=True)


def test_every_kind_of_item_is_answered_changed_and_scored_and_a_resume_goes_on_where_it_was(start):
    driver = start(questionnaires=[EVERY_KIND], blocks=[block(EVERY_KIND), {"trials": 1}], language="de")
    assert ([row.text for row in driver.view.rows], driver.view.onward) == (
        ["It was easy.", "It was hard.", "It was fun."],
        False,
    )
    driver.press()
    fill_rows(driver, 1, 3)
    driver.press(BACK)
    assert [row.chosen for row in driver.view.rows] == [0, 2, None]
    fill_rows(driver, 3, 2)
    assert (driver.view.rows[0].text, driver.view.rows[0].opposite) == ("dull", "lively")
    fill_rows(driver, 4)
    driver.press("point 2")
    for value in ("choice Work", "choice Car", "choice Home", "choice Car"):
        driver.press(value)
    driver.close()
    with Driver(driver.study) as driver:
        for typed, notice in (("viel", "eine Zahl"), ("nan", "eine Zahl"), ("51", "50"), ("-1", "0")):
            driver.type(typed)
            driver.press()
            assert notice in driver.view.notice
        driver.type("2,5")
        driver.press()
        driver.press()
        assert driver.view.slider and driver.view.notice
        driver.type("70")
        driver.press()
        driver.press(SKIP)
        assert driver.view.step == "ask"
    assert rows(
        driver, "SELECT item, answer, value, changes, system FROM questionnaire_answers ORDER BY item"
    ) == [
        ("dull", "4", 4, 0, None),
        ("easy", "Agree", 3, 1, None),
        ("fun", None, None, 0, None),
        ("hard", "Neutral", 2, 1, None),
        ("price", "2,5", 2.5, 0, None),
        ("trust", "70", 70, 0, None),
        ("use", "Maybe", 2, 0, None),
        ("where", "Home; Work", None, 3, None),
        ("words", None, None, 0, None),
    ]
    assert rows(driver, "SELECT subscale, score, answered FROM questionnaire_scores") == [("ease", 75, 2)]


def test_one_after_each_system_follows_all_of_its_trials_and_is_ranked_with_the_ratings(tmp_path):
    study = write_study(tmp_path, questionnaires=[SHORT], blocks=[{"kind": "rating", "trials": 4}, EACH])
    for person, worse in enumerate((1, 2, 1, 1, 2, 1)):
        with Driver(study, f"P{person}") as driver:
            met = [each.system_a for each in driver.progress.schedule]
            assert met[0] == met[1] != met[2] == met[3]
            for trial in (2, 4):
                driver.run_to(lambda view: view.rows)
                assert (driver.progress.last_begun, driver.view.progress) == (
                    trial,
                    "About the assistant that you just met",
                )
                fill_rows(driver, *((3, 1) if met[trial - 1] == SYSTEMS[0] else (worse, 3)))
            driver.finish()
    found = standings(tmp_path).ratings
    ((scores,), (reliability,)) = found.scales, found.subscales
    assert [(x.name, x.mean, x.participants) for x in scores.systems] == [
        (SYSTEMS[0], 3, 6),
        (SYSTEMS[1], pytest.approx(7 / 6), 6),
    ]
    assert found.verdict == f"On short: {SYSTEMS[0]} is above {SYSTEMS[1]}."
    assert (reliability.forms, reliability.people) == (12, 6) and 0.9 < reliability.alpha < 1


def test_in_a_hands_free_pair_each_side_gets_its_own_and_a_redo_asks_them_anew(start):
    driver = start(questionnaires=[SHORT], blocks=[{"trials": 1, "hands_free": True}, EACH])
    driver.run_to(lambda view: view.rows)
    fill_rows(driver, 2, 2)
    driver.moderate("redo", "A door slammed.")
    for side, points in (("A", (3, 1)), ("B", (1, 3))):
        assert driver.run_to(lambda view: view.rows).progress == f"About assistant {side}"
        fill_rows(driver, *points)
    assert driver.view.step == "vote"
    driver.finish()
    a, b = driver.progress.schedule[0].systems
    assert rows(driver, "SELECT system, score, left_out FROM questionnaire_scores ORDER BY attempt") == [
        (a, 2, "void"),
        (a, 3, None),
        (b, 1, None),
    ]


def test_a_system_that_named_itself_in_any_trial_has_its_questionnaire_left_out(start):
    driver = start(questionnaires=[SHORT], blocks=[{"kind": "rating", "trials": 4}, EACH])
    first = driver.progress.schedule[0].system_a
    script, usual = driver.runtime.scripts[first], driver.runtime.scripts[first].reply
    script.reply = f"I am {first}."
    driver.run_to("rate")
    script.reply = usual
    driver.finish()
    assert rows(driver, "SELECT left_out FROM questionnaire_scores ORDER BY trial") == [
        ("named_itself",),
        (None,),
    ]


def test_a_form_that_was_broken_off_has_no_score(start):
    driver = start(questionnaires=[SHORT], blocks=[block(SHORT), {"trials": 1}])
    driver.press(driver.view.choices[0].value)
    driver.moderate("end", "They left.")
    assert (len(rows(driver, "FROM questionnaire_answers")), rows(driver, "FROM questionnaire_scores")) == (
        1,
        [],
    )


def test_a_long_run_of_statements_is_cut_into_even_pages():
    form = Questionnaire(id="long", points=POINTS, items=[{"id": str(n), "prompt": "So."} for n in range(34)])
    assert [len(page) for page in form.pages] == [8, 9, 8, 9]


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"blocks": [{"trials": 1}, EACH]}, "one at a time"),
        ({"blocks": [{"trials": 1}, block({"id": "other"})]}, "no questionnaire 'other'"),
        ({"blocks": [{"kind": "rating", "trials": 1}, block(SHORT)]}, "asks nothing"),
        ({"questionnaires": [SHORT | {"points": []}]}, "two or more `points`"),
        (
            {"questionnaires": [SHORT | {"subscales": [{"id": "s", "items": ["lost"]}]}]},
            "not one of its items",
        ),
        (
            {"questionnaires": [EVERY_KIND | {"subscales": [{"id": "s", "items": ["easy", "dull"]}]}]},
            "different ranges",
        ),
        (
            {"questionnaires": [EVERY_KIND | {"subscales": [{"id": "s", "items": ["words"]}]}]},
            "no lowest and highest",
        ),
        (
            {"questionnaires": [SHORT | {"items": [{"id": "x", "kind": "slider", "promt": "So?"}]}]},
            "Did you mean prompt",
        ),
    ],
)
def test_a_questionnaire_that_cannot_be_asked_or_scored_is_refused_with_its_line(tmp_path, tables, words):
    with pytest.raises(StudyError, match=rf"(?s)line \d+.*{words}"):
        write_study(tmp_path, **{"questionnaires": [SHORT]} | tables)
