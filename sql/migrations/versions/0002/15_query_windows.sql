CREATE TABLE fraud.query_windows (
    name text PRIMARY KEY,
    start date,
    columns text[] NOT NULL,
    seen bytea NOT NULL
);
COMMENT ON TABLE fraud.query_windows IS 'How far each query of fraud.toml has been read.';
COMMENT ON COLUMN fraud.query_windows.name IS 'Its name under [queries].';
COMMENT ON COLUMN fraud.query_windows.start IS 'The first day of its next window; null until it has given a dated row.';
COMMENT ON COLUMN fraud.query_windows.columns IS 'The columns that the digests cover.';
COMMENT ON COLUMN fraud.query_windows.seen IS 'Keyed digests of the rows of that window that were read, as Arrow IPC.';
