ALTER TABLE fraud.alerts ADD reason_sizes real[];
COMMENT ON COLUMN fraud.alerts.reason_sizes IS 'For each of the model''s reasons, its share of all that raised the score. Null where they were not recorded.';

ALTER TABLE fraud.review_settings ADD related_keys jsonb;
COMMENT ON COLUMN fraud.review_settings.related_keys IS 'The entities and the champion''s links, each a list of columns, by which payments of different cards are related.';

-- A page finds a few rows among a million by each of these.
CREATE INDEX alerts_claimed ON fraud.alerts (claimed_by) WHERE claimed_by IS NOT NULL;
CREATE INDEX alerts_not_reached ON fraud.alerts (back_at) WHERE back_at IS NOT NULL;
CREATE INDEX alerts_beyond_capacity ON fraud.alerts (business_day) WHERE status = 'overflow';
CREATE INDEX verdicts_by_card ON fraud.verdicts (card_id);
CREATE INDEX verdicts_by_time ON fraud.verdicts (resolved_at);
