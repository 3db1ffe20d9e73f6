"""Finding where a call to a tool begins in a model's text, so that none of it is taken for the reply."""

from collections.abc import Iterable

from talkbooth.inference.base.system import Tool

# How the common families begin one. No spoken reply has a brace.
_OPENINGS = (
    "{",
    "[{",
    "```json",
    "<tool_call",
    "<|tool_call",
    "<TOOLCALL",
    "<function",
    "[TOOL_CALLS",
    "<|python_tag",
)


class CallWatch:
    """Passes text on up to the first call. What may yet become the start of one is held back."""

    def __init__(self, tools: Iterable[Tool], *own_openings: str) -> None:
        self._openings = (*own_openings, *_OPENINGS, *(f"{tool.name}(" for tool in tools))
        self.found = False
        self.held = ""
        """Once a call is found, all from its start."""

    def feed(self, text: str) -> str:
        text = self.held + text
        start = 0 if self.found else next(x for x in range(len(text) + 1) if self._may_open(text[x:]))
        self.held = text[start:]
        self.found = self.held.startswith(self._openings)
        return text[:start]

    def _may_open(self, text: str) -> bool:
        return text.startswith(self._openings) or any(each.startswith(text) for each in self._openings)
