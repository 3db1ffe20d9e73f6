"""Cells and notes that several tables share."""

from collections.abc import Collection, Iterable, Sequence

from talkbooth.ranking import Difference
from talkbooth.ranking.estimates import corrected_p
from talkbooth.ranking.ratings.results import MeanDifference
from talkbooth.study.analysis.failures import FailureRate, Lead
from talkbooth.study.base.wording import interval, number
from talkbooth.study.reporting.document import Cells

# With more pairs than this, their table is folded.
MOST_PAIRS_OPEN = 21
FAILED = "Failed is the share of a system's trials in which it failed or was stopped."
PARTS_ALONE = "Each part is scored alone. A gap found in one and not in another may still be chance."


def figure(value: float | None, digits: int = 2) -> str | None:
    return None if value is None else number(value, digits)


def span(low: float | None, high: float | None, digits: int = 2) -> str:
    return "–" if low is None or high is None else interval(low, high, digits)


def percent(value: float | None) -> str | None:
    return None if value is None else f"{value:.1%}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def marked(text: str, provisional: bool) -> str:
    return f"{text} †" if provisional else text


def about_marks(provisional: Iterable[bool]) -> str:
    return "† Provisional: too one-sided for a finite estimate." if any(provisional) else ""


def failed(failures: Sequence[FailureRate], system: str) -> str | None:
    return next((str(each) for each in failures if each.system == system), None)


def only_failed(failures: Sequence[FailureRate], scored: Collection[str]) -> list[Cells]:
    """A row for each system that failed and has no score."""
    return [{"System": x.system, "Failed": str(x)} for x in failures if x.failed and x.system not in scored]


def statistic(pair: Difference | MeanDifference) -> str | None:
    name = "z" if pair.df is None else f"t({pair.df:.1f})"
    return f"{name} = {number(pair.estimate / pair.se)}" if pair.se else None


def difference(
    pair: Difference | MeanDifference, contested: Collection[Lead], comparisons: int, digits: int = 2
) -> Cells:
    apart = "Yes" if pair.separated else "No"
    return {
        "First": pair.first,
        "Second": pair.second,
        "Difference": number(pair.estimate, digits),
        "Interval": span(pair.low, pair.high, digits),
        "Test": statistic(pair),
        "p": p_value(corrected_p(pair.estimate, pair.se, pair.df, comparisons)) if pair.se else None,
        "Told apart": "Not with failures" if (pair.first, pair.second) in contested else apart,
    }
