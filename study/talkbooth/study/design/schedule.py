"""Which systems meet in each trial, on which sides, in what order, and over which item or task.

Participants take numbered slots. A slot's schedule depends only on the study and on that number, and
makes up for whatever the slots before it left uneven, so a study is balanced wherever it stops. Each field
station has a run of slots to itself, which is balanced in the same way without knowing of the others.
"""

import hashlib
import itertools
import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from talkbooth.study.design.blocks import PairBlock, RatingBlock
from talkbooth.study.design.settings import Settings
from talkbooth.study.record.events import Assignment

Pair = tuple[str, str]
# Who answers in a trial: two systems, or one that is rated alone.
Sides = tuple[str, str | None]
T = TypeVar("T")
# How many steps in one count a step in the next more important one outweighs.
_PRIORITY = 1000.0
SLOTS_PER_STATION = 100_000
_GOLDEN = (5**0.5 - 1) / 2


def derive_seed(*parts: object) -> int:
    """A seed below 2**31 that is the same on every platform and in every Python."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


def schedule(settings: Settings, items: Mapping[int, Sequence[str]], slot: int) -> tuple[Assignment, ...]:
    """The trials of one slot. `items` has the ids of each block that takes its questions from a set."""
    station, place = divmod(slot, SLOTS_PER_STATION)
    return next(itertools.islice(schedules(settings, items, station), place, None))


def schedules(
    settings: Settings, items: Mapping[int, Sequence[str]], station: int = 0
) -> Iterator[tuple[Assignment, ...]]:
    """The trials of every slot of a station in turn, without end. Station 0 is home."""
    blocks, plans, first = settings.trial_blocks, {}, station * SLOTS_PER_STATION
    for (number, block), shares in zip(
        blocks.items(), itertools.tee(_shares(settings, station), len(blocks)), strict=True
    ):
        ids = items.get(number) or [str(card) for card in range(1, len(block.tasks or block.tool_tasks) + 1)]
        slots: Iterable[Sequence[Sides]] = map(operator.itemgetter(number), shares)
        if isinstance(block, RatingBlock):
            slots = _alone(settings, number, block.trials, station)
        plans[number] = _plans(block, slots, ids, (settings.seed, number), first)
    met: Counter[Hashable] = Counter()

    def first_card(number: int, name: str, a: str, b: str | None) -> int:
        """Both orders of a pair go through the cards in step, so that each system gets each card as often."""
        met[number, name, a, b] += 1
        start = station + derive_seed(settings.seed, number, name, sorted((a, b)) if b else None)
        return (start + met[number, name, a, b]) % len(settings.tool_task(name).cards) + 1

    for slot in itertools.count(first):
        trials: list[Assignment] = []
        for number, block in blocks.items():
            for (a, b), topic in next(plans[number]):
                trial, task = len(trials) + 1, int(topic) if topic and not block.items else None
                named = block.tool_tasks[task - 1] if task and block.tool_tasks else None
                trials.append(
                    Assignment(
                        trial=trial,
                        block=number,
                        practice=block.practice,
                        system_a=a,
                        system_b=b,
                        item=topic if block.items else None,
                        task=task,
                        card=first_card(number, named, a, b) if named else None,
                        seed=derive_seed(settings.seed, slot, trial),
                    )
                )
        yield tuple(trials)


def _shuffled(values: Sequence[T], *seed: object) -> list[T]:
    return [values[i] for i in sorted(range(len(values)), key=lambda i: derive_seed(*seed, i))]


def _start(station: int, places: int) -> int:
    """Where a station enters a cycle. Golden steps spread any number of stations evenly around it."""
    return int(station * _GOLDEN % 1 * places)


def _ring(names: Sequence[str], seed: int) -> list[Pair]:
    """Every pair once, in the rounds of a tournament, then every pair again with its sides swapped.

    Any stretch of this ring has each pair, and each pair's two orders, equally often to within one.
    """
    places: list[str | None] = [None] if len(names) % 2 else []
    places += _shuffled(sorted(names), seed, "systems")
    once = []
    for round_ in range(len(places) - 1):
        for table in range(len(places) // 2):
            a, b = places[table], places[-1 - table]
            if a is not None and b is not None:
                # All but the first system move on by one, so each system changes sides from round to round.
                once.append((b, a) if (table or round_) % 2 else (a, b))
        places.insert(1, places.pop())
    return once + [(b, a) for a, b in once]


def _stretch(settings: Settings, ring: list[Pair], slot: int, trials: int) -> list[Pair]:
    """Each slot goes on around the ring where the one before it stopped."""
    if settings.session.design == "one_pair":
        pair = ring[slot % len(ring)]
        return [pair[::-1] if step % 2 else pair for step in range(trials)]
    return [ring[(slot * trials + step) % len(ring)] for step in range(trials)]


def _shares(settings: Settings, station: int) -> Iterator[dict[int, list[Pair]]]:
    """The pairs of each block, for every slot in turn.

    The blocks that count share one stretch. It is cut where each block gets what it has had least.
    """
    ring = _ring([system.name for system in settings.systems], settings.seed)
    half = len(ring) // 2
    entry = _start(station, half) + station % 2 * half
    ring = ring[entry:] + ring[:entry]
    blocks = settings.pair_blocks
    counted = [number for number, block in blocks.items() if not block.practice for _ in range(block.trials)]
    used: Counter[Hashable] = Counter()

    def repeats(cut: list[tuple[int, Pair]]) -> tuple[int, int]:
        """What this cut would add to the sums of the squared counts, of pairs and then of their orders."""
        counts = Counter((number, frozenset(pair)) for number, pair in cut), Counter(cut)
        pairs, orders = (sum(n * (n + 2 * used[key]) for key, n in each.items()) for each in counts)
        return pairs, orders

    for slot in itertools.count():
        stretch = _stretch(settings, ring, slot, len(counted))
        starts = range(min(len(stretch), len(ring)) if len(set(counted)) > 1 else 1)
        cut = min(
            (list(zip(counted, stretch[at:] + stretch[:at], strict=True)) for at in starts), key=repeats
        )
        used.update([*cut, *((number, frozenset(pair)) for number, pair in cut)])
        yield {
            number: _stretch(settings, ring, slot, block.trials)
            if block.practice
            else [pair for each, pair in cut if each == number]
            for number, block in blocks.items()
        }


def _alone(settings: Settings, number: int, trials: int, station: int) -> Iterator[list[Sides]]:
    """The systems of a rating block, for every slot in turn, from the rows of a Williams square.

    Over the square, each system stands in each place, and right after each other system, equally often.
    """
    names = _shuffled(sorted(system.name for system in settings.systems), settings.seed, number)
    size = len(names)
    first = [(step + 1) // 2 * (1 if step % 2 else -1) for step in range(size)]
    rows = [[names[(each + shift) % size] for each in first] for shift in range(size)]
    rows += [row[::-1] for row in rows] if size % 2 else []
    for slot in itertools.count(_start(station, len(rows))):
        order = itertools.chain.from_iterable(rows[at % len(rows)] for at in itertools.count(slot))
        met = list(itertools.islice(order, trials))
        # A questionnaire is about all of a system's trials, so they stand together.
        yield [
            (x, None) for x in (sorted(met, key=met.index) if settings.questionnaires_after(number) else met)
        ]


def _plans(
    block: PairBlock | RatingBlock,
    slots: Iterable[Sequence[Sides]],
    ids: Sequence[str],
    seed: tuple[int, int],
    first_slot: int,
) -> Iterator[list[tuple[Sides, str | None]]]:
    """Each slot's trials of one block, in order."""
    positions, topics = _Matcher(block.trials), _Matcher(len(ids))
    plan: list[tuple[Sides, str | None]]
    for slot, pairs in enumerate(slots, first_slot):
        if not block.trials:
            yield []
            continue
        places: Sequence[int] = range(len(pairs))
        if isinstance(block, PairBlock):
            places = positions.match([(frozenset(pair), pair) for pair in pairs], derive_seed(*seed, slot))
        plan = [(pair, None) for _, pair in sorted(zip(places, pairs, strict=True))]
        # No item comes twice to one person before all have come once.
        for start in range(0, len(plan), len(ids)) if ids else ():
            batch = list(enumerate(pair for pair, _ in plan))[start : start + len(ids)]
            wants = [("any", frozenset(pair), pair, place) for place, pair in batch]
            chosen = topics.match(wants, derive_seed(*seed, slot, start))
            for (place, pair), column in zip(batch, chosen, strict=True):
                plan[place] = pair, ids[column]
        yield _with_checks(block, plan, ids, seed, slot) if isinstance(block, PairBlock) else plan


def _with_checks(
    block: PairBlock,
    plan: list[tuple[Sides, str | None]],
    ids: Sequence[str],
    seed: tuple[int, int],
    slot: int,
) -> list[tuple[Sides, str | None]]:
    """A block's attention checks fall anywhere among its trials."""
    if not block.attention_checks:
        return plan
    taken = {topic for _, topic in plan}
    spare = itertools.cycle(_shuffled([each for each in ids if each not in taken] or ids, *seed, slot))
    # From the participant's own pairs, so that a check needs no system that they would not meet anyway.
    systems = itertools.cycle([pair[0] for pair, _ in plan])
    for check in range(block.attention_checks):
        system = next(systems)
        place = derive_seed(*seed, slot, "check", check) % (len(plan) + 1)
        plan.insert(place, ((system, system), next(spare, None)))
    return plan


class _Matcher:
    """Hands out columns, such as positions or items, so that each kind of trial gets each about as often."""

    def __init__(self, columns: int) -> None:
        self._columns = columns
        self._used: defaultdict[Hashable, NDArray[np.float64]] = defaultdict(lambda: np.zeros(columns))

    def match(self, trials: Sequence[Sequence[Hashable]], seed: int) -> list[int]:
        """A different column for each trial, which is given as its kinds, the most important first."""
        from scipy.optimize import linear_sum_assignment

        # Ties fall to the seed and never to the solver. NumPy keeps this generator's stream fixed for good.
        costs = np.random.RandomState(seed).random_sample((len(trials), self._columns)) / len(trials)
        for row, kinds in zip(costs, trials, strict=True):
            for rank, kind in enumerate(reversed(kinds)):
                row += _PRIORITY**rank * (self._used[kind] - self._used[kind].min())
        columns = [int(column) for column in linear_sum_assignment(costs)[1]]
        for kinds, column in zip(trials, columns, strict=True):
            for kind in kinds:
                self._used[kind][column] += 1
        return columns
