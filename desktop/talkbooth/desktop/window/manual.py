"""The manual, read from the pages that come with Talkbooth."""

import re
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QKeySequence, QShortcut, QTextCursor, QTextDocument, QTextFormat, QTextTable
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTextBrowser, QWidget

from talkbooth.desktop.window.theme import colour
from talkbooth.desktop.window.widgets.plain import column, line_edit, row

FIRST_PAGE = "tutorial.md"
LIST_WIDTH = 250
WIDEST_PICTURE = 700


def manual_folder() -> Path:
    """A built Talkbooth has a copy of the checkout's."""
    resources = Path(str(files("talkbooth.resources")))
    return resources / "manual" if (resources / "manual").is_dir() else resources.parents[2] / "docs"


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Talkbooth's manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(parent.size() * 0.9)
        self._texts = {path.name: path.read_text(encoding="utf-8") for path in manual_folder().glob("*.md")}
        self.search, self.pages = line_edit("Search the manual", hint="Search"), QListWidget()
        self.pages.setObjectName("choices")
        self.pages.setAccessibleName("Pages of the manual")
        self.pages.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for each in (self.search, self.pages):
            each.setFixedWidth(LIST_WIDTH)
        self.page = QTextBrowser(openLinks=False)
        self.page.setObjectName("card")
        self.page.setAccessibleName("The page")
        self.page.setSearchPaths([str(manual_folder())])
        self.page.document().setDocumentMargin(20)
        self._items: dict[str, QListWidgetItem] = {}
        for name in sorted(self._texts, key=lambda name: (name != FIRST_PAGE, self._title(name))):
            self._items[name] = QListWidgetItem(self._title(name), self.pages)
        self.setLayout(row(column(self.search, self.pages), self.page, margins=(12, 12, 12, 12)))
        self.pages.currentRowChanged.connect(lambda place: self._show(list(self._items)[place]))
        self.page.anchorClicked.connect(self._follow)
        self.search.textChanged.connect(self._narrow)
        self.search.returnPressed.connect(self._find)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        self.pages.setCurrentRow(0)

    def _title(self, name: str) -> str:
        return self._texts[name].partition("\n")[0].lstrip("# ")

    def _show(self, name: str) -> None:
        document = self.page.document()
        document.setMarkdown(re.sub(r"<!--.*?-->", "", self._texts[name]))
        _restyle(document)
        self.page.moveCursor(QTextCursor.MoveOperation.Start)
        self._find()

    def _find(self) -> None:
        if self.search.text() and not self.page.find(self.search.text()):
            self.page.moveCursor(QTextCursor.MoveOperation.Start)
            self.page.find(self.search.text())

    def _narrow(self, wanted: str) -> None:
        for name, item in self._items.items():
            item.setHidden(wanted.casefold() not in self._texts[name].casefold())

    def _follow(self, link: QUrl) -> None:
        """Only within the manual, so that reading it never uses the network."""
        if link.scheme() or (link.path() and link.path() not in self._items):
            return
        if link.path():
            self.pages.setCurrentItem(self._items[link.path()])
        block = self.page.document().begin()
        while link.fragment() and block.isValid():
            if (
                block.blockFormat().headingLevel()
                and re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-") == link.fragment()
            ):
                self.page.verticalScrollBar().setValue(
                    round(self.page.document().documentLayout().blockBoundingRect(block).top())
                )
                return
            block = block.next()


def _restyle(document: QTextDocument) -> None:
    """Markdown's pictures come at their full size, and its tables and paragraphs with no room."""
    for table in (each for each in document.rootFrame().childFrames() if isinstance(each, QTextTable)):
        look = table.format()
        look.setCellPadding(5)
        look.setBorderBrush(colour("line"))
        table.setFormat(look)
    block = document.begin()
    while block.isValid():
        cursor, spacing = QTextCursor(block), block.blockFormat()
        if not cursor.currentTable() and not spacing.hasProperty(QTextFormat.Property.BlockCodeLanguage):
            spacing.setTopMargin(18 if spacing.headingLevel() else 8)
            spacing.setBottomMargin(8)
            cursor.setBlockFormat(spacing)
        for part in block.textFormats():
            if part.format.isImageFormat():
                picture = part.format.toImageFormat()
                picture.setWidth(WIDEST_PICTURE)
                cursor.setPosition(block.position() + part.start)
                cursor.setPosition(
                    block.position() + part.start + part.length, QTextCursor.MoveMode.KeepAnchor
                )
                cursor.setCharFormat(picture)
        block = block.next()
