ALTER TABLE fraud.tallies ADD loss_caught_on_verdict_alone numeric, ADD loss_confirmed_on_verdict_alone numeric;
-- Where the labels are gone, no report can be shown to bear a confirmed fraud out. All other
-- tallies are counted afresh.
UPDATE fraud.tallies
SET loss_caught_on_verdict_alone = least(loss_confirmed, loss_caught), loss_confirmed_on_verdict_alone = loss_confirmed;
COMMENT ON COLUMN fraud.tallies.loss_caught_on_verdict_alone IS 'The part of loss_caught that no report bears out.';
COMMENT ON COLUMN fraud.tallies.loss_confirmed_on_verdict_alone IS 'The part of loss_confirmed that no report bears out.';
