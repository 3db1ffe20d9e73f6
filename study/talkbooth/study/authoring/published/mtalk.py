"""MTalk-Bench (arXiv 2508.18240): spoken dialogues, with a row for each question and for each model's reply."""

import re
from collections import defaultdict
from collections.abc import Iterator

from talkbooth.study.authoring.published.writer import PublishedSet, Row, SetWriter, UnfitError, text_of
from talkbooth.study.base.wording import slug

_DIMENSIONS = {"sem": "semantic", "para": "paralinguistic", "amb": "ambient"}
_QUESTION = "question"
_RUBRICS = ("rubric_prompt_general", "rubric_prompt_specific")

# By dimension and number, then by who speaks, then by turn. A clip that is unfit leaves why in its place.
Dialogues = dict[tuple[str, str], dict[str, dict[int, Row | UnfitError]]]


def _convert(name: str, rows: Iterator[Row], writer: SetWriter) -> None:
    """The rows come in any order, so their text is kept until the end. Their sound is not."""
    dialogues: Dialogues = defaultdict(lambda: defaultdict(dict))
    folders: dict[str, str] = {}
    for row in rows:
        kind, number, who = (text_of(row[each]) for each in ("type", "number", "source"))
        with writer.trying(name, f"{kind} {number}, {row['turn']}, {who}"):
            turn = re.fullmatch(r"(?:turn)?_?(\d{1,3})", text_of(row["turn"]))
            if kind not in _DIMENSIONS or not (turn and who and number):
                raise UnfitError("Its type, number, turn or source is not known.")
            dimension, clips = _DIMENSIONS[kind], dialogues[_DIMENSIONS[kind], number][who]
            if who != _QUESTION and who not in folders:
                folders[who] = f"replies/{len(folders) + 1}-{slug(who)}"
            try:
                if not (audio := writer.sound(folders.get(who, dimension), row["audio"])):
                    raise UnfitError("It has no sound.")
                prompts = {x: text_of(row.get(x)) for x in ("arena_prompt", *_RUBRICS) if who == _QUESTION}
                clips[int(turn[1])] = {"text": text_of(row.get("transcription")), "audio": audio, **prompts}
            except UnfitError as error:
                clips[int(turn[1])] = UnfitError(str(error))
    for (dimension, number), speakers in dialogues.items():
        benchmark, item = f"{name}-{dimension}", f"{dimension}-{number}"
        with writer.trying(benchmark, item):
            asked = speakers.pop(_QUESTION, {})
            turns = _whole(asked, max(asked, default=1))
            rubrics = [next(filter(None, (each[column] for each in turns)), "") for column in _RUBRICS]
            if not any(rubrics):
                raise UnfitError("It has no rubric.")
            to = writer.benchmark(benchmark, dimension)
            labels = {"dimension": dimension, "scenario": f"scene {number.partition('-')[0]}"}
            kept = [{key: x for key, x in each.items() if key not in _RUBRICS} | labels for each in turns]
            writer.add(to, item, kept, "rubrics", list(filter(None, rubrics)))
            for who, clips in speakers.items():
                with writer.trying(benchmark, f"{item}, the replies of {who}"):
                    replies = enumerate(_whole(clips, len(turns)), start=1)
                    writer.append(folders[who], [{"item": item, "turn": at, **each} for at, each in replies])
                    to.systems[who] = folders[who]


def _whole(clips: dict[int, Row | UnfitError], turns: int) -> list[Row]:
    found = []
    for turn in range(1, turns + 1):
        if isinstance(clip := clips.get(turn, UnfitError("It is missing.")), UnfitError):
            raise UnfitError(f"Turn {turn}: {clip}")
        found.append(clip)
    return found


MTALK = PublishedSet(
    name="mtalk",
    title="MTalk-Bench",
    repository="FreedomIntelligence/MTalk-Bench",
    licence="a research licence that its authors do not name. Its code is under Apache-2.0",
    about="Spoken dialogues with rubrics, and other models' recorded replies",
    layouts=[{"type", "number", "turn", "source", "audio"}],
    part_of=lambda _: "",
    convert=_convert,
)
