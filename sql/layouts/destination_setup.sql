-- What the tests of destinations share.  They work in the schemas app and history.
\set ECHO none
SET timezone = 'UTC';
SET datestyle = 'ISO';
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA app;
GRANT USAGE ON SCHEMA app TO PUBLIC;
SET search_path = app, public;

-- A destination's columns, a line for each id with its versions, and whatever
-- scd2_check() finds.  Between versions, ">" is a change and "/" a gap; "." ends
-- a key that has no active row.
CREATE FUNCTION story(name text DEFAULT 't') RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	tbl regclass := 'history.' || quote_ident(name);
	columns text;
BEGIN
	SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum),
		string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
	INTO columns, name
	FROM pg_attribute
	WHERE attrelid = tbl AND attnum > 0 AND NOT attisdropped AND attname !~ '^_scd2';
	RETURN NEXT name;
	RETURN QUERY EXECUTE format($q$
		SELECT string_agg(version || link, '' ORDER BY _scd2_start)
		FROM (
			SELECT id, _scd2_start, ROW(%s)::text AS version,
				CASE WHEN _scd2_active THEN ''
					WHEN lead(_scd2_start) OVER w = _scd2_end THEN ' > '
					WHEN lead(_scd2_start) OVER w > _scd2_end THEN ' / '
					ELSE ' .' END AS link
			FROM %s WINDOW w AS (PARTITION BY id ORDER BY _scd2_start)) v
		GROUP BY id ORDER BY id$q$, columns,
		(SELECT format('history.%I', relname || '_history') FROM pg_class WHERE oid = tbl));
	RETURN QUERY SELECT concat_ws(' ', problem || ':', key, detail) FROM scd2_check(tbl);
END $$;

-- Start again with the table t, made by a definition and filled by a query.
CREATE PROCEDURE fresh(definition text, rows text, options text DEFAULT '')
LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
	DROP SCHEMA IF EXISTS history CASCADE;
	DROP TABLE IF EXISTS t CASCADE;
	EXECUTE format('CREATE TABLE t (%s)', definition);
	EXECUTE format('INSERT INTO t %s', rows);
	EXECUTE format($q$SELECT scd2_enable('t', destination => 'history' %s)$q$,
		CASE WHEN options <> '' THEN ', ' || options END);
END $$;
\set ECHO all
