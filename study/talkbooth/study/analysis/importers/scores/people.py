"""What people thought of each system, as one number."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from talkbooth.ranking.arrays import mean_of_known
from talkbooth.ranking.pairwise.vote_table import largest_group
from talkbooth.study.analysis.importers.cells import names_in
from talkbooth.study.analysis.importers.numbers import read_numbers
from talkbooth.study.analysis.importers.scores import grid
from talkbooth.study.analysis.votes import Votes
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import Matches, listed, match_names, pair_up

Scale = Literal["score", "win_rate", "rating"]


@dataclass(frozen=True)
class Preference:
    """`values` are under the names that the scores use."""

    scale: Scale
    values: dict[str, float]
    matches: Matches
    simulated: bool
    warnings: tuple[str, ...]


def from_votes(
    votes: Votes, systems: Sequence[str], maps: Sequence[str] = (), *, win_rate: bool = False
) -> Preference:
    """Bradley-Terry scores from all the votes, or else win rates with a tie as half."""
    ranking = votes.rank()
    if not ranking.models:
        raise StudyError("\n".join([f"{votes.path} has no votes that count.", *ranking.warnings]))
    matches = match_names(systems, [model.name for model in ranking.models], maps)
    by_name = {model.name: model for model in ranking.models}
    linked = largest_group([by_name[theirs] for theirs in matches.pairs.values()])
    models = {ours: by_name[theirs] for ours, theirs in matches.pairs.items() if by_name[theirs] in linked}
    warnings = [*votes.warnings, *matches.warnings()]
    if apart := [name for name in matches.pairs if name not in models]:
        warnings.append(f"Left out, since no chain of votes links them to the rest: {listed(apart)}.")
    if unsure := [name for name, model in models.items() if model.provisional]:
        warnings.append(f"The votes give only a provisional score for {listed(unsure)}.")
    values = {
        name: (x.wins + x.ties / 2) / (x.wins + x.ties + x.losses) if win_rate else x.score
        for name, x in models.items()
    }
    return Preference("win_rate" if win_rate else "score", values, matches, votes.simulated, tuple(warnings))


def from_rated(
    votes: Votes, scale: str | None, systems: Sequence[str], maps: Sequence[str] = ()
) -> Preference:
    """A study's means on a scale, or with "rubric" its share of criteria. By default, the first that it has."""
    found = votes.rated.score() if votes.rated else None
    measures = {each.name: each for each in found.scales} if found else {}
    measures |= {"rubric": found.rubric.overall} if found and found.rubric else {}
    if not measures:
        raise StudyError("\n".join([f"{votes.path} has no ratings that count.", *votes.warnings]))
    name = pair_up([scale], measures).get(scale) if scale else next(iter(measures))
    if name is None:
        raise StudyError(f"{votes.path} has no ratings on {scale!r}. Choose from {listed(measures)}.")
    means = {each.name: each.mean for each in measures[name].systems}
    matches = match_names(systems, list(means), maps)
    values = {ours: means[theirs] for ours, theirs in matches.pairs.items()}
    which = (
        [] if scale or len(measures) == 1 else [f"The ratings are those on {name!r}. --scale names another."]
    )
    return Preference(
        "rating", values, matches, votes.simulated, (*votes.warnings, *which, *matches.warnings())
    )


def from_ratings(path: Path, systems: Sequence[str], maps: Sequence[str] = ()) -> Preference:
    """A table with a column of systems and one of ratings. A system's rows are averaged."""
    table = grid.open_table(path, grid.Filters())
    notes, everything = list(table.notes), range(len(table.columns))
    system = grid.system_column(table, everything)
    table = grid.without_summaries(table, system, notes)
    others = [column for column in everything if column != system]
    if (column := grid.find(table, ("rating", "overall", *grid.SCORE), others)) is None:
        column, *more = grid.score_columns(table, others, [])
        if more:
            found = listed(table.headers[x] for x in (column, *more))
            raise StudyError(f"{path} has several columns of numbers: {found}. Name the one to use `rating`.")
    names, numbers = names_in(table, system), read_numbers(table, [column])[:, 0]
    grid.refuse_too_many(str(path), len(set(names)), 1)
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[name].append(row)
    means = {name: float(mean_of_known(numbers[own], 0)) for name, own in rows.items()}
    matches = match_names(systems, [name for name, mean in means.items() if not np.isnan(mean)], maps)
    values = {ours: means[theirs] for ours, theirs in matches.pairs.items()}
    return Preference("rating", values, matches, False, (*notes, *matches.warnings()))
