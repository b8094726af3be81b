-- Feeds, imports, corrections, undo and restore on a table with a destination.
-- Each takes either name, and writes active rows to the source.
\i sql/layouts/destination_setup.sql
SET client_min_messages = warning;

CREATE DOMAIN amount AS int CHECK (VALUE >= 0);
CREATE TABLE t (gone int, id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, plan text,
                mrr amount NOT NULL DEFAULT 1, yearly int GENERATED ALWAYS AS (mrr * 12) STORED,
                note text DEFAULT 'none', secret text DEFAULT 'new');
SELECT scd2_enable('t', destination => 'history', ignore => 'note', omit => 'secret');
ALTER TABLE t DROP gone;

-- The source's defaults and generated columns hold for closed versions too.
CREATE VIEW plans (id, plan, secret, at) AS
VALUES (1, 'a', 's', date '2024-01-02'), (1, 'b', 's', '2024-01-04');
SELECT scd2_apply('t', 'plans', 'at', partial => true);
CREATE VIEW full_rows (id, plan, mrr, at) AS
VALUES (1, 'a', 5, date '2024-01-03'), (2, 'x', 2, '2024-01-03');
SELECT scd2_apply('history.t', 'full_rows', 'at');
CREATE VIEW older (id, plan, mrr, since, until) AS VALUES (1, 'z', 3, date '2024-01-01', date '2024-01-02');
SELECT scd2_import('t', 'older', NULL, 'since', 'until');
SELECT story();
TABLE t ORDER BY id;

SELECT scd2_correct('t', '{"id": 1}', '{"mrr": 6}', since => '2024-01-03');
SELECT scd2_correct('history.t', '{"plan": "b"}', '{"_scd2_start": "2024-01-05"}');
SELECT scd2_correct('t', '{"id": 2}', absent => true, since => '2024-01-09');
SELECT scd2_correct('t', '{"id": 1}', '{"yearly": 0}');
\set VERBOSITY terse
SELECT scd2_correct('t', '{"id": 1}', '{"mrr": -1}');
\set VERBOSITY default
SELECT story();
TABLE t ORDER BY id;

BEGIN;
SELECT now() AS mistake \gset
UPDATE t SET mrr = 0;
INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (3, 'y');
COMMIT;
SELECT * FROM scd2_undo(:'mistake', '{t, history.t}', dry_run => true);
SELECT * FROM scd2_undo(:'mistake');
TABLE t ORDER BY id;

SELECT * FROM scd2_restore('t', '2024-01-03', dry_run => true);
SELECT * FROM scd2_restore('t', '2024-01-03');
TABLE t ORDER BY id;
SELECT * FROM scd2_restore('history.t', '2024-01-01');
SELECT story();
TABLE t ORDER BY id;

-- What the source would not take is refused, not left in the destination alone.
CREATE TABLE u (id int PRIMARY KEY, plan text NOT NULL DEFAULT 'free', mrr int,
                n int GENERATED ALWAYS AS IDENTITY, made timestamptz DEFAULT now(), token serial);
INSERT INTO u VALUES (1, 'gold', 1);
SELECT scd2_enable('u', destination => 'history', start => '2024-01-01', ignore => 'n, made, token');
CREATE VIEW no_plan (id, plan, mrr, at) AS VALUES (1, NULL, 2, date '2024-02-01');
CREATE VIEW renumbered (id, plan, mrr, n, at) AS VALUES (1, 'gold', 2, 7, date '2024-02-01');
\set VERBOSITY terse
SELECT scd2_correct('u', '{"id": 1}', '{"plan": null}');
SELECT scd2_erase('u', '{"id": 1}', replace => '{"plan": null}');
SELECT scd2_erase('u', '{"id": 1}', replace => '{"n": 7}');
SELECT scd2_apply('u', 'no_plan', 'at');
SELECT scd2_correct('u', '{"id": 1}', '{"n": 7}');
SELECT scd2_apply('u', 'renumbered', 'at');
\set VERBOSITY default

-- A new row gets every default, also beside an updated row that has those values.
CREATE VIEW mixed (id, plan, mrr, at) AS
VALUES (1, 'gold', 2, date '2024-02-01'), (2, 'team', 3, '2024-02-01');
SELECT scd2_apply('u', 'mixed', 'at');
SELECT id, plan, mrr, n, made IS NOT NULL AS made, token FROM u ORDER BY id;
SELECT * FROM scd2_check('u');

-- An edit never overwrites what the application wrote while recording was off.
ALTER TABLE u DISABLE TRIGGER ALL;
UPDATE u SET plan = 'unseen' WHERE id = 1;
DELETE FROM u WHERE id = 2;
INSERT INTO u VALUES (3, 'unseen', 1);
ALTER TABLE u ENABLE TRIGGER ALL;
CREATE VIEW third (id, plan, mrr, at) AS VALUES (3, 'old', 2, date '2024-02-01');
SELECT scd2_correct('u', '{"id": 1}', '{"mrr": 9}');
\set VERBOSITY terse
SELECT scd2_correct('u', '{"id": 2}', '{"mrr": 9}');
SELECT scd2_apply('u', 'third', 'at');
SELECT scd2_undo('2024-02-01', '{u}');
\set VERBOSITY default
SELECT scd2_repair('u');
SELECT scd2_correct('u', '{}', '{"mrr": 9}');
SELECT id, plan, mrr FROM u ORDER BY id;

-- Nor does it stop short of the source.
SET session_replication_role = replica;
SELECT scd2_erase('u', '{"id": 1}');
RESET session_replication_role;
SELECT * FROM scd2_check('u');

SET client_min_messages = error;
DROP SCHEMA app, history CASCADE;
