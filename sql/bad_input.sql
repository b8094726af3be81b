-- Every function is called with seeded, mostly bad arguments.  Each call either
-- works or fails with an error meant for users, and none crashes the server.
SET client_min_messages = error;
CREATE ROLE regress_scd2_fuzzer;
CREATE SCHEMA fz AUTHORIZATION regress_scd2_fuzzer;
SET search_path = fz, public;
SET ROLE regress_scd2_fuzzer;

CREATE TABLE inline (id int PRIMARY KEY, gone int, v text, at timestamptz, op text, j json);
ALTER TABLE inline DROP gone;
CREATE TABLE "Odd, ""split"" %s" (LIKE inline INCLUDING ALL);
CREATE TABLE plain (LIKE inline INCLUDING ALL);
CREATE TABLE soft (LIKE inline INCLUDING ALL);
CREATE TABLE keyless (LIKE inline);
CREATE TABLE parted (LIKE inline INCLUDING ALL) PARTITION BY HASH (id);
CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE messy (LIKE inline);
ALTER TABLE messy ALTER id DROP NOT NULL;
CREATE TABLE empty ();
CREATE TEMP TABLE temporary (LIKE inline);
CREATE VIEW a_view AS TABLE plain;
CREATE SEQUENCE a_sequence;
CREATE TYPE a_type AS (id int);
CREATE DOMAIN a_domain AS plain;
INSERT INTO plain VALUES (1, 'a', '2020-01-01', 'insert', '1'), (2, NULL, '2020-01-02', 'delete', NULL);
INSERT INTO messy VALUES (1, 'a', 'infinity', 'sideways'), (1, 'b', NULL, NULL), (NULL, NULL, '-infinity', 'u');
DO $$
DECLARE
	t regclass;
BEGIN
	FOREACH t IN ARRAY '{inline,"\"Odd, \"\"split\"\" %s\"",soft,keyless,parted}'::regclass[] LOOP
		EXECUTE format('INSERT INTO %s TABLE plain', t);
		PERFORM scd2_enable(t, start => '2019-01-01',
			layout => CASE WHEN t::text ~ 'split' THEN 'split' END,
			mode => CASE WHEN t::text = 'soft' THEN 'soft_delete' END);
		EXECUTE format('UPDATE %s SET v = ''z''; DELETE FROM %1$s WHERE id = 2', t);
	END LOOP;
END $$;

-- Values by parameter type.  The good ones come up often, or no call would get far.
CREATE TABLE pool (type regtype, good boolean, value text);
WITH relation (good, name) AS (
	SELECT true, unnest(ARRAY['inline', '"Odd, ""split"" %s"', 'soft', 'keyless', 'parted', 'plain', 'messy'])
	UNION ALL
	SELECT false, unnest(ARRAY['part', 'empty', 'temporary', 'a_view', 'a_type', 'inline_scd2_archive',
		'inline_history', 'pg_class', 'scd2_audit'])),
word (good, value) AS (
	SELECT true, unnest(ARRAY['id', 'v', 'at', 'op', 'j'])
	UNION ALL
	SELECT false, unnest(ARRAY['', ' ', '"', '{', '{}', ',', 'id,', 'id, id', 'a.b.c.d', '_scd2_start',
		'_scd2_id', 'ctid', 'gone', '%s%n', '''; --', '\', repeat('x', 63), repeat('y', 5000)]))
INSERT INTO pool
SELECT 'regclass'::regtype, good, quote_literal(name) FROM relation
UNION ALL SELECT 'regclass', false, unnest(ARRAY['0', '4000000000', '''a_sequence''', '''plain_pkey'''])
UNION ALL SELECT 'anyelement', good, 'NULL::' || name FROM relation
UNION ALL SELECT 'anyelement', false, unnest(ARRAY['1', 'ROW(1, 2)', 'NULL::record', 'NULL::a_domain',
	'NULL::inline[]', '(SELECT t FROM inline t LIMIT 1)'])
UNION ALL SELECT 'text', good, quote_literal(name) FROM relation
UNION ALL SELECT 'text', true, quote_literal(unnest(ARRAY['split', 'soft_delete', 'dbt', 'fivetran', 'ignore',
	'new_record', 'log', 'fail', 'periods', 'UTC', 'brand_new']))
UNION ALL SELECT unnest('{text,name,"\"any\""}'::regtype[]), good, quote_literal(value) FROM word
UNION ALL SELECT '"any"', false, unnest(ARRAY['1', 'true', 'ROW()', 'ARRAY[1]', 'ARRAY[NULL]', '''{}''::text[]',
	'ARRAY[[''id''], [''v'']]', '''["id"]''::jsonb', '''v''::name', '''{v}''::name[]', '''v''::"char"'])
UNION ALL SELECT unnest('{timestamptz,date}'::regtype[]), good, quote_literal(value)
	FROM (VALUES (true, '2020-01-01'), (true, '2020-03-01'), (true, '2099-01-01'), (false, 'infinity'),
		(false, '-infinity'), (false, '4714-11-24 BC'), (false, '9999-12-31'), (false, '294276-12-30')) t (good, value)
UNION ALL SELECT 'interval', value = '1 month', quote_literal(value)
	FROM unnest(ARRAY['1 month', '0', '-1 day', '1 microsecond', '1 month -30 days', '178000000 years',
		'2147483647 days']) value
UNION ALL SELECT 'jsonb', value ~ '1}|"z"', quote_literal(value)
	FROM unnest(ARRAY['{"id": 1}', '{"v": "z"}', '{}', '[]', '1', 'null', '{"id": "x"}', '{"id": null}',
		'{"id": [1]}', '{"id": {}}', '{"j": 2}', '{"nope": 2}', '{"": 2}', '{"_scd2_end": "2020-01-02"}']) value
UNION ALL SELECT 'boolean', true, unnest(ARRAY['true', 'false'])
UNION ALL SELECT unnest('{int,bigint}'::regtype[]), value = '10', quote_literal(value)
	FROM unnest(ARRAY['10', '0', '-1', '2147483647']) value
UNION ALL SELECT 'float8', value = '1', quote_literal(value)
	FROM unnest(ARRAY['1', '0', '-1', 'NaN', 'Infinity']) value;

CREATE FUNCTION any_value_of(wanted regtype) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	dice float8 := random();
	value text;
BEGIN
	IF dice > 0.05 THEN
		SELECT p.value INTO value FROM pool p WHERE type = wanted AND (good OR dice < 0.35)
		ORDER BY random() LIMIT 1;
	END IF;
	IF wanted IN ('"any"'::regtype, 'anyelement'::regtype) THEN
		RETURN coalesce(value, 'NULL::text');
	END IF;
	RETURN format('%s::%s', coalesce(value, 'NULL'), wanted);
END $$;

CREATE FUNCTION any_call_of(f pg_proc) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	args text[] := '{}';
BEGIN
	FOR i IN 1 .. f.pronargs LOOP
		IF i <= f.pronargs - f.pronargdefaults THEN
			args := args || any_value_of(f.proargtypes[i - 1]);
		ELSIF random() < greatest(0.2, 1.5 / f.pronargdefaults) THEN
			args := args || format('%I => %s', f.proargnames[i], any_value_of(f.proargtypes[i - 1]));
		END IF;
	END LOOP;
	RETURN format(CASE f.prokind WHEN 'p' THEN 'CALL %I(%s)' ELSE 'SELECT count(x::text) FROM %I(%s) x' END,
		f.proname, array_to_string(args, ', '));
END $$;

-- Runs a command and undoes it.  Internal errors, and those of scd2's own SQL, are faults.
CREATE FUNCTION outcome(command text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE command;
	RAISE SQLSTATE 'UNDO0';
EXCEPTION
	WHEN SQLSTATE 'UNDO0' THEN
		RETURN 'worked';
	WHEN internal_error OR data_corrupted OR index_corrupted OR syntax_error OR ambiguous_column THEN
		RETURN CASE WHEN SQLERRM ~ '^(improper (relation|qualified) name|a column definition list)' THEN 'refused'
			ELSE SQLSTATE || ' ' || SQLERRM END;
	WHEN OTHERS THEN
		RETURN 'refused';
END $$;

SELECT FROM setseed(0.417);
CREATE TABLE calls AS
SELECT p.proname, any_call_of(p) AS command, NULL::text AS outcome
FROM pg_proc p JOIN pg_depend d ON d.classid = p.tableoid AND d.objid = p.oid AND d.deptype = 'e'
	JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'scd2',
	generate_series(1, 1 + 15 * p.pronargs)
WHERE has_function_privilege(p.oid, 'EXECUTE') AND p.prorettype <> 'internal'::regtype
ORDER BY p.oid;

-- The settings of a trigger that is made by hand, and then used.
SELECT FROM scd2_enable('plain', layout => 'split');
DROP TRIGGER _scd2_record ON plain;
INSERT INTO calls
SELECT 'trigger', format('CREATE CONSTRAINT TRIGGER link AFTER INSERT OR UPDATE OR DELETE ON plain'
	' FROM plain_scd2_archive FOR EACH ROW EXECUTE FUNCTION scd2_record(%s); %s', args, used)
FROM (SELECT format('''format=1'', ''split=true'', %L', name || '=' || value)
		FROM unnest('{prefix,split,soft_delete,keyless,ignore,track,omit,updated_at,actor,retention,beginning,dbt_view,x}'::text[]) name,
			unnest(ARRAY['', 'true', 'id', 'v', 'ctid', '_scd2_start', 'infinity', repeat('x', 300)]) value
	UNION ALL VALUES (''), (''''''), ('''format=0''')) a (args),
	unnest(ARRAY['UPDATE plain SET v = ''q''; DELETE FROM plain; SELECT FROM transitions(''plain'')',
		'SELECT FROM scd2_check(); SELECT FROM scd2_tables; SELECT scd2_repair(''plain'')']) used;
UPDATE calls SET outcome = outcome(command) WHERE proname = 'trigger';
SELECT FROM scd2_repair('plain');
SELECT FROM scd2_disable('plain', drop_history => true);

UPDATE calls SET outcome = outcome(command) WHERE outcome IS NULL;

SELECT left(command, 200), outcome FROM calls WHERE outcome NOT IN ('worked', 'refused');
SELECT count(DISTINCT proname) > 25 AS many_functions,
	avg((outcome = 'worked')::int) BETWEEN 0.15 AND 0.85 AS both_outcomes
FROM calls;
SELECT * FROM scd2_check();

-- Every view and function explains itself.
SELECT pg_describe_object(classid, objid, 0) AS without_comment
FROM pg_depend JOIN pg_extension e ON e.oid = refobjid AND extname = 'scd2'
WHERE deptype = 'e' AND objid IN (SELECT oid FROM pg_class WHERE relkind = 'v'
		UNION ALL SELECT oid FROM pg_proc)
	AND NOT EXISTS (SELECT FROM pg_description c WHERE c.classoid = classid AND c.objoid = objid);

RESET ROLE;
DROP OWNED BY regress_scd2_fuzzer CASCADE;
DROP ROLE regress_scd2_fuzzer;
