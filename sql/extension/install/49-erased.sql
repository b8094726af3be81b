-- The record of erased keys.  Loads and scd2_erase() run these in generated
-- SQL as the calling role, so they check rights themselves.

CREATE FUNCTION scd2_key_digest(tbl regclass, VARIADIC key "any")
RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_key_digest(regclass, "any") IS
'internal: what the record of erased keys holds for a key';

CREATE FUNCTION scd2_is_erased(tbl regclass, VARIADIC key "any")
RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_is_erased(regclass, "any") IS
'internal: do loads skip this key because it was erased?';
