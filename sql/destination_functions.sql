-- Every function takes a source or its destination, and does what it does for a
-- table that has its history in place.
\i sql/layouts/destination_setup.sql
SET client_min_messages = error;

CREATE DOMAIN amount AS int CHECK (VALUE >= 0);
CREATE TABLE extract (id int, v text, n int, password text);
CREATE TABLE feed (id int, v text, n int, password text, op text, at timestamptz);
CREATE TABLE old (id int, v text, n int, password text, since timestamptz, until timestamptz);

-- %1$s is the name under test, and %2$s the history-mode table.
CREATE TABLE steps (n serial, sql text);
INSERT INTO steps (sql) VALUES
($$SELECT scd2_set_time('2024-02-01'); UPDATE t SET v = 'b' WHERE id = 1; SELECT$$),
($$SELECT scd2_set_time('2024-03-01'); DELETE FROM t WHERE id = 2; SELECT$$),
($$SELECT id, v, n, twice FROM as_of(NULL::%1$s, '2024-01-15')$$),
($$SELECT key, data - 'password' FROM as_of('%1$s', '2024-02-15')$$),
($$SELECT id, v FROM current_view(NULL::%1$s)$$),
($$SELECT key FROM current_view('%1$s')$$),
($$SELECT changed_at::date, operation, (old_row).v AS a, (new_row).v FROM transitions(NULL::%1$s, '2024-01-15')$$),
($$SELECT count(*) FROM transitions('%1$s')$$),
($$SELECT id, v FROM scd2_between(NULL::%1$s, '2024-01-15', '2024-02-15')$$),
($$SELECT operation FROM scd2_diff(NULL::%1$s, '2024-01-15', '2024-04-01')$$),
($$SELECT count(*) FROM scd2_series(NULL::%1$s, '2024-01-15', '2024-03-15', '1 month')$$),
($$SELECT valid_from::date, (version).id FROM scd2_collapse(NULL::%1$s, 'n')$$),
($$SELECT count(*) FROM scd2_join(NULL::%1$s, NULL::%1$s, 'id')$$),
($$SELECT key, operation FROM scd2_changes('2024-01-15', tables => '{%1$s}')$$),
($$SELECT month, versions FROM scd2_usage('%1$s') WHERE month < '2025-01-01'$$),
($$SELECT column_name, changes FROM scd2_noisy_columns('%1$s') WHERE changes > 0$$),
($$SELECT rows FROM scd2_estimate('%1$s')$$),
($$SELECT relname FROM scd2_compat_view('%1$s', 'dbt') v, pg_class WHERE oid = v$$),
($$INSERT INTO extract VALUES (1, 'c', 3, 'p1'), (4, 'd', 4, 'p4');
   SELECT * FROM scd2_sync('%1$s', 'extract', at => '2024-04-01')$$),
($$INSERT INTO feed VALUES (1, 'late', 1, NULL, 'update', '2024-01-20'), (4, 'e', 5, 'p5', 'update', '2024-05-01'),
	(5, 'f', 6, 'p6', 'insert', '2024-05-01');
   SELECT * FROM scd2_apply('%1$s', 'feed', 'at', 'op')$$),
($$INSERT INTO old VALUES (6, 'g', 7, 'p7', '2024-02-01', NULL);
   SELECT * FROM scd2_import('%1$s', 'old', NULL, 'since', 'until')$$),
($$SELECT scd2_correct('%1$s', '{"id": 4}', '{"n": 8}', '2024-06-01')$$),
($$SELECT scd2_correct('%1$s', '{"id": 2}', '{"n": 9}', '2024-02-10', '2024-02-20')$$),
($$SELECT * FROM t$$),
($$SELECT scd2_set_time('2024-07-01'); DELETE FROM t WHERE id = 5; UPDATE t SET n = 0; SELECT$$),
($$SELECT scd2_set_time('2024-08-01'); SELECT inserted, updated, deleted FROM scd2_undo('2024-07-01', '{%1$s}')$$),
($$SELECT scd2_set_time('2024-09-01'); SELECT * FROM scd2_restore('%1$s', '2024-02-15')$$),
($$UPDATE t SET password = 'pw' || id; SELECT scd2_erase('%1$s', '{"password": "pw3"}')$$),
($$SELECT scd2_unerase('%1$s', '{"id": 3}')$$),
($$SELECT scd2_erase('%1$s', '{"id": 1}', '{"v": "gone", "password": null}')$$),
($$SELECT scd2_prune('%1$s', '2024-02-15')$$),
($$SELECT scd2_repair('%1$s'), scd2_acknowledge('%1$s'), scd2_enable('%1$s', retention => '99 years') = '%2$s'::regclass AS same$$),
($$SELECT * FROM t$$),
($$SELECT id, v, n, twice, _scd2_start::date, _scd2_end::date FROM %2$s_history$$),
($$SELECT problem FROM scd2_check('%1$s')$$);

CREATE TABLE results (name text, n int, result text);
CREATE PROCEDURE exercise(name text, history text, options text) LANGUAGE plpgsql AS $$
DECLARE
	step record;
	row record;
	rows text[];
BEGIN
	CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v text, n amount,
		twice int GENERATED ALWAYS AS (n * 2) STORED, password text DEFAULT 'none');
	INSERT INTO t (v, n) VALUES ('a', 1), ('a', 2), ('a', 3);
	EXECUTE format($q$SELECT scd2_enable('t', start => '2024-01-01', omit => 'password', %s)$q$, options);
	TRUNCATE extract, feed, old;
	COMMIT;
	FOR step IN SELECT n, format(sql, name, history) AS sql FROM steps ORDER BY n LOOP
		rows := '{}';
		EXECUTE coalesce(substring(step.sql FROM '^(.*);'), 'SELECT');
		FOR row IN EXECUTE regexp_replace(step.sql, '^.*;', '') LOOP
			rows := rows || (SELECT string_agg(coalesce(value, ''), ',')
				FROM json_each_text(to_json(row)) WHERE key !~ '^_scd2_' OR step.sql ~ '_history');
		END LOOP;
		INSERT INTO results SELECT name, step.n, string_agg(r, ' | ' ORDER BY r COLLATE "C") FROM unnest(rows) r;
		COMMIT;
	END LOOP;
	EXECUTE format('SELECT scd2_disable(%L, drop_history => true)', name);
	DROP TABLE t;
END $$;

CALL exercise('app.t', 'app.t', $$layout => 'split'$$);
CALL exercise('t', 'history.t', $$destination => 'history'$$);
CALL exercise('history.t', 'history.t', $$destination => 'history', layout => 'split'$$);

SELECT n, result FROM results WHERE name = 'app.t' ORDER BY n;
SELECT a.name, n, a.result FROM results a JOIN results b USING (n)
WHERE b.name = 'app.t' AND a.result IS DISTINCT FROM b.result ORDER BY n, 1;

-- An omitted value that a load brings reaches the source alone.
CALL fresh('id int PRIMARY KEY, v text, n int, password text NOT NULL, added int NOT NULL DEFAULT 1',
	$$VALUES (1, 'a', 1, 'x')$$, $$omit => 'password', ignore => 'added', start => '2024-01-01'$$);
TRUNCATE feed;
INSERT INTO feed VALUES (2, 'b', 2, 'secret', 'insert', '2024-02-01');
SELECT status FROM scd2_apply('t', 'feed', 'at', 'op');
SELECT * FROM t ORDER BY id;
SELECT story();

-- A load fails whole if the source refuses or skips a row.
TRUNCATE feed;
INSERT INTO feed VALUES (2, 'c', -1, NULL, 'update', '2024-03-01');
ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0);
\set VERBOSITY terse
SELECT status FROM scd2_apply('t', 'feed', 'at', 'op');
ALTER TABLE t DROP CONSTRAINT positive;
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER skip BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION skip();
SELECT status FROM scd2_apply('t', 'feed', 'at', 'op');
SELECT scd2_erase('t', '{"id": 2}');
SELECT story();

-- Erasure reaches retired, dropped and generated columns, and needs no source.
CALL fresh('id int PRIMARY KEY, name text, phone text, fax text, shout text GENERATED ALWAYS AS (upper(name)) STORED',
	$$VALUES (1, 'ann', '+555', '556'), (2, 'bo', NULL, NULL)$$);
ALTER TABLE t ALTER phone TYPE int USING phone::int, DROP fax;
SELECT scd2_erase('t', '{"phone": "555"}', '{"name": "x", "phone": null, "fax": null}');
SELECT story();
CALL scd2_maintain('t');
DROP TABLE t;
SELECT scd2_erase('history.t', '{"name": "bo"}');
SELECT story();

DELETE FROM scd2_private.audit_log;
DROP SCHEMA history, app CASCADE;
