"""The lists that a key's value can be picked from: this computer's, and those of the study itself."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from talkbooth.desktop.sound.portaudio import device_names
from talkbooth.inference.store import Kind
from talkbooth.study.design.languages import shipped, spoken_languages
from talkbooth.study.design.toml_edits import value_at
from talkbooth.study.design.toml_text import Key
from talkbooth.study.design.tool_tasks import built_in_tasks

Document = Mapping[str, Any]


@dataclass(frozen=True)
class Stock:
    """What this computer and the study's folder have."""

    models: Mapping[Kind, Sequence[str]]
    item_sets: Sequence[str] = ()


@dataclass(frozen=True)
class Suggestion:
    """With `is_open`, any other value can be typed. `none` says why a list has nothing to tick."""

    options: Callable[[Document], Mapping[str, str]]
    is_open: bool = False
    none: str = "There are none yet."


def _same(values: Iterable[object]) -> dict[str, str]:
    return {str(each): str(each) for each in values if each}


def _names(document: Document, key: Key, name: str = "id") -> list[object]:
    entries = value_at(document, key)
    return [value_at(each, (name,)) for each in entries] if isinstance(entries, list) else []


def fields_of(document: Document, task: Key, table: object) -> dict[str, str]:
    """Of the table of this name in a task with tools."""
    names = _names(document, (*task, "tables"), "name")
    fields = value_at(document, (*task, "tables", names.index(table), "fields")) if table in names else None
    return _same(fields) if isinstance(fields, dict) else {}


def suggestion_for(key: Key, stock: Stock, *, runs_chat_model: bool = False) -> Suggestion | None:
    def fixed(values: Iterable[object]) -> Suggestion:
        options = _same(values)
        return Suggestion(lambda _: options, is_open=True)

    def own(values: Callable[[Document], Iterable[object]], none: str = "There are none yet.") -> Suggestion:
        return Suggestion(lambda document: _same(values(document) or ()), none=none)

    match key:
        case ("language",):
            languages = {
                x: name if x in shipped() else f"{name} (no texts)" for x, name in spoken_languages().items()
            }
            return Suggestion(lambda _: languages)
        case ("machine", "microphone" | "speakers" as name):
            return fixed(_devices(name))
        case ("questions" | "systems" | "judges", *_, "whisper"):
            return fixed(stock.models["whisper"])
        case (*_, "voice"):
            return fixed(stock.models["voice"])
        case (*_, "item_voices" | "voices"):
            return own(lambda _: stock.models["voice"])
        case (*_, "model") if runs_chat_model:
            return fixed(stock.models["chat"])
        case ("blocks" | "benchmarks", _, "items") | ("systems", _, "folder"):
            return fixed(stock.item_sets)
        case ("blocks", _, "scales"):
            return own(lambda x: _names(x, ("scales",)), "Add scales under Questions.")
        case ("blocks", _, "questionnaire"):
            return own(lambda x: _names(x, ("questionnaires",)))
        case ("blocks", _, "tool_tasks"):
            return own(lambda x: [*_names(x, ("tasks",)), *built_in_tasks()])
        case ("screening", _, "accept"):
            return own(lambda x: value_at(x, (*key[:-1], "choices")), "Everyone, as there are no choices.")
        case ("questionnaires", _, "subscales", _, "items"):
            return own(lambda x: _names(x, (*key[:2], "items")))
        case ("questionnaires", _, "subscales", _, "reversed"):
            return own(lambda x: value_at(x, (*key[:-1], "items")), "Tick its items first.")
        case ("tasks", _, "tools", _, "table"):
            return own(lambda x: _names(x, (*key[:2], "tables"), "name"))
        case ("tasks", _, "tools", _, "find" | "set"):
            return own(
                lambda x: fields_of(x, key[:2], value_at(x, (*key[:-1], "table"))), "Choose its table first."
            )
        case ("tasks", _, "tables", _, "records"):
            return own(lambda x: fields_of(x, key[:2], value_at(x, (*key[:-1], "name"))))
        case ("tasks", _, "cards", _, "success", table):
            return own(lambda x: fields_of(x, key[:2], table))
    return None


@functools.cache
def _devices(name: str) -> list[str]:
    return device_names("input" if name == "microphone" else "output")
