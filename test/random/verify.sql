-- Print each way in which history differs from the log.  Transactions up to the
-- variable "steady" ran before the clock was first stepped.

-- Each transaction's last word on a key, where it differs from the one before.
CREATE TEMP TABLE expected AS
SELECT tbl, id, life, val, seq, xact
  FROM (SELECT *, lag(val) OVER (PARTITION BY tbl, id, life ORDER BY seq) AS before
          FROM (SELECT DISTINCT ON (tbl, id, life, xact) * FROM log ORDER BY tbl, id, life, xact, seq DESC) l) l
 WHERE val IS DISTINCT FROM before;

CREATE TEMP TABLE versions (tbl text, id int, life int, val bigint, since timestamptz, until timestamptz);
SELECT format('INSERT INTO versions SELECT %L, id, %s, val, _scd2_start, _scd2_end FROM %I.%I_history',
              tbl, CASE tbl WHEN 'keyless' THEN 'life' ELSE '0' END, schema, tbl)
  FROM subjects \gexec

-- The same from history: a version is a value, and an end that none follows is a delete.
CREATE TEMP TABLE recorded AS
SELECT tbl, id, life, val, since AS at FROM versions
UNION ALL
SELECT tbl, id, life, NULL, until
  FROM (SELECT *, lead(since, 1, '9999-12-31') OVER (PARTITION BY tbl, id, life ORDER BY since) AS next
          FROM versions) v
 WHERE until < next;

-- Counted from each key's latest, since pruning takes the earliest.
CREATE TEMP TABLE pairs AS
SELECT tbl, id, life, age, e.val AS expected, r.val AS recorded, seq, xact, at
  FROM (SELECT *, row_number() OVER (PARTITION BY tbl, id, life ORDER BY seq DESC) AS age FROM expected) e
  FULL JOIN (SELECT *, row_number() OVER (PARTITION BY tbl, id, life ORDER BY at DESC) AS age FROM recorded) r
 USING (tbl, id, life, age);

-- A soft-deleted row has its last values, which the deleting transaction may have set.
SELECT 'false', * FROM pairs p
 WHERE at IS NOT NULL AND (seq IS NULL OR expected IS DISTINCT FROM recorded)
   AND NOT (tbl = 'soft' AND age = 2 AND EXISTS (
        SELECT FROM log l WHERE (l.tbl, l.id, l.val) = (p.tbl, p.id, recorded) AND l.seq > p.seq))
 ORDER BY tbl, id, life, age LIMIT 5;

-- Soft-delete mode keeps only a key's last value, and its delete.
SELECT 'lost', tbl, count(*) FROM pairs
 WHERE at IS NULL AND expected IS NOT NULL AND (tbl <> 'soft' OR age = 1)
 GROUP BY tbl
HAVING count(*) <> (SELECT coalesce(sum(versions), 0) FROM pruned p WHERE p.tbl = pairs.tbl AND p.tbl <> 'soft');

SELECT 'not pruned', tbl FROM pruned p WHERE tbl <> 'soft' GROUP BY tbl
HAVING sum(versions) > 0 AND NOT EXISTS (SELECT FROM pairs WHERE tbl = p.tbl AND at IS NULL);

SELECT 'kept', id FROM versions WHERE tbl = 'soft' GROUP BY id HAVING count(*) > 1;

SELECT 'overlap', *
  FROM (SELECT *, lead(since) OVER (PARTITION BY tbl, id, life ORDER BY since) AS next FROM versions) v
 WHERE until <= since OR until > next LIMIT 5;

SELECT 'two instants', xact, array_agg(DISTINCT at) FROM pairs
 WHERE xact BETWEEN 0 AND :steady AND at IS NOT NULL AND tbl NOT IN ('dated', 'soft')
 GROUP BY xact HAVING count(DISTINCT at) > 1 LIMIT 5;

SELECT 'misdated event', * FROM pairs
 WHERE id >= 1000 AND at <> timestamptz '2020-01-01' + seq * interval '1 second' LIMIT 5;

SELECT 'check', * FROM scd2_check();
