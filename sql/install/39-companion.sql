-- The private tables that are kept beside a history-mode table.

CREATE FUNCTION scd2_guard_companion()
RETURNS trigger
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION scd2_guard_companion() IS
'internal: links a private table to its history-mode table and guards it';
