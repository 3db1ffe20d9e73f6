"""What just happened, at the top of a page, with at most one thing to do about it."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy

from talkbooth.desktop.window.theme import restyle
from talkbooth.desktop.window.widgets.plain import button, label, row, scrolling, set_caption

Tone = Literal["good", "note", "bad"]
Offer = tuple[str, Callable[[], object]]
MOST_LINES = 6


class Banner(QFrame):
    def __init__(self, dismiss: str = "Dismiss") -> None:
        super().__init__()
        self.setObjectName("banner")
        self.tone: Tone = "note"
        self._offer: Callable[[], object] = self.hide
        self.text = label()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.action = button("", lambda: self._offer(), "small")
        self._area = scrolling(row(self.text))
        self.setLayout(
            row(self._area, self.action, button(dismiss, self.hide, "small"), margins=(14, 8, 10, 8))
        )
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.hide()

    def tell(self, text: str, tone: Tone = "good", offer: Offer | None = None) -> None:
        self.tone = tone
        restyle(self, "tone", tone)
        self.text.setText(text)
        self.action.setVisible(offer is not None)
        if offer:
            set_caption(self.action, offer[0])
            self._offer = offer[1]
        self.show()
        self._fit()

    def resizeEvent(self, event: object) -> None:
        self._fit()

    def _fit(self) -> None:
        """A long message scrolls, so that it cannot push the page off the screen."""
        if layout := self.layout():
            layout.activate()
        line = self.text.fontMetrics().lineSpacing()
        wanted = self.text.heightForWidth(max(200, self._area.width()))
        self._area.setFixedHeight(max(line + 6, min(wanted + 2, MOST_LINES * line)))
