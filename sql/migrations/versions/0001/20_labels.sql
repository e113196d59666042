CREATE TABLE fraud.labels (
    label_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    transaction_id text COLLATE "C" NOT NULL,
    is_fraud boolean NOT NULL,
    reported_at timestamptz,
    source text NOT NULL CHECK (source IN ('column', 'file', 'verdict')),
    batch_id bigint,
    first_night date DEFAULT fraud.next_night(),
    effective_at timestamptz NOT NULL,
    row_id bigint,
    business_day date,
    loaded_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    CONSTRAINT no_zero_from_a_label_column CHECK (source <> 'column' OR is_fraud)
);
CREATE INDEX ON fraud.labels (transaction_id);
CREATE INDEX ON fraud.labels (business_day);
-- For measuring how late reports come. A part's first 10,000 rows are sample enough.
CREATE INDEX dated_chargebacks ON fraud.labels (business_day)
WHERE source = 'file' AND is_fraud AND reported_at IS NOT NULL AND row_id % 1000000 < 10000;
COMMENT ON TABLE fraud.labels IS 'Every word on the truth, appended and never overwritten.';
COMMENT ON COLUMN fraud.labels.label_id IS 'Rises with each label.';
COMMENT ON COLUMN fraud.labels.transaction_id IS 'The transaction, which may not have arrived yet.';
COMMENT ON COLUMN fraud.labels.is_fraud IS 'False for a reversal or a genuine verdict.';
COMMENT ON COLUMN fraud.labels.reported_at IS 'The report''s own date, or when a verdict was given; null if undated.';
COMMENT ON COLUMN fraud.labels.source IS 'column (of a transaction file), file (of labels) or verdict.';
COMMENT ON COLUMN fraud.labels.batch_id IS 'The file that it came from.';
COMMENT ON COLUMN fraud.labels.first_night IS 'The first night after it arrived; null if none had been scored.';
COMMENT ON COLUMN fraud.labels.effective_at IS 'Its place among the transaction''s labels, on the data''s clock.';
COMMENT ON COLUMN fraud.labels.row_id IS 'The transaction''s row; null until that arrives.';
COMMENT ON COLUMN fraud.labels.business_day IS 'The transaction''s day; null until that arrives.';
COMMENT ON COLUMN fraud.labels.loaded_at IS 'When it was stored, by the wall clock.';

-- The latest label stands. A label column's effective_at is the year 1, so it overrides nothing.
CREATE VIEW fraud.ranked_labels AS
SELECT *, row_number() OVER (
    PARTITION BY business_day, transaction_id
    ORDER BY effective_at DESC, source = 'column', label_id DESC
) AS rank
FROM fraud.labels;
COMMENT ON VIEW fraud.ranked_labels IS 'Labels, with rank 1 for the one that stands. Filter by business_day.';
COMMENT ON COLUMN fraud.ranked_labels.rank IS '1 for the transaction''s latest label, 2 for the one before.';

CREATE VIEW fraud.label_arrivals AS
SELECT batch_id, first_night, greatest(last_day, first_night) AS covers_through
FROM fraud.batches
WHERE kind = 'labels' AND status IN ('loaded', 'accepted');
COMMENT ON VIEW fraud.label_arrivals IS 'Each label file, and the rows whose silence it turns into genuine.';
COMMENT ON COLUMN fraud.label_arrivals.batch_id IS 'The label file.';
COMMENT ON COLUMN fraud.label_arrivals.first_night IS 'The first night that could use it; null if none had been scored.';
COMMENT ON COLUMN fraud.label_arrivals.covers_through IS 'It covers the rows that had matured by this night.';
