ALTER TABLE fraud.models
    ADD first_day date,
    ADD last_day date,
    ADD last_instant timestamptz,
    ADD last_batch_id bigint,
    ADD assumed_delay_days integer;
-- Which files an older model read was not recorded, so all that were loaded by then count.
UPDATE fraud.models
SET first_day = (facts ->> 'first_day')::date,
    last_day = (facts ->> 'last_day')::date,
    last_instant = (facts ->> 'last_instant')::timestamptz,
    last_batch_id = (SELECT coalesce(max(batch_id), 0) FROM fraud.batches WHERE loaded_at <= created_at);
ALTER TABLE fraud.models
    ALTER first_day SET NOT NULL,
    ALTER last_day SET NOT NULL,
    ALTER last_instant SET NOT NULL,
    ALTER last_batch_id SET NOT NULL;
COMMENT ON COLUMN fraud.models.first_day IS 'The first business day that it learned from.';
COMMENT ON COLUMN fraud.models.last_day IS 'The last business day that it learned from.';
COMMENT ON COLUMN fraud.models.last_instant IS 'The time of the latest transaction that it learned from.';
COMMENT ON COLUMN fraud.models.last_batch_id IS 'The latest batch when its data was read. It knows nothing of later files.';
COMMENT ON COLUMN fraud.models.assumed_delay_days IS 'Where the history was too short for labels to mature, the age at which it took them as final. Otherwise null.';

ALTER TABLE fraud.training_runs
    ADD last_day date,
    ADD basis text,
    ADD held_id text,
    ADD held_because text;
UPDATE fraud.training_runs SET last_day = (facts ->> 'last_day')::date, basis = facts ->> 'basis';
ALTER TABLE fraud.training_runs ALTER last_day SET NOT NULL, ALTER basis SET NOT NULL;
COMMENT ON COLUMN fraud.training_runs.last_day IS 'The last business day that it learned from.';
COMMENT ON COLUMN fraud.training_runs.basis IS 'The same for runs with the same mature rows, labels, features and costs.';
COMMENT ON COLUMN fraud.training_runs.held_id IS 'The model that it held back for a person to decide on, if any.';
COMMENT ON COLUMN fraud.training_runs.held_because IS 'What is in doubt about that model.';
COMMENT ON COLUMN fraud.promotions.reason IS 'The retraining''s reason, or the person''s note.';

-- Only the tasks of a running retraining read this, and its format has changed.
DELETE FROM fraud.training_data;

ALTER TABLE fraud.trials
    ADD savings_ratio double precision,
    ADD savings_ratio_fixed double precision,
    ADD savings_ratio_tuned double precision,
    ADD average_precision double precision,
    ADD roc_auc double precision,
    ADD log_loss double precision,
    ADD g_mean double precision;
UPDATE fraud.trials
SET savings_ratio = (metrics ->> 'savings_ratio')::double precision,
    savings_ratio_fixed = (metrics ->> 'savings_ratio_fixed')::double precision,
    savings_ratio_tuned = (metrics ->> 'savings_ratio_tuned')::double precision,
    average_precision = (metrics ->> 'average_precision')::double precision,
    roc_auc = (metrics ->> 'roc_auc')::double precision,
    log_loss = (metrics ->> 'log_loss')::double precision,
    g_mean = (metrics ->> 'g_mean')::double precision;
COMMENT ON COLUMN fraud.trials.savings_ratio IS 'The savings ratio under Bayes minimum risk.';
COMMENT ON COLUMN fraud.trials.savings_ratio_fixed IS 'The savings ratio at the threshold of the settings.';
COMMENT ON COLUMN fraud.trials.savings_ratio_tuned IS 'The savings ratio at a threshold tuned before each fold.';
COMMENT ON COLUMN fraud.trials.average_precision IS 'The area under the precision-recall curve.';
COMMENT ON COLUMN fraud.trials.roc_auc IS 'The area under the ROC curve.';
COMMENT ON COLUMN fraud.trials.log_loss IS 'The mean log loss of the calibrated probabilities.';
COMMENT ON COLUMN fraud.trials.g_mean IS 'The geometric mean of recall and specificity, under the configured rule.';
