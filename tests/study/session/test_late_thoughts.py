"""A server whose template opens the thought, so that only the closing tag gives it away."""

import pytest

from talkbooth.study.record import database, events
from tests.study.evaluation import benchmark_study
from tests.study.fakes import SYSTEMS, system, write_study

SERVERS = [system(index, kind="server", url="http://127.0.0.1:1/v1") for index in range(2)]
THOUGHT = "They want a capital. That is easy. I know it well. " * 2
REPLY = f"{THOUGHT}\n</think>\n\nIt is Paris."


def scripts(driver):
    return [driver.runtime.scripts[name] for name in driver.progress.schedule[0].systems]


def texts_shown(driver):
    return " ".join(panel.text for view, _ in driver.seen for panel in view.panels)


@pytest.mark.parametrize("max_words", [5, 250])
@pytest.mark.parametrize("mode", ["both", "text"])
def test_phrases_that_nobody_has_got_yet_are_dropped(start, mode, max_words):
    driver = start(systems=SERVERS, mode=mode, responses={"max_words": max_words})
    first, second = scripts(driver)
    first.reply, second.start_s = REPLY, 5
    driver.run_to("vote")
    [responded] = driver.facts(events.Responded)
    response = responded.responses[0]
    assert (response.text, response.raw_text, response.cut) == ("It is Paris.", REPLY, False)
    assert len(response.phrases) == 1
    assert driver.facts(events.Voided) == [] and "They" not in texts_shown(driver)


def test_the_second_side_may_still_be_thinking_while_the_first_is_heard(start):
    driver = start(systems=SERVERS)
    first, second = scripts(driver)
    first.reply = "It is a city on the Seine, and very old. " * 4
    second.reply, second.word_s = REPLY, 0.1
    driver.step_s = 0.1
    driver.run_to(lambda view: view.panels and view.panels[0].text)
    assert "They" in driver.session.step.replies[1].text
    assert driver.run_to("vote").panels[1].text == "It is Paris."
    assert driver.facts(events.Voided) == [] and "They" not in texts_shown(driver)


@pytest.mark.parametrize("mode", ["both", "text"])
def test_a_thought_that_was_presented_voids_the_attempt(start, mode):
    driver = start(systems=SERVERS, mode=mode)
    first, _ = scripts(driver)
    first.reply, first.word_s = REPLY, 0.05
    driver.step_s = 0.05
    assert driver.run_to("trial 1.2 ask").notice == driver.study.texts("failed")
    [voided] = driver.facts(events.Voided)
    assert [failure.system for failure in voided.failures] == [driver.progress.schedule[0].system_a]
    assert driver.facts(events.Responded) == []


@pytest.mark.parametrize(
    ("task", "answer"),
    [({"task": "question_answering"}, "It is Paris."), ({"task": "classification"}, "Paris")],
)
def test_a_benchmark_marks_the_answer_and_not_the_thought(folder, task, answer):
    benchmark_study.write_set(
        folder / "set", "item,text,answer\nq1,Capital of France?,Paris\nq2,Of Italy?,Rome\n"
    )
    benchmarks = [{"name": "capitals", "items": "set", **task}]
    study = write_study(folder, systems=SERVERS, benchmarks=benchmarks, responses={"max_words": 5})
    benchmark_study.run(study, f"{'Could it be Rome? No. ' * 30}\n</think>\n\n{answer}")
    with database.reading(folder) as db:
        replies = db.execute("SELECT DISTINCT reply FROM benchmark_scores WHERE system = ?", [SYSTEMS[0]])
        assert replies.fetchall() == [(answer,)]
