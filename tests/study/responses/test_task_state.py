import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbooth.study.design.tool_tasks import MOST_RECORDS, built_in_tasks
from talkbooth.study.record import events
from talkbooth.study.responses.task_state import TaskState


def switching(room):
    return [
        ("switch_light", {"room": x, "state": "on" if x == room else "Off"})
        for x in ("kitchen", "garage", room)
    ]


SOLUTIONS = {
    "shopping": [
        [("add_item", {"item": item, "quantity": count}), ("remove_item", {"item": gone})]
        for item, count, gone in (("Egg", "six", "the milk"), ("lemons", 3, "Bread"))
    ],
    "alarms": [
        [("cancel_alarm", {"time": "seven am"}), ("set_alarm", {"time": x})]
        for x in ("05:30", "half past nine")
    ],
    "calendar": [
        [
            ("move_event", {"title": title, "day": day, "time": None}),
            ("move_event", {"title": title, "time": time}),
        ]
        for title, day, time in (
            ("Dentist appointment", "wednesday", "11 am"),
            ("haircut", "Thursday", "4 pm"),
        )
    ],
    "restaurant": [
        [("book_table", {"restaurant": "the Stone Oven", "time": "19:00", "people": "four"})],
        [("book_table", {"restaurant": "Paper Moon", "time": "eight tonight", "people": 3})],
    ],
    "lights": [switching("bedroom"), switching("office")],
}


def state_of(name, card=0):
    task = built_in_tasks()[name]
    return TaskState(task, task.cards[card], "en")


def call(state, name, /, **arguments):
    return json.loads(state.call(name, json.dumps(arguments)))


@pytest.mark.parametrize("card", [0, 1])
@pytest.mark.parametrize("name", built_in_tasks())
def test_a_built_in_card_is_met_by_its_last_step_and_not_by_the_other_cards_steps(name, card):
    assert not list(built_in_tasks()[name].problems("en"))
    state, other = state_of(name, card), state_of(name, 1 - card)
    for tool, arguments in SOLUTIONS[name][card]:
        assert not state.success
        assert "error" not in call(state, tool, **arguments) | call(other, tool, **arguments)
    assert (state.success, other.success) == (True, False)
    assert state_of(name).tables != state.tables


def test_a_change_that_was_not_asked_for_spoils_success_until_it_is_undone():
    state = state_of("shopping")
    for tool, arguments in [*SOLUTIONS["shopping"][0], SOLUTIONS["shopping"][0][0]]:
        call(state, tool, **arguments)
    assert not state.success
    call(state, "remove_item", item="eggs")
    assert state.success
    call(state, "change_quantity", item="bread", quantity=2)
    assert not state.success


def test_the_very_words_are_found_first_and_a_doubt_changes_nothing():
    state = state_of("shopping")
    for item in ("oat milk", "soy milk"):
        call(state, "add_item", item=item, quantity=1)
    assert call(state, "remove_item", item="Milk") == {"removed": {"item": "milk", "quantity": 1}}
    assert call(state, "remove_item", item="milk") == {"error": "Say which is meant: oat milk 1; soy milk 1."}
    assert len(call(state, "show_list")["records"]) == 3


@pytest.mark.parametrize(
    ("tool", "arguments", "error"),
    [
        ("__import__", "{}", "no such tool"),
        *(("add_item", x, "JSON object") for x in ('{"item": ', "[1]", "[" * 3000, '{"table": "x"}')),
        *(("add_item", f'{{"item": {x}, "quantity": 1}}', "JSON object") for x in ("NaN", '"\\ud800"')),
        ("add_item", '{"item": "tea"}', "quantity is missing"),
        ("add_item", '{"item": "tea", "quantity": "lots"}', "quantity should be a number"),
        ("add_item", '{"item": ["tea"], "quantity": 1}', "item should be one value"),
        ("remove_item", '{"item": "tea"}', "not found among: milk 1; bread 1"),
    ],
)
def test_a_bad_call_gets_an_error_changes_nothing_and_can_be_recorded(tool, arguments, error):
    state = state_of("shopping")
    assert error in json.loads(state.call(tool, arguments))["error"]
    (noted,) = state.take_calls()
    assert noted.refused and state.tables == state_of("shopping").tables
    assert events.ToolCalled(trial=1, attempt=1, side="a", at_s=0, **vars(noted)).model_dump_json()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.text("0123456789:./ -apmtoé½$", max_size=9) | st.floats() | st.integers(), min_size=3, max_size=3
    )
)
def test_no_value_makes_a_call_raise(values):
    state = state_of("restaurant")
    result = call(state, "book_table", restaurant="Paper Moon", time=values[0], people=values[1])
    assert ("error" in result) == (not state.tables["bookings"])
    assert call(state, "find_restaurants", food=values[2])


def test_the_state_is_bounded_and_a_late_call_changes_nothing():
    state = state_of("alarms")
    results = [call(state, "set_alarm", time="8:00") for _ in range(MOST_RECORDS)]
    state.close()
    assert "full" in results[-1]["error"] and "error" in call(state, "cancel_alarm", time="7:00")
    assert len(state.tables["alarms"]) == MOST_RECORDS
