"""One hands-free conversation in a trial's detail: its timeline, which plays, and its transcript."""

import bisect

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QFrame

from talkbooth.desktop.window.widgets.chat import Chat
from talkbooth.desktop.window.widgets.plain import button, column, label, row, scrolling, set_caption
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.desktop.window.workbench.results.timeline import SPEAKERS, Timeline, clock_time
from talkbooth.desktop.window.workbench.sound import PageSound
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.study.analysis.conversation_detail import Conversed, Line
from talkbooth.study.reporting.document import sentences
from talkbooth.study.session.views import Message

FRAME_MS = 50
# A longer transcript scrolls under its timeline, in a box of this height.
MOST_LINES, BOX_HEIGHT = 4, 250


class ConversationView(QFrame):
    def __init__(self, page: WorkbenchPage, sound: PageSound, conversation: Conversed, heading: str) -> None:
        super().__init__()
        self._page, self._sound, self._audio = page, sound, conversation.audio
        self._whole: Sound | None = None
        self._playing: Sound | None = None
        self._from_s, self._wanted = 0.0, False
        self._timer = QTimer(self, interval=FRAME_MS)
        self._timer.timeout.connect(self._follow)
        self.timeline, self.chat = Timeline(conversation), Chat()
        self._starts, self._line = [line.at_s for line in conversation.lines], -1
        self._box = scrolling(column(self.chat, None)) if len(self._starts) > MOST_LINES else None
        if self._box:
            self._box.setFixedHeight(BOX_HEIGHT)
            self._box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._button = button("Play", self._toggle, "small")
        self._button.setEnabled(self._audio is not None)
        self.timeline.chosen.connect(self._play_from if self._audio else self._show_place)
        if self._audio:
            self.timeline.toggled.connect(self._toggle)
        self.chat.show_messages([_message(line) for line in conversation.lines])
        about = sentences(
            conversation.outcome, conversation.no_sound or "Click the timeline to play from there."
        )
        task = [label(f"Task: {conversation.task}", "soft")] if conversation.task else []
        top = row(label(heading, "caption"), self._button, stretch=(1,))
        parts = top, *task, self.timeline, label(about, "soft"), self._box or self.chat
        self.setLayout(column(*parts, spacing=6, margins=(0, 4, 0, 10)))

    def hideEvent(self, event: QHideEvent) -> None:
        self._stop()

    def _toggle(self) -> None:
        if self._wanted:
            self._stop()
        else:
            self._play_from(self.timeline.place_s or 0)

    def _play_from(self, seconds: float) -> None:
        self._stop()
        self._from_s, self._wanted, path = seconds, True, self._audio
        self._show_place(seconds)
        if self._whole:
            self._start(self._whole)
        elif path:
            self._page.load(lambda: read_sound(path), self._start, self._fail)

    def _fail(self, error: Exception) -> None:
        self._wanted = False
        self._page.workbench.complain(error)

    def _start(self, whole: Sound) -> None:
        """The view may have gone while its sound was read."""
        if self._wanted:
            self._whole = whole
            self._playing = Sound(whole.samples[round(self._from_s * whole.rate) :], whole.rate)
            self._sound.play(self._playing)
            set_caption(self._button, "Stop")
            self._timer.start()

    def _follow(self) -> None:
        played_s = self._sound.place_in(self._playing)
        if played_s is None or not self._playing or played_s >= self._playing.seconds - FRAME_MS / 1000:
            self._stop()
            self.timeline.show_place(None)
        else:
            self._show_place(self._from_s + played_s)

    def _show_place(self, seconds: float) -> None:
        """The transcript follows turn by turn, so that it can be scrolled in between."""
        self.timeline.show_place(seconds)
        before, self._line = self._line, max(0, bisect.bisect(self._starts, seconds) - 1)
        if self._box and self._line != before:
            self._box.verticalScrollBar().setValue(self.chat.top_of(self._line))

    def _stop(self) -> None:
        if self._sound.place_in(self._playing) is not None:
            self._sound.close()
        self._playing, self._wanted = None, False
        self._timer.stop()
        set_caption(self._button, "Play")


def _message(line: Line) -> Message:
    when = clock_time(line.at_s)
    if line.who == "tool":
        return Message("assistant", f"Tool call, {when}", line.text)
    text = f"{line.text.rstrip()} …" if line.broken_off else line.text or "(no words)"
    return Message(line.who, f"{SPEAKERS[line.who]}, {when}{', stopped' if line.broken_off else ''}", text)
