CREATE TABLE fraud.review_settings (
    daily_capacity integer,
    expire_days integer NOT NULL,
    claim_minutes double precision NOT NULL,
    delay_days integer NOT NULL,
    maturity_days integer,
    final_days integer NOT NULL,
    timezone text NOT NULL,
    context_columns text[] NOT NULL
);
CREATE UNIQUE INDEX no_second_settings ON fraud.review_settings ((true));
COMMENT ON TABLE fraud.review_settings IS 'What the queue and the ledger need of fraud.toml, copied by each run.';
COMMENT ON COLUMN fraud.review_settings.daily_capacity IS 'Alerts a day that enter the queue; null for no limit.';
COMMENT ON COLUMN fraud.review_settings.expire_days IS 'Nights after which an unreviewed alert leaves the queue.';
COMMENT ON COLUMN fraud.review_settings.claim_minutes IS 'Minutes after which a claim lapses.';
COMMENT ON COLUMN fraud.review_settings.delay_days IS 'Days after which a label column is known.';
COMMENT ON COLUMN fraud.review_settings.maturity_days IS 'Days after which a label file covers a day; null until the first night has measured it.';
COMMENT ON COLUMN fraud.review_settings.final_days IS 'Days after which a covered day is final.';
COMMENT ON COLUMN fraud.review_settings.timezone IS 'The time zone of business days.';
COMMENT ON COLUMN fraud.review_settings.context_columns IS 'The columns of fraud.transactions that reviewers see.';

CREATE VIEW fraud.clock AS
SELECT max(business_day) AS last_night FROM fraud.parts WHERE state = 'scored' AND NOT is_ahead;
COMMENT ON VIEW fraud.clock IS 'The data''s clock, on which alerts expire and days become final.';
COMMENT ON COLUMN fraud.clock.last_night IS 'The last business day scored. Reviewers work on the day after.';

CREATE TABLE fraud.alerts (
    -- The letter keeps a spreadsheet from reading an id such as 12e34 as a number.
    alert_id text COLLATE "C" GENERATED ALWAYS AS ('a' || left(md5(transaction_id), 14)) STORED,
    transaction_id text COLLATE "C" NOT NULL,
    occurred_at timestamptz NOT NULL,
    business_day date NOT NULL,
    card_id text COLLATE "C",
    amount numeric NOT NULL,
    loss numeric NOT NULL,
    probability double precision NOT NULL,
    expected_saving numeric NOT NULL,
    reasons text NOT NULL,
    model_id text NOT NULL,
    part_id bigint NOT NULL,
    status text NOT NULL DEFAULT 'open'
        CHECK (status IN ('open', 'overflow', 'fraud', 'genuine', 'charged_back', 'expired')),
    is_overflow boolean NOT NULL DEFAULT false,
    beat_chargeback boolean NOT NULL DEFAULT false,
    claimed_by text,
    claimed_until timestamptz,
    PRIMARY KEY (alert_id),
    CONSTRAINT no_alert_twice UNIQUE (transaction_id),
    CONSTRAINT no_overflow_in_the_queue CHECK (NOT is_overflow OR status IN ('overflow', 'fraud', 'genuine')),
    CONSTRAINT no_saving_without_a_fraud_verdict CHECK (NOT beat_chargeback OR status = 'fraud'),
    CONSTRAINT no_claim_outside_the_queue CHECK (claimed_until IS NULL OR status = 'open')
);
CREATE INDEX alerts_by_day ON fraud.alerts (business_day);
-- The queue is in the order of what it shows, which is cents.
CREATE INDEX alerts_in_queue ON fraud.alerts (round(expected_saving, 2) DESC, alert_id) WHERE status = 'open';
CREATE INDEX alerts_in_queue_by_card ON fraud.alerts (card_id) WHERE status = 'open';
COMMENT ON TABLE fraud.alerts IS 'One row for each transaction that the decision rule chose for review.';
COMMENT ON COLUMN fraud.alerts.alert_id IS 'Names the alert. It is derived from the transaction''s id.';
COMMENT ON COLUMN fraud.alerts.transaction_id IS 'The transaction.';
COMMENT ON COLUMN fraud.alerts.occurred_at IS 'When it happened.';
COMMENT ON COLUMN fraud.alerts.business_day IS 'Its day.';
COMMENT ON COLUMN fraud.alerts.card_id IS 'Its card; a card number is shown as a token and its last four digits.';
COMMENT ON COLUMN fraud.alerts.amount IS 'Its amount.';
COMMENT ON COLUMN fraud.alerts.loss IS 'What it loses if it is a fraud: the amount and the fraud fee.';
COMMENT ON COLUMN fraud.alerts.probability IS 'The calibrated probability of fraud.';
COMMENT ON COLUMN fraud.alerts.expected_saving IS 'probability x loss x recovery rate, less the cost of a review.';
COMMENT ON COLUMN fraud.alerts.reasons IS 'The main causes of the score, with their values.';
COMMENT ON COLUMN fraud.alerts.model_id IS 'The model that scored it.';
COMMENT ON COLUMN fraud.alerts.part_id IS 'Its row in fraud.scorings, which holds the costs.';
COMMENT ON COLUMN fraud.alerts.status IS 'open, overflow, fraud or genuine (the verdict), charged_back or expired.';
COMMENT ON COLUMN fraud.alerts.is_overflow IS 'Whether it fell outside its day''s capacity.';
COMMENT ON COLUMN fraud.alerts.beat_chargeback IS 'Whether its fraud verdict came before any chargeback was known. The ledger also heeds one that came later but is dated earlier.';
COMMENT ON COLUMN fraud.alerts.claimed_by IS 'The reviewer who is working on it.';
COMMENT ON COLUMN fraud.alerts.claimed_until IS 'When that claim lapses, by the wall clock.';

-- The ledger uses every stored label; the queue only those whose time has come.
CREATE VIEW fraud.known_chargebacks AS
SELECT business_day, transaction_id
FROM (
    SELECT DISTINCT ON (business_day, transaction_id) business_day, transaction_id, is_fraud
    FROM fraud.ranked_labels
    WHERE CASE source
        WHEN 'column' THEN business_day <= (
            SELECT last_night - greatest(delay_days, 1) FROM fraud.clock, fraud.review_settings
        )
        WHEN 'file' THEN reported_at IS NULL OR reported_at < (
            SELECT (last_night + 2)::timestamp AT TIME ZONE timezone
            FROM fraud.clock, fraud.review_settings
        )
    END
    ORDER BY business_day, transaction_id, rank
) AS latest
WHERE is_fraud;
COMMENT ON VIEW fraud.known_chargebacks IS 'Transactions whose latest report so far, verdicts aside, says fraud. Filter by business_day.';
