import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbooth.study.design.schedule import derive_seed, schedule
from talkbooth.study.design.settings import Settings

SYSTEMS = st.integers(2, 7)
SEEDS = st.integers(0, 10**6)
SLOTS = 14
quickly = settings(max_examples=12)


def study(systems, blocks, seed=0, design="rotating"):
    names = [f"s{n}" for n in range(systems)] if isinstance(systems, int) else systems
    return Settings.model_validate(
        {
            "format": 1,
            "title": "A test",
            "seed": seed,
            "questions": {"whisper": "whisper"},
            "session": {"design": design},
            "blocks": blocks,
            "systems": [{"name": name, "model": "model"} for name in names],
        }
    )


def slots_and_prefixes(design, items=None, slots=SLOTS):
    """Each slot's trials, with all the trials up to and including them."""
    so_far = []
    for slot in range(slots):
        own = schedule(design, items or {}, slot)
        so_far = [*so_far, *own]
        yield own, so_far


def pairs_of(design):
    return [frozenset(pair) for pair in itertools.combinations((each.name for each in design.systems), 2)]


def spread(values, possible):
    counts = Counter(values)
    return max(counts[each] for each in possible) - min(counts[each] for each in possible)


def worst_order(trials):
    counts = Counter(each.systems for each in trials)
    return max(abs(counts[pair] - counts[pair[::-1]]) for pair in list(counts))


def worst_side(trials):
    """The most by which a system was A more or less often than B."""
    counts = Counter(each.system_a for each in trials)
    counts.subtract(each.system_b for each in trials)
    return max(map(abs, counts.values()))


@quickly
@given(SYSTEMS, st.lists(st.integers(1, 9), min_size=1, max_size=3), SEEDS)
def test_pairs_and_sides_are_even_for_each_participant_and_wherever_the_study_stops(systems, sizes, seed):
    design = study(systems, [{"trials": 1, "practice": True}, *({"trials": n} for n in sizes)], seed)
    for own, so_far in slots_and_prefixes(design):
        assert [each.block for each in own] == [
            1,
            *(b for b, n in enumerate(sizes, start=2) for _ in range(n)),
        ]
        assert [each.trial for each in own] == [*range(1, len(own) + 1)]
        for trials, side_limit in ((own, 3), (so_far, 2)):
            counted = [each for each in trials if not each.practice]
            assert spread((frozenset(each.systems) for each in counted), pairs_of(design)) <= 1
            assert worst_order(counted) <= 1
            assert worst_side(counted) <= side_limit


@pytest.mark.parametrize(("systems", "sizes"), [(4, [2, 4]), (4, [6, 6]), (3, [1, 2]), (6, [3, 5, 7])])
def test_no_pair_is_tied_to_one_block(systems, sizes):
    design = study(systems, [{"trials": n} for n in sizes])
    for _, so_far in slots_and_prefixes(design, slots=20):
        for block in design.pair_blocks:
            pairs = (frozenset(each.systems) for each in so_far if each.block == block)
            assert spread(pairs, pairs_of(design)) <= 2


@quickly
@given(SYSTEMS, st.integers(2, 12), SEEDS)
def test_no_pair_is_tied_to_early_or_late_trials(systems, trials, seed):
    design = study(systems, [{"trials": trials}], seed)
    for _, so_far in slots_and_prefixes(design):
        for pair in pairs_of(design):
            places = (each.trial for each in so_far if frozenset(each.systems) == pair)
            assert spread(places, range(1, trials + 1)) <= 2


def test_with_two_systems_each_is_a_in_every_position_equally_often_and_in_no_fixed_pattern():
    design = study(2, [{"trials": 10}])
    orders = [[each.system_a for each in schedule(design, {}, slot)] for slot in range(10)]
    assert [column.count("s0") for column in zip(*orders, strict=True)] == [5] * 10
    assert len({tuple(order) for order in orders}) == 10


@quickly
@given(st.integers(2, 5), st.integers(1, 8), st.integers(1, 12), st.booleans(), SEEDS)
def test_tasks_and_items_are_even_for_each_participant_over_the_study_and_with_each_pair(
    systems, trials, count, cards, seed
):
    ids = [*range(1, count + 1)] if cards else [f"item {n}" for n in range(count)]
    source = {"tasks": [f"Task {n}" for n in ids]} if cards else {"items": "items"}
    design = study(systems, [{"trials": trials, **source}], seed)
    for own, so_far in slots_and_prefixes(design, None if cards else {1: ids}):
        assert {each.item if cards else each.task for each in own} == {None}
        for some in (own, so_far):
            assert spread((each.task or each.item for each in some), ids) <= 1
        for pair in pairs_of(design):
            topics = (each.task or each.item for each in so_far if frozenset(each.systems) == pair)
            assert spread(topics, ids) <= 3


@quickly
@given(SYSTEMS, st.lists(st.integers(1, 7), min_size=1, max_size=2), SEEDS)
def test_one_pair_gives_each_participant_one_pair_on_both_sides_and_spreads_the_pairs(systems, sizes, seed):
    design = study(
        systems, [{"trials": 1, "practice": True}, *({"trials": n} for n in sizes)], seed, "one_pair"
    )
    met = []
    for own, so_far in slots_and_prefixes(design):
        [pair] = {frozenset(each.systems) for each in own}
        met.append(pair)
        assert spread(met, pairs_of(design)) <= 1
        assert worst_order(each for each in so_far if not each.practice) <= 1
        assert worst_order(own[1:]) <= 1


def test_attention_checks_are_extra_fall_anywhere_and_use_items_that_the_person_does_not_otherwise_get():
    items = {1: list("abcdef")}
    plain, checked = (study(3, [{"trials": 3, "items": "items", "attention_checks": n}]) for n in (0, 2))
    places = set()
    for slot in range(SLOTS):
        trials = schedule(checked, items, slot)
        checks = [each for each in trials if each.system_a == each.system_b]
        assert (len(checks), len({each.item for each in trials})) == (2, 5)
        assert [(each.systems, each.item) for each in trials if each not in checks] == [
            (each.systems, each.item) for each in schedule(plain, items, slot)
        ]
        places |= {each.trial for each in checks}
    assert places == {1, 2, 3, 4, 5}


def test_a_schedule_follows_the_seed_and_not_the_order_of_the_systems_in_the_file():
    blocks, names = [{"trials": 6, "tasks": ["a", "b"]}], ["w", "x", "y", "z"]
    first = schedule(study(names, blocks, seed=1), {}, 3)
    assert first == schedule(study(names[::-1], blocks, seed=1), {}, 3)
    assert [each.systems for each in first] != [
        each.systems for each in schedule(study(names, blocks, 2), {}, 3)
    ]


def test_no_two_trials_of_a_study_share_a_sampling_seed():
    *_, (_, trials) = slots_and_prefixes(study(3, [{"trials": 10}]))
    assert len({each.seed for each in trials}) == len(trials)


def test_a_running_study_gets_the_same_schedule_from_every_release():
    trials = schedule(study(list("xyz"), [{"trials": 4, "tasks": ["a", "b", "c"]}], seed=7), {}, 2)
    assert (" ".join(f"{t.system_a}{t.system_b}{t.task}" for t in trials), derive_seed(7, 2, 1)) == (
        "yz1 zx2 xy3 yx3",
        127064467,
    )
