"""How a model writes a call to a tool: a grammar that holds it to that, and the way back from its text.

Each family has its own syntax, and its chat template knows it. So calls with marks for values are written out,
and what stands around the marks is what the model must write.
"""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from talkbooth.inference.base.system import Tool, ToolCall

Writer = Callable[[Sequence[ToolCall]], str]

MOST_CALLS_AT_ONCE = 4
# Each choice among optional parameters is a rule of the grammar, and their number doubles with each parameter.
MOST_FORMS = 512
_NAME = "zq_tool"
_MARK = re.compile(r"(?:Zq|7701)(\d\d)")
# By JSON type, as GBNF and as a regular expression. A text has nothing that any syntax would have to escape.
_VALUES = {
    "string": (r'[^"<\\\x00-\x1f]{1,200}', r'[^"<\\\x00-\x1f]+?'),
    "number": ('"-"? ("0" | [1-9] [0-9]{0,11}) ("." [0-9]{1,6})?', r"-?\d+(?:\.\d+)?"),
    "integer": ('"-"? ("0" | [1-9] [0-9]{0,11})', r"-?\d+"),
    "boolean": ('"true" | "false" | "True" | "False"', "[Tt]rue|[Ff]alse"),
}


@dataclass(frozen=True)
class _CallForm:
    """A call to one tool with some of its parameters: `parts` are fixed, with a value between each two."""

    tool: Tool
    names: list[str]
    parts: list[str]

    def rule(self) -> str:
        values = (
            " | ".join(map(_literal, each["enum"])) if "enum" in each else each["type"]
            for each in self._schemas()
        )
        parts = [_literal(part) for part in self.parts]
        return " ".join([parts[0], *(f"({x}) {part}" for x, part in zip(values, parts[1:], strict=True))])

    def pattern(self) -> str:
        values = (
            "|".join(map(re.escape, each["enum"])) if "enum" in each else _VALUES[each["type"]][1]
            for each in self._schemas()
        )
        parts = [re.escape(part) for part in self.parts]
        return "".join([parts[0], *(f"({x}){part}" for x, part in zip(values, parts[1:], strict=True))])

    def call(self, values: Sequence[str]) -> ToolCall:
        arguments = {
            name: value if schema["type"] == "string" else json.loads(value.lower())
            for name, schema, value in zip(self.names, self._schemas(), values, strict=True)
        }
        return ToolCall(self.tool.name, json.dumps(arguments, ensure_ascii=False))

    def _schemas(self) -> list[Mapping[str, Any]]:
        return [self.tool.parameters["properties"][name] for name in self.names]


class CallSyntax:
    """`write` gives a turn that holds only these calls. Raises `ValueError` if it shows no syntax."""

    def __init__(self, write: Writer, tools: Sequence[Tool]) -> None:
        tools = list(map(_with_plain_parameters, tools))
        every_choice = sum(2 ** len(_optional(tool)) for tool in tools) <= MOST_FORMS
        samples = [(tool, x, write([x])) for tool in tools for x in _marked_calls(tool, every_choice)]
        _, first, text = samples[0]
        self._opening = write([ToolCall(_NAME, first.arguments)]).partition(_NAME)[0]
        ends = [_MARK.split(each.removeprefix(self._opening + tool.name))[-1] for tool, _, each in samples]
        tails = (ends[0][start:] for start in range(len(ends[0]) + 1))
        self._closing = next(tail for tail in tails if all(end.endswith(tail) for end in ends))
        self._forms = [self._form(*sample) for sample in samples]
        if not (trigger := re.match(r"\[?\{|.{2,}?[>\]=]", self._opening)):
            raise ValueError("Nothing sets a call apart from a reply.")
        self.trigger = trigger[0]
        self._between = self._between_calls(write, first, text)

    def grammar(self, written: str) -> str:
        """For the rest of the calls, if `written` is how they begin, and else for all of them."""
        opening = _literal(self._opening.removeprefix(written))
        more = f"({_literal(self._between)} call){{0,{MOST_CALLS_AT_ONCE - 1}}}" if self._between else ""
        rules = {
            "root": f"{opening} call {more} {_literal(self._closing)}",
            "call": " | ".join(form.rule() for form in self._forms),
        }
        rules |= {kind: rule for kind, (rule, _) in _VALUES.items()}
        return "".join(f"{name} ::= {rule}\n" for name, rule in rules.items())

    def read(self, text: str) -> tuple[ToolCall, ...]:
        """The calls in a text that kept to the grammar."""
        end = f"(?:{re.escape(self._closing)}\\Z|{re.escape(self._between) or '(?!)'})"
        calls, place = [], text.index(self._opening) + len(self._opening)
        while place < len(text):
            for form in self._forms:
                if found := re.compile(form.pattern() + end).match(text, place):
                    break
            else:
                raise ValueError(f"its call cannot be read: {text}")
            calls.append(form.call(found.groups()))
            place = found.end()
        return tuple(calls)

    def _form(self, tool: Tool, call: ToolCall, text: str) -> _CallForm:
        parts = _MARK.split(text.removeprefix(self._opening).removesuffix(self._closing))
        names = [list(tool.parameters["properties"])[int(place)] for place in parts[1::2]]
        if not text.startswith(self._opening + tool.name) or sorted(names) != sorted(
            json.loads(call.arguments)
        ):
            raise ValueError("The calls are not written alike.")
        return _CallForm(tool, names, parts[::2])

    def _between_calls(self, write: Writer, call: ToolCall, alone: str) -> str:
        """Nothing, if a turn takes only one call, or numbers them."""
        head, tail = alone.removesuffix(self._closing), alone.removeprefix(self._opening)
        try:
            found = re.fullmatch(f"(?s){re.escape(head)}(.+){re.escape(tail)}", write([call, call]))
        except ValueError:
            return ""
        return found[1] if found else ""


def _with_plain_parameters(tool: Tool) -> Tool:
    """Without lists and objects, which only a benchmark's tools have, and whose values it does not check."""
    plain = {
        name: {key: x for key, x in schema.items() if key != "enum" or schema["type"] == "string"}
        for name, schema in tool.parameters["properties"].items()
        if str(schema.get("type")) in _VALUES
    }
    return Tool(tool.name, tool.description, {**tool.parameters, "properties": plain})


def _optional(tool: Tool) -> list[str]:
    return [name for name in tool.parameters["properties"] if name not in tool.parameters["required"]]


def _marked_calls(tool: Tool, every_choice: bool) -> Iterator[ToolCall]:
    """One for each choice among its optional parameters, or else for all, one and none of them."""
    marks = {
        name: f"Zq{place:02}" if schema["type"] == "string" else 770_100 + place
        for place, (name, schema) in enumerate(tool.parameters["properties"].items())
    }
    optional = _optional(tool)
    for count in (x for x in range(len(optional) + 1) if every_choice or not 0 < x < len(optional) - 1):
        for left_out in itertools.combinations(optional, count):
            yield ToolCall(tool.name, json.dumps({x: mark for x, mark in marks.items() if x not in left_out}))


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
