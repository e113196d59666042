CREATE TABLE fraud.nights (
    night_id bigint PRIMARY KEY,
    night date NOT NULL,
    provisional date[] NOT NULL,
    batch_id bigint NOT NULL,
    label_id bigint NOT NULL,
    began_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE fraud.nights IS 'Each time that scoring began with new files: what it knew, and where it left the data''s clock.';
COMMENT ON COLUMN fraud.nights.night_id IS 'Rises with each.';
COMMENT ON COLUMN fraud.nights.night IS 'The business day that the clock then stood at.';
COMMENT ON COLUMN fraud.nights.provisional IS 'Later days that were scored, but came after a jump and did not move the clock.';
COMMENT ON COLUMN fraud.nights.batch_id IS 'Its cut-off: the last file that it knew.';
COMMENT ON COLUMN fraud.nights.label_id IS 'Its cut-off for verdicts: the last label that it knew.';
COMMENT ON COLUMN fraud.nights.began_at IS 'When, by the wall clock.';

-- 0.1.0 stored no nights. Each value of scorings.night was one, and knew all that came before it.
INSERT INTO fraud.nights
SELECT
    row_number() OVER (ORDER BY began_at),
    max(night) OVER so_far,
    '{}',
    max(greatest(batch_id, (
        SELECT max(batch_id) FROM fraud.batches WHERE loaded_at <= began_at AND status <> 'refused'
    ))) OVER so_far,
    coalesce((SELECT max(label_id) FROM fraud.labels WHERE source = 'verdict' AND loaded_at <= began_at), 0),
    began_at
FROM (
    SELECT max(business_day) AS night, max(batch_id) AS batch_id, max(scored_at) AS began_at
    FROM fraud.scorings JOIN fraud.parts USING (part_id, business_day)
    WHERE NOT is_ahead
    GROUP BY scorings.night
) AS scored
WINDOW so_far AS (ORDER BY began_at);

CREATE TABLE fraud.days (
    business_day date PRIMARY KEY,
    is_ahead boolean NOT NULL,
    is_covered boolean NOT NULL
);
COMMENT ON TABLE fraud.days IS 'Each day for which transactions were stored, as the rule of time judges it now.';
COMMENT ON COLUMN fraud.days.business_day IS 'The day.';
COMMENT ON COLUMN fraud.days.is_ahead IS 'Whether it is later than the clock, after a jump that is provisional or has lapsed.';
COMMENT ON COLUMN fraud.days.is_covered IS 'Whether labels cover all its transactions, so that no report means no fraud.';
-- As 0.1.0 judged them, until the next file or night.
INSERT INTO fraud.days
SELECT business_day, business_day > fraud.last_day(), bool_and(has_labels) OR (business_day <= (
    SELECT max(covers_through - maturity_days) FROM fraud.label_arrivals, fraud.review_settings
)) IS TRUE
FROM fraud.parts GROUP BY business_day;

ALTER TABLE fraud.scorings ADD night_id bigint, ALTER has_labels DROP NOT NULL;
UPDATE fraud.scorings SET night_id = coalesce(
    (SELECT min(night_id) FROM fraud.nights WHERE batch_id >= (SELECT batch_id FROM fraud.parts WHERE part_id = scorings.part_id)),
    (SELECT max(night_id) FROM fraud.nights),
    0
);
ALTER TABLE fraud.scorings ALTER night_id SET NOT NULL;
COMMENT ON COLUMN fraud.scorings.night_id IS 'The row of fraud.nights that last scored any of them.';
COMMENT ON TABLE fraud.scores IS 'One probability for each scored transaction.';
COMMENT ON COLUMN fraud.scores.loss IS 'What it loses if it is a fraud; 0 for a refund, a decline or a payment that was reversed.';

ALTER TABLE fraud.alerts
    ADD night date,
    ADD night_id bigint,
    ADD place integer,
    DROP CONSTRAINT no_saving_without_a_fraud_verdict,
    DROP CONSTRAINT alerts_status_check,
    ADD CHECK (status IN ('open', 'overflow', 'fraud', 'genuine', 'charged_back', 'expired', 'reversed'));
UPDATE fraud.alerts SET (night, night_id, place) = (placed.night, placed.night_id, placed.place)
FROM (
    SELECT alert_id, night, scorings.night_id, row_number() OVER (
        PARTITION BY alerts.business_day
        ORDER BY is_overflow, in_hindsight, expected_saving DESC, transaction_id
    ) AS place
    FROM (SELECT alert_id, part_id, business_day, is_overflow, expected_saving, transaction_id FROM fraud.alerts) AS alerts
    JOIN fraud.scorings USING (part_id)
) AS placed
WHERE placed.alert_id = alerts.alert_id;
ALTER TABLE fraud.alerts ALTER night SET NOT NULL, ALTER night_id SET NOT NULL;
COMMENT ON COLUMN fraud.alerts.night IS 'The night that raised it, from which it expires.';
COMMENT ON COLUMN fraud.alerts.night_id IS 'That night''s row of fraud.nights.';
COMMENT ON COLUMN fraud.alerts.place IS 'Its place among its day''s alerts, from 1. Reviewers reach as many as the day''s capacity.';
COMMENT ON COLUMN fraud.alerts.status IS 'open, overflow, fraud or genuine (the verdict), charged_back, expired, or reversed (the payment was, before any review).';

ALTER TABLE fraud.models ADD retracted_batch_id bigint;
COMMENT ON COLUMN fraud.models.retracted_batch_id IS 'A file that it learned from and that was later taken back, if any.';

-- A verdict no longer cancels a chargeback, so every day is counted afresh.
INSERT INTO fraud.changed_days SELECT business_day FROM fraud.ledger_days;
