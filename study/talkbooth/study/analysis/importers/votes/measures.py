"""The length and the latency of each side's response, where a vote file has them."""

import json
import re
import unicodedata

from talkbooth.ranking.pairwise.vote_table import Sides
from talkbooth.study.analysis.importers.cells import NOTHING
from talkbooth.study.analysis.importers.votes.layout import ColumnOptions, Layout, listed, named_column
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table

_NOUNS = {
    "length": ("length", "len", "response_length", "characters", "chars", "words", "tokens"),
    "latency": ("latency", "ready", "ttft", "time_to_first_token"),
}
_FORMS = ("{noun}_{side}", "{side}_{noun}", "{noun}{side}")
_UNITS = {"length": ("",), "latency": ("", "_s", "_ms")}
_TEXTS = ("response", "reply", "answer", "output", "text")
# Talk Arena keeps both in an object under model_a_latency.
_NESTED = {"length": "response_length", "latency": "time_to_first_token"}
_NUMBER = re.compile(r"(\d{1,12}([.,]\d*)?|[.,]\d+)([eE](-\d{1,3}|\+?0*\d))?", re.ASCII)
_GROUPING = re.compile(r"(?<=\d) (?=\d{3}\b)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}", re.ASCII)


def read_measures(table: Table, layout: Layout, choices: ColumnOptions) -> tuple[dict[str, Sides], list[str]]:
    """Lengths in any one unit and latencies in seconds, and a phrase for each that says where it was found."""
    found: dict[str, Sides] = {}
    taken = []
    nested = _nested(table, layout)
    for name, given in (("length", choices.length), ("latency", choices.latency)):
        if given:
            a, b = (named_column(table, column, f"--{name}") for column in given)
        elif pairs := [pair for pair in _pairs(table, layout, _NOUNS[name], _UNITS[name]) if pair != nested]:
            if len(pairs) > 1 and not pairs[0][0].startswith(name):
                places = " or in ".join(listed(table, pair) for pair in pairs)
                raise StudyError(f"{table.path}: the {name} could be in {places}. Choose with --{name}.")
            a, b = pairs[0]
        elif nested:
            a, b = nested
        elif name == "length" and (texts := _pairs(table, layout, _TEXTS, ("",))):
            a, b = texts[0]
        else:
            continue
        is_text = name == "length" and (a, b) in _pairs(table, layout, _TEXTS, ("",))
        if is_text:
            found[name] = _characters(table.column(a)), _characters(table.column(b))
        else:
            key = _NESTED[name] if (a, b) == nested else None
            found[name] = _numbers(table, a, name, key), _numbers(table, b, name, key)
        taken.append(
            f"{name} = {'characters in ' if is_text else ''}{table.header(a)!r} and {table.header(b)!r}"
        )
    return found, taken


def _pairs(
    table: Table, layout: Layout, nouns: tuple[str, ...], units: tuple[str, ...]
) -> list[tuple[str, str]]:
    usual = [("a", "b"), ("1", "2"), ("left", "right")] if layout.in_usual_order else []
    names = (
        (form.format(noun=noun, side=a) + unit, form.format(noun=noun, side=b) + unit)
        for noun in nouns
        for form in _FORMS
        for a, b in [*usual, (layout.model_a, layout.model_b)]
        for unit in units
    )
    return [pair for pair in dict.fromkeys(names) if set(pair) <= set(table.columns)]


def _nested(table: Table, layout: Layout) -> tuple[str, str] | None:
    pair = f"{layout.model_a}_latency", f"{layout.model_b}_latency"
    present = set(pair) <= set(table.columns)
    return pair if present and any(cell.startswith("{") for cell in table.column(pair[0])) else None


def _characters(cells: list[str]) -> list[float | None]:
    return [len(unicodedata.normalize("NFC", cell)) or None for cell in cells]


def _numbers(table: Table, column: str, name: str, key: str | None) -> list[float | None]:
    cells = table.column(column)
    texts = {
        cell: _GROUPING.sub("", unicodedata.normalize("NFKC", _inside(cell, key)))
        for cell in dict.fromkeys(cells)
    }
    # 1,250 is a decimal only where another cell, such as 1,25, shows that the mark is a decimal one.
    decimal = {
        mark for text in texts.values() if not _THOUSANDS.fullmatch(text) for mark in ".," if mark in text
    }
    decimal |= {"."} if name == "latency" and "," not in decimal else set()
    values: dict[str, float | None] = {}
    for cell, text in texts.items():
        if text.casefold() in NOTHING:
            values[cell] = None
        elif _NUMBER.fullmatch(text) and not (_THOUSANDS.fullmatch(text) and text[-4] not in decimal):
            values[cell] = float(text.replace(",", ".")) / (1000 if column.endswith("_ms") else 1)
        else:
            raise StudyError(
                f"{table.where(cells.index(cell))}: {table.header(column)!r} is {text[:60]!r}. Write the {name} "
                "as a number from 0 up, with no unit or thousands separator, or leave the cell empty."
            )
    return [values[cell] for cell in cells]


def _inside(cell: str, key: str | None) -> str:
    """The value under `key` in a cell that holds a JSON object, or else the cell."""
    try:
        record = json.loads(cell) if key else None
    except (ValueError, RecursionError):
        return cell
    return str(record.get(key)) if isinstance(record, dict) else cell
