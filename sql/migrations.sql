-- Schema changes need no extra step.  The same migration runs in each layout.
SET client_min_messages = warning;
SET timezone = 'UTC';
SET datestyle = 'ISO';

CREATE SCHEMA mig;
SET search_path = mig, public;

-- The archive's user columns, a row a version.
CREATE FUNCTION closed(archive regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	result text;
BEGIN
	EXECUTE format($q$SELECT string_agg((to_jsonb(v.*) - '{_scd2_start,_scd2_end,_scd2_active,_scd2_synced}'::text[])::text,
		' ' ORDER BY _scd2_start, id) FROM %s v$q$, archive) INTO result;
	RETURN result;
END $$;

CREATE FUNCTION attempt(command text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE command;
	RETURN 'ok';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

-- Runs commands on a fresh table with one closed version, in both layouts, and
-- shows the archive.  The two lines merge where the layouts agree.
CREATE FUNCTION migrate(VARIADIC commands text[]) RETURNS TABLE (layouts text, outcome text)
LANGUAGE plpgsql AS $$
DECLARE
	layout text;
	command text;
	outcomes text[];
BEGIN
	FOREACH layout IN ARRAY '{inline,split}'::text[] LOOP
		BEGIN
			CREATE TABLE t (id int PRIMARY KEY, a text, n int);
			INSERT INTO t VALUES (1, 'old', 10);
			PERFORM scd2_enable('t', layout => layout, start => '2020-01-01');
			PERFORM scd2_set_time('2020-01-02');
			UPDATE t SET a = '7', n = 20;
			FOR i IN 1 .. cardinality(commands) LOOP
				PERFORM scd2_set_time(timestamptz '2020-02-01' + i * interval '1 day');
				EXECUTE commands[i];
			END LOOP;
			PERFORM FROM t_current, t_history, t_as_of(now());
			RAISE '%', closed('t_scd2_archive') ||
				coalesce((SELECT ' PROBLEM ' || string_agg(problem, ' ') FROM scd2_check('t')), '');
		EXCEPTION WHEN OTHERS THEN
			outcomes := outcomes || (CASE WHEN SQLSTATE <> 'P0001' THEN SQLSTATE || ' ' ELSE '' END || SQLERRM);
		END;
	END LOOP;
	IF outcomes[1] = outcomes[2] THEN
		RETURN QUERY VALUES ('both', outcomes[1]);
	ELSE
		RETURN QUERY VALUES ('inline', outcomes[1]), ('split', outcomes[2]);
	END IF;
END $$;

\pset format unaligned
\pset tuples_only on

-- Adding: no version; the past shows a constant default, else NULL.
SELECT * FROM migrate('ALTER TABLE t ADD b text', 'UPDATE t SET b = ''x''', 'UPDATE t SET b = ''y''',
	'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t ADD b int NOT NULL DEFAULT 5, ALTER b SET DEFAULT 6,
	ADD c timestamptz DEFAULT now(), ADD d int[] DEFAULT ''{1,2}''');
SELECT * FROM migrate('ALTER TABLE t ADD b int DEFAULT 5, ADD c float8 DEFAULT random()');
SELECT * FROM migrate('ALTER TABLE t ADD twice int GENERATED ALWAYS AS (2 * n) STORED', 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t ADD b int GENERATED ALWAYS AS IDENTITY');

-- Renaming.
SELECT * FROM migrate('ALTER TABLE t RENAME a TO "A b"', 'ALTER TABLE t RENAME id TO key',
	'DELETE FROM t_current WHERE "A b" = ''7''', 'ALTER TABLE t RENAME key TO id');
SELECT * FROM migrate('SELECT scd2_enable(''t'', ignore => ''n'')', 'ALTER TABLE t RENAME n TO m',
	'UPDATE t SET m = 30');
SELECT * FROM migrate('ALTER VIEW t RENAME a TO b', 'DELETE FROM t');

-- Retyping: values that do not convert exactly are also kept as they were.
SELECT * FROM migrate('ALTER TABLE t ALTER n TYPE bigint, ALTER id TYPE bigint',
	'UPDATE t SET n = 6000000000', 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t ALTER a TYPE int USING a::int', 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t ALTER a TYPE varchar(2)');
SELECT * FROM migrate('ALTER TABLE t ALTER n TYPE numeric(6, 2) USING t.n / 100.0');
SELECT * FROM migrate('ALTER TABLE t ALTER a TYPE int USING n, ALTER n TYPE text USING a');
SELECT * FROM migrate('ALTER TABLE t ALTER a TYPE float8 USING random()');
SELECT * FROM migrate('ALTER TABLE t ALTER id TYPE text USING ''k'' || id', 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t ALTER id TYPE uuid USING gen_random_uuid()');

-- A NULL that becomes a value is not converted exactly; an omitted one stays.
SELECT * FROM migrate('ALTER TABLE t ADD b int', 'UPDATE t SET b = 0', 'DELETE FROM t',
	'ALTER TABLE t ALTER b TYPE bigint USING coalesce(b, 0)');
SELECT * FROM migrate('SELECT scd2_enable(''t'', omit => ''n'', drop_history => true)',
	'ALTER TABLE t ALTER n TYPE bigint USING coalesce(n, 0)');

-- A value may become NULL where NOT NULL binds active rows only.
SELECT * FROM migrate('ALTER TABLE t ALTER a SET NOT NULL', 'SELECT scd2_enable(''t'', layout => ''split'')',
	'ALTER TABLE t ALTER a TYPE int USING nullif(a, ''old'')::int');
SELECT * FROM migrate('CREATE DOMAIN known AS int NOT NULL', 'ALTER TABLE t ALTER a TYPE known USING a::int');

-- A conversion's functions find what they name, as they do for the table.
SELECT * FROM migrate('CREATE TYPE state AS ENUM (''old'', ''7'')',
	'CREATE FUNCTION pg_temp.to_state(text) RETURNS state STABLE LANGUAGE plpgsql
		AS ''BEGIN RETURN $1::state; END''',
	'ALTER TABLE t ALTER a TYPE state USING pg_temp.to_state(a)');

-- What reads the column on the archive does not stand in the way.
SELECT * FROM migrate('ALTER TABLE t ADD g int GENERATED ALWAYS AS (2 * n) STORED',
	'ALTER TABLE t DROP g, ALTER n TYPE bigint, ADD g bigint GENERATED ALWAYS AS (2 * n) STORED');
SELECT * FROM migrate('CREATE POLICY whole ON t USING (t IS NOT NULL)', 'ALTER TABLE t ALTER n TYPE bigint');

-- Keys that lived at the same time cannot become one.
SELECT * FROM migrate('INSERT INTO t VALUES (-1)', 'DELETE FROM t WHERE id = -1',
	'ALTER TABLE t ALTER id TYPE int USING abs(id)');

-- Dropping: the values are retired, and the name is free again.
SELECT * FROM migrate('ALTER TABLE t DROP a', 'ALTER TABLE t ADD a int', 'UPDATE t SET a = 1');
SELECT * FROM migrate('ALTER TABLE t DROP a, ADD a text', 'ALTER TABLE t DROP a', 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t DROP a', 'ALTER TABLE t ADD a_retired_1 text');
SELECT * FROM migrate('ALTER TABLE t DROP a', 'ALTER TABLE t_scd2_archive DROP a_retired_1');
SELECT * FROM migrate('SELECT scd2_enable(''t'', track => ''a'')', 'ALTER TABLE t DROP a',
	'UPDATE t SET n = 30');

-- Indirectly.
SELECT * FROM migrate('CREATE TYPE mood AS ENUM (''sad'')', 'ALTER TABLE t ADD m mood DEFAULT ''sad''',
	'DROP TYPE mood CASCADE', 'DELETE FROM t');
SELECT * FROM migrate('CREATE TYPE mood AS ENUM (''sad'')', 'ALTER TABLE t ADD m mood DEFAULT ''sad''',
	'ALTER TABLE t DROP m', 'DROP TYPE mood');
SELECT * FROM migrate('CREATE DOMAIN known AS int NOT NULL', 'ALTER TABLE t ALTER n TYPE known',
	'DROP DOMAIN known CASCADE', 'DELETE FROM t');
SELECT * FROM migrate('CREATE FUNCTION half(int) RETURNS int IMMUTABLE RETURN $1 / 2',
	'ALTER TABLE t ADD h int GENERATED ALWAYS AS (half(n)) STORED', 'DROP FUNCTION half CASCADE');
SELECT * FROM migrate('CREATE DOMAIN code AS int', 'ALTER TABLE t ALTER id TYPE code',
	'DROP DOMAIN code CASCADE');

-- A domain that forbids NULL cannot be where closed versions would be NULL.
CREATE DOMAIN known AS int NOT NULL;
CREATE DOMAIN loose AS int;
CREATE DOMAIN looser AS loose;
SELECT * FROM migrate('ALTER TABLE t ALTER n TYPE known', 'SELECT scd2_enable(''t'', omit => ''n'')');
SELECT * FROM migrate('ALTER TABLE t ADD b known DEFAULT pg_backend_pid()');
SELECT * FROM migrate('ALTER TABLE t ADD b known DEFAULT 1');
SELECT * FROM migrate('ALTER TABLE t ALTER n TYPE looser',
	'SELECT scd2_enable(''t'', omit => ''n'', drop_history => true)',
	'ALTER DOMAIN loose ADD CHECK (VALUE > 0)', 'ALTER DOMAIN loose ADD CHECK (VALUE IS NOT NULL) NOT VALID');

-- Constraints bind active rows only.
SELECT * FROM migrate('ALTER TABLE t ADD CHECK (n > 15), ADD UNIQUE (n), ALTER a SET NOT NULL',
	'ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES t (n)', 'ALTER TABLE t ALTER a DROP NOT NULL',
	'UPDATE t SET a = NULL', 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t ADD CONSTRAINT big CHECK (n > 15)', 'UPDATE t SET n = 1');

-- Before PostgreSQL 18 an inline table cannot do that for NOT NULL; the hint works.
SELECT layouts = 'split' OR (outcome ~ '^23502') = (current_setting('server_version_num')::int < 180000)
	AS as_documented
FROM migrate('ALTER TABLE t ADD b int', 'UPDATE t SET b = 1', 'ALTER TABLE t ALTER b SET NOT NULL')
LIMIT 1;
SELECT * FROM migrate('ALTER TABLE t ADD b int', 'UPDATE t SET b = 1',
	'ALTER TABLE t ADD CHECK (b IS NOT NULL)');

-- Any constraint can be renamed; from PostgreSQL 18, NOT NULL is one.
SELECT * FROM migrate('ALTER TABLE t ADD CHECK (n > 15), ALTER a SET NOT NULL', $q$DO $$
DECLARE
	name name;
BEGIN
	FOR name IN SELECT conname FROM pg_constraint WHERE conrelid = 't'::regclass AND contype <> 't' LOOP
		EXECUTE format('ALTER TABLE t RENAME CONSTRAINT %I TO %I', name, 'new_' || name);
	END LOOP;
END $$ $q$, 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t_scd2_archive RENAME CONSTRAINT scd2_closed TO other');

-- What changes nothing is not refused, as a loop over all tables needs.
SELECT * FROM migrate('ALTER TABLE t SET ACCESS METHOD heap', 'ALTER TABLE t_scd2_archive SET ACCESS METHOD heap',
	'ALTER TABLE t ADD IF NOT EXISTS b int', 'ALTER TABLE t_scd2_archive ADD IF NOT EXISTS b int');

-- The key and the system columns stay.
SELECT * FROM migrate('ALTER TABLE t DROP id');
SELECT * FROM migrate('ALTER TABLE t DROP CONSTRAINT t_pkey');
SELECT * FROM migrate('CREATE UNIQUE INDEX ON t (id)', 'ALTER TABLE t DROP CONSTRAINT t_pkey', 'DELETE FROM t');
SELECT * FROM migrate('ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id) DEFERRABLE');
SELECT * FROM migrate('ALTER TABLE t DROP _scd2_end');
SELECT * FROM migrate('ALTER TABLE t RENAME _scd2_start TO s');
SELECT * FROM migrate('ALTER TABLE t ALTER _scd2_start TYPE date');
SELECT * FROM migrate('ALTER TABLE t SET UNLOGGED');
SELECT * FROM migrate('CREATE TABLE child () INHERITS (t)');
SELECT * FROM migrate('CREATE TABLE parent ()', 'ALTER TABLE t INHERIT parent');

-- The archive follows; it is not altered or dropped by itself.
SELECT * FROM migrate('ALTER TABLE t_scd2_archive DROP a');
SELECT * FROM migrate('ALTER TABLE t_scd2_archive RENAME a TO b');
SELECT * FROM migrate('ALTER TABLE t_scd2_archive ADD b int');
SELECT * FROM migrate('ALTER TABLE t_scd2_archive DROP CONSTRAINT t_scd2_archive_pkey');
SELECT * FROM migrate('DROP TABLE t_scd2_archive CASCADE');
SELECT * FROM migrate('CREATE INDEX ON t_scd2_archive (upper(a)) WHERE n > 0',
	'ALTER TABLE t_scd2_archive SET (fillfactor = 90)', 'DELETE FROM t');

-- Nor does a script that turns triggers off empty it by accident.
SELECT * FROM migrate('SET LOCAL session_replication_role = replica', 'TRUNCATE t');
SELECT * FROM migrate('ALTER TABLE t_scd2_archive DISABLE TRIGGER ALL',
	'ALTER TABLE t_scd2_archive ENABLE TRIGGER ALL',
	'SET LOCAL session_replication_role = replica', 'TRUNCATE t_scd2_archive');

-- Users' views on the generated ones survive all but a drop, or a retype of a
-- column that they use.
SELECT * FROM migrate('CREATE VIEW mine AS SELECT a FROM t_current', 'ALTER TABLE t ADD b int',
	'ALTER TABLE t RENAME a TO c', 'SELECT FROM mine');
SELECT * FROM migrate('CREATE VIEW mine AS SELECT a FROM t_current', 'ALTER TABLE t DROP n');
SELECT * FROM migrate('CREATE VIEW mine AS SELECT a FROM t_current', 'ALTER TABLE t ALTER a TYPE varchar');
SELECT * FROM migrate('CREATE MATERIALIZED VIEW mine AS SELECT c FROM t_current c', 'ALTER TABLE t ALTER n TYPE text');
SELECT * FROM migrate('CREATE DOMAIN was AS int', 'CREATE DOMAIN becomes AS text', 'ALTER TABLE t ALTER n TYPE was',
	'SELECT scd2_compat_view(''t'', ''dbt''), scd2_compat_view(''t'', ''fivetran'')',
	'CREATE VIEW mine AS SELECT c.a, to_jsonb(h) AS h FROM t_current c, t_history h, t_dbt, t_fivetran, t_as_of(now())',
	'ALTER TABLE t ALTER n TYPE becomes COLLATE "C", ALTER id TYPE bigint', 'DROP DOMAIN was',
	'UPDATE t_current SET n = (SELECT max(a || (h -> ''n'')) FROM mine)', 'DELETE FROM t');

-- Old scripts turn this off.
SELECT * FROM migrate('SELECT scd2_enable(''t'', layout => ''split'')',
	'SET LOCAL standard_conforming_strings = off', 'SELECT scd2_enable(''t'', layout => ''inline'')');

-- Switching layout and back.
SELECT * FROM migrate('ALTER TABLE t ADD CHECK (n > 15)', 'SELECT scd2_enable(''t'', layout => ''split'')',
	'UPDATE t SET n = 30', 'SELECT scd2_enable(''t'', layout => ''INLINE'')', 'DELETE FROM t');

\pset format aligned
\pset tuples_only off

-- Name, schema and owner; a long name is shortened.
CREATE ROLE regress_scd2_heir;
CREATE SCHEMA mig2;
CREATE TABLE t (id int PRIMARY KEY, a text);
SELECT scd2_enable('t');
INSERT INTO t VALUES (1, 'x');
GRANT SELECT ON t TO regress_scd2_heir;
ALTER TABLE t ALTER a TYPE varchar(9);
SELECT has_table_privilege('regress_scd2_heir', 't_history', 'SELECT');

ALTER TABLE t RENAME TO "A table whose name takes up all sixty-three bytes that it may..";
ALTER TABLE "A table whose name takes up all sixty-three bytes that it may.." SET SCHEMA mig2;
ALTER TABLE mig2."A table whose name takes up all sixty-three bytes that it may.."
	OWNER TO regress_scd2_heir;
SELECT relname, relowner::regrole FROM pg_class
WHERE relnamespace = 'mig2'::regnamespace AND relkind IN ('r', 'v')
UNION ALL
SELECT proname, proowner::regrole FROM pg_proc WHERE pronamespace = 'mig2'::regnamespace
ORDER BY 1;
ALTER TABLE mig2."A table whose name takes up all sixty-three bytes that it may.." RENAME TO u;
UPDATE mig2.u SET a = 'y';
SELECT a FROM mig2.u_history ORDER BY _scd2_start;

CREATE TABLE mig2.v_history ();
ALTER TABLE mig2.u RENAME TO v;

GRANT USAGE ON SCHEMA mig2 TO regress_scd2_heir;

-- A rolled-back change leaves nothing behind, and prepared plans follow.
PREPARE bump AS UPDATE mig2.u SET a = a || '+';
EXECUTE bump;
BEGIN;
ALTER TABLE mig2.u ADD b int DEFAULT 1;
EXECUTE bump;
SAVEPOINT s;
ALTER TABLE mig2.u DROP a;
ROLLBACK TO s;
EXECUTE bump;
SELECT a, b FROM mig2.u_history ORDER BY _scd2_start;
ROLLBACK;
EXECUTE bump;
SELECT closed('mig2.u_scd2_archive');

-- Rebuilding the indexes keeps the one that loads the library.
REINDEX TABLE CONCURRENTLY mig2.u_scd2_archive;
SELECT * FROM scd2_check('mig2.u');

-- What happened while the event triggers were off is put right by repair.
ALTER EVENT TRIGGER scd2_ddl_start DISABLE;
ALTER EVENT TRIGGER scd2_ddl_end DISABLE;
CREATE TABLE w (id int PRIMARY KEY, a text, n int);
SELECT scd2_enable('w', layout => 'split');
INSERT INTO w VALUES (1, 'x', 1);
UPDATE w SET n = 2;
ALTER TABLE w RENAME a TO b;
ALTER TABLE w ADD c int;
ALTER EVENT TRIGGER scd2_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER scd2_ddl_end ENABLE ALWAYS;
UPDATE w SET c = 1;
SELECT scd2_repair('w');
UPDATE w SET c = 1;
SELECT closed('w_scd2_archive');

-- So are missing parts.
DROP VIEW w_history;
DROP INDEX w_scd2_archive__scd2_end_idx;
DROP TRIGGER "~scd2_stamp" ON w;
DELETE FROM w;
SELECT scd2_repair('w');
SET client_min_messages = notice;
DROP TRIGGER _scd2_record ON w;
UPDATE w SET c = 2;
SELECT scd2_repair('w');
ALTER TABLE w DISABLE TRIGGER ALL;
SELECT scd2_repair('w');
SET client_min_messages = warning;
DELETE FROM w;
SELECT count(*) FROM w_history;
SELECT problem FROM scd2_check();

-- DROP TABLE needs CASCADE, says what goes, and is refused under protect.
SELECT scd2_enable('w', protect => true);
DROP TABLE w CASCADE;
DROP SCHEMA mig CASCADE;
SELECT scd2_disable('w', drop_history => true);
SELECT scd2_enable('w', protect => false);
DROP TABLE w;
DROP TABLE w CASCADE;
CREATE TABLE w (id int PRIMARY KEY);
SELECT scd2_enable('w');
SELECT count(*) FROM w_history;

DROP OWNED BY regress_scd2_heir;
DROP ROLE regress_scd2_heir;
DROP SCHEMA mig, mig2 CASCADE;
