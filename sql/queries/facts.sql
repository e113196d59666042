-- name: get
SELECT value FROM fraud.facts WHERE name = %(name)s;

-- name: set
INSERT INTO fraud.facts VALUES (%(name)s, to_jsonb(%(value)s::text))
ON CONFLICT (name) DO UPDATE SET value = excluded.value;
