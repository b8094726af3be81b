-- The load log

-- Out of reach of GRANT ... ON ALL TABLES IN SCHEMA, which would open the log
-- when a superuser ran it, and fail on the log when anyone else did.
-- A schema dump that lists every schema, as Rails' does, may have made it, empty.
DROP SCHEMA IF EXISTS scd2_private;
CREATE SCHEMA scd2_private;
COMMENT ON SCHEMA scd2_private IS 'storage of the extension scd2';

-- An entry follows its table by OID, through renames and changes of owner.
-- The row type's OID must match too, so that a reused OID inherits nothing.
-- The names and the owner are those at the time of the load, and count only
-- once the table is gone.  The columns from "archive" on are NULL in entries
-- that release 1.0.0 wrote.
CREATE TABLE scd2_private.audit_log (
    id bigserial PRIMARY KEY,
    update_id uuid NOT NULL,
    relid oid NOT NULL,
    reltype oid NOT NULL,
    owner oid NOT NULL,
    schema text NOT NULL,
    "table" text NOT NULL,
    operation text NOT NULL,
    update_started timestamptz NOT NULL,
    start timestamptz NOT NULL,
    done timestamptz NOT NULL,
    rows bigint NOT NULL,
    status text NOT NULL,
    progress text NOT NULL,
    message text,
    warnings jsonb NOT NULL,
    archive oid,
    at timestamptz,
    partial boolean,
    match jsonb,
    time_zone text,
    actor text,
    reason text
);
CREATE INDEX audit_log_loaded ON scd2_private.audit_log (relid, id)
    WHERE status = 'Ok';
CREATE INDEX audit_log_extracts ON scd2_private.audit_log (archive, at)
    WHERE status = 'Ok' AND at IS NOT NULL;
COMMENT ON TABLE scd2_private.audit_log IS 'storage behind scd2_audit and scd2_audit_warning';

-- Dumps.  The log cannot be dumped as it is: OIDs mean nothing elsewhere, and
-- a table that only superusers may read would stop everyone else's pg_dump.
-- So pg_dump is pointed at an empty table, with a condition that appends the
-- entries its user may see, by name.  On restore a trigger files them again.
CREATE TABLE scd2_private.scd2_audit_dump (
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
    warnings jsonb,
    archive text,
    at timestamptz,
    partial boolean,
    match jsonb,
    time_zone text,
    actor text,
    reason text
);
COMMENT ON TABLE scd2_private.scd2_audit_dump IS 'always empty; carries the load log through pg_dump';
