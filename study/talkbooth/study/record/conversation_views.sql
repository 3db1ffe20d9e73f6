-- The views of hands-free conversations. They follow views.sql, and its rules hold here too.

-- A conversation counts if its trial's vote or rating does, and that is given after the trial's last one.
CREATE OR REPLACE VIEW main.conversations AS
WITH started AS (
    SELECT writer AS session, trial, attempt, unnest(from_json(data, '{
        "side": "VARCHAR", "system": "VARCHAR", "fingerprint": "VARCHAR", "seed": "BIGINT", "devices": "JSON",
        "task": "VARCHAR", "audio": "VARCHAR", "echo_cancelled": "BOOLEAN"
    }'))
    FROM internal.events WHERE type = 'conversation_started'
), ended AS (
    SELECT writer AS session, trial, attempt, unnest(from_json(data, '{
        "cause": "VARCHAR", "seconds": "DOUBLE", "success": "BOOLEAN", "state": "JSON", "named_itself": "BOOLEAN"
    }'))
    FROM internal.events WHERE type = 'conversation_ended'
)
SELECT session, s.participant, s.simulated, trial, attempt, t.block, t.task, b.side, c.competitor AS system,
    CASE
        WHEN s.kind = 'pilot' THEN 'pilot'
        WHEN t.practice THEN 'practice'
        WHEN t.status IN ('void', 'no_speech') THEN t.status
        WHEN t.status = 'open' THEN 'not_judged'
        WHEN s.excluded OR x.excluded THEN 'excluded'
        ELSE arg_max(t.flag, attempt) FILTER (t.status = 'voted') OVER (PARTITION BY session, trial)
    END AS left_out,
    b.task AS task_text, e.cause AS ended_by, e.seconds AS length_s, e.success, e.state, e.named_itself,
    b.audio, b.echo_cancelled, b.fingerprint, b.seed, b.devices
FROM started b LEFT JOIN ended e USING (session, trial, attempt)
JOIN main.attempts t USING (session, trial, attempt) JOIN main.sessions s USING (session)
JOIN internal.competitors c USING (session, system)
LEFT JOIN internal.exclusions x USING (session, trial);

CREATE OR REPLACE VIEW internal.conversation_keys AS
SELECT session, participant, simulated, trial, attempt, side, system, left_out FROM main.conversations;

CREATE OR REPLACE VIEW main.conversation_turns AS
FROM internal.conversation_keys JOIN (
    SELECT writer AS session, trial, attempt, unnest(from_json(data, '{
        "speaker": "VARCHAR", "start_s": "DOUBLE", "end_s": "DOUBLE", "text": "VARCHAR", "whole_text": "VARCHAR",
        "interrupted": "BOOLEAN", "cut": "BOOLEAN"
    }'))
    FROM internal.events WHERE type = 'turn_spoken'
) USING (session, trial, attempt);

CREATE OR REPLACE VIEW main.speech AS
FROM internal.conversation_keys JOIN (
    SELECT writer AS session, trial, attempt,
        unnest(from_json(data, '{"speaker": "VARCHAR", "start_s": "DOUBLE", "end_s": "DOUBLE"}'))
    FROM internal.events WHERE type = 'speech_measured'
) USING (session, trial, attempt);

CREATE OR REPLACE VIEW main.tool_calls AS
FROM internal.conversation_keys JOIN (
    SELECT writer AS session, trial, attempt, unnest(from_json(data, '{
        "at_s": "DOUBLE", "tool": "VARCHAR", "arguments": "JSON", "result": "VARCHAR", "refused": "BOOLEAN"
    }'))
    FROM internal.events WHERE type = 'tool_called'
) USING (session, trial, attempt);

CREATE OR REPLACE VIEW main.timing_events AS
FROM internal.conversation_keys JOIN (
    SELECT session, trial, attempt,
        unnest(from_json(events, '[{"measure": "VARCHAR", "at_s": "DOUBLE", "value": "DOUBLE"}]'), recursive := true)
    FROM internal.timing
) USING (session, trial, attempt);

-- Each side's length and latency, by the attempt that has the vote. People talk longer with a system that they like,
-- so a conversation's length is that of its average reply.
CREATE OR REPLACE VIEW internal.judged_sides AS
SELECT session, trial, attempt, side, length, latency FROM internal.judged_responses
UNION ALL
SELECT session, trial, max(attempt) OVER (PARTITION BY session, trial), side, length, latency
FROM main.conversations SEMI JOIN (FROM main.attempts WHERE status = 'voted') USING (session, trial, attempt)
LEFT JOIN (
    SELECT session, trial, attempt, avg(length(whole_text))::BIGINT AS length FROM main.conversation_turns GROUP BY ALL
) USING (session, trial, attempt)
LEFT JOIN (
    SELECT session, trial, attempt, median(value) AS latency
    FROM main.timing_events WHERE measure = 'response_latency' GROUP BY ALL
) USING (session, trial, attempt);
