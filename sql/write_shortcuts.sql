-- The write path's short cuts give the answers that the long way would.
SET client_min_messages = error;
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- A bulk insert looks up only the keys that the archive may have.  Key 50 has
-- history, is the archive's greatest, and comes late in each statement.
CREATE FUNCTION try_key(type text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	load text := format('INSERT INTO k (id, part) SELECT n::text::%s, 1'
		' FROM generate_series(99, 10, -1) n', type);
BEGIN
	EXECUTE format('CREATE TABLE k (id %s, part int, PRIMARY KEY (id, part))', type);
	PERFORM scd2_enable('k'), scd2_set_time('2026-01-01');
	INSERT INTO k VALUES ('50', 1);
	PERFORM scd2_set_time('2026-01-03');
	DELETE FROM k;
	BEGIN
		PERFORM scd2_set_time('2026-01-02');
		EXECUTE load;
	EXCEPTION WHEN invalid_parameter_value THEN
		RETURN NEXT 'refused';
	END;
	PERFORM scd2_set_time('2026-01-04');
	EXECUTE load;
	RETURN QUERY SELECT count(*) || ' versions' FROM k;
	PERFORM scd2_disable('k', drop_history => true);
	DROP TABLE k;
END $$;
SELECT type, try_key(type)
FROM unnest(ARRAY['int', 'numeric', 'text', 'varchar(9)', 'name', 'bytea']) type;
DROP FUNCTION try_key;

-- What one statement learned of the archive is not believed by the next.
CREATE TABLE t (id int PRIMARY KEY, note text, v int);
SELECT scd2_enable('t');
BEGIN;
SELECT scd2_set_time('2026-01-01');
INSERT INTO t SELECT n, repeat('x', n % 200), 0 FROM generate_series(1, 2000) n;
SELECT scd2_set_time('2026-01-03');
DELETE FROM t WHERE id = 2000;
SELECT scd2_set_time('2026-01-02');
SAVEPOINT s;
INSERT INTO t SELECT generate_series(2020, 2000, -1);
ROLLBACK TO s;
COMMIT;

-- Rows are stamped in place, with and without NULLs before the system columns,
-- and formed anew where a system column was given as NULL.
BEGIN;
SELECT scd2_set_time('2026-01-05');
INSERT INTO t (id, note, v, _scd2_start, _scd2_active)
VALUES (3001, NULL, 1, '2000-01-01', false), (3002, 'abc', NULL, NULL, NULL),
	(3003, repeat('long', 100), 3, DEFAULT, DEFAULT)
RETURNING id, length(note), v, _scd2_start, _scd2_active;
SELECT scd2_set_time('2026-01-06');
DELETE FROM t WHERE id > 3000;
COMMIT;
SELECT id, length(note), v, _scd2_start, _scd2_end, _scd2_active
FROM t WHERE id > 3000 ORDER BY id;

-- The BRIN index is told of every start that widens a summary.  Each row gets
-- a start of its own, in no order, and is closed into a range already summarised.
CREATE TABLE b (id int PRIMARY KEY, since timestamptz, v int);
INSERT INTO b SELECT n, timestamptz '2020-01-01' + (n * 37 % 101) * interval '1 day', 0
FROM generate_series(1, 100) n;
SELECT scd2_enable('b', start_column => 'since');
UPDATE b SET v = 1 WHERE id = 1;
REINDEX INDEX b_scd2_archive__scd2_end_idx;
UPDATE b SET v = 1 WHERE id BETWEEN 2 AND 50;
SELECT min(since) AS first, max(since) AS last FROM b_scd2_archive \gset
BEGIN;
-- Leave the planner no other way.
SET LOCAL enable_seqscan = off;
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'b_scd2_archive_pkey'::regclass;
PREPARE extremes AS
SELECT id FROM b_scd2_archive WHERE _scd2_start <= :'first'
UNION ALL
SELECT id FROM b_scd2_archive WHERE _scd2_start >= :'last';
EXPLAIN (COSTS OFF) EXECUTE extremes;
EXECUTE extremes;
ROLLBACK;

-- An UPDATE that changes nothing leaves the system columns alone too: in a row
-- from before history began, in one from another transaction, and in our own.
CREATE TABLE idle (id int PRIMARY KEY, v text, seen int);
INSERT INTO idle VALUES (1, 'a', 0);
SELECT FROM scd2_enable('idle', ignore => 'seen');
INSERT INTO idle VALUES (2, 'a', 0);
CREATE TABLE outbox (id int);
CREATE FUNCTION post() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN INSERT INTO outbox VALUES (NEW.id); RETURN NULL; END';
CREATE TRIGGER post AFTER UPDATE ON idle
	FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION post();
SELECT FROM pg_sleep(0.001);
BEGIN;
INSERT INTO idle VALUES (3, 'a', 0);
UPDATE idle SET v = v;
UPDATE idle SET v = v;
SELECT count(*) FROM outbox;
UPDATE idle SET v = 'b';
COMMIT;
SELECT id, string_agg(v, ' ' ORDER BY _scd2_start) FROM idle GROUP BY id ORDER BY id;
SELECT max(_scd2_synced) AS synced FROM idle \gset
SELECT FROM pg_sleep(0.001);
UPDATE idle SET seen = 1;
SELECT count(*) FROM ONLY idle WHERE _scd2_synced > :'synced';

SELECT * FROM scd2_check();
DROP TABLE t, b, idle, outbox CASCADE;
DROP FUNCTION post;
