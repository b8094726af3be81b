-- The watermark

CREATE FUNCTION scd2_watermark() RETURNS timestamptz
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION scd2_watermark() IS
	'the instant before which no open or prepared transaction can change history';
