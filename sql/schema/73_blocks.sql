CREATE OR REPLACE VIEW fraud.blocked_cards AS
SELECT card_id, changed_at AS blocked_at, reviewer AS blocked_by, note, context
FROM (SELECT DISTINCT ON (card_id) * FROM fraud.blocks ORDER BY card_id, block_id DESC) AS latest
WHERE is_blocked;
COMMENT ON VIEW fraud.blocked_cards IS 'The cards that are blocked now. Each of their approved payments raises an alert.';
COMMENT ON COLUMN fraud.blocked_cards.blocked_at IS 'When, by the wall clock.';
COMMENT ON COLUMN fraud.blocked_cards.blocked_by IS 'The database user who blocked it.';

CREATE OR REPLACE VIEW fraud.block_trail AS
SELECT block_id, card_id, is_blocked, note, reviewer, changed_at FROM fraud.blocks ORDER BY block_id DESC;
COMMENT ON VIEW fraud.block_trail IS 'Every block and every lifting of one, newest first.';

CREATE OR REPLACE FUNCTION fraud.change_block(card_id text, is_blocked boolean, note text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    standing fraud.blocks;
    latest text;
BEGIN
    -- Changes to one card take turns, so the one with the highest id is the last to commit.
    PERFORM pg_advisory_xact_lock(hashtext('fraud.block'), hashtext(change_block.card_id));
    SELECT * INTO standing FROM fraud.blocks WHERE card_id = change_block.card_id ORDER BY block_id DESC LIMIT 1;
    SELECT stored.transaction_id INTO latest
    FROM (SELECT business_day FROM fraud.days ORDER BY business_day DESC) AS day, LATERAL (
        SELECT transaction_id FROM fraud.transactions
        WHERE business_day = day.business_day AND card_id = change_block.card_id
        ORDER BY occurred_at DESC, transaction_id LIMIT 1
    ) AS stored
    ORDER BY day.business_day DESC LIMIT 1;
    -- Only a stored id is kept, so a card number that was typed here never is.
    IF latest IS NULL AND standing.block_id IS NULL THEN
        RAISE no_data_found USING MESSAGE = 'No transaction of that card is stored.',
            HINT = 'Give its card_id as the queue shows it. `fraud card token` turns a number into that.';
    END IF;
    IF coalesce(standing.is_blocked, false) = change_block.is_blocked THEN
        RETURN false;
    END IF;
    INSERT INTO fraud.blocks (card_id, is_blocked, note, context)
    VALUES (
        change_block.card_id, change_block.is_blocked, fraud.mask_card_numbers(change_block.note),
        coalesce((SELECT context FROM fraud.transactions_in_context WHERE transaction_id = latest), standing.context)
    );
    RETURN true;
END $$;
COMMENT ON FUNCTION fraud.change_block IS 'What block_card and unblock_card share.';

CREATE OR REPLACE FUNCTION fraud.block_card(card_id text, note text DEFAULT NULL) RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS 'SELECT fraud.change_block(card_id, true, note)';
COMMENT ON FUNCTION fraud.block_card IS 'Block a card. Returns false if it was blocked already.';

CREATE OR REPLACE FUNCTION fraud.unblock_card(card_id text, note text DEFAULT NULL) RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS 'SELECT fraud.change_block(card_id, false, note)';
COMMENT ON FUNCTION fraud.unblock_card IS 'Lift a card''s block. Returns false if it had none.';

CREATE OR REPLACE VIEW fraud.review_feed AS
SELECT
    position,
    coalesce(verdict.verdict, CASE WHEN block.is_blocked THEN 'block' ELSE 'unblock' END) AS event,
    coalesce(verdict.card_id, block.card_id) AS card_id,
    verdict.transaction_id,
    coalesce(block.context, (
        SELECT context FROM fraud.transactions_in_context WHERE transaction_id = verdict.transaction_id
    )) AS context,
    coalesce(verdict.note, block.note) AS note,
    coalesce(verdict.reviewer, block.reviewer) AS reviewer,
    coalesce(verdict.resolved_at, block.changed_at) AS happened_at
FROM fraud.feed_positions
LEFT JOIN fraud.verdicts AS verdict USING (verdict_id)
LEFT JOIN fraud.blocks AS block USING (block_id)
WHERE verdict.transaction_id IS NOT NULL OR block.card_id IS NOT NULL
ORDER BY position;
COMMENT ON VIEW fraud.review_feed IS 'Verdicts and blocks for another system, which reads on from the last position that it handled. Erased cards are left out.';
COMMENT ON COLUMN fraud.review_feed.event IS 'fraud, genuine, block or unblock.';
COMMENT ON COLUMN fraud.review_feed.happened_at IS 'When, by the wall clock.';
