-- Feeds as other tools send them.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
CREATE SCHEMA apply_feeds;
SET search_path = apply_feeds, public;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';

CREATE TABLE t (id int PRIMARY KEY, plan text, mrr int DEFAULT 0);
SELECT scd2_enable('t');

-- Apply rows, given as VALUES with these column names, which include "at".
-- Returns the counts, then each version as values@first day-day of its end.
CREATE FUNCTION send(columns text, rows text, options text = '', tbl text = 't')
RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TEMP VIEW batch (%s) AS VALUES %s', columns, rows);
    RETURN QUERY EXECUTE format('SELECT scd2_apply(%L, ''batch'', ''at'' %s)::text', tbl, options);
    DROP VIEW batch;
    RETURN QUERY EXECUTE format($q$
        SELECT string_agg(format('%%s@%%s-%%s', c, to_char(h._scd2_start, 'FMDD'),
                                 CASE WHEN NOT h._scd2_active THEN to_char(h._scd2_end, 'FMDD') END),
                          ' ' ORDER BY h._scd2_start)
        FROM %1$s_history h, jsonb_populate_record(NULL::%1$s_current, to_jsonb(h)) c
        GROUP BY h.id ORDER BY h.id$q$, tbl);
END
$$;
\pset tuples_only on
\pset format unaligned

-- Debezium's placeholder is never stored by oversight.
BEGIN;
SELECT send('id, plan, mrr, at', $$(1, 'long', 1, day(1))$$);
SAVEPOINT s;
SELECT send('id, plan, mrr, at', $$(1, '__debezium_unavailable_value', 2, day(5))$$);
ROLLBACK TO s;
SELECT send('id, plan, mrr, at', $$(1, '__debezium_unavailable_value', 2, day(5))$$,
            $$, unchanged => '__debezium_unavailable_value'$$);

-- The value comes from the version before, also once a late change is in place.
SELECT send('id, plan, mrr, at', $$(1, 'longer', 1, day(3))$$);
SELECT send('id, at, op', $$(1, day(4), 'd')$$, $$, 'op'$$);

-- With nothing before it, it is unknown for the time being.
SELECT send('id, plan, mrr, at', $$(2, '?', '?', day(5))$$, $$, unchanged => '?'$$);
SELECT send('id, plan, mrr, at', $$(2, 'first', 7, day(1))$$);
ROLLBACK;

-- It may stand for JSON, an array or bytes; in text, only for itself.
CREATE TABLE docs (id int PRIMARY KEY, j jsonb, tags text[], raw bytea, note text);
SELECT scd2_enable('docs');
SELECT send('id, j, tags, raw, note, at',
            $$(1, '{"a": 1}', '{x}', '\x01', 'n', day(1)), (1, '?', '["?"]', '?', '"?"', day(2))$$,
            $$, unchanged => '?'$$, 'docs');
SELECT send('id, j, tags, raw, note, at',
            $$(1, jsonb '"?"', ARRAY['?'], bytea '?', NULL, day(3))$$, $$, unchanged => '?'$$, 'docs');

-- Partial rows.  A NULL is a value.
SELECT send('id, mrr, at', $$(1, 5, day(3))$$);
BEGIN;
SELECT send('id, mrr, at', $$(1, 5, day(3)), (1, NULL, day(6))$$, ', partial => true');
SELECT send('id, plan, at', $$(1, 'a', day(1)), (1, 'b', day(4))$$, ', partial => true');

-- Two feeds can each bring some columns of one change.
SELECT send('id, plan, at', $$(1, 'c', day(6))$$, ', partial => true');
SAVEPOINT s;
SELECT send('id, plan, at', $$(1, 'd', day(6))$$, ', partial => true');
ROLLBACK TO s;

-- What is kept follows a renamed column.
ALTER TABLE t RENAME plan TO tier;
SELECT send('id, tier, mrr, at', $$(1, 'z', 1, day(2))$$);
ROLLBACK;

-- A column with nothing to keep is still checked against its domain.
CREATE DOMAIN code AS text NOT NULL;
CREATE TABLE coded (id int PRIMARY KEY, code code);
SELECT scd2_enable('coded');
SELECT send('id, at', $$(1, day(1))$$, ', partial => true', 'coded');

-- A delete marker is not dropped by oversight, and may be of several types.
SELECT send('id, plan, mrr, at, __deleted', $$(1, 'a', 1, day(1), 'true')$$);
SELECT send('id, plan, mrr, at, _change_type', $$(1, 'a', 1, day(1), 'delete')$$);
SELECT send('id, plan, mrr, at, "_AB_CDC_DELETED_AT"', $$(1, 'a', 1, day(1), day(1))$$);
SELECT send('id, plan, mrr, at, op_type, is_deleted', $$(1, 'a', 1, day(1), 'sale', true)$$);
BEGIN;
SELECT send('id, plan, mrr, at, is_deleted', $$(1, 'a', 1, day(1), false)$$);
ROLLBACK;
BEGIN;
SELECT send('id, plan, mrr, at, __deleted',
            $$(1, 'a', 1, day(1), 'false'), (1, 'b', 1, day(2), NULL), (1, NULL, NULL, day(3), 'True'),
              (2, 'a', 1, day(1), 'f'), (2, NULL, NULL, day(3), 't')$$, $$, '__deleted'$$);
SELECT send('id, plan, mrr, at, is_deleted', $$(3, 'a', 1, day(1), 0), (3, 'a', 1, day(2), 1)$$,
            $$, 'is_deleted'$$);
ROLLBACK;
BEGIN;
SET LOCAL DateStyle = 'SQL, DMY';
SELECT send('id, plan, mrr, at, gone', $$(1, 'a', 1, day(1), NULL), (1, 'a', 1, day(9), day(4))$$,
            $$, 'gone'$$);
SELECT send('id, plan, mrr, at, _ab_cdc_deleted_at',
            $$(2, 'a', 1, day(1), NULL), (2, NULL, NULL, NULL, '2024-01-05T00:00:00Z')$$,
            $$, '_ab_cdc_deleted_at'$$);
ROLLBACK;
SELECT send('id, plan, mrr, at, op', $$(1, 'a', 1, day(1), NULL)$$, $$, 'op'$$);

-- Before-images are skipped.
BEGIN;
SELECT send('id, plan, mrr, at, _change_type',
            $$(1, 'a', 1, day(1), 'insert'), (1, 'a', 1, day(2), 'update_preimage'),
              (1, 'b', 1, day(2), 'update_postimage')$$, $$, '_change_type'$$);

-- A truncate ends every key, also one that is heard of later.
SELECT send('id, plan, mrr, at, op, n',
            $$(2, 'x', 1, day(1), 'c', 1), (2, 'y', 1, day(7), 'c', 30),
              (3, 'before', 1, day(5), 'c', 19), (NULL, NULL, NULL, day(5), 't', 20),
              (4, 'after', 1, day(5), 'c', 21)$$, $$, 'op', 'n'$$);
SELECT send('id, plan, mrr, at', $$(5, 'late', 1, day(3))$$);
SELECT send('id, at, op, n', $$(NULL, day(5), 'TRUNCATE', 20)$$, $$, 'op', 'n'$$);
SELECT scd2_prune('t', day(5));
SELECT count(*) FROM t_scd2_truncates;
SELECT send('id, at, op', $$(NULL, day(4), 't')$$, $$, 'op'$$);
SELECT scd2_disable('t');
SELECT to_regclass('t_scd2_truncates') IS NULL;
ROLLBACK;

-- Where the clock disagrees with the log, the time wins with a warning.
\set early '(1, ''a'', 1, day(5), 1)'
\set late '(1, ''b'', 1, day(3), 2)'
BEGIN;
SELECT send('id, plan, mrr, at, n', :'early' || ',' || :'late', $$, order_column => 'n'$$);
SELECT send('id, plan, mrr, at, n', :'early' || ',' || :'late', $$, order_column => 'n'$$);
ROLLBACK;
BEGIN;
SELECT send('id, plan, mrr, at, n', :'late', $$, order_column => 'n'$$);
SELECT send('id, plan, mrr, at, n', :'early', $$, order_column => 'n'$$);
ROLLBACK;

-- Or the order wins: in one batch, in two, replayed, and arriving backwards.
\set trust ', order_column => ''n'', trust => ''order'''
BEGIN;
SELECT send('id, plan, mrr, at, n', :'late' || ',' || :'early', :'trust');
SELECT plan, _scd2_start FROM t ORDER BY 2;
ROLLBACK;
BEGIN;
SELECT send('id, plan, mrr, at, n', :'early', :'trust');
SELECT send('id, plan, mrr, at, n', :'late', :'trust');
SELECT send('id, plan, mrr, at, n', :'late' || ',' || :'early' || ',' || :'late', :'trust');
ROLLBACK;
BEGIN;
SELECT send('id, plan, mrr, at, n', :'late', :'trust');
SELECT send('id, plan, mrr, at, n', :'early', :'trust');
ROLLBACK;
SELECT send('id, plan, mrr, at, n', :'early', $$, trust => 'order'$$);
SELECT send('id, plan, mrr, at, n', :'early', $$, trust => 'nobody'$$);

-- A position in several columns, across batches.
BEGIN;
SELECT send('id, plan, mrr, at, file, pos',
            $$(1, 'old', 1, day(1), 'mysql-bin.000009', 9223372036854775807),
              (1, 'new', 1, day(1), 'mysql-bin.000010', 4)$$, $$, order_column => 'file, pos'$$);
SELECT send('id, plan, mrr, at, file, pos', $$(1, 'newer', 1, day(1), 'mysql-bin.000010', 20)$$,
            $$, order_column => ARRAY['file', 'pos']$$);
SELECT send('id, plan, mrr, at, lsn, n',
            $$(2, 'new', 1, day(1), '1/0', 0), (2, 'old', 1, day(1), '0/FFFFFFFF', 1)$$,
            $$, order_column => '{lsn, n}'$$);
ROLLBACK;
SELECT send('id, plan, mrr, at, a, b', $$(1, 'a', 1, day(1), 1, -1)$$, $$, order_column => 'a, b'$$);
SELECT send('id, plan, mrr, at, a, b', $$(1, 'a', 1, day(1), 1.5, 1)$$, $$, order_column => 'a, b'$$);
SELECT send('id, plan, mrr, at, a, b', $$(1, 'a', 1, day(1), 1, NULL::int)$$, $$, order_column => 'a, b'$$);
SELECT send('id, plan, mrr, at, a', $$(1, 'a', 1, day(1), 'first')$$, $$, order_column => 'a'$$);
SELECT send('id, plan, mrr, at, a', $$(1, 'a', 1, day(1), 1)$$, $$, order_column => 'a, c'$$);

-- Times without a zone are in the load's zone, or the table's.
BEGIN;
SELECT send('id, plan, mrr, at', $$(1, 'a', 1, timestamp '2024-01-01 10:00')$$,
            $$, time_zone => 'Asia/Tokyo'$$);
SELECT scd2_enable('t', time_zone => 'America/New_York');
SELECT send('id, plan, mrr, at', $$(1, 'b', 1, '2024-01-01 10:00')$$);
CREATE TABLE older AS
SELECT 1 AS id, 'z' AS plan, 1 AS mrr, timestamp '2023-01-01' AS since, timestamp '2023-02-01' AS until;
SELECT scd2_import('t', 'older', NULL, 'since', 'until', time_zone => 'Europe/Paris');
SELECT plan, _scd2_start FROM t ORDER BY 2;
ROLLBACK;

-- An import does not take the record of a delete for a version.
CREATE TABLE snapshot (id int, plan text, mrr int, dbt_valid_from timestamptz,
                       dbt_valid_to timestamptz, dbt_removed text);
INSERT INTO snapshot VALUES (1, 'a', 1, day(1), day(2), 'False'), (1, 'a', 1, day(2), NULL, 'True');
SELECT scd2_import('t', 'snapshot');
SELECT scd2_import('t', 'snapshot', deleted_column => 'plan');
SELECT scd2_import('t', 'snapshot', deleted_column => 'gone');
SELECT scd2_import('t', 'snapshot', deleted_column => 'dbt_removed');
SELECT plan, _scd2_start::date, _scd2_end::date FROM t;

SELECT tbl, problem FROM scd2_check() WHERE tbl::text NOT LIKE '%.%';

SET client_min_messages = error;
DROP SCHEMA apply_feeds CASCADE;
