ALTER TABLE fraud.batches ADD COLUMN flags text[] NOT NULL DEFAULT '{}';
COMMENT ON COLUMN fraud.batches.flags IS 'Each failed expectation that only flags a file, as a sentence.';
