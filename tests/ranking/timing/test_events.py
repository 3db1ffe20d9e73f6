"""Conversations whose answers are worked out by hand."""

import pytest

from talkbooth.ranking.timing.events import timing_events

QUESTION = (0, 2)


def values(measure, user, assistant, seconds=60, **ends):
    return [x.value for x in timing_events(user, assistant, seconds, **ends) if x.measure == measure]


def test_latency_runs_from_the_last_word_and_a_short_gap_ends_no_speech():
    user, assistant = [(0, 1), (1.5, 3), (10, 10.4)], [(3.8, 5), (5.4, 9), (11.65, 14)]
    assert values("response_latency", user, assistant) == [0.8, 1.25]


def test_a_greeting_and_a_reply_that_goes_on_after_a_backchannel_have_no_latency():
    assert values("response_latency", [(2, 2.4)], [(0.5, 2.2), (3, 6)]) == []


@pytest.mark.parametrize(
    ("assistant", "waits", "yields"),
    [
        ([(3, 5.25)], [0.25], [1]),
        ([(3, 7)], [2], [1]),
        ([(3, 7.01)], [2.01], [0]),
        ([(3, 5.2), (5.6, 9)], [4], [0]),
        ([(3, 4.9)], [], []),
    ],
)
def test_yielding_is_falling_silent_and_staying_so(assistant, waits, yields):
    user = [QUESTION, (5, 8)]
    assert (values("time_to_yield", user, assistant), values("yield_rate", user, assistant)) == (
        waits,
        yields,
    )


def test_a_reply_that_was_ending_anyway_earns_no_yield_but_one_that_talks_on_to_its_end_fails():
    user = [QUESTION, (5, 8)]
    assert values("yield_rate", user, [(3, 5.3)], finished=[5.3]) == []
    assert values("yield_rate", user, [(3, 5.3)], seconds=5.3) == []
    assert values("yield_rate", user, [(3, 12)], finished=[12]) == [0]


@pytest.mark.parametrize(
    ("assistant", "ends", "stops", "gives_up"),
    [
        ([(3, 9)], {"finished": [9]}, [0], [0]),
        ([(3, 5.2), (5.6, 9)], {"finished": [9]}, [0], [0]),
        ([(3, 5.2), (6, 9)], {"finished": [9]}, [1], [0]),
        ([(3, 5.2)], {"broken_off": [5.2]}, [1], [1]),
        ([(3, 6.4)], {"broken_off": [6.4]}, [1], [1]),
        ([(3, 6.5)], {"broken_off": [6.5]}, [0], [0]),
        ([(3, 5.8)], {"finished": [5.8]}, [], []),
    ],
)
def test_stopping_at_a_backchannel(assistant, ends, stops, gives_up):
    found = [values(f"backchannel_{x}", [QUESTION, (5, 5.4)], assistant, **ends) for x in ("stop", "give_up")]
    assert found == [stops, gives_up]


def test_a_short_word_that_opens_an_interruption_is_no_backchannel():
    assert values("backchannel_stop", [QUESTION, (5, 5.4), (6.1, 9)], [(3, 5.3)], broken_off=[5.3]) == []


@pytest.mark.parametrize(
    ("user", "assistant", "finished", "cuts"),
    [
        ([(0, 4)], [(4.5, 8)], [8], [0]),
        ([(0, 4)], [(3, 8)], [8], [1]),
        ([(0, 4)], [(2, 2.4), (4.5, 8)], [2.4, 8], [0]),
        ([(0, 4)], [(2, 2.4), (4.5, 8)], [8], [1]),
        ([(0, 2), (3, 5)], [(2.7, 3.3), (6, 8)], [8], [1, 0]),
        ([(0, 2), (5, 7)], [(2.7, 5.3), (8, 10)], [10], [0, 0]),
    ],
    ids=["waits", "talks over", "says mm-hm", "false start", "takes a pause for the end", "is interrupted"],
)
def test_interrupting_the_user(user, assistant, finished, cuts):
    assert values("interrupts_user", user, assistant, finished=finished) == cuts


def test_dead_air_is_a_long_silence_of_both_but_not_before_the_first_word_or_after_the_last_reply():
    assert values("dead_air", [(9, 10), (18.01, 20)], [(13, 15), (21, 23)]) == [0, 1, 0]
    assert values("dead_air", [(9, 10)], []) == [1]
    assert timing_events([], [], 60) == []
