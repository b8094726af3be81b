-- The tables of the randomized run, and the log that is its oracle.
--
-- Each table has a key "id" and a value "val" that no other write has.  A plain
-- trigger logs each change while its row is locked, so the order of "seq" is the
-- order in which a key's writers committed.  Nothing in the log comes from scd2.

CREATE SEQUENCE ticks;

CREATE TABLE log (
  tbl text, id int,
  val bigint,  -- NULL for a delete
  seq bigint DEFAULT nextval('ticks'),
  xact bigint DEFAULT txid_current(),
  life int DEFAULT 0);  -- without a key, a row that is inserted again is another row
CREATE INDEX ON log (tbl, id, seq);

CREATE TABLE pruned (tbl text, versions bigint);
CREATE TABLE done (work text);

CREATE FUNCTION log_change() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  changed jsonb := coalesce(to_jsonb(NEW), to_jsonb(OLD));
BEGIN
  -- Keys from 1000 up belong to the feed, which logs its own events.
  IF (changed -> 'id')::int < 1000 THEN
    INSERT INTO public.log (tbl, id, val, life)
    VALUES (TG_ARGV[0], (changed -> 'id')::int, (to_jsonb(NEW) -> 'val')::bigint,
            coalesce((changed -> 'life')::int, 0));
  END IF;
  RETURN NULL;
END $$;

-- Every transaction takes its tables in the order of "n", and their keys in
-- order, so that plain tables would never deadlock.
CREATE TABLE subjects (n serial, tbl text, options text, schema text DEFAULT 'public');
INSERT INTO subjects (tbl, options) VALUES
  ('inline', $$actor => true$$),
  ('split', $$layout => 'split', deleted_column => true$$),
  ('switching', $$layout => 'inline'$$),
  ('parted', $$layout => 'split'$$),
  ('keyless', $$key => ''$$),
  ('dated', $$updated_at => 'at'$$),
  ('soft', $$mode => 'soft_delete'$$),
  ('source', $$destination => 'history'$$);
UPDATE subjects SET schema = 'history' WHERE tbl = 'source';

SELECT format('CREATE TABLE %I (id int PRIMARY KEY, val bigint, at timestamptz) %s', tbl,
              CASE tbl WHEN 'parted' THEN 'PARTITION BY HASH (id)' END),
       format('CREATE TRIGGER log AFTER INSERT OR UPDATE OR DELETE ON %I
               FOR EACH ROW EXECUTE FUNCTION log_change(%1$L)', tbl)
  FROM subjects ORDER BY n \gexec
ALTER TABLE keyless ADD life serial;
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);

SELECT format('SELECT scd2_enable(%L, %s)', tbl, options) FROM subjects ORDER BY n \gexec
