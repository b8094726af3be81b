-- The load log keeps the time of each extract, and who corrected what and why.

ALTER TABLE scd2_private.audit_log
    ADD archive oid,
    ADD at timestamptz,
    ADD partial boolean,
    ADD match jsonb,
    ADD time_zone text,
    ADD actor text,
    ADD reason text;
CREATE INDEX audit_log_extracts ON scd2_private.audit_log (archive, at)
    WHERE status = 'Ok' AND at IS NOT NULL;

ALTER TABLE scd2_audit_dump
    ADD archive text,
    ADD at timestamptz,
    ADD partial boolean,
    ADD match jsonb,
    ADD time_zone text,
    ADD actor text,
    ADD reason text;

-- Migration tools took this table for the application's.
ALTER TABLE scd2_audit_dump SET SCHEMA scd2_private;
GRANT USAGE ON SCHEMA scd2_private TO PUBLIC;

-- It may have had its share of a grant on all tables of its old schema.
DO $$
DECLARE
    grantee regrole;
BEGIN
    FOR grantee IN
        SELECT DISTINCT a.grantee FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) a
        WHERE c.oid = 'scd2_private.scd2_audit_dump'::regclass
          AND a.grantee NOT IN (0, c.relowner)
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON scd2_private.scd2_audit_dump FROM %s CASCADE', grantee);
    END LOOP;
END
$$;
REVOKE ALL ON scd2_private.scd2_audit_dump FROM PUBLIC;
GRANT SELECT ON scd2_private.scd2_audit_dump TO PUBLIC;
