"""Tasks with tools, as data: tables of records, tools over them, and cards with the state that is a success."""

import functools
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from talkbooth.inference.systems.specs import Name, StudyFileTable
from talkbooth.study.base.marking.values import FieldType, Value, holds, read_value
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.toml_text import Key

MOST_RECORDS = 50
Record = dict[str, Value]
Tables = dict[str, list[Record]]


def _identifier(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and len(name) <= 40):
        raise ValueError("should be up to 40 plain letters, digits and underscores, such as add_item")
    return name


def _field_type(value: Any) -> Any:
    choices = isinstance(value, list | tuple) and value and all(isinstance(x, str) and x for x in value)
    if not choices and value not in get_args(FieldType):
        raise ValueError('should be "text", "number", "time", "boolean" or a list of choices')
    return value


def _plain_value(value: Any) -> Any:
    if not isinstance(value, Value):
        raise ValueError("should be a number, true, false, or text in double quotes")
    return value


Identifier = Annotated[str, AfterValidator(_identifier)]
Records = Annotated[
    tuple[dict[str, Annotated[Value, BeforeValidator(_plain_value)]], ...], Field(max_length=MOST_RECORDS)
]


class TaskTable(StudyFileTable):
    """Records that the tools work on."""

    name: Identifier = Field(description="The name by which tools and `success` know it.")
    fields: dict[Identifier, Annotated[FieldType | tuple[str, ...], BeforeValidator(_field_type)]] = Field(
        min_length=1,
        max_length=12,
        description='Each field\'s type: `"text"`, `"number"`, `"time"`, `"boolean"` or a list of choices.',
    )
    records: Records = Field((), description="What it holds at the start. It never holds more than 50.")
    title: Name | None = Field(None, description="With one, participants see the table change as they talk.")


class TaskTool(StudyFileTable):
    """Something that a system can do to one table."""

    name: Identifier = Field(description="The name by which a system calls it.")
    description: Name = Field(description="What the system is told about it.")
    table: Name = Field(description="The table that it works on.")
    action: Literal["list", "add", "change", "remove"] = Field(description="What it does.")
    find: tuple[Name, ...] = Field((), description="The fields that pick out records. Not for `add`.")
    set: tuple[Name, ...] = Field((), description="The fields that `add` or `change` writes.")
    optional: tuple[Name, ...] = Field(
        (), max_length=4, description="Those of its fields that a call can leave out."
    )

    @property
    def parameters(self) -> dict[str, str]:
        """The field of each. One that is both found and set is `day` and `new_day`."""
        return {x: x for x in self.find} | {f"new_{x}" if x in self.find else x: x for x in self.set}


class TaskCard(Prompt):
    """What a participant is asked to do. In a pair, A and B get different cards of one task."""

    success: dict[str, Records] = Field(
        description="All the records that a table must end with, by its name. Other tables must not change."
    )


class ToolTask(StudyFileTable):
    """A [task with tools](tasks.md), which blocks name in `tool_tasks`."""

    id: Name = Field(description="Its name. It takes the place of a built-in task of that name.")
    tables: tuple[TaskTable, ...] = Field(min_length=1, max_length=8)
    tools: tuple[TaskTool, ...] = Field(min_length=1, max_length=16)
    cards: tuple[TaskCard, ...] = Field(min_length=1, max_length=20)

    def table(self, name: str) -> TaskTable:
        return next(table for table in self.tables if table.name == name)

    def start(self, language: str) -> Tables:
        return {table.name: self._read(table.name, table.records, language) for table in self.tables}

    def is_met(self, card: TaskCard, state: Tables, language: str) -> bool:
        wanted = self.start(language) | {x: self._read(x, each, language) for x, each in card.success.items()}
        return all(
            len(state[x.name]) == len(wanted[x.name])
            and _pair_off(
                [[fits(one, each, x, language) for one in state[x.name]] for each in wanted[x.name]]
            )
            for x in self.tables
        )

    def problems(self, language: str) -> Iterator[tuple[Key, str]]:
        """Each with its key within the task."""
        found = [*self._repeats(), *self._tool_problems(), *self._record_problems(language)]
        yield from found
        for place, card in enumerate(() if found else self.cards):
            where, start = ("cards", place, "success"), self.start(language)
            if self.is_met(card, start, language):
                yield where, "this is met before anything is done. Ask for a change."
            for name, records in card.success.items():
                if not self._can_reach(name, start[name], self._read(name, records, language), language):
                    yield (
                        (*where, name),
                        (
                            "no calls can lead to these records. List all that the table should end with, "
                            "and see that tools can add, change or remove what differs from its `records`."
                        ),
                    )

    def _can_reach(self, name: str, start: list[Record], wanted: list[Record], language: str) -> bool:
        """Each wanted record must be added or made from one at the start, and the others must be removed."""
        tools = [tool for tool in self.tools if tool.table == name]
        changeable = {field for tool in tools if tool.action == "change" for field in tool.set}

        def leads(before: Record | None, after: Record | None) -> bool:
            if after is None:
                return before is None or any(tool.action == "remove" for tool in tools)
            fixed = {field: value for field, value in after.items() if field not in changeable}
            if before is None:
                return any(tool.action == "add" and fixed.keys() <= {*tool.set} for tool in tools)
            return fits(before, fixed, self.table(name), language)

        befores, afters = [*start, *[None] * len(wanted)], [*wanted, *[None] * len(start)]
        return _pair_off([[leads(before, after) for before in befores] for after in afters])

    def _read(self, name: str, records: Sequence[Record], language: str) -> list[Record]:
        fields = self.table(name).fields
        return [{x: read_value(value, fields[x], language) for x, value in each.items()} for each in records]

    def _repeats(self) -> Iterator[tuple[Key, str]]:
        for key, names in (
            ("tables", [x.name for x in self.tables]),
            ("tools", [x.name for x in self.tools]),
        ):
            for place in (place for place, name in enumerate(names) if name in names[:place]):
                yield (key, place, "name"), "this name is used more than once."

    def _tool_problems(self) -> Iterator[tuple[Key, str]]:
        tables = {table.name: table for table in self.tables}
        for place, tool in enumerate(self.tools):
            if tool.table not in tables:
                yield ("tools", place, "table"), _unknown("table", tool.table, tables)
                continue
            fields, action = tables[tool.table].fields, f'action = "{tool.action}"'
            finds = {"list": bool(tool.find), "add": False}.get(tool.action, True)
            for key, names, needed in (
                ("find", tool.find, finds),
                ("set", tool.set, tool.action in ("add", "change")),
            ):
                if bool(names) != needed:
                    yield ("tools", place, key), f"{action} {'needs' if needed else 'takes no'} `{key}`."
                for name in (name for name in names if name not in fields):
                    yield ("tools", place, key), _unknown("field", name, fields)
            for name in (name for name in tool.optional if name not in tool.parameters):
                yield ("tools", place, "optional"), _unknown("parameter", name, tool.parameters)

    def _record_problems(self, language: str) -> Iterator[tuple[Key, str]]:
        tables = {table.name: table for table in self.tables}
        listed: list[tuple[Key, str, Sequence[Record]]] = [
            (("tables", place, "records"), table.name, table.records)
            for place, table in enumerate(self.tables)
        ]
        for place, card in enumerate(self.cards):
            listed += [(("cards", place, "success", x), x, records) for x, records in card.success.items()]
        for where, name, records in listed:
            if name not in tables:
                yield where, _unknown("table", name, tables)
                continue
            for place, record in enumerate(records):
                for field, value in record.items():
                    try:
                        read_value(value, tables[name].fields[field], language)
                    except KeyError:
                        yield (*where, place, field), _unknown("field", field, tables[name].fields)
                    except ValueError as error:
                        yield (*where, place, field), f"{error}."


def fits(record: Record, wanted: Record, table: TaskTable, language: str) -> bool:
    """A field that is not wanted can be anything, and a text can have more words."""
    return all(
        field in record
        and (
            record[field] == value
            or (table.fields[field] == "text" and holds(str(record[field]), str(value), language))
        )
        for field, value in wanted.items()
    )


def _pair_off(fitting: list[list[bool]]) -> bool:
    """Whether each row of a square can have a column of its own that fits it."""
    if not fitting:
        return True
    if not all(map(any, fitting)):
        return False
    from scipy.optimize import linear_sum_assignment

    return all(fitting[a][b] for a, b in zip(*linear_sum_assignment(fitting, maximize=True), strict=True))


def _unknown(what: str, name: str, known: Mapping[str, object]) -> str:
    return f"there is no {what} {name!r}. Known here: {', '.join(known)}."


@functools.cache
def built_in_tasks() -> dict[str, ToolTask]:
    text = files("talkbooth.resources").joinpath("tasks.toml").read_text(encoding="utf-8")
    return {each["id"]: ToolTask.model_validate(each) for each in tomllib.loads(text)["tasks"]}
