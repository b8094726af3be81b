-- Undoing and sizing

CREATE FUNCTION scd2_restore(tbl regclass, at timestamptz,
	match jsonb DEFAULT NULL, columns "any" DEFAULT NULL::text,
	dry_run boolean DEFAULT false,
	OUT inserted bigint, OUT updated bigint, OUT deleted bigint)
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_restore(regclass, timestamptz, jsonb, "any", boolean) IS
	'make the active rows what they were at an instant, as new versions';

CREATE FUNCTION scd2_estimate(tbl regclass, since timestamptz DEFAULT NULL,
	OUT rows bigint, OUT row_bytes integer, OUT stats_since timestamptz,
	OUT inserts_per_day numeric, OUT updates_per_day numeric,
	OUT deletes_per_day numeric, OUT versions_per_month bigint,
	OUT bytes_per_month bigint, OUT growth_per_month numeric,
	OUT advice text, OUT readers text[])
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_estimate(regclass, timestamptz) IS
	'what history would cost a table, from the server''s statistics';

CREATE FUNCTION scd2_usage(tbl regclass)
	RETURNS TABLE (month date, active_rows bigint, versions bigint,
		inserts bigint, updates bigint, deletes bigint)
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL RESTRICTED ROWS 12;
COMMENT ON FUNCTION scd2_usage(regclass) IS
	'for each month, the distinct keys written and the versions made';

CREATE FUNCTION scd2_noisy_columns(tbl regclass)
	RETURNS TABLE (column_name text, changes bigint, versions_saved bigint,
		percent_saved numeric, bytes_saved bigint)
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION scd2_noisy_columns(regclass) IS
	'which columns cause versions by themselves, and what ignoring each would save';
