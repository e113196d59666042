-- A view's column that has no comment takes that of the column of the same name beneath it.
DO $$
DECLARE
    bare record;
    found_any boolean := true;
BEGIN
    WHILE found_any LOOP
        found_any := false;
        FOR bare IN
            SELECT DISTINCT ON (shown.attrelid, shown.attname)
                shown.attrelid::regclass AS relation,
                shown.attname,
                col_description(source.attrelid, source.attnum) AS comment
            FROM pg_class AS view
            JOIN pg_attribute AS shown ON shown.attrelid = view.oid
            JOIN pg_rewrite AS rule ON rule.ev_class = view.oid
            JOIN pg_depend AS used ON used.objid = rule.oid AND used.classid = 'pg_rewrite'::regclass
            JOIN pg_attribute AS source
                ON (source.attrelid, source.attnum, source.attname)
                    = (used.refobjid, used.refobjsubid, shown.attname)
            WHERE view.relnamespace = 'fraud'::regnamespace
                AND col_description(shown.attrelid, shown.attnum) IS NULL
                AND col_description(source.attrelid, source.attnum) IS NOT NULL
            ORDER BY shown.attrelid, shown.attname, source.attrelid
        LOOP
            EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', bare.relation, bare.attname, bare.comment);
            found_any := true;
        END LOOP;
    END LOOP;
END $$;

-- Last, so that it covers every function.
CALL fraud.set_access();
