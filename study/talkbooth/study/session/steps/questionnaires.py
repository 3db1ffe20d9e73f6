"""A questionnaire, page by page."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

from talkbooth.study.design.blocks import QuestionnaireBlock
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.questionnaires import (
    AnyItem,
    DifferentialItem,
    MultipleItem,
    NumberItem,
    Questionnaire,
    RowItem,
    SingleItem,
    SliderItem,
    wording_of,
)
from talkbooth.study.record import events
from talkbooth.study.session.commands import CONTINUE, POINT, Choose
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps import pages
from talkbooth.study.session.steps.questions import (
    Asking,
    ChoiceQuestion,
    MultipleQuestion,
    NumberQuestion,
    OpenQuestion,
)
from talkbooth.study.session.steps.sequence import QuestionSequence, Screen
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.views import Choice, Row, View


def about(context: SessionContext, dialogue: TrialDialogue, side: events.Side) -> Iterator[Step]:
    """Those that are due about one side of this trial, as its last attempt left it."""
    assignment, texts = dialogue.assignment, context.texts
    whom = (
        texts("about_side", side=texts(f"side_{side}")) if assignment.system_b else texts("about_assistant")
    )
    place = assignment.trial, dialogue.state.turns[-1].asked.attempt, side
    for number, block in context.study.settings.questionnaires_after(assignment.block).items():
        yield from due(context, number, block, place, whom)


def due(
    context: SessionContext,
    number: int,
    block: QuestionnaireBlock,
    place: tuple[int, int, events.Side] | None = None,
    whom: str = "",
) -> Iterator[Step]:
    """Nothing once it has been left. `place` is the trial, attempt and side that it is about."""
    trial, attempt, side = place or (None, None, None)
    name, form = (
        events.sitting(number, trial, attempt),
        context.study.settings.questionnaire(block.questionnaire),
    )

    def asking(item: AnyItem, page: int) -> Asking:
        least, most = form.range_of(item) or (None, None)
        unanswered = events.ItemAnswered(
            question=item.id,
            answer=None,
            questionnaire=form.id,
            block=number,
            trial=trial,
            attempt=attempt,
            side=side,
            kind=item.kind,
            text=wording_of(item),
            least=least,
            most=most,
        )
        count = context.texts("progress_page", number=page, total=len(form.pages)) if form.pages[1:] else ""
        prompt = Prompt(text=item.low) if isinstance(item, DifferentialItem) else item.prompt
        return Asking(context, prompt, item.optional, unanswered, " · ".join(filter(None, (whom, count))))

    def screens() -> list[Screen]:
        opening = f"{name} instructions"
        return [
            *(
                [pages.screen(context, opening, "block_heading", block.instructions)]
                if block.instructions
                else []
            ),
            *(
                _screen(form, [(item, asking(item, page)) for item in items])
                for page, items in enumerate(form.pages, start=1)
            ),
        ]

    if name not in context.progress.pages:
        yield QuestionSequence(context, screens, events.PagePassed(page=name))


def _screen(form: Questionnaire, page: Sequence[tuple[AnyItem, Asking]]) -> Screen:
    item, asking = page[0]
    match item:
        case SingleItem():
            return asking.screen(lambda each: ChoiceQuestion.of(each, item.choices, ordered=item.ordered))
        case MultipleItem():
            return asking.screen(functools.partial(MultipleQuestion, labels=item.choices))
        case NumberItem() | SliderItem():
            return asking.screen(functools.partial(NumberQuestion, item=item))
    if not isinstance(item, RowItem):
        return asking.screen(OpenQuestion)
    whole = all(each.given for _, each in page)
    return Screen("" if whole else None, lambda: RowsPage(form.instructions, form.points_of(item), page))


class RowsPage(pages.FormStep):
    """Statements or opposites with the same points. A row's recording plays when it is the next to answer."""

    def __init__(
        self, heading: str | None, points: Sequence[str], rows: Sequence[tuple[AnyItem, Asking]]
    ) -> None:
        first = rows[0][1]
        self._points, self._rows = points, rows
        view = dataclasses.replace(first.view, heading=heading or first.context.texts("rows_hint"))
        super().__init__(first.context, view, (self._open or first).prompt)

    def view(self) -> View:
        rows = tuple(
            Row(
                asking.prompt.text,
                item.high if isinstance(item, DifferentialItem) else "",
                tuple(Choice(f"{POINT} {n} {at}", words) for n, words in enumerate(self._points, start=1)),
                _chosen(asking),
            )
            for at, (item, asking) in enumerate(self._rows)
        )
        waiting = [row for row in rows if row.chosen is None]
        return dataclasses.replace(
            self._view,
            rows=rows,
            choices=waiting[0].points if waiting else (),
            onward=all(asking.optional or asking.given for _, asking in self._rows),
        )

    def answer(self, command: Choose) -> None:
        if command.value == CONTINUE:
            for _, asking in self._rows:
                if asking.given is None:
                    asking.record(assisted=command.assisted)
            self.over = True
            return
        point, row = map(int, command.value.split()[1:])
        answer = self._points[point - 1] or str(point)
        self._rows[row][1].record(assisted=command.assisted, answer=answer, value=point)
        if self._open and (recording := self.context.recording_of(self._open.prompt)):
            self.recording = recording
            self.context.say(recording)

    @property
    def _open(self) -> Asking | None:
        return next((asking for _, asking in self._rows if asking.given is None), None)


def _chosen(asking: Asking) -> int | None:
    given = asking.given
    return int(given.value) - 1 if isinstance(given, events.ItemAnswered) and given.value else None
