CREATE TABLE fraud.closings (
    month date PRIMARY KEY CHECK (extract(day FROM month) = 1),
    closed_by text NOT NULL,
    closed_at timestamptz NOT NULL DEFAULT now(),
    note text,
    last_night date NOT NULL,
    last_batch_id bigint NOT NULL,
    reports_through date,
    covered_days integer NOT NULL,
    is_final boolean NOT NULL,
    open_alerts integer NOT NULL,
    recovery_rate numeric NOT NULL,
    costs_changed boolean NOT NULL
);
COMMENT ON TABLE fraud.closings IS 'Each closed month. Read fraud.statements, which has its figures too.';
COMMENT ON COLUMN fraud.closings.month IS 'The month''s first day.';
COMMENT ON COLUMN fraud.closings.closed_by IS 'The system user who closed it, and the database role.';
COMMENT ON COLUMN fraud.closings.closed_at IS 'When, by the wall clock.';
COMMENT ON COLUMN fraud.closings.note IS 'Their note, with any card number masked.';
COMMENT ON COLUMN fraud.closings.last_night IS 'Where the data''s clock then stood.';
COMMENT ON COLUMN fraud.closings.last_batch_id IS 'The last file that had been loaded.';
COMMENT ON COLUMN fraud.closings.reports_through IS 'The last report date that any label file had reached; null if there was none.';
COMMENT ON COLUMN fraud.closings.covered_days IS 'How many of its scored days labels covered, so that no report meant no fraud.';
COMMENT ON COLUMN fraud.closings.is_final IS 'Whether all its days were covered, and final_days had passed.';
COMMENT ON COLUMN fraud.closings.open_alerts IS 'How many of its alerts still awaited a review.';
COMMENT ON COLUMN fraud.closings.recovery_rate IS 'The share of an alerted fraud''s loss that it assumes is avoided; averaged over transactions if it changed.';
COMMENT ON COLUMN fraud.closings.costs_changed IS 'Whether its review cost, recovery rate or fraud fee changed.';

CREATE TABLE fraud.statement_costs (
    month date NOT NULL REFERENCES fraud.closings,
    first_day date NOT NULL,
    last_day date NOT NULL,
    transactions bigint NOT NULL,
    review_cost numeric NOT NULL,
    recovery_rate numeric NOT NULL,
    fraud_fee numeric NOT NULL,
    per text NOT NULL
);
COMMENT ON TABLE fraud.statement_costs IS 'Each set of costs that a statement assumes: those that its transactions were decided under.';
COMMENT ON COLUMN fraud.statement_costs.month IS 'The statement.';
COMMENT ON COLUMN fraud.statement_costs.first_day IS 'The first of its days with transactions under these costs.';
COMMENT ON COLUMN fraud.statement_costs.last_day IS 'The last.';
COMMENT ON COLUMN fraud.statement_costs.transactions IS 'How many there were.';
COMMENT ON COLUMN fraud.statement_costs.review_cost IS 'The cost of one review.';
COMMENT ON COLUMN fraud.statement_costs.recovery_rate IS 'The share of an alerted fraud''s loss that is taken to be avoided.';
COMMENT ON COLUMN fraud.statement_costs.fraud_fee IS 'Lost for each fraud on top of its amount.';
COMMENT ON COLUMN fraud.statement_costs.per IS 'What one review covers: an alert, or a card''s day.';

CREATE TABLE fraud.bookings (
    adjustment_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    business_day date NOT NULL,
    cause text NOT NULL
        CHECK (cause IN ('chargeback', 'verdict', 'amendment', 'late_file', 'retraction', 'recount')),
    batch_id bigint,
    booked_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
COMMENT ON TABLE fraud.bookings IS 'Each stored change to a day of a closed month. Read fraud.adjustments, which is never out of date.';
COMMENT ON COLUMN fraud.bookings.adjustment_id IS 'Rises with each. In fraud.adjustments it is null for reviewers'' latest work, until the next file or night books that.';
COMMENT ON COLUMN fraud.bookings.business_day IS 'The day whose figures changed.';
COMMENT ON COLUMN fraud.bookings.cause IS 'chargeback (any report, or its reversal), verdict, amendment, late_file, retraction, or recount (none of these, such as an upgrade).';
COMMENT ON COLUMN fraud.bookings.batch_id IS 'The file that caused it, or that was retracted.';
COMMENT ON COLUMN fraud.bookings.booked_at IS 'When, by the wall clock.';

-- A row to a figure, so that a sum that the ledger gains later changes no stored statement.
CREATE TABLE fraud.booked_figures (
    adjustment_id bigint REFERENCES fraud.bookings,
    business_day date NOT NULL,
    figure text NOT NULL,
    value numeric NOT NULL
);
COMMENT ON TABLE fraud.booked_figures IS 'The figures of statements and adjustments, by day. Those that are 0 are left out.';
COMMENT ON COLUMN fraud.booked_figures.adjustment_id IS 'The adjustment; null for the statement of the day''s month.';
COMMENT ON COLUMN fraud.booked_figures.business_day IS 'The day.';
COMMENT ON COLUMN fraud.booked_figures.figure IS 'A sum of fraud.savings_by_month, or verdicts: how many had been given on the day''s transactions.';
COMMENT ON COLUMN fraud.booked_figures.value IS 'Its value, or for an adjustment its change.';
