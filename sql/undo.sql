-- scd2_undo: reverting one transaction.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
CREATE SCHEMA undo;
SET search_path = undo, public;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-03-01' + (n - 1) * interval '1 day';

-- Run statements as one transaction on a day.
CREATE PROCEDURE on_day(n int, statements text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM scd2_set_time(day(n));
    EXECUTE statements;
    PERFORM scd2_set_time(NULL);
END
$$;

-- The two tables refer to each other.
CREATE TABLE teams (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text UNIQUE,
                    boss int, label text GENERATED ALWAYS AS (upper(name)) STORED);
CREATE TABLE staff (id int PRIMARY KEY, team int NOT NULL REFERENCES teams ON DELETE CASCADE,
                    pay int, title text, seen int, secret text DEFAULT 'new');
ALTER TABLE teams ADD FOREIGN KEY (boss) REFERENCES staff;
SELECT scd2_enable('teams', layout => 'split'),
       scd2_enable('staff', ignore => 'seen', omit => 'secret');
CREATE VIEW state AS
SELECT t.id AS team, t.label, t.boss, s.id, s.pay, s.title, s.seen, s.secret
FROM teams t LEFT JOIN staff_current s ON s.team = t.id ORDER BY 1, 4;

CALL on_day(1, $$
    INSERT INTO teams (name) VALUES ('red'), ('blue');
    INSERT INTO staff VALUES (1, 1, 10, 'a', 0, 's1'), (2, 2, 20, 'b', 0, 's2'), (3, 2, 30, 'c', 0, 's3');
    UPDATE teams SET boss = id $$);
TABLE state;

-- A cascade, a unique value that is taken over, and a row that moves.
CALL on_day(2, $$
    DELETE FROM teams WHERE name = 'red';
    INSERT INTO teams (name) VALUES ('red');
    UPDATE staff SET team = 3, pay = 0, seen = 1 WHERE id = 3;
    UPDATE staff SET pay = 0, seen = 1 WHERE id = 2;
    INSERT INTO staff VALUES (4, 3, 40, 'd') $$);
CALL on_day(3, $$UPDATE staff SET title = 'later', seen = 2 WHERE id = 2$$);

BEGIN READ ONLY;
SELECT * FROM scd2_undo(day(2), dry_run => true);
SELECT * FROM scd2_undo(day(2));
ROLLBACK;

-- Later changes to other columns stay, and the mistake stays in history.
SELECT * FROM scd2_undo(day(2));
TABLE state;
SELECT pay, title FROM staff_history WHERE id = 2 ORDER BY _scd2_start;
SELECT "table", operation, message FROM scd2_audit WHERE schema = 'undo' ORDER BY id;

-- An undo is a transaction too.  It is a later change, and can itself be undone.
SELECT * FROM scd2_undo(day(2));
SELECT * FROM scd2_undo((SELECT _scd2_start FROM teams WHERE name = 'red'));
TABLE state;

-- If a later change touched the same value, nothing changes.  It makes no
-- difference that the value has been set back since.
CREATE TABLE items (id int PRIMARY KEY, a int, b int);
SELECT scd2_enable('items');
CALL on_day(10, $$INSERT INTO items SELECT i, 0, 0 FROM generate_series(1, 20) i$$);
CALL on_day(11, $$UPDATE items SET a = 1 WHERE id <= 4; DELETE FROM items WHERE id IN (5, 6);
                  INSERT INTO items VALUES (21, 0, 0), (22, 0, 0)$$);
CALL on_day(12, $$UPDATE items SET a = 2 WHERE id IN (1, 2); UPDATE items SET b = 2 WHERE id IN (4, 21);
                  DELETE FROM items WHERE id = 3; INSERT INTO items VALUES (5, 0, 0)$$);
CALL on_day(13, $$UPDATE items SET a = 1 WHERE id = 2$$);
SELECT * FROM scd2_undo(day(11));
CALL on_day(14, $$UPDATE items SET b = 5$$);
SELECT * FROM scd2_undo(day(10), dry_run => true);

-- Only the columns that change are set, and a skipped row fails the undo.
CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER veto BEFORE UPDATE OF b ON items FOR EACH ROW EXECUTE FUNCTION veto();
SELECT * FROM scd2_undo(day(14));
SELECT * FROM scd2_undo(day(13));

-- A cascade must not take along what is not being undone.
CREATE TABLE orders (id int PRIMARY KEY);
CREATE TABLE notes (id int PRIMARY KEY, of int REFERENCES orders ON DELETE SET NULL);
CREATE TABLE plain (of int REFERENCES orders ON DELETE CASCADE);
SELECT scd2_enable('orders'), scd2_enable('notes');
CALL on_day(20, $$INSERT INTO orders VALUES (1); INSERT INTO notes VALUES (1, 1)$$);
CALL on_day(21, $$INSERT INTO notes VALUES (2, 1); INSERT INTO plain VALUES (1)$$);
SELECT * FROM scd2_undo(day(20));
DELETE FROM notes WHERE id = 2;
SELECT * FROM scd2_undo(day(20));
DELETE FROM plain;
SELECT * FROM scd2_undo(day(20), '{orders}');
SELECT * FROM scd2_undo(day(20), '{orders, notes, items, orders}');

-- Partitions, odd names, no key, updated_at, and a column that was dropped since.
CREATE TABLE "Visit s" ("Site" text, "select" int, n json, gone int, PRIMARY KEY ("Site", "select"))
PARTITION BY LIST ("Site");
CREATE TABLE visits_a PARTITION OF "Visit s" FOR VALUES IN ('a');
CREATE TABLE visits_b PARTITION OF "Visit s" DEFAULT;
CREATE TABLE lines (body text);
CREATE TABLE dated (id int PRIMARY KEY, n int, changed timestamptz);
SELECT scd2_enable('"Visit s"'), scd2_enable('lines'), scd2_enable('dated', updated_at => 'changed');
CALL on_day(25, $$INSERT INTO "Visit s" VALUES ('a', 1, '1', 0), ('a', 2, NULL, 0);
                  INSERT INTO lines VALUES ('x'), ('y'); INSERT INTO dated VALUES (1, 1, day(25))$$);
CALL on_day(26, $$UPDATE "Visit s" SET "Site" = 'b' WHERE "select" = 1;
                  UPDATE "Visit s" SET n = '2' WHERE "select" = 2;
                  UPDATE lines SET body = 'z' WHERE body = 'x'; DELETE FROM lines WHERE body = 'y';
                  UPDATE dated SET n = 2, changed = day(26)$$);
ALTER TABLE "Visit s" DROP gone;
SELECT * FROM scd2_undo(day(26));
SELECT "Site", "select", n FROM "Visit s" ORDER BY 2;
SELECT body FROM lines_current ORDER BY 1;
SELECT n, changed::date, _scd2_start > day(27) AS starts_now FROM ONLY dated;

-- What history does not show cannot be undone.
SELECT * FROM scd2_undo(day(27));
SELECT * FROM scd2_undo(NULL);
SELECT * FROM scd2_undo('-infinity');
SELECT * FROM scd2_undo(day(26), '{NULL}');
SELECT * FROM scd2_undo(day(26), '{plain}');
CREATE TABLE loaded AS SELECT 1 AS id;
CREATE TABLE users (id int PRIMARY KEY);
SELECT scd2_enable('loaded', start => day(28)), scd2_enable('users', mode => 'soft_delete');
SELECT * FROM scd2_undo(day(28));
SELECT * FROM scd2_undo(day(28), '{users}');
SELECT scd2_prune('dated', day(26));
SELECT * FROM scd2_undo(day(25));

-- The caller must own what the transaction changed.
CREATE ROLE regress_undoer;
GRANT USAGE ON SCHEMA undo TO regress_undoer;
CREATE TABLE mine (id int PRIMARY KEY);
CREATE TABLE theirs (id int PRIMARY KEY);
SELECT scd2_enable('mine'), scd2_enable('theirs');
CALL on_day(30, $$INSERT INTO mine VALUES (1); INSERT INTO theirs VALUES (1)$$);
ALTER TABLE mine OWNER TO regress_undoer;
GRANT ALL ON theirs TO regress_undoer;
SET ROLE regress_undoer;
SELECT * FROM scd2_undo(day(30));
SELECT * FROM scd2_undo(day(30), '{mine}');
RESET ROLE;

SELECT tbl, problem FROM scd2_check() WHERE tbl::text NOT LIKE '%.%';

SET client_min_messages = error;
DROP SCHEMA undo CASCADE;
DROP ROLE regress_undoer;
