"""A study's judges against its participants."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb

from talkbooth.ranking.agreement.judges import DialogueAnswer, DialogueVote, compare_judges
from talkbooth.ranking.agreement.results import Agreement, Rater
from talkbooth.study.analysis.reading.counting import log_unblinding
from talkbooth.study.analysis.reading.rows import StudyRecord, read_record
from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.base.errors import StudyError

_FEW = 5


# Length is in characters, of all that the vote was about.
_DIALOGUES = """
SELECT session, trial, attempt, side, dialogue,
    if(last_turn_only, length(text), sum(length(text)) OVER so_far)::INTEGER
FROM dialogues d JOIN responses USING (session, trial, attempt, side)
WINDOW so_far AS (PARTITION BY session, trial, side ORDER BY d.turn)
UNION ALL
SELECT session, trial, attempt, side, dialogue,
    coalesce(list_sum([length(x.text) FOR x IN turns IF x.speaker = 'assistant']), 0)::INTEGER
FROM internal.judged_conversations
"""
_VERDICTS = """
SELECT judge, fingerprint, dialogue_a, dialogue_b, question, level, winner, value FROM verdicts
WHERE simulated = ? ORDER BY min(judged_at) OVER (PARTITION BY judge, fingerprint), 3, 4, 5
"""


def of_study(folder: Path, *, rehearsal: bool = False, judge: str | None = None) -> Agreement:
    """On the real sessions, which is logged as unblinding, or else the simulated ones. The two never mix."""
    with open_reader(folder, simulated=rehearsal or None) as study:
        record = read_record(study)
        found = agreement_in(study.db, record, judge)
    folder, simulated, warnings = record.folder, record.simulated, list(record.damage)
    if found.people is None:
        raise StudyError(
            f"{folder} has no {'simulated' if simulated else 'real'} votes or ratings that count. "
            f"{'Rehearse it' if simulated else 'Run it, or add --rehearsal for the simulated ones'}."
        )
    if not found.judges:
        flag = " --rehearsal" if simulated else ""
        warnings.append(f'No model has judged these trials yet: talkbooth judge "{folder}"{flag}')
    if not simulated:
        warnings += log_unblinding(folder, len(record.counted_votes))
    return dataclasses.replace(found, warnings=(*warnings, *found.warnings))


def agreement_in(db: duckdb.DuckDBPyConnection, record: StudyRecord, judge: str | None = None) -> Agreement:
    """It holds standings, so the caller logs the unblinding or codes the record's names.

    A verdict counts while its trial does.
    """
    simulated, sides = record.simulated, {row[:4]: row[4:] for row in db.execute(_DIALOGUES).fetchall()}
    votes = [
        DialogueVote(a[0], b[0], x.model_a, x.model_b, x.winner, x.place.session, x.place.item, a[1], b[1])
        for x in sorted(record.counted_votes, key=lambda x: x.key)
        if (a := sides.get((*x.key, "a"))) and (b := sides.get((*x.key, "b")))
    ]
    rated = [
        DialogueAnswer(a[0], x.question, x.level, x.system, int(x.value), x.place.session, x.place.item)
        for x in sorted(record.counted_ratings, key=lambda x: (x.key[:2], x.question))
        if x.bottom is None and (a := sides.get((*x.key, "a")))
    ]
    if not votes and not rated:
        return Agreement(simulated=simulated)
    verdicts = _by_judge(db.execute(_VERDICTS, [simulated]).fetchall(), judge)
    found = compare_judges(votes, rated, verdicts, simulated=simulated)
    return dataclasses.replace(found, warnings=tuple(_warnings(found.judges, votes, rated, simulated)))


def _by_judge(rows: list[Any], wanted: str | None) -> dict[str, list[Any]]:
    """A judge whose weights, prompt or decoding changed is told apart by its fingerprint."""
    versions = Counter(name for name, _ in {row[:2] for row in rows})
    found = defaultdict(list)
    for name, fingerprint, *rest in rows:
        found[name if versions[name] == 1 else f"{name}@{fingerprint[:8]}"].append(rest)
    if wanted is None:
        return found
    chosen = {
        name: given
        for name, given in found.items()
        if wanted.casefold() in (name.casefold(), name.casefold().rpartition("@")[0])
    }
    if not chosen:
        raise StudyError(f"There are no verdicts by {wanted!r}. Judges so far: {', '.join(found) or 'none'}.")
    return chosen


def _warnings(
    judges: Sequence[Rater], votes: list[DialogueVote], rated: list[DialogueAnswer], simulated: bool
) -> Iterator[str]:
    if simulated and judges:
        yield "The votes are simulated, so agreement with them says nothing. A judge's biases are its own."
    people = len({each.session for each in votes} | {each.session for each in rated})
    if people == 1:
        yield "There is one participant, so the intervals speak of that person alone."
    elif people < _FEW:
        yield f"There are only {people} participants, so the intervals are rough."
    for judge in judges:
        if judge.missing:
            yield f"{judge.name} failed to give {judge.missing:,} of its verdicts. They are left out."
        if judge.votes and (rest := len(votes) - judge.votes.agreement.total):
            yield f"Votes whose pair {judge.name} has not judged in both orders: {rest:,}."
