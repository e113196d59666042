CREATE TABLE fraud.training_runs (
    run_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    status text NOT NULL DEFAULT 'running' CHECK (status IN ('running', 'finished', 'failed')),
    as_of date NOT NULL,
    plan jsonb NOT NULL,
    facts jsonb NOT NULL,
    search_key text NOT NULL,
    winner_id text,
    promoted_id text,
    reason text,
    savings_difference double precision,
    savings_difference_low double precision,
    savings_difference_high double precision,
    started_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE fraud.training_runs IS 'One row for each of the latest retrainings.';
COMMENT ON COLUMN fraud.training_runs.run_id IS 'The retraining.';
COMMENT ON COLUMN fraud.training_runs.status IS 'running, finished or failed.';
COMMENT ON COLUMN fraud.training_runs.as_of IS 'The night whose knowledge it used.';
COMMENT ON COLUMN fraud.training_runs.plan IS 'Its candidates, the champion''s recipe, the costs, the decision rule and the seed.';
COMMENT ON COLUMN fraud.training_runs.facts IS 'The range and counts of its data, and any folds left out.';
COMMENT ON COLUMN fraud.training_runs.search_key IS 'The same for runs with the same data, settings and candidates.';
COMMENT ON COLUMN fraud.training_runs.winner_id IS 'The model refitted from the winning candidate.';
COMMENT ON COLUMN fraud.training_runs.promoted_id IS 'The model that it made champion, if any.';
COMMENT ON COLUMN fraud.training_runs.reason IS 'Why the champion changed or stayed, or why the run failed.';
COMMENT ON COLUMN fraud.training_runs.savings_difference IS 'The winner''s savings ratio less that of the champion''s recipe, on the same folds.';
COMMENT ON COLUMN fraud.training_runs.savings_difference_low IS 'The lower end of its 95% paired bootstrap interval.';
COMMENT ON COLUMN fraud.training_runs.savings_difference_high IS 'The upper end of that interval.';
COMMENT ON COLUMN fraud.training_runs.started_at IS 'When it began, by the wall clock.';
COMMENT ON COLUMN fraud.training_runs.updated_at IS 'When it last made progress, or ended.';

CREATE TABLE fraud.training_data (
    run_id bigint NOT NULL REFERENCES fraud.training_runs ON DELETE CASCADE,
    piece integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (run_id, piece)
);
ALTER TABLE fraud.training_data ALTER content SET STORAGE EXTERNAL;
COMMENT ON TABLE fraud.training_data IS 'A running retraining''s rows, for tasks on other machines. Deleted when it ends.';
COMMENT ON COLUMN fraud.training_data.run_id IS 'The retraining.';
COMMENT ON COLUMN fraud.training_data.piece IS 'The order of the pieces.';
COMMENT ON COLUMN fraud.training_data.content IS 'A piece of one archive.';

CREATE TABLE fraud.trials (
    trial_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id bigint NOT NULL REFERENCES fraud.training_runs ON DELETE CASCADE,
    name text NOT NULL,
    recipe jsonb NOT NULL,
    status text NOT NULL DEFAULT 'waiting'
        CHECK (status IN ('waiting', 'done', 'dropped', 'skipped', 'failed')),
    reason text,
    metrics jsonb NOT NULL DEFAULT '{}',
    seconds double precision,
    is_winner boolean NOT NULL DEFAULT false,
    raw_scores bytea,
    CONSTRAINT no_recipe_twice_in_a_run UNIQUE (run_id, recipe)
);
COMMENT ON TABLE fraud.trials IS 'One row for each candidate of a retraining.';
COMMENT ON COLUMN fraud.trials.trial_id IS 'The trial.';
COMMENT ON COLUMN fraud.trials.run_id IS 'Its retraining.';
COMMENT ON COLUMN fraud.trials.name IS 'The recipe in short.';
COMMENT ON COLUMN fraud.trials.recipe IS 'The model, its parameters, the resampler and the selector.';
COMMENT ON COLUMN fraud.trials.status IS 'waiting, done, dropped (clearly behind), skipped (unsuited to the data) or failed.';
COMMENT ON COLUMN fraud.trials.reason IS 'Why it is not done.';
COMMENT ON COLUMN fraud.trials.metrics IS 'Its figures over the validation folds; null where undefined.';
COMMENT ON COLUMN fraud.trials.seconds IS 'How long its folds took.';
COMMENT ON COLUMN fraud.trials.is_winner IS 'Whether the search chose it.';
COMMENT ON COLUMN fraud.trials.raw_scores IS 'Its out-of-fold scores, until the run ends.';

CREATE TABLE fraud.models (
    model_id text PRIMARY KEY,
    name text NOT NULL,
    status text NOT NULL CHECK (status IN ('candidate', 'champion', 'retired')),
    trained_as_of date NOT NULL,
    recipe jsonb NOT NULL,
    metrics jsonb NOT NULL,
    facts jsonb NOT NULL,
    feature_spec jsonb NOT NULL,
    tuned_threshold double precision NOT NULL,
    importance jsonb,
    bundle bytea,
    sample bytea,
    created_at timestamptz NOT NULL DEFAULT now(),
    run_id bigint REFERENCES fraud.training_runs ON DELETE SET NULL,
    features text[],
    libraries jsonb,
    size_bytes bigint,
    microseconds_a_row double precision,
    CONSTRAINT no_champion_without_bundle CHECK (status <> 'champion' OR bundle IS NOT NULL)
);
CREATE UNIQUE INDEX no_second_champion ON fraud.models (status) WHERE status = 'champion';
ALTER TABLE fraud.models ALTER bundle SET STORAGE EXTERNAL, ALTER sample SET STORAGE EXTERNAL;
COMMENT ON TABLE fraud.models IS 'The registry: the champion, those before it, and recent candidates.';
COMMENT ON COLUMN fraud.models.model_id IS 'Derived from its data, recipe and seed.';
COMMENT ON COLUMN fraud.models.name IS 'The recipe in short.';
COMMENT ON COLUMN fraud.models.status IS 'champion (in service), retired (once was) or candidate (never was).';
COMMENT ON COLUMN fraud.models.trained_as_of IS 'The night whose knowledge it was trained on.';
COMMENT ON COLUMN fraud.models.recipe IS 'The model, its parameters, the resampler and the selector.';
COMMENT ON COLUMN fraud.models.metrics IS 'Its recipe''s figures over the validation folds; null where undefined.';
COMMENT ON COLUMN fraud.models.facts IS 'The range and counts of its data, its folds, costs and seed.';
COMMENT ON COLUMN fraud.models.feature_spec IS 'What scoring needs to compute the same features.';
COMMENT ON COLUMN fraud.models.tuned_threshold IS 'The probability threshold that saved most on its out-of-fold scores.';
COMMENT ON COLUMN fraud.models.importance IS 'Each feature''s share in the scores of the riskiest validation rows.';
COMMENT ON COLUMN fraud.models.bundle IS 'The fitted model and its calibrator. Dropped from old models.';
COMMENT ON COLUMN fraud.models.sample IS 'Weighted validation rows with out-of-fold probabilities, as Parquet. Dropped from old models.';
COMMENT ON COLUMN fraud.models.created_at IS 'When it was stored, by the wall clock.';
COMMENT ON COLUMN fraud.models.run_id IS 'The retraining that made it, while that is on record.';
COMMENT ON COLUMN fraud.models.features IS 'The features that it reads.';
COMMENT ON COLUMN fraud.models.libraries IS 'The versions of the libraries that it was trained with.';
COMMENT ON COLUMN fraud.models.size_bytes IS 'The size of its bundle.';
COMMENT ON COLUMN fraud.models.microseconds_a_row IS 'Its inference time, on the machine that trained it.';

CREATE TABLE fraud.promotions (
    promotion_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model_id text NOT NULL REFERENCES fraud.models,
    replaced_id text REFERENCES fraud.models,
    action text NOT NULL CHECK (action IN ('train', 'promote', 'rollback')),
    reason text,
    promoted_by text NOT NULL,
    promoted_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
COMMENT ON TABLE fraud.promotions IS 'Every change of champion.';
COMMENT ON COLUMN fraud.promotions.promotion_id IS 'The order of the changes.';
COMMENT ON COLUMN fraud.promotions.model_id IS 'The new champion.';
COMMENT ON COLUMN fraud.promotions.replaced_id IS 'The one before it.';
COMMENT ON COLUMN fraud.promotions.action IS 'train (a retraining decided), promote or rollback (a person did).';
COMMENT ON COLUMN fraud.promotions.reason IS 'The retraining''s verdict, or the person''s note.';
COMMENT ON COLUMN fraud.promotions.promoted_by IS 'The system user who ran the command, and the database role.';
COMMENT ON COLUMN fraud.promotions.promoted_at IS 'When, by the wall clock.';

CREATE VIEW fraud.leaderboard AS
SELECT
    run_id,
    name,
    status,
    reason,
    (metrics ->> 'savings_ratio')::double precision AS savings_ratio,
    (metrics ->> 'savings_ratio_fixed')::double precision AS savings_ratio_fixed,
    (metrics ->> 'savings_ratio_tuned')::double precision AS savings_ratio_tuned,
    (metrics ->> 'average_precision')::double precision AS average_precision,
    (metrics ->> 'roc_auc')::double precision AS roc_auc,
    (metrics ->> 'log_loss')::double precision AS log_loss,
    (metrics ->> 'g_mean')::double precision AS g_mean,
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
