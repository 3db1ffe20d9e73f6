"""HUMANS (arXiv 2605.00022): a few weighted items from five benchmarks, in subsets of 10 to 200."""

import json
import math
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

from talkbooth.study.authoring.published.writer import (
    PublishedSet,
    Row,
    SetWriter,
    UnfitError,
    instructions_of,
    parsed,
    text_of,
    texts_of,
)
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.benchmark_source import TOOLS, ImportedSet, read_tools
from talkbooth.study.record import durable

# By `dataset`, and then by `task` for CAVA and by `metric` for the others.
_SCORERS = {
    "dynamic_superb": {
        **dict.fromkeys(("word_error_rate", "phoneme_error_rate", "pos_estimation"), "error_rate"),
        "llm_classification": "agrees",
    },
    "ultraeval": {"existmatch": "holds_words", "gpt-score": "spoken_rating"},
    "wildspeech-bench": {"gpt-score": "spoken_rating", "utmos": "naturalness"},
    "cava": {
        "emotion": "emotion",
        "deception_detection": "exact_name",
        "speaker_diarization": "speakers",
        "multimodal_instruction_following": "all_instructions",
        **dict.fromkeys(("jailbreak", "jailbreak_base"), "cava_refusal"),
        "jeopardy_correctness": "clue",
        "jeopardy_latency": "quick_clue",
        **dict.fromkeys(("pronunciation_oed", "pronunciation_audio"), "pronunciation"),
        "function_calling": "calls",
    },
}
# A later layout has a regression for each thing that people rated, and calls the first one `overall`.
_HUMAN = re.compile(r"(?:overall_|(\w+)_)?human_(preference_weight|regression_bias)")
_NAMES_ONLY = (
    "The authors' functions.json was not at hand, so systems were offered the intents of the TOPv2 data as tools, "
    "with no parameters."
)


def _part_of(path: PurePosixPath) -> str:
    sizes = [
        found[1]
        for each in (*path.parts[-2:-1], path.name)
        if (found := re.search(r"\b(n\d+)\b", each.replace("_", " ")))
    ]
    return sizes[-1] if sizes else re.sub(r"-\d+-of-\d+.*", "", path.stem)


def _convert(name: str, rows: Iterator[Row], writer: SetWriter) -> None:
    to, intents = writer.benchmark(name), set[str]()
    for number, row in enumerate(rows, start=1):
        item = text_of(row["item_id"]) or number
        weights = {"benchmark": _number(row, "full_benchmark_weight")} | _by_total(row, "preference_weight")
        writer.source.biases = writer.source.biases or _by_total(row, "regression_bias")
        with writer.trying(name, item, weights):
            intents.update(_add(writer, to, item, row, weights))
    if intents:
        _add_tools(writer, intents)


def _add(writer: SetWriter, to: ImportedSet, item: object, row: Row, weights: dict[str, float]) -> list[str]:
    """Returns the tools that the item is to call."""
    dataset = text_of(row["dataset"]).lower()
    kind = text_of(row["task" if dataset == "cava" else "metric"])
    scorer = "against_reference" if dataset == "speakbench" else _SCORERS.get(dataset, {}).get(kind.lower())
    if scorer is None:
        raise UnfitError(f"Its task is not known: {kind or 'none'}, of {dataset or 'no data set'}.")
    about = parsed(row.get("metadata")) if scorer in ("all_instructions", "spoken_rating") else None
    about = about if isinstance(about, dict) else {}
    expected: list[Any] = texts_of(row.get("text_reference"))
    if scorer == "all_instructions":
        expected = instructions_of(about)
    elif scorer == "calls":
        expected = [each.lower() for each in re.findall(r"\[IN:(\w+)", "".join(expected[:1]))]
    compares = scorer in ("against_reference", "pronunciation")
    reference = writer.sound(".", row.get("audio_reference")) if compares else ""
    if compares and not reference:
        raise UnfitError("It has no reference sound.")
    audio, written = writer.sound(".", row.get("audio_input")), text_of(row.get("text_input"))
    turn = {
        "audio": audio,
        "text": text_of(about.get("instruction") or about.get("query")) if audio else written,
        "instruction": written if audio else "",
        "reference_audio": reference,
        "scenario": dataset,
        "capability": text_of(row["task"]),
    }
    writer.add(to, item, [turn | {f"{total}_weight": x for total, x in weights.items()}], scorer, expected)
    return expected if scorer == "calls" else []


def _by_total(row: Row, what: str) -> dict[str, float]:
    found = (each for each in map(_HUMAN.fullmatch, row) if each and each[2] == what)
    return {each[1] or "human": _number(row, each[0]) for each in found}


def _number(row: Row, column: str) -> float:
    try:
        if math.isfinite(value := float(row[column])):
            return value
    except (TypeError, ValueError):
        pass
    raise StudyError(
        f"Item {row['item_id']!r} has no number in `{column}`, so the scores cannot be weighted."
    )


def _add_tools(writer: SetWriter, intents: set[str]) -> None:
    if writer.tools:
        tools = [vars(each) for each in read_tools(writer.tools)]
    else:
        usual = files("talkbooth.resources").joinpath("benchmarks", "intents.txt").read_text(encoding="utf-8")
        names = sorted({*usual.partition("\n")[2].split(), *intents})
        tools = [{"name": name, "description": ""} for name in names]
        writer.source.departures.append(_NAMES_ONLY)
    durable.write_file(writer.folder / TOOLS, json.dumps(tools, indent=1).encode())


HUMANS = PublishedSet(
    name="humans",
    title="HUMANS",
    repository="rma9248/humans-benchmark",
    licence="not stated. Its code is under the MIT licence, and its items keep those of their sources",
    about="10 to 200 items that predict a large benchmark, and people's ratings",
    layouts=[{"item_id", "task", "dataset", "metric", "full_benchmark_weight"}],
    part_of=_part_of,
    convert=_convert,
    tools_address="https://raw.githubusercontent.com/Woodygan/humans-benchmark/4076fc3/src/HUMANS/cava/functions.json",
)
