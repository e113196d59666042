-- Statement + adjustments = the ledger, at any moment, because whatever is not yet booked is shown
-- as an adjustment too. So a verdict books nothing, and no reviewer waits for another.

CREATE OR REPLACE VIEW fraud.summed_figures AS
SELECT attname::text COLLATE "default" AS figure, attnum AS place, format_type(atttypid, NULL) AS kind
FROM pg_attribute
WHERE attrelid = 'fraud.savings_by_month'::regclass AND attname <> 'recovery_rate'
    AND atttypid IN ('bigint'::regtype, 'numeric'::regtype);
COMMENT ON VIEW fraud.summed_figures IS 'The columns of savings_by_month that add up from day to day, and so are in statements.';
COMMENT ON COLUMN fraud.summed_figures.figure IS 'The column''s name.';
COMMENT ON COLUMN fraud.summed_figures.place IS 'Its place among them.';
COMMENT ON COLUMN fraud.summed_figures.kind IS 'bigint for a count, numeric for money.';

CREATE OR REPLACE VIEW fraud.live_figures AS
SELECT business_day, key AS figure, value::numeric
FROM fraud.savings AS day, jsonb_each_text(to_jsonb(day))
WHERE business_day IS NOT NULL AND key = ANY (ARRAY(SELECT figure FROM fraud.summed_figures))
UNION ALL
SELECT business_day, 'verdicts', count(*) FROM fraud.verdicts GROUP BY business_day;
COMMENT ON VIEW fraud.live_figures IS 'The ledger in the form of fraud.booked_figures.';
COMMENT ON COLUMN fraud.live_figures.business_day IS 'The day.';
COMMENT ON COLUMN fraud.live_figures.figure IS 'The name of a sum.';
COMMENT ON COLUMN fraud.live_figures.value IS 'Its value now.';

CREATE OR REPLACE VIEW fraud.unbooked_figures AS
SELECT
    business_day, figure, sum(value) AS value,
    CASE WHEN bool_or(figure = 'verdicts') OVER (PARTITION BY business_day) THEN 'verdict' ELSE 'recount' END AS cause
FROM (
    SELECT business_day, figure, value FROM fraud.live_figures
    WHERE date_trunc('month', business_day::timestamp)::date IN (SELECT month FROM fraud.closings)
    UNION ALL
    SELECT business_day, figure, -value FROM fraud.booked_figures
) AS figures
WHERE EXISTS (SELECT FROM fraud.closings) -- which spares counting the ledger until a month is closed
GROUP BY business_day, figure
HAVING sum(value) <> 0;
COMMENT ON VIEW fraud.unbooked_figures IS 'How the days of closed months differ from what is booked.';
COMMENT ON COLUMN fraud.unbooked_figures.value IS 'The difference.';
COMMENT ON COLUMN fraud.unbooked_figures.cause IS 'verdict if any was given meanwhile, since files and nights book their own changes; or else recount.';

DO $$
DECLARE
    sums text := (
        SELECT string_agg(
            format(
                'coalesce(sum(value) FILTER (WHERE figure = %1$L), %2$s)::%3$s AS %1$I',
                figure, CASE kind WHEN 'numeric' THEN '0.00' ELSE '0' END, kind
            ),
            ', ' ORDER BY place
        )
        FROM fraud.summed_figures
    );
BEGIN
    EXECUTE format($views$
        CREATE OR REPLACE VIEW fraud.statements AS
        SELECT closings.*, %1$s
        FROM fraud.closings
        LEFT JOIN fraud.booked_figures
            ON adjustment_id IS NULL AND date_trunc('month', business_day::timestamp)::date = month
        GROUP BY month
        ORDER BY month;

        CREATE OR REPLACE VIEW fraud.adjustments AS
        SELECT
            adjustment_id, date_trunc('month', business_day::timestamp)::date AS month, business_day,
            cause, batch_id, file_name, booked_at,
            coalesce(sum(value) FILTER (WHERE figure = 'verdicts'), 0)::bigint AS verdicts,
            %1$s
        FROM (
            SELECT adjustment_id, business_day, cause, batch_id, booked_at, figure, value
            FROM fraud.bookings JOIN fraud.booked_figures USING (adjustment_id, business_day)
            UNION ALL
            SELECT NULL, business_day, cause, NULL, NULL, figure, value FROM fraud.unbooked_figures
        ) AS changes
        LEFT JOIN fraud.batches USING (batch_id)
        GROUP BY adjustment_id, business_day, cause, batch_id, file_name, booked_at
        HAVING bool_or(figure <> 'verdicts')
        ORDER BY adjustment_id, business_day;
    $views$, sums);

    EXECUTE (
        SELECT string_agg(
            format(
                'COMMENT ON COLUMN fraud.statements.%1$I IS %2$L; COMMENT ON COLUMN fraud.adjustments.%1$I IS %3$L',
                figure, 'As savings_by_month had it at the close.', 'The change in this column of savings_by_month.'
            ),
            ';'
        )
        FROM fraud.summed_figures
    );
END $$;
COMMENT ON VIEW fraud.statements IS 'Each closed month, with the sums of savings_by_month as they were. It never changes.';
COMMENT ON VIEW fraud.adjustments IS 'Each change to a day of a closed month, with its cause. Added to the statement, they give savings_by_month.';
COMMENT ON COLUMN fraud.adjustments.month IS 'The statement that it adjusts.';
COMMENT ON COLUMN fraud.adjustments.verdicts IS 'How many verdicts it takes in. With a cause other than verdict, they were given while that was being stored.';

CREATE OR REPLACE FUNCTION fraud.refuse_to_restate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'A statement and its adjustments never change.'
        USING HINT = 'Correct the label or retract the file, and an adjustment follows.';
END $$;
COMMENT ON FUNCTION fraud.refuse_to_restate IS 'Guards the tables of closed months.';

DO $$
DECLARE
    guarded name;
BEGIN
    FOREACH guarded IN ARRAY ARRAY['closings', 'statement_costs', 'bookings', 'booked_figures'] LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER no_restatement BEFORE UPDATE OR DELETE OR TRUNCATE ON fraud.%I '
            'EXECUTE FUNCTION fraud.refuse_to_restate()',
            guarded
        );
    END LOOP;
END $$;
