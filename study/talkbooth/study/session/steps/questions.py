"""One question on a screen: of the screening, of a questionnaire or at the close."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from talkbooth.study.design.languages import is_a_scale
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.questionnaires import NumberItem, SliderItem
from talkbooth.study.design.settings import Question
from talkbooth.study.record import events
from talkbooth.study.session.commands import CONTINUE, POINT, SKIP, Choose, Command, Type
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.open_answer import OpenAnswer
from talkbooth.study.session.steps.pages import FormStep
from talkbooth.study.session.steps.sequence import Screen
from talkbooth.study.session.views import Choice, Slider, View


@dataclass(frozen=True)
class Asking:
    """A question as it is put. `unanswered` is the fact that skipping it would record."""

    context: SessionContext
    prompt: Prompt
    optional: bool
    unanswered: events.Answered
    progress: str = ""

    @property
    def given(self) -> events.Answered | None:
        return self.context.progress.answered.get(self.unanswered.key)

    @property
    def view(self) -> View:
        return View(f"question {self.unanswered.key}", "question", self.progress, heading=self.prompt.text)

    @property
    def skip(self) -> tuple[Choice, ...]:
        return (Choice(SKIP, self.context.texts("skip")),) if self.optional else ()

    def record(self, *, assisted: bool = False, **answer: Any) -> None:
        fact, given = self.unanswered.model_copy(update=answer), self.given
        if given is None or fact != given.model_copy(update={"assisted": False}):
            self.context.answer(fact.model_copy(update={"assisted": assisted}), replaces=given is not None)

    def screen(self, step: Callable[["Asking"], FormStep]) -> Screen:
        return Screen((self.given.words or "") if self.given else None, lambda: step(self))


def screen_of(context: SessionContext, asked: Question) -> Screen:
    asking = Asking(context, asked.prompt, asked.optional, events.Answered(question=asked.id, answer=None))
    if not asked.choices:
        return asking.screen(OpenQuestion)
    ordered = is_a_scale(asked.choices) if asked.ordered is None else asked.ordered
    return asking.screen(lambda each: ChoiceQuestion.of(each, asked.choices, ordered=ordered))


class ChoiceQuestion(FormStep):
    """`answers` has what each choice records."""

    one_key = True

    def __init__(self, asking: Asking, answers: dict[Choice, dict[str, Any]]) -> None:
        super().__init__(
            asking.context, dataclasses.replace(asking.view, choices=(*answers, *asking.skip)), asking.prompt
        )
        self._asking = asking
        self._answers = {choice.value: answer for choice, answer in answers.items()}

    @classmethod
    def of(cls, asking: Asking, labels: Sequence[str], *, ordered: bool) -> "ChoiceQuestion":
        scored = ordered and isinstance(asking.unanswered, events.ItemAnswered)
        return cls(
            asking,
            {
                Choice(f"{POINT} {n}" if ordered else f"choice {label}", label): {"answer": label}
                | ({"value": n} if scored else {})
                for n, label in enumerate(labels, start=1)
            },
        )

    def view(self) -> View:
        if (given := self._asking.given) is None:
            return self._view
        chosen = next((value for value, x in self._answers.items() if x["answer"] == given.answer), SKIP)
        return dataclasses.replace(self._view, chosen=(chosen,))

    def answer(self, command: Choose) -> None:
        self._asking.record(assisted=command.assisted, **self._answers.get(command.value, {}))
        self.over = True


class MultipleQuestion(FormStep):
    def __init__(self, asking: Asking, labels: Sequence[str]) -> None:
        choices = tuple(Choice(f"choice {label}", label) for label in labels)
        hint = asking.context.texts("multiple_hint")
        super().__init__(
            asking.context, dataclasses.replace(asking.view, body=hint, choices=choices), asking.prompt
        )
        self._asking = asking

    def view(self) -> View:
        chosen = tuple(f"choice {label}" for label in self._chosen)
        return dataclasses.replace(self._view, chosen=chosen, onward=bool(chosen) or self._asking.optional)

    @property
    def _chosen(self) -> tuple[str, ...]:
        given = self._asking.given
        return given.chosen if isinstance(given, events.ItemAnswered) else ()

    def answer(self, command: Choose) -> None:
        chosen = tuple(
            each.label
            for each in self._view.choices
            if (each.label in self._chosen) != (each.value == command.value)
        )
        self._asking.record(assisted=command.assisted, answer="; ".join(chosen) or None, chosen=chosen)
        self.over = command.value == CONTINUE


class NumberQuestion(FormStep):
    def __init__(self, asking: Asking, item: NumberItem | SliderItem) -> None:
        texts = asking.context.texts
        choices = (Choice(CONTINUE, texts("continue")), *asking.skip)
        view = dataclasses.replace(asking.view, choices=choices, limits=(item.least, item.most))
        if isinstance(item, SliderItem):
            slider = Slider(item.least, item.most, item.low or "", item.high or "")
            view = dataclasses.replace(view, body=texts("slider_hint"), slider=slider)
        else:
            view = dataclasses.replace(view, field=texts("number_field"))
        super().__init__(asking.context, view, asking.prompt)
        self._asking, self._item, self._notice = asking, item, ""

    def view(self) -> View:
        given = self._asking.given
        typed = self.context.drafts.get(self._view.screen, (given and given.answer) or "")
        return dataclasses.replace(self._view, typed=typed, notice=self._notice or self._view.notice)

    def handle(self, command: Command) -> None:
        if isinstance(command, Type):
            self.context.drafts[self._view.screen], self._notice = command.text, ""
        super().handle(command)

    def interrupt(self, *, closing: bool) -> None:
        if closing and self.context.drafts.get(self._view.screen):
            self.answer(Choose(self._view.screen, CONTINUE))
            self.context.drafts.pop(self._view.screen, None)

    def answer(self, command: Choose) -> None:
        texts, item, typed = self.context.texts, self._item, self.view().typed.strip()
        value = _number(typed, texts.code)
        if command.value == SKIP or (not typed and self._asking.optional):
            self._asking.record(assisted=command.assisted)
        elif value is None:
            self._notice = texts("slider_hint" if self._view.slider else "number_needed")
        elif item.least is not None and value < item.least:
            self._notice = texts("number_least", least=f"{item.least:.15g}")
        elif item.most is not None and value > item.most:
            self._notice = texts("number_most", most=f"{item.most:.15g}")
        else:
            self._asking.record(assisted=command.assisted, answer=typed, value=value)
        self.over = not self._notice
        if self.over:
            self.context.drafts.pop(self._view.screen, None)


def _number(typed: str, language: str) -> float | None:
    """As the language writes it, or else with a decimal point."""
    from babel import localedata, numbers

    for locale in filter(localedata.exists, (language, "en")):
        try:
            value: Decimal = numbers.parse_decimal(typed, locale, strict=True, numbering_system="default")
        except (numbers.NumberFormatError, ArithmeticError):
            continue
        return float(value) if value.is_finite() and abs(value) < 1e15 else None
    return None


class OpenQuestion(FormStep):
    def __init__(self, asking: Asking) -> None:
        context, given = asking.context, asking.given
        choices = (Choice(CONTINUE, context.texts("continue")), *asking.skip)
        super().__init__(context, dataclasses.replace(asking.view, choices=choices), asking.prompt)
        self._asking = asking
        self._open = OpenAnswer(context, self._view.screen, "answer", (given and given.answer) or "")
        self.needs_microphone = self._open.aloud

    def view(self) -> View:
        return self._open.shown(self._view, "answer_aloud_field")

    def handle(self, command: Command) -> None:
        if not self._open.takes(command):
            super().handle(command)

    def tick(self) -> None:
        self._open.tick()

    def interrupt(self, *, closing: bool) -> None:
        self._open.finish()
        if closing and not self._open.busy:
            if not self._open.is_empty:
                self.answer(Choose(self._view.screen, CONTINUE))
            self._open.forget()

    def answer(self, command: Choose) -> None:
        spoken = self._open.spoken
        if command.value == CONTINUE and not self._open.is_empty:
            self._asking.record(
                assisted=command.assisted,
                answer=self._open.typed.strip() or None,
                transcript=spoken and spoken.text,
                audio=spoken and spoken.audio,
            )
        elif self._asking.optional:
            self._asking.record(assisted=command.assisted)
        else:
            return
        self._open.forget()
        self.over = True
