"""A slider that has no value until it is moved, so that its middle is nobody's answer by default."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QSlider, QStyle

from talkbooth.desktop.window.theme import restyle
from talkbooth.desktop.window.widgets.plain import column, label, row
from talkbooth.study.session.views import Slider


class _Track(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = round(event.position().x())
        self.setValue(
            QStyle.sliderValueFromPosition(
                self.minimum(), self.maximum(), at, self.width(), self.isRightToLeft()
            )
        )
        self.valueChanged.emit(self.value())
        super().mousePressEvent(event)


class AnswerSlider(QFrame):
    moved = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.track = _Track(Qt.Orientation.Horizontal)
        self._value, self._low, self._high = (
            label(role="title", centred=True),
            label(wrap=False),
            label(wrap=False),
        )
        self.track.valueChanged.connect(self._follow)
        self.setLayout(
            row(None, column(self._value, self.track, row(self._low, None, self._high)), None, stretch=(1, 6))
        )

    def show_slider(self, slider: Slider | None, typed: str, name: str) -> None:
        self.setVisible(slider is not None)
        if slider is None:
            return
        self._low.setText(slider.low or str(slider.least))
        self._high.setText(slider.high or str(slider.most))
        self.track.setAccessibleName(name)
        self.track.blockSignals(True)
        self.track.setRange(slider.least, slider.most)
        self.track.setPageStep(max(1, (slider.most - slider.least) // 10))
        is_set = typed.removeprefix("-").isdecimal()
        self.track.setValue(int(typed) if is_set else (slider.least + slider.most) // 2)
        self.track.blockSignals(False)
        self._show(is_set)

    def _follow(self) -> None:
        self._show(True)
        self.moved.emit(str(self.track.value()))

    def _show(self, is_set: bool) -> None:
        self._value.setText(str(self.track.value()) if is_set else "–")
        restyle(self.track, "unset", not is_set)
