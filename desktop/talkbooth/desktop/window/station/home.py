"""A station's first page: counts, sessions, and all that a site ever has to do. It shows no standings."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from talkbooth.desktop.window.widgets.banner import Banner
from talkbooth.desktop.window.widgets.plain import boxed, button, column, figure, label, row, scrolling
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.study.analysis.attendance import SessionRow
from talkbooth.study.design.texts import Texts

# These work even when no station can be read.
ALWAYS = ("install", "diagnostics")
SIDE_WIDTH = 360


class StationHome(QFrame):
    def __init__(self, texts: Texts, actions: Mapping[str, Callable[[], None]]) -> None:
        """`actions` has one for each key of `buttons`."""
        super().__init__()
        self.setObjectName("page")
        self._texts, self._actions = texts, actions
        self.buttons: dict[str, QPushButton] = {}
        self._paused: QWidget | None = None
        self.title, self.about = label("Talkbooth", "title"), label(role="soft")
        self.banner = Banner(texts("station_dismiss"))
        self.counts = {key: label("0", "figure") for key in ("completed", "unfinished", "withdrawn")}
        headings = [texts(f"station_column_{key}") for key in ("id", "started", "answers", "state")]
        self.sessions = TableView(texts("station_sessions"), headings, self._cells)
        self.backup = label(role="soft")
        counts = row(
            *(figure(value, texts(f"station_{key}")) for key, value in self.counts.items()), spacing=12
        )
        run = self._button("run", "large")
        rest = column(
            self._button("check"),
            self._card("keep", self.backup, "back_up", "restore"),
            self._card("send", label(texts("station_send_hint"), "soft"), "collect"),
            self._card("help", label(texts("station_help_hint"), "soft"), "install", "diagnostics"),
            None,
            spacing=12,
        )
        side = boxed(column(run, scrolling(rest), spacing=12))
        side.setFixedWidth(SIDE_WIDTH)
        main = column(counts, self.sessions, row(self._button("withdraw"), None), spacing=12)
        heading, body = column(self.title, self.about, spacing=2), row(main, side, spacing=20)
        self.setLayout(column(heading, self.banner, body, spacing=14, margins=(32, 22, 32, 20)))

    def allow(self, *, anything: bool, station: bool) -> None:
        # Qt hands the focus on from a button that is disabled, and would scroll after it to the last.
        if not anything and (focused := self.focusWidget()) in self.buttons.values():
            self._paused = focused
            self.setFocus()
        for key, each in self.buttons.items():
            each.setEnabled(anything and (station or key in ALWAYS))
        if anything and self._paused and self.focusWidget() is self:
            self._paused.setFocus()
        self.banner.action.setEnabled(anything)
        self.sessions.empty = self._texts("station_empty" if station else "station_none")
        self.sessions.viewport().update()

    def show_sessions(self, rows: Sequence[SessionRow], withdrawn: int) -> None:
        real = [each for each in rows if each.kind == "real"]
        self.counts["completed"].setText(str(sum(each.outcome == "completed" for each in real)))
        self.counts["unfinished"].setText(str(sum(each.outcome is None for each in real)))
        self.counts["withdrawn"].setText(str(withdrawn))
        self.sessions.show_rows(rows[::-1])

    def _cells(self, each: SessionRow) -> tuple[object, ...]:
        kind = "" if each.kind == "real" else f" ({self._texts(f'station_kind_{each.kind}')})"
        state = self._texts(f"station_{each.outcome or 'unfinished'}") + kind
        return each.participant, each.started_at, each.votes + each.rated, state

    def _button(self, key: str, role: str = "") -> QPushButton:
        text = self._texts("start_check") if key == "check" else self._texts(f"station_{key}")
        self.buttons[key] = button(text, self._actions[key], role)
        return self.buttons[key]

    def _card(self, key: str, hint: QFrame, *actions: str) -> QFrame:
        heading = label(self._texts(f"station_{key}"), "heading")
        return boxed(column(heading, hint, *map(self._button, actions), spacing=7), "card", 14)
