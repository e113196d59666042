-- name: rules
SELECT rules.*, feature_spec, removed_in
FROM fraud.rules JOIN fraud.rule_definitions USING (rule_id) ORDER BY rule_id;

-- name: changes
SELECT change_id, after_batch, first_night FROM fraud.rule_changes ORDER BY change_id;

-- name: trail
SELECT * FROM fraud.rule_trail LIMIT %(limit)s;

-- name: nights_need_no_model
-- Once they have begun they go on, as reviewers now count on the morning's cases.
SELECT EXISTS (SELECT FROM fraud.rules WHERE status = 'live')
    OR EXISTS (SELECT FROM fraud.nights)
    OR NOT (%(has_label_column)s OR EXISTS (SELECT FROM fraud.labels WHERE source <> 'verdict'));

-- name: lists
SELECT * FROM fraud.lists;

-- name: entries
SELECT * FROM fraud.list_entries WHERE list = %(name)s ORDER BY value LIMIT %(limit)s;

-- name: values_now
SELECT value FROM fraud.list_entries WHERE list = %(name)s;

-- name: values_ever
SELECT value, until, added_in, removed_in FROM fraud.list_values
WHERE list = %(name)s AND coalesce(removed_in > %(after_change)s, true);

-- name: add_rule
SELECT fraud.add_rule(
    %(name)s, %(action)s, %(expression)s, %(until)s, %(feature_spec)s, %(lists)s::text[], %(card_lists)s::text[],
    %(note)s, %(user)s
);

-- name: remove_rule
SELECT fraud.remove_rule(%(name)s, %(note)s, %(user)s);

-- name: add_to_list
SELECT fraud.add_to_list(%(name)s, %(values)s::text[], %(until)s, %(note)s, %(user)s);

-- name: remove_from_list
SELECT fraud.remove_from_list(%(name)s, %(values)s::text[], %(note)s, %(user)s);

-- name: rewrite
UPDATE fraud.rule_definitions SET expression = %(expression)s WHERE rule_id = %(rule_id)s;

-- name: erase_from_notes
UPDATE fraud.rule_changes SET note = replace(note, %(token)s, %(erased)s) WHERE strpos(note, %(token)s) > 0;

-- name: erase_from_lists
-- Card 42 and merchant 42 are spelled alike. So an id that is no token stays on a list in which
-- rules look only for other columns.
DELETE FROM fraud.list_values
WHERE CASE WHEN %(is_token)s THEN strpos(value, %(card_id)s) > 0 ELSE value = %(card_id)s AND list NOT IN (
    SELECT unnest(lists) FROM fraud.rule_definitions EXCEPT SELECT unnest(card_lists) FROM fraud.rule_definitions
) END;
