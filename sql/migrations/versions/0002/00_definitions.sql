CREATE TABLE fraud.definitions (digest text NOT NULL);
CREATE UNIQUE INDEX no_second_digest ON fraud.definitions ((true));
COMMENT ON TABLE fraud.definitions IS 'Which views and functions are installed, so that an upgrade applies new ones.';
COMMENT ON COLUMN fraud.definitions.digest IS 'SHA-256 of the files that define them.';
