"""The state of a task in one conversation, and the tools that a system changes it with."""

import itertools
import json
import threading
from dataclasses import dataclass
from typing import Any

from talkbooth.inference.base.system import Tool
from talkbooth.study.base.marking.values import MOST_CHARACTERS, Value, read_value
from talkbooth.study.design.tool_tasks import MOST_RECORDS, Record, Tables, TaskCard, TaskTool, ToolTask, fits

MOST_ARGUMENT_CHARACTERS = 4_000
_SCHEMAS: dict[object, dict[str, Any]] = {
    "text": {"type": "string"},
    "number": {"type": "number"},
    "time": {"type": "string", "description": "24-hour time, such as 19:00"},
    "boolean": {"type": "boolean"},
}


@dataclass(frozen=True)
class NotedCall:
    tool: str
    arguments: dict[str, Any]
    """Each as text, if the call was refused."""
    result: str
    refused: bool


class TaskState:
    """The `Toolbox` of one conversation. It reaches nothing but its own copy of the task's tables."""

    def __init__(self, task: ToolTask, card: TaskCard, language: str) -> None:
        self._task, self._card, self._language = task, card, language
        self._tools = {tool.name: tool for tool in task.tools}
        self._lock = threading.Lock()
        self._calls: list[NotedCall] = []
        self._closed = False
        self.tables: Tables = task.start(language)
        self.tools = tuple(map(self._describe, task.tools))

    @property
    def success(self) -> bool:
        return self._task.is_met(self._card, self.tables, self._language)

    def shown(self, yes: str, no: str) -> tuple[str, ...]:
        """A line for each table that the participant sees."""

        def words(field: str, value: Value) -> str:
            said = (yes if value else no) if isinstance(value, bool) else value
            return value if isinstance(value, str) else f"{field}: {said}"

        def line(records: list[Record]) -> str:
            return "  •  ".join(", ".join(itertools.starmap(words, each.items())) for each in records) or "—"

        with self._lock:
            return tuple(f"{x.title}:  {line(self.tables[x.name])}" for x in self._task.tables if x.title)

    def call(self, name: str, arguments: str) -> str:
        with self._lock:
            if self._closed:
                return json.dumps({"error": "The conversation is over."})
            given = _parse(arguments)
            try:
                result = self._run(name, given)
            except ValueError as error:
                result = {"error": str(error)}
                written = {"unreadable": arguments} if given is None else given
                given = {_short(x): _short(value) for x, value in written.items()}
            text = json.dumps(result, ensure_ascii=False)
            self._calls.append(NotedCall(_short(name), given or {}, text, "error" in result))
            return text

    def take_calls(self) -> list[NotedCall]:
        with self._lock:
            calls, self._calls = self._calls, []
        return calls

    def close(self) -> None:
        """A call that comes later changes nothing."""
        with self._lock:
            self._closed = True

    def _describe(self, tool: TaskTool) -> Tool:
        fields = self._task.table(tool.table).fields
        properties = {
            name: _SCHEMAS.get(fields[field]) or {"type": "string", "enum": list(fields[field])}
            for name, field in tool.parameters.items()
        }
        required = [name for name in properties if name not in tool.optional]
        return Tool(
            tool.name, tool.description, {"type": "object", "properties": properties, "required": required}
        )

    def _run(self, name: str, given: dict[str, Any] | None) -> dict[str, Any]:
        if not (tool := self._tools.get(name)):
            raise ValueError(f"There is no such tool. The tools are {', '.join(self._tools)}.")
        values, records = self._values(tool, given), self.tables[tool.table]
        sought = {x: value for x, value in values.items() if x in tool.find}
        changes = {tool.parameters[x]: value for x, value in values.items() if x not in tool.find}
        if tool.action == "add":
            if len(records) >= MOST_RECORDS:
                raise ValueError(f"{tool.table} is full.")
            records.append(changes)
            return {"added": changes}
        found = self._find(tool, sought)
        if tool.action == "list":
            return {"records": found}
        if not sought or not found or any(each != found[0] for each in found):
            held = "; ".join(" ".join(map(str, each.values())) for each in found or records)
            raise ValueError(f"{'Say which is meant' if found else 'It was not found among'}: {held}.")
        if tool.action == "remove":
            records.remove(found[0])
            return {"removed": found[0]}
        found[0].update(changes)
        return {"changed": found[0]}

    def _values(self, tool: TaskTool, given: dict[str, Any] | None) -> Record:
        if given is None or given.keys() - tool.parameters.keys():
            raise ValueError(
                f"The arguments should be a JSON object with: {', '.join(tool.parameters) or 'nothing'}."
            )
        fields, values = self._task.table(tool.table).fields, {}
        for name, field in tool.parameters.items():
            try:
                if given.get(name) not in (None, ""):
                    values[name] = read_value(given[name], fields[field], self._language)
                elif name not in tool.optional:
                    raise ValueError("is missing")
            except ValueError as error:
                raise ValueError(f"{name} {error}.") from None
        return values

    def _find(self, tool: TaskTool, sought: Record) -> list[Record]:
        """Those with the very words, or else with more, or else with fewer: "milk" is not also "oat milk"."""
        table, records = self._task.table(tool.table), self.tables[tool.table]
        within = [x for x in records if fits(x, sought, table, self._language)]
        named = [
            x
            for x in records
            if sought.keys() <= x.keys()
            and fits(sought, {key: x[key] for key in sought}, table, self._language)
        ]
        same = [x for x in within if x in named] if tool.action != "list" else []
        return same or within or named


def _parse(arguments: str) -> dict[str, Any] | None:
    if len(arguments) > MOST_ARGUMENT_CHARACTERS:
        return None
    try:
        given = json.loads(arguments.strip() or "{}")
        # Neither NaN nor half of a surrogate pair could be stored in a journal.
        json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return given if isinstance(given, dict) else None


def _short(value: object) -> str:
    return str(value)[:MOST_CHARACTERS].encode(errors="replace").decode()
