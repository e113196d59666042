-- name: days
SELECT
    (SELECT min(business_day) FROM fraud.parts) AS first_day,
    fraud.last_day() AS last_day,
    (SELECT last_night FROM fraud.clock),
    fraud.next_night() AS next_night;
