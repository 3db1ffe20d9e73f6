"""From a study's folder to its report."""

import dataclasses
import functools
import importlib.metadata
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.ranking import RankingError
from talkbooth.resources.errors import Cause, Problem
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.analysis.reading.counting import unblinded
from talkbooth.study.analysis.reading.study_reader import open_reader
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
from talkbooth.study.reporting.document import Figure
from talkbooth.study.reporting.output import Destination, Written
from talkbooth.study.reporting.report.data import COUNTED, ReportData, day
from talkbooth.study.reporting.report.drawing import Painter
from talkbooth.study.reporting.report.page import PAGE, Cover, render
from talkbooth.study.reporting.report.references import bibtex, cited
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
    warnings: tuple[Problem, ...]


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
    alone = out is not None and out.suffix.lower() in (".html", ".htm")
    if out and out.suffix.lower() in (".pdf", ".docx", ".tex", ".md"):
        raise StudyError(
            f"A report is a web page, which a browser can print. Use --out {out.with_suffix('.html')}."
        )
    destination = Destination(open_folder(folder), "report", out, simulated=rehearsal, one_file=alone)
    progress("Analysing", 0, _STEPS)
    with open_reader(folder, simulated=rehearsal, unasked=include_unasked) as study:
        data = ReportData.of(study)
        progress("Finding topics", 1, _STEPS)
        topics, lacking = _topics(data)
        data = dataclasses.replace(data, topics=topics)
        progress("Writing the sections", 2, _STEPS)
        sections, cover, warnings = (
            sections_of(data),
            _cover(data),
            [*_warnings(data), *map(Problem, lacking)],
        )
        works = cited(data)
        sessions = [session for (session,) in study.rows("SELECT session FROM offered ORDER BY 1")]
        participants, counted = data.participants, data.analysis.ranking.votes
    unblinded(data.analysis.votes)

    progress("Drawing the figures", 3, _STEPS)
    painter = Painter([system.name for system in data.systems], simulated=rehearsal)
    figures = {
        x.name: painter.paint(x) for section in sections for x in section.blocks if isinstance(x, Figure)
    }
    if painter.stand_ins:
        key = "; ".join(f"{stand_in} for {name}" for name, stand_in in painter.stand_ins.items())
        cover = dataclasses.replace(cover, colophon=f"{cover.colophon} The PDF figures say {key}.")
        warnings.append(
            Problem(
                f"No font on this computer can draw some names, so the PDF figures say {key}. "
                "Install a font that has them, such as Noto Sans, and make the report again."
            )
        )
    files = render(cover, sections, figures, bibtex(works))
    progress("Saving the report", _STEPS, _STEPS)
    written = destination.write(
        {PAGE: files[PAGE]} if alone else files, votes=counted + data.rated, sessions=sessions, logged=True
    )
    page = written.path if alone else written.path / PAGE
    return Report(written, page, rehearsal, counted, participants, tuple(warnings))


def _topics(data: ReportData) -> tuple[Topics | None, list[str]]:
    """The topics, or a warning that says why there are none. With few questions, neither."""
    questions = questions_in(data.record)
    if len({each.text for each in questions}) < FEWEST_QUESTIONS:
        return None, []
    try:
        embed = functools.partial(embed_texts, model=embedder_for(data.study.folder))
        return find_topics(questions, embed, failures=data.analysis.ranking.failures), []
    except (ModelError, RankingError) as error:
        return None, [f"The report has no topics. {' '.join(str(error).splitlines())}"]


def _cover(data: ReportData) -> Cover:
    folder, ranking, simulated = data.study.folder, data.analysis.ranking, data.analysis.simulated
    try:
        # The title is no part of the protocol, so it may have been improved since the last session.
        title = parse_settings(read_text(folder), folder / FILE_NAME).title
    except StudyError:
        title = data.settings.title if data.settings else "Untitled study"
    kind, ratings = "simulated " if simulated else "", data.analysis.ratings
    figures = [_figure(data.participants, f"{kind}participant")]
    verdicts = [ratings.verdict] if ratings and data.rated else []
    if ranking.failures:
        verdicts.insert(0, ranking.verdict)
    if ranking.votes:
        separated = sum(pair.separated for pair in ranking.differences) - len(ranking.contested)
        figures += [
            _figure(ranking.votes, f"{kind}vote", " counted"),
            *([] if data.rated else [_figure(len(ranking.models), "system", " ranked")]),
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
    return f"{count:,}", f"{noun}{then}" if count == 1 else f"{noun}s{then}"


def _warnings(data: ReportData) -> list[Problem]:
    warnings, simulated = list(map(Problem, data.study.damage)), data.analysis.simulated
    others = data.count(f"sessions WHERE {COUNTED} AND simulated != {simulated}")
    if not data.participants:
        hint = f"Report on the {'real votes without' if simulated else 'simulated votes with'} --rehearsal."
        warnings.append(
            Problem(
                f"The report holds no {data.given} that counts.", Cause.OTHER_SESSIONS, hint if others else ""
            )
        )
    if data.count(
        "votes JOIN people USING (session) WHERE NOT (asked OR quotes) AND reason_text IS NOT NULL"
    ):
        warnings.append(
            Problem(
                "Some reasons are not quoted, as the study did not ask for consent.",
                Cause.NOT_ASKED,
                "If participants agreed another way, add --include-unasked.",
            )
        )
    return warnings
