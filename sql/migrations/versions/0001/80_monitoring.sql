CREATE TABLE fraud.model_profiles (
    model_id text PRIMARY KEY REFERENCES fraud.models ON DELETE CASCADE,
    baseline json NOT NULL,
    curves json NOT NULL
);
COMMENT ON TABLE fraud.model_profiles IS 'What monitoring and the report need of a model''s validation rows, worked out once.';
COMMENT ON COLUMN fraud.model_profiles.model_id IS 'The model.';
COMMENT ON COLUMN fraud.model_profiles.baseline IS 'Its features and scores on each weekday, which drift is measured against.';
COMMENT ON COLUMN fraud.model_profiles.curves IS 'The points of its charts in the report.';

CREATE TABLE fraud.monitored_days (
    business_day date PRIMARY KEY,
    parts integer NOT NULL,
    expected_caught double precision NOT NULL,
    expected_missed double precision NOT NULL,
    expected_loss_caught double precision NOT NULL,
    expected_loss_missed double precision NOT NULL,
    expected_squares_caught double precision NOT NULL,
    expected_squares_missed double precision NOT NULL,
    monitored_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE fraud.monitored_days IS 'Each scored day that monitoring has looked at. Its sums leave out rows scored in hindsight.';
COMMENT ON COLUMN fraud.monitored_days.business_day IS 'The day of the transactions.';
COMMENT ON COLUMN fraud.monitored_days.parts IS 'How many of its parts had been scored. A late file has it looked at again.';
COMMENT ON COLUMN fraud.monitored_days.expected_caught IS 'The summed probability of its alerts within capacity.';
COMMENT ON COLUMN fraud.monitored_days.expected_missed IS 'The summed probability of its other rows that could lose money.';
COMMENT ON COLUMN fraud.monitored_days.expected_loss_caught IS 'The summed probability x loss of its alerts within capacity.';
COMMENT ON COLUMN fraud.monitored_days.expected_loss_missed IS 'The same for its other rows.';
COMMENT ON COLUMN fraud.monitored_days.expected_squares_caught IS 'The summed probability x squared loss of its alerts within capacity.';
COMMENT ON COLUMN fraud.monitored_days.expected_squares_missed IS 'The same for its other rows.';
COMMENT ON COLUMN fraud.monitored_days.monitored_at IS 'When it was first looked at, by the wall clock.';

CREATE TABLE fraud.drift (
    business_day date REFERENCES fraud.monitored_days ON DELETE CASCADE,
    feature text,
    model_id text NOT NULL,
    severity double precision NOT NULL,
    condition text NOT NULL,
    expected double precision NOT NULL,
    observed double precision NOT NULL,
    since date,
    PRIMARY KEY (business_day, feature),
    CONSTRAINT no_drift_below_the_limit CHECK (since IS NULL OR severity >= 1)
);
COMMENT ON TABLE fraud.drift IS 'How far each feature, and the score, stood from training on each night.';
COMMENT ON COLUMN fraud.drift.business_day IS 'The last of the days compared.';
COMMENT ON COLUMN fraud.drift.feature IS 'The feature; probability for the score.';
COMMENT ON COLUMN fraud.drift.model_id IS 'The model whose validation rows it was compared with.';
COMMENT ON COLUMN fraud.drift.severity IS 'The shift as a multiple of its limit, which allows for both chance and size.';
COMMENT ON COLUMN fraud.drift.condition IS 'Where it shifted most, such as: above 35.';
COMMENT ON COLUMN fraud.drift.expected IS 'The share of rows that met the condition in training, on the same weekdays.';
COMMENT ON COLUMN fraud.drift.observed IS 'The share that meets it now.';
COMMENT ON COLUMN fraud.drift.since IS 'The first affected day; null unless it has been over the limit for two days or more.';

CREATE TABLE fraud.checks (
    night date,
    name text,
    state text NOT NULL CHECK (state IN ('ok', 'pending', 'notice', 'attention')),
    message text NOT NULL,
    since date,
    wants_retraining boolean NOT NULL,
    PRIMARY KEY (night, name),
    CONSTRAINT no_retraining_without_a_day CHECK (since IS NOT NULL OR NOT wants_retraining)
);
COMMENT ON TABLE fraud.checks IS 'What each check found on each night.';
COMMENT ON COLUMN fraud.checks.night IS 'The night, named by its business day.';
COMMENT ON COLUMN fraud.checks.name IS 'The check.';
COMMENT ON COLUMN fraud.checks.state IS 'ok, pending (nothing to judge yet), notice, or attention (it needs a person).';
COMMENT ON COLUMN fraud.checks.message IS 'What was found, and what to do.';
COMMENT ON COLUMN fraud.checks.since IS 'For drift and decay, the first affected day.';
COMMENT ON COLUMN fraud.checks.wants_retraining IS 'Whether no retraining has learned from that day yet.';

CREATE TABLE fraud.acknowledgements (
    name text,
    subject text,
    acknowledged_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, subject)
);
COMMENT ON TABLE fraud.acknowledgements IS 'Findings that a person has seen, and that no longer ask for one.';
COMMENT ON COLUMN fraud.acknowledgements.name IS 'The check.';
COMMENT ON COLUMN fraud.acknowledgements.subject IS 'What it was about: a day, a file or a feature.';
COMMENT ON COLUMN fraud.acknowledgements.acknowledged_at IS 'When, by the wall clock.';

CREATE TABLE fraud.retraining_claims (
    night date PRIMARY KEY,
    run text NOT NULL,
    reason text NOT NULL,
    CONSTRAINT no_run_claims_twice UNIQUE (run)
);
COMMENT ON TABLE fraud.retraining_claims IS 'Each time that monitoring triggered a retraining.';
COMMENT ON COLUMN fraud.retraining_claims.night IS 'The night that did.';
COMMENT ON COLUMN fraud.retraining_claims.run IS 'The nightly run, which gets the same answer if it asks again.';
COMMENT ON COLUMN fraud.retraining_claims.reason IS 'The finding behind it.';
