"""`talkbooth topics`: what people asked about."""

import functools
from dataclasses import asdict, replace
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, Simulated, StudyEmbedder, StudyFolder
from talkbooth.desktop.cli.result_printing import print_result, warn
from talkbooth.desktop.cli.terminal import print_json, showing_progress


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
    from talkbooth.study.analysis.reading.counting import log_unblinding
    from talkbooth.study.analysis.reading.rows import record_of
    from talkbooth.study.analysis.themes.topics import embedder_for, topics_of
    from talkbooth.study.reporting.result_tables import themes

    record = record_of(folder, simulated=rehearsal or None, unasked=True)
    folder, simulated = record.folder, record.simulated
    embedder = embedder or embedder_for(folder)
    with showing_progress(quiet=True) as progress:
        embed = functools.partial(embed_texts, model=embedder, progress=progress)
        found = topics_of(record, embed, count=count, seed=seed)
    warnings, votes = list(found.warnings), sum(each.ranking.votes for each in found.topics)
    if votes and not simulated:
        warnings += log_unblinding(folder, votes)
    if as_json:
        print_json({"simulated": simulated, "labelled_by": "model", **asdict(found), "warnings": warnings})
        warn(warnings)
    else:
        print_result(themes.topics(replace(found, warnings=tuple(warnings))), simulated=simulated)
