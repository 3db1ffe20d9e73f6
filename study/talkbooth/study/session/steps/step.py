"""What the session needs of a step."""

from abc import ABC, abstractmethod

from talkbooth.study.record.events import Failure
from talkbooth.study.session.commands import Command
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.views import View


class Step(ABC):
    """A step sets `over` once it has recorded its result. `flow` then says what comes next."""

    over = False
    successor: "Step | None" = None
    """The next step, where this one hands on something that no event holds."""
    needs_microphone = False
    is_page = False
    """The participant is in no trial that the moderator could mean."""
    one_key = False
    """Choosing is all it takes to answer."""

    def __init__(self, context: SessionContext) -> None:
        self.context = context

    @abstractmethod
    def view(self) -> View: ...

    def handle(self, command: Command) -> None:
        return

    def tick(self) -> None:
        return

    def interrupt(self, *, closing: bool) -> None:
        """Stop short, for a pause or because the window is closing, and record what would be lost."""
        return

    def on_show(self) -> tuple[Failure, ...]:
        """The replies that the participant is getting just now, for the record of a stop."""
        return ()
