-- What 0.1.0's own views held on to, and so can go only now that those are replaced. Anything that
-- a user's view still needs is left where it is.
DO $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY[
        'DROP VIEW IF EXISTS fraud.label_arrivals',
        'DROP FUNCTION IF EXISTS fraud.after_every_label',
        'ALTER TABLE fraud.parts DROP COLUMN IF EXISTS is_ahead',
        'ALTER TABLE fraud.scorings DROP COLUMN IF EXISTS has_labels',
        'ALTER TABLE fraud.alerts DROP COLUMN IF EXISTS beat_chargeback'
    ] LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;
        END;
    END LOOP;
END $$;
