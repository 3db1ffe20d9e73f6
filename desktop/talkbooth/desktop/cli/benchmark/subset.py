"""`talkbooth benchmark subset`: a few items that stand in for all."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli import vote_source
from talkbooth.desktop.cli.arguments import AsJson, Embedder, also_takes
from talkbooth.desktop.cli.benchmark import options
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import confirm, err, print_json, printable, showing_progress
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.study.analysis.subsets.choosing import SubsetOutcome

_METHODS = (
    "factor, random, balanced, variance, difficulty, irt, anchors; with --item-set: text, acoustic, combined."
)


@also_takes(options.FILTERS | vote_source.OPTIONS)
def subset(
    scores: options.ItemTables,
    size: Annotated[int, typer.Option(metavar="N", min=1, help="How many items to choose.")],
    file: Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Save the subset here.")] = None,
    as_json: AsJson = False,
    method: Annotated[str, typer.Option(metavar="NAME", help=_METHODS)] = "factor",
    compare: Annotated[bool, typer.Option(help="Try the other methods and sizes too.")] = True,
    at: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Compare at this size, not at 10, 20 and 50. Repeatable."),
    ] = None,
    splits: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many held-out splits.")] = 20,
    seed: options.Seed = 0,
    item_set: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="A task's texts and sound. Repeatable.")
    ] = None,
    embedder: Embedder = "minilm",
    votes: Annotated[
        Path | None, typer.Option(metavar="SOURCE", help="Predict the ranking of this study or vote file.")
    ] = None,
    win_rate: Annotated[
        bool, typer.Option("--win-rate", help="Predict win rates, not ranking scores.")
    ] = False,
    ratings: Annotated[
        Path | None,
        typer.Option(metavar="SOURCE", help="Predict the ratings in this study or table instead."),
    ] = None,
    scale: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Which of a study's scales, or rubric. By default, the first."),
    ] = None,
    maps: options.Maps = None,
    yes: Annotated[bool, typer.Option("--yes", help="Replace the saved subset without asking.")] = False,
    **flags: Any,
) -> None:
    """Choose N items and weights that estimate the full score, and test them on held-out systems."""
    from talkbooth.study.analysis.importers.scores.people import from_rated, from_ratings, from_votes
    from talkbooth.study.analysis.importers.scores.score_tables import read_scores
    from talkbooth.study.analysis.subsets.choosing import SubsetRequest, choose_subset
    from talkbooth.study.analysis.subsets.file import write_subset
    from talkbooth.study.reporting.result_tables.subsets import findings

    if votes and ratings:
        raise StudyError("A subset predicts one thing. Give --votes or --ratings, not both.")
    if (win_rate and not votes) or (maps and not votes and not ratings):
        raise StudyError(
            f"{'--win-rate' if win_rate else '--map'} is for predicting preference. Add --votes SOURCE."
        )
    if file and not _may_write(file, yes):
        err.print("Nothing was changed.")
        return
    table = read_scores(scores, options.filters(flags))
    people = None
    if ratings and (ratings.is_dir() or ratings.name == "study.toml"):
        people = from_rated(vote_source.votes_from(ratings, flags), scale, table.systems, maps or ())
    elif scale:
        raise StudyError("--scale picks among a study's ratings. Add --ratings STUDY.")
    elif ratings:
        people = from_ratings(ratings, table.systems, maps or ())
    if votes:
        people = from_votes(
            vote_source.votes_from(votes, flags), table.systems, maps or (), win_rate=win_rate
        )
    request = SubsetRequest(
        size=size,
        method=method,
        compare=compare,
        sizes=at or (),
        splits=splits,
        seed=seed,
        item_sets=item_set or (),
        embedder=embedder,
    )
    with showing_progress(quiet=True) as progress:
        outcome = choose_subset(table, request, people, progress)
    if file and not outcome.unsupported:
        write_subset(file, outcome.subset)
    if as_json:
        print_json(_document(outcome))
        warn(outcome.warnings)
    else:
        print_result(findings(outcome), simulated=bool(people and people.simulated))
    if outcome.unsupported and file:
        raise StudyError(f"{file} was not written. {outcome.unsupported}")
    if not outcome.unsupported:
        err.print(printable(f"Saved in {file}.") if file else "To keep this subset, add --out FILE.")


def _may_write(file: Path, yes: bool) -> bool:
    from talkbooth.study.analysis.subsets.file import read_subset

    if file.is_dir() or not file.parent.is_dir():
        raise StudyError(f"{file} cannot be written. Give --out a file's name, in a folder that exists.")
    if file.exists() and file.stat().st_size:
        try:
            read_subset(file)
        except StudyError as error:
            raise StudyError(f"{file} holds something else. Give --out another name.") from error
        return yes or confirm(printable(f"Replace the subset in {file}?"))
    return True


def _document(outcome: "SubsetOutcome") -> dict[str, object]:
    chosen, preference = outcome.subset, None
    if outcome.prediction and chosen.preference:
        preference = {
            **chosen.preference.model_dump(include={"scale", "simulated"}),
            **asdict(outcome.prediction.skill),
            "models": outcome.prediction.models,
        }
    return {
        **chosen.model_dump(exclude={"format", "base", "items", "preference"}),
        "items": outcome.labels,
        "weights": [item.weight for item in chosen.items],
        "splits": outcome.splits,
        "comparison": outcome.comparison,
        "preference": preference,
        "supported": not outcome.unsupported,
        "warnings": [*filter(None, [outcome.unsupported]), *outcome.warnings],
    }
