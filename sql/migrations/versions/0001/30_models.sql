CREATE TABLE fraud.models (
    model_id text PRIMARY KEY,
    name text NOT NULL,
    status text NOT NULL,
    trained_as_of date NOT NULL,
    recipe jsonb NOT NULL,
    metrics jsonb NOT NULL,
    facts jsonb NOT NULL,
    feature_spec jsonb NOT NULL,
    tuned_threshold double precision NOT NULL,
    importance jsonb,
    bundle bytea,
    sample bytea,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX no_second_champion ON fraud.models (status) WHERE status = 'champion';
