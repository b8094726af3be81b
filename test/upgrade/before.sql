-- A database that holds each kind of thing that scd2 stores.  This runs on the
-- earlier release too, so it may use only what every release has.

CREATE ROLE keeper;
CREATE ROLE reader;
CREATE SCHEMA app AUTHORIZATION keeper;
GRANT USAGE ON SCHEMA app TO reader;
SET ROLE keeper;

CREATE TABLE app.plans (id int PRIMARY KEY, price int, note text, secret text);
CREATE VIEW app.dear_plans AS SELECT id FROM app.plans WHERE price > 10;
GRANT SELECT ON app.plans TO reader;
ALTER TABLE app.plans ENABLE ROW LEVEL SECURITY;
CREATE POLICY cheap ON app.plans TO reader USING (price < 100);
SELECT scd2_enable('app.plans', ignore => 'note', omit => 'secret',
                   deleted_column => true, actor => true);

CREATE TABLE app.seats (region text, id int, holder text, PRIMARY KEY (region, id))
  PARTITION BY LIST (region);
CREATE TABLE app.seats_east PARTITION OF app.seats FOR VALUES IN ('east');
CREATE TABLE app.seats_west PARTITION OF app.seats FOR VALUES IN ('west');
SELECT scd2_enable('app.seats', prefix => '_fivetran', protect => true);

CREATE TABLE app.notes (body text);
INSERT INTO app.notes VALUES ('first');
SELECT scd2_enable('app.notes', layout => 'split', start => '2025-01-01',
                   retention => '100 years');

BEGIN;
SELECT scd2_set_time('2026-01-01');
INSERT INTO app.plans (id, price, note, secret)
  VALUES (1, 10, 'a', 'x'), (2, 20, 'b', 'y'), (3, 30, 'c', 'z');
INSERT INTO app.seats (region, id, holder) VALUES ('east', 1, 'ann'), ('east', 2, 'bo');
SELECT scd2_set_time('2026-02-01');
UPDATE app.plans SET price = 11 WHERE id = 1;
DELETE FROM app.plans WHERE id = 2;
UPDATE app.seats SET region = 'west' WHERE id = 2;
UPDATE app.notes SET body = 'second';
COMMIT;

CREATE TABLE app.extract (code text, rate numeric);
INSERT INTO app.extract VALUES ('EUR', 1.1), ('GBP', 1.3);
SELECT scd2_sync('app.rates', 'app.extract', key => 'code', at => '2026-02-01');
SELECT scd2_compat_view('app.rates', 'dbt');
