"""The tabs of the Design page that are forms. Between them they have every key of study.toml."""

from collections.abc import Iterator

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from talkbooth.desktop.window.widgets.plain import boxed, button, checkbox, label, row
from talkbooth.desktop.window.workbench.design.cards import Cards
from talkbooth.desktop.window.workbench.design.design_form import DesignForm
from talkbooth.desktop.window.workbench.design.suggestions import Stock
from talkbooth.study.design.consent import PLACEHOLDER
from talkbooth.study.design.languages import in_language
from talkbooth.study.design.settings import Consent, Settings
from talkbooth.study.design.study_file import models_in
from talkbooth.study.design.toml_edits import set_value, value_at
from talkbooth.study.design.toml_text import Key

# The keys of the top level, by tab. Any other is on the Study tab.
SYSTEMS = ("systems", "judges")
TRIALS = ("blocks",)
QUESTIONS = ("screening", "questionnaires", "scales", "closing", "rubric")
TOOLS = ("tasks",)
BENCHMARKS = ("benchmarks",)
_ELSEWHERE = {*SYSTEMS, *TRIALS, *QUESTIONS, *TOOLS, *BENCHMARKS, "consent", "consent_outside", "texts"}


class TablesForm(DesignForm):
    def __init__(self, stock: Stock, names: tuple[str, ...], about: str = "") -> None:
        super().__init__(stock)
        self._names, self._about = names, about

    def cards(self) -> Iterator[QWidget]:
        yield from [label(self._about, "soft")] if self._about else []
        for name in self._names:
            yield from Cards(self).of_key(Settings, name, *self.controls(name))

    def controls(self, name: str) -> list[QWidget]:
        return []


class QuestionsForm(TablesForm):
    import_wanted = Signal()

    def __init__(self, stock: Stock) -> None:
        super().__init__(
            stock, QUESTIONS, "A block under Trials puts a questionnaire, scales or the rubric to use."
        )

    def controls(self, name: str) -> list[QWidget]:
        return [button("Import a questionnaire", self.import_wanted.emit)] if name == "questionnaires" else []


class StudyForm(DesignForm):
    def cards(self) -> Iterator[QWidget]:
        own = {name: info for name, info in Settings.model_fields.items() if name not in _ELSEWHERE}
        tables = [name for name, info in own.items() if any(models_in(info.annotation))]
        yield Cards(self).table("The study", (), Settings, only=[name for name in own if name not in tables])
        for name in sorted(tables, key=lambda name: name in ("blinding", "turn_taking", "machine")):
            yield from Cards(self).of_key(Settings, name)

    def set(self, key: Key, value: object) -> None:
        if key == ("language",) and isinstance(value, str):
            self.apply(in_language(self.text, value))
        else:
            super().set(key, value)


class ConsentForm(DesignForm):
    sheet_wanted = Signal()

    def __init__(self, stock: Stock) -> None:
        super().__init__(stock)
        self._sheet: object = PLACEHOLDER
        self._statement: object = None

    def cards(self) -> Iterator[QWidget]:
        asks = checkbox("Ask for consent on the screen", checked="consent" in self.document)
        asks.toggled.connect(self._switch)
        if "consent" in self.document:
            yield Cards(self).table("Consent", ("consent",), Consent, controls=[asks])
            about = (
                "After the sheet, participants choose whether to take part, and whether their voice may be kept, "
                "their words quoted and their answers shared."
            )
        else:
            yield Cards(self).table("Consent", (), Settings, only=["consent_outside"], controls=[asks])
            about = (
                "Nobody is asked on the screen, so everything is kept, and nothing can be quoted or shared unless "
                "you vouch for it."
            )
        yield label(
            f"{about} Until you give a sheet of your own or a statement, no session or kit can start.", "soft"
        )
        yield boxed(row(button("Write the ethics data sheet", self.sheet_wanted.emit), None))

    def _switch(self, asks: bool) -> None:
        """What is switched off comes back if it is switched on again."""
        sheet, statement = ("consent", "information"), ("consent_outside",)
        if asks:
            self._statement = value_at(self.document, statement)
            self.apply(set_value(set_value(self.text, statement, None), sheet, self._sheet))
        else:
            self._sheet = value_at(self.document, sheet) or PLACEHOLDER
            self.apply(set_value(set_value(self.text, ("consent",), None), statement, self._statement))
