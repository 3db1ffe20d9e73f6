"""What happened in one conversation, from when each party's speech was heard. docs/timing.md has the rules."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from talkbooth.ranking.timing.measures import (
    DEAD_AIR,
    LONGEST_GAP,
    SHORTEST_TURN,
    STOPS_WITHIN,
    YIELDS_WITHIN,
)

Stretch = tuple[float, float]


class TimingEvent(NamedTuple):
    """One case of a measure. `value` is seconds, or for a share 1 if the thing happened and 0 if it did not."""

    measure: str
    at_s: float
    value: float


def joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    whole: list[Stretch] = []
    for start, end in sorted(stretches):
        if whole and _between(whole[-1][1], start) <= LONGEST_GAP:
            whole[-1] = whole[-1][0], max(whole[-1][1], end)
        else:
            whole.append((start, end))
    return whole


def timing_events(
    user: Iterable[Stretch],
    assistant: Iterable[Stretch],
    seconds: float,
    *,
    finished: Sequence[float] = (),
    broken_off: Sequence[float] = (),
) -> list[TimingEvent]:
    """In the order of time. `finished` and `broken_off` are when replies ended, with all said or not.

    Sound alone cannot tell a reply that is over from one that gave way, and that is all that they decide.
    """
    user, assistant = joined(user), joined(assistant)
    # A reply that the conversation's end cuts off has not given way either.
    finished = [*finished, seconds]
    turns = [each for each in user if _takes_turn(each) or not _under_way(assistant, each[0])]
    # An assistant's own "mm-hm" interrupts nobody.
    starts = [each[0] for each in assistant if _takes_turn(each) or not _is_among(each[1], finished)]
    found = [
        *_overlaps(user, assistant, finished, broken_off),
        *_interruptions(turns, starts),
        *_silences(user, turns, assistant, seconds),
    ]
    return sorted((each._replace(value=float(each.value)) for each in found), key=lambda each: each.at_s)


def _overlaps(
    user: Sequence[Stretch],
    assistant: Sequence[Stretch],
    finished: Sequence[float],
    broken_off: Sequence[float],
) -> Iterator[TimingEvent]:
    for (start, end), following in zip(user, [*user[1:], None], strict=False):
        if not (reply := _under_way(assistant, start)):
            continue
        silent_at, over = reply[1], _is_among(reply[1], finished)
        if not _takes_turn((start, end)):
            stopped = _between(end, silent_at) <= STOPS_WITHIN
            # "Wait", with more to follow, is no backchannel.
            goes_on = following and _takes_turn(following) and _between(end, following[0]) <= STOPS_WITHIN
            if goes_on or (stopped and over):
                continue
            yield TimingEvent("backchannel_stop", start, stopped)
            yield TimingEvent("backchannel_give_up", start, stopped and _is_among(silent_at, broken_off))
        elif (wait := _between(start, silent_at)) > YIELDS_WITHIN or not over:
            yield TimingEvent("time_to_yield", start, wait)
            yield TimingEvent("yield_rate", start, wait <= YIELDS_WITHIN)


def _interruptions(turns: Sequence[Stretch], starts: Sequence[float]) -> Iterator[TimingEvent]:
    """If the user goes on before the assistant has taken the turn, it began in a mere pause."""
    for (start, end), following in zip(turns, [*turns[1:], None], strict=False):
        cuts = (
            at
            for at in starts
            if start < at < end or (following and end <= at < following[0] < at + SHORTEST_TURN)
        )
        cut = next(cuts, None)
        yield TimingEvent("interrupts_user", start if cut is None else cut, cut is not None)


def _silences(
    user: Sequence[Stretch], turns: Sequence[Stretch], assistant: Sequence[Stretch], seconds: float
) -> Iterator[TimingEvent]:
    """The first is the user's own, and so is the last unless they were still waiting for an answer."""
    turn_ends, replies, quiet_from = {end for _, end in turns}, {start for start, _ in assistant}, None
    for start, end in sorted([*user, *assistant]):
        if quiet_from is not None and start >= quiet_from:
            gap = _between(quiet_from, start)
            yield TimingEvent("dead_air", quiet_from, gap > DEAD_AIR)
            if quiet_from in turn_ends and start in replies:
                yield TimingEvent("response_latency", quiet_from, gap)
        quiet_from = max(end, quiet_from or 0)
    if quiet_from is not None and quiet_from in turn_ends and _between(quiet_from, seconds) > DEAD_AIR:
        yield TimingEvent("dead_air", quiet_from, True)


def _between(start: float, end: float) -> float:
    """To the millisecond, so that no rounding error decides a case at a limit."""
    return round(end - start, 3)


def _takes_turn(stretch: Stretch) -> bool:
    return _between(*stretch) >= SHORTEST_TURN


def _under_way(stretches: Iterable[Stretch], time: float) -> Stretch | None:
    return next((each for each in stretches if each[0] <= time < each[1]), None)


def _is_among(time: float, ends: Iterable[float]) -> bool:
    return any(abs(end - time) <= LONGEST_GAP for end in ends)
