CREATE TABLE fraud.rule_changes (
    change_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    change text NOT NULL
        CHECK (change IN ('add rule', 'remove rule', 'add to list', 'remove from list', 'remove list')),
    name text NOT NULL CONSTRAINT no_awkward_name CHECK (name ~ '^[a-z][a-z0-9_-]{0,62}$'),
    entries integer,
    note text,
    changed_by text NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now(),
    after_batch bigint NOT NULL,
    first_night date
);
COMMENT ON TABLE fraud.rule_changes IS 'Each change to a rule or a list. Rows are only ever added.';
COMMENT ON COLUMN fraud.rule_changes.change_id IS 'Rises with each change.';
COMMENT ON COLUMN fraud.rule_changes.change IS 'add rule, remove rule, add to list, remove from list or remove list.';
COMMENT ON COLUMN fraud.rule_changes.name IS 'The name of the rule or the list.';
COMMENT ON COLUMN fraud.rule_changes.entries IS 'How many of a list''s values it added or removed.';
COMMENT ON COLUMN fraud.rule_changes.note IS 'Why, with card numbers masked.';
COMMENT ON COLUMN fraud.rule_changes.changed_by IS 'Who made it.';
COMMENT ON COLUMN fraud.rule_changes.changed_at IS 'When, by the wall clock.';
COMMENT ON COLUMN fraud.rule_changes.after_batch IS 'The last file that a night had taken up by then. It holds for the files after that one.';
COMMENT ON COLUMN fraud.rule_changes.first_night IS 'The day after the last one stored by then. For files loaded as history, it holds from this day.';

CREATE TABLE fraud.rule_definitions (
    rule_id bigint PRIMARY KEY REFERENCES fraud.rule_changes,
    name text NOT NULL,
    action text NOT NULL CHECK (action IN ('alert', 'allow', 'watch')),
    expression text NOT NULL,
    until date,
    feature_spec jsonb NOT NULL,
    lists text[] NOT NULL,
    card_lists text[] NOT NULL,
    removed_in bigint REFERENCES fraud.rule_changes
);
CREATE UNIQUE INDEX no_rule_name_twice ON fraud.rule_definitions (name) WHERE removed_in IS NULL;
COMMENT ON TABLE fraud.rule_definitions IS 'Every rule that was ever added. Read fraud.rules.';
COMMENT ON COLUMN fraud.rule_definitions.rule_id IS 'The change that added the rule.';
COMMENT ON COLUMN fraud.rule_definitions.name IS 'The rule''s name. It may be used again once the rule is removed.';
COMMENT ON COLUMN fraud.rule_definitions.action IS 'alert, allow or watch.';
COMMENT ON COLUMN fraud.rule_definitions.expression IS 'Its condition, with tokens for card numbers.';
COMMENT ON COLUMN fraud.rule_definitions.until IS 'The last business day that it holds for; null for no end.';
COMMENT ON COLUMN fraud.rule_definitions.feature_spec IS 'The columns and features that it uses, so that it depends on no model for them.';
COMMENT ON COLUMN fraud.rule_definitions.lists IS 'The lists that it uses.';
COMMENT ON COLUMN fraud.rule_definitions.card_lists IS 'Those of them in which it looks for the card.';
COMMENT ON COLUMN fraud.rule_definitions.removed_in IS 'The change that removed it, if any.';

CREATE TABLE fraud.list_values (
    list text NOT NULL,
    value text COLLATE "C" NOT NULL,
    until date,
    added_in bigint NOT NULL,
    removed_in bigint
);
CREATE INDEX ON fraud.list_values (list);
CREATE UNIQUE INDEX no_value_listed_twice ON fraud.list_values (list, value) WHERE removed_in IS NULL;
COMMENT ON TABLE fraud.list_values IS 'Every value that was ever put on a list. Read fraud.list_entries.';
COMMENT ON COLUMN fraud.list_values.list IS 'The list''s name.';
COMMENT ON COLUMN fraud.list_values.value IS 'The value; a token for a card number.';
COMMENT ON COLUMN fraud.list_values.until IS 'The last business day that it is listed for; null for no end.';
COMMENT ON COLUMN fraud.list_values.added_in IS 'The change that added it.';
COMMENT ON COLUMN fraud.list_values.removed_in IS 'The change that removed it or gave it another end, if any.';

CREATE TABLE fraud.rule_matches (
    transaction_id text COLLATE "C" NOT NULL,
    rule_id bigint NOT NULL,
    business_day date NOT NULL,
    part_id bigint NOT NULL,
    PRIMARY KEY (transaction_id, rule_id)
);
CREATE INDEX ON fraud.rule_matches (business_day);
COMMENT ON TABLE fraud.rule_matches IS 'Each scored transaction that met a rule''s condition, whether or not that decided anything.';
COMMENT ON COLUMN fraud.rule_matches.transaction_id IS 'The transaction.';
COMMENT ON COLUMN fraud.rule_matches.rule_id IS 'Its row in fraud.rules.';
COMMENT ON COLUMN fraud.rule_matches.business_day IS 'The day of the transactions.';
COMMENT ON COLUMN fraud.rule_matches.part_id IS 'Their row in fraud.scorings, which holds the costs.';

CREATE TABLE fraud.rule_effects (
    LIKE fraud.rule_matches INCLUDING COMMENTS INCLUDING INDEXES,
    alerts integer NOT NULL,
    cases integer NOT NULL
);
COMMENT ON TABLE fraud.rule_effects IS 'Each transaction that a rule brought within the day''s capacity, or kept out of it.';
COMMENT ON COLUMN fraud.rule_effects.alerts IS '1 if the rule brought it in, and -1 if the rule allowed it or took its place.';
COMMENT ON COLUMN fraud.rule_effects.cases IS 'The same for its whole case, on one of the case''s transactions; 0 on the others.';

CREATE TABLE fraud.rule_tallies (
    rule_id bigint NOT NULL,
    business_day date NOT NULL,
    part_id bigint NOT NULL,
    matches bigint NOT NULL,
    alerts bigint NOT NULL,
    cases bigint NOT NULL,
    frauds_matched bigint NOT NULL,
    frauds_caught bigint NOT NULL,
    loss_caught numeric NOT NULL,
    is_sealed boolean NOT NULL
);
CREATE INDEX ON fraud.rule_tallies (business_day);
COMMENT ON TABLE fraud.rule_tallies IS 'Sums of rule_matches and rule_effects. Read savings_by_rule.';
COMMENT ON COLUMN fraud.rule_tallies.rule_id IS 'Its row in fraud.rules.';
COMMENT ON COLUMN fraud.rule_tallies.business_day IS 'The day of the transactions.';
COMMENT ON COLUMN fraud.rule_tallies.part_id IS 'Their row in fraud.scorings, which holds the costs.';
COMMENT ON COLUMN fraud.rule_tallies.matches IS 'Transactions that met the rule''s condition.';
COMMENT ON COLUMN fraud.rule_tallies.alerts IS 'Alerts within capacity that the rule added, less those that it removed.';
COMMENT ON COLUMN fraud.rule_tallies.cases IS 'Cases within capacity that the rule added, less those that it removed.';
COMMENT ON COLUMN fraud.rule_tallies.frauds_matched IS 'Frauds, by the labels, among the matches.';
COMMENT ON COLUMN fraud.rule_tallies.frauds_caught IS 'Frauds among the alerts added, less those among the alerts removed.';
COMMENT ON COLUMN fraud.rule_tallies.loss_caught IS 'The amounts and fees of those frauds, before the recovery rate.';
COMMENT ON COLUMN fraud.rule_tallies.is_sealed IS 'Whether its transactions were removed. Until then its frauds are 0 here, and counted from the labels.';

-- Before the first model, rules decide alone, under the model_id 'none'.
ALTER TABLE fraud.scorings DROP CONSTRAINT scorings_model_id_fkey;
COMMENT ON COLUMN fraud.scorings.model_id IS 'The champion at the time, or ''none'' before the first.';
