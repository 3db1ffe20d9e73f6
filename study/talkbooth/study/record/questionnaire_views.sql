-- The views of questionnaires. They follow views.sql, and its rules hold here too.

-- One that is about a system counts as that system's trials do, and not if the blind broke in any of them.
CREATE OR REPLACE VIEW main.questionnaire_answers AS
WITH given AS (
    SELECT writer AS session, time AS answered_at, seq, unnest(from_json(data, '{
        "questionnaire": "VARCHAR", "block": "INTEGER", "trial": "INTEGER", "attempt": "INTEGER", "side": "VARCHAR",
        "question": "VARCHAR", "text": "VARCHAR", "answer": "VARCHAR", "transcript": "VARCHAR", "audio": "VARCHAR",
        "value": "DOUBLE", "least": "DOUBLE", "most": "DOUBLE", "chosen": ["VARCHAR"], "assisted": "BOOLEAN"
    }')), data ->> 'kind' AS item_kind
    FROM internal.events WHERE type = 'item_answered'
), latest AS (
    SELECT *, (count(*) OVER same - 1)::INTEGER AS changes FROM given
    WINDOW same AS (PARTITION BY session, block, trial, attempt, question) QUALIFY seq = max(seq) OVER same
), met AS (
    SELECT session, trial, attempt, practice, status, model_a, model_b, min(flag) FILTER (status != 'void') OVER (
        PARTITION BY session, block, model_a, if(model_b IS NULL, 0, trial)
    ) AS flag
    FROM main.attempts WHERE session IN (SELECT session FROM given)
)
SELECT s.participant, questionnaire, if(side = 'b', t.model_b, t.model_a) AS system, question AS item, item_kind, text,
    nullif(concat_ws(' ', answer, transcript), '') AS answer, value, "least", "most", chosen,
    transcript IS NOT NULL AS spoken, audio, s.simulated,
    CASE
        WHEN s.kind = 'pilot' THEN 'pilot'
        WHEN t.practice THEN 'practice'
        WHEN t.status = 'void' THEN 'void'
        WHEN s.excluded OR x.excluded THEN 'excluded'
        ELSE t.flag
    END AS left_out,
    session, block, trial, attempt, side, assisted, changes, answered_at, s.amendment
FROM latest JOIN main.sessions s USING (session) LEFT JOIN met t USING (session, trial, attempt)
LEFT JOIN internal.exclusions x USING (session, trial);

-- `share` runs from 0 to 1, and is turned round for a reversed item.
CREATE OR REPLACE VIEW internal.subscale_items AS
WITH forms AS (
    SELECT session, unnest(from_json(settings -> 'questionnaires', '[{"id": "VARCHAR", "subscales": [{
        "id": "VARCHAR", "items": ["VARCHAR"], "reversed": ["VARCHAR"], "least": "DOUBLE", "most": "DOUBLE"
    }]}]')) AS form
    FROM main.sessions WHERE session IN (SELECT writer FROM internal.events WHERE type = 'item_answered')
), subscales AS (SELECT session, form.id AS questionnaire, unnest(form.subscales) AS scale FROM forms)
SELECT a.*, scale.id AS subscale, len(scale.items) AS items, coalesce(scale."least", a."least") AS bottom,
    coalesce(scale."most", a."most") AS top,
    if(list_contains(scale.reversed, item), a."most" - value, value - a."least") / (a."most" - a."least") AS share
FROM main.questionnaire_answers a JOIN subscales USING (session, questionnaire)
WHERE list_contains(scale.items, item);

-- Someone who skipped a few items gets the mean of the rest. Someone who broke off gets no score.
CREATE OR REPLACE VIEW main.questionnaire_scores AS
SELECT participant, questionnaire, system, subscale, round(bottom + (top - bottom) * avg(share), 9) AS score,
    bottom AS "least", top AS "most", count(share)::INTEGER AS answered, items::INTEGER AS items, simulated, left_out,
    session, block, trial, attempt, amendment
FROM internal.subscale_items
GROUP BY participant, questionnaire, system, subscale, bottom, top, items, simulated, left_out, session, block, trial,
    attempt, amendment
HAVING count(*) = items AND 2 * count(share) >= items;
