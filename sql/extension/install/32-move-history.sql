-- After a table has been swapped for a copy

CREATE FUNCTION scd2_move_history(old_table regclass, new_table regclass)
	RETURNS regclass
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_move_history(regclass, regclass) IS
	'carry a table''s history and settings over to the table that replaces it';
