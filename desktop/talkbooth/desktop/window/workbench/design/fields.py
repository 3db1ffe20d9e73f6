"""A field for a key of study.toml. Its kind, its limits and its hint come from the key's own definition."""

import datetime
import re
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.fields import FieldInfo
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.theme import restyle
from talkbooth.desktop.window.widgets.plain import button, column, hidden, label, row, set_caption, show_text
from talkbooth.desktop.window.workbench.design import inputs, wording
from talkbooth.desktop.window.workbench.design.suggestions import Suggestion
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.toml_edits import value_at
from talkbooth.study.design.toml_text import Key

LARGEST = 2**31 - 2


def alternatives(annotation: Any) -> Iterator[Any]:
    """The types that a key allows, without None and without what is annotated to them."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Annotated, typing.Union, types.UnionType):
        for each in arguments[:1] if origin is typing.Annotated else arguments:
            yield from alternatives(each)
    elif annotation is not types.NoneType:
        yield annotation


def entries_of(annotation: Any) -> list[Any]:
    """The types of a list's entries. None for what is no list."""
    lists = (each for each in alternatives(annotation) if typing.get_origin(each) is tuple)
    return [entry for each in lists for entry in alternatives(typing.get_args(each)[0])]


def input_for(
    info: FieldInfo, table: str, name: str, caption: str, suggestion: Suggestion | None
) -> inputs.Input:
    kind, entries = next(alternatives(info.annotation)), entries_of(info.annotation)
    optional, lines = info.default is None, wording.look_up(wording.LINES, table, name)
    limits = {x: getattr(rule, x) for rule in info.metadata for x in ("ge", "gt", "le") if hasattr(rule, x)}
    if entries and typing.get_origin(entries[0]) is dict:
        return inputs.Grid(of_records=True)
    if entries:
        return (
            inputs.Ticks(suggestion.none)
            if suggestion
            else inputs.Lines(lines if isinstance(lines, int) else 2, is_list=True)
        )
    if typing.get_origin(kind) is dict:
        return inputs.Grid(of_records=False, lists=name == "fields")
    if kind is bool and not optional:
        return inputs.Switch(caption)
    if kind is bool or typing.get_origin(kind) is typing.Literal:
        picker = inputs.Picker(
            is_open=False, values={"": None, "yes": True, "no": False} if kind is bool else None
        )
        words = wording.VALUES.get(name, {})
        options = {x: words.get(x, wording.plain(x)) for x in typing.get_args(kind) or ("yes", "no")}
        picker.offer({"": inputs.UNSET} | options if optional else options)
        return picker
    if kind in (int, float) and (kind is int or limits):
        least = limits.get("ge", limits["gt"] + (1 if kind is int else 0.01) if "gt" in limits else -LARGEST)
        return inputs.Number(least, limits.get("le", LARGEST), whole=kind is int, optional=optional)
    if kind is datetime.date:
        return inputs.Day()
    if suggestion:
        return inputs.Picker(is_open=suggestion.is_open)
    if isinstance(lines, int):
        return inputs.Lines(lines)
    line = inputs.Line(parses=kind is float)
    line.wide = kind is Prompt or name in ("text", "description", "source")
    return line


class Field(QFrame):
    """`inherited` is the key whose value shows while this one is not set."""

    edited = Signal(object, object)
    """The key, and its value or None."""
    recording_wanted = Signal(object)

    def __init__(
        self,
        key: Key,
        info: FieldInfo,
        caption: str,
        suggestion: Suggestion | None = None,
        inherited: Key = (),
    ) -> None:
        super().__init__()
        names = ["", *(part for part in key if isinstance(part, str))]
        self.key, self._info, self._suggestion, self._inherited = key, info, suggestion, inherited
        self._silent, self._within = False, tuple[str, ...]()
        self.control = input_for(info, names[-2], names[-1], caption, suggestion)
        self.control.edited = self._emit
        self.input = self.control.widget
        self.input.setAccessibleName(caption)
        self.problem = hidden(label(role="problem"))
        hint = re.sub(r"`|\[([^]]+)\]\([^)]*\)", r"\1", info.description or "")
        hint = "" if hint.removesuffix(".") == caption else hint
        self.input.setAccessibleDescription(hint)
        self._recording = None
        if Prompt in alternatives(info.annotation):
            self._recording = button("", lambda: self.recording_wanted.emit(self.key), "link")
        top = (
            []
            if isinstance(self.control, inputs.Switch) or isinstance(key[-1], int)
            else [label(caption, "caption")]
        )
        below = [each for each in (label(hint, "soft") if hint else None, self._recording) if each]
        self.setLayout(
            column(*top, self.input, self.problem, row(*below, stretch=(1,) if hint else ()), None, spacing=3)
        )
        self._caption = caption

    def show_value(self, document: Mapping[str, Any]) -> None:
        value = value_at(document, self.key)
        value = value_at(document, self._inherited) if value is None and self._inherited else value
        if self._recording:
            # Words with a recording are a table.
            audio = value_at(value, ("audio",))
            set_caption(self._recording, f"Recording: {audio}" if audio else "Add a recording")
            self._recording.setAccessibleName(f"Recording for {self._caption}")
            self._recording.setVisible(bool(value))
            self._within, value = (("text",), value.get("text")) if isinstance(value, dict) else ((), value)
        if value is None and not self._info.is_required():
            value = list(self._info.default) if isinstance(self._info.default, tuple) else self._info.default
        self._silent = True
        if self._suggestion:
            self.control.offer(self._suggestion.options(document))
        if (None if value in ("", [], {}) else value) != self.control.value():
            self.control.show(value)
        self._silent = False

    def show_problem(self, text: str) -> None:
        show_text(self.problem, text)
        restyle(self.input, "faulty", bool(text))

    def _emit(self) -> None:
        if self._silent:
            return
        value = self.control.value()
        if value is None and (self._info.is_required() or self._info.default):
            # Without the key, its default would come back, or the entries after it would move up.
            value = (
                []
                if entries_of(self._info.annotation)
                else {}
                if isinstance(self.control, inputs.Grid)
                else ""
            )
        self.edited.emit(self.key if value is None else (*self.key, *self._within), value)
