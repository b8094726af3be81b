-- scd2_sync(match => ...): an extract of one part of a table.
CREATE SCHEMA parts;
SET search_path = parts, public;
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

CREATE TABLE eu (id int, region text, plan text);
CREATE TABLE us (LIKE eu);
INSERT INTO eu VALUES (1, 'EU', 'a'), (2, 'EU', 'a');
INSERT INTO us VALUES (7, 'US', 'a'), (8, 'US', 'a'), (9, NULL, 'a');
\set EU 'match => ''{"region": "EU"}'''
\set US 'match => ''{"region": "US"}'''
SELECT * FROM scd2_sync('t', 'eu', key => 'id', :EU, at => '2024-01-01');
SELECT * FROM scd2_sync('t', 'us', :US, at => '2024-01-01');
CREATE VIEW versions AS
SELECT id, region, plan, to_char(_scd2_start, 'DD') AS since,
       CASE WHEN NOT _scd2_active THEN to_char(_scd2_end, 'DD') END AS until
FROM t_history ORDER BY 1, 4;

-- Only keys of the part can be missing, and the guards count only those.
DELETE FROM eu WHERE id = 2;
SELECT * FROM scd2_sync('t', 'eu', :EU, max_delete_ratio => 0.4);
SELECT * FROM scd2_sync('t', 'eu', :EU, max_delete_ratio => 0.5, at => '2024-01-05');
CREATE VIEW nothing AS SELECT * FROM eu WHERE false;
SELECT * FROM scd2_sync('t', 'nothing', :EU);
SELECT * FROM scd2_sync('t', 'nothing', match => '{"region": "Asia"}', at => '2024-01-05');
SELECT deleted FROM scd2_sync('t', 'eu', match => '{"REGION": null}', dry_run => true);

-- Another part's later extract does not make this one late.
UPDATE us SET plan = 'b' WHERE id = 7;
SELECT * FROM scd2_sync('t', 'us', :US, at => '2024-01-03');

-- One that saw any of its rows does.
\set VERBOSITY terse
SELECT * FROM scd2_sync('t', 'eu', :EU, at => '2024-01-04');
CREATE VIEW everything AS TABLE eu UNION ALL TABLE us;
SELECT * FROM scd2_sync('t', 'everything', at => '2024-01-04');
\set VERBOSITY default

-- Restated, each row holds until the next extract of its own part.
UPDATE eu SET plan = 'c';
UPDATE us SET plan = 'c';
SELECT * FROM scd2_sync('t', 'everything', at => '2024-01-02', restate => true);
TABLE versions;

-- A key may move to another part.
INSERT INTO eu VALUES (8, 'EU', 'd');
SELECT * FROM scd2_sync('t', 'eu', :EU, at => '2024-01-06');
SELECT at::date, match FROM scd2_audit WHERE schema = 'parts' ORDER BY id DESC LIMIT 2;

-- If its old part has already lost it at that time, the new one restates.
DELETE FROM eu WHERE id = 8;
SELECT deleted FROM scd2_sync('t', 'eu', :EU, at => '2024-01-07');
SELECT * FROM scd2_sync('t', 'us', :US, check_columns => 'plan, region', at => '2024-01-07');
SELECT * FROM scd2_sync('t', 'us', :US, at => '2024-01-07', restate => true);
SELECT * FROM versions WHERE id = 8 AND since >= '06';
INSERT INTO eu VALUES (8, 'EU', 'd');

-- Duplicates are still found.
INSERT INTO eu VALUES (7, 'EU', 'x'), (7, 'EU', 'y');
SELECT * FROM scd2_sync('t', 'eu', :EU);
DELETE FROM eu WHERE id = 7;

-- Without a key.
SELECT inserted FROM scd2_sync('bag', 'everything');
DELETE FROM eu WHERE id = 1;
SELECT * FROM scd2_sync('bag', 'eu', :EU);

-- A match that names an erased key leaves the log.
SELECT status FROM scd2_sync('t', 'eu', match => '{"id": 8}');
SELECT scd2_erase('t', '{"id": 8}') > 0;
SELECT count(*) FROM scd2_audit WHERE schema = 'parts' AND match ? 'id';

-- Bad input.
SELECT scd2_sync('t', 'eu', match => '{}');
SELECT scd2_sync('t', 'eu', match => '"EU"');
SELECT scd2_sync('t', 'eu', match => '{"nope": 1}');
SELECT scd2_sync('t', 'eu', match => '{"region": ["EU", "US"]}');
CREATE VIEW nowhere AS SELECT id, plan FROM eu;
SELECT scd2_sync('t', 'nowhere', :EU);
SELECT * FROM scd2_sync('t', 'nothing', match => '{"region": "'' OR true --"}');

SELECT * FROM scd2_check();
SELECT scd2_enable(tbl, protect => false) FROM unnest('{t,bag}'::regclass[]) tbl;
SET client_min_messages = error;
DROP SCHEMA parts CASCADE;
