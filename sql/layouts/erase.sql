CREATE TABLE t (id int PRIMARY KEY, email text, phone text, plan text, token text,
  shout text GENERATED ALWAYS AS (upper(email)) STORED);
SELECT scd2_enable('t', layout => :'layout', omit => 'token');
DO $$ BEGIN
  PERFORM scd2_set_time('2020-01-01');
  INSERT INTO t VALUES (1, 'ann@old', 'ann-phone', 'free', 'ann-token'), (2, 'bob@x', 'bob-phone', 'free', NULL),
    (3, 'ann@old', 'ann-phone', 'trial', NULL), (4, 'cy@x', 'cy-phone', 'free', NULL);
  PERFORM scd2_set_time('2020-02-01');
  UPDATE t SET email = 'ann@new' WHERE id = 1;
  UPDATE t SET plan = 'paid' WHERE id IN (2, 4);
  DELETE FROM t WHERE id = 3;
  ALTER TABLE t DROP COLUMN phone;
END $$;
CREATE TABLE versions AS SELECT * FROM t_history;
CREATE TABLE source AS SELECT id, email, plan, token FROM t_current;

-- Removal.  Key 1 matches only in a closed version, and key 3 is deleted.
BEGIN;
SELECT scd2_erase('t', '{"email": "ann@old"}') AS removed,
       (SELECT count(*) FROM versions WHERE id IN (1, 3)) AS expected;
SELECT traces('ann');
SELECT array(SELECT h::text FROM t_history h ORDER BY 1) =
       array(SELECT v::text FROM versions v WHERE id IN (2, 4) ORDER BY 1) AS others_untouched;
SELECT operation, status, rows_updated_or_inserted, message FROM scd2_audit ORDER BY id DESC LIMIT 1;
SELECT scd2_erase('t', '{"email": "ann@old"}') AS again;
SELECT * FROM scd2_check();
ROLLBACK;

-- A match reaches retired columns, by either name, and omitted ones.  All of
-- it must hold in one version.
BEGIN;
SELECT scd2_erase('t', '{"email": "ann@new", "plan": "trial"}');
SELECT scd2_erase('t', '{"phone": "bob-phone"}');
SELECT scd2_erase('t', '{"phone_retired_1": "cy-phone"}');
SELECT scd2_erase('t', '{"token": "ann-token"}');
SELECT id FROM t_history;
ROLLBACK;

-- Overwriting keeps every window and makes no version.  Generated columns
-- follow.  A retired column that was not named is pointed out.
SET client_min_messages = warning;
SELECT scd2_erase('t', '{"email": "ann@old"}', '{"email": "gone", "token": "none"}');
SELECT traces('ann');
SELECT scd2_erase('t', '{"email": "gone"}', '{"phone": null}');
SET client_min_messages = error;
SELECT traces('ann');
SELECT id, email, shout, plan, token, _scd2_start, _scd2_end FROM t_history ORDER BY id, _scd2_start;
SELECT id, phone_retired_1 FROM t_scd2_archive ORDER BY id;
SELECT message FROM scd2_audit ORDER BY id DESC LIMIT 1;

-- A later load brings back neither kind, and says so.
SELECT scd2_erase('t', '{"id": 2}');
SELECT inserted, updated, deleted, unchanged, skipped FROM scd2_sync('t', 'source');
CREATE TEMP TABLE feed AS SELECT id, email, plan, timestamptz '2021-01-01' AS at, 'insert' AS op
FROM source WHERE id < 4;
SELECT skipped FROM scd2_apply('t', 'feed', 'at', 'op');
CREATE TEMP TABLE past AS SELECT id, email, plan, at - interval '9 years' AS since, at - interval '8 years' AS until FROM feed;
SELECT imported, skipped FROM scd2_import('t', 'past', start_column => 'since', end_column => 'until');
DROP TABLE feed, past;
SELECT traces('ann'), traces('bob');
SELECT id, email FROM t_current ORDER BY id;

-- The owner can let a key back in.
SELECT scd2_unerase('t', '{"id": 2}') AS was_erased, scd2_unerase('t', '{"id": 4}') AS was_not;
SELECT inserted, updated, deleted, unchanged, skipped FROM scd2_sync('t', 'source');

-- Versions that this very transaction wrote
BEGIN;
UPDATE t SET email = 'cy@y' WHERE id = 4;
UPDATE t SET email = 'bob@y' WHERE id = 2;
SELECT scd2_erase('t', '{"id": 4}'), scd2_erase('t', '{"id": 2}', '{"email": null}');
COMMIT;
SELECT traces('cy@'), traces('bob');
SELECT * FROM scd2_check();

-- Dropping the table takes the record with it.
DROP TABLE t, versions, source CASCADE;
SELECT relname FROM pg_class WHERE relname LIKE 't\_scd2%';
