"""Questions that follow each other, among which the participant can go back until they leave the last."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from talkbooth.study.record import events
from talkbooth.study.session.commands import BACK, CONTINUE, Choose, Command
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.views import View

# A longer answer does not fit the button that leads back to it.
LONGEST_QUOTED = 30


@dataclass(frozen=True)
class Screen:
    """`answer` is None while the question is open, and empty if it has no words to be quoted by."""

    answer: str | None
    step: Callable[[], Step]


class QuestionSequence(Step):
    """Each answer is recorded as it is given. A key that answers also moves on, except on the last screen.

    `screens` can depend on the answers. `left` is recorded on leaving, unless the last answer itself says so.
    """

    def __init__(
        self, context: SessionContext, screens: Callable[[], Sequence[Screen]], left: events.Fact | None
    ) -> None:
        super().__init__(context)
        self._list, self._left = screens, left
        self._screens = screens()
        unanswered = (at for at, each in enumerate(self._screens) if each.answer is None)
        self._show(next(unanswered, len(self._screens) - 1))

    def view(self) -> View:
        view, texts = self._step.view(), self.context.texts
        if self._at and view.enabled:
            answer = self._screens[self._at - 1].answer
            quoted = answer and len(answer) <= LONGEST_QUOTED
            view = dataclasses.replace(
                view, back=texts("change", answer=answer) if quoted else texts("go_back")
            )
        if self._step.one_key and (self._is_answered or self._is_last):
            view = dataclasses.replace(view, onward=self._is_answered)
        return view

    def handle(self, command: Command) -> None:
        match command:
            case Choose(value=value) if value == BACK:
                if self.view().back:
                    self._step.interrupt(closing=False)
                    self._show(self._at - 1)
            case Choose(value=value) if value == CONTINUE and self._step.one_key:
                if self._is_answered:
                    self._go_on()
            case _:
                self._step.handle(command)
                self._follow()

    def tick(self) -> None:
        self._step.tick()
        self._follow()

    def interrupt(self, *, closing: bool) -> None:
        self._step.interrupt(closing=closing)

    def on_show(self) -> tuple[events.Failure, ...]:
        return self._step.on_show()

    @property
    def _is_answered(self) -> bool:
        return self._screens[self._at].answer is not None

    @property
    def _is_last(self) -> bool:
        return self._at == len(self._screens) - 1

    def _show(self, at: int) -> None:
        self._at, self._step = at, self._screens[at].step()
        self.needs_microphone, self.is_page = self._step.needs_microphone, self._step.is_page

    def _follow(self) -> None:
        if not self._step.over or self.context.record.trouble:
            return
        self._screens = self._list()
        if self._step.one_key and self._is_last:
            self._step.over = False
        else:
            self._go_on()

    def _go_on(self) -> None:
        if not self._is_last:
            self._show(self._at + 1)
            return
        if self._left:
            self.context.record.write(self._left)
        self.context.drafts.clear()
        self.over = True
