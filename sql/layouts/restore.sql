CREATE TABLE t (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  code text UNIQUE,
  boss int REFERENCES t,
  region text,
  pay int,
  doc json,
  yearly int GENERATED ALWAYS AS (pay * 12) STORED);
INSERT INTO t (code, boss, region, pay, doc) VALUES
  ('a', NULL, 'eu', 10, '{"x": 1}'), ('b', 1, 'eu', 20, NULL), ('c', 2, 'eu', 30, NULL),
  ('d', NULL, 'us', 40, NULL), ('e', NULL, 'us', NULL, '[]'), ('f', NULL, 'us', 60, NULL);
SELECT scd2_enable('t', layout => :'layout', start => '2020-01-01');
CREATE TABLE good AS SELECT id, code, boss, region, pay, doc::text, yearly FROM t_current;
CREATE VIEW wrong AS
  WITH now AS (SELECT id, code, boss, region, pay, doc::text, yearly FROM t_current)
  SELECT 'extra' AS is, * FROM (TABLE now EXCEPT TABLE good) a UNION ALL
  SELECT 'lost', * FROM (TABLE good EXCEPT TABLE now) b ORDER BY 2, 1;

-- The accident.  Undoing it needs an order: 7 holds the code of 1, 1 holds that
-- of 2, 4 refers to 7, and 3 refers to 2.  Row 6 is changed and changed back.
DELETE FROM t WHERE id IN (2, 3);
UPDATE t SET code = 'b', region = 'us', doc = '{"x":  1}' WHERE id = 1;
INSERT INTO t (code, region, pay) VALUES ('a', 'eu', 70);
UPDATE t SET pay = 0, boss = CASE id WHEN 4 THEN 7 END WHERE id IN (4, 5, 6);
UPDATE t SET pay = 60 WHERE id = 6;
CREATE TABLE before AS SELECT id, _scd2_start FROM t_history;

-- A dry run only counts.
BEGIN READ ONLY;
SELECT * FROM scd2_restore('t', '2021-01-01', dry_run => true);
COMMIT;
SELECT count(*) = (SELECT count(*) FROM before) AS unchanged FROM t_history;

-- Some rows: those that match now (7) or did then (1, 2, 3)
BEGIN;
SELECT * FROM scd2_restore('t', '2021-01-01', match => '{"region": "eu"}', dry_run => true);
UPDATE t SET boss = NULL WHERE id = 4;
SELECT * FROM scd2_restore('t', '2021-01-01', match => '{"region": "eu"}');
TABLE wrong;
ROLLBACK;

-- Some columns: no row comes or goes
BEGIN;
SELECT * FROM scd2_restore('t', '2021-01-01', columns => 'pay', dry_run => true);
SELECT * FROM scd2_restore('t', '2021-01-01', columns => 'pay');
SELECT id, boss, region, pay, yearly FROM t_current ORDER BY id;
ROLLBACK;

-- Both, and a match on NULL and on a type without equality
BEGIN;
SELECT * FROM scd2_restore('t', '2021-01-01', '{"pay": null, "region": "us"}', ARRAY['pay', 'boss']);
SELECT * FROM scd2_restore('t', '2021-01-01', '{"doc": {"x": 1}}', 'region, doc');
SELECT id, boss, region, pay, doc FROM t_current ORDER BY id;
ROLLBACK;

-- Everything; then nothing is left to do
SELECT * FROM scd2_restore('t', '2021-01-01');
TABLE wrong;
SELECT * FROM scd2_restore('t', '2021-01-01');
SELECT * FROM scd2_restore('t', 'infinity');

-- It made five new versions and took none away.
SELECT count(*) FILTER (WHERE b.id IS NULL) AS new, count(*) FILTER (WHERE h.id IS NULL) AS gone
FROM t_history h FULL JOIN before b USING (id, _scd2_start);

-- So it can be undone in its turn.
SELECT * FROM scd2_restore('t', (SELECT max(_scd2_start) FROM before), '{"id": 5}');
TABLE wrong;
SELECT * FROM scd2_check();
DROP TABLE t, good, before CASCADE;

-- Random damage, against copies kept by hand
CREATE TABLE t (a int, b text, v int, w int, PRIMARY KEY (a, b));
SELECT scd2_enable('t', layout => :'layout');
CREATE TABLE copies (day int, a int, b text, v int, w int);
SELECT FROM setseed(0.25);
CALL random_restores();
SELECT * FROM scd2_check();
DROP TABLE t, copies CASCADE;
