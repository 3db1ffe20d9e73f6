"""What there is to judge: each distinct dialogue or pair behind a vote or a rating that counts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import duckdb

from talkbooth.study.design import rubric
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.study import Study
from talkbooth.study.record.events import Party

_CONSENT = "s.may_send, coalesce(json_type(s.settings, '$.consent') = 'OBJECT', false)"
_EXCHANGES = f"""
SELECT session, trial, side, attempt, d.dialogue, d.last_turn_only, t.item,
    s.settings -> 'blocks' -> (t.block - 1) ->> 'items', {_CONSENT},
    t.transcript, t.question_audio, t.cues, t.synthetic, r.text, r.audio
FROM dialogues d JOIN responses r USING (session, trial, attempt, side)
JOIN attempts t USING (session, trial, attempt) JOIN sessions s USING (session)
WHERE d.simulated = $simulated ORDER BY session, trial, side, d.turn
"""
_CONVERSATIONS = f"""
SELECT session, trial, side, attempt, dialogue, {_CONSENT}, audio, turns
FROM internal.judged_conversations JOIN sessions s USING (session) WHERE s.simulated = $simulated
"""
_INTERRUPTED = "The user cut in here."
_COUNTS = "WHERE left_out IS NULL AND simulated = $simulated ORDER BY session, trial, attempt"


@dataclass(frozen=True)
class JudgedTurn:
    """With a `span`, in seconds, `audio` holds both tracks of a hands-free conversation."""

    speaker: Party
    text: str | None
    audio: str | None
    cues: str | None = None
    cues_are_audible: bool = False
    span: tuple[float, float] | None = None


@dataclass(frozen=True)
class JudgedDialogue:
    """`session` is set where it holds a participant's own words. `may_send` is None if nobody was asked."""

    id: str
    turns: tuple[JudgedTurn, ...]
    last_turn_only: bool
    session: str | None
    may_send: bool | None
    item: Item | None


@dataclass(frozen=True)
class JudgeCase:
    """One question for a judge: two dialogues in this order, or one and a criterion."""

    dialogues: tuple[JudgedDialogue, ...]
    criterion: rubric.RatingQuestion | None = None

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        first, *second = (each.id for each in self.dialogues)
        return first, second[0] if second else None, self.criterion.id if self.criterion else None


def is_only_rehearsed(db: duckdb.DuckDBPyConnection) -> bool:
    kinds = {kind for (kind,) in db.execute("SELECT DISTINCT kind FROM sessions").fetchall()}
    return "rehearsal" in kinds and "real" not in kinds


def cases_of(
    db: duckdb.DuckDBPyConnection, study: Study, *, simulated: bool, pairwise: bool, by_rubric: bool
) -> list[JudgeCase]:
    """With neither method, each trial is judged as people judged it. `by_rubric` takes in every dialogue."""

    def rows(query: str) -> list[Any]:
        return db.execute(query, {"simulated": simulated}).fetchall()

    dialogues = dict([*_dialogues(study, rows(_EXCHANGES)), *_conversations(rows(_CONVERSATIONS))])
    voted = [
        at for at in rows(f"SELECT session, trial, attempt FROM votes {_COUNTS}") if (*at, "b") in dialogues
    ]
    rated = rows(
        f"SELECT (session, trial, attempt, 'a'), question, level, text FROM ratings {_COUNTS}, rated_at"
    )
    rated = [row for row in rated if row[0] in dialogues]
    cases = []
    if pairwise or not by_rubric:
        for at in voted:
            a, b = dialogues[*at, "a"], dialogues[*at, "b"]
            cases += [JudgeCase((a, b)), JudgeCase((b, a))]
    if by_rubric or not pairwise:
        whole = [at for at, _, level, _ in rated if by_rubric or level != "scale"]
        last_votes = {at[:2]: at for at in voted if by_rubric}.values()
        for dialogue in (
            dialogues[at] for at in [*whole, *((*at, side) for at in last_votes for side in "ab")]
        ):
            cases += [JudgeCase((dialogue,), each) for each in rubric.criteria(study.settings, dialogue.item)]
        # The rubric may have been amended since people were asked.
        cases += [
            JudgeCase((dialogues[at],), rubric.RatingQuestion(question, level, Prompt(text=text)))
            for at, question, level, text in rated
            if level != "scale"
        ]
    return list({case.key: case for case in cases}.values())


def _dialogues(study: Study, rows: list[Any]) -> Iterator[tuple[tuple[Any, ...], JudgedDialogue]]:
    sets = {study.settings.trial_blocks[number].items: items for number, items in study.items.items()}
    so_far: dict[tuple[str, int, str], tuple[JudgedTurn, ...]] = defaultdict(tuple)
    for session, trial, side, attempt, name, last_only, item, items, may_send, asked, *exchange in rows:
        question, question_audio, cues, synthetic, reply, reply_audio = exchange
        so_far[session, trial, side] += (
            # A synthetic voice does not act its cues, so there the notes are all that tells of them.
            JudgedTurn("user", question, question_audio, cues, cues_are_audible=not synthetic),
            JudgedTurn("assistant", reply, reply_audio),
        )
        dialogue = JudgedDialogue(
            id=name,
            turns=so_far[session, trial, side],
            last_turn_only=last_only,
            session=session if item is None else None,
            may_send=bool(may_send) if asked else None,
            item=sets.get(items, {}).get(item),
        )
        yield (session, trial, attempt, side), dialogue


def _conversations(rows: list[Any]) -> Iterator[tuple[tuple[Any, ...], JudgedDialogue]]:
    for session, trial, side, attempt, name, may_send, asked, audio, spoken in rows:
        turns = tuple(
            JudgedTurn(
                each["speaker"],
                each["text"],
                audio if each["end_s"] > each["start_s"] else None,
                _INTERRUPTED if each["interrupted"] else None,
                span=(each["start_s"], each["end_s"]),
            )
            for each in spoken
        )
        dialogue = JudgedDialogue(name, turns, False, session, bool(may_send) if asked else None, None)
        yield (session, trial, attempt, side), dialogue
