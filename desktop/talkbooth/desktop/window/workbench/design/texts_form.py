"""The Texts tab: every text of a session, each of which the study can reword."""

from collections.abc import Iterator

from pydantic.fields import FieldInfo
from PySide6.QtWidgets import QWidget

from talkbooth.desktop.window.widgets.plain import boxed, column, label, line_edit
from talkbooth.desktop.window.widgets.table import TableView
from talkbooth.desktop.window.workbench.design.design_form import DesignForm
from talkbooth.desktop.window.workbench.design.fields import Field
from talkbooth.desktop.window.workbench.design.suggestions import Stock
from talkbooth.study.design.keys import Words
from talkbooth.study.design.languages import shipped
from talkbooth.study.design.texts import usual_texts
from talkbooth.study.design.toml_edits import value_at

EMPTY = "Choose a text to reword it. Talkbooth fills in the words in {braces}."


class TextsForm(DesignForm):
    """The list stays in sight, and the form below it is for the text that is chosen."""

    def __init__(self, stock: Stock) -> None:
        super().__init__(stock)
        self._usual = usual_texts()
        self._search = line_edit("Search the texts", hint="Search")
        self._about = label(role="soft")
        self.table: TableView[str] = TableView("Texts", ("Name", "From", "Text"), self._cells)
        self._search.textChanged.connect(self._list)
        self.table.picked.connect(self._follow)
        self._name: str | None = None
        self.scroller.setFixedHeight(150)
        self.frame.insertLayout(1, column(self._about, self._search, self.table), 1)

    def cards(self) -> Iterator[QWidget]:
        if self._name is None:
            yield boxed(column(label(EMPTY, "soft")), "card", 16)
            return
        info = FieldInfo.from_annotated_attribute(Words, None)
        info.description = f"In English: {usual_texts()[self._name]}"
        field = Field(("texts", self._name), info, "Your wording")
        field.edited.connect(self.set)
        field.recording_wanted.connect(self.recording_wanted)
        self.fields.append(field)
        yield boxed(column(field), "card", 12)

    def show_text(self, text: str) -> None:
        super().show_text(text)
        code = str(self.document.get("language", "en"))
        translated = (
            "The participant's texts are model-translated, so have them checked. The rest are English."
        )
        about = (
            "" if code == "en" else translated if code in shipped() else "No texts come with this language."
        )
        self._about.setText(about or "A text that you leave empty stays as it is shipped.")
        if usual_texts(code) != self._usual or not self.table.rows:
            self._usual = usual_texts(code)
            self._list()
        self.table.viewport().update()

    def _own(self, name: str) -> str:
        value = value_at(self.document, ("texts", name))
        return str((value.get("text") if isinstance(value, dict) else value) or "")

    def _cells(self, name: str) -> tuple[str, str, str]:
        return name, "The study" if self._own(name) else "Shipped", self._own(name) or self._usual[name]

    def _list(self) -> None:
        wanted = self._search.text().casefold()
        found = [x for x in self._usual if wanted in " ".join((*self._cells(x), usual_texts()[x])).casefold()]
        self.table.show_rows(found, lambda name: name)

    def _follow(self) -> None:
        if self.table.chosen not in (None, self._name):
            self._name = self.table.chosen
            self.offer(self.stock)
            self.show_text(self.text)
