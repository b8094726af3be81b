-- A key that ignores case.  :destination is the argument of scd2_enable(), and
-- :history the schema that has the history.
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';

CREATE TABLE t (name varchar(9) PRIMARY KEY, n int);
CREATE UNIQUE INDEX caseless_name ON t (name COLLATE caseless);
SELECT scd2_enable('t', deleted_column => true, destination => :destination);
CREATE VIEW versions AS
SELECT name, n, _scd2_deleted AS deleted, to_char(_scd2_start, 'FMDD') AS since,
       CASE WHEN _scd2_end < day(31) THEN to_char(_scd2_end, 'FMDD') END AS until
FROM :history.t_history WHERE _scd2_start < day(31) ORDER BY lower(name), _scd2_start;

-- Loads take another spelling for an update.
CREATE TABLE feed (name text, n int, op text, at timestamptz);
INSERT INTO feed VALUES ('ANN', 1, 'i', day(3)), ('bob', 1, 'i', day(3)), ('BOB', NULL, 'd', day(9));
SELECT * FROM scd2_apply('t', 'feed', 'at', 'op');
INSERT INTO feed VALUES ('Ann', 2, 'u', day(5)), ('ann', 1, 'u', day(4)), ('Bob', NULL, 'd', day(7));
SELECT * FROM scd2_apply('t', 'feed', 'at', 'op');
CREATE TABLE older AS SELECT 'aNN' AS name, 0 AS n, day(1) AS since, NULL::timestamptz AS until;
SELECT * FROM scd2_import('t', 'older', NULL, 'since', 'until');
CREATE TABLE extract AS SELECT 'anN'::varchar(9) AS name, 3 AS n;
SELECT * FROM scd2_sync('t', 'extract', at => day(10));
INSERT INTO extract VALUES ('ANN', 4);
SELECT * FROM scd2_sync('t', 'extract', at => day(11));

-- So do ordinary statements, and a key cannot come back before it left.
BEGIN;
SELECT scd2_set_time(day(12));
UPDATE t SET name = 'Ann';
COMMIT;
BEGIN;
SELECT scd2_set_time(day(6));
INSERT INTO t VALUES ('BoB', 5);
ROLLBACK;
TABLE versions;
SELECT operation, count(*) FROM transitions(NULL::t) GROUP BY 1 ORDER BY 1;
SELECT active_rows, inserts, updates, deletes FROM scd2_usage('t');

-- And the functions that put things right.
SELECT * FROM scd2_undo(day(12), '{t}');
SELECT * FROM scd2_restore('t', day(4), match => '{"name": "ANN"}');
TABLE :history.t_current;
SELECT scd2_correct('t', '{"name": "ANN"}', '{"n": 9}', day(2), day(5));
TABLE versions;
SELECT count(*) FROM scd2_check('t');

-- An erased key stays out in every spelling.
SELECT scd2_erase('t', '{"name": "BOB"}');
SELECT skipped FROM scd2_apply('t', 'feed', 'at', 'op', on_conflict => 'skip');
SELECT scd2_unerase('t', '{"name": "BOB"}');
SELECT count(*) FROM :history.t_scd2_erased;
