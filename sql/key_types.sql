-- Keys of unusual types work through every function that compares keys.
SET client_min_messages = error;
CREATE SCHEMA kt;
SET search_path = kt, public;
CREATE TYPE colour AS ENUM ('red', 'blue');
CREATE DOMAIN shade AS colour;
CREATE DOMAIN code AS varchar(4) CHECK (VALUE <> '');
CREATE TYPE pair AS (a int, b text);

CREATE FUNCTION exercise(type text, one text, two text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	result text;
BEGIN
	EXECUTE format($q$
		CREATE TABLE t (k %1$s PRIMARY KEY, v int);
		SELECT scd2_enable('t');
		CREATE TABLE source (LIKE t);
		INSERT INTO source VALUES (%2$L, 1), (%3$L, 1);
		SELECT scd2_sync('t', 'source', at => '2020-01-01');
		UPDATE source SET v = 3;
		SELECT scd2_sync('t', 'source', at => '2020-03-01');
		CREATE TABLE feed AS SELECT %2$L::%1$s AS k, 2 AS v, timestamptz '2020-02-01' AS at, 'update' AS op;
		SELECT scd2_apply('t', 'feed', 'at', 'op');
		SELECT scd2_restore('t', '2020-02-15');
		SELECT scd2_erase('t', jsonb_build_object('k', %3$L::%1$s));
		$q$, type, one, two);
	EXECUTE format($q$
		SELECT concat_ws(' / ',
			(SELECT string_agg(new_value, ' ' ORDER BY changed_at) FROM transitions('t', 'v')),
			(SELECT v FROM t_as_of('2020-02-15', %L::%s)),
			(SELECT count(*) FROM scd2_diff(NULL::t, '2020-01-15', 'infinity')),
			(SELECT count(*) FROM scd2_check('t')))
		$q$, one, type) INTO result;
	DROP TABLE t, source, feed CASCADE;
	RETURN result;
END $$;

-- Each should give: 1 2 3 2 / 2 / 1 / 0
SELECT type, exercise(type, one, two)
FROM (VALUES ('colour', 'red', 'blue'), ('shade', 'red', 'blue'), ('code', 'a', 'b'), ('char(3)', 'ab', 'ac'),
	('pair', '(1,a)', '(1,b)'), ('int[]', '{1}', '{1,2}'), ('int4range', '[1,2)', '[1,3)'),
	('bytea', '\x00', '\x01'), ('jsonb', '{"a": 1}', '{"a": 2}'), ('bit(2)', '01', '00'),
	('interval', '1 day', '2 days'), ('cidr', '10.0.0.0/8', '10.0.0.0/9')) t (type, one, two);

DROP SCHEMA kt CASCADE;

-- <t>_as_of takes any number for an integer key, and still uses the index.
CREATE TABLE narrow (a smallint, b int, c text, PRIMARY KEY (a, b, c));
INSERT INTO narrow VALUES (1, -2147483648, 'x'), (2, 2, 'x');
SELECT FROM scd2_enable('narrow', start => '2020-01-01');
PREPARE untyped AS SELECT a FROM narrow_as_of($1, $2, $3, $4);
EXECUTE untyped('2021-01-01', 2, 2, 'x');
SELECT (SELECT a FROM narrow_as_of(now(), 1, -2147483648::bigint, 'x')) AS bigint,
	(SELECT a FROM narrow_as_of(now(), '2', '2', 'x')) AS literal,
	(SELECT a FROM narrow_as_of(now(), 2.0, 2::smallint, 'x')) AS others;
SELECT n, count(a) FROM unnest('{2, 2.4, 4294967298, NaN, NULL}'::numeric[]) n
	LEFT JOIN narrow_as_of(now(), 2, n, 'x') ON true GROUP BY n ORDER BY n;
SET enable_seqscan = off;
DO $$
DECLARE
	plan text;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) SELECT FROM generate_series(1::bigint, 9) n, narrow_as_of(now(), 2, n, ''x'')' INTO plan;
	ASSERT regexp_count(plan, '"Index Cond": "[^"]*b = CASE') = 2, plan;
END $$;
SET client_min_messages = error;
DROP TABLE narrow CASCADE;
