-- The record of erased keys
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset footer off
\set SHOW_CONTEXT never
SET client_min_messages = error;
CREATE ROLE regress_erased_owner;
CREATE ROLE regress_erased_other;
CREATE SCHEMA a;
CREATE SCHEMA b;
GRANT ALL ON SCHEMA a, b TO regress_erased_owner, regress_erased_other;
ALTER DEFAULT PRIVILEGES IN SCHEMA a GRANT ALL ON TABLES TO regress_erased_other;

CREATE TABLE a.t (n int, at timestamptz, amount numeric, v int, PRIMARY KEY (n, at, amount));
INSERT INTO a.t VALUES (1, '2020-01-02', 1.50, 0), (2, '2020-01-02', 1.50, 0);
CREATE TABLE source AS SELECT n, at, amount::numeric(9, 4), v FROM a.t WHERE n = 1;
SELECT scd2_enable('a.t');
SELECT scd2_erase('a.t', '{"n": 1}');

-- The stored form must never change, or earlier erasures would be forgotten.
SELECT digest = sha256('scd2 erased key\0001\0002020-01-02 00:00:00+00\0001.5') AS as_documented
FROM a.t_scd2_erased;

-- Default privileges do not open it, and no grant lets another role change it.
SET ROLE regress_erased_other;
SELECT count(*) FROM a.t_scd2_erased;
RESET ROLE;
GRANT ALL ON ALL TABLES IN SCHEMA a TO regress_erased_other;
SET ROLE regress_erased_other;
DELETE FROM a.t_scd2_erased;
INSERT INTO a.t_scd2_erased VALUES ('x');
TRUNCATE a.t_scd2_erased;
RESET ROLE;
REVOKE ALL ON ALL TABLES IN SCHEMA a FROM regress_erased_other;
SET ROLE regress_erased_other;
SELECT scd2_is_erased('a.t', 1, timestamptz '2020-01-02', 1.5);
RESET ROLE;
SELECT scd2_is_erased('a.t', 1);

-- It holds under other settings, and after renames, a wider type, a move, a
-- new owner, and a spell out of history mode.
SET timezone = 'Asia/Kathmandu';
SET datestyle = 'German';
ALTER TABLE a.t RENAME n TO m;
ALTER TABLE source RENAME n TO m;
ALTER TABLE a.t ALTER m TYPE bigint;
ALTER TABLE a.t RENAME TO u;
ALTER TABLE a.u SET SCHEMA b;
ALTER TABLE b.u OWNER TO regress_erased_owner;
SELECT FROM scd2_disable('b.u');
SELECT scd2_enable('b.u');
SELECT oid::regclass, relowner::regrole FROM pg_class WHERE relname LIKE '%scd2\_erased';
SELECT inserted, skipped FROM scd2_sync('b.u', 'source', hard_deletes => 'ignore');
RESET datestyle;

-- Keys that are equal without being spelled alike
CREATE TABLE c (code char(5) PRIMARY KEY);
CREATE TABLE exact (code text PRIMARY KEY);
INSERT INTO c VALUES ('Ab');
INSERT INTO exact VALUES ('Ab'), ('ab');
SELECT scd2_enable('c'), scd2_enable('exact');
SELECT scd2_erase('c', '{"code": "Ab"}'), scd2_erase('exact', '{"code": "Ab"}');
SELECT scd2_is_erased('c', 'Ab '::bpchar) AS padded,
       scd2_is_erased('exact', 'Ab'::text) AS same, scd2_is_erased('exact', 'ab'::text) AS other_case;

SELECT * FROM scd2_check();
DROP TABLE source, c, exact CASCADE;
DROP SCHEMA a, b CASCADE;
DROP ROLE regress_erased_owner, regress_erased_other;
