"""An export: the tables in each format, a codebook, and a note on what was held back."""

import importlib.metadata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from talkbooth.resources.errors import Cause, Problem
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.analysis.reading.study_reader import StudyReader, open_reader
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.wording import listed, some
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.reporting.document import SIMULATED
from talkbooth.study.reporting.export import formats
from talkbooth.study.reporting.export.answers import answer_tables
from talkbooth.study.reporting.export.conversations import conversation_tables
from talkbooth.study.reporting.export.scores import score_tables
from talkbooth.study.reporting.export.tables import codebook, for_evalica, shared_tables
from talkbooth.study.reporting.output import Destination, Written

FORMAT = 1
FORMATS = ("csv", "parquet", "xlsx")


@dataclass(frozen=True)
class Contribution:
    """Participants, and those of their votes and ratings that count."""

    participants: int
    votes: int
    ratings: int

    def __str__(self) -> str:
        given = [some(self.votes, "counted vote")] if self.votes or not self.ratings else []
        given += [some(self.ratings, "counted rating")] if self.ratings else []
        return f"{some(self.participants, 'participant')} with {listed(given)}"


@dataclass(frozen=True)
class Held:
    """`not_quoted` and `vouched` are among those `exported`. `refused` and `unasked` were held back."""

    exported: Contribution
    not_quoted: Contribution
    vouched: Contribution
    refused: Contribution
    unasked: Contribution

    def sentences(self) -> list[str]:
        parts = (
            ("Of these, without their words, as they did not agree to be quoted", self.not_quoted),
            ("Of these, not asked by Talkbooth, and included on the investigator's word", self.vouched),
            ("Held back, as they did not agree to sharing", self.refused),
            ("Held back, as the study did not ask for their consent", self.unasked),
        )
        lines = [f"Exported: {self.exported}.", *(f"{why}: {who}." for why, who in parts if who.participants)]
        if self.exported.participants and any(x.votes or x.ratings for x in (self.refused, self.unasked)):
            lines.append("Results from this export therefore differ from the study's own.")
        return lines


@dataclass(frozen=True)
class Export:
    written: Written
    simulated: bool
    held: Held
    warnings: tuple[Problem, ...]


def export_study(
    folder: Path,
    out: Path | None = None,
    *,
    wanted: Collection[str] = FORMATS,
    rehearsal: bool = False,
    include_unasked: bool = False,
    progress: Progress = no_progress,
) -> Export:
    """Write the real sessions' data, which is logged as unblinding, or else the simulated sessions'."""
    if unknown := sorted(set(wanted) - set(FORMATS)):
        raise StudyError(f"There is no format {unknown[0]!r}. Choose from: {', '.join(FORMATS)}.")
    if out and (suffix := out.suffix.lower()[1:]) in FORMATS and not out.is_dir():
        raise StudyError(
            f"An export is a folder of tables with their codebook. Use --out {out.with_suffix('')} --format {suffix}."
        )
    destination = Destination(open_folder(folder), "export", out, simulated=rehearsal)
    progress("Reading the study", 0, 0)
    with open_reader(folder, simulated=rehearsal, unasked=include_unasked) as study:
        sessions = [
            session for (session,) in study.rows("SELECT session FROM people WHERE shares ORDER BY 1")
        ]
        hands_free, tracks = conversation_tables(study, set(sessions))
        tables = [
            *shared_tables(study),
            *score_tables(study, set(sessions)),
            *hands_free,
            *answer_tables(study),
        ]
        titles = study.rows("SELECT settings ->> 'title' FROM people ORDER BY session DESC LIMIT 1")
        held, warnings = _held(study), list(map(Problem, study.damage))
        others = study.count(f"sessions WHERE simulated != {rehearsal}")

    about = _about(titles[0][0] if titles else None, held, rehearsal, len(tracks), damaged=bool(warnings))
    extra = [for_evalica(tables[0])] if "csv" in wanted else []
    book = codebook([*tables, *extra])
    files = {"README.txt": "\n\n".join(about).encode() + b"\n", "codebook.csv": formats.as_csv(book)}
    if "csv" in wanted:
        progress("Making the CSV files", 0, 0)
        files |= {f"{table.name}.csv": formats.as_csv(table) for table in (*tables, *extra)}
    if "parquet" in wanted:
        progress("Making the Parquet files", 0, 0)
        files |= {f"{table.name}.parquet": formats.as_parquet(table) for table in tables}
    if "xlsx" in wanted:
        files["data.xlsx"] = formats.as_workbook(
            [*tables, codebook(tables)], about, simulated=rehearsal, progress=progress
        )
        cells = (value for table in tables for row in table.rows for value in row if isinstance(value, str))
        if long := sum(len(cell) > formats.LONGEST_CELL for cell in cells):
            warnings.append(
                Problem(
                    f"Texts cut in data.xlsx, whose cells hold {formats.LONGEST_CELL:,} characters: {long}. "
                    "CSV and Parquet keep them whole."
                )
            )
    if held.unasked.participants:
        warnings.append(
            Problem(
                "Some participants were never asked for consent.",
                Cause.NOT_ASKED,
                "If they agreed another way both to sharing and to being quoted, add --include-unasked.",
            )
        )
    if not held.exported.votes and not held.exported.ratings:
        hint = f"Export the {'real votes without' if rehearsal else 'simulated votes with'} --rehearsal."
        warnings.append(
            Problem(
                "The export holds no votes or ratings that count.",
                Cause.OTHER_SESSIONS,
                hint if others else "",
            )
        )
    judgements = sum(
        len(table.rows)
        for table in tables
        if table.name in ("votes", "left_out", "ratings", "questionnaire_answers")
    )
    progress("Saving the export", 0, 0)
    written = destination.write({**files, **tracks}, votes=judgements, sessions=sessions)
    return Export(written, rehearsal, held, tuple(warnings))


def _held(study: StudyReader) -> Held:
    def share(condition: str) -> Contribution:
        counted = "(SELECT count(*) FROM {} JOIN people USING (session) WHERE left_out IS NULL AND {})"
        rated = "(SELECT session, left_out FROM ratings UNION ALL SELECT session, left_out FROM questionnaire_answers)"
        parts = ", ".join(counted.format(view, condition) for view in ("votes", rated))
        return Contribution(*study.rows(f"SELECT count(*), {parts} FROM people WHERE {condition}")[0])

    return Held(
        exported=share("shares"),
        not_quoted=share("shares AND NOT quotes"),
        vouched=share("shares AND NOT asked AND NOT people.simulated"),
        refused=share("NOT shares AND asked"),
        unasked=share("NOT shares AND NOT asked"),
    )


def _about(title: str | None, held: Held, simulated: bool, tracks: int, *, damaged: bool) -> list[str]:
    version = importlib.metadata.version("talkbooth")
    recorded = (
        f"The tracks folder has the sound of {some(tracks, 'conversation')}, from those who agreed to share "
        "their recordings. A voice can identify its speaker."
    )
    return [
        *([SIMULATED] if simulated else []),
        f"Study: {title or 'no sessions yet'}",
        f"Exported on {datetime.now(UTC):%Y-%m-%d} by Talkbooth {version}, in export format {FORMAT}.",
        " ".join(held.sentences()),
        *(["Part of the study's record was damaged, so some events are missing."] if damaged else []),
        "The votes table holds the votes that count, and the codebook describes every column. One person's "
        "votes are not independent, so cluster any interval by participant. A trial that failed has no vote, "
        "so a ranking of the votes alone can favour a system that often fails: see the failures table.",
        *([recorded] if tracks else []),
        f"Never included: {'other ' if tracks else ''}recordings, dates and times of day, moderators' notes, "
        "pilot sessions, and people who declined, were screened out or have withdrawn.",
        "CSV files are UTF-8. Text that a spreadsheet would turn into a formula, a number or a date begins "
        "with a tab, which a program should strip. Parquet and xlsx hold the text unchanged.",
    ]
