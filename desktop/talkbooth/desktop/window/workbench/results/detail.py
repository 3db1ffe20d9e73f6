"""One trial: what was said, to read and to hear, with corrections and the reason's codes."""

import functools
import threading
from collections import deque

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QPlainTextEdit

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.plain import (
    boxed,
    button,
    checkbox,
    clear,
    column,
    label,
    row,
    scrolling,
)
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.desktop.window.workbench.results.conversation import ConversationView
from talkbooth.desktop.window.workbench.sound import PageSound
from talkbooth.study.analysis.conversation_detail import Conversed
from talkbooth.study.analysis.labels import Place
from talkbooth.study.analysis.trial_detail import Said, code_reason, correct, read_trial
from talkbooth.study.analysis.trial_list import Results, Trial
from talkbooth.study.analysis.votes import LEFT_OUT
from talkbooth.study.base.wording import capital
from talkbooth.study.design.codebook import Codebook, read_codebook
from talkbooth.study.lifecycle import participants

CODE_COLUMNS = 3
CODED_BY = {None: "Codes", "model": "Codes, model-labelled", "investigator": "Codes, confirmed"}
NAMES = {
    "question": "question",
    "a": "response A",
    "b": "response B",
    "reason": "reason",
    "note": "moderator's note",
}
Found = tuple[Trial, list[Said | Conversed], Codebook | None]


def outcome_of(trial: Trial) -> str:
    winners = {
        "model_a": f"A: {trial.system_a}",
        "model_b": f"B: {trial.system_b}",
        "tie": "Tie",
        "both_bad": "Both bad",
    }
    return winners.get(trial.winner or "", f"Rated: {trial.system_a}")


def _heading(trial: Trial, name: str, side: str) -> str:
    system = {"a": trial.system_a, "b": trial.system_b}.get(side)
    won = " (preferred)" if trial.winner == f"model_{side}" else ""
    return capital(f"{name}: {system}{won}" if system else name)


class TrialDetail(QFrame):
    def __init__(self, page: WorkbenchPage) -> None:
        super().__init__()
        self.setObjectName("card")
        self._page, self._sound = page, PageSound(page)
        self._content = column(spacing=8)
        self._ticked: dict[tuple[Place, int], list[str]] = {}
        """The codes that were given since the results were read."""
        self._waiting: deque[tuple[Trial, list[str]]] = deque()
        self._storing = threading.Lock()
        self.setLayout(column(scrolling(column(self._content, None)), margins=(14, 12, 6, 12)))

    def show_trial(self, results: Results | None, trial: Trial | None) -> None:
        def read() -> Found | None:
            if results is None or trial is None:
                return None
            return trial, read_trial(results, trial), read_codebook(results.folder) if trial.reason else None

        self._sound.close()
        self._page.load(read, self._show)

    def hideEvent(self, event: QHideEvent) -> None:
        self._sound.close()
        # The other tabs count the codes.
        if self._ticked and self._page.isVisible() and not event.spontaneous():
            self._page.load(self._when_stored, lambda _: self._page.refresh())

    def _when_stored(self) -> None:
        with self._storing:
            pass

    def _show(self, found: Found | None) -> None:
        clear(self._content)
        add = self._content.addWidget
        if found is None:
            add(label("Choose a trial to read it, hear it, correct it and code its reason.", "soft"))
            return
        trial, spoken, codebook = found
        undo = trial.left_out == "excluded"
        decide = button(
            "Include the trial" if undo else "Exclude the trial", lambda: self._exclude(trial, undo), "small"
        )
        heading = label(f"{trial.participant}, trial {trial.place.trial}", "heading", wrap=False)
        add(boxed(row(heading, None, decide)))
        if trial.left_out:
            add(label(f"Left out: {LEFT_OUT.get(trial.left_out, trial.left_out)}.", "notice"))
        for said in spoken:
            if isinstance(said, Conversed):
                name = f"conversation {said.side.upper()}" if trial.system_b else "conversation"
                add(ConversationView(self._page, self._sound, said, _heading(trial, name, said.side)))
            else:
                add(label(said.text) if said.what == "rating" else self._part(trial, said))
        if codebook and not trial.left_out:
            add(self._codes(trial, codebook))

    def _part(self, trial: Trial, said: Said) -> QFrame:
        name = NAMES[said.what]
        heading = label(_heading(trial, name, said.what), "caption")
        controls = []
        if said.can_correct:
            controls.append(button("Correct", functools.partial(self._correct, trial, said), "small"))
        if said.audio:
            controls.append(button("Hear", functools.partial(self._sound.play, said.audio), "small"))
        for control in controls:
            control.setAccessibleName(f"{control.text()} the {name}")
        text = label(said.text or "(no words)")
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        original = [label(f"The machine heard: {said.original}", "soft")] if said.original is not None else []
        top = row(heading, *controls, spacing=6, stretch=(1,))
        return boxed(column(top, text, *original, spacing=2))

    def _codes(self, trial: Trial, codebook: Codebook) -> QFrame:
        grid, boxes, key = QGridLayout(), {}, (trial.place, trial.attempt)
        if trial.coded_by == "investigator" and self._ticked.get(key) == list(trial.codes):
            del self._ticked[key]
        for place, code in enumerate(codebook.codes):
            boxes[code.id] = checkbox(code.id, checked=code.id in self._ticked.get(key, trial.codes))
            boxes[code.id].setAccessibleDescription(code.meaning)
            grid.addWidget(boxes[code.id], *divmod(place, CODE_COLUMNS))
        by = "investigator" if key in self._ticked else trial.coded_by
        caption = label(CODED_BY[by], "caption", wrap=False)

        def confirm() -> None:
            self._store(trial, [name for name, box in boxes.items() if box.isChecked()])
            caption.setText(CODED_BY["investigator"])

        for box in boxes.values():
            box.toggled.connect(confirm)
        top = row(caption, None, button("Confirm the codes", confirm, "small"))
        return boxed(column(top, grid, spacing=4))

    def _store(self, trial: Trial, codes: list[str]) -> None:
        """At once, even while other work runs. A closing window waits for it."""
        key, page = (trial.place, trial.attempt), self._page
        self._ticked[key] = codes
        self._waiting.append((trial, codes))

        def store() -> None:
            with self._storing:
                code_reason(page.folder, *self._waiting.popleft())

        def failed(error: Exception) -> None:
            self._ticked.pop(key, None)
            page.workbench.complain(error)
            page.workbench.refresh()

        page.workbench.tasks.background.run(store, bool, failed)

    def _correct(self, trial: Trial, said: Said) -> None:
        field, folder = QPlainTextEdit(said.text, tabChangesFocus=True), self._page.folder
        field.setAccessibleName("Transcript")
        about = label(
            "Reports and exports will have your wording. The machine's is kept in the study's record.", "soft"
        )
        dialog = dialogs.Dialog(self, f"Correct the {NAMES[said.what]}", field, about, yes="Correct")
        if said.audio:
            dialog.add_choice("Hear it", lambda: self._sound.play(said.audio), closes=False)
        if dialog.ask() and (text := field.toPlainText()) != said.text:
            self._page.work("Logging the correction", lambda _: correct(folder, trial, said, text))

    def _exclude(self, trial: Trial, undo: bool) -> None:
        verb, folder, number = "Include" if undo else "Exclude", self._page.folder, trial.place.trial
        title = f"{verb} trial {number} of {trial.participant}"
        if reason := dialogs.ask_text(
            self, title, "This is logged with your reason. Nothing is deleted.", "Reason", verb
        ):
            self._page.work(
                "Logging the decision",
                lambda _: participants.exclude(folder, trial.participant, number, reason, None, undo=undo),
            )
