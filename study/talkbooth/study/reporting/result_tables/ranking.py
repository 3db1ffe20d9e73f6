"""A ranking: its verdict, its scores, its pairs and its parts."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from talkbooth.ranking import EloRating, Ranking
from talkbooth.study.analysis.diagnostics import ELO_NOTE
from talkbooth.study.analysis.findings import Split, Standings, WeighedRanking
from talkbooth.study.base.wording import capital, interval, number, some
from talkbooth.study.reporting.document import (
    Cells,
    DrawnInterval,
    Paragraph,
    ResultTable,
    Shown,
    cautions,
    table,
)
from talkbooth.study.reporting.result_tables import cells

# Rankings of parts of the votes, each with its heading.
Parts = Sequence[tuple[str, WeighedRanking]]

# With more systems than this, pairs are listed instead.
_LARGEST_MATRIX = 20


def findings(standings: Standings) -> Iterator[Shown]:
    if standings.compares:
        yield Paragraph(standings.ranking.verdict, "verdict")
        yield scores(standings.ranking)
        yield from warnings(standings)


def warnings(standings: Standings) -> list[Paragraph]:
    return [*cautions(standings.cautions), Paragraph(" ".join(standings.notes), "detail")]


def scores(ranking: WeighedRanking) -> ResultTable:
    ways = f", clustered by {' and '.join(ranking.clustered_by)}" if ranking.clustered_by else ""
    rounds = f", from {ranking.bootstrap.rounds:,} bootstrap rounds" if ranking.bootstrap else ""
    return table(
        "ranking",
        f"Ranking from {_source(ranking)}",
        _rows(ranking),
        "Scores are Bradley–Terry log-odds: a lead of 1 means taking 73% of the votes, with a tie or “both are "
        f"bad” as half. Each interval is for one system{ways}{rounds}. Places and the verdict allow for comparing "
        "every pair, so overlapping intervals do not decide them.",
        cells.FAILED if ranking.failures else "",
        *_about([ranking]),
    )


def other_ranking(name: str, title: str, ranking: WeighedRanking) -> ResultTable:
    """The same votes, fitted or counted in another way."""
    rows = [*_rows(ranking), Paragraph(ranking.verdict)]
    return table(name, title, rows, *_about([ranking]), folded=True)


def parts(
    name: str, title: str, rankings: Parts, said: Collection[str], *notes: str, folded: bool = True
) -> ResultTable:
    """`said` are the warnings about all the votes, which are not repeated for each part."""
    rows: list[Cells | Paragraph] = []
    for heading, ranking in rankings:
        rows += [Paragraph(f"{heading}, from {_source(ranking)}", "heading"), *_rows(ranking)]
        rows += [Paragraph(ranking.verdict), *cautions(x for x in ranking.warnings if x not in said)]
    about = _about([ranking for _, ranking in rankings])
    return table(name, title, rows, cells.PARTS_ALONE, *notes, *about, folded=folded)


def parts_of(split: Split) -> Parts:
    """A number alone would not say what it counts."""
    return [
        (f"{capital(split.by)} {x.value}" if x.value[:1].isdigit() else x.value or "(none)", x.ranking)
        for x in split.parts
    ]


def differences(ranking: WeighedRanking) -> ResultTable:
    return table(
        "pairs",
        "Differences between systems",
        (cells.difference(pair, ranking.contested, len(ranking.differences)) for pair in ranking.differences),
        "A difference in score draws on all the votes, and not on that pair's alone. The intervals are "
        "Bonferroni-corrected, as is p, so they hold together with 95% confidence. A pair is told apart if its "
        f"interval excludes zero{', with failures counted as losses too' if ranking.failures else ''}.",
        words=2,
        folded=len(ranking.differences) > cells.MOST_PAIRS_OPEN,
    )


def head_to_head(ranking: Ranking) -> dict[tuple[str, str], tuple[int, int, int]]:
    """The first system's wins, ties and losses, for each pair that met, both ways round."""
    met = {(x.first, x.second): (x.wins, x.ties, x.losses) for x in ranking.pairs}
    return met | {(second, first): counts[::-1] for (first, second), counts in met.items()}


def matrix(ranking: Ranking) -> ResultTable:
    met = {pair: "-".join(map(str, counts)) for pair, counts in head_to_head(ranking).items()}
    names = list(enumerate((model.name for model in ranking.models), 1))
    listed = len(names) > _LARGEST_MATRIX
    rows: list[Cells] = (
        [
            {"System": x.first, "Against": x.second, "Wins": x.wins, "Ties": x.ties, "Losses": x.losses}
            for x in ranking.pairs
        ]
        if listed
        else [
            {"System": f"{place} {name}", **{f"v {at}": met.get((name, other), "") for at, other in names}}
            for place, name in names
        ]
    )
    note = "Counts are those of the system that begins the row."
    return table("win-matrix", "Wins, ties and losses", rows, note, words=2 if listed else 1, folded=True)


def other_scales(ranking: Ranking) -> ResultTable:
    rows = [
        {
            "System": cells.marked(x.name, x.provisional),
            "e^score": f"{x.strength:.3g}",
            "Share": f"{x.share:.1%}",
            "Rating": number(x.rating, 0),
            "95% interval": interval(x.rating_low, x.rating_high, 0),
        }
        for x in ranking.models
    ]
    return table(
        "other-scales",
        "Other scales",
        _in_groups([x.group for x in ranking.models], rows),
        "A rating of 1000 is average, and 400 points more means ten times the odds of winning.",
        *_about([ranking]),
        folded=True,
    )


def elo(ratings: Sequence[EloRating]) -> Shown:
    if not ratings:
        return Paragraph("Elo needs single votes in the order that they were cast.", "note")
    rows = [{"System": each.name, "Elo": number(each.rating, 1)} for each in ratings]
    return table("elo", "Elo", _in_groups([each.group for each in ratings], rows), ELO_NOTE, folded=True)


def _rows(ranking: WeighedRanking) -> list[Cells | Paragraph]:
    reach = max((max(-x.low, x.high) for x in ranking.models), default=1.0)
    rows: list[Cells] = [
        {
            "System": cells.marked(x.name, x.provisional),
            "Drawn": DrawnInterval(x.score, x.low, x.high, (-reach, reach), [0]),
            "Score": number(x.score),
            "95% interval": interval(x.low, x.high),
            "Place": "–".join(map(str, sorted({x.best_rank, x.worst_rank}))),
            "Wins": x.wins,
            "Ties": x.ties,
            "Losses": x.losses,
            "Failed": cells.failed(ranking.failures, x.name),
        }
        for x in ranking.models
    ]
    unscored = cells.only_failed(ranking.failures, {x.name for x in ranking.models})
    return [*_in_groups([x.group for x in ranking.models], rows), *unscored]


def _in_groups(groups: Sequence[int], rows: Sequence[Cells]) -> Iterator[Cells | Paragraph]:
    for group, own in itertools.groupby(zip(groups, rows, strict=True), lambda pair: pair[0]):
        yield Paragraph(f"Group {group}" if groups[0] != groups[-1] else "", "heading")
        yield from (row for _, row in own)


def _about(rankings: Sequence[Ranking]) -> tuple[str, str]:
    models = [model for ranking in rankings for model in ranking.models]
    return (
        cells.about_marks(model.provisional for model in models),
        "Scores in different groups cannot be compared." if any(x.group > 1 for x in models) else "",
    )


def _source(ranking: Ranking) -> str:
    people = f" by {some(ranking.participants, 'participant')}" if ranking.participants else ""
    return some(ranking.votes, "vote") + people
