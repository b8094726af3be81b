-- scd2_correct: saying what was really true.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
CREATE SCHEMA correct;
SET search_path = correct, public;

CREATE FUNCTION day(n int) RETURNS timestamptz
RETURN timestamptz '2024-03-01' + (n - 1) * interval '1 day';

-- Run a statement as a change made on a day.
CREATE PROCEDURE on_day(n int, statement text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM scd2_set_time(day(n));
    EXECUTE statement;
    PERFORM scd2_set_time(NULL);
END
$$;

CREATE TABLE prices (id int PRIMARY KEY, name text, price numeric(6, 2), seen int, secret text,
                     gross numeric GENERATED ALWAYS AS (price * 2) STORED);
SELECT scd2_enable('prices', ignore => 'seen', omit => 'secret', actor => true,
                   deleted_column => true);
CREATE VIEW shown AS
SELECT id, name, price, gross, seen, secret, _scd2_start::date AS since,
       CASE WHEN NOT _scd2_active THEN _scd2_end::date END AS until,
       _scd2_deleted AS deleted, _scd2_opened_by AS opened, _scd2_closed_by AS closed
FROM prices_history ORDER BY id, _scd2_start;

SET scd2.actor = 'app';
CALL on_day(-9, $$INSERT INTO prices VALUES (1, 'tea', 10, 0, 's1'), (2, 'jam', 5, 0, 's2')$$);
CALL on_day(1, $$UPDATE prices SET price = 100 WHERE id = 1$$);
CALL on_day(5, $$UPDATE prices SET name = 'Tea' WHERE id = 1$$);
CALL on_day(10, $$UPDATE prices SET price = 10 WHERE id = 1$$);
SET scd2.actor = 'ann';

-- A price was wrong for nine days.  A dry run only counts.
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 10}', day(1), day(10), dry_run => true);
SELECT count(*) FROM prices_history;
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 10}', day(1), day(10), reason => 'typo');
TABLE shown;
SELECT operation, rows_updated_or_inserted AS versions, actor, reason, match, message
FROM scd2_audit WHERE schema = 'correct';
SELECT key, valid_from::date, valid_to::date, version FROM prices_scd2_replaced ORDER BY 2;

-- What is right already is left alone.
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 10.001}', day(1), day(10));

-- Versions are split at the bounds, and the active row stays as it is.
SELECT scd2_correct('prices', '{"name": "jam"}', '{"price": 6, "name": null}', day(2), day(4));
SELECT * FROM shown WHERE id = 2;

-- Without an end, the active row changes; without a start, all versions do.
SELECT scd2_correct('prices', '{"id": 2}', '{"price": 7}', since => day(20));
SELECT scd2_correct('prices', '{"id": 2, "name": null}', '{"name": "jam"}');
SELECT * FROM shown WHERE id = 2;

-- An ignored column can be corrected for a period too.
SELECT scd2_correct('prices', '{"id": 1}', '{"seen": 1}', day(7), day(8));
SELECT * FROM shown WHERE id = 1;
SELECT scd2_correct('prices', '{"id": 1}', '{"seen": 0}');

-- Rows that did not exist: for a while, and from some time on.
SELECT scd2_correct('prices', '{}', absent => true, since => day(3), until => day(6));
SELECT scd2_correct('prices', '{"id": 2}', absent => true, since => day(10));
TABLE shown;

-- It is atomic, and sees what its own transaction has written.
BEGIN;
UPDATE prices SET price = 11;
SELECT scd2_correct('prices', '{"price": 11}', '{"price": 12}');
SELECT price FROM prices_current;
ROLLBACK;
SELECT price FROM prices_current;

-- Bad input.
SELECT scd2_correct('prices', NULL, '{"price": 1}');
SELECT scd2_correct('prices', '{"id": 1}');
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 1}', absent => true);
SELECT scd2_correct('prices', '[]', '{"price": 1}');
SELECT scd2_correct('prices', '{"id": 1}', '{}');
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 1}', day(2), day(2));
SELECT scd2_correct('prices', '{"id": 1}', '{"cost": 1}');
SELECT scd2_correct('prices', '{"id": 1}', '{"price": "x"}', dry_run => true);
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 1, "PRICE": 2}');
SELECT scd2_correct('prices', '{"id": 1}', '{"id": 2}');
SELECT scd2_correct('prices', '{"id": 1}', '{"gross": 2}');
SELECT scd2_correct('prices', '{"id": 1}', '{"secret": "x"}');
SELECT scd2_correct('prices', '{"id": 1}', '{"_scd2_active": false}');
CREATE TABLE users (id int PRIMARY KEY, name text);
SELECT scd2_correct('users', '{"id": 1}', '{"name": "x"}');
SELECT scd2_enable('users', mode => 'soft_delete');
SELECT scd2_correct('users', '{"id": 1}', '{"name": "x"}');

-- It is for the owner, whom no policy hides a closed version from.
CREATE ROLE regress_corrector;
GRANT USAGE ON SCHEMA correct TO regress_corrector;
GRANT ALL ON prices TO regress_corrector;
SET ROLE regress_corrector;
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 1}', dry_run => true);
RESET ROLE;
ALTER TABLE prices OWNER TO regress_corrector;
ALTER TABLE prices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SET ROLE regress_corrector;
SELECT scd2_correct('prices', '{"id": 2}', '{"price": 8}');
RESET ROLE;

-- Pruned history cannot be corrected, and what was replaced in it goes.
SELECT scd2_prune('prices', day(3));
SELECT min(valid_to)::date FROM prices_scd2_replaced;
SELECT scd2_correct('prices', '{"id": 1}', '{"price": 1}', since => day(2));

-- An erasure reaches the replaced values, and a correction cannot undo it.
SELECT scd2_erase('prices', '{"id": 1}', replace => '{"name": "erased"}');
SELECT count(*) FROM prices_scd2_replaced WHERE key = '[1]';
SELECT scd2_correct('prices', '{"id": 1}', '{"name": "Tea"}');

-- Neighbours that differ in a retired column stay two.
CREATE TABLE plans (id int PRIMARY KEY, tier text, mrr int);
SELECT scd2_enable('plans', layout => 'split');
CALL on_day(1, $$INSERT INTO plans VALUES (1, 'silver', 1)$$);
CALL on_day(3, $$UPDATE plans SET tier = 'gold', mrr = 2$$);
CALL on_day(5, $$DELETE FROM plans$$);
ALTER TABLE plans DROP tier;
SELECT scd2_correct('plans', '{"id": 1}', '{"mrr": 1}', day(2), day(4));
SELECT tier_retired_1, mrr, _scd2_start::date, _scd2_end::date FROM plans_scd2_archive ORDER BY 3;

-- Without a key, versions are numbered afresh.
CREATE TABLE lines ("Odd name" text);
CALL on_day(1, $$SELECT scd2_enable('lines'); INSERT INTO lines VALUES ('a')$$);
SELECT scd2_correct('lines', '{"Odd name": "a"}', '{"Odd name": "it''s"}', day(2), day(3));
SELECT "Odd name", _scd2_index FROM lines_history ORDER BY _scd2_start;

-- A feed's events stay known when a correction joins their versions, and a
-- later load does not take the correction back.
CREATE TABLE towns (id int PRIMARY KEY, city text, n int);
SELECT scd2_enable('towns');
CREATE TABLE feed (id int, city text, n int, op text, at timestamptz);
CREATE VIEW town_versions AS
SELECT id, city, n, _scd2_start::date AS since,
       CASE WHEN NOT _scd2_active THEN _scd2_end::date END AS until
FROM towns_history ORDER BY id, _scd2_start;
CREATE PROCEDURE send(rows text) LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE feed;
    EXECUTE 'INSERT INTO feed VALUES ' || rows;
    PERFORM scd2_apply('towns', 'feed', 'at', 'op', unchanged => '?');
END
$$;
CALL send($$(1, 'Lyon', 0, 'i', day(1)), (1, 'Lyno', 0, 'u', day(5))$$);
SELECT scd2_correct('towns', '{"city": "Lyno"}', '{"city": "Lyon"}');
CALL send($$(1, 'Nice', 0, 'u', day(3)), (1, '?', 1, 'u', day(7))$$);
SELECT scd2_correct('towns', '{"id": 1}', '{"city": "Metz"}', since => day(7));
CALL send($$(1, 'Caen', 0, 'u', day(6))$$);
TABLE town_versions;
SELECT scd2_correct('towns', '{}', absent => true);

-- An update, an insert and a delete were dated 2204 for 2024.
CALL send($$(2, 'Graz', 0, 'i', day(1)), (2, '?', 1, 'u', '2204-03-03'), (2, 'Wels', 2, 'u', day(5)),
            (3, 'Bonn', 0, 'i', '2204-03-03'),
            (4, 'Bern', 0, 'i', day(1)), (4, NULL, NULL, 'd', '2204-03-03')$$);
SELECT problem, key FROM scd2_check('towns') ORDER BY 2;
BEGIN;
SELECT scd2_correct('towns', '{"_scd2_start": "2204-03-03"}', '{"_scd2_start": "2024-03-03"}');
SELECT scd2_correct('towns', '{"id": 4}', '{"_scd2_end": "2024-03-03"}', reason => 'wrong century');
TABLE town_versions;
SELECT count(*) FROM scd2_check('towns');

-- A start can move later too, but not onto or past what it must precede.
SELECT scd2_correct('towns', '{"city": "Wels"}', '{"_scd2_start": "2024-03-09"}');
SELECT * FROM town_versions WHERE id = 2;
\set ON_ERROR_ROLLBACK on
SELECT scd2_correct('towns', '{"id": 2}', '{"_scd2_start": "2024-01-01"}');
SELECT scd2_correct('towns', '{"id": 2, "n": 1}', '{"_scd2_start": "2024-03-01"}');
SELECT scd2_correct('towns', '{"id": 2, "n": 1}', '{"_scd2_start": "2024-03-20"}');
SELECT scd2_correct('towns', '{"id": 2, "n": 1}', '{"_scd2_end": "2024-03-20"}');
SELECT scd2_correct('towns', '{"id": 3}', '{"_scd2_end": "2024-03-20"}');
SELECT scd2_correct('towns', '{"id": 3}', '{"_scd2_start": null}');
SELECT scd2_correct('towns', '{"id": 3}', '{"_scd2_start": "infinity"}');
SELECT scd2_correct('towns', '{"id": 3}', '{"_scd2_start": "2024-01-01", "n": 1}');
\unset ON_ERROR_ROLLBACK
ROLLBACK;

-- A change that such a date is in the way of is told where to look.
CALL on_day(9, $$UPDATE towns SET n = 9 WHERE id = 3$$);

-- The commands that scd2_check suggests work as they stand, also after an
-- ordinary change has been dated later still.
UPDATE towns SET n = 9 WHERE id = 3;
SELECT substring(detail FROM 'SELECT .*') FROM scd2_check('towns') ORDER BY key, detail \gexec
SELECT id, city, n, _scd2_active FROM towns_history ORDER BY id, _scd2_start;

-- A key that only the replaced versions still have must convert like any other.
CREATE TABLE codes (id text PRIMARY KEY);
INSERT INTO codes VALUES ('1'), ('test');
SELECT scd2_enable('codes', layout => 'split');
SELECT scd2_correct('codes', '{"id": "test"}', absent => true);
ALTER TABLE codes ALTER id TYPE int USING id::int;
ALTER TABLE codes ALTER id TYPE int USING CASE id WHEN 'test' THEN 0 ELSE id::int END;
SELECT key, version FROM codes_scd2_replaced;

SELECT tbl, problem FROM scd2_check() WHERE tbl::text NOT LIKE '%.%';

SET client_min_messages = error;
DROP SCHEMA correct CASCADE;
DROP ROLE regress_corrector;
