-- Everything here is open to a reviewer's login, but for `team`.

-- name: list
SELECT * FROM fraud.list_cases(%(name)s, %(source)s, %(day)s, %(least_amount)s, %(skip)s, %(take)s);

-- name: search
SELECT * FROM fraud.search_cases(%(words)s, %(take)s);

-- name: locate
SELECT * FROM fraud.locate(%(id)s);

-- name: progress
SELECT * FROM fraud.review_progress(%(count_up_to)s);

-- name: held
SELECT fraud.held_case();

-- name: claim_next
SELECT case_id FROM fraud.claim_next_case();

-- name: claim
SELECT FROM fraud.claim_case(%(case_id)s);

-- name: release
SELECT fraud.release_claims();

-- name: resolve
SELECT fraud.resolve_transaction(id, %(verdict)s, %(note)s) FROM unnest(%(ids)s::text[]) AS id;

-- name: not_reached
SELECT fraud.not_reached(%(case_id)s, %(note)s, %(back_in)s);

-- name: block
SELECT fraud.block_card(%(card_id)s, %(note)s);

-- name: unblock
SELECT fraud.unblock_card(%(card_id)s, %(note)s);

-- name: blocks
SELECT * FROM fraud.blocked_cards ORDER BY blocked_at DESC, card_id OFFSET %(skip)s LIMIT %(take)s;

-- name: team
SELECT * FROM fraud.reviewer_figures(%(days)s);
