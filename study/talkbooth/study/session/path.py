"""The participant's path: from what has been recorded, the step that comes next."""

from collections.abc import Iterator

from talkbooth.study import participants
from talkbooth.study.design.settings import RECOGNITION, BreakBlock, Prompt, Question
from talkbooth.study.record import events
from talkbooth.study.session import trial_path
from talkbooth.study.session.stage import Stage
from talkbooth.study.session.steps import pages, sound_check, waiting
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.dialogue import Dialogue

# What is due: a step to show, a fact that follows from the others, or None once something was recorded.
Due = Step | events.Fact | None


def next_step(stage: Stage) -> Step | None:
    """None if something was recorded instead, after which the path is walked again."""
    due = next(_path(stage))
    if isinstance(due, events.Fact):
        stage.record.write(due)
        return None
    return due


def current_trial(stage: Stage) -> Dialogue | None:
    # Trials are taken in order, so all before the last one that was begun are over.
    begun = max((number for number, state in stage.progress.trials.items() if state.attempt), default=1)
    dialogues = (Dialogue(stage, each) for each in stage.progress.schedule[begun - 1 :])
    return next((each for each in dialogues if not each.is_over), None)


def _path(stage: Stage) -> Iterator[Due]:
    """Only the first thing that is due is ever taken."""
    settings, progress, texts = stage.study.settings, stage.progress, stage.texts
    if progress.outcome:
        yield pages.farewell(stage)
    yield from _entry(stage)
    if settings.session.sound_check and stage.study.listens and sound_check.PAGE not in progress.pages:
        yield (
            sound_check.SoundCheck(stage) if stage.booth.lineup.is_ready(()) else waiting.loading(stage, None)
        )
    yield from _page(stage, "instructions", "instructions_heading", settings.session.instructions)
    for number, block in enumerate(settings.blocks, start=1):
        if isinstance(block, BreakBlock):
            prompt = block.instructions or texts.prompt("break")
            yield from _page(stage, f"block {number}", "break_heading", prompt, block.seconds)
            continue
        heading = "practice_heading" if block.practice else "block_heading"
        yield from _page(stage, f"block {number}", heading, block.instructions)
        for assignment in progress.schedule:
            if assignment.block == number:
                yield from _trial(stage, assignment)
    for question in settings.closing:
        if question.id not in progress.answers:
            yield pages.question(stage, question)
    if settings.session.ask_recognition and RECOGNITION not in progress.answers:
        question = Question(id=RECOGNITION, prompt=texts.prompt("recognition"))
        yield pages.question(stage, question, pages.yes_or_no(stage))
    if stage.transcribing:
        yield waiting.Wait(stage, lambda: not stage.transcribing)
    yield events.SessionFinished(outcome="completed")


def _entry(stage: Stage) -> Iterator[Due]:
    settings, progress = stage.study.settings, stage.progress
    if settings.consent:
        yield from _page(stage, "consent", "consent_heading", settings.consent.information)
        for choice in stage.study.consent_choices:
            if choice not in progress.consent:
                yield pages.consent(stage, choice)
            if not progress.consent["take_part"]:
                yield events.SessionFinished(outcome="declined")
    for question in settings.screening:
        if question.id not in progress.answers:
            yield pages.question(stage, question)
        if question.accept is not None and progress.answers[question.id] not in question.accept:
            yield events.SessionFinished(outcome="screened_out")
    if progress.slot is None:
        participants.enrol(stage.study, stage.record)
        yield None


def _page(stage: Stage, name: str, heading: str, prompt: Prompt | None, seconds: int = 0) -> Iterator[Due]:
    if prompt and name not in stage.progress.pages:
        yield pages.Page(stage, name, stage.texts(heading), prompt, seconds)


def _trial(stage: Stage, assignment: events.Assignment) -> Iterator[Due]:
    dialogue = Dialogue(stage, assignment)
    if not dialogue.is_over:
        yield trial_path.next_in(stage, dialogue)
    if stage.study.settings.blinding.reveal and not dialogue.state.skipped:
        key = "reveal" if assignment.system_b else "reveal_one"
        names = Prompt(text=stage.texts(key, a=assignment.system_a, b=assignment.system_b))
        yield from _page(stage, f"reveal {assignment.trial}", "reveal_heading", names)
