"""Which systems meet in each trial, on which sides, and over which item or task.

Participants take numbered slots. A slot's schedule depends only on the study and on that number.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

from talkbooth.study.design.settings import Settings
from talkbooth.study.record.events import Assignment

Pair = tuple[str, str]
T = TypeVar("T")


def derive_seed(*parts: object) -> int:
    """A seed below 2**31 that is the same on every platform and in every Python."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


def schedule(settings: Settings, items: Mapping[int, Sequence[str]], slot: int) -> tuple[Assignment, ...]:
    """The trials of one slot. `items` has the ids of each block that takes its questions from a set."""
    ring = _ring([system.name for system in settings.systems], settings.seed)
    trials: list[Assignment] = []
    for number, block in settings.pair_blocks.items():
        pairs = _pairs(settings, ring, number, slot)
        ids = items.get(number) or [str(card) for card in range(1, len(block.tasks) + 1)]
        topics: list[str | None] = [None] * block.trials
        if ids:
            ids = _shuffled(ids, settings.seed, "topics", number)
            topics = [*_spread(ids, [_pairs(settings, ring, number, each) for each in range(slot + 1)])]
        plan = list(zip(pairs, topics, strict=True))
        for check in range(block.attention_checks):
            system = pairs[check % len(pairs)][0]
            spare = [topic for topic in ids if topic not in topics] or ids
            plan.append(((system, system), spare[check % len(spare)] if spare else None))
        for (a, b), topic in _shuffled(plan, settings.seed, slot, number):
            trial = len(trials) + 1
            trials.append(
                Assignment(
                    trial=trial,
                    block=number,
                    practice=block.practice,
                    system_a=a,
                    system_b=b,
                    item=topic if block.items else None,
                    task=int(topic) if topic and block.tasks else None,
                    seed=derive_seed(settings.seed, slot, trial),
                )
            )
    return tuple(trials)


def _shuffled(values: Sequence[T], *seed: object) -> list[T]:
    return [values[i] for i in sorted(range(len(values)), key=lambda i: derive_seed(*seed, i))]


def _ring(names: Sequence[str], seed: int) -> list[Pair]:
    """Every pair once, in the rounds of a tournament, then every pair again with its sides swapped.

    Any stretch of this ring has each pair, and each pair's two orders, equally often to within one.
    """
    players: list[str | None] = [*_shuffled(sorted(names), seed, "systems")]
    seats = {name: seat for seat, name in enumerate(players)}
    players += [None] * (len(players) % 2)
    once = []
    for _ in range(len(players) - 1):
        for a, b in zip(players[: len(players) // 2], reversed(players), strict=False):
            if a is not None and b is not None:
                # Each system leads those in the half circle after it, so each is A about equally often.
                ahead = (seats[b] - seats[a]) % len(names)
                once.append((a, b) if 2 * ahead <= len(names) else (b, a))
        players.insert(1, players.pop())
    return once + [(b, a) for a, b in once]


def _pairs(settings: Settings, ring: list[Pair], number: int, slot: int) -> list[Pair]:
    """A block's stretch of the ring. Each slot goes on where the one before it stopped."""
    blocks = settings.pair_blocks
    trials = blocks[number].trials
    before = sum(block.trials for n, block in blocks.items() if n < number and not block.practice)
    if settings.session.design == "one_pair":
        pair = ring[slot % len(ring)]
        return [pair[::-1] if (before + step) % 2 else pair for step in range(trials)]
    return [ring[(slot * trials + before + step) % len(ring)] for step in range(trials)]


def _spread(ids: Sequence[str], slots: Sequence[Sequence[Pair]]) -> list[str]:
    """The last slot's items or tasks: the least used so far, and then the least used with each pair and order."""
    from scipy.optimize import linear_sum_assignment

    used: Counter[object] = Counter()
    chosen: list[str] = []
    for pairs in slots:
        chosen = []
        # No item comes twice to one person before all have come once.
        for start in range(0, len(pairs), len(ids)):
            batch = pairs[start : start + len(ids)]
            costs = [
                [1e8 * used[item] + 1e4 * used[item, frozenset(pair)] + used[item, pair] for item in ids]
                for pair in batch
            ]
            for pair, column in zip(batch, linear_sum_assignment(costs)[1], strict=True):
                item = ids[column]
                used.update([item, (item, frozenset(pair)), (item, pair)])
                chosen.append(item)
    return chosen
