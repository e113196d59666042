ALTER TABLE fraud.reviewers ADD is_lead boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN fraud.reviewers.is_lead IS 'Whether they may also read everything, and change rules and lists.';
