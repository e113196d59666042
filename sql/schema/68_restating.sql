-- A reversal before the review cancels the loss. One that follows a fraud verdict is how the money
-- was saved, so while that verdict stands the payment keeps the loss that it was reviewed with.
CREATE OR REPLACE FUNCTION fraud.restate_payments(transaction_ids text[], through_batch bigint DEFAULT NULL)
RETURNS void LANGUAGE sql AS $$
    SELECT FROM fraud.alerts WHERE transaction_id = ANY (transaction_ids) ORDER BY alert_id FOR UPDATE;

    WITH standing AS (
        SELECT DISTINCT ON (transaction_id) transaction_id, amount, refunded, is_cancelled
        FROM fraud.payment_versions AS version
        WHERE transaction_id = ANY (transaction_ids)
            AND (step = 1 OR coalesce(batch_id <= through_batch, true) AND (
                SELECT (array_agg(is_fraud ORDER BY label_id DESC))[1] AND (
                    array_agg(is_fraud ORDER BY label_id DESC) FILTER (
                        WHERE loaded_at < (SELECT loaded_at FROM fraud.batches WHERE batch_id = version.batch_id)
                    )
                )[1]
                FROM fraud.labels WHERE transaction_id = version.transaction_id AND source = 'verdict'
            ) IS NOT TRUE)
        ORDER BY transaction_id, step DESC
    ),
    priced AS (
        SELECT
            transaction_id, part_id, standing.amount, recovery_rate, review_cost, per, score.loss AS was,
            CASE WHEN is_cancelled THEN 0 ELSE standing.amount - refunded + fraud_fee END AS loss
        FROM standing,
            LATERAL (SELECT part_id, loss FROM fraud.scores WHERE transaction_id = standing.transaction_id LIMIT 1) AS score,
            LATERAL (SELECT recovery_rate, review_cost, fraud_fee, per FROM fraud.scorings WHERE part_id = score.part_id LIMIT 1) AS costs
    ),
    scored AS (
        UPDATE fraud.scores SET loss = priced.loss FROM priced
        WHERE scores.transaction_id = ANY (transaction_ids)
            AND scores.transaction_id = priced.transaction_id AND priced.loss <> was
    ),
    -- Where a review covers a card's day, each payment with a loss but the first shares that review.
    sharing AS (
        SELECT
            part_id,
            (loss > 0 AND count(*) FILTER (WHERE loss > 0) OVER of_card > 1)::int
                - (was > 0 AND count(*) FILTER (WHERE was > 0) OVER of_card > 1)::int AS change
        FROM (
            SELECT DISTINCT stored.* FROM priced, LATERAL (
                SELECT business_day, card_id FROM fraud.transactions WHERE transaction_id = priced.transaction_id LIMIT 1
            ) AS stored
            WHERE per = 'card' AND sign(loss) <> sign(was)
        ) AS changed, LATERAL (
            SELECT stored.transaction_id, score.part_id, score.loss AS was
            FROM fraud.transactions AS stored,
                LATERAL (SELECT part_id, loss FROM fraud.scores WHERE transaction_id = stored.transaction_id LIMIT 1) AS score
            WHERE business_day = changed.business_day AND card_id = changed.card_id
            OFFSET 0
        ) AS payment
        LEFT JOIN (SELECT transaction_id, loss AS restated FROM priced) AS restated USING (transaction_id)
        CROSS JOIN LATERAL (SELECT coalesce(restated, was) AS loss) AS standing
        WINDOW of_card AS (PARTITION BY business_day, card_id ORDER BY part_id ROWS UNBOUNDED PRECEDING)
    ),
    counted AS (
        UPDATE fraud.scorings SET alertable = alertable + more_alertable, shared = shared + more_shared
        FROM (
            SELECT part_id, sum(alertable) AS more_alertable, sum(shared) AS more_shared
            FROM (
                SELECT part_id, sign(loss) - sign(was), 0 FROM priced
                UNION ALL
                SELECT part_id, 0, change FROM sharing
            ) AS each (part_id, alertable, shared)
            GROUP BY part_id
        ) AS changes
        WHERE scorings.part_id = changes.part_id AND (more_alertable, more_shared) <> (0, 0)
    )
    UPDATE fraud.alerts SET
        amount = priced.amount,
        loss = priced.loss,
        expected_saving = round(fraud.saving(probability::numeric * priced.loss, 1, recovery_rate, review_cost), 4),
        status = CASE
            WHEN status IN ('fraud', 'genuine') THEN status
            WHEN priced.loss = 0 THEN 'reversed'
            WHEN status = 'reversed' THEN 'open'
            ELSE status
        END,
        is_overflow = is_overflow AND (priced.loss > 0 OR status IN ('fraud', 'genuine')),
        claimed_by = CASE WHEN priced.loss > 0 THEN claimed_by END,
        claimed_until = CASE WHEN priced.loss > 0 THEN claimed_until END
    FROM priced
    WHERE alerts.transaction_id = ANY (transaction_ids) AND alerts.transaction_id = priced.transaction_id
        AND (alerts.amount, alerts.loss) <> (priced.amount, priced.loss);
$$;
COMMENT ON FUNCTION fraud.restate_payments IS 'Bring these payments'' scores and alerts in line with their amendments.';
