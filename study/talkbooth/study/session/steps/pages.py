"""Steps that are read and answered: pages, consent and questionnaires."""

import dataclasses
import math
from collections.abc import Callable, Sequence

from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import Question
from talkbooth.study.record import events
from talkbooth.study.session.commands import CONTINUE, SKIP, Choose, Command, Replay, Type
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.views import Choice, View


class FormStep(Step):
    """A prompt, played if it has a recording, whose answer becomes one fact."""

    def __init__(
        self,
        context: SessionContext,
        view: View,
        prompt: Prompt,
        fact: Callable[[Choose], events.Fact | None],
    ) -> None:
        super().__init__(context)
        self._recording = context.recording_of(prompt)
        notice = context.take_notice()
        self._view = dataclasses.replace(
            view, notice=context.texts(notice) if notice else "", has_recording=self._recording is not None
        )
        self._fact = fact
        context.say(context.recording_for(notice), self._recording)

    def view(self) -> View:
        return self._view

    def handle(self, command: Command) -> None:
        view = self.view()
        match command:
            case Replay():
                self.context.say(self._recording)
            case Choose() if view.enabled and command.value in (choice.value for choice in view.choices):
                self._answer(command)

    def _answer(self, command: Choose) -> None:
        if fact := self._fact(command):
            self.context.drafts.pop(self._view.screen, None)
            self.context.record.write(fact)
            self.over = True


class PageStep(FormStep):
    """Something to read, for at least `seconds`."""

    def __init__(
        self, context: SessionContext, name: str, heading: str, prompt: Prompt, seconds: int = 0
    ) -> None:
        choices = (Choice(CONTINUE, context.texts("continue")),)
        view = View(f"page {name}", "page", heading=heading, body=prompt.text, choices=choices)
        super().__init__(context, view, prompt, lambda _: events.PagePassed(page=name))
        self._until = context.devices.clock() + seconds

    def view(self) -> View:
        left = math.ceil(self._until - self.context.devices.clock())
        if left <= 0:
            return self._view
        return dataclasses.replace(
            self._view, enabled=False, prompt=self.context.texts("break_wait", seconds=left)
        )


def yes_or_no(context: SessionContext) -> tuple[Choice, ...]:
    return Choice("yes", context.texts("yes")), Choice("no", context.texts("no"))


def consent(context: SessionContext, choice: events.ConsentChoice) -> Step:
    prompt = context.texts.prompt(f"consent_{choice}")
    oral = context.texts("consent_oral") if context.progress.started.witness else ""
    is_open = context.study.settings.hands_free and choice in ("take_part", "keep_audio", "send_to_server")
    body = "\n\n".join(filter(None, (context.texts("consent_open_microphone") if is_open else "", oral)))
    view = View(f"consent {choice}", "consent", heading=prompt.text, body=body, choices=yes_or_no(context))

    def fact(command: Choose) -> events.Fact:
        assisted = command.assisted or bool(oral)
        return events.Consented(choice=choice, granted=command.value == "yes", assisted=assisted)

    return FormStep(context, view, prompt, fact)


def question(context: SessionContext, asked: Question, choices: Sequence[Choice] = ()) -> Step:
    """`choices` stand in for the question's own where they are stored under other words than are shown."""
    if not asked.choices and not choices:
        return TypedQuestion(context, asked)
    choices = choices or [Choice(f"choice {label}", label) for label in asked.choices]
    skip = [Choice(SKIP, context.texts("skip"))] if asked.optional else []
    view = View(f"question {asked.id}", "question", heading=asked.prompt.text, choices=(*choices, *skip))

    def fact(command: Choose) -> events.Fact:
        answer = None if command.value == SKIP else command.value.removeprefix("choice ")
        return events.Answered(question=asked.id, answer=answer, assisted=command.assisted)

    return FormStep(context, view, asked.prompt, fact)


class TypedQuestion(FormStep):
    def __init__(self, context: SessionContext, asked: Question) -> None:
        texts = context.texts
        choices = (
            Choice(CONTINUE, texts("continue")),
            *([Choice(SKIP, texts("skip"))] if asked.optional else []),
        )
        screen = f"question {asked.id}"
        view = View(
            screen, "question", heading=asked.prompt.text, field=texts("answer_field"), choices=choices
        )
        super().__init__(context, view, asked.prompt, self._answered)
        self._asked = asked

    def view(self) -> View:
        return dataclasses.replace(self._view, typed=self.context.drafts.get(self._view.screen, ""))

    def handle(self, command: Command) -> None:
        if isinstance(command, Type):
            self.context.drafts[self._view.screen] = command.text
        super().handle(command)

    def interrupt(self, *, closing: bool) -> None:
        if closing and self.view().typed.strip():
            self._answer(Choose(self._view.screen, CONTINUE))

    def _answered(self, command: Choose) -> events.Fact | None:
        text = self.view().typed.strip() if command.value == CONTINUE else ""
        if not text and not self._asked.optional:
            return None
        return events.Answered(question=self._asked.id, answer=text or None, assisted=command.assisted)


def farewell(context: SessionContext) -> Step:
    texts, settings = context.texts, context.study.settings
    took_part = context.progress.slot is not None
    if took_part and settings.session.debrief:
        prompt = settings.session.debrief
    else:
        prompt = texts.prompt("finished" if context.progress.outcome == "completed" else "not_needed")
    view = View("farewell", "finished", heading=texts("finished_heading"), body=prompt.text)
    if settings.consent or settings.consent_outside or settings.session.debrief:
        view = dataclasses.replace(
            view, prompt=texts("withdrawal"), code=context.progress.started.withdrawal_code
        )
    return FormStep(context, view, prompt, lambda _: None)
