"""`talkbooth topics`: what people asked about."""

import functools
from dataclasses import asdict
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, Simulated, StudyEmbedder, StudyFolder
from talkbooth.desktop.cli.rank.layout import show_heading, show_paragraph, show_table
from talkbooth.desktop.cli.terminal import err, print_json, printable


def topics(
    folder: StudyFolder,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=2, max=100, help="By default, the 2 to 10 that fit best.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**31, help="The seed of k-means.")] = 0,
    embedder: StudyEmbedder = None,
    rehearsal: Simulated = False,
    as_json: AsJson = False,
) -> None:
    """Sort the questions into topics, with shares, examples and a ranking for each."""
    from talkbooth.inference.runtime.embedding import embed_texts
    from talkbooth.study.analysis.consent_scope import Scope
    from talkbooth.study.analysis.study_votes import log_unblinding
    from talkbooth.study.analysis.themes.topics import embedder_for, find_topics, questions_in
    from talkbooth.study.evaluation.judging.cases import is_only_rehearsed
    from talkbooth.study.lifecycle.study_folder import open_folder
    from talkbooth.study.record import database

    folder = open_folder(folder)
    embedder = embedder or embedder_for(folder)
    with database.reading(folder) as db:
        simulated = rehearsal or is_only_rehearsed(db)
        questions = questions_in(Scope(db, simulated, unasked=True))
    found = find_topics(questions, functools.partial(embed_texts, model=embedder), count=count, seed=seed)
    warnings, votes = list(found.warnings), sum(each.ranking.votes for each in found.topics)
    if votes and not simulated:
        warnings += log_unblinding(folder, votes)
    if as_json:
        print_json({"simulated": simulated, "labelled_by": "model", **asdict(found), "warnings": warnings})
    else:
        heading = f"Model-labelled topics of {found.questions:,} questions"
        show_paragraph(heading + ", from a rehearsal with SIMULATED votes" * simulated, "bold", gap=False)
        for topic in found.topics:
            words = f": {', '.join(topic.words)}" * bool(topic.words)
            show_heading(f"Topic {topic.number}{words} ({topic.questions:,} questions, {topic.share:.0%})")
            for example in topic.examples:
                show_paragraph(f"  > {example}", gap=False)
            rows = ((x.name, f"{x.score:z.2f}", f"{x.low:.2f} to {x.high:.2f}") for x in topic.ranking.models)
            show_table(("Model", "Score", "95% interval"), rows)
            if topic.ranking.models:
                show_paragraph(topic.ranking.verdict)
    for warning in warnings:
        err.print(printable(f"Warning: {warning}"))
