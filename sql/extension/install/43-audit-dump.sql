-- The load log: what sets off its dump and restore, and who may read it

SELECT pg_catalog.pg_extension_config_dump('scd2_private.scd2_audit_dump',
    'UNION ALL SELECT * FROM @extschema@.scd2_audit_dump_rows()');

CREATE TRIGGER restore_row BEFORE INSERT ON scd2_private.scd2_audit_dump
FOR EACH ROW EXECUTE FUNCTION scd2_audit_restore_row();
ALTER TABLE scd2_private.scd2_audit_dump ENABLE ALWAYS TRIGGER restore_row;

CREATE FUNCTION scd2_audit_restore_rest() RETURNS event_trigger
AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_audit_restore_rest() IS
'internal: notices that a restore has enabled triggers again';

CREATE EVENT TRIGGER scd2_audit_restore_rest ON ddl_command_end
WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION scd2_audit_restore_rest();

-- Default privileges may have granted anything on the new tables, to anyone.
DO $$
DECLARE
    item record;
BEGIN
    FOR item IN
        SELECT DISTINCT c.oid::regclass AS rel,
               CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) a
        WHERE (c.relnamespace = 'scd2_private'::regnamespace OR
               c.oid IN ('scd2_audit'::regclass, 'scd2_audit_warning'::regclass))
          AND a.grantee <> c.relowner
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', item.rel, item.grantee);
    END LOOP;
END
$$;

GRANT SELECT ON scd2_audit, scd2_audit_warning TO PUBLIC;

-- Anyone's pg_dump reads this.
GRANT USAGE ON SCHEMA scd2_private TO PUBLIC;
GRANT SELECT ON scd2_private.scd2_audit_dump TO PUBLIC;
