"""Two tools, and a toolbox that only notes its calls."""

import dataclasses
import threading

from talkbooth.inference import Tool, ToolRound
from tests.inference.replies import request

PROPERTIES = {
    "item": {"type": "string"},
    "count": {"type": "number"},
    "shop": {"type": "string", "enum": ["near", "far away"]},
    "urgent": {"type": "boolean"},
}
TOOLS = (
    # Its name is also part of many a family's syntax.
    Tool("call", "Reads the list.", {"type": "object", "properties": {}, "required": []}),
    Tool("add_item", "Adds.", {"type": "object", "properties": PROPERTIES, "required": ["item", "count"]}),
)


class NotingToolbox:
    tools = TOOLS

    def __init__(self):
        self.calls = []

    def call(self, name, arguments):
        self.calls.append((name, arguments))
        return f'{{"result": {len(self.calls)}}}'


def ask_after(system, calls, question="Add eggs.", **details):
    """With the results of these calls."""
    asked = request(question, tools=TOOLS, **details)
    made = ToolRound(tuple(calls), tuple(f'{{"result": {place}}}' for place in range(len(calls))))
    turn = dataclasses.replace(asked.turns[0], tool_rounds=(made,))
    return list(system.respond(dataclasses.replace(asked, turns=(turn,)), threading.Event()))
