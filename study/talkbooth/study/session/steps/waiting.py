"""Neutral screens, behind which something is got ready."""

from collections.abc import Callable

from talkbooth.study.record import events
from talkbooth.study.responses.cache import GenerationError
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.views import View


class WaitStep(Step):
    def __init__(self, context: SessionContext, until: Callable[[], bool]) -> None:
        super().__init__(context)
        self._until = until
        context.say()

    def view(self) -> View:
        return View("wait", "wait", heading=self.context.texts("wait"))

    def tick(self) -> None:
        self.over = self._until()


def loading(context: SessionContext, assignment: events.Assignment | None) -> Step:
    """For a trial, or with none for the study's Whisper. Its tick raises `ModelError` if a model cannot load."""
    future = context.load(assignment)

    def loaded() -> bool:
        if not future.done():
            return False
        context.loading = None
        try:
            future.result()
        except* GenerationError as failed:
            assert assignment
            _record_failure(
                context, assignment, [x for x in failed.exceptions if isinstance(x, GenerationError)]
            )
        return True

    return WaitStep(context, loaded)


def _record_failure(
    context: SessionContext, assignment: events.Assignment, errors: list[GenerationError]
) -> None:
    """It costs an attempt, as it would with a live question."""
    state = context.progress.trial(assignment.trial)
    trial, attempt, turn = assignment.trial, state.attempt + 1, len(state.turns) + 1
    failures = tuple(events.Failure(system=each.system, error=str(each)) for each in errors if each.system)
    reason = None if failures else str(errors[0])
    write = context.record.write
    write(
        events.Asked(trial=trial, attempt=attempt, turn=turn, audio=None, seconds=None, item=assignment.item)
    )
    write(events.Voided(trial=trial, attempt=attempt, cause="failure", failures=failures, reason=reason))
