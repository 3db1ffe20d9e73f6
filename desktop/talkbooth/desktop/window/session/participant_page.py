"""The participant's screen: it draws a view, and turns keys and clicks into commands."""

import time

from PySide6.QtCore import QEvent, QLocale, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QProgressBar, QPushButton

from talkbooth.desktop.window.theme import apply_theme, restyle, scale_of
from talkbooth.desktop.window.widgets.answer_field import AnswerField
from talkbooth.desktop.window.widgets.answer_rows import AnswerRows
from talkbooth.desktop.window.widgets.answer_slider import AnswerSlider
from talkbooth.desktop.window.widgets.choices import ChoiceButtons
from talkbooth.desktop.window.widgets.meter import Meter
from talkbooth.desktop.window.widgets.plain import (
    boxed,
    button,
    centred,
    column,
    label,
    row,
    scrolling,
    set_caption,
    show_text,
)
from talkbooth.desktop.window.widgets.response_card import ResponseCard
from talkbooth.desktop.window.widgets.speaker_lights import SpeakerLights
from talkbooth.study.base.sound_devices import Microphone
from talkbooth.study.design.languages import runs_right_to_left
from talkbooth.study.design.texts import Texts
from talkbooth.study.record.events import SIDES
from talkbooth.study.session.commands import BACK, CONTINUE, SKIP, Choose, Press, Release, Replay, Type
from talkbooth.study.session.views import Choice, View

# A choice made this soon after a screen appears is the second half of a double press.
SETTLE_S = 0.3
# X11 repeats a held key as a release and a press, and on a busy machine Qt takes some for a real release.
KEY_UP_MS = 40
# Short words are centred. Longer ones are easier to read from a straight margin.
CENTRED_UP_TO = 140
WARN_AT_S = 15
SCROLL_KEYS = {Qt.Key.Key_Down: 60, Qt.Key.Key_Up: -60, Qt.Key.Key_PageDown: 240, Qt.Key.Key_PageUp: -240}


class ParticipantPage(QFrame):
    commanded = Signal(object)

    def __init__(self, texts: Texts, microphone: Microphone) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(320, 240)
        if runs_right_to_left(texts.code):
            self.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        self.setLocale(QLocale(texts.code))
        self.tap_to_talk = False
        self.view = View("", "wait")
        self._texts = texts
        self._since = 0.0
        self._holding = False
        self._key_up = QTimer(self, singleShot=True, interval=KEY_UP_MS)
        self._key_up.timeout.connect(self._release)

        self._progress = label(role="soft", wrap=False)
        self._bar = QProgressBar(maximum=1000, textVisible=False)
        self._bar.setMaximumWidth(260)
        self._heading, self._body = label(role="title", centred=True), label(role="body")
        self._code = label(role="code", centred=True)
        self._code_prompt = label(role="soft", centred=True)
        words = column(None, self._heading, self._body, self._code_prompt, self._code, None, spacing=20)
        self._reading = scrolling(centred(boxed(words)))
        self._question = label()
        self._question.setMinimumWidth(1)
        self._task = label(role="task", centred=True)
        self._task.setMinimumWidth(1)
        self.task_state = label(role="state", centred=True)
        self.task_state.setMinimumWidth(1)
        self.lights = SpeakerLights(texts, microphone)
        self.cards = [ResponseCard(side, texts) for side in SIDES]
        for card in self.cards:
            card.replayed.connect(lambda side: self.commanded.emit(Replay(side)))
        self._pair = boxed(row(*self.cards, spacing=16, stretch=(1, 1)))
        self._prompt = label(role="heading", centred=True)
        self._notice = label(role="notice", centred=True)
        self._about_rows = label(role="heading", centred=True)
        self.rows, self.slider = AnswerRows(), AnswerSlider()
        self.rows.chosen.connect(self._choose)
        self.slider.moved.connect(lambda value: self.commanded.emit(Type(self.view.screen, value)))
        self._heard = label(role="task", centred=True)
        self._heard.setMinimumWidth(1)
        self.back = button("", lambda: self._choose(BACK), "small")
        self.onward = ChoiceButtons(texts)
        self.onward.chosen.connect(self._choose)
        self.field = AnswerField()
        self.field.textChanged.connect(self._typed)
        self._typing = row(None, self.field, None, spacing=0)
        self.choices = ChoiceButtons(texts)
        self.choices.chosen.connect(self._choose)
        self._again = button(texts("hear_again"), lambda: self.commanded.emit(Replay()), "small")
        self.talk = QPushButton()
        self.talk.setObjectName("talk")
        self.talk.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.talk.pressed.connect(self._press)
        self.talk.released.connect(self._release)
        self._limit = label(role="soft", centred=True)
        self._speaking = boxed(row(self.talk, Meter(microphone, texts("level")), spacing=16))
        self._answers = row(None, self._speaking, self.choices, None, spacing=28)

        self._layout = column(
            row(self.back, self._progress, None, self._again, self._bar, spacing=16),
            self._reading,
            self._about_rows,
            self.rows,
            self._task,
            self.task_state,
            self._question,
            self._pair,
            self.lights,
            self._prompt,
            self._notice,
            self._heard,
            self.slider,
            self._typing,
            self._answers,
            row(None, self.onward, None),
            self._limit,
            None,
        )
        self._layout.setStretchFactor(self._reading, 4)
        self._layout.setStretchFactor(self._pair, 1)
        self._layout.setStretchFactor(self.rows, 1)
        self.setLayout(self._layout)
        writing = self.field.document().defaultTextOption()
        writing.setTextDirection(self.layoutDirection())
        self.field.document().setDefaultTextOption(writing)
        for widget in (self, *self.findChildren(QPushButton), self.field, self.slider.track):
            widget.installEventFilter(self)
        self.show_view(View("wait", "wait", heading=texts("wait")))

    def show_view(self, view: View) -> None:
        before, self.view = self.view, view
        self._progress.setText(view.progress)
        self._bar.setVisible(view.done is not None)
        self._bar.setValue(round(1000 * (view.done or 0)))
        self._bar.setAccessibleName(view.progress)
        self._reading.setVisible(not (view.panels or view.rows))
        self._pair.setVisible(bool(view.panels))
        for widget, text in (
            (self._heading, view.heading),
            (self._body, view.body),
            (self._about_rows, view.heading if view.rows else ""),
            (self._heard, _shortened(view.heard)),
            (self._task, view.task),
            (self.task_state, "\n".join(map(_shortened, view.task_state))),
            (self._code, view.code),
            (self._code_prompt, view.prompt if view.code else ""),
            (self._prompt, "" if view.code else view.prompt),
            (self._notice, view.notice),
        ):
            show_text(widget, text)
        short = len(view.body) <= CENTRED_UP_TO
        self._body.setAlignment(Qt.AlignmentFlag.AlignHCenter if short else Qt.AlignmentFlag.AlignLeading)
        # A short prompt draws its answers up towards it.
        self._layout.setStretch(self._layout.count() - 1, int(short and not (view.panels or view.rows)))
        # It keeps its line while empty, so that the cards do not jump when the responses begin.
        self._question.setText(_shortened(view.question) or " ")
        self._question.setVisible(bool(view.panels) and not (view.task or view.speakers))
        self.lights.show_speakers(view.speakers)
        self.cards[1].setVisible(len(view.panels) == 2)
        for card, panel in zip(self.cards, view.panels, strict=False):
            card.show_panel(
                panel, following=view.step == "listen" or bool(panel.messages), alone=len(view.panels) == 1
            )
        self._again.setVisible(view.has_recording)
        self.back.setVisible(bool(view.back))
        arrow = "→" if self.isRightToLeft() else "←"
        set_caption(self.back, f"{arrow} {view.back}   ({self._texts('key_back')})")
        self.back.setAccessibleName(view.back)
        self.rows.show_rows(view.rows, anew=view.screen != before.screen)
        self.choices.show_choices(() if view.rows else view.choices, view.chosen, enabled=view.enabled)
        going_on = () if view.onward is None else (Choice(CONTINUE, self._texts("continue")),)
        self.onward.show_choices(going_on, enabled=bool(view.onward))
        for each in (*self.onward.buttons, *self.choices.buttons):
            each.installEventFilter(self)
        self._answers.setStretchFactor(self.choices, 12 if self.choices.wraps else 0)
        self._show_talk(view)
        if view.screen != before.screen:
            self._enter(view)
        if view.heard != before.heard:
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, view.heard))
        if (view.screen, view.notice) != (before.screen, before.notice):
            spoken = " ".join(filter(None, (view.notice, view.heading, view.body, view.prompt, view.code)))
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, spoken))

    def take_focus(self) -> None:
        if self.view.rows:
            self.rows.take_focus()
        else:
            (
                self.slider.track if self.view.slider else self if self.view.field is None else self.field
            ).setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        # Its own size counts, and not the window's, which it may share with the console.
        apply_theme(self, scale_of(self))
        side, top = self.width() // 30, self.height() // 34
        self._layout.setContentsMargins(side, top, side, top)
        self._layout.setSpacing(self.height() // 56)
        self.field.setFixedHeight(max(44, self.height() // 10))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
            return self._key(event, watched)
        if event.type() == QEvent.Type.FocusIn:
            self.rows.follow_focus()
        if event.type() == QEvent.Type.WindowDeactivate and not self.talk.isDown():
            # The key's release would go to another window.
            self._release()
        return False

    def _enter(self, view: View) -> None:
        self._since = time.perf_counter()
        self.field.blockSignals(True)
        self.field.setPlainText("" if view.slider else view.typed)
        self.field.moveCursor(self.field.textCursor().MoveOperation.End)
        self.field.blockSignals(False)
        self.field.show_hint(view.field or "")
        self.field.setVisible(view.field is not None)
        for place, share in enumerate((3, 2, 3) if view.limits else (0, 1, 0)):
            self._typing.setStretch(place, share)
        self._reading.verticalScrollBar().setValue(0)
        self.slider.show_slider(view.slider, view.typed, view.heading)
        for point in (each for line in self.rows.buttons for each in line):
            point.installEventFilter(self)
        focused = QApplication.focusWidget()
        # The moderator may be typing a note.
        if focused is None or focused is self or self.isAncestorOf(focused) or not focused.isVisible():
            self.take_focus()

    def _show_talk(self, view: View) -> None:
        talk, texts = view.talk, self._texts
        self._speaking.setVisible(talk is not None)
        limit = ""
        if talk:
            start = ("tap_to_repeat", "hold_to_repeat") if talk.again else ("tap_to_speak", "hold_to_speak")
            keys = ("tap_to_stop", "release_to_stop") if talk.recording else start
            set_caption(self.talk, texts(keys[not self.tap_to_talk]))
            restyle(self.talk, "recording", talk.recording)
            if talk.recording and talk.left_s <= WARN_AT_S:
                limit = texts("take_left", seconds=talk.left_s)
            elif view.step == "ask":
                limit = texts("take_limit", seconds=talk.limit_s)
        show_text(self._limit, limit)

    @property
    def _is_settling(self) -> bool:
        return time.perf_counter() - self._since < SETTLE_S

    def _typed(self) -> None:
        self.commanded.emit(Type(self.view.screen, self.field.toPlainText()))

    def _choose(self, value: str) -> None:
        view = self.view
        offered = [each.value for each in (*view.choices, *(x for line in view.rows for x in line.points))]
        offered = [
            *(offered if view.enabled else ()),
            *([BACK] if view.back else ()),
            *([CONTINUE] if view.onward else ()),
        ]
        if value in offered and not self._is_settling:
            self.commanded.emit(Choose(view.screen, value))
            if self.choices.isAncestorOf(self.focusWidget() or self) and not view.field:
                # So that Enter goes on, and does not press the same choice again.
                self.setFocus()

    def _press(self) -> None:
        if self.view.talk and not self._holding:
            self._holding = True
            self.commanded.emit(Release() if self.tap_to_talk and self.view.talk.recording else Press())

    def _release(self) -> None:
        if self._holding and not self.tap_to_talk:
            self.commanded.emit(Release())
        self._holding = False

    def _key(self, event: QKeyEvent, focus: QObject) -> bool:
        """True if the key was used here. Otherwise it goes on to the widget that has the focus."""
        key, down, view = event.key(), event.type() == QEvent.Type.KeyPress, self.view
        written = bool(self.field.toPlainText())
        typing = focus is self.field and written
        if key == Qt.Key.Key_Space:
            speaks = self._holding or (view.talk is not None and (view.talk.recording or not typing))
            if speaks and down:
                self._key_up.stop()
                self._press()
            elif speaks and not event.isAutoRepeat():
                self._key_up.start()
            return speaks
        if not down or event.modifiers() & (
            Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
        ):
            return False
        if view.rows and (event.isAutoRepeat() or self._is_settling or self.rows.press(key)):
            return True
        if focus is self.slider.track and key in SCROLL_KEYS:
            return False
        if key in SCROLL_KEYS and not typing:
            for area in (self._reading, *(card.area for card in self.cards)):
                area.verticalScrollBar().setValue(area.verticalScrollBar().value() + SCROLL_KEYS[Qt.Key(key)])
            return True
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if isinstance(focus, QPushButton) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                return event.isAutoRepeat()
            value = CONTINUE
        elif key == Qt.Key.Key_Backspace and not typing:
            value = BACK
        elif key == Qt.Key.Key_Escape and not written:
            value = SKIP
        elif focus is not self.field and 0 <= key - Qt.Key.Key_1 < min(9, len(view.choices)):
            value = view.choices[key - Qt.Key.Key_1].value
        else:
            return False
        if not event.isAutoRepeat():
            self._choose(value)
        return True


def _shortened(text: str, most: int = 300) -> str:
    """Two minutes of speech, or a long list, would push the responses off the screen."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
