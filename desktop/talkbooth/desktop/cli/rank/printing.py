"""A ranking and the checks on it, as tables and sentences on standard output."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from talkbooth.desktop.cli.rank.layout import (
    separated,
    show_heading,
    show_paragraph,
    show_table,
    show_warnings,
)
from talkbooth.desktop.cli.terminal import out

if TYPE_CHECKING:
    from talkbooth.ranking import EloRating, ModelScore, Transitivity
    from talkbooth.study.analysis import Attention, Sensitivity, Split
    from talkbooth.study.analysis.findings import WeighedRanking

_LEGEND = (
    "Scores are log-odds: a lead of 1 means winning 73% of votes, with a tie as half. "
    "Each interval is for one model{method}. Ranks and the verdict allow for comparing every pair."
)
# With more models than this, pairs are listed instead.
_LARGEST_MATRIX = 20
# Cycles that could be chance are shown only among this many of the surest.
_CHANCE_CYCLES = 3


def print_ranking(ranking: "WeighedRanking", *, simulated: bool) -> None:
    """A table for each group, then the verdict and the warnings."""
    if simulated:
        out.print(
            "SIMULATED votes from a rehearsal. They say nothing about what people prefer.", style="bold"
        )
    if ranking.models:
        out.print(f"Ranking from {_source(ranking, 'simulated vote' if simulated else 'vote')}", style="bold")
        _scores(ranking)
        method = f", clustered by {' and '.join(ranking.clustered_by)}" if ranking.clustered_by else ""
        if ranking.bootstrap:
            method += f", from {ranking.bootstrap.rounds:,} bootstrap rounds"
        show_paragraph(_LEGEND.format(method=method), "dim")
    show_paragraph(ranking.verdict, "bold", gap=bool(ranking.models))
    show_warnings(ranking.warnings)


def print_scales(ranking: "WeighedRanking") -> None:
    show_heading("Other scales")
    for models in _groups(ranking):
        rows = (
            (
                _name(model),
                f"{model.strength:.3g}",
                f"{model.share:.1%}",
                f"{model.rating:.0f}",
                f"{model.rating_low:.0f} to {model.rating_high:4.0f}",
            )
            for model in models
        )
        show_table(("Model", "e^score", "Share", "Rating", "95% interval"), rows)
    show_paragraph(
        "A rating of 1000 is average, and 400 points more means ten times the odds of winning.", "dim"
    )


def print_differences(ranking: "WeighedRanking") -> None:
    show_heading("Differences")
    rows = (
        (
            pair.first,
            pair.second,
            f"{pair.estimate:z.2f}",
            _interval(pair.low, pair.high),
            separated(pair, ranking.contested),
        )
        for pair in ranking.differences
    )
    show_table(("Model", "Less", "Gap", "Interval", "Separated"), rows, names=2)
    show_paragraph("The intervals hold all at once with 95% confidence (Bonferroni).", "dim")


def print_matrix(ranking: "WeighedRanking") -> None:
    show_heading("Wins, ties and losses")
    cells = {(x.first, x.second): f"{x.wins}-{x.ties}-{x.losses}" for x in ranking.pairs}
    cells |= {(x.second, x.first): f"{x.losses}-{x.ties}-{x.wins}" for x in ranking.pairs}
    for models in _groups(ranking):
        names = [model.name for model in models]
        if len(names) <= _LARGEST_MATRIX:
            cell_width = max(map(len, cells.values())) + 2
            fitting = max(1, (out.width - min(max(map(len, names)), 24) - 4) // cell_width)
            for start in range(0, len(names), fitting):
                columns = names[start : start + fitting]
                rows = (
                    (f"{place} {row}", *(cells.get((row, column), "") for column in columns))
                    for place, row in enumerate(names, 1)
                )
                show_table(("Model", *(f"v {start + place + 1}" for place in range(len(columns)))), rows)
        else:
            pairs = (x for x in ranking.pairs if x.first in names)
            counts = ((x.first, x.second, *(f"{n:,}" for n in (x.wins, x.ties, x.losses))) for x in pairs)
            show_table(("Model", "Against", "Wins", "Ties", "Losses"), counts, names=2)
    show_paragraph("Counts are those of the model that begins the row.", "dim")


def print_elo(ratings: "Sequence[EloRating]", note: str) -> None:
    show_heading("Elo")
    groups = sorted({each.group for each in ratings})
    for group in groups:
        if len(groups) > 1:
            show_heading(f"Group {group}")
        show_table(
            ("Model", "Elo"), ((each.name, f"{each.rating:.1f}") for each in ratings if each.group == group)
        )
    show_paragraph(note if ratings else "Elo needs single votes in the order that they were cast.", "dim")


def print_controlled(ranking: "WeighedRanking", units: dict[str, str], said: Sequence[str]) -> None:
    """`said` are warnings that have been printed already."""
    show_heading("Position, length and latency")
    several = len({model.group for model in ranking.models}) > 1
    rows = [
        (
            f"Group {effect.group}: " * several + units[effect.name] + " *" * effect.provisional,
            f"{effect.estimate:z.2f}",
            _interval(effect.low, effect.high),
            f"{effect.wins:,} of {effect.wins + effect.losses:,}",
        )
        for effect in ranking.effects
    ]
    if rows:
        show_table(("Effect of", "Log-odds", "95% interval", "Won"), rows)
        show_paragraph(
            "Won counts the decided votes that went to response A, the longer one and the slower one. "
            "An effect is an association: a longer reply may also be a better one.",
            "dim",
        )
        show_heading("Ranking with these held equal")
        _scores(ranking)
        show_paragraph(ranking.verdict)
    show_warnings(warning for warning in ranking.warnings if warning not in said)


def print_cycles(test: "Transitivity") -> None:
    show_heading("Transitivity")
    rows = (
        (
            " > ".join([*cycle.models, cycle.models[0]]),
            ", ".join(f"{share:.0%}" for share in cycle.shares),
            "< 0.001" if cycle.p_value < 0.001 else f"{cycle.p_value:.3f}",
        )
        for place, cycle in enumerate(test.cycles)
        if cycle.significant or place < _CHANCE_CYCLES
    )
    show_table(("Cycle", "Shares of the vote", "p"), rows, names=2)
    show_paragraph(test.verdict)


def print_split(split: "Split", said: Sequence[str]) -> None:
    for part in split.parts:
        show_heading(f"By {split.by}: {part.value or '(none)'}, from {_source(part.ranking, 'vote')}")
        _scores(part.ranking)
        show_paragraph(part.ranking.verdict)
        show_warnings(warning for warning in part.ranking.warnings if warning not in said)
    if len(split.parts) > 1:
        show_paragraph(
            "Each part is ranked alone. A gap found in one and not in another may still be chance.", "dim"
        )


def print_attention(people: "Sequence[Attention]") -> None:
    show_heading("Attention checks")
    rows = (
        (
            (each.participant or "(unknown)") + " (excluded)" * each.excluded,
            str(each.checks),
            str(each.failed),
        )
        for each in people
        if each.failed
    )
    show_table(("Participant", "Checks", "Failed"), rows)
    checks, failed = sum(each.checks for each in people), sum(each.failed for each in people)
    summary = (
        f"Failed: {failed:,} of {checks:,}. A check has the same system on both sides, so a tie is right."
    )
    show_paragraph(summary if checks else "There were no attention checks.")


def print_sensitivity(checks: "Sequence[Sensitivity]") -> None:
    show_heading("Other ways to count")
    for check in checks:
        show_paragraph(check.summary)
        if check.order_changed or check.findings_changed:
            _scores(check.ranking)
    if not checks:
        show_paragraph("The votes record no failed replies, flagged trials or failed attention checks.")


def _source(ranking: "WeighedRanking", noun: str) -> str:
    def some(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'' if count == 1 else 's'}"

    people = f" by {some(ranking.participants, 'participant')}" if ranking.participants else ""
    return some(ranking.votes, noun) + people


def _groups(ranking: "WeighedRanking") -> "Iterable[list[ModelScore]]":
    """Each group's models, under a heading if there are several."""
    groups = sorted({model.group for model in ranking.models})
    for group in groups:
        if len(groups) > 1:
            show_heading(f"Group {group}")
        yield [model for model in ranking.models if model.group == group]


def _scores(ranking: "WeighedRanking") -> None:
    from talkbooth.study.analysis.failures import failure_cells

    failed = ["Failed"] if ranking.failures else []
    for models in _groups(ranking):
        rows = (
            (
                _name(model),
                f"{model.score:z.2f}",
                _interval(model.low, model.high),
                "-".join(map(str, sorted({model.best_rank, model.worst_rank}))),
                *(f"{votes:,}" for votes in (model.wins, model.ties, model.losses)),
                *failure_cells(ranking.failures, model.name),
            )
            for model in models
        )
        show_table(("Model", "Score", "95% interval", "Rank", "Wins", "Ties", "Losses", *failed), rows)
    if any(model.provisional for model in ranking.models):
        show_paragraph("* Provisional.")


def _name(model: "ModelScore") -> str:
    return model.name + " *" * model.provisional


def _interval(low: float, high: float) -> str:
    return f"{low:z.2f} to {high:z5.2f}"
