-- The views in `main` are public and described in docs/data.md: add columns, never remove or rename one.
-- Everything in `internal` may change. Use only what DuckDB 1.2 knows, since its clients run these too.

CREATE OR REPLACE VIEW internal.exclusions AS
SELECT data ->> 'session' AS session, (data ->> 'trial')::INTEGER AS trial,
    arg_max((data ->> 'excluded')::BOOLEAN, ((data ->> 'number')::INTEGER, time)) AS excluded
FROM internal.events WHERE type = 'excluded' GROUP BY ALL;

CREATE OR REPLACE VIEW main.sessions AS
WITH ids AS (
    SELECT writer, count(*) OVER (PARTITION BY lower(data ->> 'participant')) AS namesakes
    FROM internal.events WHERE type = 'session_started'
), later AS (
    SELECT writer,
        any_value((data ->> 'slot')::INTEGER) FILTER (type = 'scheduled') AS slot,
        any_value(data ->> 'outcome') FILTER (type = 'session_finished') AS outcome,
        arg_max((data ->> 'granted')::BOOLEAN, seq) FILTER ((data ->> 'choice') = 'keep_audio') AS keep_audio,
        arg_max((data ->> 'granted')::BOOLEAN, seq) FILTER ((data ->> 'choice') = 'quote') AS may_quote,
        arg_max((data ->> 'granted')::BOOLEAN, seq) FILTER ((data ->> 'choice') = 'share') AS may_share,
        arg_max((data ->> 'granted')::BOOLEAN, seq) FILTER ((data ->> 'choice') = 'share_audio') AS may_share_audio,
        arg_max((data ->> 'granted')::BOOLEAN, seq) FILTER ((data ->> 'choice') = 'send_to_server') AS may_send,
        arg_max(data, seq) FILTER (type = 'room_measured') AS room,
        bool_or((data ->> 'passed')::BOOLEAN) AS headphones
    FROM internal.events
    WHERE type IN ('scheduled', 'session_finished', 'consented', 'room_measured', 'headphones_checked') GROUP BY writer
)
SELECT s.writer AS session,
    -- Stations that cannot talk may give one id to two people.
    (s.data ->> 'participant') || if(namesakes > 1, '~' || right(s.writer, 8), '') AS participant,
    s.data ->> 'kind' AS kind,
    (s.data ->> 'kind') = 'rehearsal' AS simulated, (s.data ->> 'amendment')::INTEGER AS amendment,
    later.slot, s.time AS started_at, later.outcome, coalesce(x.excluded, false) AS excluded,
    later.keep_audio, later.may_quote, later.may_share, later.may_send, s.data ->> 'witness' AS witness,
    s.data ->> 'withdrawal_code' AS withdrawal_code, s.data -> '$.setup.settings' AS settings,
    s.data -> '$.setup.systems' AS systems, s.data -> '$.setup.versions' AS versions,
    coalesce(s.data ->> 'station', s.data ->> '$.setup.settings.machine.site') AS site,
    s.data ->> 'station' AS station, (s.data ->> 'sequence')::INTEGER AS sequence, later.may_share_audio, later.room,
    later.headphones
FROM internal.events s
JOIN ids USING (writer)
LEFT JOIN later USING (writer)
LEFT JOIN internal.exclusions x ON x.session = s.writer AND x.trial IS NULL
WHERE s.type = 'session_started';

-- Time at work: without pauses, and without the time that the app was closed.
CREATE OR REPLACE VIEW main.durations AS
WITH steps AS (
    SELECT writer AS session, seq, type, epoch(time - lag(time) OVER own) AS seconds,
        max(if(type = 'paused', seq, 0)) OVER earlier > max(if(type IN ('continued', 'session_resumed'), seq, 0)) OVER earlier
            AS paused,
        bool_or(type = 'session_finished') OVER earlier AS ended
    FROM internal.events WHERE writer IN (SELECT session FROM main.sessions)
    WINDOW own AS (PARTITION BY writer ORDER BY seq), earlier AS (own ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT session, participant, simulated,
    round(coalesce(sum(greatest(seconds, 0)) FILTER (NOT paused AND NOT ended AND type != 'session_resumed'), 0), 1) AS seconds,
    (count(*) FILTER (type = 'reconsidered'))::INTEGER AS changes
FROM steps JOIN main.sessions USING (session) GROUP BY ALL;

-- `system` is a name as the session had it, `name` is that system's latest, and `competitor` is its name in results.
CREATE OR REPLACE VIEW internal.competitors AS
WITH periods AS (
    SELECT unnest(from_json(data -> 'periods', '[{
        "sessions": ["VARCHAR"], "systems": [{"system": "VARCHAR", "name": "VARCHAR", "competitor": "VARCHAR"}]
    }]'), max_depth := 2)
    FROM internal.derived
)
SELECT session, unnest(systems, recursive := true) FROM (SELECT unnest(sessions) AS session, systems FROM periods);

-- For work done outside a session. With no fingerprint, it has the names that have stood for one system only.
CREATE OR REPLACE VIEW internal.latest_names AS
SELECT system, fingerprint, min(name) AS name FROM (
    SELECT unnest(from_json(data -> 'names', '[{"system": "VARCHAR", "fingerprint": "VARCHAR", "name": "VARCHAR"}]'),
        recursive := true)
    FROM internal.derived
) GROUP BY GROUPING SETS ((system, fingerprint), (system)) HAVING min(name) = max(name);

-- These take the place of what was recorded. `cleared` are the sides that did not name themselves after all.
CREATE OR REPLACE VIEW internal.flags AS
SELECT unnest(from_json(data -> 'flags', '[{
    "session": "VARCHAR", "trial": "INTEGER", "attempt": "INTEGER", "flag": "VARCHAR", "cleared": ["VARCHAR"]
}]'), max_depth := 2)
FROM internal.derived;

CREATE OR REPLACE VIEW internal.assignments AS
WITH planned AS (
    SELECT writer AS session, unnest(from_json(data -> 'schedule', '[{
        "trial": "INTEGER", "block": "INTEGER", "practice": "BOOLEAN", "system_a": "VARCHAR",
        "system_b": "VARCHAR", "item": "VARCHAR", "task": "INTEGER"
    }]'), recursive := true)
    FROM internal.events WHERE type = 'scheduled'
)
SELECT p.* REPLACE (a.name AS system_a, b.name AS system_b), a.competitor AS model_a, b.competitor AS model_b
FROM planned p
JOIN internal.competitors a ON a.session = p.session AND a.system = p.system_a
LEFT JOIN internal.competitors b ON b.session = p.session AND b.system = p.system_b;

CREATE OR REPLACE VIEW internal.corrections AS
SELECT data ->> 'session' AS session, (data ->> 'trial')::INTEGER AS trial, (data ->> 'attempt')::INTEGER AS attempt,
    data ->> 'what' AS what, arg_max(data ->> 'text', ((data ->> 'number')::INTEGER, time)) AS corrected
FROM internal.events WHERE type = 'corrected' GROUP BY ALL;

CREATE OR REPLACE VIEW main.attempts AS
-- Each event is parsed once: every `->>` would hold its own parsed copy of a few thousand replies.
WITH parsed AS (
    SELECT writer AS session, trial, attempt, type, time, from_json(data, '{
        "audio": "VARCHAR", "seconds": "DOUBLE", "hit_limit": "BOOLEAN", "turn": "INTEGER", "synthetic": "BOOLEAN",
        "cues": "VARCHAR", "dimension": "VARCHAR", "scenario": "VARCHAR", "capability": "VARCHAR",
        "transcript": "VARCHAR", "flag": "VARCHAR", "cause": "VARCHAR", "underruns": "INTEGER"
    }') AS e
    FROM internal.events WHERE attempt IS NOT NULL AND type != 'corrected'
), tries AS (
    SELECT session, trial, attempt,
        any_value(time) FILTER (type = 'asked') AS asked_at,
        any_value(e.audio) FILTER (type = 'asked') AS question_audio,
        any_value(e.seconds) FILTER (type = 'asked') AS question_s,
        any_value(e.hit_limit) FILTER (type = 'asked') AS hit_limit,
        any_value(coalesce(e.turn, 1)) FILTER (type = 'asked') AS turn,
        any_value(coalesce(e.synthetic, false)) FILTER (type = 'asked') AS synthetic,
        any_value(e.cues) AS cues, any_value(e.dimension) AS dimension,
        any_value(e.scenario) AS scenario, any_value(e.capability) AS capability,
        any_value(e.transcript) FILTER (type IN ('responded', 'voided')) AS transcript,
        any_value(e.flag) FILTER (type IN ('responded', 'conversation_ended')) AS flag,
        any_value(e.cause) FILTER (type = 'voided') AS void_cause,
        sum(e.underruns) FILTER (type IN ('presented', 'conversation_ended'))::INTEGER AS underruns,
        count(*) FILTER (type = 'replayed') AS replays,
        CASE
            WHEN bool_or(type = 'voided') THEN 'void'
            WHEN bool_or(type = 'no_speech') THEN 'no_speech'
            WHEN bool_or(type IN ('voted', 'rated', 'confirmed')) THEN 'voted'
            ELSE 'open'
        END AS status
    FROM parsed GROUP BY ALL
)
SELECT session, s.participant, trial, attempt, a.block, a.practice, a.item, a.task, a.system_a, a.system_b,
    -- An earlier turn is judged with the dialogue that it belongs to.
    if(t.status = 'open' AND bool_or(t.status = 'voted') OVER later, 'voted', t.status) AS status,
    t.void_cause, t.asked_at, t.question_audio, t.question_s, t.hit_limit, t.transcript,
    if(f.cleared IS NULL, t.flag, f.flag) AS flag,
    t.underruns, t.replays, s.simulated, t.turn, t.synthetic, t.cues, t.dimension, t.scenario, t.capability,
    corrected AS corrected_transcript, a.model_a, a.model_b
FROM tries t JOIN internal.assignments a USING (session, trial) JOIN main.sessions s USING (session)
LEFT JOIN (FROM internal.corrections WHERE what = 'question') USING (session, trial, attempt)
LEFT JOIN internal.flags f USING (session, trial, attempt)
WINDOW later AS (PARTITION BY session, trial ORDER BY attempt DESC);

CREATE OR REPLACE VIEW main.responses AS
WITH replies AS (
    SELECT writer AS session, trial, attempt, unnest(from_json(data -> 'responses', '[{
        "side": "VARCHAR", "system": "VARCHAR", "fingerprint": "VARCHAR", "heard": "VARCHAR",
        "text": "VARCHAR", "raw_text": "VARCHAR", "audio": "VARCHAR", "seed": "BIGINT", "devices": "JSON",
        "heard_s": "DOUBLE", "first_text_s": "DOUBLE", "ready_s": "DOUBLE", "done_s": "DOUBLE",
        "cut": "BOOLEAN", "named_itself": "BOOLEAN", "history": "VARCHAR", "forgotten": "INTEGER",
        "sent": "JSON", "prompt": "VARCHAR"
    }]'), recursive := true)
    FROM internal.events WHERE type = 'responded'
), shown AS (
    SELECT writer AS session, trial, attempt, (data ->> 'again')::BOOLEAN AS shown_again,
        unnest(from_json(data -> 'shown', '[{
            "side": "VARCHAR", "onset_s": "DOUBLE", "end_s": "DOUBLE", "stalls": "INTEGER"
        }]'), recursive := true)
    FROM internal.events WHERE type = 'presented'
)
SELECT r.* EXCLUDE (sent, prompt)
    REPLACE (c.name AS system, r.named_itself AND list_contains(f.cleared, side) IS NOT TRUE AS named_itself),
    onset_s AS shown_onset_s, end_s AS shown_end_s, stalls, shown_again, t.participant, t.simulated, t.turn,
    c.competitor, r.system AS recorded_name, r.sent, r.prompt
FROM replies r LEFT JOIN shown USING (session, trial, attempt, side)
JOIN main.attempts t USING (session, trial, attempt)
LEFT JOIN internal.flags f USING (session, trial, attempt)
JOIN internal.competitors c USING (session, system);

-- `reply` is the same for everyone who heard one stored response, so that it can be counted once.
CREATE OR REPLACE VIEW internal.replies AS
SELECT r.*, t.item, t.item IS NOT NULL AS stored, t.status, t.practice OR t.system_a = t.system_b AS extra,
    if(t.item IS NULL, to_json([session, trial::VARCHAR, attempt::VARCHAR, side]),
        to_json([t.item, r.turn::VARCHAR, r.system, r.fingerprint, r.audio, r.text]))::VARCHAR AS reply
FROM main.responses r JOIN main.attempts t USING (session, trial, attempt);

-- `ballot` counts the trial's earlier votes that stand, so it is 0 unless each turn has a vote. `stretch` is the same
-- for the attempts that are judged together.
CREATE OR REPLACE VIEW internal.turns AS
SELECT t.*, count(v.voted) FILTER (t.status != 'void') OVER earlier AS ballot,
    count(v.voted) OVER earlier + count(*) FILTER (t.turn = 1) OVER earlier + (t.turn = 1)::INTEGER AS stretch
FROM main.attempts t LEFT JOIN (
    SELECT DISTINCT writer AS session, trial, attempt, true AS voted FROM internal.events WHERE type = 'voted'
) v USING (session, trial, attempt)
WINDOW earlier AS (PARTITION BY session, trial ORDER BY attempt ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);

-- What a vote on each attempt is about: the turns since the vote before it.
-- Nobody waited for a stored response, unless natural timing played its delays again.
CREATE OR REPLACE VIEW internal.judged_responses AS
SELECT session, trial, attempt, side, ballot, (count(*) OVER so_far)::INTEGER AS turns,
    nullif(sum(length(r.text)) OVER so_far, 0)::BIGINT AS length,
    avg(if(item IS NULL OR timing = 'natural', ready_s, NULL)) OVER so_far AS latency
FROM main.responses r JOIN internal.turns USING (session, trial, attempt)
JOIN (SELECT session, settings ->> '$.blinding.timing' AS timing FROM main.sessions) USING (session)
WINDOW so_far AS (PARTITION BY session, trial, side, stretch, void_cause ORDER BY attempt);

CREATE OR REPLACE VIEW main.votes AS
WITH given AS (
    SELECT writer AS session, trial, attempt,
        arg_max(data ->> 'winner', seq) FILTER (type = 'voted') AS winner,
        arg_max(time, seq) FILTER (type = 'voted') AS voted_at,
        round(sum((data ->> 'decision_s')::DOUBLE), 3) AS decision_s,
        (count(*) FILTER (type = 'voted') - 1)::INTEGER AS changes,
        bool_or((data ->> 'assisted')::BOOLEAN) AS assisted,
        string_agg(nullif(concat_ws(' ', data ->> 'text', data ->> 'transcript'), ''), ' ' ORDER BY seq) AS reason_text,
        any_value(data ->> 'audio') AS reason_audio,
        coalesce(bool_or((data ->> 'spoken')::BOOLEAN), false) AS reason_spoken
    FROM internal.events WHERE type IN ('voted', 'reasoned', 'reason_transcribed') GROUP BY writer, trial, attempt
)
SELECT s.participant, t.model_a, t.model_b, g.winner,
    coalesce(r.corrected, g.reason_text) AS reason_text, g.reason_audio, s.simulated,
    CASE
        WHEN s.kind = 'pilot' THEN 'pilot'
        WHEN t.practice THEN 'practice'
        WHEN t.system_a = t.system_b THEN 'attention_check'
        WHEN t.status = 'void' THEN 'void'
        WHEN s.excluded OR x.excluded THEN 'excluded'
        ELSE t.flag
    END AS left_out,
    g.session, g.trial, g.attempt, t.block, t.item, t.task,
    coalesce(t.corrected_transcript, t.transcript) AS question, g.reason_spoken,
    g.assisted, g.voted_at, g.decision_s, s.amendment, t.turn, t.dimension, t.scenario, t.capability,
    t.transcript AS original_question, g.reason_text AS original_reason, g.changes
FROM given g
JOIN main.attempts t ON (t.session, t.trial, t.attempt) = (g.session, g.trial, g.attempt)
JOIN main.sessions s ON s.session = g.session
LEFT JOIN internal.exclusions x ON x.session = g.session AND x.trial = g.trial
LEFT JOIN (FROM internal.corrections WHERE what = 'reason') r
    ON (r.session, r.trial, r.attempt) = (g.session, g.trial, g.attempt)
WHERE g.winner IS NOT NULL;

CREATE OR REPLACE VIEW main.ratings AS
SELECT s.participant, t.model_a AS system, e.data ->> 'question' AS question, e.data ->> 'level' AS level,
    e.data ->> 'text' AS text, (e.data ->> 'value')::INTEGER AS value, (e.data ->> 'top')::INTEGER AS top,
    s.simulated,
    CASE
        WHEN s.kind = 'pilot' THEN 'pilot'
        WHEN t.practice THEN 'practice'
        WHEN t.status = 'void' THEN 'void'
        WHEN s.excluded OR x.excluded THEN 'excluded'
        ELSE t.flag
    END AS left_out,
    t.session, t.trial, t.attempt, t.turn, t.block, t.item, t.task, t.dimension, t.scenario, t.capability,
    (e.data ->> 'assisted')::BOOLEAN AS assisted, e.time AS rated_at,
    round(sum((e.data ->> 'decision_s')::DOUBLE) OVER same, 3) AS decision_s, s.amendment,
    (count(*) OVER same - 1)::INTEGER AS changes
FROM internal.events e
JOIN main.attempts t ON (t.session, t.trial, t.attempt) = (e.writer, e.trial, e.attempt)
JOIN main.sessions s ON s.session = t.session
LEFT JOIN internal.exclusions x ON x.session = t.session AND x.trial = t.trial
WHERE e.type = 'rated'
WINDOW same AS (PARTITION BY e.writer, e.trial, e.attempt, e.data ->> 'question') QUALIFY e.seq = max(e.seq) OVER same;

CREATE OR REPLACE VIEW main.generated AS
WITH made AS (
    SELECT time, data ->> 'item' AS item, (data ->> 'turn')::INTEGER AS turn,
        coalesce(data ->> '$.response.system', data ->> 'system') AS system, data ->> '$.response.text' AS text,
        data ->> '$.response.audio' AS audio, data ->> 'error' AS error, data ->> '$.response.fingerprint' AS fingerprint
    FROM internal.events WHERE type IN ('generated', 'not_generated')
)
SELECT time, item, turn, coalesce(n.name, m.system) AS system, text, audio, error FROM made m
LEFT JOIN internal.latest_names n ON n.system = m.system AND n.fingerprint IS NOT DISTINCT FROM m.fingerprint;

-- The hands-free conversations that were judged. `attempt` is the one with the vote or the ratings: the trial's last.
CREATE OR REPLACE VIEW internal.judged_conversations AS
WITH said AS (
    SELECT writer AS session, trial, attempt, list(from_json(data, '{
        "speaker": "VARCHAR", "start_s": "DOUBLE", "end_s": "DOUBLE", "text": "VARCHAR", "interrupted": "BOOLEAN"
    }') ORDER BY (data ->> 'start_s')::DOUBLE, seq) AS turns
    FROM internal.events WHERE type = 'turn_spoken' GROUP BY ALL
), started AS (
    SELECT writer AS session, trial, attempt, data ->> 'side' AS side, data ->> 'system' AS system, data ->> 'audio' AS audio
    FROM internal.events WHERE type = 'conversation_started'
)
SELECT left(sha256(concat_ws('/', session, trial, b.attempt)), 32) AS dialogue, side, competitor, session, participant,
    simulated, trial, max(b.attempt) OVER whole AS attempt, max(turn) OVER whole AS turn, audio, coalesce(turns, []) AS turns
FROM started b JOIN main.attempts USING (session, trial, attempt) JOIN internal.competitors USING (session, system)
LEFT JOIN said USING (session, trial, attempt)
WHERE status = 'voted' WINDOW whole AS (PARTITION BY session, trial);

-- What one side had said by each attempt. Verdicts name a dialogue by this checksum, so it must never change.
CREATE OR REPLACE VIEW main.dialogues AS
WITH said AS (
    SELECT session, trial, attempt, t.turn, r.side, r.competitor AS system, t.item, t.simulated, t.participant,
        t.turn > 1 AND coalesce((s.settings -> 'blocks' -> (t.block - 1) ->> 'vote') = 'each_turn', false)
            AS last_turn_only,
        sha256(coalesce(t.item, session || '/' || trial)) || sha256(r.recorded_name) || sha256(r.fingerprint)
            || sha256(coalesce(t.transcript, '')) || sha256(coalesce(t.question_audio, ''))
            || sha256(coalesce(t.cues, '')) || sha256(r.text) || sha256(coalesce(r.audio, '')) AS exchange
    FROM main.responses r JOIN main.attempts t USING (session, trial, attempt) JOIN main.sessions s USING (session)
    WHERE t.status != 'void'
    QUALIFY attempt = max(attempt) OVER (PARTITION BY session, trial, t.turn)
)
SELECT left(sha256(concat(simulated, last_turn_only, string_agg(exchange, '') OVER so_far)), 32) AS dialogue,
    side, system, last_turn_only, session, participant, simulated, trial, attempt, turn, item
FROM said WINDOW so_far AS (PARTITION BY session, trial, side ORDER BY turn)
UNION ALL
SELECT dialogue, side, competitor, false, session, participant, simulated, trial, attempt, turn, NULL
FROM internal.judged_conversations;

-- A failure shows only until a later run succeeds.
CREATE OR REPLACE VIEW main.verdicts AS
WITH given AS (
    SELECT data ->> 'judge' AS judge, data ->> 'fingerprint' AS fingerprint,
        data ->> '$.dialogues[0]' AS dialogue_a, data ->> '$.dialogues[1]' AS dialogue_b,
        data ->> 'winner' AS winner, data ->> 'question' AS question, data ->> 'level' AS level,
        data ->> 'text' AS text, (data ->> 'value')::INTEGER AS value, data ->> 'error' AS error,
        data ->> 'raw_text' AS raw_text, data ->> 'given' AS given, time AS judged_at,
        (data ->> 'simulated')::BOOLEAN AS simulated
    FROM internal.events WHERE type = 'judged'
), known AS (SELECT dialogue, min(system) AS system, min(item) AS item FROM main.dialogues GROUP BY dialogue)
SELECT 'model' AS labelled_by, g.*, a.system AS system_a, b.system AS system_b, a.item
FROM given g JOIN known a ON a.dialogue = g.dialogue_a LEFT JOIN known b ON b.dialogue = g.dialogue_b
WHERE g.dialogue_b IS NULL OR b.dialogue IS NOT NULL
QUALIFY 1 = row_number() OVER (
    PARTITION BY judge, fingerprint, dialogue_a, dialogue_b, question ORDER BY error IS NULL DESC, judged_at DESC
);

CREATE OR REPLACE VIEW internal.benchmark_plans AS
SELECT data ->> 'benchmark' AS benchmark, arg_max(data, ((data ->> 'number')::INTEGER, time)) AS plan
FROM internal.events WHERE type = 'benchmark_planned' GROUP BY ALL;

-- Only what a benchmark's last plan names. A failure shows until a later run succeeds.
CREATE OR REPLACE VIEW main.benchmark_scores AS
WITH plans AS (
    SELECT benchmark, plan ->> '$.settings.task' AS task, plan ->> '$.settings.group' AS task_group,
        plan ->> 'judge' AS judge_fingerprint
    FROM internal.benchmark_plans
), cases AS (
    SELECT benchmark, unnest(plan ->> '$.cases[*]') AS key FROM internal.benchmark_plans
), entered AS (
    SELECT benchmark, unnest(json_keys(plan -> 'systems')) AS system,
        unnest(plan ->> '$.systems.*.fingerprint') AS fingerprint
    FROM internal.benchmark_plans
), tested AS (
    SELECT time, unnest(from_json(json_merge_patch(data, coalesce(mark, '{}')), '{
        "benchmark": "VARCHAR", "key": "VARCHAR", "system": "VARCHAR", "fingerprint": "VARCHAR", "item": "VARCHAR",
        "wording": "INTEGER", "reference": "VARCHAR", "synthetic": "BOOLEAN", "heard": "VARCHAR",
        "reply": "VARCHAR", "error": "VARCHAR", "score": "DOUBLE", "prediction": "VARCHAR", "f1": "DOUBLE",
        "word_errors": "INTEGER", "words": "INTEGER", "scorer": "VARCHAR", "partial": "DOUBLE", "unparsed": "BOOLEAN",
        "seconds": "DOUBLE"
    }'))
    FROM internal.events LEFT JOIN internal.marks USING (id) WHERE type = 'tested'
), graded AS (
    SELECT time, unnest(from_json(data, '{
        "key": "VARCHAR", "system": "VARCHAR", "fingerprint": "VARCHAR", "judge": "VARCHAR",
        "judge_fingerprint": "VARCHAR", "score": "DOUBLE", "error": "VARCHAR"
    }'))
    FROM internal.events WHERE type = 'graded'
)
SELECT benchmark, task, task_group, coalesce(n.name, system) AS system, fingerprint, item, wording, coalesce(t.score, g.score) AS score, f1,
    word_errors, words, prediction, reference, heard, reply, coalesce(t.error, g.error) AS error, judge,
    synthetic, t.time AS tested_at, scorer, partial, coalesce(unparsed, false) AS unparsed, seconds
FROM tested t JOIN plans USING (benchmark) JOIN cases USING (benchmark, key)
JOIN entered USING (benchmark, system, fingerprint)
LEFT JOIN graded g USING (key, system, fingerprint, judge_fingerprint)
LEFT JOIN internal.latest_names n USING (system, fingerprint)
QUALIFY 1 = row_number() OVER (
    PARTITION BY benchmark, key, coalesce(n.name, t.system)
    ORDER BY t.error IS NULL DESC, t.time DESC, g.error IS NULL DESC, g.time DESC
);

-- No suggestion replaces what the investigator has confirmed.
CREATE OR REPLACE VIEW main.reason_codes AS
WITH coded AS (
    SELECT data ->> 'session' AS session, data ->> 'model' AS model, data ->> 'author' AS author, time AS coded_at,
        (data ->> 'number')::INTEGER AS number,
        unnest(from_json(data -> 'codings', '[{"trial": "INTEGER", "attempt": "INTEGER", "codes": ["VARCHAR"]}]'),
            max_depth := 2)
    FROM internal.events WHERE type = 'coded'
)
SELECT codes, if(model IS NULL, 'investigator', 'model') AS labelled_by, coalesce(model, author) AS coder, coded_at,
    session, s.participant, s.simulated, trial, attempt
FROM coded JOIN main.sessions s USING (session)
QUALIFY 1 = row_number() OVER (
    PARTITION BY session, trial, attempt ORDER BY model IS NULL DESC, number DESC, coded_at DESC
);

-- Words may leave the lab only with consent to quote, and recordings never do through this view.
CREATE OR REPLACE VIEW main.shareable_votes AS
SELECT v.participant, v.model_a, v.model_b, v.winner, v.simulated, v.left_out, v.trial, v.block, v.item, v.task,
    CASE WHEN s.may_quote THEN v.question END AS question,
    CASE WHEN s.may_quote THEN v.reason_text END AS reason_text
FROM main.votes v JOIN main.sessions s USING (session) WHERE s.may_share;

CREATE OR REPLACE VIEW main.quotable_reasons AS
SELECT v.model_a, v.model_b, v.winner, v.question, v.reason_text, v.simulated, v.left_out
FROM main.votes v JOIN main.sessions s USING (session) WHERE s.may_quote AND v.reason_text IS NOT NULL;

CREATE OR REPLACE VIEW main.failures AS
WITH failed AS (
    SELECT writer AS session, trial, attempt, data ->> 'cause' AS cause,
        unnest(from_json(data -> 'failures', '[{"system": "VARCHAR", "error": "VARCHAR"}]'), recursive := true)
    FROM internal.events WHERE type = 'voided'
)
SELECT f.* REPLACE (c.name AS system), s.participant, s.simulated, c.competitor
FROM failed f JOIN main.sessions s USING (session) JOIN internal.competitors c USING (session, system);

CREATE OR REPLACE VIEW main.answers AS
SELECT s.session, s.participant, e.data ->> 'question' AS question,
    nullif(concat_ws(' ', e.data ->> 'answer', e.data ->> 'transcript'), '') AS answer,
    (e.data ->> 'assisted')::BOOLEAN AS assisted, s.simulated, (e.data ->> 'transcript') IS NOT NULL AS spoken,
    e.data ->> 'audio' AS audio, (count(*) OVER same - 1)::INTEGER AS changes
FROM internal.events e JOIN main.sessions s ON s.session = e.writer WHERE e.type = 'answered'
WINDOW same AS (PARTITION BY e.writer, e.data ->> 'question') QUALIFY e.seq = max(e.seq) OVER same;

CREATE OR REPLACE VIEW main.notes AS
SELECT s.session, s.participant, e.time, e.trial,
    coalesce(e.data ->> 'cause', e.data ->> 'outcome', 'note') AS cause, e.type AS kind,
    coalesce(e.data ->> 'text', e.data ->> 'reason', e.data ->> 'detail') AS text
FROM internal.events e JOIN main.sessions s ON s.session = e.writer
WHERE e.type IN ('noted', 'paused', 'skipped')
    OR (e.type IN ('voided', 'session_finished') AND (e.data ->> 'reason') IS NOT NULL);

CREATE OR REPLACE VIEW main.log AS
SELECT time, type AS kind, data ->> 'author' AS author, data ->> 'reason' AS reason, data AS details
FROM internal.events
WHERE type IN (
    'amended', 'excluded', 'unblinded', 'looked', 'withdrawn', 'checked', 'approved', 'corrected', 'packed', 'merged'
);
