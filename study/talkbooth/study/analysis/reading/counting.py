"""From a study's rows to the votes and ratings that count. Seeing them under real names is logged as unblinding."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from talkbooth.ranking.pairwise.vote_table import Columns, Sides
from talkbooth.resources.drives import reason_of
from talkbooth.study.analysis import cautions
from talkbooth.study.analysis.counted_conversations import CountedConversations
from talkbooth.study.analysis.counted_ratings import (
    CountedRatings,
    Lapse,
    Rating,
    count_left_out,
    with_failures,
)
from talkbooth.study.analysis.findings import Attention, Trouble
from talkbooth.study.analysis.labels import NO_TAGS, Labeller
from talkbooth.study.analysis.reading.rows import StudyRecord, Vote, read_record
from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.analysis.votes import (
    CONVERSATIONS_LEFT_OUT,
    FLAGS,
    LEFT_OUT,
    Losses,
    Variant,
    Votes,
    account_for,
)
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study_file import FILE_NAME, parse_settings, read_text
from talkbooth.study.record import database, study_log
from talkbooth.study.record.events import Unblinded


def read_study(
    folder: Path, *, rehearsal: bool = False, by: Sequence[str] | None = (), measures: bool = True
) -> Votes:
    """The real votes and ratings, which is logged as unblinding, or else the simulated ones. The two never mix.

    `by` names the labels to read. None reads all but typed answers, which can give a person away.
    """
    with open_reader(folder, simulated=rehearsal) as study:
        record = read_record(study, measures=measures)
    return unblinded(votes_of(record, by))


def unblinded(votes: Votes) -> Votes:
    """The same, once it is in the study's log that they are being seen. No reader may be open."""
    rated = len(votes.rated.rows) if votes.rated else 0
    if votes.simulated or not (votes.winner or rated or any(each.trials for each in votes.variants.values())):
        return votes
    unlogged = log_unblinding(votes.path, len(votes.winner), rated)
    return dataclasses.replace(votes, warnings=(*votes.warnings, *unlogged))


def votes_of(record: StudyRecord, by: Sequence[str] | None = ()) -> Votes:
    labeller, problems = record.labeller, list[str]()
    counted = record.counted_votes
    labels, rated = labeller.labels([x.place for x in counted], by, problems), rated_of(record, by, problems)
    losses = _losses(counted, record, by)
    attention = dict(_attention(record))
    inattentive = {session for session, each in attention.items() if each.failed}

    kinds = _kinds(record.folder, [each.setup.settings for each in record.periods if each.sessions])
    compares, rates = bool(counted) or "pair" in kinds, bool(rated.rows) or "rating" in kinds
    left_out, reasons = account_for(Counter(vote.left_out for vote in record.votes if vote.left_out))
    reasons += [f"Rated trials left out, {each.description}: {each.trials:,}." for each in rated.left_out]
    troubles = tuple(sorted(record.troubles, key=lambda each: each.system))
    scored = {row.place.session for rows in (counted, rated.rows, record.lapses) for row in rows}
    bearing = (
        *([cautions.DAMAGED] if record.damage else []),
        *([NO_TAGS] if problems else []),
        *cautions.about_changes(record.periods, scored, coded=record.coded),
        *cautions.about_the_blind(record.periods),
        *cautions.about_looks(record.early_looks),
    )
    notes = (
        *record.damage,
        *problems,
        *_about_simulation(record.simulated, *record.simulated_rows, compares=compares, rates=rates),
        *reasons,
        *_mishaps(attention.values(), troubles),
    )
    return Votes(
        **vars(_columns(counted, labeller)),
        path=record.folder,
        simulated=record.simulated,
        warnings=tuple(dict.fromkeys([*bearing, *notes])),
        cautions=tuple(dict.fromkeys(bearing)),
        measures=_measures(counted, record),
        labels=labels,
        variants=_variants(record, losses, inattentive),
        attention=tuple(attention.values()),
        left_out=left_out,
        troubles=troubles,
        compares=compares,
        rated=rated if rates else None,
        conversations=_conversations(record, by),
        losses=losses,
    )


def rated_of(record: StudyRecord, by: Sequence[str] | None, problems: list[str]) -> CountedRatings:
    def among(rows: Sequence[Rating]) -> CountedRatings:
        places = [row.place for row in rows]
        items, labels = map(record.labeller.item_key, places), record.labeller.labels(places, by, problems)
        return CountedRatings(path=record.folder, rows=rows, items=list(items), labels=labels)

    counted = record.counted_ratings
    blocks = {row.place.block for row in counted}
    lapses = [each for each in record.lapses if len(each.systems) == 1 or each.place.block in blocks]
    return dataclasses.replace(
        among(counted),
        subscales=record.subscales,
        left_out=count_left_out(record.ratings, LEFT_OUT),
        losses=among(with_failures(counted, lapses)) if lapses else None,
    )


def _conversations(record: StudyRecord, by: Sequence[str] | None) -> CountedConversations | None:
    rows = record.conversations
    labels = record.labeller.labels([row.place for row in rows], by, [])
    return CountedConversations(record.folder, rows, CONVERSATIONS_LEFT_OUT, labels) if rows else None


def log_unblinding(folder: Path, votes: int, ratings: int = 0) -> list[str]:
    """Warnings. Where nothing can be written, only standings that were seen before are shown."""
    try:
        study_log.log(folder, Unblinded(author=study_log.author(), votes=votes, ratings=ratings))
    except OSError as error:
        if any(
            (entry.votes, entry.ratings) == (votes, ratings) for entry in study_log.entries(folder, Unblinded)
        ):
            return [f"This look at the standings is not logged, as {folder} cannot be written."]
        raise StudyError(
            f"Ranking is logged as unblinding, and {folder} cannot be written: {reason_of(error, folder)}. "
            "Make it writable, or rank a copy of the folder."
        ) from error
    database.update(folder, verify=False)
    return []


def _kinds(folder: Path, sessions: list[Any]) -> set[str]:
    """Of the blocks that count, as these sessions' settings had them, or before there are any, as the file does."""
    try:
        studies = sessions or [parse_settings(read_text(folder), folder / FILE_NAME).model_dump()]
    except StudyError:
        studies = []
    blocks = (block for study in studies for block in study.get("blocks", ()) if block.get("trials"))
    return {block.get("kind", "pair") for block in blocks if not block.get("practice")} or {"pair"}


def _about_simulation(rehearsal: bool, votes: int, ratings: int, *, compares: bool, rates: bool) -> list[str]:
    if rehearsal:
        what = " and ".join(word for word, given in (("votes", compares), ("ratings", rates)) if given)
        return [f"These {what} are simulated. They say nothing about the systems."]
    others = (("votes", votes), ("ratings", ratings))
    return [
        f"Simulated {what} left out: {count}. Rank them with --rehearsal." for what, count in others if count
    ]


def _columns(rows: Sequence[Vote], labeller: Labeller) -> Columns:
    return Columns.of(
        (x.model_a, x.model_b, x.winner, x.place.session, labeller.item_key(x.place)) for x in rows
    )


def _measures(votes: Sequence[Vote], record: StudyRecord) -> dict[str, Sides]:
    """Beside live trials, stored responses count as equally quick, since nobody waited for either."""
    a, b = ([record.measures.get((*x.key, side), (None, None)) for x in votes] for side in "ab")
    live = 0.0 if any(latency is not None for _, latency in a) else None
    waits = [
        (live, live) if vote.place.item and first is None else (first, second)
        for vote, (_, first), (_, second) in zip(votes, a, b, strict=True)
    ]
    return {
        "length": ([length for length, _ in a], [length for length, _ in b]),
        "latency": ([first for first, _ in waits], [second for _, second in waits]),
    }


def _attention(record: StudyRecord) -> Iterator[tuple[str, Attention]]:
    """By session. A check of several turns is one check, and is failed by choosing a side in any of them."""
    failed: dict[str, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for vote in record.votes:
        if vote.left_out == "attention_check" and not vote.void:
            failed[vote.place.session][vote.place.trial] |= vote.winner in ("model_a", "model_b")
    for session in sorted(failed, key=lambda each: (record.sessions[each].participant, each)):
        own, checks = record.sessions[session], failed[session].values()
        yield session, Attention(own.participant, len(checks), sum(checks), own.excluded)


def _losses(counted: Sequence[Vote], record: StudyRecord, by: Sequence[str] | None) -> Losses:
    lapses = {(x.place.session, x.place.trial, x.ballot): x for x in record.lapses if len(x.systems) == 2}
    unfailed = [x for x in counted if (x.place.session, x.place.trial, x.ballot) not in lapses]
    votes = [*unfailed, *map(_forfeit, lapses.values())]
    return Losses(
        **vars(_columns(votes, record.labeller)),
        failed=[*(() for _ in unfailed), *(each.failed for each in lapses.values())],
        labels=record.labeller.labels([vote.place for vote in votes], by, []),
    )


def _forfeit(lapse: Lapse) -> Vote:
    """Lost by whoever failed first. If both did, both were bad."""
    a, b = lapse.systems
    winner = "both_bad" if len(lapse.first) > 1 else "model_b" if a in lapse.first else "model_a"
    return Vote(lapse.place, 0, a, b, winner, None)


def _variants(record: StudyRecord, losses: Losses, inattentive: set[str]) -> dict[str, Variant]:
    def trials(touched: Iterable[Vote | Lapse]) -> int:
        return len({(each.place.session, each.place.trial) for each in touched})

    counted = record.counted_votes
    flagged = [vote for vote in record.votes if vote.left_out in FLAGS]
    attentive = [vote for vote in counted if vote.place.session not in inattentive]
    return {
        "failures_as_losses": Variant(losses, trials(x for x in record.lapses if len(x.systems) == 2)),
        "flagged_put_back": Variant(_columns(counted + flagged, record.labeller), trials(flagged)),
        "inattentive_left_out": Variant(
            _columns(attentive, record.labeller), trials(x for x in counted if x.place.session in inattentive)
        ),
    }


def _mishaps(attention: Iterable[Attention], troubles: Sequence[Trouble]) -> list[str]:
    warnings = []
    if failed := sum(each.failed for each in attention):
        warnings.append(f"Attention checks failed: {failed}. Nobody is excluded for this automatically.")
    kinds = {"failed": "Failed replies", "cut": "Replies cut at the limit", "stopped": "Stopped replies"}
    for kind, what in kinds.items():
        warnings += [
            f"{what} of {each.system}: {count}." for each in troubles if (count := getattr(each, kind))
        ]
    return warnings
