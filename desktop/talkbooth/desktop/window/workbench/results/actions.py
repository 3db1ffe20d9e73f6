"""The long jobs that start from Results: judging, benchmarks, the report and the export."""

from pathlib import Path

from talkbooth.desktop.window import dialogs
from talkbooth.desktop.window.widgets.plain import checkbox, combo_box, label
from talkbooth.desktop.window.workbench.page import WorkbenchPage
from talkbooth.inference.store import Store
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis.trial_list import Results
from talkbooth.study.evaluation.benchmarks.pipeline import benchmark_study, usual_tasks
from talkbooth.study.evaluation.judging.judge import candidates
from talkbooth.study.evaluation.judging.pipeline import JudgeRequest, JudgingSummary, judge_study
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
    if not dialogs.Dialog(
        page, "Have a model judge", about, dialogs.form({"Judge": who, "It judges": how}), yes="Judge"
    ).ask():
        return
    way = how.currentData()
    request = JudgeRequest(
        who.currentData() or None, way == "pairs", way == "rubric", rehearsal=results.simulated
    )

    def done(found: JudgingSummary) -> None:
        page.bench.tell("\n".join([*found.lines(), *found.problems]), "note" if found.problems else "good")

    page.work(
        "Loading the judge",
        lambda progress: judge_study(open_study(page.folder), Store(), request, progress),
        done,
    )


def benchmark(page: WorkbenchPage) -> None:
    def job(progress: Progress) -> list[str]:
        study = open_study(page.folder)
        return benchmark_study(study, Store(), usual_tasks(study, Store()), progress).problems()

    page.work(
        "Loading the models",
        job,
        lambda x: page.bench.tell("\n".join(["The benchmarks are scored.", *x]), "note" if x else "good"),
    )


def publish(page: WorkbenchPage, results: Results, *, report: bool) -> None:
    what, folder, simulated = "report" if report else "export", page.folder, results.simulated
    holds = (
        "One web page, with its figures as SVG and PDF and its tables as LaTeX."
        if report
        else "The data that participants agreed to share, as CSV, Parquet and xlsx, with a codebook."
    )
    vouch = checkbox(VOUCH, checked=False)
    unasked = not simulated and results.settings is not None and results.settings.consent is None
    parts = [label(f"{holds} It goes in the study's {what}s folder, where a withdrawal can erase it.")]
    if results.coded:
        parts.append(label("It names the systems, which is logged as unblinding.", "notice"))
    if not dialogs.Dialog(
        page, f"Write the {what}", *parts, *([vouch] if unasked else []), yes="Write"
    ).ask():
        return
    vouched = vouch.isChecked()

    def job(progress: Progress) -> tuple[Path, list[str], tuple[str, ...]]:
        # These load matplotlib and the like, which would slow the window's start.
        from talkbooth.study.reporting.export import export_study
        from talkbooth.study.reporting.report import report_study

        if report:
            made = report_study(folder, rehearsal=simulated, include_unasked=vouched, progress=progress)
            return made.page, [], made.warnings
        export = export_study(folder, rehearsal=simulated, include_unasked=vouched, progress=progress)
        return export.written.path, export.held.sentences(), export.warnings

    def done(made: tuple[Path, list[str], tuple[str, ...]]) -> None:
        path, lines, warnings = made
        text = "\n".join([f"Wrote {path}.", *lines, *warnings])
        page.bench.tell(text, "note" if warnings else "good", ("Open it", lambda: dialogs.open_outside(path)))

    page.work(f"Writing the {what}", job, done)
