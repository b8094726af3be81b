-- More work on the tables of before.sql, done by the current build.

SET ROLE keeper;
ALTER TABLE app.plans ADD COLUMN seats int DEFAULT 1;

BEGIN;
SELECT scd2_set_time('2026-03-01');
UPDATE app.plans SET price = 12 WHERE id = 1;
UPDATE app.plans SET note = 'ignored' WHERE id = 3;
INSERT INTO app.plans (id, price) VALUES (2, 21);
DELETE FROM app.seats WHERE id = 1;
UPDATE app.notes SET body = 'third';
COMMIT;

UPDATE app.extract SET rate = 1.2 WHERE code = 'EUR';
SELECT scd2_sync('app.rates', 'app.extract', key => 'code', at => '2026-03-01');
