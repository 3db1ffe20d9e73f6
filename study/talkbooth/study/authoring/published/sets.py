"""The sets that can be imported, and finding their files on a drive or on the hub."""

import contextlib
import itertools
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from talkbooth.inference.store import home_folder
from talkbooth.inference.store.disk import checksum
from talkbooth.inference.store.sizes import size_in_words
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.resources.progress import Progress, StepCounter
from talkbooth.study.authoring.published.humans import HUMANS
from talkbooth.study.authoring.published.mtalk import MTALK
from talkbooth.study.authoring.published.voicebench import VOICEBENCH
from talkbooth.study.authoring.published.writer import PublishedSet
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import bare, listed
from talkbooth.study.base.tables.parquet import parquet_columns

SETS = (HUMANS, MTALK, VOICEBENCH)
_SHARD = re.compile(r"(.*)-\d+-of-(\d+)")
_COMMIT = re.compile("[0-9a-f]{40}")

Files = Callable[[Progress], contextlib.AbstractContextManager[Sequence[Path]]]


@dataclass(frozen=True, kw_only=True)
class Part:
    """What is imported as one. `files` gives its files for as long as they are needed, and may download them."""

    of: PublishedSet
    name: str
    revision: str
    licence: str
    checksum: str
    size: int
    files: Files

    @property
    def benchmark(self) -> str:
        return "-".join(filter(None, (self.of.name, re.sub(r"[^\w-]+", "-", self.name))))


@dataclass(frozen=True)
class Found:
    """`tools` gives the file of the tools that some items call, if it can be had. `strays` are in no known layout."""

    parts: list[Part]
    tools: Callable[[], Path | None]
    strays: list[str] = field(default_factory=list)
    downloads: bool = False

    def terms(self) -> list[str]:
        """What each set is, and its licence."""
        sets = {each.of.title: [x for x in self.parts if x.of is each.of] for each in self.parts}
        return [
            f"{title}, {size_in_words(sum(x.size for x in own))}{' to download' if self.downloads else ''}"
            f"{f', revision {own[0].revision[:19]}' if len({x.revision for x in own}) == 1 else ''}. "
            f"Licence: {own[0].licence}."
            for title, own in sets.items()
        ]


def find(source: str, wanted: Sequence[str], progress: Progress) -> Found:
    """By a path, or else by a set's name. No part is downloaded yet."""
    if Path(source).exists():
        return _on_a_drive(Path(source).absolute(), wanted, progress)
    for each in SETS:
        if bare(source) in map(bare, (each.name, each.title, each.repository)):
            return _on_the_hub(each, wanted)
    raise StudyError(
        f"{source} is no file or folder, and no set that Talkbooth knows. "
        f"Name one of: {', '.join(each.name for each in SETS)}."
    )


def _on_a_drive(path: Path, wanted: Sequence[str], progress: Progress) -> Found:
    root = path if path.is_dir() else path.parent
    every = sorted(path.rglob("*")) if path.is_dir() else [path]
    shown = [x for x in every if not any(name.startswith(".") for name in x.relative_to(root).parts)]
    tables = [x for x in shown if x.suffix.lower() == ".parquet" and x.is_file()]
    owned, strays = defaultdict[tuple[str, str], list[Path]](list), []
    for table in tables:
        columns = set(parquet_columns(table))
        if known := next((x for x in SETS if any(layout <= columns for layout in x.layouts)), None):
            owned[known.name, known.part_of(PurePosixPath(table.as_posix()))].append(table)
        else:
            strays.append(table.relative_to(root).as_posix())
    if not owned:
        has = (
            f"The columns of {strays[0]} are {listed(parquet_columns(tables[0]))}."
            if strays
            else "It has no Parquet file."
        )
        raise StudyError(
            f"{path} is not laid out as {', '.join(each.title for each in SETS)} are on the hub. {has}"
        )
    chosen, parts = _chosen([name for _, name in owned], wanted), []
    for (name, part), files in owned.items():
        if part in chosen:
            _refuse_copies(files)
            _refuse_gaps(
                [each.as_posix() for each in files] if path.is_dir() or name != VOICEBENCH.name else []
            )
            of, size = next(x for x in SETS if x.name == name), sum(x.stat().st_size for x in files)
            progress(f"Reading {of.title} {part}", 0, 0)
            whole = digest(sorted(map(checksum, files)))
            parts.append(
                Part(
                    of=of,
                    name=part,
                    revision=_revision(files[0]) or f"sha256:{whole[:12]}",
                    licence=_licence(root) or of.licence,
                    checksum=whole,
                    size=size,
                    files=_as_they_are(files),
                )
            )
    beside = (x for x in itertools.chain(shown, root.iterdir()) if x.name == "functions.json")
    tools = next(beside, None)
    return Found(parts, lambda: tools, strays)


def _as_they_are(files: Sequence[Path]) -> Files:
    return lambda _: contextlib.nullcontext(files)


def _revision(file: Path) -> str | None:
    """The hub's client puts it in a folder's name, or in a note beside a download."""
    notes = (up / ".cache/huggingface/download" / f"{file.relative_to(up)}.metadata" for up in file.parents)
    noted = (note.read_text("utf-8", "replace")[:40] for note in notes if note.is_file())
    return next(filter(_COMMIT.fullmatch, itertools.chain(file.parts, noted)), None)


def _licence(folder: Path) -> str | None:
    """From the head of the data set's card."""
    card = folder / "README.md"
    head = re.match(r"(?s)---(.*?)\n---", card.read_text("utf-8-sig", "replace")) if card.is_file() else None
    found = re.search(r"(?m)^license:[\s-]*(\S.*)", head[1]) if head else None
    return found[1].strip() if found else None


def _on_the_hub(of: PublishedSet, wanted: Sequence[str]) -> Found:
    from talkbooth.inference.store import download, hub

    snapshot, owned = hub.snapshot(of.repository, None, "dataset"), defaultdict(list)
    for name, remote in sorted(snapshot.files.items()):
        if name.endswith(".parquet"):
            owned[of.part_of(PurePosixPath(name))].append(remote)
    if not owned:
        raise StudyError(f"{of.repository} has no Parquet files, so it is no longer laid out as it was.")
    downloads = home_folder() / "benchmark-downloads"

    def part(name: str, remotes: list[hub.RemoteFile]) -> Part:
        @contextlib.contextmanager
        def files(progress: Progress) -> Iterator[list[Path]]:
            """A download that is cut short is kept, and the next import goes on from there."""
            folder = downloads / f"{of.name}-{bare(name)}"
            advance = StepCounter(
                progress,
                f"Downloading {of.title} {name}",
                size,
                sum(download.received(x, folder) for x in remotes),
            )
            for remote in remotes:
                download.download(remote, folder, advance)
            yield [download.place(remote, folder) for remote in remotes]
            shutil.rmtree(folder)

        size = sum(each.size for each in remotes)
        return Part(
            of=of,
            name=name,
            revision=snapshot.revision,
            licence=snapshot.licence or of.licence,
            checksum=digest(sorted(each.sha256 or each.git_hash for each in remotes)),
            size=size,
            files=files,
        )

    def tools() -> Path | None:
        # A lab that names a mirror of the hub wants no other host asked.
        if not of.tools_address or os.environ.get("HF_ENDPOINT"):
            return None
        return download.small_file(of.tools_address, downloads)

    return Found([part(name, owned[name]) for name in _chosen(list(owned), wanted)], tools, downloads=True)


def _chosen(parts: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """`sd-qa` stands for all of its regions."""

    def named(name: str) -> list[str]:
        if found := [x for x in parts if x == name.lower() or x.startswith(f"{name.lower()}-")]:
            return found
        raise StudyError(
            f"There is no part {name!r}. It has: {', '.join(filter(None, parts)) or 'only one'}."
        )

    return list(dict.fromkeys(x for name in wanted for x in named(name)) if wanted else parts)


def _refuse_copies(files: Sequence[Path]) -> None:
    """Two copies of a part would have each item, and its weight, twice."""
    if len(folders := list(dict.fromkeys(each.parent for each in files))) > 1:
        raise StudyError(
            f"{folders[0]} and {folders[1]} hold files of the same part. Import one of the two folders."
        )


def _refuse_gaps(names: Sequence[str]) -> None:
    shards = [found.group(1, 2) for found in map(_SHARD.match, names) if found]
    for split, count in dict.fromkeys(shards):
        if (present := shards.count((split, count))) != int(count):
            raise StudyError(
                f"Only {present} of the {int(count)} files of {split} are there. Bring the others too."
            )
