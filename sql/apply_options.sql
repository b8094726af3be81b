-- scd2_apply under each of a table's settings, and beside users' own objects.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
CREATE SCHEMA apply_options;
SET search_path = apply_options, public;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-01-01' + (n - 1) * interval '1 day';

-- Send the rows of a query, which has the columns "at" and "op".
CREATE FUNCTION send(tbl regclass, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    counts text;
BEGIN
    EXECUTE 'CREATE TEMP VIEW batch AS ' || query;
    counts := scd2_apply(tbl, 'batch', 'at', 'op');
    DROP VIEW batch;
    RETURN counts;
END
$$;

-- Generated and identity columns, domains, type modifiers, dropped columns.
CREATE DOMAIN code AS varchar(3) NOT NULL;
CREATE TABLE items (
    gone int,
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    code code,
    price numeric(6, 2),
    gross numeric GENERATED ALWAYS AS (price * 2) STORED,
    doc json,
    serial int GENERATED ALWAYS AS IDENTITY (START 100),
    note text DEFAULT 'none');
ALTER TABLE items DROP COLUMN gone;
SELECT scd2_enable('items', ignore => 'serial, note');
CREATE TABLE item_feed (id int, code text, price numeric, doc text, op text, at timestamptz);
INSERT INTO item_feed VALUES
    (1, 'abc', 1.5,   '{"a": 1}', 'i', day(1)),
    (1, 'abc', 1.501, '{"a": 1}', 'u', day(2)),
    (1, 'abc', 2,     '{"a": 1}', 'u', day(3)),
    (2, NULL,  NULL,  NULL,       'd', day(3));
SELECT * FROM scd2_apply('items', 'item_feed', 'at', 'op');
SELECT id, code, price, gross, doc, serial IS NOT NULL AS has_serial, note,
       _scd2_start::date FROM items ORDER BY _scd2_start;

-- Columns that the feed lacks keep their values.
UPDATE items SET note = 'mine';
SELECT send('items', $$SELECT 1 id, 'abd' code, 3 price, NULL doc, 'u' op, day(4) at$$);
SELECT code, gross, note FROM items ORDER BY _scd2_start;

-- Nothing is cut short, and an identity does not change.
SELECT send('items', $$SELECT 1 id, 'abcd' code, 3 price, NULL doc, 'u' op, day(5) at$$);
SELECT send('items', $$SELECT 1 id, 'abd' code, 3 price, NULL doc, 7 serial, 'u' op, day(5) at$$);

-- A table's updated_at column is the default time, and follows its version.
CREATE TABLE orders (id int PRIMARY KEY, state text, memo text, changed timestamptz);
SELECT scd2_enable('orders', updated_at => 'changed', track => 'state');
CREATE TABLE order_log (id int, state text, memo text, changed timestamptz);
INSERT INTO order_log VALUES (1, 'new', 'a', day(1)), (1, 'new', 'c', day(5));
SELECT * FROM scd2_apply('orders', 'order_log');
SELECT state, memo, changed::date, _scd2_start::date FROM orders;
INSERT INTO order_log VALUES (1, 'held', 'b', day(3));
SELECT * FROM scd2_apply('orders', 'order_log');
SELECT state, memo, changed::date, _scd2_start::date FROM orders ORDER BY _scd2_start;

-- The actor is the feed's, else the session's.
CREATE TABLE notes (id int PRIMARY KEY, body text);
SELECT scd2_enable('notes', actor => true, deleted_column => true, prefix => '_h');
SET scd2.actor = 'loader';
SELECT send('notes', $$SELECT 1 id, 'a' body, 'i' op, day(1) at
                       UNION ALL SELECT 1, NULL, 'd', day(5)$$);
SELECT send('notes', $$SELECT 1 id, 'b' body, 'ann' _h_opened_by, 'u' op, day(3) at$$);
RESET scd2.actor;
SELECT body, _h_deleted, _h_opened_by, _h_closed_by FROM notes ORDER BY _h_start;

-- Without a key, the feed names rows, and their versions are numbered in order.
CREATE TABLE lines (body text);
SELECT scd2_enable('lines');
SELECT send('lines', $$SELECT 'c' body, 'i' op, day(5) at$$);
SELECT send('lines', $$SELECT 'x' _scd2_id, 'c' body, 'u' op, day(5) at
                       UNION ALL SELECT 'x', 'b', 'u', day(3)
                       UNION ALL SELECT 'y', 'c', 'i', day(5)$$);
SELECT send('lines', $$SELECT 'x' _scd2_id, 'a' body, 'i' op, day(1) at$$);
UPDATE lines SET body = 'd' WHERE _scd2_id = 'x';
SELECT _scd2_id, _scd2_index, body FROM lines ORDER BY 1, _scd2_start;

-- Soft-delete mode keeps the last state, whenever it arrives.
CREATE TABLE users (id int PRIMARY KEY, name text);
SELECT scd2_enable('users', mode => 'soft_delete');
SELECT send('users', $$SELECT 1 id, 'c' AS name, 'u' op, day(3) at$$);
SELECT send('users', $$SELECT 1 id, 'a' AS name, 'i' op, day(1) at$$);
SELECT send('users', $$SELECT 1 id, 'd' AS name, 'u' op, day(4) at$$);
SELECT send('users', $$SELECT 1 id, 'd' op, day(5) at$$);
SELECT id, name, _scd2_deleted, _scd2_start::date, _scd2_end::date FROM users;
SELECT send('users', $$SELECT 1 id, 'e' AS name, 'i' op, day(7) at$$);
SELECT id, name, _scd2_deleted, _scd2_start::date FROM users;

-- Partitions, a composite key, and names that need quotes.
CREATE TABLE "Visit s" ("Site" text, "select" int, n int, PRIMARY KEY ("Site", "select"))
PARTITION BY LIST ("Site");
CREATE TABLE visits_a (n int, "select" int NOT NULL, "Site" text NOT NULL);
ALTER TABLE "Visit s" ATTACH PARTITION visits_a FOR VALUES IN ('a');
CREATE TABLE visits_b PARTITION OF "Visit s" DEFAULT;
SELECT scd2_enable('"Visit s"');
SELECT send('"Visit s"', $$SELECT s "Site", 1 "select", d / 4 n, 'u' op, day(d) at
                           FROM unnest('{a,b}'::text[]) s, unnest('{3,5}'::int[]) d$$);
SELECT send('"Visit s"', $$SELECT 'a' "Site", 1 "select", 1 n, 'u' op, day(4) at
                           UNION ALL SELECT 'b', 1, NULL, 'd', day(6)$$);
SELECT "Site", n, _scd2_start::date, _scd2_end::date FROM "Visit s_history" ORDER BY 1, 3;

-- Large values move between the heaps whole.
CREATE TABLE blobs (id int PRIMARY KEY, body text);
SELECT scd2_enable('blobs');
CREATE TABLE blob_feed AS
SELECT 1 AS id, string_agg(md5(d || '.' || i), '') AS body, 'u' AS op, day(d) AS at
FROM generate_series(1, 3) d, generate_series(1, 500) i GROUP BY d;
SELECT send('blobs', $$SELECT * FROM blob_feed WHERE at = day(1)$$);
SELECT send('blobs', $$SELECT * FROM blob_feed WHERE at = day(3)$$);
SELECT send('blobs', $$SELECT * FROM blob_feed$$);
SELECT count(*) FROM blobs b JOIN blob_feed f ON f.body = b.body AND f.at = b._scd2_start;

-- Users' triggers see real changes to active rows, under the caller's
-- search_path.  They do not hear of a start that moves.
CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE,
                   label text UNIQUE);
CREATE TABLE heard (what text);
CREATE FUNCTION hear() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO heard VALUES (TG_OP || ' ' || coalesce(NEW.id, OLD.id));
    RETURN CASE WHEN NEW.label = 'veto' THEN NULL ELSE coalesce(NEW, OLD) END;
END
$$;
CREATE TRIGGER hear BEFORE INSERT OR UPDATE OR DELETE ON tree
FOR EACH ROW EXECUTE FUNCTION hear();
SELECT scd2_enable('tree', layout => 'split');
SELECT send('tree', $$SELECT 1 id, 2 parent, 'leaf' AS label, 'i' op, day(5) at
                      UNION ALL SELECT 2, NULL, 'root', 'i', day(5)
                      UNION ALL SELECT 3, NULL, 'old', 'i', day(5)$$);
SELECT send('tree', $$SELECT 2 id, NULL parent, 'root' AS label, 'i' op, day(1) at$$);
SELECT send('tree', $$SELECT 4 id, NULL parent, 'old' AS label, 'i' op, day(6) at
                      UNION ALL SELECT 3, NULL, NULL, 'd', day(6)$$);
TABLE heard;

-- A row that a trigger refuses fails the load.  A cascade is recorded.
SELECT send('tree', $$SELECT 4 id, NULL parent, 'veto' AS label, 'u' op, day(7) at$$);
SELECT send('tree', $$SELECT 2 id, 'd' op, day(8) at$$);
SELECT id, label, _scd2_start::date,
       CASE WHEN _scd2_end < day(30) THEN _scd2_end::date END AS dated_end, _scd2_active
FROM tree_history ORDER BY id, _scd2_start;

-- A deferred check is not lost when its row's start or index moves.
CREATE TABLE links (id int PRIMARY KEY, target int REFERENCES tree INITIALLY DEFERRED);
CREATE TABLE loose (target int REFERENCES tree INITIALLY DEFERRED);
SELECT scd2_enable('links'), scd2_enable('loose');
BEGIN;
INSERT INTO links VALUES (1, 99);
SELECT send('links', $$SELECT 1 id, 99 target, 'i' op, day(1) at$$);
COMMIT;
SELECT send('loose', $$SELECT 'x' _scd2_id, 4 target, 'i' op, day(1) at
                       UNION ALL SELECT 'x', 99, 'u', day(2)$$);
SELECT send('loose', $$SELECT 'x' _scd2_id, NULL target, 'i' op, day(1) at
                       UNION ALL SELECT 'x', '4', 'u', day(2)$$);
SELECT _scd2_index, target FROM loose ORDER BY _scd2_start;

-- Pruned history stays pruned, and what was remembered of it goes.
CREATE TABLE aged (id int PRIMARY KEY, n int);
SELECT scd2_enable('aged');
CREATE TABLE aged_feed AS
SELECT 1 AS id, d / 2 AS n, 'u' AS op, day(d) AS at FROM generate_series(2, 9) d;
SELECT * FROM scd2_apply('aged', 'aged_feed', 'at', 'op');
SELECT scd2_prune('aged', day(6));
SELECT _scd2_feed_at::date FROM aged_scd2_feed ORDER BY 1;
SELECT * FROM scd2_apply('aged', 'aged_feed', 'at', 'op');
SELECT n, _scd2_start::date FROM aged ORDER BY 2;

-- An erased key is neither remembered nor brought back.
SELECT scd2_erase('aged', '{"id": 1}');
SELECT count(*) FROM aged_scd2_feed;
INSERT INTO aged_feed VALUES (2, 0, 'i', day(20));
SELECT * FROM scd2_apply('aged', 'aged_feed', 'at', 'op');
SELECT id FROM aged;

-- However many changes are skipped, the log lists a thousand.
CREATE TABLE crowd (id int PRIMARY KEY, n int);
SELECT scd2_enable('crowd');
CREATE TABLE crowd_feed AS SELECT id, 0 AS n, day(1) AS at FROM generate_series(1, 1200) id;
SELECT inserted FROM scd2_apply('crowd', 'crowd_feed', 'at', on_conflict => NULL, on_error => NULL);
UPDATE crowd_feed SET n = 1;
SELECT skipped FROM scd2_apply('crowd', 'crowd_feed', 'at', on_conflict => 'skip');
SELECT message, count(*), count(key) AS keys FROM scd2_audit_warning
WHERE schema = 'apply_options' AND "table" = 'crowd' GROUP BY message ORDER BY 2;

-- Fivetran's soft deletes are not taken for updates.
CREATE TABLE flagged AS SELECT 1 AS id, 0 AS n, day(2) AS _fivetran_synced, true AS _fivetran_deleted;
SELECT deleted FROM scd2_apply('crowd', 'flagged', '_fivetran_synced');
SELECT deleted FROM scd2_apply('crowd', 'flagged', '_fivetran_synced', '_fivetran_deleted');

-- A source cannot change the table's shape while it is being read.
CREATE FUNCTION retype() RETURNS int LANGUAGE plpgsql AS
$$ BEGIN ALTER TABLE crowd ALTER n TYPE text; RETURN 0; END $$;
CREATE VIEW meddling AS SELECT 2 AS id, retype() AS n, day(3) AS at;
SELECT updated FROM scd2_apply('crowd', 'meddling', 'at');

SELECT tbl, problem FROM scd2_check() WHERE tbl::text NOT LIKE '%.%';

SET client_min_messages = error;
DROP SCHEMA apply_options CASCADE;
