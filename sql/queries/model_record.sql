-- name: days_served
-- A day that another model scored part of, or that was scored in hindsight, says nothing of this one.
SELECT business_day FROM fraud.scorings
GROUP BY business_day
HAVING bool_and(model_id IS NOT DISTINCT FROM %(model_id)s AND NOT in_hindsight)
ORDER BY business_day;
