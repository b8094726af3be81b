-- Checking

CREATE FUNCTION scd2_check(tbl regclass DEFAULT NULL,
	OUT tbl regclass, OUT problem text, OUT key jsonb, OUT detail text)
	RETURNS SETOF record
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 1;
COMMENT ON FUNCTION scd2_check(regclass) IS
	'what is wrong with a history-mode table, or with any; no rows when sound';

CREATE FUNCTION scd2_acknowledge(tbl regclass) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_acknowledge(regclass) IS
	'stop scd2_check from reporting a table''s unrecorded period, or who took its name';
