"""Scores kept in a file for each system: a row for each item, and a column for each metric.

Such a file looks just like a table on its side, whose columns are systems. The columns' names and the other
files tell the two apart.
"""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from talkbooth.study.analysis.importers.numbers import is_score
from talkbooth.study.analysis.importers.scores import grid
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import bare, listed
from talkbooth.study.base.tables import Table, is_summary, normalise

# A header names a metric if it is made of these words, with at least one of the first kind.
_MEASURES = (
    r"[wcmpdsft]er|wil|wip|(sacre)?bleu|bleurt|chrf|comet|meteor|cider|rouge(l|lsum)?|[a-z]*scores?|em|match"
    r"|acc|accuracy|precision|recall|auc|correct|correctness|pass|passed|success|error|errors|loss|perplexity|ppl"
    r"|(ut|dns|plc|[cnsq])?mos|pesq|e?stoi|mcd|(si)?(sdr|snr)|sim|similarity|secs|rating|reward|grade|value|result|metric"
    r"|latency|rtfx?|ttft|duration|substitutions|insertions|deletions|edits|distance"
)
_QUALIFIERS = (
    r"is|exact|quasi|norm|normali[sz]ed|raw|word|char|character|rate|mean|avg|macro|micro|sample|judge|llm|bert"
    r"|edit|speaker|spk|cosine|audio|si|l|n|num|s|ms|pct|percent|strict|at"
)
_METRIC = re.compile(rf"(({_QUALIFIERS}) )*({_MEASURES})( ({_MEASURES}|{_QUALIFIERS}))*")
# What else tells an item, from the surest down.
_NAMES_AN_ITEM = tuple(
    map(
        re.compile,
        (
            r"(utt|utterance|clip|segment|seg|sample|audio|wav|file|recording|sentence|prompt|problem)_?(id|key)"
            r"|utt|utterance|clip|segment|sample|example|q_?id|u?uid",
            r"(audio|wav|recording)(_?(file)?_?(name|path)?)|file_?(name|path)?|path",
            r"prompt|input|instruction|query|source|src|sentence|text",
            r"(references?|ref|target|truth|ground_truth|gold|transcript|transcription|expected)(_text)?",
        ),
    )
)
_OUTPUT = re.compile(
    r"(prediction|pred|predicted|hypothesis|hyp|output|response|reply|answer|label)s?(_text)?"
)
_NAMES_A_SYSTEM = re.compile(r"(name|assistant|llm|engine|method|agent|provider|checkpoint|voice)(_name)?")
_ROW_IDS = ("id", "key", "idx", "index")


@dataclass(frozen=True)
class _Unnamed:
    """A table with no column that is named as one of systems."""

    table: Table
    label: int
    of_items: bool
    """Whether the label's header says that the rows are items or benchmarks."""
    numbers: list[int]

    @property
    def metrics(self) -> list[int]:
        return [x for x in self.numbers if _is_metric(self.table.headers[x])]

    @property
    def shape(self) -> tuple[str, ...]:
        return tuple(sorted(self.table.columns[x] for x in (self.label, *self.numbers)))


def with_systems_named(tables: Sequence[Table], filters: grid.Filters) -> list[tuple[Table, str | None]]:
    """Each table as `read_grid` takes it, and if it is one system's file, the name of its task."""
    unnamed = [each for table in tables if (each := _unnamed(table, filters))]
    alike = defaultdict(list)
    for each in unnamed:
        alike[each.shape].append(each)
    verdicts = {shape: _are_systems_own(group, filters) for shape, group in alike.items()}
    own = [each for each in unnamed if verdicts[each.shape]]
    read: dict[int, tuple[Table, str | None]] = {
        id(each.table): (_labelled(each), None) for each in unnamed if each.of_items
    }
    names = _names(own)
    for each, (system, task) in zip(own, names, strict=True):
        read[id(each.table)] = _long(each, system, filters), task
    if own:
        metrics = dict.fromkeys(read[id(each.table)][0].headers[1] for each in own)
        note = (
            f"Each file was taken as one system's scores in {listed(metrics)}. "
            f"The systems are {listed(dict.fromkeys(system for system, _ in names))}."
        )
        first = read[id(own[0].table)][0]
        read[id(own[0].table)] = dataclasses.replace(first, notes=(note, *first.notes)), names[0][1]
    return [read.get(id(table), (table, None)) for table in tables]


def _is_metric(header: str) -> bool:
    return bool(
        _METRIC.fullmatch(" ".join(re.findall(r"[^\W\d_]+", normalise(header[:60]).replace("f1", "score"))))
    )


def _unnamed(table: Table, filters: grid.Filters) -> _Unnamed | None:
    free = grid.free_columns(table, filters)
    if grid.find(table, grid.SYSTEM, free) is not None:
        return None
    about = [x for kind in _NAMES_AN_ITEM for x in free if kind.fullmatch(table.columns[x])]
    outputs = [x for x in free if _OUTPUT.fullmatch(table.columns[x])]
    row_id, text = grid.find(table, _ROW_IDS, free), grid.text_column(table, free)
    label, of_items = grid.find(table, grid.ITEM, free), True
    if label is None and text is not None and _NAMES_A_SYSTEM.fullmatch(table.columns[text]):
        return None
    # A column of systems has each name once.
    repeats = (
        text is not None
        and len(set(table.cells[text])) < len(table)
        and grid.find(table, grid.TASK, free) is None
    )
    if label is None and (text in (*about, *outputs) or (about and (text == row_id or repeats))):
        # Equal sentences can be different items, so a column that tells every row apart comes first.
        found = [x for x in (row_id, *about) if x is not None]
        found.sort(
            key=lambda x: (len(set(table.cells[x])) < len(table), table.columns[x] in ("idx", "index"))
        )
        if not found:
            raise StudyError(
                f"{table.path} has no column that tells its items apart. Add one named `item`, with the same "
                "ids for every system."
            )
        label = found[0]
    if label is None:
        label = grid.find(table, grid.TASK, free)
    if label is None:
        label, of_items = (
            (text, False) if row_id is None else (row_id, all(map(is_score, table.cells[row_id])))
        )
    if label is None or (not of_items and table.columns[label] == "index"):
        return None
    others = {label, row_id, *about, *outputs, grid.find(table, grid.TASK, free)}
    others |= {grid.find(table, (name,), free) for name in grid.REPEAT}
    numbers = grid.score_columns(table, [x for x in free if x not in others], [])
    return _Unnamed(table, label, of_items, numbers)


def _are_systems_own(group: Sequence[_Unnamed], filters: grid.Filters) -> bool:
    """`group` holds tables with the same columns. Raises StudyError where they could be read either way."""
    first, path = group[0], group[0].table.path
    if filters.metric or filters.systems_in_columns:
        return bool(filters.metric)
    rows = [set(each.table.cells[each.label]) for each in group]
    shared = any(2 * len(rows[0] & other) > min(len(rows[0]), len(other)) for other in rows[1:])
    header = first.table.headers[first.label]
    if not first.of_items:
        if not (first.metrics and shared):
            return False
        if first.table.columns[first.label] in _ROW_IDS:
            return True
        raise StudyError(
            f"{path} and the files like it do not say what {header or 'the first column'!r} holds. "
            "If it holds systems, name it `model`. If it holds items, and each file is one system's, name it `item`."
        )
    if len(first.metrics) == len(first.numbers) or (
        first.metrics and shared and len(group) >= len(first.numbers)
    ):
        return True
    # Tasks may well number their items alike, but they seldom outnumber the systems.
    counted = len({re.sub(r"\d+", "", name) for name in rows[0] if not is_summary(name)}) == 1
    if first.metrics or (shared and (len(group) >= len(first.numbers) or not counted)):
        columns = listed(first.table.headers[x] for x in first.numbers)
        raise StudyError(
            f"{path}: the columns {columns} could be systems or metrics. If each file is one system's, choose "
            "the metric with --metric COLUMN. If they are systems, add --systems-in-columns, and leave out "
            "any others with --ignore."
        )
    return False


def _labelled(each: _Unnamed) -> Table:
    """With the column that tells its items under a name that says so."""
    if each.table.columns[each.label] in (*grid.ITEM, *grid.TASK):
        return each.table
    columns = tuple("item" if x == each.label else name for x, name in enumerate(each.table.columns))
    return dataclasses.replace(each.table, columns=columns)


def _long(each: _Unnamed, system: str, filters: grid.Filters) -> Table:
    table, labels = _labelled(each), each.table.cells[each.label]
    score = grid.metric_column(each.table, each.numbers, filters)
    repeated = [name for name, times in Counter(labels).most_common(1) if times > 1]
    if repeated and table is not each.table and set(grid.REPEAT).isdisjoint(table.columns):
        raise StudyError(
            f"{table.where(labels.index(repeated[0]))}: {repeated[0][:60]!r} stands in several rows, so "
            f"{table.headers[each.label]!r} does not tell the items apart. Add a column `item`."
        )
    kept = [x for x, name in enumerate(table.columns) if name in (*grid.ITEM, *grid.TASK, *grid.REPEAT)]
    notes: list[str] = []
    table = grid.without_summaries(table, each.label, notes)
    return dataclasses.replace(
        table,
        columns=("model", "score", *(table.columns[x] for x in kept)),
        headers=("model", table.headers[score], *(table.headers[x] for x in kept)),
        cells=[[system] * len(table), table.cells[score], *(table.cells[x] for x in kept)],
        notes=(*table.notes, *notes),
    )


def _names(files: Sequence[_Unnamed]) -> list[tuple[str, str]]:
    """Each file's system and task, from the names of the files and of their folders."""
    if not files:
        return []
    paths = [each.table.path.resolve() for each in files]
    stems = [path.stem for path in paths]
    everywhere = set.intersection(*(set(path.parent.parts) for path in paths))
    folders = ["/".join(part for part in path.parent.parts if part not in everywhere) for path in paths]
    around = [part for part in paths[0].parent.parts if part in everywhere][-1]
    items = [frozenset(each.table.cells[each.label]) for each in files]
    if len(set(stems)) == 1 and len(files) > 1 and all(folders):
        options = [[(folder, stems[0]) for folder in folders]]
    elif len(set(folders)) == 1:
        options = [[(stem, around) for stem in stems]]
    elif len(set(folders)) == len(set(stems)) == len(files):
        # As in ash/ash_results.json, or ash/results_0302.json.
        rests = {
            re.sub(r"[\d\W_]+", "", bare(x).replace(bare(y), "")) for x, y in zip(stems, folders, strict=True)
        }
        by_folder = len(rests) == 1
        options = [[(name, around) for name in (folders if by_folder and all(folders) else stems)]]
    else:
        folders = [folder or around for folder in folders]
        options = [list(zip(folders, stems, strict=True)), list(zip(stems, folders, strict=True))]
    fitting = [names for names in options if _share_their_items(names, items)]
    if not fitting and sum(map(len, items)) == len(frozenset.union(*items)):
        # No item is shared, so these are the tasks of one system.
        alone = [list(zip(stems, folders, strict=True)), [(around, stem) for stem in stems]]
        fitting = [names for names in alone if len(set(names)) == len(names) and len(dict(names)) == 1]
    if len(fitting) != 1:
        raise StudyError(
            f"{listed(str(each.table.path)[-60:] for each in files[:4])}: each file holds one system's scores, but "
            "their names and items do not show which system and task. Give each task a folder, with a file "
            "named after each system and ids of its own, or add the columns `model` and `task`."
        )
    return fitting[0]


def _share_their_items(names: Sequence[tuple[str, str]], items: Sequence[frozenset[str]]) -> bool:
    """Whether each system has one file for a task, and each such file has items that another has too."""
    tasks = defaultdict(list)
    for (_, task), own in zip(names, items, strict=True):
        tasks[task].append(own)
    return len(set(names)) == len(names) and all(
        2 * len(own & fullest) > len(own)
        for sets in tasks.values()
        for fullest in [max(sets, key=len)]
        for own in sets
    )
