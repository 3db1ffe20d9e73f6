"""Every measure of each system side by side, and the pairs of systems on which the measures disagree."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from talkbooth.ranking.estimates import wilson
from talkbooth.study.analysis.benchmark_scores import Result, SystemScore
from talkbooth.study.analysis.findings import Standings
from talkbooth.study.analysis.published_scores import PublishedScore

Family = Literal["Votes", "Ratings", "Tasks", "Timing", "Benchmarks"]
Unit = Literal["number", "share", "seconds"]

_FROM_CONVERSATIONS: dict[str, tuple[Family, bool]] = {
    "task_success": ("Tasks", False),
    "time_on_task": ("Tasks", True),
    "response_latency": ("Timing", True),
    "time_to_yield": ("Timing", True),
    "interrupts_user": ("Timing", True),
}


class Entry(NamedTuple):
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Measure:
    """`tested` are the pairs that its own analysis told apart, the better first. With None, intervals decide.

    Scores of systems that never met are not `comparable`.
    """

    family: Family
    title: str
    unit: Unit
    entries: Mapping[str, Entry]
    lower_is_better: bool = False
    tested: frozenset[tuple[str, str]] | None = None
    comparable: bool = True

    def leads(self, first: str, second: str) -> bool:
        if self.tested is not None:
            return (first, second) in self.tested
        higher, lower = (
            self.entries.get(x) for x in ((second, first) if self.lower_is_better else (first, second))
        )
        return bool(
            higher and lower and higher.low is not None and lower.high is not None and higher.low > lower.high
        )

    def best(self, systems: Sequence[str]) -> list[str]:
        """Empty if there is nothing to choose between."""
        values = {x: self.entries[x].value for x in systems if x in self.entries}
        if len(set(values.values())) < 2 or not self.comparable:
            return []
        top = (min if self.lower_is_better else max)(values.values())
        return [name for name, value in values.items() if value == top]


@dataclass(frozen=True)
class Disagreement:
    """Each of two systems is ahead of the other on some measure, by more than chance would explain."""

    first: str
    second: str
    for_first: tuple[str, ...]
    for_second: tuple[str, ...]


@dataclass(frozen=True)
class Scorecard:
    systems: tuple[str, ...]
    measures: tuple[Measure, ...]
    disagreements: tuple[Disagreement, ...]


def scorecard_of(
    standings: Standings, results: Sequence[Result], totals: Sequence[PublishedScore]
) -> Scorecard:
    """Of the systems that participants met, or if there are none, of those that ran the benchmarks."""
    people, benchmarks = (
        [x for x in _from_people(standings) if x.entries],
        list(_from_benchmarks(results, totals)),
    )
    systems = tuple(dict.fromkeys(name for each in people or benchmarks for name in each.entries))
    measures = tuple(each for each in (*people, *benchmarks) if each.entries.keys() & systems)
    disagreements = []
    for pair in itertools.combinations(systems, 2):
        sides = [tuple(x.title for x in measures if x.leads(*order)) for order in (pair, pair[::-1])]
        disagreements += [Disagreement(*pair, sides[0], sides[1])] if all(sides) else []
    return Scorecard(systems, measures, tuple(disagreements))


def _from_people(standings: Standings) -> Iterator[Measure]:
    ranking, ratings = standings.ranking, standings.ratings
    apart = frozenset((x.first, x.second) for x in ranking.differences if x.separated)
    yield Measure(
        "Votes",
        "Ranking score",
        "number",
        {x.name: Entry(x.score, x.low, x.high) for x in ranking.models},
        tested=apart.difference(ranking.contested),
        comparable=len({x.group for x in ranking.models}) == 1,
    )
    for scale in [*ratings.scales, *([ratings.rubric.overall] if ratings.rubric else [])] if ratings else []:
        apart = frozenset((x.first, x.second) for x in scale.differences if x.separated)
        name = scale.name if ratings and scale in ratings.scales else "Rubric"
        yield Measure(
            "Ratings",
            f"{name} ({scale.bottom:g} to {scale.top:g})",
            "number",
            {x.name: Entry(x.mean, x.low, x.high) for x in scale.systems},
            tested=apart.difference(scale.contested),
        )
    timed = {each.name: each for each in standings.timing.measures} if standings.timing else {}
    for name, (family, lower_is_better) in _FROM_CONVERSATIONS.items():
        if own := timed.get(name):
            entries = {x.system: Entry(x.value, x.low, x.high) for x in own.systems if x.value is not None}
            yield Measure(
                family, own.title, "share" if own.kind == "share" else "seconds", entries, lower_is_better
            )


def _from_benchmarks(results: Sequence[Result], totals: Sequence[PublishedScore]) -> Iterator[Measure]:
    for result in results:
        errors, remarks = result.task == "transcription", ", model-labelled" if result.judge else ""
        own = [each for each in totals if each.set == result.name]
        remarks += ", with unscored items as 0" if any(each.unscored for each in own) else ""
        entries = {
            x.system: Entry(x.benchmark_score, x.low, x.high) for x in own if x.benchmark_score is not None
        }
        plain = {
            x.name: entry for x in result.systems if not own and (entry := _with_failures(x, errors=errors))
        }
        what = f", {result.metric}" if errors else ""
        yield Measure("Benchmarks", f"{result.name}{what}{remarks}", "share", entries | plain, errors)
        human = {x.system: Entry(x.human_score, None, None) for x in own if x.human_score is not None}
        yield Measure("Benchmarks", f"{result.name}, human score{remarks}", "share", human)


def _with_failures(score: SystemScore, *, errors: bool) -> Entry | None:
    if (value := score.value_with_failures) is None:
        return None
    if not score.failure_rate:
        return Entry(value, score.low, score.high)
    size = max(1, score.items) / max(1 - score.failure_rate, 1 / (score.items + score.missing))
    return Entry(value, None, None) if errors else Entry(value, *wilson(value, size))
