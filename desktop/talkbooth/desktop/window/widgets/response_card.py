"""One anonymous response, or one side's dialogue."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.theme import restyle
from talkbooth.desktop.window.widgets.chat import Chat
from talkbooth.desktop.window.widgets.plain import button, column, label, row, scrolling, show_text
from talkbooth.desktop.window.widgets.shapes import Shape, look_of
from talkbooth.study.design.texts import Texts
from talkbooth.study.record.events import Side
from talkbooth.study.session.views import Panel


class ResponseCard(QFrame):
    replayed = Signal(str)

    def __init__(self, side: Side, texts: Texts) -> None:
        super().__init__()
        self._side = side
        self._texts = texts
        self._following = False
        self.setObjectName("card")
        self._status = label(role="soft", wrap=False)
        self.text = label(role="reply")
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeading)
        # A word too long to wrap must not widen the card.
        self.text.setMinimumWidth(1)
        self.chat = Chat()
        self.replay = button(texts("replay"), lambda: self.replayed.emit(side), "small")
        self.area = scrolling(column(self.chat, self.text, None, spacing=0))
        self.area.verticalScrollBar().rangeChanged.connect(self._follow)
        self._shape = Shape(look_of(f"model_{side}", 0))
        self._heading = label(role="heading", wrap=False)
        # The header keeps one height, so that the text does not jump when the button appears.
        self._heading.setContentsMargins(0, 4, 0, 4)
        layout = column(row(self._shape, self._heading, None, self._status, self.replay), self.area)
        layout.setContentsMargins(18, 12, 18, 12)
        self.setLayout(layout)

    def show_panel(self, panel: Panel, *, following: bool, alone: bool) -> None:
        """With `following`, the newest words are kept in sight."""
        texts, letter = self._texts, self._texts(f"side_{self._side}")
        show_text(self._heading, panel.title)
        self.setAccessibleName(panel.title)
        self.replay.setAccessibleName(texts("replay") if alone else texts("replay_side", side=letter))
        self._shape.setVisible(not alone)
        self._following = following
        self.chat.show_messages(panel.messages)
        show_text(self.text, panel.text)
        show_text(self._status, "" if panel.status == "done" else self._texts(f"status_{panel.status}"))
        self.replay.setVisible(panel.can_replay)
        restyle(self, "playing", self._side if panel.status == "playing" else "")

    def _follow(self, _least: int, most: int) -> None:
        if self._following:
            self.area.verticalScrollBar().setValue(most)
