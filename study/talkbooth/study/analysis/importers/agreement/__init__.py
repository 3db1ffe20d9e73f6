"""Tables from elsewhere. Their columns tell which of three kinds they are."""

from collections.abc import Sequence
from pathlib import Path

from talkbooth.ranking.agreement.results import Agreement
from talkbooth.study.analysis.importers.agreement import both_orders, scores, two_columns
from talkbooth.study.analysis.importers.votes import ColumnOptions
from talkbooth.study.analysis.importers.votes.layout import listed, named_column, names_two_models
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import MissingColumnsError, normalise, read_table


def of_file(
    path: Path,
    choices: ColumnOptions | None = None,
    *,
    human: str | None = None,
    judge: str | None = None,
    ignore: Sequence[str] = (),
    rehearsal: bool = False,
) -> Agreement:
    """`human` and `judge` name the columns of labels. Raises `StudyError` for what would have to be guessed."""
    choices = choices or ColumnOptions()
    named = [normalise(name) for name in (human, judge) if name]
    try:
        table = read_table(path, expect=[*choices.expected(), *two_columns.NAMES, *scores.NAMES, *named])
    except MissingColumnsError as error:
        raise _unknown(path, error.found) from error
    if not len(table):
        raise StudyError(f"{path} has no rows. Check that it is the right file.")
    ignored = {named_column(table, name, "--ignore") for name in ignore}
    columns = [column for column in table.columns if column not in ignored]
    if not named and not choices.winner and scores.is_table(columns):
        return scores.read(table, columns)
    if not choices.winner and (found := two_columns.find(table, columns, human, judge)):
        return two_columns.read(table, columns, *found, choices, rehearsal=rehearsal)
    if choices.model_a or names_two_models(columns):
        return both_orders.read(path, choices, rehearsal=rehearsal)
    raise _unknown(path, listed(table, table.columns))


def _unknown(path: Path, found: str) -> StudyError:
    return StudyError(
        f"{path} has the columns {found}. It needs one of these sets:\n"
        "- human and judge, for two labels of each case. Or name them with --human and --judge.\n"
        "- item, model_a, model_b and winner, for verdicts in both orders.\n"
        "- model, arena and rubric, or protocol, evaluator, model and columns of scores."
    )
