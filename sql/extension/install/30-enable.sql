-- Putting tables in history mode

CREATE FUNCTION scd2_enable(
	tbl regclass,
	key "any" DEFAULT NULL::text,
	ignore "any" DEFAULT NULL::text,
	track "any" DEFAULT NULL::text,
	omit "any" DEFAULT NULL::text,
	updated_at name DEFAULT NULL,
	start timestamptz DEFAULT NULL,
	start_column name DEFAULT NULL,
	layout text DEFAULT NULL,
	mode text DEFAULT NULL,
	prefix text DEFAULT NULL,
	deleted_column boolean DEFAULT NULL,
	actor boolean DEFAULT NULL,
	retention interval DEFAULT NULL,
	protect boolean DEFAULT NULL,
	on_replica boolean DEFAULT NULL,
	drop_history boolean DEFAULT NULL,
	destination name DEFAULT NULL,
	time_zone text DEFAULT NULL)
	RETURNS regclass
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_enable IS
	'put a table in history mode, or change the settings that are named';

CREATE FUNCTION scd2_disable(tbl regclass, drop_history boolean DEFAULT false)
	RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_disable IS
	'give a table its old shape back, leaving its versions in the archive';

CREATE FUNCTION scd2_repair(tbl regclass) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_repair IS
	'bring a table''s archive, triggers, indexes, views and rights into step';

CREATE VIEW scd2_tables AS
SELECT
	t.tgrelid::regclass AS tbl,
	t.tgconstrrelid::regclass AS archive,
	CASE WHEN s.value ? 'split' THEN 'split' ELSE 'inline' END AS layout,
	CASE WHEN s.value ? 'soft_delete' THEN 'soft_delete' ELSE 'history' END AS mode,
	ARRAY(
		SELECT a.attname::text
		FROM pg_index i,
			unnest(i.indkey[:i.indnkeyatts - 2]) WITH ORDINALITY k (attnum, n),
			pg_attribute a
		WHERE i.indrelid = t.tgconstrrelid AND i.indisprimary
			AND a.attrelid = i.indrelid AND a.attnum = k.attnum
		ORDER BY k.n) AS key,
	ARRAY(SELECT jsonb_array_elements_text(s.value -> 'ignore')) AS ignore,
	ARRAY(SELECT jsonb_array_elements_text(s.value -> 'track')) AS track,
	ARRAY(SELECT jsonb_array_elements_text(s.value -> 'omit')) AS omit,
	(s.value -> 'updated_at' ->> 0)::name AS updated_at,
	s.value -> 'prefix' ->> 0 AS prefix,
	s.value ?| '{deleted_column,soft_delete}' AS deleted_column,
	s.value ? 'actor' AS actor,
	(s.value -> 'retention' ->> 0)::interval AS retention,
	s.value ? 'protect' AS protect,
	s.value ? 'on_replica' AS on_replica,
	greatest((s.value -> 'beginning' ->> 0)::timestamptz,
		(s.value -> 'horizon' ->> 0)::timestamptz) AS beginning,
	coalesce(
		(SELECT sum(pg_total_relation_size(relid))::bigint
		 FROM pg_partition_tree(t.tgrelid)),
		pg_total_relation_size(t.tgrelid)) AS live_bytes,
	pg_total_relation_size(t.tgconstrrelid) AS archive_bytes,
	-- A source and its destination name each other.
	(SELECT f.tgrelid::regclass
	 FROM pg_class d, pg_namespace dn, pg_class c, pg_namespace cn, pg_trigger f
	 WHERE d.oid = t.tgrelid AND dn.oid = d.relnamespace
		AND cn.nspname = (s.value -> 'source_schema' ->> 0)::name
		AND c.relname = (s.value -> 'source_name' ->> 0)::name
		AND c.relnamespace = cn.oid AND c.relowner = d.relowner
		AND f.tgrelid = c.oid AND f.tgfoid = 'scd2_forward'::regproc
		AND f.tgargs = convert_to(dn.nspname, getdatabaseencoding()) || decode('00', 'hex')
			|| convert_to(d.relname, getdatabaseencoding()) || decode('00', 'hex')
	 LIMIT 1) AS source,
	s.value -> 'time_zone' ->> 0 AS time_zone
FROM pg_trigger t,
	-- The settings are the trigger's arguments: name=value, each ended by a
	-- zero byte, with a list's name repeated.
	LATERAL (
		SELECT jsonb_object_agg(name, items)
		FROM (
			SELECT split_part(arg, '=', 1) AS name,
				jsonb_agg(substr(arg, strpos(arg, '=') + 1) ORDER BY n) AS items
			FROM regexp_matches(encode(t.tgargs, 'hex'), '((?:..)+?)00', 'g')
					WITH ORDINALITY m (hex, n),
				convert_from(decode(hex[1], 'hex'), getdatabaseencoding()) arg
			GROUP BY 1) settings) s (value)
WHERE t.tgfoid = 'scd2_record'::regproc
	AND t.tgconstrrelid <> 0 AND t.tgparentid = 0;
COMMENT ON VIEW scd2_tables IS
	'the tables in history mode, with their settings, beginning and sizes';
GRANT SELECT ON scd2_tables TO PUBLIC;
