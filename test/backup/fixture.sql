-- Everything that a backup has to carry: histories in place in the schema app,
-- and those of shop in their destination, shop_past.

SET client_min_messages = error;
CREATE SCHEMA app AUTHORIZATION keeper;
CREATE SCHEMA shop AUTHORIZATION keeper;
CREATE SCHEMA shop_past AUTHORIZATION keeper;
SET ROLE keeper;
SET search_path = app, public;
GRANT USAGE ON SCHEMA app TO reader, clerk;

CREATE TYPE tier AS ENUM ('free', 'paid');

CREATE TABLE members (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  login name NOT NULL UNIQUE,
  password text NOT NULL,
  tier tier NOT NULL DEFAULT 'free',
  fax text);

CREATE TABLE plans (
  id int PRIMARY KEY,
  member int REFERENCES members,
  price int,
  yearly int GENERATED ALWAYS AS (price * 12) STORED,
  code text,
  note text);
CREATE INDEX ON plans (price);

CREATE TABLE orders (
  id serial PRIMARY KEY,
  plan int REFERENCES plans ON DELETE SET NULL,
  amount numeric,
  changed timestamptz NOT NULL);

-- No foreign key: beside sub-partitions' indexes, it can deadlock pg_restore -j.
CREATE TABLE seats (region text NOT NULL, id int NOT NULL, holder text, plan int)
  PARTITION BY LIST (region);
CREATE UNIQUE INDEX ON seats (region, id);
CREATE TABLE seats_east PARTITION OF seats FOR VALUES IN ('east');
CREATE TABLE seats_west PARTITION OF seats FOR VALUES IN ('west') PARTITION BY RANGE (id);
CREATE TABLE seats_west_low PARTITION OF seats_west FOR VALUES FROM (0) TO (100);
CREATE TABLE seats_west_high (holder text, id int NOT NULL, plan int, region text NOT NULL);
ALTER TABLE seats_west ATTACH PARTITION seats_west_high DEFAULT;

CREATE TABLE visits (id int PRIMARY KEY CHECK (id > 0), page text, plan int REFERENCES plans)
  PARTITION BY HASH (id);
CREATE TABLE visits_0 PARTITION OF visits FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES WITH (MODULUS 2, REMAINDER 1);
ALTER TABLE visits REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY;
CREATE POLICY everyone ON visits USING (true);

CREATE TABLE notes (body text);
CREATE TABLE tags (name text NOT NULL, colour text);
CREATE UNIQUE INDEX ON tags (name);
CREATE TABLE cities (id int PRIMARY KEY, city text);
CREATE TABLE "A ""quoted"" name that fills all of the sixty-three bytes allowed"
  ("The Key" int PRIMARY KEY, "it's" text);

-- Enabling repoints these.
CREATE VIEW dear_plans AS SELECT id FROM plans WHERE price > 10;
CREATE MATERIALIZED VIEW plan_count AS SELECT count(*) FROM plans;
ALTER TABLE plans ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON plans TO reader
  USING (member IN (SELECT id FROM members WHERE login = current_user));

GRANT SELECT ON plans TO reader;
INSERT INTO notes VALUES ('first'), ('twin'), ('twin');

SELECT scd2_enable('members', omit => 'password', actor => true, protect => true);
SELECT scd2_enable('plans', ignore => 'note', deleted_column => true);
SELECT scd2_enable('orders', layout => 'split', updated_at => 'changed',
                   retention => '100 years');
SELECT scd2_enable('seats', key => 'region, id', prefix => '_fivetran');
SELECT scd2_enable('visits', on_replica => true);
SELECT scd2_enable('notes', start => '2025-01-01');
SELECT scd2_enable('tags', key => 'name', mode => 'soft_delete');
SELECT scd2_enable('cities', layout => 'split', on_replica => true);
SELECT scd2_enable('"A ""quoted"" name that fills all of the sixty-three bytes allowed"',
                   track => ARRAY['it''s']);
SELECT scd2_compat_view('plans', 'dbt', hard_deletes => 'new_record');
SELECT scd2_compat_view('seats', 'fivetran');

CREATE TABLE seats_north PARTITION OF seats FOR VALUES IN ('north');
GRANT SELECT (id, login) ON members TO reader;
GRANT SELECT, INSERT, UPDATE, DELETE ON orders, seats TO clerk;
GRANT SELECT ON seats TO reader WITH GRANT OPTION;
ALTER TABLE seats ENABLE ROW LEVEL SECURITY;
CREATE POLICY east ON seats USING (region = 'east');
CREATE POLICY named ON seats AS RESTRICTIVE FOR SELECT TO reader USING (holder IS NOT NULL);
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON orders TO clerk USING (amount < 100);
COMMENT ON POLICY small ON orders IS 'large orders are not for clerks';

-- A restore must not fire this, nor undo the renaming that it causes.
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
  AS 'BEGIN NEW.body := NEW.body || ''!''; RETURN NEW; END';
CREATE TRIGGER "écho" BEFORE INSERT OR UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION shout();

BEGIN;
SELECT scd2_set_time('2026-01-01');
SET LOCAL scd2.actor = 'ann';
INSERT INTO members (login, password, fax) VALUES ('reader', 'a', '555'), ('bo', 'b', NULL);
INSERT INTO plans (id, member, price, code) VALUES (1, 1, -10, 'x'), (2, 2, 20, '2'), (3, 1, 30, '3');
INSERT INTO orders (plan, amount, changed) VALUES (1, 5, '2026-01-02'), (2, 500, '2026-01-03');
INSERT INTO seats (region, id, holder, plan)
  SELECT region, id, 'ann', 1 FROM unnest('{east,west,north}'::text[]) region, generate_series(1, 200) id;
INSERT INTO visits SELECT id, 'home' FROM generate_series(1, 50) id;
INSERT INTO tags VALUES ('new', 'green'), ('old', 'grey');
INSERT INTO "A ""quoted"" name that fills all of the sixty-three bytes allowed" VALUES (1, 'one');

SELECT scd2_set_time('2026-02-01');
SET LOCAL scd2.actor = 'bo';
UPDATE members SET tier = 'paid', password = 'c' WHERE id = 1;
UPDATE plans SET price = 11, code = '1' WHERE id = 1;
DELETE FROM plans WHERE id = 3;
UPDATE orders SET amount = 6, changed = '2026-02-02' WHERE id = 1;
UPDATE seats SET holder = 'bo' WHERE id % 2 = 0;
UPDATE seats SET region = 'west', id = 300 WHERE region = 'east' AND id = 1;
UPDATE notes SET body = 'second' WHERE body = 'first';
UPDATE visits SET page = 'about' WHERE id < 10;
DELETE FROM tags WHERE name = 'old';
UPDATE "A ""quoted"" name that fills all of the sixty-three bytes allowed" SET "it's" = 'two';
COMMIT;

-- Closed versions break the constraint, and keep the two retired columns.
BEGIN;
SELECT scd2_set_time('2026-02-15');
ALTER TABLE plans ADD CONSTRAINT positive CHECK (price > 0);
ALTER TABLE plans ALTER code TYPE int USING code::int;
ALTER TABLE members DROP COLUMN fax;
ALTER TABLE members ADD COLUMN country text NOT NULL DEFAULT 'NZ';
ALTER TABLE orders DROP COLUMN plan, ADD COLUMN plan int REFERENCES plans;
COMMIT;

-- The load log, a remembered event (the update that changes nothing), an erased key.
CREATE TABLE feed (id int, city text, op text, at timestamptz);
INSERT INTO feed VALUES (1, 'Lyon', 'insert', '2026-01-01'), (1, 'Lyon', 'update', '2026-01-20'),
                        (2, 'Graz', 'insert', '2026-01-01');
SELECT scd2_apply('cities', 'feed', 'at', 'op');
SELECT scd2_erase('cities', '{"id": 2}');

-- A truncate, and a change that keeps its city, for which the late one in more.sql counts.
CREATE TABLE thin_feed (id int, op text, at timestamptz);
INSERT INTO thin_feed VALUES (NULL, 'truncate', '2025-12-01'), (1, 'update', '2026-01-15');
SELECT scd2_apply('cities', 'thin_feed', 'at', 'op', partial => true);
DROP TABLE thin_feed;

CREATE TABLE rate_source (code text, rate numeric);
INSERT INTO rate_source VALUES ('EUR', 1.1), ('GBP', 1.3);
SELECT scd2_sync('app.rates', 'rate_source', key => 'code', at => '2026-02-01', time_zone => 'Europe/Berlin');

-- A corrected extract leaves the version that it replaced.
UPDATE rate_source SET rate = 1.4 WHERE code = 'GBP';
SELECT scd2_sync('app.rates', 'rate_source', at => '2026-02-01', restate => true);

-- A table that has left history mode, and can resume.
CREATE TABLE paused (id int PRIMARY KEY, state text);
INSERT INTO paused VALUES (1, 'on');
SELECT scd2_enable('paused', start => '2026-01-01');
BEGIN;
SELECT scd2_set_time('2026-02-01');
SELECT scd2_disable('paused');
COMMIT;

REFRESH MATERIALIZED VIEW plan_count;

-- Sources: with a dropped, a retired and a generated column; partitioned, and
-- renamed; and one that is gone.
CREATE TABLE shop.items (id int PRIMARY KEY DEFERRABLE, price numeric, note text, pin int,
  label text GENERATED ALWAYS AS ('#' || id::text) STORED);
CREATE TABLE shop.stock (id int NOT NULL, count int) PARTITION BY RANGE (id);
CREATE UNIQUE INDEX ON shop.stock (id);
CREATE TABLE shop.stock_low PARTITION OF shop.stock FOR VALUES FROM (0) TO (100);
CREATE TABLE shop.stock_high PARTITION OF shop.stock DEFAULT;
CREATE TABLE shop.gone (id int PRIMARY KEY);
INSERT INTO shop.items VALUES (1, 1.5, 'new', 1234), (2, 2, NULL, 5678);
INSERT INTO shop.stock SELECT id, 0 FROM generate_series(1, 200) id;
INSERT INTO shop.gone VALUES (1);

BEGIN;
SELECT scd2_set_time('2026-01-01');
SELECT scd2_enable('shop.items', destination => 'shop_past', omit => 'pin', protect => true);
SELECT scd2_enable('shop.stock', destination => 'shop_past', key => 'id', layout => 'split',
                   on_replica => true);
SELECT scd2_enable('shop.gone', destination => 'shop_past');
GRANT USAGE ON SCHEMA shop_past TO reader;
GRANT SELECT ON shop_past.items TO reader;

SELECT scd2_set_time('2026-02-01');
UPDATE shop.stock SET count = 1 WHERE id % 2 = 0;
ALTER TABLE shop.stock RENAME TO inventory;
ALTER TABLE shop.items DROP note, ALTER price TYPE int;
DROP TABLE shop.gone;
COMMIT;

-- A history that has moved out, with its side table and its load log.
CREATE TABLE shop.moved (code text PRIMARY KEY, rate numeric);
SELECT scd2_enable('shop.moved', start => '2026-01-01');
SELECT scd2_sync('shop.moved', 'rate_source', at => '2026-01-10');
UPDATE rate_source SET rate = 1.2 WHERE code = 'EUR';
SELECT scd2_sync('shop.moved', 'rate_source', at => '2026-01-20');
UPDATE rate_source SET rate = 1.1 WHERE code = 'EUR';
SELECT scd2_erase('shop.moved', '{"code": "GBP"}');
SELECT scd2_enable('shop.moved', destination => 'shop_past');
