-- A row is fraud if its latest report says so, or else if its latest verdict does. At equal dates
-- the last report to arrive is the latest, and history counts as having come first. A label
-- column's effective_at is the year 1, so it overrides no report.
CREATE OR REPLACE VIEW fraud.ranked_labels AS
SELECT
    label_id, transaction_id, is_fraud, reported_at, source, batch_id, first_night, effective_at,
    row_id, business_day, loaded_at,
    row_number() OVER (
        PARTITION BY business_day, transaction_id
        ORDER BY recency, is_fraud DESC, source = 'verdict'
    ) AS rank
FROM (
    SELECT *, row_number() OVER (
        PARTITION BY business_day, transaction_id, source = 'verdict'
        ORDER BY CASE WHEN source <> 'verdict' THEN effective_at END DESC, source = 'column',
            first_night IS NULL, batch_id DESC, label_id DESC
    ) AS recency
    FROM fraud.labels
) AS labels;
COMMENT ON VIEW fraud.ranked_labels IS 'Labels, with rank 1 for the one that stands. Filter by business_day.';
COMMENT ON COLUMN fraud.ranked_labels.rank IS '1 for the label that stands. Among reports, and among verdicts, a later one ranks before an earlier.';

-- The ledger uses every stored label; the queue only those whose time has come.
CREATE OR REPLACE VIEW fraud.known_chargebacks AS
SELECT business_day, transaction_id, batch_id
FROM (
    SELECT DISTINCT ON (business_day, transaction_id) business_day, transaction_id, is_fraud, batch_id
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
