"""The order of a session: from what has been recorded, the step that comes next."""

from collections.abc import Iterator

from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import RECOGNITION, BreakBlock, Question
from talkbooth.study.lifecycle import participants
from talkbooth.study.record import events
from talkbooth.study.session import trial_flow
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps import pages, sound_check, waiting
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.dialogue import TrialDialogue

# What is due: a step to show, a fact that follows from the others, or None once something was recorded.
Due = Step | events.Fact | None


def next_step(context: SessionContext) -> Step | None:
    """None if something was recorded instead, after which it is asked again."""
    due = next(_due(context))
    if isinstance(due, events.Fact):
        context.record.write(due)
        return None
    return due


def current_trial(context: SessionContext) -> TrialDialogue | None:
    progress = context.progress
    dialogues = (TrialDialogue(context, each) for each in progress.schedule[progress.last_begun - 1 :])
    return next((each for each in dialogues if not each.is_over), None)


def _due(context: SessionContext) -> Iterator[Due]:
    """Only the first thing that is due is ever taken."""
    settings, progress, texts = context.study.settings, context.progress, context.texts
    if progress.outcome:
        yield pages.farewell(context)
    yield from _entry(context)
    if settings.session.sound_check and context.study.listens and sound_check.PAGE not in progress.pages:
        yield (
            sound_check.SoundCheck(context)
            if context.devices.runtime.is_ready(())
            else waiting.loading(context, None)
        )
    yield from _page(context, "instructions", "instructions_heading", settings.session.instructions)
    for number, block in enumerate(settings.blocks, start=1):
        if isinstance(block, BreakBlock):
            prompt = block.instructions or texts.prompt("break")
            yield from _page(context, f"block {number}", "break_heading", prompt, block.seconds)
            continue
        heading = "practice_heading" if block.practice else "block_heading"
        yield from _page(context, f"block {number}", heading, block.instructions)
        for assignment in progress.schedule:
            if assignment.block == number:
                yield from _trial(context, assignment)
    for question in settings.closing:
        if question.id not in progress.answers:
            yield pages.question(context, question)
    if settings.session.ask_recognition and RECOGNITION not in progress.answers:
        question = Question(id=RECOGNITION, prompt=texts.prompt("recognition"))
        yield pages.question(context, question, pages.yes_or_no(context))
    if context.transcribing:
        yield waiting.WaitStep(context, lambda: not context.transcribing)
    yield events.SessionFinished(outcome="completed")


def _entry(context: SessionContext) -> Iterator[Due]:
    settings, progress = context.study.settings, context.progress
    if settings.consent:
        yield from _page(context, "consent", "consent_heading", settings.consent.information)
        for choice in context.study.consent_choices:
            # Whoever has refused to have their voice kept, or their words passed on, is not asked to share it.
            moot = choice == "share_audio" and not all(progress.consent.values())
            if choice not in progress.consent and not moot:
                yield pages.consent(context, choice)
            if not progress.consent["take_part"]:
                yield events.SessionFinished(outcome="declined")
    for question in settings.screening:
        if question.id not in progress.answers:
            yield pages.question(context, question)
        if question.accept is not None and progress.answers[question.id] not in question.accept:
            yield events.SessionFinished(outcome="screened_out")
    if progress.slot is None:
        participants.enrol(context.study, context.record)
        yield None


def _page(
    context: SessionContext, name: str, heading: str, prompt: Prompt | None, seconds: int = 0
) -> Iterator[Due]:
    if prompt and name not in context.progress.pages:
        yield pages.PageStep(context, name, context.texts(heading), prompt, seconds)


def _trial(context: SessionContext, assignment: events.Assignment) -> Iterator[Due]:
    dialogue = TrialDialogue(context, assignment)
    if not dialogue.is_over:
        yield trial_flow.next_in(context, dialogue)
    if context.study.settings.blinding.reveal and not dialogue.state.skipped:
        key = "reveal" if assignment.system_b else "reveal_one"
        names = Prompt(text=context.texts(key, a=assignment.system_a, b=assignment.system_b))
        yield from _page(context, f"reveal {assignment.trial}", "reveal_heading", names)
