"""A dialogue as a chat: the user's turns on one side, and the assistant's on the other."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from talkbooth.desktop.window.widgets.plain import boxed, column, label, row, show_text
from talkbooth.study.record.events import Party
from talkbooth.study.session.views import Message

# The most of the chat's width that a turn takes.
WIDEST = 0.85


def bubble(speaker: Party, content: QWidget) -> QFrame:
    """Any widget, on its speaker's side and in their colour."""
    content.setObjectName(f"bubble_{speaker}")
    return boxed(row(None, content, spacing=0) if speaker == "user" else row(content, None, spacing=0))


class Chat(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.messages: tuple[Message, ...] = ()
        self._turns: list[tuple[QFrame, QLabel, QLabel]] = []
        self._layout = column(spacing=8)
        self.setLayout(self._layout)
        self.setMinimumWidth(1)

    def show_messages(self, messages: Sequence[Message]) -> None:
        """Only what has changed is drawn anew, since captions change with every word."""
        before, self.messages = self.messages, tuple(messages)
        pairs = enumerate(zip(before, messages, strict=False))
        kept = next((n for n, (a, b) in pairs if a.speaker != b.speaker), min(len(before), len(messages)))
        while len(self._turns) > kept:
            frame = self._turns.pop()[0]
            self._layout.removeWidget(frame)
            frame.hide()
            frame.deleteLater()
        for place, message in enumerate(messages):
            if place >= kept:
                name, text = label(role="speaker", wrap=False), label()
                frame = bubble(message.speaker, boxed(column(name, text, spacing=0)))
                self._layout.addWidget(frame)
                self._turns.append((frame, name, text))
            elif message == before[place]:
                continue
            frame, name, text = self._turns[place]
            show_text(name, message.name)
            text.setText(message.text)
            self._fit(text)

    def top_of(self, message: int) -> int:
        return self._turns[message][0].y()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            for _, _, text in self._turns:
                self._fit(text)

    def _fit(self, text: QLabel) -> None:
        """Left alone, a label that wraps asks for a narrow column, and one long word widens it without end."""
        text.ensurePolished()
        unwrapped = text.fontMetrics().size(Qt.TextFlag.TextExpandTabs, text.text()).width() + 2
        text.setFixedWidth(
            max(1, min(unwrapped, round(WIDEST * self.width()) - 2 * text.fontMetrics().height()))
        )
