-- More writes, loads and schema changes on the tables of fixture.sql.

SET client_min_messages = error;
SET ROLE keeper;
SET search_path = app, public;

ALTER TABLE plans ADD COLUMN size int DEFAULT 1;
ALTER TABLE members RENAME COLUMN tier TO level;
ALTER TABLE seats ALTER plan TYPE bigint;
ALTER TABLE orders RENAME TO purchases;
ALTER TABLE cities RENAME COLUMN id TO code;
CREATE TABLE seats_south PARTITION OF seats FOR VALUES IN ('south');
GRANT SELECT ON notes TO reader;
SELECT scd2_enable('paused', start => '2026-03-01');

BEGIN;
SELECT scd2_set_time('2026-03-01');
INSERT INTO members (login, password) VALUES ('cy', 'd');
UPDATE members SET level = 'free' WHERE id = 1;
UPDATE plans SET price = 12 WHERE id = 1;
UPDATE plans SET note = 'ignored' WHERE id = 2;
INSERT INTO plans (id, price) VALUES (3, 31);
INSERT INTO purchases (amount, changed) VALUES (7, '2026-03-02');
UPDATE seats SET region = 'south' WHERE region = 'east' AND id = 2;
INSERT INTO seats_west_high (region, id) VALUES ('west', 400);
TRUNCATE seats_north;
UPDATE notes SET body = 'third' WHERE body = 'second!';
DELETE FROM visits WHERE id < 5;
DELETE FROM tags;
DELETE FROM "A ""quoted"" name that fills all of the sixty-three bytes allowed";
COMMIT;

-- The mark ends the late event's version, and the erased key stays away.
ALTER TABLE feed RENAME COLUMN id TO code;
TRUNCATE feed;
INSERT INTO feed VALUES (1, 'Nice', 'update', '2026-01-10'), (2, 'Linz', 'update', '2026-03-01');
SELECT scd2_apply('cities', 'feed', 'at', 'op');

UPDATE rate_source SET rate = 1.2 WHERE code = 'EUR';
SELECT scd2_sync('app.rates', 'rate_source', key => 'code', at => '2026-03-01');

BEGIN;
SELECT scd2_set_time('2026-03-01');
ALTER TABLE shop.items ADD colour text DEFAULT 'red';
UPDATE shop.items SET id = 3 - id;
UPDATE shop.inventory SET id = 300 WHERE id = 1;
TRUNCATE shop.stock_low;
CREATE TABLE shop.gone (id bigint PRIMARY KEY);
INSERT INTO shop.gone VALUES (1);
SELECT scd2_enable('shop.gone', destination => 'shop_past');
COMMIT;
