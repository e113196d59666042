CREATE TABLE fraud.facts (
    name text PRIMARY KEY,
    value jsonb NOT NULL
);
COMMENT ON TABLE fraud.facts IS 'What the stored rows were read under, so that a change is noticed.';
COMMENT ON COLUMN fraud.facts.name IS 'What is recorded.';
COMMENT ON COLUMN fraud.facts.value IS 'Its value.';

-- Ids are counted under a lock, not by a sequence, so a crash and a rerun give the same ones.
CREATE TABLE fraud.batches (
    batch_id bigint PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('daily', 'history', 'labels')),
    file_name text NOT NULL,
    digest text NOT NULL,
    read_under text NOT NULL,
    status text NOT NULL CHECK (status IN ('loaded', 'accepted', 'unmatched', 'refused')),
    refusal text,
    rows_read bigint NOT NULL DEFAULT 0,
    rows_stored bigint NOT NULL DEFAULT 0,
    rows_duplicate bigint NOT NULL DEFAULT 0,
    rows_skipped bigint NOT NULL DEFAULT 0,
    rows_rejected bigint NOT NULL DEFAULT 0,
    has_labels boolean NOT NULL DEFAULT false,
    first_night date,
    last_day date,
    validation jsonb,
    profile jsonb,
    announced_by text,
    loaded_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT no_row_unaccounted_for
        CHECK (rows_read = rows_stored + rows_duplicate + rows_skipped + rows_rejected),
    CONSTRAINT no_rows_from_a_refused_file CHECK (status <> 'refused' OR rows_stored = 0)
);
CREATE INDEX ON fraud.batches (digest);
COMMENT ON TABLE fraud.batches IS 'One row for each file of transactions or labels.';
COMMENT ON COLUMN fraud.batches.batch_id IS 'Rises with each file.';
COMMENT ON COLUMN fraud.batches.kind IS 'daily (scored), history (only learned from) or labels.';
COMMENT ON COLUMN fraud.batches.file_name IS 'The file''s name, without its folder.';
COMMENT ON COLUMN fraud.batches.digest IS 'SHA-256 of the file.';
COMMENT ON COLUMN fraud.batches.read_under IS 'A hash of the settings that it was read under.';
COMMENT ON COLUMN fraud.batches.status IS 'loaded, refused, accepted (despite a failed check) or unmatched (labels, few of which name a stored transaction).';
COMMENT ON COLUMN fraud.batches.refusal IS 'Why it was refused or is unmatched, and what to do.';
COMMENT ON COLUMN fraud.batches.rows_read IS 'Rows in the file: stored + duplicate + skipped + rejected.';
COMMENT ON COLUMN fraud.batches.rows_stored IS 'New rows.';
COMMENT ON COLUMN fraud.batches.rows_duplicate IS 'Rows that were stored already.';
COMMENT ON COLUMN fraud.batches.rows_skipped IS 'Rows left out by a keep setting, and totals rows.';
COMMENT ON COLUMN fraud.batches.rows_rejected IS 'Bad rows; in a refused file, every row that was not skipped.';
COMMENT ON COLUMN fraud.batches.has_labels IS 'Whether a transaction file had the label column.';
COMMENT ON COLUMN fraud.batches.first_night IS 'The next night when it was loaded; null if none had been scored.';
COMMENT ON COLUMN fraud.batches.last_day IS 'The last business day stored when it was loaded.';
COMMENT ON COLUMN fraud.batches.validation IS 'The Great Expectations result, as counts only.';
COMMENT ON COLUMN fraud.batches.profile IS 'Its statistics and formats, which later files are compared with.';
COMMENT ON COLUMN fraud.batches.announced_by IS 'The run that failed because of this refusal.';
COMMENT ON COLUMN fraud.batches.loaded_at IS 'When it was read, by the wall clock.';

CREATE TABLE fraud.inbox_files (
    name text PRIMARY KEY,
    stamp text NOT NULL,
    batch_id bigint NOT NULL REFERENCES fraud.batches ON DELETE CASCADE
);
COMMENT ON TABLE fraud.inbox_files IS 'Inbox files that were read, so that they are not opened each night.';
COMMENT ON COLUMN fraud.inbox_files.name IS 'A hash of the path within the inbox.';
COMMENT ON COLUMN fraud.inbox_files.stamp IS 'Its size and time; for a refused file, the settings too.';
COMMENT ON COLUMN fraud.inbox_files.batch_id IS 'What became of it.';

CREATE TABLE fraud.rejected_rows (
    batch_id bigint NOT NULL REFERENCES fraud.batches ON DELETE CASCADE,
    line bigint NOT NULL,
    reason text NOT NULL
);
CREATE INDEX ON fraud.rejected_rows (batch_id, line);
COMMENT ON TABLE fraud.rejected_rows IS 'Bad rows. Their values stay in the file, as any could be a card number.';
COMMENT ON COLUMN fraud.rejected_rows.batch_id IS 'The file.';
COMMENT ON COLUMN fraud.rejected_rows.line IS 'The line in the file, or the row where it has no lines.';
COMMENT ON COLUMN fraud.rejected_rows.reason IS 'What is wrong with it.';

-- Each column named in fraud.toml is added when it is first loaded.
-- There is no foreign key here or in scores: checking one costs more than the load itself.
CREATE TABLE fraud.transactions (
    transaction_id text COLLATE "C" NOT NULL,
    occurred_at timestamptz NOT NULL,
    business_day date NOT NULL,
    amount numeric NOT NULL,
    card_id text COLLATE "C",
    approved boolean NOT NULL DEFAULT true,
    currency text,
    original_amount numeric,
    first_night date NOT NULL,
    batch_id bigint NOT NULL,
    row_id bigint NOT NULL
);
CREATE UNIQUE INDEX no_transaction_twice ON fraud.transactions (transaction_id);
-- The day comes first so that a night writes only its own pages, however much is stored.
-- To find a card, name the days: business_day = ANY (...) AND card_id = ...
CREATE INDEX transactions_by_day_and_card ON fraud.transactions (business_day, card_id);
COMMENT ON TABLE fraud.transactions IS 'Every stored transaction, with the columns named in fraud.toml.';
COMMENT ON COLUMN fraud.transactions.transaction_id IS 'The file''s id, or one made from the row where it has none.';
COMMENT ON COLUMN fraud.transactions.occurred_at IS 'When it happened.';
COMMENT ON COLUMN fraud.transactions.business_day IS 'Its date in the workspace''s time zone.';
COMMENT ON COLUMN fraud.transactions.amount IS 'In the workspace''s currency; negative for a refund.';
COMMENT ON COLUMN fraud.transactions.card_id IS 'The card. A card number is stored as a token and its last four digits.';
COMMENT ON COLUMN fraud.transactions.approved IS 'False for a decline.';
COMMENT ON COLUMN fraud.transactions.currency IS 'The currency in the file, if it names one.';
COMMENT ON COLUMN fraud.transactions.original_amount IS 'The amount in that currency.';
COMMENT ON COLUMN fraud.transactions.first_night IS 'The first night that could use it.';
COMMENT ON COLUMN fraud.transactions.batch_id IS 'The file that it came from.';
COMMENT ON COLUMN fraud.transactions.row_id IS 'Joins it to its part and its labels.';

CREATE TABLE fraud.erased_transactions (transaction_id text COLLATE "C" PRIMARY KEY);
COMMENT ON TABLE fraud.erased_transactions IS 'Erased on request, so that a file sent again cannot bring them back.';
COMMENT ON COLUMN fraud.erased_transactions.transaction_id IS 'The erased transaction.';

CREATE TABLE fraud.parts (
    part_id bigint PRIMARY KEY,
    batch_id bigint NOT NULL REFERENCES fraud.batches,
    business_day date NOT NULL,
    first_night date NOT NULL,
    transactions integer NOT NULL,
    has_labels boolean NOT NULL,
    state text NOT NULL CHECK (state IN ('history', 'waiting', 'due', 'scored')),
    is_ahead boolean NOT NULL DEFAULT false,
    labelled_night date,
    CONSTRAINT no_night_before_the_day CHECK (first_night >= business_day)
);
CREATE INDEX ON fraud.parts (business_day);
COMMENT ON TABLE fraud.parts IS 'A bounded slice of one file''s rows for one day: the unit of reading and scoring.';
COMMENT ON COLUMN fraud.parts.part_id IS 'Rises with each part.';
COMMENT ON COLUMN fraud.parts.batch_id IS 'The file.';
COMMENT ON COLUMN fraud.parts.business_day IS 'The day of all its rows.';
COMMENT ON COLUMN fraud.parts.first_night IS 'The first night that could use them.';
COMMENT ON COLUMN fraud.parts.transactions IS 'How many rows were loaded.';
COMMENT ON COLUMN fraud.parts.has_labels IS 'Whether they came with a label column, then or later.';
COMMENT ON COLUMN fraud.parts.labelled_night IS 'If the label column came only later, the first night that could use it.';
COMMENT ON COLUMN fraud.parts.is_ahead IS 'A few rows dated after the rest of their file. They do not move the clock.';
COMMENT ON COLUMN fraud.parts.state IS 'history, waiting, due (its night has begun) or scored.';

CREATE TABLE fraud.part_columns (
    part_id bigint REFERENCES fraud.parts ON DELETE CASCADE,
    name text,
    parquet bytea NOT NULL,
    PRIMARY KEY (part_id, name)
);
ALTER TABLE fraud.part_columns ALTER parquet SET STORAGE EXTERNAL;
COMMENT ON TABLE fraud.part_columns IS 'The transactions again, by column, which is far quicker to read weeks of.';
COMMENT ON COLUMN fraud.part_columns.part_id IS 'The part.';
COMMENT ON COLUMN fraud.part_columns.name IS 'A column of fraud.transactions.';
COMMENT ON COLUMN fraud.part_columns.parquet IS 'Its values, as Parquet.';

-- The clock is the data's, not the wall's.
CREATE FUNCTION fraud.last_day() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT max(business_day) FROM fraud.parts WHERE NOT is_ahead);
COMMENT ON FUNCTION fraud.last_day IS 'The last stored business day.';

CREATE FUNCTION fraud.next_night() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT max(business_day) + 1 FROM fraud.parts WHERE state IN ('due', 'scored') AND NOT is_ahead);
COMMENT ON FUNCTION fraud.next_night IS 'The first night that can use what arrives now; null before any is scored.';
