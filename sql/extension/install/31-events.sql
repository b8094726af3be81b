-- Following schema changes

CREATE FUNCTION scd2_ddl_start() RETURNS event_trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_ddl_start() IS
	'internal: prepares history-mode tables for a schema change';

CREATE FUNCTION scd2_ddl_end() RETURNS event_trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_ddl_end() IS
	'internal: carries a schema change over to archives and views';

CREATE EVENT TRIGGER scd2_ddl_start ON ddl_command_start
	EXECUTE FUNCTION scd2_ddl_start();
CREATE EVENT TRIGGER scd2_ddl_end ON ddl_command_end
	EXECUTE FUNCTION scd2_ddl_end();

-- Migration tools often run with session_replication_role = replica.
ALTER EVENT TRIGGER scd2_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER scd2_ddl_end ENABLE ALWAYS;
