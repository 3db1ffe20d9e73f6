"""What the workbench and a station's window share: the look, a bar for long work, and a session window."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMainWindow, QWidget

from talkbooth.desktop.window.session.host import Equipment, SessionHost
from talkbooth.desktop.window.tasks import TaskBar
from talkbooth.desktop.window.theme import apply_desk_theme
from talkbooth.desktop.window.widgets.plain import boxed, column


class DeskWindow(QMainWindow):
    def __init__(self, equipment: Equipment) -> None:
        super().__init__()
        self.equipment = equipment
        self.tasks = TaskBar()
        self.host = SessionHost(self)
        self.setWindowTitle("Talkbooth")
        self.setMinimumSize(940, 520)
        self.tasks.failed.connect(self.complain)
        self.host.failed.connect(self.complain)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.restyle)
        self.restyle()

    def set_body(self, body: QWidget) -> None:
        self.setCentralWidget(boxed(column(body, self.tasks, spacing=0)))

    def complain(self, error: Exception) -> None:
        raise NotImplementedError

    def restyle(self) -> None:
        apply_desk_theme(self)

    def shut_down(self) -> None:
        self.host.close()
        self.tasks.shut_down()
