-- name: get
SELECT value FROM fraud.facts WHERE name = %(name)s;

-- name: set
INSERT INTO fraud.facts VALUES (%(name)s, %(value)s)
ON CONFLICT (name) DO UPDATE SET value = excluded.value;

-- name: clock
SELECT
    (SELECT min(business_day) FROM fraud.parts) AS first_day,
    fraud.last_day() AS last_day,
    fraud.next_night() AS next_night;
