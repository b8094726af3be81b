-- A column that is dropped, or loses detail, takes nothing from active rows' past.
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA act;
SET search_path = act, public;

CREATE PROCEDURE fresh(options text = '') LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
	DROP TABLE IF EXISTS t CASCADE;
	CREATE TABLE t (id int PRIMARY KEY, plan text, mrr numeric, at timestamptz DEFAULT '2020-01-01');
	INSERT INTO t VALUES (1, 'gold', 1.75), (2, NULL, 3);
	EXECUTE format('SELECT scd2_enable(''t'', start => ''2020-01-01'' %s)', options);
END $$;

-- The closed versions, and whether an active one follows on from each.
CREATE FUNCTION closed() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
	RETURN QUERY SELECT concat_ws(' ',
		jsonb_strip_nulls(to_jsonb(a) - '{at,_scd2_start,_scd2_end,_scd2_active,_scd2_synced}'::text[]),
		CASE WHEN a._scd2_end > '2021-01-01' THEN 'until now' ELSE 'until ' || a._scd2_end END,
		(SELECT 'then active' FROM t_history h WHERE h.id = a.id AND h._scd2_start = a._scd2_end AND h._scd2_active))
	FROM t_scd2_archive a ORDER BY id, _scd2_start;
	RETURN QUERY SELECT problem FROM scd2_check();
END $$;

-- Only a row that would lose a value gets a version.
CALL fresh();
ALTER TABLE t DROP plan;
SELECT closed();
CALL fresh(', layout => ''split''');
ALTER TABLE t ALTER mrr TYPE int;
SELECT closed();
CALL fresh();
ALTER TABLE t ALTER mrr TYPE float8 USING random(), DROP plan;
SELECT id, plan_retired_1, mrr, mrr_retired_1 FROM t_scd2_archive ORDER BY id;
CALL fresh();
CREATE DOMAIN word AS text;
ALTER TABLE t ALTER plan TYPE word;
SET client_min_messages = warning;
DROP DOMAIN word CASCADE;
RESET client_min_messages;
SELECT closed();

-- Nothing is written for a change that loses nothing, or for a column whose
-- changes make no version.
CALL fresh(', ignore => ''plan''');
SELECT xmin AS written FROM t WHERE id = 1 \gset
ALTER TABLE t DROP plan;
SELECT xmin = :'written' FROM t WHERE id = 1;
ALTER TABLE t ALTER id TYPE bigint, ALTER mrr TYPE text;
SELECT closed();
CALL fresh(', mode => ''soft_delete''');
ALTER TABLE t DROP plan;
SELECT closed();

-- A change and its undoing, in the same transaction, do not join the two again.
CALL fresh();
BEGIN;
ALTER TABLE t DROP plan;
UPDATE t SET mrr = mrr + 1;
UPDATE t SET mrr = mrr - 1;
DELETE FROM t WHERE id = 1;
INSERT INTO t (id, mrr) VALUES (1, 1.75);
COMMIT;
SELECT closed();

-- A value that was never committed is not history, and a failed command leaves
-- no version.
CALL fresh();
BEGIN;
UPDATE t SET plan = 'brief';
ALTER TABLE t DROP plan;
COMMIT;
SELECT closed();
CALL fresh();
ALTER TABLE t DROP plan, ADD CHECK (mrr > 9);
SELECT closed();

-- Where changes come with their own dates, those on the way must still fit in.
CALL fresh(', updated_at => ''at''');
ALTER TABLE t DROP plan;
UPDATE t SET mrr = 5, at = '2020-06-01' WHERE id = 1;
SELECT closed();
CALL fresh();
CREATE TABLE feed AS SELECT 2 AS id, NULL::text AS plan, 4::numeric AS mrr,
	timestamptz '2020-01-01' AS at, timestamptz '2020-02-01' AS sent;
SELECT status FROM scd2_apply('t', 'feed', 'sent');
ALTER TABLE t DROP plan;
ALTER TABLE feed DROP plan;
UPDATE feed SET id = 1, sent = '2020-03-01';
SELECT status FROM scd2_apply('t', 'feed', 'sent');
SELECT closed();
SELECT mrr FROM t_current WHERE id = 1;

-- A row type that loses an attribute takes it from every version, so those
-- keep their values as text: in place, in a destination, and by CASCADE.
SET client_min_messages = error;
DROP TABLE t CASCADE;
CREATE DOMAIN flag AS boolean;
CREATE TYPE pair AS (x int, y text, z flag);
CREATE TABLE shape (w int, h int);
CREATE TABLE t (id int PRIMARY KEY, p pair[], s shape);
INSERT INTO t VALUES (1, ARRAY['(1,a,t)'::pair], NULL), (2, NULL, '(3,4)');
CREATE TABLE src (id int PRIMARY KEY, p pair);
INSERT INTO src VALUES (1, '(1,a,t)');
SELECT scd2_enable('t', start => '2020-01-01'), scd2_enable('src', destination => 'act_past');
ALTER TYPE pair DROP ATTRIBUTE y;
ALTER TABLE shape DROP h;
SELECT closed();
DROP DOMAIN flag CASCADE;
UPDATE src SET p.x = 2;
SELECT p, p_retired_1, p_retired_2 FROM act_past.src_scd2_archive ORDER BY _scd2_start;
SELECT count(*) FROM scd2_check();
DROP TABLE src;
DROP SCHEMA act_past CASCADE;

-- Partitions may have their columns in another order; a key can be converted.
SET client_min_messages = error;
DROP TABLE t CASCADE;
CREATE TABLE t (id int, part int, mrr numeric, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
CREATE TABLE t1 (mrr numeric, part int NOT NULL, id int NOT NULL);
ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1);
CREATE TABLE t2 PARTITION OF t DEFAULT;
INSERT INTO t VALUES (1, 1, 1.5), (2, 2, 2.5), (3, 2, 3);
SELECT scd2_enable('t', start => '2020-01-01');
ALTER TABLE t ALTER mrr TYPE int USING floor(mrr);
SELECT closed();
ALTER TABLE t ALTER id TYPE text USING 'k' || id;
SELECT count(*), count(id_retired_1), (SELECT count(*) FROM scd2_check()) FROM t_scd2_archive;

DROP SCHEMA act CASCADE;
