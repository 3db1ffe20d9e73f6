"""From a set's files to a study's item sets and its `[[benchmarks]]`."""

import functools
import re
import shutil
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from talkbooth.resources.progress import Progress, StepCounter
from talkbooth.resources.renaming import rename
from talkbooth.study.authoring import drafts
from talkbooth.study.authoring.published.sets import Found, Part
from talkbooth.study.authoring.published.writer import Row, SetWriter
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables.parquet import parquet_columns, parquet_length, parquet_rows
from talkbooth.study.design import benchmark_source
from talkbooth.study.design.benchmark_source import TOOLS, ImportedSet, LeftOut, Source, read_tools, source_in
from talkbooth.study.design.study_file import FILE_NAME, parse_settings, read_text
from talkbooth.study.design.toml_edits import add_entry
from talkbooth.study.record import durable, layout
from talkbooth.study.responses.batch import one_at_a_time

_DRAFT = ".importing"


@dataclass(frozen=True)
class Imported:
    """`benchmarks` have their folders from the study's. `new` is false if they were all there already."""

    benchmarks: list[ImportedSet]
    left_out: list[LeftOut]
    departures: list[str]
    new: bool

    def notes(self) -> list[str]:
        """What was left out, by cause."""
        counts = Counter((each.benchmark, each.reason) for each in self.left_out)
        first = {(each.benchmark, each.reason): each.item for each in reversed(self.left_out)}
        lines = (
            f"Left out of {key[0]}: {first[key]}{f' and {count - 1:,} more' if count > 1 else ''}. {key[1]}"
            for key, count in counts.items()
        )
        return [*lines, *self.departures]


def import_sets(folder: Path, found: Found, tools: Path | None, progress: Progress) -> Imported:
    """Each part enters whole or not at all, and no folder that is there is touched."""
    before = read_text(folder)
    parse_settings(before, folder / FILE_NAME)
    if tools:
        read_tools(tools)
    benchmarks, departures = list[ImportedSet](), list[str]()
    left_out = [
        LeftOut(benchmark="the import", item=x, reason="Its layout is not known.") for x in found.strays
    ]
    tools_file = functools.cache(lambda: tools or found.tools())
    with one_at_a_time(folder / ".import.lock", f"An import into {folder} is running already. Wait for it."):
        for part in found.parts:
            place, source = _imported(folder / layout.BENCHMARKS, part, tools_file, progress)
            own = [_within(each, place.relative_to(folder).as_posix()) for each in source.benchmarks]
            _list(folder, own)
            benchmarks, left_out = benchmarks + own, left_out + source.left_out
            departures += source.departures
    done = Imported(benchmarks, left_out, list(dict.fromkeys(departures)), read_text(folder) != before)
    if not benchmarks:
        raise StudyError("\n".join(["No item could be imported.", *done.notes()]))
    return done


def _imported(
    parent: Path, part: Part, tools: Callable[[], Path | None], progress: Progress
) -> tuple[Path, Source]:
    """Other data under a name that is taken gets a name of its own."""
    file = tools() if part.of.tools_address else None
    for place in sorted(parent.glob(f"{part.benchmark}*/")):
        there = source_in(place) if re.fullmatch(rf"{re.escape(part.benchmark)}(-\d+)?", place.name) else None
        other_tools = file and (place / TOOLS).exists() and read_tools(place / TOOLS) != read_tools(file)
        if there and there.checksum == part.checksum and not other_tools:
            return place, there
    place, draft = durable.unused(parent / part.benchmark), parent / _DRAFT
    source = Source(
        title=part.of.title,
        repository=part.of.repository,
        revision=part.revision,
        licence=part.licence,
        checksum=part.checksum,
    )
    shutil.rmtree(draft, ignore_errors=True)
    durable.make_folder(draft)
    try:
        with part.files(progress) as files:
            writer = SetWriter(draft, source, file)
            with writer.trying(part.benchmark, "all of it"):
                part.of.convert(part.benchmark, _rows(part, files, progress), writer)
        source.benchmarks = [each for each in source.benchmarks if each.items]
        for each in source.benchmarks:
            each.name = each.name.replace(part.benchmark, place.name, 1)
        for entry in source.left_out:
            entry.benchmark = entry.benchmark.replace(part.benchmark, place.name, 1)
        if source.benchmarks:
            durable.write_file(draft / benchmark_source.FILE_NAME, source.model_dump_json(indent=1).encode())
            rename(draft, place)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return place, source


def _rows(part: Part, files: Sequence[Path], progress: Progress) -> Iterator[Row]:
    advance = StepCounter(progress, f"Importing {part.benchmark}", sum(map(parquet_length, files)))
    for file in files:
        if not any(each <= set(parquet_columns(file)) for each in part.of.layouts):
            raise StudyError(f"{file.name} does not have the columns of {part.of.title}.")
        for row in parquet_rows(file):
            yield row | {"split": re.sub(r"-\d+-of-\d+.*", "", file.stem)}
            advance()


def _within(benchmark: ImportedSet, place: str) -> ImportedSet:
    systems = {name: f"{place}/{folder}" for name, folder in benchmark.systems.items()}
    return benchmark.model_copy(
        update={"folder": str(PurePosixPath(place, benchmark.folder)), "systems": systems}
    )


def _list(folder: Path, benchmarks: Sequence[ImportedSet]) -> None:
    text = before = read_text(folder)
    listed = [each.get("items") for each in tomllib.loads(text).get("benchmarks", ())]
    for each in (each for each in benchmarks if each.folder not in listed):
        systems = [{"name": name, "kind": "recorded", "folder": own} for name, own in each.systems.items()]
        entry = {"name": each.name, "items": each.folder, "task": "published"}
        text = add_entry(text, ("benchmarks",), entry | ({"systems": systems} if systems else {}))
    if text != before:
        drafts.save(folder, text)
