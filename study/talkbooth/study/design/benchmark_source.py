"""The record that an import leaves beside a published benchmark's items. This is a stored format."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from talkbooth.inference.base.system import Tool
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record.journal import too_new

FILE_NAME = "source.json"
TOOLS = "tools.json"


class LeftOut(BaseModel):
    """`weights` are those that the item has in the data, by the total that they are for."""

    benchmark: str
    item: str
    reason: str
    weights: dict[str, float] = {}


class ImportedSet(BaseModel):
    """`folder` is within the import's, and `systems` gives the same for each recorded system's replies."""

    name: str
    folder: str
    items: int = 0
    systems: dict[str, str] = {}


class Source(BaseModel):
    """`checksum` is of the files that were read. `biases` are added to the weighted totals of the same names."""

    format: Literal[1] = 1
    title: str
    repository: str
    revision: str
    licence: str
    checksum: str
    benchmarks: list[ImportedSet] = []
    left_out: list[LeftOut] = []
    biases: dict[str, float] = {}
    departures: list[str] = []
    longest_s: float = 0.0


def source_in(folder: Path) -> Source | None:
    try:
        return Source.model_validate_json((folder / FILE_NAME).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format",):
            raise too_new(folder / FILE_NAME) from None
        raise StudyError(
            f"{folder / FILE_NAME} is damaged. Move its folder away, and import it again."
        ) from None


def source_of(items: Path) -> Source | None:
    """An import with several item sets has them in folders of their own."""
    return source_in(items) or source_in(items.resolve().parent)


def read_tools(path: Path) -> tuple[Tool, ...]:
    """From a JSON list in either of OpenAI's forms."""

    def tool(entry: dict[str, Any]) -> Tool:
        own = entry.get("function", entry)
        schema = {"type": "object", "properties": {}, "required": []} | (own.get("parameters") or {})
        return Tool(own["name"], own.get("description") or "", schema)

    try:
        if tools := tuple(map(tool, json.loads(path.read_bytes()))):
            return tools
    except FileNotFoundError:
        raise StudyError(f"{path} is missing. It lists the tools that the items are to call.") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise StudyError(f"{path} is not a JSON list of tools, each with a `name` and its `parameters`.")
