"""Embeddings of what the items say and how they sound, from their item sets."""

from collections.abc import Collection, Sequence
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.sound import SPEECH_RATE, join, resample
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.ranking.scores import ItemScores
from talkbooth.ranking.subsets.acoustic import spectral_statistics, standardised
from talkbooth.ranking.subsets.training import Embeddings
from talkbooth.resources.progress import Progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed, pair_up
from talkbooth.study.design.dialogues import Line, read_items


def embed_items(
    scores: ItemScores,
    folders: Sequence[Path],
    wanted: Collection[str],
    method: str,
    embedder: str,
    progress: Progress,
) -> tuple[Embeddings, list[str]]:
    """The embeddings that the `wanted` methods can use, and warnings. Lacking what `method` needs is an error."""
    if not folders and method in ("text", "acoustic", "combined"):
        raise StudyError(
            f"The method {method} needs the items themselves. Name their folder with --item-set."
        )
    if not folders:
        return {}, []
    lines = _lines(scores, folders)
    warnings: list[str] = []

    def usable(kind: str, what: str, present: list[bool]) -> bool:
        if not {kind, "combined"} & set(wanted):
            return False
        if lacking := [scores.label(x) for x, has in zip(scores.items, present, strict=True) if not has]:
            words = f"There are no {kind} embeddings, since these items have no {what}: {listed(lacking)}."
            if method == kind:
                raise StudyError(f"{words} Add it, or use another method.")
            warnings.append(words)
        return not lacking

    found: Embeddings = {}
    if usable("text", "text", [all(line.text for line in item) for item in lines]):
        texts = [" ".join(line.text or "" for line in item) for item in lines]
        try:
            found["text"] = embed_texts(texts, model=embedder, progress=progress)
        except ModelError as error:
            if method in ("text", "combined"):
                raise
            warnings.append("There are no text embeddings. " + " ".join(str(error).splitlines()))
    if usable("acoustic", "sound", [all(line.audio for line in item) for item in lines]):
        rows = []
        for item in lines:
            sound = resample(join([read_sound(line.audio) for line in item if line.audio]), SPEECH_RATE)
            rows.append(spectral_statistics(sound.samples.astype(float), SPEECH_RATE))
            progress("Sounds measured", len(rows), len(lines))
        found["acoustic"] = standardised(rows)
    if method == "combined" and not found:
        raise StudyError("\n".join([*warnings, "The method combined needs one or the other."]))
    return found, warnings


def _lines(scores: ItemScores, folders: Sequence[Path]) -> list[list[Line]]:
    """Each item's lines. A task has the folder of its name, or the only one."""
    by_name = {folder.resolve().name: folder for folder in folders}
    homes = pair_up(scores.tasks, by_name)
    if len(folders) == 1 and len({item.name for item in scores.items}) == len(scores.items):
        homes = dict.fromkeys(scores.tasks, next(iter(by_name)))
    if homeless := [task for task in scores.tasks if task not in homes]:
        raise StudyError(
            f"Give an --item-set for each task, in a folder of its name. None is for {listed(homeless)}."
        )
    sets = {name: read_items(by_name[name]) for name in dict.fromkeys(homes.values())}
    if absent := [item for item in scores.items if item.name not in sets[homes[item.task]]]:
        raise StudyError(
            f"{by_name[homes[absent[0].task]]} lacks items that have scores: {listed(map(scores.label, absent))}. "
            "Use the same ids in both."
        )
    found = (sets[homes[item.task]][item.name] for item in scores.items)
    return [[line for turn in item.turns for line in turn.lines] for item in found]
