"""Tools in a chat completion: how they are offered, how calls are read, and how results go back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from talkbooth.inference.base.system import Request, Text, Thought, Tool, ToolCall, Turn
from talkbooth.inference.engines.tool_chat import Chat, arguments_of, declared, round_messages, tool_choice
from talkbooth.inference.systems.server.connection import ServerError
from talkbooth.inference.systems.server.dialects import Dialect
from talkbooth.inference.text.thoughts import Thoughts
from talkbooth.inference.text.written_calls import CallWatch

MOST_CHARACTERS = 50_000
# The name of a call that the server left in the text. No tool has it, so the model is told that it failed.
UNREAD = "unreadable-call"


def tool_fields(request: Request, dialect: Dialect) -> dict[str, Any]:
    tools = declared(request.tools)
    for each in () if dialect.takes_empty_schemas else tools:
        if not each["function"]["parameters"].get("properties"):
            del each["function"]["parameters"]
    return {"tools": tools} | tool_choice(request) if tools else {}


def with_rounds(chat: Chat, turns: Sequence[Turn], dialect: Dialect) -> Chat:
    """`chat` ends with a message for each of the turns."""
    whole = chat[: -len(turns)]
    for message, turn in zip(chat[-len(turns) :], turns, strict=True):
        whole.append(message)
        for each in turn.tool_rounds:
            calls, *results = round_messages(each, len(whole), lambda call: json.dumps(arguments_of(call)))
            for result in () if dialect.names_results else results:
                del result["name"]
            whole += [calls | {"content": each.text or None}, *results]
    return whole


@dataclass
class _PartialCall:
    index: object
    name: str = ""
    arguments: str = ""
    echo: dict[str, Any] = field(default_factory=dict)


class CallReader:
    """Puts one reply's calls together from their fragments."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._watch = CallWatch(tools) if tools else None
        self._thoughts = Thoughts()
        self._calls: list[_PartialCall] = []
        self._characters = 0

    @property
    def any(self) -> bool:
        return bool(self._calls or (self._watch and self._watch.found))

    def feed(self, fragments: Iterable[dict[str, Any]]) -> None:
        for fragment in fragments if self._watch else ():
            self._count(json.dumps(fragment.get("function")))
            function, index = fragment.get("function") or {}, fragment.get("index")
            call = next((each for each in reversed(self._calls) if each.index == index), None)
            # Gemini and Ollama send each call whole, and some versions give all of them one index or none.
            same_id = call and fragment.get("id") and fragment["id"] == call.echo.get("id")
            if call is None or (call.name and function.get("name") and not same_id):
                self._calls.append(call := _PartialCall(index))
            arguments = function.get("arguments") or ""
            call.name = str(function.get("name") or call.name)
            call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
            # Gemini refuses a call that comes back without the signature in its `extra_content`.
            call.echo |= {key: fragment[key] for key in ("id", "extra_content") if fragment.get(key)}

    def without_calls(self, pieces: Iterable[Text | Thought]) -> Iterator[Text | Thought]:
        for piece in pieces:
            if not (self._watch and isinstance(piece, Text)):
                yield piece
                continue
            # A thought that the server leaves in the text may well speak of a call.
            self._thoughts.feed(piece.text)
            if self._thoughts.thinking and not self._watch.found:
                text, self._watch.held = self._watch.held + piece.text, ""
            else:
                text = self._watch.feed(piece.text)
                self._count(piece.text if self._watch.found else "")
            if text:
                yield Text(text)

    def finish(self, *, cut: bool) -> Iterator[Text | ToolCall]:
        """A limit may have fallen within a call, so after one there are none."""
        watch = self._watch
        if watch and watch.held and not watch.found:
            yield Text(watch.held)
        for call in () if cut else self._calls:
            yield ToolCall(call.name or UNREAD, call.arguments or "{}", echo=call.echo)
        if watch and watch.found and not (self._calls or cut):
            yield ToolCall(UNREAD, json.dumps({"text": watch.held}))

    def _count(self, text: str) -> None:
        self._characters += len(text)
        if self._characters > MOST_CHARACTERS:
            raise ServerError(f"sent over {MOST_CHARACTERS:,} characters of calls without coming to an end.")
