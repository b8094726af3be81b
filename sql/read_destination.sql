-- The readers, given the name or the row type of a source.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA read_app;
SET search_path = read_app, public;

CREATE DOMAIN price AS numeric(6, 2) NOT NULL;
CREATE TABLE t (id int PRIMARY KEY, old text, cost price, secret text,
                twice numeric GENERATED ALWAYS AS (cost * 2) STORED);
SELECT scd2_enable('t', omit => 'secret', destination => 'read_past');
BEGIN;
SELECT FROM scd2_set_time('2025-01-01');
INSERT INTO t VALUES (1, 'o', -5, 's');
SELECT FROM scd2_set_time('2025-02-01');
UPDATE t SET cost = 7;
COMMIT;

-- The past need not meet the domain's present constraints.
ALTER DOMAIN price ADD CHECK (VALUE > 0);
BEGIN;
SELECT FROM scd2_set_time('2025-03-01');
ALTER TABLE t DROP old, ADD fee price DEFAULT 1;
COMMIT;

SELECT *, pg_typeof(cost), r, pg_typeof(r) FROM as_of(NULL::t, '2025-01-15') r;
SELECT * FROM as_of(NULL::t, '2025-01-15') WITH ORDINALITY;
SELECT id, old, cost, pg_typeof(cost) FROM as_of(NULL::read_past.t, '2025-01-15');
SELECT * FROM current_view(NULL::t);
SELECT * FROM scd2_between(NULL::t, until => '2025-02-15') ORDER BY cost;
SELECT changed_columns, old_row, new_row, pg_typeof(new_row) FROM transitions(NULL::t, until => '2025-02-15');
SELECT (old_row).cost, (new_row).twice FROM transitions(NULL::t, match => '{"cost": -5}');
SELECT * FROM scd2_diff(NULL::t, '2025-01-15', '2025-02-15');
SELECT * FROM scd2_series(NULL::t, '2025-01-01', '2025-03-01', '1 month') ORDER BY 1;
SELECT * FROM scd2_collapse(NULL::t, 'cost');
SELECT key, data FROM as_of('t', '2025-01-15');
SELECT changed_at, old_value, new_value FROM transitions('t', 'cost');
SELECT column_name, changes FROM scd2_noisy_columns('t') WHERE column_name = 'cost';

-- Prepared statements follow the source's columns.
PREPARE past AS SELECT to_jsonb(r) FROM as_of(NULL::t, '2025-01-15') r;
PREPARE changes AS SELECT to_jsonb(new_row) FROM transitions(NULL::t, until => '2025-01-15');
EXECUTE past;
EXECUTE changes;
ALTER TABLE t DROP fee, ADD note text;
EXECUTE past;
EXECUTE changes;

-- Rights are those on the destination.
CREATE ROLE regress_analyst;
CREATE ROLE regress_clerk;
GRANT USAGE ON SCHEMA read_app, read_past TO regress_analyst, regress_clerk;
GRANT SELECT ON read_past.t TO regress_analyst;
GRANT SELECT ON t TO regress_clerk;
\set VERBOSITY terse
SET ROLE regress_analyst;
SELECT cost FROM t;
SELECT cost FROM as_of(NULL::t, '2025-01-15');
SELECT count(*) FROM transitions('t', 'cost');
SET ROLE regress_clerk;
SELECT cost FROM current_view(NULL::t);
SELECT count(*) FROM transitions(NULL::t);
SELECT count(*) FROM as_of('t', now());
RESET ROLE;
GRANT SELECT (cost, _scd2_start, _scd2_end) ON read_past.t TO regress_clerk;
SET ROLE regress_clerk;
SELECT cost FROM as_of(NULL::t, '2025-01-15');
SELECT id FROM as_of(NULL::t, '2025-01-15');
RESET ROLE;

SET client_min_messages = error;
DROP SCHEMA read_app, read_past CASCADE;
DROP ROLE regress_analyst, regress_clerk;
