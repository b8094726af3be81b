-- Feeding a destination

CREATE FUNCTION scd2_forward() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_forward() IS
	'internal: copies a source''s changes to its destination';
