"""From a vote file to the columns that `talkbooth.ranking.rank` takes."""

import dataclasses
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from talkbooth.ranking import Ranking, RankingError, rank
from talkbooth.study.errors import StudyError
from talkbooth.study.tables import MissingColumnsError, Table, read_table
from talkbooth.study.vote_files.labels import name_key, read_winners
from talkbooth.study.vote_files.layout import HOW_TO_NAME, Choices, Layout, find_layout

# "1.000" and "1,000" are one vote or a thousand by the writer's country, so neither matches.
_WHOLE = re.compile(r"\d{1,9}([.,]0{1,2})?|\d{1,3}( \d{3}){1,2}|\d(\.\d+)?[eE]\+?0*[0-8]", re.ASCII)
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


@dataclass(frozen=True, kw_only=True)
class Votes:
    """A file's votes. `taken` says which columns were used, and `simulated` that the votes are not real."""

    path: Path
    model_a: list[str]
    model_b: list[str]
    winner: list[str]
    participant: list[str] | None
    count: list[int] | None
    simulated: bool
    taken: str
    warnings: tuple[str, ...]

    def rank(self) -> Ranking:
        """The ranking, with the file's warnings before its own."""
        try:
            ranking = rank(
                self.model_a, self.model_b, self.winner, participant=self.participant, count=self.count
            )
        except RankingError as error:
            raise StudyError(f"{self.path}: {error}") from error
        return dataclasses.replace(ranking, warnings=self.warnings + ranking.warnings)


def read_votes(path: Path, choices: Choices | None = None, *, rehearsal: bool = False) -> Votes:
    """Read a vote file in any known layout. `rehearsal` takes the rows marked simulated, if any, instead.

    Raises StudyError with the row and the fix for anything that would otherwise have to be guessed.
    """
    choices = choices or Choices()
    try:
        table = read_table(path, expect=choices.expected())
    except MissingColumnsError as error:
        raise StudyError(
            f"{path} has no columns for the two models and the winner. "
            f"Its columns are: {error.found}. {HOW_TO_NAME}"
        ) from error
    if not table.columns:
        raise StudyError(f"{path} holds no records. Check that it is the file of votes.")
    layout = find_layout(table, choices)
    warnings = [*table.notes, *layout.warnings]

    marks = _simulated(table)
    simulated = rehearsal and any(marks)
    if others := marks.count(not simulated):
        keep = [index for index, mark in enumerate(marks) if mark == simulated]
        rows, numbers = [table.rows[i] for i in keep], [table.numbers[i] for i in keep]
        table = dataclasses.replace(table, rows=rows, numbers=numbers)
        kind, flag = ("real", "without") if simulated else ("simulated", "with")
        warnings.append(f"Rows of {kind} votes left out: {others:,}. Rank them {flag} --rehearsal.")

    fix = "Fill in the model's name, or delete the row."
    both = _filled(table, layout.model_a, fix) + _filled(table, layout.model_b, fix)
    both = _one_spelling(both, "model", warnings)
    model_a, model_b = both[: len(table)], both[len(table) :]
    participant = None
    if layout.participant and any(table.column(layout.participant)):
        fix = "Fill in who voted, or rank without participants by adding --no-participant."
        participant = _one_spelling(_filled(table, layout.participant, fix), "participant", warnings)

    if layout.winner:
        winner = read_winners(table, layout, layout.winner, choices)
        count = _counts(table, layout.count) if layout.count else None
    else:
        winner = [outcome for outcome, _ in layout.tallies for _ in range(len(table))]
        count = _tallies(table, layout)
        times = len(layout.tallies)
        model_a, model_b, participant = model_a * times, model_b * times, participant and participant * times
    return Votes(
        path=path,
        model_a=model_a,
        model_b=model_b,
        winner=winner,
        participant=participant,
        count=count,
        simulated=simulated,
        taken=layout.describe(table),
        warnings=tuple(warnings),
    )


def _simulated(table: Table) -> list[bool]:
    if "simulated" not in table.columns:
        return []
    cells = table.column("simulated")
    for cell in dict.fromkeys(cells):
        if cell.casefold() not in _FLAGS:
            raise StudyError(
                f"{table.where(cells.index(cell))}: 'simulated' is {cell[:60]!r}. Use true or false."
            )
    return [_FLAGS[cell.casefold()] for cell in cells]


def _filled(table: Table, column: str, fix: str) -> list[str]:
    cells = table.column(column)
    if "" in cells:
        raise StudyError(f"{table.where(cells.index(''))}: {table.header(column)!r} is empty. {fix}")
    return cells


def _one_spelling(names: list[str], noun: str, warnings: list[str]) -> list[str]:
    """Give names that share a `name_key` their commonest spelling, and add a warning."""
    usual: dict[str, str] = {}
    ordered = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]))
    spelling = {name: usual.setdefault(name_key(name), name) for name, _ in ordered}
    changed = [f"{name!r} as {same!r}" for name, same in spelling.items() if name != same]
    if not changed:
        return names
    more = ", and others" if len(changed) > 3 else ""
    warnings.append(
        f"Names that differ only in case, spacing or a full stop were taken as one {noun}: "
        f"{', '.join(changed[:3])}{more}."
    )
    return [spelling[name] for name in names]


def _counts(table: Table, column: str) -> list[int]:
    cells = table.column(column)
    values = {}
    for cell in dict.fromkeys(cells):
        text = unicodedata.normalize("NFKC", cell)
        number = float(text.replace(" ", "").replace(",", ".")) if _WHOLE.fullmatch(text) else None
        if number is None or not number.is_integer():
            found = repr(cell[:60]) if cell else "empty"
            raise StudyError(
                f"{table.where(cells.index(cell))}: {table.header(column)!r} is {found}. "
                "Write a whole number of votes below a billion in plain digits, such as 0 or 1200."
            )
        values[cell] = int(number)
    return [values[cell] for cell in cells]


def _tallies(table: Table, layout: Layout) -> list[int]:
    """The counts of each outcome in turn, checked against the file's own totals."""
    columns = [_counts(table, column) for _, column in layout.tallies]
    if "total" in table.columns:
        for index, (stated, *parts) in enumerate(zip(_counts(table, "total"), *columns, strict=True)):
            if stated != sum(parts):
                added = " + ".join(table.header(column) for _, column in layout.tallies)
                raise StudyError(
                    f"{table.where(index)}: {added} is {sum(parts)}, but the total is {stated}. "
                    "Correct the row, or put the missing votes in a column named ties."
                )
    return [count for column in columns for count in column]
