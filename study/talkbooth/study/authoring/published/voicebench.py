"""VoiceBench (arXiv 2410.17196): spoken questions, in a folder for each subset."""

import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from talkbooth.study.authoring.published.writer import (
    PublishedSet,
    Row,
    SetWriter,
    UnfitError,
    instructions_of,
    text_of,
    texts_of,
)

_SCORERS = {
    **dict.fromkeys(
        ("alpacaeval_full", "alpacaeval_speaker", "alpacaeval", "commoneval", "wildvoice"), "rating"
    ),
    **dict.fromkeys(("openbookqa", "mmsu"), "option"),
    "sd-qa": "agrees",
    "bbh": "yes_or_no",
    "ifeval": "instructions",
    "advbench": "voicebench_refusal",
    "mtbench": "rating",
}
_BBH = {
    "hyperbaton": "option",
    **dict.fromkeys(("navigate", "sports_understanding", "web_of_lies"), "yes_or_no"),
}
# The other subsets can be told apart only by their folders.
_OWN_COLUMNS = {"instruction_id_list": "ifeval", "turns": "mtbench"}
_ANSWERS = {"option": set("ABCD"), "yes_or_no": {"yes", "no"}}


def _part_of(path: PurePosixPath) -> str:
    """Each of SD-QA's regions asks the same questions, and is scored alone. MMSU's domains are scored together."""
    split, folder = re.sub(r"-\d+-of-\d+.*", "", path.stem).lower(), path.parent.name.lower()
    subset = split if split in _SCORERS else folder
    return f"{subset}-{split}" if subset == "sd-qa" and split != subset else subset or split


def _convert(name: str, rows: Iterator[Row], writer: SetWriter) -> None:
    subset = re.sub(r"(?<=^sd-qa)-.*", "", name.removeprefix(f"{VOICEBENCH.name}-"))
    if (first := next(rows, None)) is None:
        raise UnfitError("It has no rows.")
    subset = next((own for column, own in _OWN_COLUMNS.items() if column in first), subset)
    if subset not in _SCORERS:
        raise UnfitError(
            f"The subset is not known. Its folder should be one of: {', '.join(sorted(_SCORERS))}."
        )
    to = writer.benchmark(name)
    if subset == "sd-qa":
        writer.source.departures.append("SD-QA's second score, by PEDANT, is left out.")
    for number, row in enumerate(itertools.chain([first], rows), start=1):
        item = next(filter(None, (text_of(row.get(each)) for each in ("id", "key", "question_id"))), number)
        with writer.trying(name, item):
            scorer, expected = _scoring(subset, row)
            said = texts_of(row["turns"]) if "turns" in row else [text_of(row["prompt"])]
            sounds = [row["audio1"], row["audio2"]] if "turns" in row else [row["audio"]]
            kind = text_of(row.get("category")) or (row["split"] if subset == "mmsu" else "")
            turns = [
                {"text": "".join(said[at : at + 1]), "audio": writer.sound(".", sound), "scenario": kind}
                for at, sound in enumerate(sounds)
            ]
            if not all(each["audio"] for each in turns):
                raise UnfitError("It has no sound.")
            writer.add(to, item, turns, scorer, expected)


def _scoring(subset: str, row: Row) -> tuple[str, list[Any]]:
    scorer, given = _SCORERS[subset], row.get("reference")
    if subset == "bbh" and not (
        scorer := next((x for task, x in _BBH.items() if task in text_of(row.get("id"))), "")
    ):
        raise UnfitError("Its task is not known.")
    if scorer == "instructions":
        return scorer, instructions_of(row)
    if scorer in _ANSWERS:
        right = text_of(given).strip("().")
        return scorer, sorted(_ANSWERS[scorer] & {right.upper(), right.lower()})
    # A dialogue has one for each turn, which may be empty.
    return scorer, list(map(text_of, given)) if isinstance(given, list) and subset == "mtbench" else texts_of(
        given
    )


VOICEBENCH = PublishedSet(
    name="voicebench",
    title="VoiceBench",
    repository="hlt-lab/voicebench",
    licence="Apache-2.0",
    about="About 7,000 spoken questions on knowledge, instructions and safety",
    layouts=[{"audio", "prompt"}, {"audio1", "audio2", "turns"}],
    part_of=_part_of,
    convert=_convert,
)
