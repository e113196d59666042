CREATE OR REPLACE VIEW fraud.leaderboard AS
SELECT
    run_id,
    name,
    status,
    reason,
    savings_ratio,
    savings_ratio_fixed,
    savings_ratio_tuned,
    average_precision,
    roc_auc,
    log_loss,
    g_mean,
    seconds,
    is_winner,
    recipe
FROM fraud.trials
ORDER BY run_id DESC, is_winner DESC, savings_ratio DESC NULLS LAST, trial_id;
COMMENT ON VIEW fraud.leaderboard IS 'Each retraining''s candidates, measured on the same forward folds.';
COMMENT ON COLUMN fraud.leaderboard.savings_ratio IS 'The savings ratio under Bayes minimum risk.';
COMMENT ON COLUMN fraud.leaderboard.savings_ratio_fixed IS 'The savings ratio at the threshold of the settings.';
COMMENT ON COLUMN fraud.leaderboard.savings_ratio_tuned IS 'The savings ratio at a threshold tuned before each fold.';
COMMENT ON COLUMN fraud.leaderboard.average_precision IS 'The area under the precision-recall curve.';
COMMENT ON COLUMN fraud.leaderboard.roc_auc IS 'The area under the ROC curve.';
COMMENT ON COLUMN fraud.leaderboard.log_loss IS 'The mean log loss of the calibrated probabilities.';
COMMENT ON COLUMN fraud.leaderboard.g_mean IS 'The geometric mean of recall and specificity, under the configured rule.';
