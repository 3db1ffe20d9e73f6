"""The long jobs that start from Results: judging, the report and the export."""

from pathlib import Path

from PySide6.QtWidgets import QLayout, QWidget

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.plain import checkbox, combo_box, label
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.inference.store import Store
from talkbooth.resources.errors import Problem
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis.trial_list import Results
from talkbooth.study.evaluation.judging.judge import candidates
from talkbooth.study.evaluation.judging.pipeline import JudgeRequest, judge_study
from talkbooth.study.lifecycle.study_folder import open_study

VOUCH = "Participants agreed another way, so include their words and answers"


def judge(page: WorkbenchPage, results: Results) -> None:
    names = candidates(results.folder, Store())
    who = combo_box({"": "The study's judges, or else its largest model"} | {name: name for name in names})
    how = combo_box({"": "As the participants did", "pairs": "By comparing pairs", "rubric": "By the rubric"})
    about = label(
        "A model judges the stored trials. Its verdicts are model-labelled, and never enter the ranking.",
        "soft",
    )
    parts: list[QWidget | QLayout] = [about, dialogs.form({"Judge": who, "It judges": how})]
    vouch = checkbox("Participants agreed another way, so send their words to a server", checked=False)
    if results.settings and results.settings.sends_to_judge and _is_unasked(results):
        parts.append(vouch)
    if not dialogs.Dialog(page, "Have a model judge", *parts, yes="Judge").ask():
        return
    request = JudgeRequest(
        who.currentData() or None,
        pairwise=how.currentData() == "pairs",
        by_rubric=how.currentData() == "rubric",
        rehearsal=results.simulated,
        include_unasked=vouch.isChecked(),
    )
    page.work(
        "Loading the judge",
        lambda progress: judge_study(open_study(page.folder), Store(), request, progress),
        lambda found: page.announce("\n".join(found.lines()), found.problems),
    )


def publish(page: WorkbenchPage, results: Results, *, report: bool) -> None:
    what, folder, simulated = "report" if report else "export", page.folder, results.simulated
    holds = (
        "One web page, with its figures as SVG and PDF and its tables as LaTeX."
        if report
        else "The data that participants agreed to share, as CSV, Parquet and xlsx, with a codebook."
    )
    vouch = checkbox(VOUCH, checked=False)
    parts: list[QWidget] = [
        label(f"{holds} It goes in the study's {what}s folder, where a withdrawal can erase it.")
    ]
    if results.coded:
        parts.append(label("It names the systems, which is logged as unblinding.", "notice"))
    if _is_unasked(results):
        parts.append(vouch)
    if not dialogs.Dialog(page, f"Write the {what}", *parts, yes="Write").ask():
        return
    vouched = vouch.isChecked()

    def job(progress: Progress) -> tuple[Path, list[str], tuple[Problem, ...]]:
        # These load matplotlib and the like, which would slow the window's start.
        from talkbooth.study.reporting.export import export_study
        from talkbooth.study.reporting.report import report_study

        if report:
            made = report_study(folder, rehearsal=simulated, include_unasked=vouched, progress=progress)
            return made.page, [], made.warnings
        export = export_study(folder, rehearsal=simulated, include_unasked=vouched, progress=progress)
        return export.written.path, export.held.sentences(), export.warnings

    def done(made: tuple[Path, list[str], tuple[Problem, ...]]) -> None:
        path, lines, warnings = made
        page.announce(
            "\n".join([f"Wrote {path}.", *lines]), warnings, ("Open it", lambda: dialogs.open_outside(path))
        )

    page.work(f"Writing the {what}", job, done)


def _is_unasked(results: Results) -> bool:
    return not results.simulated and results.settings is not None and results.settings.consent is None
