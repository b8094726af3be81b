-- What the clients of the randomized run do.  Each function draws from random(),
-- which its caller has seeded.

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text
RETURN choices[1 + floor(random() * cardinality(choices))];

-- One statement, or a few, on one key.
CREATE FUNCTION change_key(tbl text, id int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  upsert text := 'INSERT INTO %1$I (id, val) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET val = $2';
  update text := 'UPDATE %1$I SET val = $2 WHERE id = $1';
  delete text := 'DELETE FROM %1$I WHERE id = $1';
  negate text := 'UPDATE %1$I SET val = -val WHERE id = $1';
BEGIN
  EXECUTE format(pick(
    upsert, upsert, update, delete, delete,
    'UPDATE %1$I SET val = val WHERE id = $1',
    'SELECT FROM %1$I WHERE id = $1 FOR UPDATE; ' || update,
    'MERGE INTO %1$I t USING (SELECT) s ON t.id = $1 WHEN MATCHED THEN UPDATE SET val = $2',
    delete || ';' || upsert,
    upsert || ';' || delete,
    upsert || ';' || negate || ';' || negate), tbl)
  USING id, nextval('ticks');
END $$;

-- Change a key and change it back, which has to leave no version.
CREATE FUNCTION revert_key(tbl text, id int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('WITH gone AS (DELETE FROM %1$I WHERE id = $1 RETURNING id, val)
                  INSERT INTO %1$I (id, val) TABLE gone', tbl) USING id;
END $$;

-- A supplied time has to be later than the key's last, so writers take turns.
CREATE FUNCTION change_dated_key(key int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM turns WHERE id = key FOR UPDATE;
  UPDATE turns SET id = id WHERE id = key;
  IF random() < 0.3 THEN
    DELETE FROM dated WHERE id = key;
  ELSE
    EXECUTE $sql$
      INSERT INTO dated (id, val, at)
      SELECT $1, nextval('ticks'), interval '1 microsecond' + greatest(clock_timestamp(),
             max(CASE WHEN _scd2_active THEN _scd2_start ELSE _scd2_end END))
        FROM dated_history WHERE id = $1
      ON CONFLICT (id) DO UPDATE SET val = excluded.val, at = excluded.at $sql$ USING key;
  END IF;
EXCEPTION WHEN invalid_parameter_value THEN
  -- A snapshot from before a rewrite or a repack misses rows, and so gives too early a time.
  IF EXISTS (SELECT FROM pg_class WHERE relname IN ('dated', 'dated_scd2_archive')
                AND relfilenode <> pg_relation_filenode(oid)) THEN
    RAISE serialization_failure USING MESSAGE = 'could not serialize access due to a rewrite';
  END IF;
  RAISE;
END $$;
CREATE TABLE turns AS SELECT generate_series(1, 6) AS id;

-- Change a few keys of a few tables, and roll some of it back to a savepoint.
CREATE FUNCTION write() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  tbl text;
  id int;
BEGIN
  PERFORM set_config('scd2.stamp', pick('transaction', 'transaction', 'commit'), true);
  FOR tbl, id IN SELECT s.tbl, k FROM subjects s, generate_series(1, 6) k
                  WHERE random() + 0 * n * k < 0.1 ORDER BY n, k LOOP
    -- As an application's first read does, keep the table beyond the savepoint.
    EXECUTE format('SELECT FROM ONLY %I LIMIT 0', tbl);
    BEGIN
      IF tbl = 'dated' THEN
        PERFORM change_dated_key(id);
      ELSIF tbl <> 'keyless' AND random() < 0.1 THEN
        PERFORM revert_key(tbl, id);
      ELSE
        PERFORM change_key(tbl, id);
      END IF;
      IF random() < 0.1 THEN
        RAISE SQLSTATE 'UNDO0';
      END IF;
    EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    END;
  END LOOP;
END $$;

-- In one snapshot, each generated view or function shows what the log ends with.
CREATE FUNCTION read() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  subject subjects := (SELECT s FROM subjects s ORDER BY random() LIMIT 1);
  reader text := format(pick('%I.%I_current', $sql$%I.%I_as_of('infinity')$sql$,
                             '(SELECT * FROM %I.%I_history WHERE _scd2_active)'),
                        subject.schema, subject.tbl);
  found text;
  logged text;
BEGIN
  EXECUTE format($sql$
    SELECT (SELECT string_agg(id || ':' || val, ' ' ORDER BY id) FROM %s t WHERE id < 1000),
           (SELECT string_agg(k || ':' || val, ' ' ORDER BY k)
              FROM generate_series(1, 6) k,
                   LATERAL (SELECT val FROM log WHERE tbl = $1 AND id = k ORDER BY seq DESC LIMIT 1) l)
    $sql$, reader) INTO found, logged USING subject.tbl;
  IF found IS DISTINCT FROM logged THEN
    RAISE '% shows %, and the log %', reader, found, logged;
  END IF;
  INSERT INTO done VALUES ('read');
END $$;

-- Load a partial extract, or a feed's events in no order of time.
CREATE FUNCTION load() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  target text;
BEGIN
  CREATE TEMP TABLE IF NOT EXISTS extract (id int, val bigint, at timestamptz) ON COMMIT DELETE ROWS;
  CREATE TEMP TABLE IF NOT EXISTS feed (LIKE extract, spare int, spare_2 int, gone bool, happened timestamptz)
    ON COMMIT DELETE ROWS;
  IF random() < 0.5 THEN
    INSERT INTO extract SELECT k, nextval('ticks') FROM generate_series(1, 6) k WHERE random() < 0.5;
    INSERT INTO done
    SELECT 'sync' FROM scd2_sync(pick('inline', 'split', 'parted', 'soft'), 'extract',
                                 hard_deletes => 'ignore', on_schema_change => 'ignore')
     WHERE status = 'Ok';
  ELSE
    target := pick('inline', 'switching');
    WITH events AS (
      INSERT INTO log (tbl, id, val, seq, xact)
      SELECT target, 1000 + tick % 3, CASE WHEN random() < 0.8 THEN tick END,
             tick * 7919 % 1000000007 % 10000019, -tick
        FROM (SELECT nextval('ticks') FROM generate_series(1, 3)) t (tick)
      RETURNING *)
    INSERT INTO feed (id, val, gone, happened)
    SELECT id, val, val IS NULL, timestamptz '2020-01-01' + seq * interval '1 second' FROM events;
    INSERT INTO done SELECT 'apply' FROM scd2_apply(target, 'feed', 'happened', 'gone');
  END IF;
END $$;

-- The time is refused as one in the future if the clock has just been set back.
CREATE FUNCTION prune() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO pruned
  SELECT tbl, scd2_prune(tbl, now() - interval '1 second') FROM pick('parted', 'soft') tbl;
EXCEPTION WHEN invalid_parameter_value THEN
END $$;

-- One schema change, or a TRUNCATE.
CREATE FUNCTION alter_table(tbl text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  spare name := (SELECT attname FROM pg_attribute WHERE attrelid = tbl::regclass AND attname ~ '^spare');
  work text := pick('column', 'column', 'retype', 'index', 'truncate', 'layout');
BEGIN
  IF work = 'retype' THEN
    EXECUTE format('ALTER TABLE %I ALTER val TYPE %s', tbl, pick('numeric', 'bigint'));
  ELSIF work = 'index' THEN
    EXECUTE format('DROP INDEX IF EXISTS %1$I_val; CREATE INDEX %1$I_val ON %1$I (val)', tbl);
  ELSIF work = 'layout' AND tbl = 'switching' THEN
    PERFORM scd2_enable(tbl, layout => pick('split', 'inline'));
  ELSIF work = 'truncate' AND tbl = 'split' THEN
    LOCK split;
    INSERT INTO log SELECT 'split', id FROM split;
    TRUNCATE split;
  ELSIF spare IS NULL THEN
    EXECUTE format('ALTER TABLE %I ADD spare int', tbl);
  ELSIF spare = 'spare' THEN
    EXECUTE format('ALTER TABLE %I RENAME spare TO spare_2', tbl);
  ELSE
    EXECUTE format('ALTER TABLE %I DROP spare_2', tbl);
  END IF;
  INSERT INTO done VALUES ('alter');
END $$;
