CREATE TABLE fraud.scorings (
    part_id bigint PRIMARY KEY,
    business_day date NOT NULL,
    night date NOT NULL,
    model_id text NOT NULL REFERENCES fraud.models,
    rule text NOT NULL,
    threshold double precision,
    review_cost numeric NOT NULL,
    recovery_rate numeric NOT NULL,
    fraud_fee numeric NOT NULL,
    has_labels boolean NOT NULL,
    transactions integer NOT NULL,
    alertable integer NOT NULL,
    amount numeric NOT NULL,
    expected_frauds double precision NOT NULL,
    sample bytea,
    in_hindsight boolean NOT NULL DEFAULT false,
    scored_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON fraud.scorings (business_day);
COMMENT ON TABLE fraud.scorings IS 'One row for each scored part: the model and costs that it was decided under.';
COMMENT ON COLUMN fraud.scorings.part_id IS 'The part that was scored.';
COMMENT ON COLUMN fraud.scorings.business_day IS 'The day of its transactions.';
COMMENT ON COLUMN fraud.scorings.night IS 'The night that scored them; later than the day for late rows and in a catch-up.';
COMMENT ON COLUMN fraud.scorings.model_id IS 'The champion at the time.';
COMMENT ON COLUMN fraud.scorings.rule IS 'The decision rule.';
COMMENT ON COLUMN fraud.scorings.threshold IS 'The probability threshold, under a threshold rule.';
COMMENT ON COLUMN fraud.scorings.review_cost IS 'The cost of one alert.';
COMMENT ON COLUMN fraud.scorings.recovery_rate IS 'The share of an alerted fraud''s loss that is avoided.';
COMMENT ON COLUMN fraud.scorings.fraud_fee IS 'Lost for each fraud on top of its amount.';
COMMENT ON COLUMN fraud.scorings.has_labels IS 'Whether the rows came with a label column.';
COMMENT ON COLUMN fraud.scorings.transactions IS 'How many were scored.';
COMMENT ON COLUMN fraud.scorings.alertable IS 'How many had a loss above zero, and so could be alerted.';
COMMENT ON COLUMN fraud.scorings.amount IS 'Their summed amount.';
COMMENT ON COLUMN fraud.scorings.expected_frauds IS 'Their summed probability.';
COMMENT ON COLUMN fraud.scorings.sample IS 'Features and probabilities of a random sample, as Parquet, for drift checks.';
COMMENT ON COLUMN fraud.scorings.in_hindsight IS 'Whether the model had learned from later rows. The ledger then claims nothing for them.';
COMMENT ON COLUMN fraud.scorings.scored_at IS 'When, by the wall clock.';

CREATE TABLE fraud.scores (
    transaction_id text COLLATE "C" NOT NULL,
    business_day date NOT NULL,
    model_id text NOT NULL,
    probability double precision NOT NULL CHECK (probability BETWEEN 0 AND 1),
    loss numeric NOT NULL,
    part_id bigint NOT NULL,
    CONSTRAINT no_score_twice PRIMARY KEY (transaction_id)
);
CREATE INDEX ON fraud.scores (business_day);
COMMENT ON TABLE fraud.scores IS 'One probability for each scored transaction. It never changes.';
COMMENT ON COLUMN fraud.scores.transaction_id IS 'The transaction.';
COMMENT ON COLUMN fraud.scores.business_day IS 'Its day.';
COMMENT ON COLUMN fraud.scores.model_id IS 'The model that scored it.';
COMMENT ON COLUMN fraud.scores.probability IS 'The calibrated probability of fraud.';
COMMENT ON COLUMN fraud.scores.loss IS 'What it loses if it is a fraud; 0 for a refund or a decline.';
COMMENT ON COLUMN fraud.scores.part_id IS 'Its row in fraud.scorings, which holds the costs.';
