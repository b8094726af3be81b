-- Questions that history cannot answer, and bad input.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';
SET client_min_messages = warning;
CREATE SCHEMA read_limits;
SET search_path = read_limits, public;

CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 0), (2, 0), (3, 0);
CREATE TABLE u (LIKE t INCLUDING ALL);
INSERT INTO u VALUES (1, 0);
SELECT scd2_enable('t', start => '2025-01-01'), scd2_enable('u', start => '2025-01-01');
BEGIN;
SELECT FROM scd2_set_time('2025-02-01');
UPDATE t SET v = 1 WHERE id = 1;
SELECT FROM scd2_set_time('2025-03-01');
UPDATE t SET v = 2 WHERE id = 2;
SELECT FROM scd2_set_time('2025-04-01');
UPDATE t SET v = 3 WHERE id = 1;
DELETE FROM t WHERE id = 3;
COMMIT;

-- Before the beginning: one warning a statement and table.
SELECT count(*) FROM as_of(NULL::t, '2024-12-31');
\set VERBOSITY terse
SET max_parallel_workers_per_gather = 0;
SELECT count(*) FROM generate_series(timestamptz '2024-12-01', '2025-01-01', '1 day') at,
                     as_of(NULL::t, at), t_as_of(at) again;
RESET max_parallel_workers_per_gather;

-- Also for a fact that, being too early, finds nothing in an outer join.
CREATE TABLE facts AS SELECT 1 AS id, timestamptz '2024-01-01' AS at;
ANALYZE facts;
SELECT v FROM facts f LEFT JOIN as_of(NULL::t, f.at) USING (id);
SELECT v FROM facts f LEFT JOIN scd2_between(NULL::t, f.at, '2024-06-01') USING (id);
SELECT v FROM facts f LEFT JOIN t_as_of(f.at) USING (id);
SELECT v FROM facts f LEFT JOIN t_as_of(f.at, f.id) ON true;

SELECT (SELECT count(*) FROM as_of('t', '2024-01-01')), (SELECT count(*) FROM as_of('u', '2024-01-01'));
SELECT count(*) FROM transitions(NULL::t, '2024-01-01');
SELECT count(*) FROM scd2_between(NULL::t, '2024-01-01');
SELECT count(*) FROM scd2_diff(NULL::t, '2025-01-01', '2024-01-01');
SELECT count(*) FROM scd2_series(NULL::t, '2024-12-01', '2025-02-01', '1 month');
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT count(*) FROM as_of(NULL::t, '2024-12-31');
COMMIT;

-- None of these asks for more than is known.
SELECT count(*) FROM as_of(NULL::t, '2025-01-01');
SELECT count(*) FROM as_of(NULL::t, NULL);
SELECT count(*) FROM transitions(NULL::t);
SELECT count(*) FROM scd2_between(NULL::t);
SELECT count(*) FROM scd2_series(NULL::t, '2024-12-15', '2025-01-15', '1 month');

-- After pruning, a survivor is no insert, and an existing plan learns to warn.
PREPARE february AS SELECT count(*) FROM as_of(NULL::t, '2025-02-15');
EXECUTE february;
SELECT scd2_prune('t', '2025-03-01');
\set VERBOSITY default
EXECUTE february;
\set VERBOSITY terse
SELECT id, v FROM as_of(NULL::t, '2025-03-01') ORDER BY id;
SELECT changed_at, operation, (old_row).id, held_for FROM transitions(NULL::t);
SELECT * FROM transitions('t', 'v');
SELECT count(*) FROM transitions(NULL::t, '2025-03-01');
SELECT count(*) FROM transitions(NULL::t, '2025-03-01 00:00:00.000001');
\set VERBOSITY default

-- A soft_delete table knows only the present.
CREATE TABLE soft (id int PRIMARY KEY);
SELECT scd2_enable('soft', mode => 'soft_delete');
INSERT INTO soft VALUES (1);
SELECT count(*) FROM as_of(NULL::soft, now());
SELECT count(*) FROM current_view('soft');
SELECT count(*) FROM as_of(NULL::soft, now() - interval '1 day');
SELECT operation FROM transitions(NULL::soft);

-- The check itself never fails.
CREATE TABLE plain (id int PRIMARY KEY);
SELECT bool_and(scd2_note_instant(tbl, at))
FROM unnest('{plain,plain_pkey,t_history,t_scd2_archive,0,4000000000,NULL}'::regclass[]) tbl,
     unnest('{-infinity,infinity,NULL}'::timestamptz[]) at;

-- Things that are not history-mode tables.
CREATE DOMAIN wrapped AS t;
SELECT * FROM as_of(NULL::date, now());
SELECT * FROM as_of(NULL::wrapped, now());
SELECT as_of(ROW(1), now());
SELECT * FROM transitions('t'::regclass, now());
\set VERBOSITY terse
SELECT * FROM as_of(NULL::plain, now());
SELECT * FROM as_of(NULL::t_history, now());
SELECT * FROM current_view(NULL::t_scd2_archive);
SELECT * FROM transitions(NULL::plain);
SELECT * FROM current_view('plain');
SELECT * FROM current_view('missing');
SELECT * FROM current_view('');
SELECT * FROM current_view(NULL);
SELECT * FROM current_view(NULL::regclass);
SELECT * FROM current_view('plain_pkey');
SELECT * FROM current_view(4000000000::regclass);

-- Other arguments.
SELECT * FROM transitions('t', 'missing');
SELECT * FROM transitions('t', 'ctid');
SELECT * FROM transitions('t', '_scd2_end');
SELECT * FROM scd2_diff(NULL::t, NULL);
SELECT count(*) FROM transitions(NULL::t, 'infinity', '-infinity');
SELECT count(*) FROM transitions('t', 'v', 'infinity', 'infinity');
SELECT count(*) FROM scd2_between(NULL::t, '10000-01-01', 'infinity');
SELECT operation, count(*) FROM scd2_diff(NULL::t, '-infinity', 'infinity') GROUP BY 1;

SET client_min_messages = error;
DROP SCHEMA read_limits CASCADE;
