-- The latest label stands. A label column's effective_at is the year 1, so it overrides nothing.
CREATE OR REPLACE VIEW fraud.ranked_labels AS
SELECT *, row_number() OVER (
    PARTITION BY business_day, transaction_id
    ORDER BY effective_at DESC, source = 'column', label_id DESC
) AS rank
FROM fraud.labels;
COMMENT ON VIEW fraud.ranked_labels IS 'Labels, with rank 1 for the one that stands. Filter by business_day.';
COMMENT ON COLUMN fraud.ranked_labels.rank IS '1 for the transaction''s latest label, 2 for the one before.';

CREATE OR REPLACE VIEW fraud.label_arrivals AS
SELECT batch_id, first_night, greatest(last_day, first_night) AS covers_through
FROM fraud.batches
WHERE kind = 'labels' AND status IN ('loaded', 'accepted');
COMMENT ON VIEW fraud.label_arrivals IS 'Each label file, and the rows whose silence it turns into genuine.';
COMMENT ON COLUMN fraud.label_arrivals.batch_id IS 'The label file.';
COMMENT ON COLUMN fraud.label_arrivals.first_night IS 'The first night that could use it; null if none had been scored.';
COMMENT ON COLUMN fraud.label_arrivals.covers_through IS 'It covers the rows that had matured by this night.';

-- The ledger uses every stored label; the queue only those whose time has come.
CREATE OR REPLACE VIEW fraud.known_chargebacks AS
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
