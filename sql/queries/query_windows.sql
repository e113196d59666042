-- name: get
SELECT start, columns, seen FROM fraud.query_windows WHERE name = %(name)s;

-- name: save
INSERT INTO fraud.query_windows (name, start, columns, seen)
VALUES (%(name)s, %(start)s, %(columns)s, %(seen)s)
ON CONFLICT (name) DO UPDATE
SET start = excluded.start, columns = excluded.columns, seen = excluded.seen;
