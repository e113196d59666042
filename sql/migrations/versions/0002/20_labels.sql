ALTER TABLE fraud.labels ADD feed text, ADD working_day date;
UPDATE fraud.labels SET feed = 'labels' WHERE source = 'file';
UPDATE fraud.labels SET working_day = first_night WHERE source = 'verdict';
CREATE INDEX labels_by_file ON fraud.labels (batch_id);
CREATE INDEX verdicts_by_day ON fraud.labels (working_day) WHERE source = 'verdict';
COMMENT ON COLUMN fraud.labels.feed IS 'For a report: its name in labels.sources, or else labels.';
COMMENT ON COLUMN fraud.labels.working_day IS 'For a verdict: the day on which it was given, on the data''s clock.';
COMMENT ON COLUMN fraud.labels.first_night IS 'The first night after it arrived; null for history.';
COMMENT ON COLUMN fraud.labels.effective_at IS 'A report''s place among the transaction''s reports, on the data''s clock.';

CREATE TABLE fraud.label_files (
    batch_id bigint PRIMARY KEY REFERENCES fraud.batches,
    feed text NOT NULL,
    copy_of bigint,
    first_day date,
    first_report date,
    last_report date,
    stated_from date,
    stated_through date,
    days date[] NOT NULL DEFAULT '{}',
    reports integer[] NOT NULL DEFAULT '{}',
    shortest_lag integer NOT NULL DEFAULT 0,
    reversals integer NOT NULL DEFAULT 0,
    duplicates bytea
);
COMMENT ON TABLE fraud.label_files IS 'What each label file spans, from which it follows which days the labels cover.';
COMMENT ON COLUMN fraud.label_files.batch_id IS 'The file.';
COMMENT ON COLUMN fraud.label_files.feed IS 'Its name in labels.sources, or else labels.';
COMMENT ON COLUMN fraud.label_files.copy_of IS 'The batch that had the same content under another name, if any.';
COMMENT ON COLUMN fraud.label_files.first_day IS 'The first business day stored when it was loaded.';
COMMENT ON COLUMN fraud.label_files.first_report IS 'Its first report date; null if it has none.';
COMMENT ON COLUMN fraud.label_files.last_report IS 'Its last report date.';
COMMENT ON COLUMN fraud.label_files.stated_from IS 'The first report date that it covers, if --from said so.';
COMMENT ON COLUMN fraud.label_files.stated_through IS 'The last, if --through said so.';
COMMENT ON COLUMN fraud.label_files.days IS 'The dates of its new reports; if it is undated, the days of their transactions.';
COMMENT ON COLUMN fraud.label_files.reports IS 'How many it has for each of those days.';
COMMENT ON COLUMN fraud.label_files.shortest_lag IS 'The fewest days from a transaction to its report.';
COMMENT ON COLUMN fraud.label_files.reversals IS 'How many reported frauds it called genuine.';
COMMENT ON COLUMN fraud.label_files.duplicates IS 'Its reports that were stored already, as Parquet. They are added again if an earlier file is retracted.';

INSERT INTO fraud.label_files (batch_id, feed, first_day, first_report, last_report, days, reports, shortest_lag)
SELECT
    batch_id, 'labels', (SELECT min(business_day) FROM fraud.parts),
    min(day) FILTER (WHERE is_dated), max(day) FILTER (WHERE is_dated),
    coalesce(array_agg(day ORDER BY day) FILTER (WHERE day IS NOT NULL), '{}'),
    coalesce(array_agg(reports ORDER BY day) FILTER (WHERE day IS NOT NULL), '{}'),
    greatest(min(lag), 0)
FROM fraud.batches LEFT JOIN (
    SELECT batch_id, is_dated, CASE WHEN is_dated THEN reported_at::date ELSE business_day END AS day,
        count(*) AS reports, min(reported_at::date - business_day) AS lag
    FROM (
        SELECT *, bool_or(reported_at IS NOT NULL) OVER (PARTITION BY batch_id) AS is_dated
        FROM fraud.labels WHERE source = 'file'
    ) AS labels
    GROUP BY 1, 2, 3
) AS counted USING (batch_id)
WHERE kind = 'labels' AND status <> 'refused'
GROUP BY batch_id
-- Retention has removed the labels of some, so that what they spanned is no longer known.
HAVING rows_stored = 0 OR count(day) > 0;
-- A file that came before any transaction waited for them.
UPDATE fraud.batches SET last_day = fraud.last_day() WHERE kind = 'labels' AND last_day IS NULL;
