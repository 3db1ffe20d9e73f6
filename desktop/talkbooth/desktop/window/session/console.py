"""The moderator's console. It is as blind as the participant's screen."""

import time
from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QFrame

from talkbooth.desktop.window.session.lock import Lock
from talkbooth.desktop.window.session.lock_screen import PinBox
from talkbooth.desktop.window.widgets.choices import ChoiceButtons
from talkbooth.desktop.window.widgets.meter import Meter
from talkbooth.desktop.window.widgets.plain import (
    ask,
    boxed,
    button,
    checkbox,
    column,
    hidden,
    label,
    line_edit,
    row,
    scrolling,
    set_caption,
    show_text,
)
from talkbooth.study.base.sound_devices import Microphone
from talkbooth.study.design.texts import Texts
from talkbooth.study.session.commands import BACK, CONTINUE, Choose, Moderate, Type
from talkbooth.study.session.views import Choice, ConsoleView, View

NOTES_SHOWN = 4
# A console can stand open for a whole session, so leaving takes a PIN that was typed this recently.
PIN_LASTS_S = 30


class Console(QFrame):
    commanded = Signal(object)
    tap_toggled = Signal(bool)
    dismissed = Signal()
    next_wanted = Signal()
    pin_forgotten = Signal()

    def __init__(self, texts: Texts, microphone: Microphone, lock: Lock | None) -> None:
        """Only the demo and a preview have no lock."""
        super().__init__()
        self.setObjectName("console")
        self.setWindowTitle(texts("console"))
        self._texts = texts
        self._view = View("", "wait")
        self._paused = False
        self._guarded = lock is not None
        self._pin_at: float | None = None

        self._pin_box = PinBox(texts, lock)
        self._pin_box.opened.connect(self._unlock)
        self.pin = self._pin_box.field
        self.forgot = button(texts("console_pin_forgotten"), self._forget_pin)
        self._asking = hidden(boxed(column(self._pin_box, self.forgot, None)))

        self._facts = {key: label() for key in ("participant", "progress", "step", "engines", "code")}
        facts = QFormLayout(verticalSpacing=3)
        for key, value in self._facts.items():
            facts.addRow(label(texts(f"console_{key}"), "soft", wrap=False), value)
        facts.addRow(label(texts("level"), "soft", wrap=False), Meter(microphone, texts("level")))
        self._advice = label(role="notice")
        self.stop = button(texts("console_stop"), lambda: self.commanded.emit(Moderate("stop")), "danger")
        self.pause = button(texts("console_pause"), self._toggle_pause)
        self.reason = line_edit(texts("console_reason"), hint=texts("console_reason"))
        self._missing = hidden(label(role="notice"))
        self.redo, self.skip, self.end = (
            button(texts("console_redo"), self._with_reason("redo")),
            button(texts("console_skip"), self._with_reason("skip")),
            button(texts("console_end"), self._with_reason("end")),
        )
        self.note = line_edit(texts("console_note"), hint=texts("console_note"))
        self.note.returnPressed.connect(self.keep_note)
        self._notes = label(role="soft")
        self.answer = line_edit(texts("answer_field"))
        self.answer.returnPressed.connect(lambda: self._assist(CONTINUE))
        self.choices = ChoiceButtons(texts, narrow=True)
        self.choices.chosen.connect(self._assist)
        self._assisting = boxed(
            column(label(texts("console_assist"), "soft"), self.answer, self.choices, spacing=6)
        )
        self.tap = checkbox(texts("console_tap"), checked=False)
        self.tap.toggled.connect(self.tap_toggled)
        self.next = button(texts("console_next"), self._next, "primary")
        self._running = boxed(
            column(
                row(self.stop, self.pause, spacing=6),
                self.reason,
                self._missing,
                row(self.redo, self.skip, self.end, spacing=6),
                self._assisting,
                self.tap,
                spacing=8,
            )
        )
        notes = row(self.note, button(texts("console_add_note"), self.keep_note), spacing=6)
        self._controls = scrolling(
            column(facts, self._advice, self.next, self._running, notes, self._notes, None)
        )
        self.back = button(texts("console_close"), self.dismissed.emit)
        parts = (label(texts("console"), "heading"), self._asking, self._controls, self.back)
        self.setLayout(column(*parts, stretch=(0, 0, 1), margins=(16, 12, 16, 12)))

    def lock(self) -> None:
        """Show nothing until the PIN is typed."""
        self._pin_at = None
        self._pin_box.reset()
        self._asking.setVisible(self._guarded)
        self._controls.setVisible(not self._guarded)

    def lets_close(self) -> bool:
        return self._has_pin("console_pin_to_close") and (
            not self.isWindow() or ask(self, self._texts, self._texts("console_leave_confirm"))
        )

    def show_notice(self, text: str) -> None:
        self._pin_box.reset(text)

    def take_focus(self) -> None:
        usual = self.next if self._view.step == "finished" else self.pause
        (usual if self._asking.isHidden() else self.pin).setFocus()

    def show_views(self, view: View, console: ConsoleView) -> None:
        texts, finished = self._texts, view.step == "finished"
        if view.screen != self._view.screen:
            self.answer.clear()
        self._view, self._paused = view, console.paused
        doing = view.heading if view.step in ("consent", "question", "page") else ""
        doing = next((f"{x.text} {x.opposite}".strip() for x in view.rows if x.chosen is None), doing)
        for key, text in (
            ("participant", console.participant),
            ("progress", f"{console.trials_done} / {console.trials}" if console.trials else "–"),
            ("step", texts(f"step_{view.step}") + (f": {doing}" if doing else "")),
            ("engines", console.engines),
            ("code", console.withdrawal_code),
        ):
            self._facts[key].setText(text)
        show_text(self._advice, console.advice)
        show_text(self._notes, "\n".join(reversed(console.notes[-NOTES_SHOWN:])))
        set_caption(self.pause, texts("console_resume" if console.paused else "console_pause"))
        self.redo.setEnabled(console.can_redo)
        self.skip.setEnabled(console.can_skip)
        self._running.setVisible(not finished)
        self.next.setVisible(finished)
        choices = (
            *(view.choices if view.enabled or not view.back else ()),
            *([Choice(CONTINUE, texts("continue"))] if view.onward else []),
            *([Choice(BACK, view.back)] if view.back else []),
        )
        self._assisting.setVisible(bool(choices))
        self.answer.setVisible(view.field is not None or view.slider is not None)
        self.choices.show_choices(choices, view.chosen, enabled=view.enabled or bool(view.back))

    def _unlock(self) -> None:
        self._pin_at = time.perf_counter()
        self._asking.hide()
        self._controls.show()
        self.take_focus()

    def _has_pin(self, otherwise: str) -> bool:
        """If not, it asks for the PIN with the text of this name."""
        if not self._guarded or (
            self._pin_at is not None and time.perf_counter() - self._pin_at < PIN_LASTS_S
        ):
            return True
        self.show_notice(self._texts(otherwise))
        self._asking.show()
        self.activateWindow()
        self.take_focus()
        return False

    def _next(self) -> None:
        if self._has_pin("console_pin_to_go_on"):
            self.next_wanted.emit()

    def _forget_pin(self) -> None:
        if ask(self, self._texts, self._texts("console_pin_reset")):
            self.pin_forgotten.emit()

    def _toggle_pause(self) -> None:
        self.commanded.emit(Moderate("resume" if self._paused else "pause"))

    def _with_reason(self, action: Literal["redo", "skip", "end"]) -> Callable[[], None]:
        def act() -> None:
            reason = self.reason.text().strip()
            show_text(self._missing, "" if reason else self._texts("console_reason_missing"))
            if not reason:
                self.reason.setFocus()
            elif action != "end" or ask(self, self._texts, self._texts("console_end_confirm")):
                self.commanded.emit(Moderate(action, reason))
                self.reason.clear()

        return act

    def keep_note(self) -> None:
        self.commanded.emit(Moderate("note", self.note.text()))
        self.note.clear()

    def _assist(self, value: str) -> None:
        if self.answer.text().strip():
            self.commanded.emit(Type(self._view.screen, self.answer.text()))
        self.commanded.emit(Choose(self._view.screen, value, assisted=True))
