"""Cards for any table of study.toml and any list of tables, made from the models that read the file."""

import copy
import functools
import itertools
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QWidget

from talkbooth.desktop.window.widgets.plain import boxed, button, column, combo_box, hidden, label, row
from talkbooth.desktop.window.workbench.design import wording
from talkbooth.desktop.window.workbench.design.design_form import DesignForm
from talkbooth.desktop.window.workbench.design.fields import Field, alternatives, entries_of
from talkbooth.desktop.window.workbench.design.suggestions import suggestion_for
from talkbooth.inference.systems.kinds import KINDS, spec_class
from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.study.authoring.questionnaire_import import USUAL_POINTS, agreement_points
from talkbooth.study.design.keys import Words
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.study_file import kinds_of
from talkbooth.study.design.toml_edits import add_entry, set_value, swap_entries, value_at
from talkbooth.study.design.toml_text import Key
from talkbooth.study.design.tool_tasks import Records

COLUMNS = 2
# A block's card keeps the keys that do not go with its way of talking for “More settings”.
HANDS_FREE_ONLY = {"captions", "end_early", "tool_tasks"}
PUSH_TO_TALK_ONLY = {"turns", "items"}
# Longer lists within a card show only a line for each entry, until it is opened.
MOST_OPEN = 2

Model = type[BaseModel]


class Cards:
    def __init__(self, form: DesignForm) -> None:
        self._form = form

    def of_key(self, owner: Model, name: str, *controls: QWidget) -> Iterator[QWidget]:
        """For a table or a list of the top level."""
        info = owner.model_fields[name]
        if entries_of(info.annotation):
            yield from self._list((name,), info, controls)
        else:
            yield self.table(
                _caption((name,), info), (name,), next(alternatives(info.annotation)), controls=controls
            )

    def table(
        self,
        title: str,
        key: Key,
        model: Model,
        *,
        only: Sequence[str] | None = None,
        controls: Sequence[QWidget] = (),
    ) -> QFrame:
        body = self._body(key, model, list(model.model_fields if only is None else only))
        return boxed(column(row(label(title, "heading", wrap=False), None, *controls), *body), "card", 16)

    def _body(
        self, key: Key, model: Model, names: list[str], inherited: Key = ()
    ) -> Iterator[QWidget | QGridLayout]:
        if key:
            yield self._form.notes.setdefault(key, hidden(label(role="problem")))
        names = [name for name in names if name not in ("kind", "format")]
        first = self._first(key, model, names)
        rest = [name for name in names if name not in first]
        yield from self._keys(key, model, [*first, *(rest if key in self._form.opened else ())], inherited)
        if rest:
            words = "Fewer settings" if key in self._form.opened else "More settings"
            yield boxed(
                row(self._button(key, "open", words, functools.partial(self._toggle, key), "link"), None)
            )

    def _first(self, key: Key, model: Model, names: list[str]) -> list[str]:
        values = value_at(self._form.document, key)
        values, table = values if isinstance(values, dict) else {}, _table_name(key)
        usual: Sequence[str] = wording.FIRST.get(table, names) if len(names) > 1 else names
        blocks = self._form.document.get("blocks")
        if not any(value_at(each, ("hands_free",)) for each in (blocks if isinstance(blocks, list) else ())):
            usual = () if table == "turn_taking" else usual
        elif table == "systems":
            usual = (*usual, "turn_taking")
        if table == "blocks":
            untimed = {"seconds"} if values.get("kind", "pair") == "pair" else set()
            unfit = PUSH_TO_TALK_ONLY if values.get("hands_free") else HANDS_FREE_ONLY | untimed
            usual = [name for name in usual if name not in unfit]
        own = (
            x
            for x in names
            if x in values or model.model_fields[x].is_required() or model.model_fields[x].title
        )
        return [name for name in dict.fromkeys([*usual, *own]) if name in names]

    def _keys(
        self, key: Key, model: Model, names: list[str], inherited: Key
    ) -> Iterator[QWidget | QGridLayout]:
        """The fields in a grid, and then what is a table or a list of tables itself."""
        grid, place, inner = QGridLayout(), 0, list[QWidget]()
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(10)
        for name in names:
            info, at = model.model_fields[name], (*key, name)
            kind = next(alternatives(info.annotation))
            if any(map(_is_model, entries_of(info.annotation))):
                inner += self._list(at, info)
            elif _is_model(kind) and kind is not Prompt:
                # A system's own table stands in for the study's of that name.
                body = self._body(at, kind, list(kind.model_fields), (name,))
                inner.append(boxed(column(label(_caption(at, info), "strong"), *body), "inner", 12))
            else:
                chats = getattr(model, "runs_chat_model", False)
                for field in self._fields(at, info, (*inherited, name) if inherited else (), chats):
                    span = COLUMNS if field.control.wide else 1
                    place += -place % span
                    grid.addWidget(field, *divmod(place, COLUMNS), 1, span)
                    place += span
        for number in range(COLUMNS):
            grid.setColumnStretch(number, 1)
        yield grid
        yield from inner

    def _fields(self, key: Key, info: FieldInfo, inherited: Key = (), chats: bool = False) -> Iterator[Field]:
        form, own = self._form, [(key, info, _caption(key, info))]
        if key[-1] == "success":
            tables = (
                value_at(each, ("name",)) for each in value_at(form.document, (*key[:2], "tables")) or ()
            )
            records = FieldInfo.from_annotated_attribute(Records, None)
            own = [
                ((*key, x), records, f"What {x} must hold in the end, if it is to change")
                for x in tables
                if x
            ]
        for at, definition, caption in own:
            field = Field(
                at, definition, caption, suggestion_for(at, form.stock, runs_chat_model=chats), inherited
            )
            field.edited.connect(form.set)
            field.recording_wanted.connect(form.recording_wanted)
            form.fields.append(field)
            yield field

    def _list(self, key: Key, info: FieldInfo, controls: Sequence[QWidget] = ()) -> Iterator[QWidget]:
        entries = value_at(self._form.document, key)
        entries, kinds = entries if isinstance(entries, list) else [], _kinds(key, info)
        noun = str(
            wording.look_up(wording.NOUNS, _table_name(key[:-1]), str(key[-1]))
            or str(key[-1]).removesuffix("s")
        )
        words = f"Add {'an' if noun[0] in 'aeiou' else 'a'} {noun}"
        add = self._button(key, "add", words, lambda: self._add(key, kinds), "small" if key[1:] else "")
        title = label(_caption(key, info), "caption" if key[1:] else "heading", wrap=False)
        yield boxed(
            column(
                row(title, None, *controls, add),
                self._form.notes.setdefault(key, hidden(label(role="problem"))),
            )
        )
        for place, entry in enumerate(entries):
            at, name = (*key, place), f"{noun} {place + 1}"
            moves = self._moves(at, name, len(entries))
            if kinds.get("") is Prompt:
                (field,) = self._fields(at, FieldInfo.from_annotation(Words))
                field.input.setAccessibleName(name.capitalize())
                yield boxed(row(field, column(row(*moves, spacing=4), None), stretch=(1,), spacing=6))
            elif isinstance(entry, dict):
                yield self._entry(
                    at, name, entry, kinds, moves, is_open=not key[1:] or len(entries) <= MOST_OPEN
                )

    def _entry(
        self,
        key: Key,
        name: str,
        entry: dict[str, Any],
        kinds: Mapping[str, Model],
        moves: list[QPushButton],
        *,
        is_open: bool,
    ) -> QFrame:
        kind = str(entry.get("kind", next(iter(kinds))))
        is_system = issubclass(usual := next(iter(kinds.values())), SystemSpec)
        model = kinds.get(kind) or (spec_class(kind) if is_system else usual)
        top: list[QWidget | None] = [label(name.capitalize(), "strong" if key[2:] else "heading", wrap=False)]
        shown = is_open or key in self._form.opened
        if not shown:
            prompt = (
                value_at(entry, ("prompt", "text"))
                or entry.get("prompt")
                or entry.get("low")
                or entry.get("text")
            )
            summary = label(
                " ".join(str(x) for x in (entry.get("id") or entry.get("name"), prompt) if x),
                "soft",
                wrap=False,
            )
            summary.setMinimumWidth(1)
            top.append(summary)
        elif len(kinds) > 1:
            words = wording.VALUES.get(str(key[-2]), {})
            titles = {x: getattr(y, "title", "") or words.get(x, wording.plain(x)) for x, y in kinds.items()}
            choice = combo_box(titles | {kind: titles.get(kind, kind)}, kind, name=f"Kind of {name}")
            choice.activated.connect(
                lambda _: self._change_kind(key, kinds.get(choice.currentData(), model), choice.currentData())
            )
            top.append(choice)
        if not is_open:
            toggle = functools.partial(self._toggle, key)
            moves.insert(0, self._button(key, "open", "Close" if shown else "Edit", toggle, "small"))
            moves[0].setAccessibleName(f"{moves[0].text()} {name}")
        head = row(*top, *([None] if shown else []), *moves, spacing=6, stretch=() if shown else (0, 1))
        if shown:
            return boxed(
                column(head, *self._body(key, model, list(model.model_fields))),
                "inner" if key[2:] else "card",
                12 if key[2:] else 16,
            )
        return boxed(
            column(head, self._form.notes.setdefault(key, hidden(label(role="problem")))), "inner", 6
        )

    def _moves(self, key: Key, name: str, count: int) -> list[QPushButton]:
        form, owner, place = self._form, key[:-1], int(key[-1])

        def move(step: int, action: str) -> None:
            form.opened = {x for x in form.opened if x[: len(owner)] != owner or x == owner}
            form.apply(
                swap_entries(form.text, owner, min(place, place + step)), (*owner, place + step), action
            )

        def duplicate() -> None:
            entry = self._renamed(owner, copy.deepcopy(value_at(form.document, key)))
            form.opened.add((*owner, place + 1))
            form.apply(add_entry(form.text, owner, entry, place + 1), (*owner, place + 1))

        buttons = [
            self._button(key, "up", "↑", lambda: move(-1, "up"), "small"),
            self._button(key, "down", "↓", lambda: move(1, "down"), "small"),
            self._button(key, "copy", "Copy", duplicate, "small"),
            self._button(
                key,
                "remove",
                "Remove",
                lambda: form.apply(set_value(form.text, key, None), owner, "add"),
                "small",
            ),
        ]
        for each, words in zip(buttons, ("Move {} up", "Move {} down", "Copy {}", "Remove {}"), strict=True):
            each.setAccessibleName(words.format(name))
        buttons[0].setEnabled(place > 0)
        buttons[1].setEnabled(place < count - 1)
        return buttons

    def _button(
        self, key: Key, action: str, words: str, act: typing.Callable[[], object], role: str
    ) -> QPushButton:
        self._form.buttons[key, action] = made = button(words, act, role)
        return made

    def _toggle(self, key: Key) -> None:
        self._form.opened ^= {key}
        self._form.show_text(self._form.text)
        self._form.buttons[key, "open"].setFocus()

    def _add(self, key: Key, kinds: Mapping[str, Model]) -> None:
        form, model = self._form, next(iter(kinds.values()))
        entries = value_at(form.document, key) or []
        entry: Any = "" if model is Prompt else self._required(key, model, {})
        if issubclass(model, SystemSpec) and entries:
            # With all its settings, so that the two differ only in what is then changed on purpose.
            entry = entries[-1]
        if issubclass(model, SystemSpec):
            entry = self._renamed(
                key, entry | {"name": f"{str(key[0]).removesuffix('s').capitalize()} {len(entries) + 1}"}
            )
        form.opened |= {(*key, len(entries))} if key[1:] else set()
        form.apply(add_entry(form.text, key, entry), (*key, len(entries)))

    def _change_kind(self, key: Key, model: Model, kind: str) -> None:
        before, text = value_at(self._form.document, key), set_value(self._form.text, (*key, "kind"), kind)
        for name in before.keys() - model.model_fields.keys():
            text = set_value(text, (*key, name), None)
        for name, value in self._required(key[:-1], model, before).items():
            text = set_value(text, (*key, name), value) if value and name != "kind" else text
        self._form.apply(text, key)

    def _required(self, key: Key, model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
        """Values to start with, for the keys that an entry of this list must have."""
        document, noun = self._form.document, str(key[-1]).removesuffix("s")
        usual: dict[str, Any] = {
            "id": f"{noun}_1",
            "name": f"{noun}_1",
            "trials": 5,
            "questionnaire": value_at(document, ("questionnaires", -1, "id")) or "",
            "model": self._form.stock.models["chat"][0] if getattr(model, "runs_chat_model", False) else "",
            "points": agreement_points(USUAL_POINTS, str(document.get("language", "en"))),
        }
        values = {}
        for name, info in model.model_fields.items():
            if name in given or not (info.is_required() or (name == "points" and not key[1:])):
                continue
            kind, entries = next(alternatives(info.annotation)), entries_of(info.annotation)
            if entries and _is_model(entries[0]):
                values[name] = [self._required((*key, 0, name), entries[0], {})]
            elif typing.get_origin(kind) is typing.Literal:
                values[name] = typing.get_args(kind)[0]
            else:
                values[name] = usual.get(
                    name, [] if entries else {} if typing.get_origin(kind) is dict else ""
                )
        renamed: dict[str, Any] = self._renamed(key, values)
        return renamed

    def _renamed(self, key: Key, entry: Any) -> Any:
        """With a name that no other entry of the list has."""
        name = next(
            (x for x in ("id", "name") if isinstance(entry, dict) and isinstance(entry.get(x), str)), None
        )
        if name is None:
            return entry
        taken = {value_at(each, (name,)) for each in value_at(self._form.document, key) or ()}
        stem = entry[name].rstrip("0123456789")
        stem += "" if stem != entry[name] else " " if key[0] in ("systems", "judges") else "_"
        names = itertools.chain([entry[name]], (f"{stem}{number}" for number in itertools.count(2)))
        return entry | {name: next(each for each in names if each not in taken)}


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _table_name(key: Key) -> str:
    return next((part for part in reversed(key) if isinstance(part, str)), "")


def _caption(key: Key, info: FieldInfo) -> str:
    name = _table_name(key)
    owner = _table_name(key[: max(at for at, part in enumerate(key) if part == name)])
    return str(info.title or wording.look_up(wording.CAPTIONS, owner, name) or wording.plain(name))


def _kinds(key: Key, info: FieldInfo) -> dict[str, Model]:
    """The models that a list's entries can have, the usual one first. A lone one has no name."""
    models = entries_of(info.annotation)
    if models == [SystemSpec]:
        return {x: spec_class(x) for x in KINDS.names() if key != ("judges",) or spec_class(x).can_judge}
    return {next(iter(kinds_of(model)), ""): model for model in models}
