"""Finding the table of an item set or of recorded replies, and giving its rows their ids and their sound."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from talkbooth.inference.base.sound_files import SUFFIXES
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import Table, read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".parquet")
PREFERRED_TABLES = ("metadata", "items", "replies")
ID = ("item", "item_id", "id")
TURN = ("turn",)
AUDIO = ("audio", "file_name", "filename", "audio_file", "audio_file_name", "audio_path", "file", "path")
TEXT = ("text", "transcript", "transcription", "sentence")
QUESTION_TEXT = ("question", *TEXT)
REPLY_TEXT = ("reply", "response", "answer", *TEXT)
TAGS = ("tags", "tag", "category")

# Words that mark a column of sound as belonging to the other kind of folder.
_OTHER_SIDE = {
    QUESTION_TEXT: ("answer", "reply", "response", "output", "target", "ambient", "noise"),
    REPLY_TEXT: ("question", "prompt", "input", "instruction", "context"),
}
_ABOUT = ("dataset_info.json", "dataset_infos.json")
_SHARD = re.compile(r"(.+)-\d+-of-(\d+)(-\w+)?\.parquet")
_ENDINGS = "|".join(
    x[1:] for x in (*SUFFIXES, ".wave", ".m4b", ".mov", ".mkv", ".spx", ".pcm", ".raw", ".w64")
)
# A file's name or address, alone or inside JSON, or sound written out in base64.
_SOUND = re.compile(
    rf"""\w\.({_ENDINGS})($|\?\w+=|["'][\]}},])|^(data:audio/|UklGR|SUQz|T2dnU|ZkxhQ)\S{{50}}""", re.I
)


def table_files(folder: Path) -> list[Path]:
    """One file, or the shards of a Hugging Face split, which may lie in `data`."""
    if not folder.is_dir():
        raise StudyError(f"{folder} is not a folder. Name a folder with a table and its sound files.")
    # Office and macOS leave companions such as ~$items.xlsx and ._items.csv.
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    tables = [path for path in files if path.suffix.lower() in TABLE_SUFFIXES and path.name not in _ABOUT]
    tables = [path for path in tables if path.stem.lower() in PREFERRED_TABLES] or tables
    tables = tables or sorted(folder.glob("data/[!.]*.parquet"))
    if not tables:
        raise StudyError(f"{folder} has no table. Add metadata.csv with the columns item, text and audio.")
    splits = {found and found.group(1, 2) for found in (_SHARD.fullmatch(path.name) for path in tables)}
    if len(tables) > 1 and (len(splits) > 1 or None in splits):
        names = ", ".join(path.name for path in tables[:20])
        raise StudyError(
            f"{folder} has several tables: {names}. Keep one, or name just one of them metadata."
        )
    if len(tables) > 1 and (split := splits.pop()) and int(split[1]) != len(tables):
        raise StudyError(
            f"{tables[0].parent} has {len(tables)} of the {int(split[1])} files of {split[0]!r}. "
            "Add the others, or keep only one."
        )
    return tables


def read_set(folder: Path, text_columns: tuple[str, ...], more: Sequence[str] = ()) -> Table:
    """Sound that is embedded is in `audio`, still packed. With sound and no ids, the table gains `item`."""
    expect = (*ID, *TURN, *AUDIO, *text_columns, *more)
    table = _joined([read_table(path, expect=expect) for path in table_files(folder)])
    if table.embedded:
        from talkbooth.study.design import embedded

        named = first_column(table, [name for name in AUDIO if name not in table.embedded])
        beside = named and "audio" not in table.embedded and (folder / named[0]).is_file()
        column = None if beside else embedded.sound_column(table, AUDIO, _OTHER_SIDE[text_columns])
        table = embedded.as_audio(table, column, AUDIO)
    if set(ID).isdisjoint(table.columns) and not set(AUDIO).isdisjoint(table.columns):
        return table.with_column("item", _ids(table))
    return table


def first_column(table: Table, names: Sequence[str]) -> list[str]:
    return next((table.column(name) for name in names if name in table.columns), [])


def check_columns(table: Table, text_columns: tuple[str, ...]) -> None:
    """Faults of the header, which would otherwise be missed or be repeated for every row."""
    columns = set(table.columns)
    found = f"Its columns are: {', '.join(table.headers[:20])}."
    if not any(first_column(table, AUDIO)):
        for name in sorted(columns - {*ID, "ambient", "reference_audio"}):
            # A question may end with a file's name.
            cells = table.column(name)
            named = all(" " not in x for x in cells) if name in text_columns else True
            if named and any(map(_SOUND.search, cells)):
                raise StudyError(
                    f"{table.path}: the column {table.header(name)!r} names sound files. Rename it to `audio`."
                )
    if columns.isdisjoint(AUDIO):
        if columns.isdisjoint(text_columns):
            raise StudyError(f"{table.path} needs a column `{text_columns[0]}` or `audio`. {found}")
        if columns.isdisjoint(ID):
            raise StudyError(f"{table.path} needs a column `item`, with an id for each row. {found}")


def _joined(tables: Sequence[Table]) -> Table:
    first, *rest = tables
    if odd := [table.path for table in rest if table.columns != first.columns]:
        raise StudyError(f"{odd[0]} has other columns than {first.path}. Keep the files of one set together.")
    if not rest:
        return first
    return dataclasses.replace(
        first,
        cells=[[cell for table in tables for cell in table.column(name)] for name in first.columns],
        numbers=[number for table in tables for number in table.numbers],
        files=[table.path for table in tables for _ in table.numbers],
    )


def _ids(table: Table) -> list[str]:
    """The files' names without their endings, or with as much more as it takes to tell the files apart."""
    paths = [PurePosixPath(name.replace("\\", "/")) for name in first_column(table, AUDIO)]
    turns = first_column(table, TURN) or [""] * len(table)
    levels = zip(*(path.parts[:-1] for path in paths if path.name), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    spellings = (
        [path.stem for path in paths],
        ["/".join((*path.parts[shared:-1], path.stem)) for path in paths],
        ["/".join(path.parts[shared:]) for path in paths],
    )
    # Two embedded sounds may well have one name, but a file that is named twice is one file.
    files = len(table) if table.embedded else len(set(zip(paths, turns, strict=True)))
    for ids in spellings:
        if len(set(zip(ids, turns, strict=True))) == files:
            return ids
    return [str(number) for number in range(1, len(table) + 1)] if table.embedded else spellings[-1]
