-- Give existing tables today's generated views and functions.

CREATE PROCEDURE scd2_private.regenerate_all()
	AS 'MODULE_PATHNAME', 'scd2_regenerate_all' LANGUAGE C;
CALL scd2_private.regenerate_all();
DROP PROCEDURE scd2_private.regenerate_all;
