"""The order of a session: from what has been recorded, the step that comes next."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

from talkbooth.study.design.blocks import BreakBlock, QuestionnaireBlock
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import RECOGNITION, EntryQuestion
from talkbooth.study.lifecycle import participants
from talkbooth.study.record import events
from talkbooth.study.session import trial_flow
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps import headphones, pages, questionnaires, questions, sound_check, waiting
from talkbooth.study.session.steps.sequence import QuestionSequence, Screen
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
    if (
        settings.session.sound_check
        and context.study.uses_microphone
        and sound_check.PAGE not in progress.pages
    ):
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
        elif isinstance(block, QuestionnaireBlock):
            yield from () if block.after_each_system else questionnaires.due(context, number, block)
        else:
            heading = "practice_heading" if block.practice else "block_heading"
            yield from _page(context, f"block {number}", heading, block.instructions)
            yield from _trials(context, [each for each in progress.schedule if each.block == number])
    yield from _questions(context, "closing", lambda: _closing(context))
    yield events.SessionFinished(outcome="completed")


def _entry(context: SessionContext) -> Iterator[Due]:
    settings, progress = context.study.settings, context.progress
    if progress.slot is not None:
        return
    if settings.consent:
        # Consent is left before anything is recorded that it could be taken back for.
        yield from _questions(context, "consent given", lambda: _consent(context))
        if not progress.consent["take_part"]:
            yield events.SessionFinished(outcome="declined")
        if progress.consent.get("share_audio") and "share_audio" not in _consent_choices(context):
            yield events.Consented(choice="share_audio", granted=False)
    yield from _questions(context, "screening", lambda: _screening(context))
    if not all(_admits(context, question) for question in settings.screening):
        yield events.SessionFinished(outcome="screened_out")
    if settings.session.headphone_check and not any(progress.headphone_checks):
        if len(progress.headphone_checks) >= headphones.TRIES:
            yield events.SessionFinished(outcome="screened_out", reason="The headphone check was not passed.")
        yield from _page(
            context, "headphones", "headphone_check_heading", context.texts.prompt("headphone_check")
        )
        yield headphones.HeadphoneCheck(context)
    participants.enrol(context.study, context.record)
    yield None


def _consent_choices(context: SessionContext) -> list[events.ConsentChoice]:
    """Those that the answers so far leave to be asked."""
    choices, given = context.study.consent_choices, context.progress.consent
    if not given.get("take_part", True):
        return choices[:1]
    # Whoever has refused to have their voice kept, or their words passed on, is not asked to share it.
    refused = not all(given.get(each, True) for each in ("keep_audio", "quote", "share"))
    return [each for each in choices if not (refused and each == "share_audio")]


def _consent(context: SessionContext) -> Iterator[Screen]:
    assert context.study.settings.consent
    yield pages.screen(context, "consent", "consent_heading", context.study.settings.consent.information)
    for choice in _consent_choices(context):
        given = context.progress.consent.get(choice)
        answer = None if given is None else context.texts("yes" if given else "no")
        yield Screen(answer, functools.partial(pages.ConsentStep, context, choice))


def _admits(context: SessionContext, question: EntryQuestion) -> bool:
    """An open question does."""
    given = context.progress.answered.get(question.id)
    return question.accept is None or given is None or given.answer in question.accept


def _screening(context: SessionContext) -> Iterator[Screen]:
    """Nobody is asked more after an answer that rules them out."""
    for question in context.study.settings.screening:
        yield questions.screen_of(context, question)
        if not _admits(context, question):
            return


def _closing(context: SessionContext) -> Iterator[Screen]:
    yield from (questions.screen_of(context, question) for question in context.study.settings.closing)
    if context.study.settings.session.ask_recognition:
        unanswered = events.Answered(question=RECOGNITION, answer=None)
        asking = questions.Asking(context, context.texts.prompt("recognition"), False, unanswered)
        answers = {choice: {"answer": choice.value} for choice in pages.yes_or_no(context)}
        yield asking.screen(lambda each: questions.ChoiceQuestion(each, answers))


def _questions(context: SessionContext, name: str, screens: Callable[[], Iterator[Screen]]) -> Iterator[Due]:
    if name not in context.progress.pages and any(screens()):
        yield QuestionSequence(context, lambda: list(screens()), events.PagePassed(page=name))


def _page(
    context: SessionContext, name: str, heading: str, prompt: Prompt | None, seconds: int = 0
) -> Iterator[Due]:
    if prompt and name not in context.progress.pages:
        yield pages.PageStep(context, name, heading, prompt, seconds)


def _trials(context: SessionContext, block: Sequence[events.Assignment]) -> Iterator[Due]:
    for _, own in itertools.groupby(block, lambda each: each.systems):
        met = None
        for assignment in own:
            dialogue = TrialDialogue(context, assignment)
            if not dialogue.is_over:
                yield trial_flow.next_in(context, dialogue)
            if dialogue.state.skipped:
                continue
            met = dialogue
            if context.study.settings.blinding.reveal:
                key = "reveal" if assignment.system_b else "reveal_one"
                names = Prompt(text=context.texts(key, a=assignment.system_a, b=assignment.system_b))
                yield from _page(context, f"reveal {assignment.trial}", "reveal_heading", names)
        if met and met.assignment.system_b is None:
            yield from questionnaires.about(context, met, "a")
