-- Enabling a whole schema

CREATE FUNCTION scd2_enable_schema(
	schema name,
	destination name DEFAULT NULL,
	exclude text[] DEFAULT NULL,
	dry_run boolean DEFAULT false,
	ignore "any" DEFAULT NULL::text,
	omit "any" DEFAULT NULL::text,
	start timestamptz DEFAULT NULL,
	layout text DEFAULT NULL,
	mode text DEFAULT NULL,
	prefix text DEFAULT NULL,
	deleted_column boolean DEFAULT NULL,
	actor boolean DEFAULT NULL,
	retention interval DEFAULT NULL,
	protect boolean DEFAULT NULL,
	on_replica boolean DEFAULT NULL,
	time_zone text DEFAULT NULL)
	RETURNS TABLE (tbl regclass, history regclass, status text, message text)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_enable_schema IS
	'start the history of each table of a schema that has none yet';
