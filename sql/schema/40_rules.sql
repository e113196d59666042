-- Leads write only through these functions, so that the trail always names them.

CREATE OR REPLACE FUNCTION fraud.record_rule_change(change text, name text, note text, system_login text)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    recorded bigint;
BEGIN
    -- A night begins under this lock too, so the change falls wholly before or after it.
    PERFORM pg_advisory_xact_lock(hashtext('fraud.arrivals'));
    INSERT INTO fraud.rule_changes (change, name, note, changed_by, after_batch, first_night)
    VALUES (
        change, name, fraud.mask_card_numbers(nullif(btrim(note), '')),
        -- The owner's role is shared by all who run commands. Anyone else has a login of their own.
        CASE WHEN system_login IS NOT NULL AND pg_has_role(session_user, current_user, 'member')
            THEN format('%s (database role %s)', system_login, session_user) ELSE session_user END,
        greatest(0, (SELECT max(batch_id) FROM fraud.nights), (SELECT max(after_batch) FROM fraud.rule_changes)),
        greatest(fraud.next_night(), fraud.last_day() + 1)
    )
    RETURNING change_id INTO recorded;
    RETURN recorded;
END $$;
COMMENT ON FUNCTION fraud.record_rule_change IS 'Add a row to the trail of rules and lists, and return its id.';

CREATE OR REPLACE FUNCTION fraud.add_rule(
    name text, action text, expression text, until date, feature_spec jsonb, lists text[], card_lists text[],
    note text, system_login text
) RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO fraud.rule_definitions
    VALUES (
        fraud.record_rule_change('add rule', name, note, system_login),
        name, action, expression, until, feature_spec, lists, card_lists
    )
    RETURNING rule_id;
$$;
COMMENT ON FUNCTION fraud.add_rule IS 'Store a rule that `fraud rules add` or the console has checked. Use one of those.';

CREATE OR REPLACE FUNCTION fraud.remove_rule(name text, note text DEFAULT NULL, system_login text DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE fraud.rule_definitions AS rule
    SET removed_in = fraud.record_rule_change('remove rule', rule.name, note, system_login)
    WHERE rule.name = remove_rule.name AND removed_in IS NULL;
    RETURN FOUND;
END $$;
COMMENT ON FUNCTION fraud.remove_rule IS 'Remove a rule, and return whether there was one.';

CREATE OR REPLACE FUNCTION fraud.add_to_list(name text, stored_values text[], until date, note text, system_login text)
RETURNS integer LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    this_change bigint := fraud.record_rule_change('add to list', name, note, system_login);
    added integer;
BEGIN
    UPDATE fraud.list_values AS entry SET removed_in = this_change
    WHERE list = name AND removed_in IS NULL AND entry.until IS DISTINCT FROM add_to_list.until
        AND value IN (SELECT unnest(stored_values));
    INSERT INTO fraud.list_values SELECT name, unnest(stored_values), until, this_change ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    UPDATE fraud.rule_changes SET entries = added WHERE change_id = this_change;
    RETURN added;
END $$;
COMMENT ON FUNCTION fraud.add_to_list IS 'List values in which `fraud lists add` or the console has made card numbers tokens. Use one of those.';

CREATE OR REPLACE FUNCTION fraud.remove_from_list(name text, stored_values text[], note text, system_login text)
RETURNS integer LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    this_change bigint := fraud.record_rule_change(
        CASE WHEN stored_values IS NULL THEN 'remove list' ELSE 'remove from list' END, name, note, system_login
    );
    removed integer;
BEGIN
    UPDATE fraud.list_values SET removed_in = this_change
    WHERE list = name AND removed_in IS NULL AND (stored_values IS NULL OR value IN (SELECT unnest(stored_values)));
    GET DIAGNOSTICS removed = ROW_COUNT;
    UPDATE fraud.rule_changes SET entries = removed WHERE change_id = this_change;
    RETURN removed;
END $$;
COMMENT ON FUNCTION fraud.remove_from_list IS 'Take values off a list or, given null, remove the list. Returns how many values went.';

CREATE OR REPLACE VIEW fraud.rules AS
SELECT
    rule_id, rule.name, action, expression, until,
    CASE
        WHEN removed_in IS NOT NULL THEN 'removed'
        WHEN until < fraud.next_night() THEN 'expired'
        ELSE 'live'
    END AS status,
    note, changed_by AS added_by, changed_at AS added_at
FROM fraud.rule_definitions AS rule JOIN fraud.rule_changes ON change_id = rule_id
ORDER BY rule_id;
COMMENT ON VIEW fraud.rules IS 'Every rule, oldest first, with those that have expired or were removed.';
COMMENT ON COLUMN fraud.rules.name IS 'The rule''s name. It may be used again once the rule is removed.';
COMMENT ON COLUMN fraud.rules.status IS 'live, expired (on the data''s clock) or removed.';
COMMENT ON COLUMN fraud.rules.added_by IS 'Its author.';
COMMENT ON COLUMN fraud.rules.added_at IS 'When it was added, by the wall clock.';

CREATE OR REPLACE VIEW fraud.list_entries AS
SELECT list, value, until, note, changed_by AS added_by, changed_at AS added_at
FROM fraud.list_values JOIN fraud.rule_changes ON change_id = added_in
WHERE removed_in IS NULL AND (until < (SELECT fraud.next_night())) IS NOT TRUE;
COMMENT ON VIEW fraud.list_entries IS 'The values that are on a list now.';
COMMENT ON COLUMN fraud.list_entries.added_by IS 'Who listed it.';
COMMENT ON COLUMN fraud.list_entries.added_at IS 'When, by the wall clock.';

CREATE OR REPLACE VIEW fraud.lists AS
SELECT
    name,
    (SELECT count(*) FROM fraud.list_entries WHERE list = last.name) AS entries,
    ARRAY(
        SELECT name FROM fraud.rule_definitions WHERE removed_in IS NULL AND last.name = ANY (lists) ORDER BY 1
    ) AS rules,
    changed_by,
    changed_at
FROM (
    SELECT DISTINCT ON (name) name, change, changed_by, changed_at FROM fraud.rule_changes
    WHERE change LIKE '% list' ORDER BY name, change_id DESC
) AS last
WHERE change <> 'remove list'
ORDER BY name;
COMMENT ON VIEW fraud.lists IS 'Each list, with its last change.';
COMMENT ON COLUMN fraud.lists.name IS 'The list''s name, which a rule writes after @.';
COMMENT ON COLUMN fraud.lists.entries IS 'How many values are on it now.';
COMMENT ON COLUMN fraud.lists.rules IS 'The rules that use it.';

CREATE OR REPLACE VIEW fraud.rule_trail AS
SELECT change_id, changed_at, changed_by, change, changes.name, action, expression, entries, note
FROM fraud.rule_changes AS changes
LEFT JOIN fraud.rule_definitions ON change_id IN (rule_id, removed_in)
ORDER BY change_id DESC;
COMMENT ON VIEW fraud.rule_trail IS 'Every change to a rule or a list, newest first.';
COMMENT ON COLUMN fraud.rule_trail.name IS 'The name of the rule or the list.';
