"""Neutral screens, behind which something is got ready."""

from collections.abc import Callable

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


def loading(stage: Stage, systems: tuple[str, ...]) -> Step:
    """Its tick raises `ModelError` if they cannot be loaded."""
    future = stage.load(systems)

    def loaded() -> bool:
        if future.done():
            future.result()
            return True
        return False

    return Wait(stage, loaded)
