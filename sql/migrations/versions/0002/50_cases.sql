ALTER TABLE fraud.scorings
    ADD per text NOT NULL DEFAULT 'alert' CHECK (per IN ('alert', 'card')),
    ADD shared integer NOT NULL DEFAULT 0,
    ADD shared_erased integer NOT NULL DEFAULT 0;
COMMENT ON COLUMN fraud.scorings.per IS 'What one review covers: an alert, or a card''s day. All of a day''s parts agree.';
COMMENT ON COLUMN fraud.scorings.review_cost IS 'The cost of reviewing one case.';
COMMENT ON COLUMN fraud.scorings.shared IS 'How many of the alertable would share a review with an earlier transaction of their card and day.';
COMMENT ON COLUMN fraud.scorings.shared_erased IS 'How many of those have been erased, and so can''t be counted again.';

ALTER TABLE fraud.scores ADD override text;
COMMENT ON COLUMN fraud.scores.override IS 'What outranked the model, if anything: block, allow or rule:NAME.';

ALTER TABLE fraud.alerts
    ADD per text NOT NULL DEFAULT 'alert',
    ADD source text NOT NULL DEFAULT 'model',
    ADD case_saving numeric,
    ADD case_goes_first boolean NOT NULL DEFAULT false,
    ADD back_at timestamptz;
ALTER TABLE fraud.alerts ADD case_id text COLLATE "C" GENERATED ALWAYS AS ('c' || left(md5(
    CASE WHEN per = 'card' AND card_id IS NOT NULL
        THEN (business_day - date '2000-01-01')::text || E'\n' || card_id
        ELSE transaction_id
    END
), 14)) STORED;
UPDATE fraud.alerts SET case_saving = expected_saving;
CREATE INDEX alerts_by_case ON fraud.alerts (case_id);
CREATE INDEX cases_in_queue ON fraud.alerts (case_goes_first DESC, round(case_saving, 2) DESC, case_id) WHERE status = 'open';
DROP INDEX fraud.alerts_in_queue;
CREATE INDEX alerts_in_queue ON fraud.alerts ((source = 'model'), round(expected_saving, 2) DESC, alert_id) WHERE status = 'open';
COMMENT ON COLUMN fraud.alerts.per IS 'What one review covers: an alert, or a card''s day.';
COMMENT ON COLUMN fraud.alerts.case_id IS 'The case: the alerts that one review covers.';
COMMENT ON COLUMN fraud.alerts.source IS 'What raised it: model, block or rule:NAME.';
COMMENT ON COLUMN fraud.alerts.case_saving IS 'Its case''s expected saving, as of the last file or night, which orders the queue.';
COMMENT ON COLUMN fraud.alerts.case_goes_first IS 'Whether a block or a rule raised any alert of its case.';
COMMENT ON COLUMN fraud.alerts.back_at IS 'If the holder was not reached: when it returns to the queue, by the wall clock.';
COMMENT ON COLUMN fraud.alerts.place IS 'Its case''s place among its day''s cases, from 1. Reviewers reach as many as the day''s capacity.';
COMMENT ON COLUMN fraud.alerts.expected_saving IS 'probability x loss x recovery rate, less the cost of a review of its own. Its case pays that once.';
COMMENT ON COLUMN fraud.verdicts.alert_id IS 'The alert; null for a transaction that had none.';

ALTER TABLE fraud.tallies ADD cases integer;
UPDATE fraud.tallies SET cases = alerts;
COMMENT ON COLUMN fraud.tallies.cases IS 'Cases within capacity.';

CREATE TABLE fraud.attempts (
    attempt_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    case_id text COLLATE "C" NOT NULL,
    card_id text COLLATE "C",
    note text,
    reviewer text NOT NULL DEFAULT session_user,
    tried_at timestamptz NOT NULL DEFAULT now(),
    back_at timestamptz NOT NULL
);
CREATE INDEX ON fraud.attempts (case_id);
CREATE INDEX ON fraud.attempts (card_id);
COMMENT ON TABLE fraud.attempts IS 'Each time that a cardholder was not reached. Erasing a card removes its rows.';
COMMENT ON COLUMN fraud.attempts.attempt_id IS 'Rises with each.';
COMMENT ON COLUMN fraud.attempts.case_id IS 'The case.';
COMMENT ON COLUMN fraud.attempts.card_id IS 'Its card.';
COMMENT ON COLUMN fraud.attempts.note IS 'The reviewer''s note, with any card number masked.';
COMMENT ON COLUMN fraud.attempts.reviewer IS 'The database user who tried.';
COMMENT ON COLUMN fraud.attempts.tried_at IS 'When, by the wall clock.';
COMMENT ON COLUMN fraud.attempts.back_at IS 'When the case was to return to the queue.';

CREATE TABLE fraud.blocks (
    block_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    card_id text COLLATE "C" NOT NULL,
    is_blocked boolean NOT NULL,
    note text,
    context jsonb,
    reviewer text NOT NULL DEFAULT session_user,
    changed_at timestamptz NOT NULL DEFAULT now(),
    batch_id bigint,
    first_night date
);
CREATE INDEX ON fraud.blocks (card_id, block_id);
COMMENT ON TABLE fraud.blocks IS 'Each time that a card was blocked or unblocked. Erasing a card removes its rows.';
COMMENT ON COLUMN fraud.blocks.block_id IS 'Rises with each. A card''s latest stands.';
COMMENT ON COLUMN fraud.blocks.card_id IS 'The card.';
COMMENT ON COLUMN fraud.blocks.is_blocked IS 'False where a block was lifted.';
COMMENT ON COLUMN fraud.blocks.note IS 'The reviewer''s note, with any card number masked.';
COMMENT ON COLUMN fraud.blocks.context IS 'The columns named in fraud.toml, from the card''s latest transaction at the time.';
COMMENT ON COLUMN fraud.blocks.reviewer IS 'The database user who did it.';
COMMENT ON COLUMN fraud.blocks.changed_at IS 'When, by the wall clock.';
COMMENT ON COLUMN fraud.blocks.batch_id IS 'The cut-off of the first night that knew it; null until that night begins.';
COMMENT ON COLUMN fraud.blocks.first_night IS 'That night, on the data''s clock.';

CREATE TABLE fraud.feed_positions (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    verdict_id bigint,
    block_id bigint
);
INSERT INTO fraud.feed_positions (verdict_id) SELECT verdict_id FROM fraud.verdicts ORDER BY verdict_id;
COMMENT ON TABLE fraud.feed_positions IS 'Verdicts and blocks, in the order in which they were committed.';
COMMENT ON COLUMN fraud.feed_positions.position IS 'Rises with each commit, so no lower one appears after a higher one has been read.';
COMMENT ON COLUMN fraud.feed_positions.verdict_id IS 'The verdict, if it is one.';
COMMENT ON COLUMN fraud.feed_positions.block_id IS 'The block, if it is one.';

-- Ids are drawn when a row is written, and rows commit in any order. A position is drawn at the
-- commit, under a lock that is held for no longer than the commit takes.
CREATE FUNCTION fraud.take_feed_position() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('fraud.feed'));
    INSERT INTO fraud.feed_positions (verdict_id, block_id)
    VALUES ((to_jsonb(NEW) ->> 'verdict_id')::bigint, (to_jsonb(NEW) ->> 'block_id')::bigint);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER into_the_feed AFTER INSERT ON fraud.verdicts
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fraud.take_feed_position();
CREATE CONSTRAINT TRIGGER into_the_feed AFTER INSERT ON fraud.blocks
INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fraud.take_feed_position();

ALTER TABLE fraud.backtests ADD per text NOT NULL DEFAULT 'alert';
COMMENT ON COLUMN fraud.backtests.per IS 'What one review covered: an alert, or a card''s day.';
COMMENT ON COLUMN fraud.backtest_results.measure IS 'average_precision, roc_auc, card_precision, alerts, cases, savings or savings_ratio.';
