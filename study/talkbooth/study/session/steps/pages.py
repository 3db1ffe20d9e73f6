"""Steps that are read and answered: pages and consent."""

import dataclasses
import math

from talkbooth.study.design.prompt import Prompt
from talkbooth.study.record import events
from talkbooth.study.session.commands import CONTINUE, Choose, Command, Replay
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.sequence import Screen
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.views import Choice, View


class FormStep(Step):
    """A prompt, played if it has a recording, with choices."""

    is_page = True

    def __init__(self, context: SessionContext, view: View, prompt: Prompt) -> None:
        super().__init__(context)
        self.recording = context.recording_of(prompt)
        notice = context.take_notice()
        self._view = dataclasses.replace(
            view, notice=context.texts(notice) if notice else "", has_recording=self.recording is not None
        )
        context.say(context.recording_for(notice), self.recording)

    def view(self) -> View:
        return self._view

    def handle(self, command: Command) -> None:
        view = self.view()
        offered = [each.value for each in (*view.choices, *(x for row in view.rows for x in row.points))]
        offered += [CONTINUE] if view.onward else []
        match command:
            case Replay():
                self.context.say(self.recording)
            case Choose() if view.enabled and command.value in offered:
                self.answer(command)

    def answer(self, command: Choose) -> None:
        return


class PageStep(FormStep):
    """Something to read, for at least `seconds`. `heading` is the key of a text."""

    def __init__(
        self, context: SessionContext, name: str, heading: str, prompt: Prompt, seconds: int = 0
    ) -> None:
        choices = (Choice(CONTINUE, context.texts("continue")),)
        view = View(f"page {name}", "page", heading=context.texts(heading), body=prompt.text, choices=choices)
        super().__init__(context, view, prompt)
        self._name, self._until = name, context.devices.clock() + seconds

    def view(self) -> View:
        left = math.ceil(self._until - self.context.devices.clock())
        if left <= 0:
            return self._view
        return dataclasses.replace(
            self._view, enabled=False, prompt=self.context.texts("break_wait", seconds=left)
        )

    def answer(self, command: Choose) -> None:
        if self._name not in self.context.progress.pages:
            self.context.record.write(events.PagePassed(page=self._name))
        self.over = True


def screen(context: SessionContext, name: str, heading: str, prompt: Prompt) -> Screen:
    """A page that can be gone back to."""
    return Screen(
        "" if name in context.progress.pages else None, lambda: PageStep(context, name, heading, prompt)
    )


def yes_or_no(context: SessionContext) -> tuple[Choice, ...]:
    return Choice("yes", context.texts("yes")), Choice("no", context.texts("no"))


class ConsentStep(FormStep):
    one_key = True

    def __init__(self, context: SessionContext, choice: events.ConsentChoice) -> None:
        prompt = context.texts.prompt(f"consent_{choice}")
        oral = context.texts("consent_oral") if context.progress.started.witness else ""
        is_open = context.study.settings.hands_free and choice in (
            "take_part",
            "keep_audio",
            "send_to_server",
        )
        body = "\n\n".join(filter(None, (context.texts("consent_open_microphone") if is_open else "", oral)))
        view = View(
            f"consent {choice}", "consent", heading=prompt.text, body=body, choices=yes_or_no(context)
        )
        super().__init__(context, view, prompt)
        self._choice, self._oral = choice, bool(oral)

    def view(self) -> View:
        given = self.context.progress.consent.get(self._choice)
        return dataclasses.replace(self._view, chosen=() if given is None else ("yes" if given else "no",))

    def answer(self, command: Choose) -> None:
        consent, granted = self.context.progress.consent, command.value == "yes"
        if consent.get(self._choice) != granted:
            fact = events.Consented(
                choice=self._choice, granted=granted, assisted=command.assisted or self._oral
            )
            self.context.answer(fact, replaces=self._choice in consent)
        self.over = True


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
    return FormStep(context, view, prompt)
