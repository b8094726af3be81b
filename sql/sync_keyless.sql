-- scd2_sync() without a key, and random loads checked against their sources.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA bag;
SET search_path = bag, public;

-- Identical rows stay distinct, whatever their types.
CREATE TABLE src (item text, doc json);
INSERT INTO src VALUES ('tea', '{}'), ('tea', '{}'), ('jam', '[]'), (NULL, NULL), (NULL, NULL);
SELECT * FROM scd2_sync('t', 'src', dry_run => true);
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-01');
SELECT count(DISTINCT _scd2_id), min(_scd2_index), max(_scd2_index) FROM t;
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-01 06:00');

-- A changed row is a delete and an insert.  The copy that came last goes first.
INSERT INTO src VALUES ('tea', '{}');
UPDATE src SET doc = '[1]' WHERE item = 'jam';
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-02');
DELETE FROM src WHERE ctid = (SELECT min(ctid) FROM src WHERE item = 'tea');
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-03');
SELECT item, doc, _scd2_start::date, _scd2_end::date FROM t ORDER BY item, _scd2_start;

-- A row keeps its identity through an UPDATE, and a load that agrees with it.
UPDATE t SET item = 'honey' WHERE item = 'jam';
UPDATE src SET item = 'honey' WHERE item = 'jam';
SELECT * FROM scd2_sync('t', 'src');
SELECT item, _scd2_index FROM t
WHERE _scd2_id = (SELECT _scd2_id FROM t WHERE item = 'honey') ORDER BY 2;

-- A partial extract adds only the copies that the table lacks.
CREATE VIEW teas AS SELECT 'tea' AS item, '{}'::json AS doc FROM generate_series(1, 3);
SELECT * FROM scd2_sync('t', 'teas', hard_deletes => 'ignore');

-- A new column that is NULL changes no row.  An ignored one is written in place.
ALTER TABLE src ADD COLUMN seen int;
SELECT * FROM scd2_sync('t', 'src');
SELECT scd2_enable('t', ignore => 'seen');
UPDATE src SET seen = 1;
SELECT * FROM scd2_sync('t', 'src');
SELECT seen, count(*) FROM t_current GROUP BY 1;
SELECT * FROM scd2_sync('t', 'src', check_columns => 'item');

SELECT * FROM scd2_sync('t', 'src', key => 'item');
CREATE VIEW dated AS SELECT item, now() AS u FROM src;
SELECT * FROM scd2_sync('t2', 'dated', updated_at => 'u');

-- After each of 30 random loads, with a key and without, the counts are those
-- of plain SQL; at the end, as_of() gives back every extract.
SELECT setseed(0.25);
CREATE TABLE extracts AS
SELECT day, a, b, nullif(floor(random() * 3), 0)::int AS v
FROM generate_series(1, 30) day, generate_series(1, 4) a, generate_series(1, 5) b
WHERE random() + 0 * (day + a + b) < 0.7;
CREATE TABLE keyed_src (a int, b int, v int);
CREATE VIEW bag_src AS SELECT a, v FROM keyed_src;
CREATE FUNCTION load(d int, OUT keyed_ok boolean, OUT bag_ok boolean) LANGUAGE plpgsql AS $$
DECLARE
    t timestamptz := timestamptz '2024-01-01' + d * interval '1 day';
BEGIN
    DELETE FROM keyed_src;
    INSERT INTO keyed_src SELECT a, b, v FROM extracts WHERE day = d;
    SELECT (s.inserted, s.updated, s.deleted, s.unchanged) = (e.i, e.u, e.x, e.same) INTO keyed_ok
    FROM scd2_sync('keyed', 'keyed_src', key => 'b, a', at => t) s,
         (SELECT count(*) FILTER (WHERE o.day IS NULL) AS i,
                 count(*) FILTER (WHERE o.day < n.day AND o.v IS DISTINCT FROM n.v) AS u,
                 count(*) FILTER (WHERE n.day IS NULL) AS x,
                 count(*) FILTER (WHERE o.day < n.day AND o.v IS NOT DISTINCT FROM n.v) AS same
          FROM (SELECT * FROM extracts WHERE day = d - 1) o
          FULL JOIN (SELECT * FROM extracts WHERE day = d) n USING (a, b)) e;
    SELECT s.inserted = (SELECT count(*) FROM (TABLE bag_src EXCEPT ALL
                                               SELECT a, v FROM extracts WHERE day = d - 1) i)
       AND s.deleted = (SELECT count(*) FROM (SELECT a, v FROM extracts WHERE day = d - 1
                                              EXCEPT ALL TABLE bag_src) x) INTO bag_ok
    FROM scd2_sync('bagged', 'bag_src', at => t) s;
END $$;
SELECT keyed_ok, bag_ok, count(*) FROM generate_series(1, 30) d, load(d) GROUP BY 1, 2;

CREATE VIEW days AS
SELECT d, timestamptz '2024-01-01' + d * interval '1 day' AS t FROM generate_series(1, 30) d;
SELECT (SELECT array_agg((d, a, b, v) ORDER BY d, a, b) FROM days, keyed_as_of(t))
     = (SELECT array_agg((day, a, b, v) ORDER BY day, a, b) FROM extracts) AS keyed_ok,
       (SELECT array_agg((d, a, v) ORDER BY d, a, v) FROM days, bagged_as_of(t))
     = (SELECT array_agg((day, a, v) ORDER BY day, a, v) FROM extracts) AS bag_ok;

SELECT * FROM scd2_check();
SELECT count(scd2_enable(t::regclass, protect => false)) FROM unnest('{t,keyed,bagged}'::text[]) t;
SET client_min_messages = error;
DROP SCHEMA bag CASCADE;
