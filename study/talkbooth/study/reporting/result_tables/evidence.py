"""What stands beside the votes: judges, benchmarks, topics and the codes of reasons, as text and tables."""

import functools

from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis import benchmark_scores as benchmark_results
from talkbooth.study.analysis.judge_agreement import agreement_in
from talkbooth.study.analysis.reading.rows import record_of
from talkbooth.study.analysis.themes import coding
from talkbooth.study.analysis.themes.topics import Embed, embedder_for, topics_of
from talkbooth.study.analysis.trial_list import Results
from talkbooth.study.design.codebook import open_codebook
from talkbooth.study.record import database
from talkbooth.study.reporting.document import Paragraph, Shown
from talkbooth.study.reporting.result_tables import agreement, themes
from talkbooth.study.reporting.result_tables.benchmarks import findings as benchmark_findings


def judges(results: Results) -> list[Shown]:
    with database.reading(results.folder) as db:
        if not db.execute("SELECT 1 FROM internal.events WHERE type = 'judged' LIMIT 1").fetchall():
            return []
        found = agreement_in(db, results.record)
    return list(agreement.findings(found)) if found.judges else []


def benchmarks(results: Results) -> list[Shown]:
    """Never coded. They hold nobody's vote, and known scores under a code would give that code away."""
    with database.reading(results.folder) as db:
        return list(benchmark_findings(benchmark_results.results_of(db)))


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
