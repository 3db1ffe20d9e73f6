"""`talkbooth criteria`: draft, list, approve and take back items' own criteria."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, Author, StudyFolder
from talkbooth.desktop.cli.judging.judge import JudgeName
from talkbooth.desktop.cli.terminal import err, out, print_json, printable, showing_progress
from talkbooth.study.base.errors import StudyError

app = typer.Typer(help="Have a model draft criteria for items. They count only once you approve them.")
Names = Annotated[
    list[str] | None, typer.Argument(metavar="NAME...", help="An item's id, or one criterion such as tea:2.")
]
Everything = Annotated[bool, typer.Option("--all", help="Every drafted criterion.")]


@app.command()
def draft(
    folder: StudyFolder,
    name: JudgeName = None,
    count: Annotated[int, typer.Option(min=1, max=10, help="At most so many for each item.")] = 3,
) -> None:
    """Draft criteria for each item that has none from this model yet."""
    from talkbooth.inference.store import Store
    from talkbooth.study.evaluation.judging.pipeline import draft_criteria
    from talkbooth.study.lifecycle.study_folder import open_study

    with showing_progress() as progress:
        draft_criteria(open_study(folder), Store(), name, count, progress)
    out.print(f'Every item has model-written drafts. Read them with: talkbooth criteria list "{folder}"')


@app.command("list")
def list_criteria(folder: StudyFolder, as_json: AsJson = False) -> None:
    """Show the drafts under their items, and which are approved."""
    from talkbooth.study.evaluation.judging import drafting
    from talkbooth.study.lifecycle.study_folder import open_study

    study = open_study(folder)
    criteria, sets = drafting.drafted(study), drafting.item_sets(study)
    if as_json:
        print_json({"written_by": "model", "criteria": criteria})
        return
    if not criteria:
        out.print(f'Nothing is drafted yet. Start with: talkbooth criteria draft "{folder}"')
        return
    models = ", ".join(dict.fromkeys(each.model for each in criteria))
    out.print(printable(f"Model-written criteria, by {models}"), style="bold")
    for (items, item), own in itertools.groupby(criteria, lambda each: (each.items, each.item)):
        out.print()
        for turn in sets[items][item].turns:
            out.print(printable(f"> {' '.join((turn.text or '(a recording)').split())}"))
        for each in own:
            state = ("approved" if each.approved else "draft") + (
                ", for an earlier wording" if each.outdated else ""
            )
            out.print(printable(f"  {each.name}  [{state}]  {each.text}"))
    out.print(printable(f'Approve one with: talkbooth criteria approve "{folder}" "{criteria[0].name}"'))


@app.command()
def approve(
    folder: StudyFolder, names: Names = None, everything: Everything = False, author: Author = None
) -> None:
    """Let drafted criteria count."""
    _decide(folder, names, everything, author, approved=True)


@app.command()
def revoke(
    folder: StudyFolder, names: Names = None, everything: Everything = False, author: Author = None
) -> None:
    """Take an approval back. Answers that were given stay in the data."""
    _decide(folder, names, everything, author, approved=False)


def _decide(
    folder: Path, names: list[str] | None, everything: bool, author: str | None, *, approved: bool
) -> None:
    from talkbooth.study.evaluation.judging import drafting
    from talkbooth.study.lifecycle import protocol
    from talkbooth.study.lifecycle.study_folder import open_study

    if bool(names) == everything:
        raise StudyError(
            "Either name the items or criteria, as `talkbooth criteria list` does, or add --all."
        )
    study = open_study(folder)
    changed = drafting.decide(study, names or None, approve=approved, author=author)
    out.print(f"Criteria {'approved' if approved else 'taken back'}: {changed}.")
    if changed and protocol.in_force(study):
        err.print(f'The study is frozen. Before its next session: talkbooth amend "{folder}" --reason "why"')
