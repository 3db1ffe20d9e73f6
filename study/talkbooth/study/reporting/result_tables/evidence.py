"""What stands beside the votes: judges, benchmarks, topics and the codes of reasons, as text and tables."""

import functools
from pathlib import Path

from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis import benchmark_scores as benchmark_results
from talkbooth.study.analysis.gap import measure_gap
from talkbooth.study.analysis.importers.scores.score_tables import read_benchmarks
from talkbooth.study.analysis.judge_agreement import agreement_in
from talkbooth.study.analysis.published_scores import PublishedScore, published_scores
from talkbooth.study.analysis.reading.counting import votes_of
from talkbooth.study.analysis.reading.rows import record_of
from talkbooth.study.analysis.scorecard import scorecard_of
from talkbooth.study.analysis.themes import coding
from talkbooth.study.analysis.themes.topics import Embed, embedder_for, topics_of
from talkbooth.study.analysis.trial_list import Results
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.codebook import open_codebook
from talkbooth.study.record import database
from talkbooth.study.reporting.document import SIMULATED, Paragraph, Shown, cautions
from talkbooth.study.reporting.result_tables import agreement, scorecard, themes
from talkbooth.study.reporting.result_tables.benchmarks import findings as benchmark_findings
from talkbooth.study.reporting.result_tables.gap import findings as gap_findings

_STILL_CODED = (
    "Benchmark scores are known by name, so beside the votes they would give the codes away. They are shown here "
    "once you have unblinded the results."
)


def judges(results: Results) -> list[Shown]:
    with database.reading(results.folder) as db:
        if not db.execute("SELECT 1 FROM internal.events WHERE type = 'judged' LIMIT 1").fetchall():
            return []
        found = agreement_in(db, results.record)
    return list(agreement.findings(found)) if found.judges else []


def benchmarks(folder: Path) -> list[Shown]:
    """Never coded. They hold nobody's vote, and known scores under a code would give that code away."""
    return list(benchmark_findings(*_scored(folder)))


def side_by_side(results: Results) -> list[Shown]:
    scored, totals = _scored(results.folder)
    hidden = results.coded and bool(results.trials)
    card = scorecard_of(results.standings(), () if hidden else scored, totals)
    return [*scorecard.findings(card), *([Paragraph(_STILL_CODED, "note")] if hidden and scored else [])]


def gap(results: Results) -> list[Shown]:
    if not (results.record.counted_votes and _scored(results.folder)[0]):
        return []
    if results.coded:
        return [Paragraph(_STILL_CODED)]
    try:
        found = measure_gap(read_benchmarks([results.folder]), votes_of(results.record, None))
    except StudyError:
        return []
    return [*cautions([SIMULATED] if found.simulated else []), *gap_findings(found)]


def _scored(folder: Path) -> tuple[list[benchmark_results.Result], list[PublishedScore]]:
    with database.reading(folder) as db:
        found = benchmark_results.results_of(db)
        return found, published_scores(db, found)


def topics(results: Results, progress: Progress) -> list[Shown]:
    return list(themes.topics(topics_of(results.record, _embedder(results, progress))))


def codes(results: Results) -> list[Shown]:
    found = list(themes.codes(coding.reasons_in(results.record)))
    return [*found, Paragraph("Confirm or correct a code under Trials.", "note")] if found else []


def suggest_codes(results: Results, progress: Progress) -> int:
    reasons = coding.reasons_in(record_of(results.folder, simulated=results.simulated))
    return coding.suggest(
        results.folder,
        reasons,
        open_codebook(results.folder),
        _embedder(results, progress),
        embedder_for(results.folder),
    )


def _embedder(results: Results, progress: Progress) -> Embed:
    return functools.partial(embed_texts, model=embedder_for(results.folder), progress=progress)
