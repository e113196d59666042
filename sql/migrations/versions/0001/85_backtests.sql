CREATE TABLE fraud.backtests (
    backtest_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    first_day date NOT NULL,
    last_day date NOT NULL,
    models jsonb NOT NULL,
    review_cost numeric NOT NULL,
    recovery_rate numeric NOT NULL,
    fraud_fee numeric NOT NULL,
    daily_capacity integer,
    top_k integer NOT NULL,
    transactions bigint NOT NULL,
    judged bigint NOT NULL,
    frauds bigint NOT NULL,
    run_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE fraud.backtests IS 'One row for each replay of past nights.';
COMMENT ON COLUMN fraud.backtests.backtest_id IS 'Rises with each backtest.';
COMMENT ON COLUMN fraud.backtests.first_day IS 'The first night replayed.';
COMMENT ON COLUMN fraud.backtests.last_day IS 'The last night replayed.';
COMMENT ON COLUMN fraud.backtests.models IS 'The name of each model, by the night that it took over.';
COMMENT ON COLUMN fraud.backtests.review_cost IS 'The cost of one alert.';
COMMENT ON COLUMN fraud.backtests.recovery_rate IS 'The share of an alerted fraud''s loss that is avoided.';
COMMENT ON COLUMN fraud.backtests.fraud_fee IS 'Lost for each fraud on top of its amount.';
COMMENT ON COLUMN fraud.backtests.daily_capacity IS 'Alerts a day; null for no limit.';
COMMENT ON COLUMN fraud.backtests.top_k IS 'The cards a day that card precision counts.';
COMMENT ON COLUMN fraud.backtests.transactions IS 'How many were scored.';
COMMENT ON COLUMN fraud.backtests.judged IS 'How many were mature and covered by labels. Results count only these.';
COMMENT ON COLUMN fraud.backtests.frauds IS 'The frauds among those.';
COMMENT ON COLUMN fraud.backtests.run_at IS 'When, by the wall clock.';

CREATE TABLE fraud.backtest_results (
    backtest_id bigint REFERENCES fraud.backtests ON DELETE CASCADE,
    strategy text,
    measure text,
    value double precision,
    low double precision,
    high double precision,
    PRIMARY KEY (backtest_id, strategy, measure)
);
COMMENT ON TABLE fraud.backtest_results IS 'What a backtest measured.';
COMMENT ON COLUMN fraud.backtest_results.backtest_id IS 'The backtest.';
COMMENT ON COLUMN fraud.backtest_results.strategy IS 'model, amount_threshold or nothing.';
COMMENT ON COLUMN fraud.backtest_results.measure IS 'average_precision, roc_auc, card_precision, alerts, savings or savings_ratio.';
COMMENT ON COLUMN fraud.backtest_results.value IS 'Null where it is undefined.';
COMMENT ON COLUMN fraud.backtest_results.low IS 'The low end of its 95% bootstrap interval.';
COMMENT ON COLUMN fraud.backtest_results.high IS 'The high end.';

CREATE TABLE fraud.backtest_scores (
    backtest_id bigint NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    business_day date NOT NULL,
    probability double precision NOT NULL,
    is_alert boolean NOT NULL
);
COMMENT ON TABLE fraud.backtest_scores IS 'The scores of the latest backtest. They are no live scores or alerts.';
COMMENT ON COLUMN fraud.backtest_scores.backtest_id IS 'The backtest.';
COMMENT ON COLUMN fraud.backtest_scores.transaction_id IS 'The transaction.';
COMMENT ON COLUMN fraud.backtest_scores.business_day IS 'Its day.';
COMMENT ON COLUMN fraud.backtest_scores.probability IS 'The probability that its night would have given.';
COMMENT ON COLUMN fraud.backtest_scores.is_alert IS 'Whether it would have been an alert, within capacity.';
