"""From a study's folder to its report."""

import dataclasses
import functools
import importlib.metadata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.ranking import RankingError
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.analysis.failures import FailureRate
from talkbooth.study.analysis.reading.study_reader import Scope
from talkbooth.study.analysis.standings import analyse_study
from talkbooth.study.analysis.themes.topics import (
    FEWEST_QUESTIONS,
    Topics,
    embedder_for,
    find_topics,
    questions_in,
)
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study_file import FILE_NAME, parse_settings, read_text
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import database
from talkbooth.study.record.ingest import damage
from talkbooth.study.reporting.document import Figure
from talkbooth.study.reporting.output import Destination, Written
from talkbooth.study.reporting.report.data import COUNTED, ReportData, day
from talkbooth.study.reporting.report.drawing import Painter, words_in
from talkbooth.study.reporting.report.page import PAGE, Cover, render
from talkbooth.study.reporting.report.sections import sections_of

_STEPS = 4


@dataclass(frozen=True)
class Report:
    """`page` is the HTML file. `warnings` are for whoever made it, and are not in it."""

    written: Written
    page: Path
    simulated: bool
    votes: int
    participants: int
    warnings: tuple[str, ...]


def report_study(
    folder: Path,
    out: Path | None = None,
    *,
    rehearsal: bool = False,
    include_unasked: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """Report on the real votes, which is logged as unblinding, or else the simulated ones.

    An `out` that ends in .html gets the page alone.
    """
    folder = open_folder(folder)
    alone = out is not None and out.suffix.lower() in (".html", ".htm")
    if out and out.suffix.lower() in (".pdf", ".docx", ".tex", ".md"):
        raise StudyError(
            f"A report is a web page, which a browser can print. Use --out {out.with_suffix('.html')}."
        )
    destination = Destination(folder, "report", out, simulated=rehearsal, one_file=alone)
    progress("Analysing", 0, _STEPS)
    analysis = analyse_study(folder, rehearsal=rehearsal)
    with database.reading(folder) as db:
        scope = Scope(db, rehearsal, include_unasked)
        progress("Finding topics", 1, _STEPS)
        topics, lacking = _topics(folder, scope, analysis.ranking.failures)
        data = ReportData(analysis, scope, tuple(damage(db)), topics)
        counted = data.count("votes JOIN people USING (session) WHERE left_out IS NULL")
        if counted != analysis.ranking.votes:
            raise StudyError("The votes changed while the report was being made. Make it again.")
        progress("Writing the sections", 2, _STEPS)
        sections, cover = sections_of(data), _cover(folder, data)
        sessions = [session for (session,) in data.scope.rows("SELECT session FROM offered ORDER BY 1")]
        participants, rated = data.participants, data.rated
        names, warnings = [system.name for system in data.systems], _warnings(data) + lacking

    figures = [block for section in sections for block in section.blocks if isinstance(block, Figure)]
    painter = Painter(names, words_in(figures), simulated=rehearsal)
    if painter.stand_ins:
        key = "; ".join(f"{stand_in} for {name}" for name, stand_in in painter.stand_ins.items())
        cover = dataclasses.replace(cover, colophon=f"{cover.colophon} The PDF figures say {key}.")
        warnings.append(
            f"No font on this computer can draw some names, so the PDF figures say {key}. "
            "Install a font that has them, such as Noto Sans, and make the report again."
        )
    progress("Drawing the figures", 3, _STEPS)
    files = render(cover, sections, painter)
    progress("Saving the report", _STEPS, _STEPS)
    written = destination.write(
        {PAGE: files[PAGE]} if alone else files, votes=counted + rated, sessions=sessions, logged=True
    )
    page = written.path if alone else written.path / PAGE
    return Report(written, page, rehearsal, counted, participants, tuple(warnings))


def _topics(folder: Path, scope: Scope, failures: Sequence[FailureRate]) -> tuple[Topics | None, list[str]]:
    """The topics, or a warning that says why there are none. With few questions, neither."""
    questions = questions_in(scope)
    if len({each.text for each in questions}) < FEWEST_QUESTIONS:
        return None, []
    try:
        embed = functools.partial(embed_texts, model=embedder_for(folder))
        return find_topics(questions, embed, failures=failures), []
    except (ModelError, RankingError) as error:
        return None, [f"The report has no topics. {' '.join(str(error).splitlines())}"]


def _cover(folder: Path, data: ReportData) -> Cover:
    ranking, simulated = data.analysis.ranking, data.analysis.simulated
    try:
        # The title is no part of the protocol, so it may have been improved since the last session.
        title = parse_settings(read_text(folder), folder / FILE_NAME).title
    except StudyError:
        title = data.settings.title if data.settings else "Untitled study"
    kind, ratings = "simulated " * simulated, data.analysis.ratings
    figures = [_figure(data.participants, f"{kind}participant")]
    verdicts = [ratings.verdict] if ratings and data.rated else []
    if ranking.failures:
        verdicts.insert(0, ranking.verdict)
    if ranking.votes:
        separated = sum(pair.separated for pair in ranking.differences) - len(ranking.contested)
        figures += [
            _figure(ranking.votes, f"{kind}vote", " counted"),
            *[_figure(len(ranking.models), "system", " ranked")] * (not data.rated),
            (f"{separated:,} of {len(ranking.differences):,}", "pairs told apart"),
        ]
    if data.rated:
        figures.append(_figure(data.rated, f"{kind}trial", " rated"))
    method = "Paired comparison" if data.analysis.compares else "Ratings"
    version = importlib.metadata.version("talkbooth")
    return Cover(
        title=title,
        byline=" · ".join(filter(None, [f"{method} of voice assistants", data.dates])),
        verdict=" ".join(verdicts) or f"No {data.given} counts yet, so there is nothing to rank.",
        cautions=(*data.analysis.cautions, *(ratings.warnings if ratings else ())),
        figures=tuple(figures) if verdicts else (),
        colophon=f"Made from the study's record on {day(datetime.now(UTC))} by Talkbooth {version}.",
        simulated=simulated,
    )


def _figure(count: int, noun: str, then: str = "") -> tuple[str, str]:
    return f"{count:,}", noun + "s" * (count != 1) + then


def _warnings(data: ReportData) -> list[str]:
    warnings, simulated = list(data.damage), data.analysis.simulated
    others = data.count(f"sessions WHERE {COUNTED} AND {'NOT ' * simulated}simulated")
    if not data.participants:
        hint = f" Report on the {'real votes without' if simulated else 'simulated votes with'} --rehearsal."
        warnings.append(f"The report holds no {data.given} that counts.{hint * bool(others)}")
    if data.count(
        "votes JOIN people USING (session) WHERE NOT (asked OR quotes) AND reason_text IS NOT NULL"
    ):
        warnings.append(
            "Some reasons are not quoted, as the study did not ask for consent. "
            "If participants agreed another way, add --include-unasked."
        )
    return warnings
