"""What every layout of votes holds: counts, and models' names."""

import re
import unicodedata
from collections.abc import Sequence

from talkbooth.ranking import rank
from talkbooth.study.analysis.importers.cells import read_each
from talkbooth.study.analysis.votes import errors_in
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table

# "1.000" and "1,000" are one vote or a thousand by the writer's country, so neither matches.
_WHOLE = re.compile(r"\d{1,9}([.,]0{1,2})?|\d{1,3}( \d{3}){1,2}|\d(\.\d+)?[eE]\+?0*[0-8]", re.ASCII)
_LONGEST_NAME = 500


def read_counts(table: Table, column: str) -> list[int]:
    return read_each(table.column(column), lambda cell: count_in(table, column, cell))


def count_in(table: Table, column: str, cell: str) -> int:
    text = unicodedata.normalize("NFKC", cell)
    number = float(text.replace(" ", "").replace(",", ".")) if _WHOLE.fullmatch(text) else None
    if number is None or not number.is_integer():
        found = repr(cell[:60]) if cell else "empty"
        raise StudyError(
            f"{table.where(table.column(column).index(cell))}: {table.header(column)!r} is {found}. "
            "Write a whole number of votes below a billion in plain digits, such as 0 or 1200."
        )
    return int(number)


def check_models(table: Table, names: Sequence[str]) -> None:
    """The names alone show whether they are too many or too long, before the slower reading of the votes."""
    if len(longest := max(names, key=len, default="")) > _LONGEST_NAME:
        raise StudyError(
            f"{table.path}: a model's name, {longest[:40]!r}…, has more than {_LONGEST_NAME} characters, which "
            "is the limit. Check that the two model columns hold models' names."
        )
    with errors_in(table.path):
        rank(names, names, ["tie"] * len(names))
