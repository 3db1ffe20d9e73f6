"""Neutral screens, behind which something is got ready."""

from collections.abc import Callable

from talkbooth.study.record import events
from talkbooth.study.scripted.library import GenerationError
from talkbooth.study.session.stage import Stage
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.views import View


class Wait(Step):
    def __init__(self, stage: Stage, until: Callable[[], bool]) -> None:
        super().__init__(stage)
        self._until = until
        stage.say()

    def view(self) -> View:
        return View("wait", "wait", heading=self.stage.texts("wait"))

    def tick(self) -> None:
        self.over = self._until()


def loading(stage: Stage, assignment: events.Assignment | None) -> Step:
    """For a trial, or with none for the study's Whisper. Its tick raises `ModelError` if a model cannot load."""
    future = stage.load(assignment)

    def loaded() -> bool:
        if not future.done():
            return False
        stage.loading = None
        try:
            future.result()
        except* GenerationError as failed:
            assert assignment
            _record_failure(
                stage, assignment, [x for x in failed.exceptions if isinstance(x, GenerationError)]
            )
        return True

    return Wait(stage, loaded)


def _record_failure(stage: Stage, assignment: events.Assignment, errors: list[GenerationError]) -> None:
    """It costs an attempt, as it would with a live question."""
    state = stage.progress.trial(assignment.trial)
    trial, attempt, turn = assignment.trial, state.attempt + 1, len(state.turns) + 1
    failures = tuple(events.Failure(system=each.system, error=str(each)) for each in errors if each.system)
    reason = None if failures else str(errors[0])
    write = stage.record.write
    write(
        events.Asked(trial=trial, attempt=attempt, turn=turn, audio=None, seconds=None, item=assignment.item)
    )
    write(events.Voided(trial=trial, attempt=attempt, cause="failure", failures=failures, reason=reason))
