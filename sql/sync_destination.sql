-- scd2_sync() of a table with a destination, by either name.
CREATE SCHEMA shop;
SET search_path = shop, public;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

CREATE TABLE t (id int PRIMARY KEY, plan text, secret text, gone int, origin text DEFAULT 'sync',
                loud text GENERATED ALWAYS AS (upper(plan)) STORED);
SELECT scd2_enable('t', destination => 'shop_past', omit => 'secret', ignore => 'origin');
ALTER TABLE t DROP gone;
CREATE TABLE src (id int, plan text, secret text, loud text);
INSERT INTO src VALUES (1, 'a', 's', 'wrong'), (2, 'a', 's', 'wrong');
CREATE TABLE writes (operation text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
AS $$BEGIN INSERT INTO shop.writes VALUES (TG_OP); RETURN NULL; END$$;
CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note();

-- Rows go to the source, and a repeat writes nothing, omitted columns included.
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-01');
SELECT * FROM scd2_sync('shop_past.t', 'src', at => '2024-01-02');
SELECT * FROM t ORDER BY id;
TABLE writes;

ALTER TABLE src ADD seats int;
UPDATE src SET plan = 'c', seats = 3 WHERE id = 1;
UPDATE src SET secret = 'new' WHERE id = 2;
SELECT * FROM scd2_sync('shop_past.t', 'src', at => '2024-01-05');
SELECT * FROM t ORDER BY id;

-- Both names share one log, so an extract is late by either.
UPDATE src SET plan = 'b';
\set VERBOSITY terse
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-03');
\set VERBOSITY default
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-03', restate => true);

-- Correcting the last extract changes the source's rows.
DELETE FROM src WHERE id = 2;
UPDATE src SET plan = 'd';
SELECT * FROM scd2_sync('t', 'src', at => '2024-01-05', restate => true);
SELECT * FROM t ORDER BY id;
SELECT id, plan, loud, seats, _scd2_start::date, _scd2_end::date FROM shop_past.t ORDER BY 1, 5;
SELECT DISTINCT schema, "table" FROM scd2_audit WHERE schema LIKE 'shop%';

SELECT scd2_sync('shop_past.t', 't');
SELECT * FROM scd2_check();
SET client_min_messages = error;
DROP SCHEMA shop, shop_past CASCADE;
