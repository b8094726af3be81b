-- Keeping out of the way of tools that manage the extension's schema

CREATE FUNCTION scd2_private.avoid_own_views() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'scd2_avoid_own_views' LANGUAGE C;
COMMENT ON FUNCTION scd2_private.avoid_own_views() IS
'internal: leaves the extension''s views out of DROP VIEW';

-- Event triggers fire in order of name, and this one must come first.
CREATE EVENT TRIGGER scd2_avoid_own_views ON ddl_command_start
WHEN TAG IN ('DROP VIEW') EXECUTE FUNCTION scd2_private.avoid_own_views();
ALTER EVENT TRIGGER scd2_avoid_own_views ENABLE ALWAYS;

-- Where a dump of release 1.0.0 puts the load log; see src/load/old_dump.c.
CREATE FUNCTION scd2_private.old_dump_handler() RETURNS fdw_handler
AS 'MODULE_PATHNAME', 'scd2_old_dump_handler' LANGUAGE C;
COMMENT ON FUNCTION scd2_private.old_dump_handler() IS
'internal: takes in the load log of a dump that release 1.0.0 made';

CREATE FOREIGN DATA WRAPPER scd2_old_dump HANDLER scd2_private.old_dump_handler;
CREATE SERVER scd2_old_dump FOREIGN DATA WRAPPER scd2_old_dump;
CREATE FOREIGN TABLE scd2_audit_dump (
    id bigint,
    update_id uuid,
    table_exists boolean,
    owner text,
    schema text,
    "table" text,
    operation text,
    update_started timestamptz,
    start timestamptz,
    done timestamptz,
    rows bigint,
    status text,
    progress text,
    message text,
    warnings jsonb
) SERVER scd2_old_dump;
COMMENT ON FOREIGN TABLE scd2_audit_dump IS
'internal: takes in the load log of a dump that release 1.0.0 made';

-- GRANT ... ON ALL TABLES fails on one on which the grantor has no right.
GRANT SELECT ON scd2_audit_dump TO PUBLIC;
