"""The moderator's first screen: who is next, and whose session is unfinished."""

import functools
from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QLineEdit

from talkbooth.desktop.window.widgets.plain import (
    ask,
    boxed,
    button,
    centred,
    checkbox,
    clear,
    column,
    hidden,
    label,
    line_edit,
    row,
    scrolling,
    set_caption,
    show_text,
)
from talkbooth.study.design.redaction import without_names
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle.participants import Overview

SHORTEST_PIN = 4


@dataclass(frozen=True)
class Arrival:
    participant: str
    pilot: bool = False
    witness: str | None = None
    pin: str = ""
    tap_to_talk: bool = False


class StartPage(QFrame):
    arrived = Signal(object)
    dropped = Signal(object)
    amended = Signal(str)
    check_wanted = Signal()
    ranking_wanted = Signal()
    left = Signal()

    def __init__(self, study: Study, *, pilot: bool, hosted: bool) -> None:
        super().__init__()
        self.setObjectName("page")
        texts = self._texts = study.texts
        settings = study.settings
        self.participant = line_edit(texts("start_participant"))
        self.witness = line_edit(texts("start_witness"))
        self.pin = line_edit(texts("start_pin"), secret=True)
        fields = row(self._field(self.participant, texts("start_participant_hint")), spacing=20)
        if settings.consent and settings.consent.oral:
            fields.addWidget(self._field(self.witness, texts("start_witness_hint")))
        fields.addWidget(self._field(self.pin, texts("start_pin_hint")))
        for index in range(fields.count()):
            fields.setStretch(index, 1)
        self.pilot = checkbox(texts("start_pilot"), checked=pilot)
        self.tap = checkbox(texts("start_tap"), checked=settings.machine.tap_to_talk)
        self.start = button(texts("start"), self._start_new, "primary")
        self.pilot.toggled.connect(self._show_kind)
        self._freezes = hidden(label(texts("start_freezes"), "soft"))
        self.problem = label(role="notice")
        self.status = label(texts("start_loading"), "soft")
        self.amendment = line_edit(texts("start_amend"))
        self.amend = button(texts("start_amend"), lambda: self.amended.emit(self.amendment.text()))
        self._amending = boxed(row(self.amendment, self.amend))
        self._counts = label(role="soft")
        self._unfinished = column(spacing=8)
        self.check = button(texts("start_check"), self.check_wanted.emit)
        self.ranking = button(texts("start_ranking"), self.ranking_wanted.emit)
        self.back = button(texts("back"), self.left.emit)
        actions = row(self.status, self.start, stretch=(1, 0))
        form = column(
            fields, self.pilot, self.tap, self._freezes, self.problem, self._amending, actions, spacing=12
        )
        self.awake = hidden(label(texts("start_sleep"), "notice"))
        page = column(
            None,
            label(without_names(settings.title, settings), "title"),
            self._counts,
            boxed(form, "card", 22),
            self._unfinished,
            row(self.back, None) if hosted else row(self.check, self.ranking, None),
            label(texts("start_keys"), "soft"),
            self.awake,
            None,
            spacing=14,
        )
        self.setLayout(column(scrolling(centred(boxed(page, margin=12)))))
        self.show_problem("")
        self.set_ready(False)
        self._show_kind()

    def set_ready(self, ready: bool) -> None:
        self._ready = ready
        self.start.setEnabled(ready)

    def show_overview(self, overview: Overview) -> None:
        texts = self._texts
        self._counts.setText(texts("start_counts", completed=overview.completed))
        self._freezes.setVisible(not overview.frozen)
        self.participant.setText(overview.next_id)
        self.participant.selectAll()
        clear(self._unfinished)
        if overview.unfinished:
            self._unfinished.addWidget(label(texts("start_unfinished"), "heading"))
        for each in overview.unfinished:
            name = each.started.participant

            def drop(name: str = name, each: object = each) -> None:
                if ask(self, texts, texts("start_drop_confirm", participant=name)):
                    self.dropped.emit(each)

            resume = button(
                texts("start_resume", participant=name),
                functools.partial(self._arrive, name, each.started.kind == "pilot"),
            )
            self._unfinished.addWidget(boxed(row(resume, button(texts("start_drop"), drop, "small"), None)))

    def show_problem(self, text: str, *, amendable: bool = False) -> None:
        show_text(self.problem, text)
        self._amending.setVisible(amendable)
        if amendable:
            self.amendment.setFocus()

    def _show_kind(self) -> None:
        set_caption(self.start, self._texts("start_as_pilot" if self.pilot.isChecked() else "start"))

    def _field(self, edit: QLineEdit, hint: str) -> QFrame:
        edit.returnPressed.connect(self._start_new)
        return boxed(column(label(edit.accessibleName()), edit, label(hint, "soft"), None, spacing=4))

    def _start_new(self) -> None:
        self._arrive(self.participant.text(), self.pilot.isChecked())

    def _arrive(self, participant: str, pilot: bool) -> None:
        if not self._ready:
            return
        if len(self.pin.text()) < SHORTEST_PIN:
            self.show_problem(self._texts("start_pin_missing"))
            self.pin.setFocus()
            return
        witness = self.witness.text().strip() or None
        self.arrived.emit(Arrival(participant, pilot, witness, self.pin.text(), self.tap.isChecked()))
