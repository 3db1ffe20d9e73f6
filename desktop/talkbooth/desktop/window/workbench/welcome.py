"""The workbench's first screen, and the dialog for a new study."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QFrame, QLabel, QListWidget, QPushButton, QWidget

from talkbooth.desktop.errors import in_words
from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.preferences import recall, remember
from talkbooth.desktop.window.theme import icon
from talkbooth.desktop.window.widgets.plain import (
    boxed,
    button,
    centred,
    column,
    combo_box,
    hidden,
    label,
    line_edit,
    row,
    show_text,
)
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench import recent
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.languages import shipped, spoken_languages
from talkbooth.study.lifecycle.study_folder import create_study, folder_for_title, template_descriptions

ICON_SIZE = 60
Action = Callable[[], object]


class Welcome(QFrame):
    chosen = Signal(object)

    def __init__(self, try_demo: Action, new_study: Action, open_study: Action, install_kit: Action) -> None:
        super().__init__()
        picture = QLabel()
        picture.setPixmap(icon().pixmap(ICON_SIZE))
        about = label(
            "Blind spoken comparisons of voice assistants, run and ranked on this computer.", "soft"
        )
        heading = row(
            picture,
            column(None, label("Talkbooth", "title"), about, None, spacing=2),
            spacing=16,
            stretch=(0, 1),
        )
        demo = "Ask five questions aloud and vote. The first time, this downloads 1.4 GB of small models."
        cards = row(
            _card(button("Try the demo", try_demo, "primary"), demo),
            _card(
                button("New from a template", new_study), "Start a study of your own from a proven design."
            ),
            _card(button("Open a study", open_study), "A study is a folder, so it can be on any drive."),
            spacing=14,
            stretch=(1, 1, 1),
        )
        self.recent: TableView[tuple[str, Path]] = TableView(
            "Recent studies",
            ("Study", "Folder"),
            lambda each: each,
            empty="Studies that you open will be listed here.",
        )
        self.recent.clicked.connect(self._choose)
        self.recent.activated.connect(self._choose)
        kit = row(
            label("At a field site?", "soft", wrap=False), button("Install a kit", install_kit, "small"), None
        )
        page = column(
            heading,
            cards,
            label("Recent studies", "heading"),
            self.recent,
            kit,
            spacing=16,
            stretch=(0, 0, 0, 1),
        )
        self.setLayout(centred(boxed(page, margin=10)))

    def show_recent(self, folders: list[Path]) -> None:
        self.recent.show_rows([(recent.title_of(folder), folder) for folder in folders])

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(self.recent.rows[index.row()][1])


def _card(action: QPushButton, text: str) -> QFrame:
    about = label(text, "soft")
    about.setAlignment(Qt.AlignmentFlag.AlignTop)
    return boxed(column(action, about), "card", 16)


def ask_for_new_study(parent: QWidget) -> Path | None:
    """Makes the study, and returns its folder."""
    templates, choices = template_descriptions(), QListWidget()
    choices.setObjectName("choices")
    choices.setAccessibleName("Template")
    choices.addItems([f"{name}\n{about}" for name, about in templates.values()])
    choices.setWordWrap(True)
    choices.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    choices.setCurrentRow(0)
    choices.setMinimumSize(640, 330)
    title, problem = line_edit("Title"), hidden(label(role="notice"))
    spoken = combo_box({code: name for code, name in spoken_languages().items() if code in shipped()}, "en")
    # Not Documents, which Windows and macOS upload to OneDrive or iCloud unless told otherwise.
    place = dialogs.FolderField("Keep it in", recall("folders/studies") or str(Path.home() / "Talkbooth"))
    dialog = dialogs.Dialog(
        parent,
        "New study",
        choices,
        dialogs.form({"Title": title, "Language": spoken, "Keep it in": place}),
        problem,
        yes="Create",
    )
    made: list[Path] = []

    def create() -> bool:
        try:
            if not title.text().strip() or not place.path:
                raise StudyError("Give the study a title, and a folder to keep it in.")
            folder = folder_for_title(place.path, title.text())
            create_study(
                folder, list(templates)[choices.currentRow()], title.text().strip(), spoken.currentData()
            )
        except (StudyError, OSError) as error:
            show_text(problem, in_words(error) or "")
            return False
        remember("folders/studies", str(place.path))
        made.append(folder)
        return True

    dialog.may_accept = create
    title.setFocus()
    return made[0] if dialog.ask() else None
