"""The timing events of each conversation that came to an end. The journals hold only what they are made from."""

import json
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import duckdb

from talkbooth.study.record import events

if TYPE_CHECKING:
    from talkbooth.ranking.timing.events import TimingEvent

_FULL_STOP = re.compile(r"[.!?。！？؟।]\W*$")
_KINDS = (events.ConversationStarted, events.SpeechMeasured, events.TurnSpoken, events.ConversationEnded)
_BY_TYPE = {kind.TYPE: kind for kind in _KINDS}
_UNMEASURED = """
SELECT session, trial, attempt FROM (
    SELECT DISTINCT writer AS session, trial, attempt FROM internal.events WHERE type = 'conversation_ended'
) ANTI JOIN internal.timing USING (session, trial, attempt)
"""
_FACTS = """
SELECT type, data FROM internal.events WHERE writer = ? AND trial = ? AND attempt = ? AND list_contains(?, type)
"""
# Raise it when a rule changes, and every database is made anew.
RULES = 1


def events_of(facts: Sequence[events.Fact]) -> list["TimingEvent"]:
    """From the facts of one conversation. If its time ran out, the time on task is infinite."""
    # The statistics take long to import, and most studies have no conversation.
    from talkbooth.ranking.timing.events import TimingEvent, timing_events
    from talkbooth.ranking.timing.measures import SHORTEST_TURN

    ended = next((x for x in facts if isinstance(x, events.ConversationEnded)), None)
    if ended is None:
        return []
    speech = [x for x in facts if isinstance(x, events.SpeechMeasured)]
    replies = [x for x in facts if isinstance(x, events.TurnSpoken) and x.speaker == "assistant"]
    # By what was heard, not by what the system says of it: one that listens as it speaks gives way by simply
    # ending its reply in mid-sentence.
    whole = [
        x.end_s
        for x in replies
        if x.text.split() == (x.whole_text or x.text).split()
        and (_FULL_STOP.search(x.text) or x.end_s - x.start_s < SHORTEST_TURN)
    ]
    found = timing_events(
        [(x.start_s, x.end_s) for x in speech if x.speaker == "user"],
        [(x.start_s, x.end_s) for x in speech if x.speaker == "assistant"],
        ended.seconds,
        finished=whole,
        broken_off=[x.end_s for x in replies if x.end_s not in whole],
    )
    if ended.success is not None:
        found.append(TimingEvent("task_success", ended.seconds, float(ended.success)))
    if any(isinstance(x, events.ConversationStarted) and x.task for x in facts):
        found.append(
            TimingEvent("time_on_task", ended.seconds, ended.seconds if ended.cause == "done" else math.inf)
        )
    return found


def refresh(db: duckdb.DuckDBPyConnection) -> None:
    """Each conversation is measured once, and kept in `internal.timing`."""
    for key in db.execute(_UNMEASURED).fetchall():
        rows = db.execute(_FACTS, [*key, list(_BY_TYPE)]).fetchall()
        found = events_of([_BY_TYPE[kind].model_validate_json(data) for kind, data in rows])
        listed = [x._asdict() | {"value": x.value if math.isfinite(x.value) else None} for x in found]
        db.execute("INSERT INTO internal.timing VALUES (?, ?, ?, ?)", [*key, json.dumps(listed)])
