-- Time travel.  Anyone may call this: it checks the right to set scd2.as_of.

CREATE FUNCTION scd2_travel(at timestamptz, local boolean DEFAULT false)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_travel(timestamptz, boolean) IS
'make this connection read history-mode tables as they were; NULL returns to the present';
