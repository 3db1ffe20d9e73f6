"""What stands beside the votes: judges, benchmarks, topics and the codes of reasons, as text and tables."""

import functools

from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.resources.progress import Progress
from talkbooth.study.analysis.agreement.study import in_record
from talkbooth.study.analysis.benchmarks import results as benchmark_results
from talkbooth.study.analysis.consent_scope import Scope
from talkbooth.study.analysis.review.results import Results
from talkbooth.study.analysis.themes import coding
from talkbooth.study.analysis.themes.topics import Embed, embedder_for, find_topics, questions_in
from talkbooth.study.design.codebook import open_codebook
from talkbooth.study.record import database
from talkbooth.study.reporting.result_tables.agreement import Sheet, sheets_of, summary_of
from talkbooth.study.reporting.result_tables.benchmarks import NOTE, sheet_of

Evidence = list[str | Sheet]


def judges(results: Results) -> Evidence:
    with database.reading(results.folder) as db:
        if not db.execute("SELECT 1 FROM internal.events WHERE type = 'judged' LIMIT 1").fetchall():
            return []
        found = in_record(db, simulated=results.simulated, name_of=results.name_of)
    return [*summary_of(found), *found.warnings, *sheets_of(found)] if found.judges else []


def benchmarks(results: Results) -> Evidence:
    """Never coded. They hold nobody's vote, and known scores under a code would give that code away."""
    with database.reading(results.folder) as db:
        found = benchmark_results.results_of(db)
    return [*benchmark_results.cautions(found), *map(sheet_of, found), NOTE] if found else []


def topics(results: Results, progress: Progress) -> Evidence:
    with database.reading(results.folder) as db:
        questions = questions_in(Scope(db, results.simulated, unasked=True))
    name = results.name_of
    coded = [
        x._replace(model_a=name(x.model_a), model_b=name(x.model_b)) if x.winner else x for x in questions
    ]
    found = find_topics(coded, _embedder(results, progress))
    sheets = (
        Sheet(
            f"topic-{topic.number}",
            f"Topic {topic.number}, with {topic.share:.0%} of the questions"
            + f": {', '.join(topic.words)}" * bool(topic.words),
            "\n".join(f"“{example}”" for example in topic.examples),
            "lrr",
            ("System", "Score", "95% interval"),
            [(x.name, f"{x.score:z.2f}", f"{x.low:z.2f} to {x.high:z.2f}") for x in topic.ranking.models],
        )
        for topic in found.topics
    )
    return [f"Model-labelled topics of {found.questions:,} questions.", *found.warnings, *sheets]


def codes(results: Results) -> Evidence:
    reasons = [
        coding.Reason("", x.place.session, x.place.trial, x.attempt, x.reason, x.codes, x.coded_by)
        for x in results.trials
        if x.reason and not x.left_out
    ]
    rows = [
        (x.code, f"{x.share:.0%}", f"{x.confirmed:,}", f"{x.model_labelled:,}")
        for x in coding.count_codes(reasons)
    ]
    note = "Confirm or correct a code under Trials."
    return [
        Sheet(
            "codes", "Reasons by code", note, "lrrr", ("Code", "Share", "Confirmed", "Model-labelled"), rows
        )
    ] * bool(rows)


def suggest_codes(results: Results, progress: Progress) -> int:
    with database.reading(results.folder) as db:
        reasons = coding.reasons_in(db, simulated=results.simulated)
    return coding.suggest(
        results.folder,
        reasons,
        open_codebook(results.folder),
        _embedder(results, progress),
        embedder_for(results.folder),
    )


def _embedder(results: Results, progress: Progress) -> Embed:
    return functools.partial(embed_texts, model=embedder_for(results.folder), progress=progress)
