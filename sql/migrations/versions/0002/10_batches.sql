-- Report dates are turned into days below.
SELECT set_config('timezone', timezone, true) FROM fraud.review_settings;

ALTER TABLE fraud.batches
    DROP CONSTRAINT batches_status_check,
    ADD CHECK (status IN ('loaded', 'accepted', 'unmatched', 'refused', 'retracted')),
    ADD is_history boolean NOT NULL DEFAULT false,
    ADD waived text[] NOT NULL DEFAULT '{}',
    ADD rows_amended bigint NOT NULL DEFAULT 0,
    ADD rows_amended_much bigint NOT NULL DEFAULT 0,
    ADD are_duplicates_kept boolean NOT NULL DEFAULT true,
    ADD formats jsonb,
    ADD mapping jsonb,
    ADD retracted_by text,
    ADD retracted_at timestamptz,
    ADD retraction_note text,
    ADD CONSTRAINT no_retraction_without_a_person CHECK ((status = 'retracted') = (retracted_by IS NOT NULL));
COMMENT ON COLUMN fraud.batches.status IS 'loaded, refused, accepted (despite a failed check), unmatched (labels, few of which name a stored transaction) or retracted.';
COMMENT ON COLUMN fraud.batches.rows_stored IS 'New rows, and amendments of stored ones.';
COMMENT ON COLUMN fraud.batches.first_night IS 'The first night that could use it; null if none had been scored.';
COMMENT ON COLUMN fraud.batches.is_history IS 'Whether its rows are known from their own dates, and not from their arrival.';
COMMENT ON COLUMN fraud.batches.waived IS 'The checks that it failed, and that --accept waived.';
COMMENT ON COLUMN fraud.batches.rows_amended IS 'Rows that changed the amount of an earlier file''s payment.';
COMMENT ON COLUMN fraud.batches.rows_amended_much IS 'Those of them that changed it by more than half.';
COMMENT ON COLUMN fraud.batches.are_duplicates_kept IS 'False if 0.1.0 loaded it and dropped some of its rows, which a retraction then cannot bring back.';
COMMENT ON COLUMN fraud.batches.formats IS 'How it and the files before it wrote dates and numbers, for later files that do not show it.';
COMMENT ON COLUMN fraud.batches.mapping IS 'The settings that decided its ids, cards and days.';
COMMENT ON COLUMN fraud.batches.retracted_by IS 'The system user who took it back, and the database role.';
COMMENT ON COLUMN fraud.batches.retracted_at IS 'When, by the wall clock.';
COMMENT ON COLUMN fraud.batches.retraction_note IS 'Why.';

-- These move to the files, so that what a wrong file taught is taken back with it.
UPDATE fraud.batches SET
    is_history = kind = 'history',
    are_duplicates_kept = rows_duplicate + rows_rejected = 0,
    formats = (
        SELECT value FROM fraud.facts
        WHERE name = CASE kind WHEN 'labels' THEN 'label_formats' ELSE 'transaction_formats' END
    ),
    mapping = (SELECT value FROM fraud.facts WHERE name = 'identity' AND kind <> 'labels')
WHERE status <> 'refused';
DELETE FROM fraud.facts WHERE name IN ('label_formats', 'transaction_formats', 'identity');

ALTER TABLE fraud.parts
    ADD column_frauds integer NOT NULL DEFAULT 0,
    ADD labelled_by bigint,
    ADD is_due_whole boolean NOT NULL DEFAULT true,
    ADD due_rows bigint[] NOT NULL DEFAULT '{}';
CREATE INDEX ON fraud.parts (batch_id);
COMMENT ON COLUMN fraud.parts.column_frauds IS 'How many of its rows their label column calls fraud.';
COMMENT ON COLUMN fraud.parts.labelled_by IS 'If the label column came only later, the file that brought it.';
COMMENT ON COLUMN fraud.parts.is_due_whole IS 'While it is due: whether every row that has no alert is to be scored.';
COMMENT ON COLUMN fraud.parts.due_rows IS 'While it is due: rows to be scored again even if they have an alert, as their amount was raised.';
UPDATE fraud.parts SET
    column_frauds = counted.frauds,
    labelled_by = CASE WHEN labelled_night IS NOT NULL THEN counted.batch_id END
FROM (
    SELECT row_id / 1000000 AS part_id, count(*) AS frauds, max(batch_id) AS batch_id
    FROM fraud.labels WHERE source = 'column' GROUP BY 1
) AS counted
WHERE counted.part_id = parts.part_id;

ALTER TABLE fraud.part_columns ADD is_filled_in boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN fraud.part_columns.name IS 'A column of fraud.transactions, or * for all those of a small part.';
COMMENT ON COLUMN fraud.part_columns.is_filled_in IS 'Whether the column was named only later, so that a file sent again may fill its blanks.';

CREATE TABLE fraud.repeats (
    batch_id bigint NOT NULL REFERENCES fraud.batches,
    part_id bigint NOT NULL REFERENCES fraud.parts ON DELETE CASCADE,
    same bytea NOT NULL,
    changed bytea,
    filled text[] NOT NULL
);
CREATE INDEX ON fraud.repeats (part_id);
COMMENT ON TABLE fraud.repeats IS 'Rows that an earlier file had brought already. They are loaded again if that file is retracted.';
COMMENT ON COLUMN fraud.repeats.batch_id IS 'The later file.';
COMMENT ON COLUMN fraud.repeats.part_id IS 'The part whose rows it repeated.';
COMMENT ON COLUMN fraud.repeats.same IS 'The row ids of those that were the same, as Parquet.';
COMMENT ON COLUMN fraud.repeats.changed IS 'The other rows, whole, as Parquet: amendments and conflicts.';
COMMENT ON COLUMN fraud.repeats.filled IS 'The columns that it filled in.';

CREATE TABLE fraud.amendments (
    amendment_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    transaction_id text COLLATE "C" NOT NULL,
    kind text NOT NULL CHECK (kind IN ('first', 'version', 'refund')),
    amount numeric NOT NULL,
    original_amount numeric,
    approved boolean NOT NULL,
    is_reversed boolean NOT NULL,
    own_id text COLLATE "C",
    day date NOT NULL,
    batch_id bigint NOT NULL REFERENCES fraud.batches,
    row_id bigint,
    business_day date
);
CREATE INDEX ON fraud.amendments (transaction_id);
CREATE INDEX ON fraud.amendments (own_id) WHERE own_id IS NOT NULL;
CREATE INDEX ON fraud.amendments (business_day);
CREATE INDEX ON fraud.amendments (batch_id);
COMMENT ON TABLE fraud.amendments IS 'What became of payments that changed. fraud.transactions has the latest version of each.';
COMMENT ON COLUMN fraud.amendments.amendment_id IS 'Their order within a file.';
COMMENT ON COLUMN fraud.amendments.transaction_id IS 'The payment.';
COMMENT ON COLUMN fraud.amendments.kind IS 'first (the payment as it came), version (a new amount or status) or refund (money given back by a row of its own).';
COMMENT ON COLUMN fraud.amendments.amount IS 'The payment''s amount, or the amount given back.';
COMMENT ON COLUMN fraud.amendments.original_amount IS 'The same in the file''s currency, if it names one.';
COMMENT ON COLUMN fraud.amendments.approved IS 'False for a decline.';
COMMENT ON COLUMN fraud.amendments.is_reversed IS 'For a version: whether the whole payment is reversed. For money given back: whether by a reversal.';
COMMENT ON COLUMN fraud.amendments.own_id IS 'The id of the capture or the refund, if it has its own.';
COMMENT ON COLUMN fraud.amendments.day IS 'The day of the change. No earlier night knows it.';
COMMENT ON COLUMN fraud.amendments.batch_id IS 'The file that it came from.';
COMMENT ON COLUMN fraud.amendments.row_id IS 'The payment''s row; null until that arrives.';
COMMENT ON COLUMN fraud.amendments.business_day IS 'The payment''s day; null until that arrives.';
