"""Tasks with tools in a session."""

import itertools
import json

from talkbooth.study.design.tool_tasks import built_in_tasks
from talkbooth.study.record import events
from tests.study.session.test_hands_free import pair, scripts

CARDS = built_in_tasks()["restaurant"].cards


def booking(card):
    return "book_table", json.dumps(card.success["bookings"][0])


def test_a_and_b_get_matched_cards_and_a_fresh_state_and_their_calls_and_success_are_recorded(start):
    driver = start(**pair(tool_tasks=["restaurant"]))
    driver.run_to("ask")
    first = driver.progress.schedule[0].card - 1
    for script in scripts(driver):
        script.calls.append(booking(CARDS[first]))
    driver.finish()
    assert [x.task for x in driver.facts(events.ConversationStarted)] == [
        CARDS[first].text,
        CARDS[1 - first].text,
    ]
    calls, ended = driver.facts(events.ToolCalled), driver.facts(events.ConversationEnded)
    assert [(x.side, x.tool, x.refused) for x in calls] == [(x, "book_table", False) for x in events.SIDES]
    assert [(x.success, len(x.state["bookings"])) for x in ended] == [(True, 1), (False, 1)]
    assert all(0 < call.at_s < end.seconds for call, end in zip(calls, ended, strict=True))
    assert "book_table" not in repr(driver.seen)
    booked = f"Your bookings:  {', '.join(map(str, [*ended[0].state['bookings'][0].values()][:2]))}, people: "
    shown = [
        key for key, _ in itertools.groupby(x.task_state for x, _ in driver.seen if x.step == "converse")
    ]
    assert [(len(x), x[0].rstrip("34")) for x in shown] == [(1, "Your bookings:  —"), (1, booked)] * 2
