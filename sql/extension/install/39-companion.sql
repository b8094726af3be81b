-- The private tables that are kept beside a history-mode table.

CREATE FUNCTION scd2_guard_companion()
RETURNS trigger
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION scd2_guard_companion() IS
'internal: links a private table to its history-mode table and guards it';

CREATE FUNCTION scd2_move_companions() RETURNS event_trigger
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION scd2_move_companions() IS
'internal: renames, moves, re-owns and drops side tables with their table';

CREATE EVENT TRIGGER scd2_move_companions ON ddl_command_start
WHEN TAG IN ('ALTER TABLE', 'DROP TABLE')
EXECUTE FUNCTION scd2_move_companions();
ALTER EVENT TRIGGER scd2_move_companions ENABLE ALWAYS;
