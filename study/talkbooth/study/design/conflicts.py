"""Where the tables of a study, each valid alone, do not fit each other or its files."""

import difflib
import itertools
from collections.abc import Iterator

from talkbooth.inference.systems.specs import SystemSpec
from talkbooth.inference.text.phrasing import count_words
from talkbooth.study.design import rubric
from talkbooth.study.design.blocks import PairBlock, QuestionnaireBlock, RatingBlock
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.study import Study
from talkbooth.study.design.texts import PLACEHOLDER, usual_texts
from talkbooth.study.design.toml_text import Fault
from talkbooth.study.design.tool_tasks import built_in_tasks


def in_the_file(study: Study) -> Iterator[Fault]:
    return itertools.chain(_text_problems(study), _task_problems(study), _questionnaire_problems(study))


def with_its_files(study: Study) -> Iterator[Fault]:
    return itertools.chain(_block_problems(study), _voice_problems(study), _unmet_demands(study))


def _text_problems(study: Study) -> Iterator[Fault]:
    for key, prompt in study.settings.texts.items():
        if key not in usual_texts():
            near = "".join(
                f" Did you mean {name}?" for name in difflib.get_close_matches(key, usual_texts(), n=1)
            )
            yield study.fault(("texts", key), f"no text has this name.{near} `talkbooth texts` lists them.")
        elif unknown := set(PLACEHOLDER.findall(prompt.text)) - set(PLACEHOLDER.findall(usual_texts()[key])):
            yield study.fault(
                ("texts", key), f"nothing fills {{{min(unknown)}}}. In English: {usual_texts()[key]}"
            )


def _task_problems(study: Study) -> Iterator[Fault]:
    settings = study.settings
    for index, task in enumerate(settings.tasks):
        for key, reason in task.problems(settings.language):
            yield study.fault(("tasks", index, *key), reason)
    known = dict.fromkeys([*(task.id for task in settings.tasks), *built_in_tasks()])
    for number, block in settings.trial_blocks.items():
        where = ("blocks", number - 1, "tool_tasks")
        for name in block.tool_tasks:
            if name not in known:
                yield study.fault(where, f"there is no task {name!r}. Choose from {', '.join(known)}.")
            elif settings.language != "en" and settings.tool_task(name) == built_in_tasks().get(name):
                yield study.fault(
                    where, f"the built-in task {name!r} is in English. Write your own in [[tasks]]."
                )
            elif number in settings.pair_blocks and len(settings.tool_task(name).cards) < 2:
                yield study.fault(where, f"{name!r} has one card. A pair needs two, for A and for B.")


def _questionnaire_problems(study: Study) -> Iterator[Fault]:
    settings = study.settings
    before = {n: number for number in settings.trial_blocks for n in settings.questionnaires_after(number)}
    for number, block in enumerate(settings.blocks, start=1):
        where = ("blocks", number - 1)
        if isinstance(block, RatingBlock) and not (block.scales or block.rubric or number in before.values()):
            yield study.fault(
                where, "asks nothing. Give it `scales`, rubric = true, or a questionnaire after each system."
            )
        if not isinstance(block, QuestionnaireBlock):
            continue
        if block.questionnaire not in (each.id for each in settings.questionnaires):
            yield study.fault(
                (*where, "questionnaire"),
                f"there is no questionnaire {block.questionnaire!r}. Add a [[questionnaires]] table with that id.",
            )
        met = settings.trial_blocks.get(before.get(number, 0))
        if block.after_each_system and (met is None or (isinstance(met, PairBlock) and not met.hands_free)):
            yield study.fault(
                (*where, "after_each_system"),
                "it must come right after a block in which systems are met one at a time: a rating block, or "
                "a hands-free one.",
            )


def _voice_problems(study: Study) -> Iterator[Fault]:
    settings, config = study.settings, study.systems_config
    if settings.compares_voices and settings.responses.mode == "text":
        yield study.fault(
            ("responses", "mode"), 'the study compares voices, so set it to "both" or "speech".'
        )
    if settings.responses.same_words:
        where, first = ("responses", "same_words"), settings.systems[0]
        if settings.hands_free:
            yield study.fault(
                where, "no two hands-free conversations have the same words. Remove one or the other."
            )
        if settings.blinding.timing == "natural":
            yield study.fault(where, 'only the first side would wait for the model. Set timing = "equal".')
        for index, system in enumerate(settings.systems):
            if config.speaks_for_itself(system):
                yield study.fault(
                    ("systems", index), "has a voice built in, so it cannot read another's words."
                )
            for key, value in system:
                if key not in ("name", "voice", "self_names") and dict(first).get(key) != value:
                    yield study.fault(
                        ("systems", index, key),
                        f"with same_words, systems differ only in their voice. Make this as it is for {first.name!r}.",
                    )
    if settings.reads_sentences:
        yield from _sentence_problems(study)


def _sentence_problems(study: Study) -> Iterator[Fault]:
    settings = study.settings
    for index, system in enumerate(settings.systems):
        if not (system.reads_aloud or system.replies_folder()):
            yield study.fault(
                ("systems", index),
                "would answer the sentences that a `reader` reads. Only recordings can meet one.",
            )
    for number, block in settings.trial_blocks.items():
        where = ("blocks", number - 1)
        if not block.items or block.item_voices:
            yield study.fault(where, "a `reader` needs a block with `items`, and no `item_voices`.")
        for item in study.items.get(number, {}).values():
            if len(item.turns) > 1 or not (text := item.turns[0].text):
                yield study.fault(where, f"item {item.id!r} must be one text, for a `reader` to read.")
            elif count_words(text) > settings.responses.max_words:
                yield study.fault(where, f"item {item.id!r} would be cut short. Raise `max_words`.")


def _block_problems(study: Study) -> Iterator[Fault]:
    scales = [scale.id for scale in study.settings.scales]
    for number, block in study.settings.trial_blocks.items():
        where, items = ("blocks", number - 1), list(study.items.get(number, {}).values())
        for item in items if not block.item_voices else ():
            if any(
                turn.lacks_sound and (turn.ambient or any(x.audio for x in turn.lines)) for turn in item.turns
            ):
                yield study.fault(
                    where, f"item {item.id!r} mixes sound with lines that have none. Set `item_voices`."
                )
        if block.hands_free and study.settings.responses.mode == "text":
            yield study.fault(
                where, 'is hands-free, so replies must be spoken. Under [responses], set mode = "both".'
            )
        if not isinstance(block, RatingBlock):
            continue
        for name in block.scales:
            if name not in scales:
                yield study.fault(where, f"there is no scale {name!r}. Add a [[scales]] table with that id.")
        rated: list[Item | None] = [*items] or [None]
        bare = [each for each in rated if not rubric.questions(study.settings, block, each)]
        if block.rubric and bare:
            whose = f" for item {bare[0].id!r}" if bare[0] else ""
            yield study.fault(where, f"the rubric has no criteria{whose}. Add `general` ones under [rubric].")


def _unmet_demands(study: Study) -> Iterator[Fault]:
    """Where the study asks more of a system than it can do."""
    responses = study.settings.responses
    for index, system in enumerate(study.settings.systems):
        where = ("systems", index)
        own_sound = study.systems_config.speaks_for_itself(system)
        if responses.mode != "text" and not (own_sound or system.adapted or system.voice or responses.voice):
            yield study.fault(
                where, f'{system.name!r} has no voice. Set `voice` under [responses], or mode = "text".'
            )
        if system.replies_folder():
            yield from (
                study.fault(where, f"{system.name!r} {gap}") for gap in _gaps(study, system, own_sound)
            )


def _gaps(study: Study, system: SystemSpec, own_sound: bool) -> Iterator[str]:
    for number, block in study.settings.trial_blocks.items():
        if block.hands_free:
            yield f"has only recorded replies, and block {number} is hands-free. Remove the one or the other."
        elif not block.items:
            yield f"has only recorded replies, and block {number} takes live questions. Give the block `items`."
    replies = study.replies[system.name]
    items = [item for each in study.items.values() for item in each.values()]
    asked = sorted({(item.id, turn) for item in items for turn in range(1, len(item.turns) + 1)})
    held = [key for key in asked if key in replies]
    needs_text = not own_sound or study.settings.responses.mode == "both"
    for keys, lack, fix in (
        (
            [key for key in asked if key not in replies],
            "no reply",
            f"Add rows to the table in {system.replies_folder()}",
        ),
        (
            [key for key in held if own_sound and not replies[key].audio],
            "no sound",
            "Add it, or set own_voice = false to have every reply read by the study's voice",
        ),
        (
            [key for key in held if needs_text and not replies[key].text],
            "no text",
            'Add a `text` column, or play the recordings alone with mode = "speech"',
        ),
    ):
        if keys:
            more = f" and {len(keys) - 5} more" if len(keys) > 5 else ""
            names = ", ".join(
                f"{item!r} (turn {turn})" if turn > 1 else repr(item) for item, turn in keys[:5]
            )
            yield f"has {lack} for item {names}{more}. {fix}."
