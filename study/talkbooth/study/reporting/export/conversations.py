"""The tables of an export that hold hands-free conversations, and their tracks. Never remove or rename a column."""

from collections.abc import Set
from pathlib import Path

from talkbooth.ranking.timing.measures import MEASURES, RULES
from talkbooth.study.analysis.counted_conversations import CountedConversations
from talkbooth.study.analysis.reading.rows import read_record
from talkbooth.study.analysis.reading.study_reader import StudyReader
from talkbooth.study.record import layout
from talkbooth.study.reporting.export.tables import (
    ATTEMPT,
    SIMULATED,
    TRIAL,
    WHO,
    Column,
    ExportTable,
    queried,
    words,
)

_SYSTEM = Column("system", "text", "The system, as named in votes and ratings.")
_KEY = (
    WHO,
    TRIAL,
    ATTEMPT,
    Column("side", "text", "a or b."),
    _SYSTEM,
    Column(
        "left_out",
        "text",
        "Empty if the conversation counts, or else why not: as for its vote or rating, no_speech or not_judged.",
    ),
)
_STRETCH = (
    Column("speaker", "text", "user or assistant."),
    Column("start_s", "number", "When it began, in seconds from the start of the conversation."),
    Column("end_s", "number", "When it ended."),
)
_AT = Column("at_s", "number", "When, in seconds from the start of the conversation.")
_MEASURE = Column("measure", "text", " ".join(f"{each.name}: {each.meaning}" for each in MEASURES))
_TRACKS = Column(
    "tracks",
    "text",
    "Its WAV file in this export: the microphone on the left, the assistant on the right. Empty without "
    "consent to share recordings.",
    "if(quotes AND keep_audio AND may_share_audio, audio, NULL)",
)
_QUERIED = (
    (
        "conversations",
        "One row for each hands-free conversation. A pair's vote has the attempt of its second.",
        "attempt",
        (
            Column("block", "integer", "The block's number in the study, from 1."),
            Column("task", "integer", "The task's number in its block, where there was one."),
            Column("task_text", "text", "The card that was shown."),
            Column("ended_by", "text", "done, time_up, failure or interrupted. Empty after a crash."),
            Column("length_s", "number", "Its length in seconds."),
            Column("success", "boolean", "A task with tools ended in the expected state."),
            words("state", "That task's final state, as JSON.", "state"),
            Column("named_itself", "boolean", "The system gave its name away."),
            Column("echo_cancelled", "boolean", "Echo was removed from what the system heard."),
            _TRACKS,
        ),
    ),
    (
        "conversation_turns",
        "One row for each turn of a conversation.",
        "start_s, speaker",
        (
            *_STRETCH,
            words("text", "The system's transcript, or its reply as far as it was heard.", "text"),
            words("whole_text", "All that was made of a reply.", "whole_text"),
            Column("interrupted", "boolean", "The system stopped this reply."),
            Column("cut", "boolean", "A limit on its length ended it."),
        ),
    ),
    (
        "speech",
        "One row for each stretch of speech, as measured from the sound.",
        "start_s, speaker",
        _STRETCH,
    ),
    (
        "tool_calls",
        "One row for each call of a tool.",
        "at_s, tool",
        (
            _AT,
            Column("tool", "text", "The tool's name."),
            words("arguments", "Its arguments, as JSON.", "arguments"),
            words("result", "Its answer.", "result"),
            Column("refused", "boolean", "The call was invalid, and changed nothing."),
        ),
    ),
    (
        "timing_events",
        f"One row for each event of a measure. {RULES}",
        "at_s, measure",
        (
            _MEASURE,
            _AT,
            Column(
                "value",
                "number",
                "Seconds, or for a share 1 if it happened and else 0. Empty if time ran out.",
            ),
        ),
    ),
)
_ESTIMATES = (
    Column("measure", "text", "As in timing_events."),
    Column("kind", "text", "median_s for a median of seconds, or share."),
    _SYSTEM,
    Column("value", "number", "The median or the share, over the conversations that count."),
    Column("low", "number", "The lower end of its 95% interval, which is clustered by participant."),
    Column("high", "number", "The upper end. Empty alone if time ran out too often to give one."),
    Column("missing", "text", "Why there is no value, or no interval."),
    Column("events", "integer", "The events that it rests on."),
    Column("participants", "integer", "The people that they came from."),
    SIMULATED,
)


def conversation_tables(study: StudyReader, sessions: Set[str]) -> tuple[list[ExportTable], dict[str, Path]]:
    """With the tracks by their names in the export. The estimates are from these sessions alone."""
    if not study.count("conversations JOIN people USING (session)"):
        return [], {}
    source = "{} JOIN people USING (session) WHERE shares ORDER BY session, trial, attempt, {}"
    tables = [
        queried(study, name, meaning, source.format(name, order), (*_KEY, *columns))
        for name, meaning, order, columns in _QUERIED
    ]
    # A file's own name holds the time of its session.
    tracks, at, rows = {}, tables[0].columns.index(_TRACKS), tables[0].rows
    for place, row in enumerate(rows):
        name = None
        if path := layout.session_sound(study.folder, row[at]):
            tracks[name := f"tracks/{place + 1:05}.wav"] = path
        rows[place] = (*row[:at], name, *row[at + 1 :])

    shared = [each for each in read_record(study).conversations if each.place.session in sessions]
    estimates = (
        vars(each) | {"measure": measure.name, "kind": measure.kind, "simulated": study.simulated}
        for measure in CountedConversations(study.folder, shared, {}).timing().measures
        for each in measure.systems
    )
    meaning = "One row for each system on each measure, from the exported conversations."
    return [*tables, ExportTable.of("timing", meaning, _ESTIMATES, estimates)], tracks
