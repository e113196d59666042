CREATE TABLE fraud.alerts (
    alert_id text PRIMARY KEY DEFAULT gen_random_uuid()::text,
    transaction_id text COLLATE "C" NOT NULL UNIQUE,
    occurred_at timestamptz NOT NULL,
    business_day date NOT NULL,
    card_id text COLLATE "C",
    amount numeric NOT NULL,
    loss numeric NOT NULL,
    probability double precision NOT NULL,
    expected_saving numeric NOT NULL,
    reasons text NOT NULL,
    model_id text NOT NULL,
    part_id bigint NOT NULL,
    status text NOT NULL DEFAULT 'open'
);
