"""The findings of a check, as they are made."""

from collections.abc import Iterable

from PySide6.QtGui import QGuiApplication

from talkbooth.desktop.window.background import Background
from talkbooth.desktop.window.report_page import ReportPage
from talkbooth.desktop.window.widgets.plain import boxed, button, column, label, row, show_text
from talkbooth.desktop.window.widgets.shapes import Shape
from talkbooth.resources.progress import Progress
from talkbooth.study.checks.bug_report import bug_report
from talkbooth.study.checks.check import Diagnosis, Instruction
from talkbooth.study.design.texts import Texts
from talkbooth.study.record.events import Finding

LOOKS = {"ok": ("tick", "good"), "warning": ("triangle", "b"), "failure": ("cross", "alert")}


class CheckPage(ReportPage):
    def __init__(self, texts: Texts, *, nested: bool = False) -> None:
        super().__init__(texts("start_check"), texts("back"), nested=nested)
        self._texts = texts
        bar = self.area.verticalScrollBar()
        bar.rangeChanged.connect(lambda _, most: bar.setValue(most))

    def begin(self) -> None:
        self.reset(self._texts("wait"))
        self.back.setEnabled(False)

    def follow(
        self, steps: Iterable[Diagnosis | Instruction], background: Background, progress: Progress
    ) -> bool:
        """From any thread. Returns whether the machine is ready."""
        findings = []
        for each in steps:
            progress(self._texts("start_check"), 0, 0)
            if isinstance(each, Instruction):
                background.post(lambda text: show_text(self.status, text), each.text)
            else:
                findings.append(each)
                background.post(self._add, each)
        background.post(self._add_report, bug_report(findings))
        return all(each.level != "failure" for each in findings)

    def end(self, ready: bool | None) -> None:
        """None if it was cut short."""
        show_text(
            self.status, "" if ready is None else self._texts("check_ready" if ready else "check_not_ready")
        )
        self.back.setEnabled(True)
        self.back.setFocus()

    def _add_report(self, report: str) -> None:
        copy = button(self._texts("check_copy"), lambda: QGuiApplication.clipboard().setText(report))
        heading = row(label(self._texts("check_report")), copy, stretch=(1, 0))
        self.content.addWidget(boxed(column(heading, label(report, "soft")), "card", 12))

    def _add(self, finding: Finding) -> None:
        mark = Shape(LOOKS[finding.level])
        mark.setAccessibleName(finding.level)
        text = label(finding.text, "soft" if finding.level == "ok" else "")
        self.content.addWidget(boxed(row(mark, label(finding.topic.capitalize()), text, stretch=(0, 1, 7))))
