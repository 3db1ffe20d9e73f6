"""What the workbench and a station's window share: the look, a bar for long work, and a session window."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QScrollArea, QWidget

from talkbooth.desktop.window.session.host import Equipment, SessionHost
from talkbooth.desktop.window.tasks import TaskBar
from talkbooth.desktop.window.theme import apply_compact_theme
from talkbooth.desktop.window.widgets.plain import boxed, column

SMALLEST_BODY = (940, 440)


class _Canvas(QWidget):
    """It has no layout, since a scroll area would give one all the height that its wrapped text could use."""

    def __init__(self, body: QWidget) -> None:
        super().__init__()
        self._body = body
        body.setParent(self)
        self.setMinimumSize(*SMALLEST_BODY)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._body.resize(self.size())


class BaseWindow(QMainWindow):
    def __init__(self, equipment: Equipment) -> None:
        super().__init__()
        self.equipment = equipment
        self.tasks = TaskBar()
        self.host = SessionHost(self)
        self.setWindowTitle("Talkbooth")
        self.setMinimumSize(600, 340)
        self.tasks.failed.connect(self.complain)
        self.host.failed.connect(self.complain)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.restyle)
        self.restyle()

    def set_body(self, body: QWidget) -> None:
        """On a screen that is smaller still, it scrolls, so that nothing is ever out of reach."""
        area = QScrollArea(widgetResizable=True)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setWidget(_Canvas(body))
        self.setCentralWidget(boxed(column(area, self.tasks, spacing=0)))

    def complain(self, error: Exception) -> None:
        raise NotImplementedError

    def restyle(self) -> None:
        apply_compact_theme(self)

    def shut_down(self) -> None:
        self.host.close()
        self.tasks.shut_down()
