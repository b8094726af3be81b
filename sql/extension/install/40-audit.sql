
-- The load log

-- Out of reach of GRANT ... ON ALL TABLES IN SCHEMA, which would open the log
-- when a superuser ran it, and fail on the log when anyone else did.
CREATE SCHEMA scd2_private;
COMMENT ON SCHEMA scd2_private IS 'storage of the extension scd2';

-- An entry follows its table by OID, through renames and changes of owner.
-- The row type's OID must match too, so that a reused OID inherits nothing.
-- The names and the owner are those at the time of the load, and count only
-- once the table is gone.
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
    warnings jsonb NOT NULL
);
CREATE INDEX audit_log_loaded ON scd2_private.audit_log (relid, id)
    WHERE status = 'Ok';
COMMENT ON TABLE scd2_private.audit_log IS 'storage behind scd2_audit and scd2_audit_warning';

CREATE VIEW scd2_audit WITH (security_barrier) AS
SELECT l.id, l.update_id,
       coalesce(n.nspname::text COLLATE "default", l.schema) AS schema,
       coalesce(c.relname::text COLLATE "default", l."table") AS "table",
       l.update_started, l.start, l.done, l.rows AS rows_updated_or_inserted,
       l.status, l.progress, l.message, l.operation
FROM scd2_private.audit_log l
LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relid AND c.reltype = l.reltype
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE pg_catalog.pg_has_role(coalesce(c.relowner, l.owner), 'USAGE');
COMMENT ON VIEW scd2_audit IS 'one row for each load of a table that you own';

CREATE VIEW scd2_audit_warning WITH (security_barrier) AS
SELECT a.id AS audit_id, a.update_id, a.schema, a."table", a.done,
       w.kind, w.key, w.message
FROM scd2_audit a
JOIN scd2_private.audit_log l USING (id),
     pg_catalog.jsonb_to_recordset(l.warnings) AS w(kind text, key jsonb, message text);
COMMENT ON VIEW scd2_audit_warning IS 'the skipped rows and schema changes of each load in scd2_audit';

-- Erasure.  Keys are compared by their values alone and loosely, since a key
-- column may have been renamed or retyped, may ignore case, and may have been
-- printed in another time zone.  To remove a warning too many does no harm.
CREATE FUNCTION scd2_private.audit_key_values(key jsonb) RETURNS text[]
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp
AS $$
    SELECT array_agg(v ORDER BY v)
    FROM jsonb_each_text(key),
         LATERAL (SELECT CASE
             WHEN value ~ '^-?[0-9]{1,99}\.[0-9]{1,99}$'
                 THEN trim_scale(value::numeric)::text
             WHEN value ~ '^\d{4}-\d\d-\d\dT.*[+-]\d\d:\d\d$'
                  AND jsonb_path_exists(to_jsonb(value), '$.datetime()', silent => true)
                 THEN extract(epoch FROM value::timestamptz)::text
             ELSE lower(rtrim(value)) END) AS s(v)
$$;
COMMENT ON FUNCTION scd2_private.audit_key_values(jsonb) IS
'internal: a key''s values, in the form that erasure compares';

CREATE FUNCTION scd2_private.audit_forget(tbl oid, keys jsonb) RETURNS void
LANGUAGE sql VOLATILE STRICT
SET search_path = pg_catalog, pg_temp
AS $$
    -- A first load that failed has the table's name, but not yet its OID.
    UPDATE scd2_private.audit_log l
    SET message = 'error text removed by scd2_erase'
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid = tbl AND l.status = 'Failed'
      AND (l.relid = tbl OR
           l.relid = 0 AND l.schema = n.nspname AND l."table" = c.relname);

    WITH erased AS MATERIALIZED (
        SELECT scd2_private.audit_key_values(k) AS key
        FROM jsonb_array_elements(keys) AS k
    ), kept AS (
        SELECT l.id, jsonb_agg(w ORDER BY n) FILTER (WHERE e.key IS NULL) AS warnings
        FROM scd2_private.audit_log l
        CROSS JOIN jsonb_array_elements(l.warnings) WITH ORDINALITY AS a(w, n)
        LEFT JOIN erased e
            ON e.key = scd2_private.audit_key_values(nullif(w -> 'key', 'null'))
        WHERE l.relid = tbl
        GROUP BY l.id
        HAVING count(e.key) > 0
    )
    UPDATE scd2_private.audit_log l
    SET warnings = coalesce(kept.warnings, '[]')
    FROM kept WHERE kept.id = l.id;
$$;
COMMENT ON FUNCTION scd2_private.audit_forget(oid, jsonb) IS
'internal: remove erased keys from a table''s load log';

-- Dumps.  The log cannot be dumped as it is: OIDs mean nothing elsewhere, and
-- a table that only superusers may read would stop everyone else's pg_dump.
-- So pg_dump is pointed at an empty table, with a condition that appends the
-- entries its user may see, by name.  On restore a trigger files them again.
CREATE TABLE scd2_audit_dump (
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
);
COMMENT ON TABLE scd2_audit_dump IS 'always empty; carries the load log through pg_dump';

-- pg_dump may not read views, so this repeats the rule of scd2_audit.
CREATE FUNCTION scd2_audit_dump_rows() RETURNS SETOF scd2_audit_dump
LANGUAGE sql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
    SELECT l.id, l.update_id, c.oid IS NOT NULL, r.rolname::text,
           coalesce(n.nspname::text COLLATE "default", l.schema),
           coalesce(c.relname::text COLLATE "default", l."table"),
           l.operation, l.update_started, l.start, l.done, l.rows, l.status,
           l.progress, l.message, l.warnings
    FROM scd2_private.audit_log l
    LEFT JOIN pg_class c ON c.oid = l.relid AND c.reltype = l.reltype
    LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_roles r ON r.oid = coalesce(c.relowner, l.owner),
         coalesce(nullif(current_setting('role'), 'none')::name, session_user) AS caller
    WHERE pg_has_role(caller, coalesce(c.relowner, l.owner), 'USAGE')
       OR pg_has_role(caller, 'pg_read_all_data', 'USAGE')
    ORDER BY l.id
$$;
COMMENT ON FUNCTION scd2_audit_dump_rows() IS 'internal: the load log as pg_dump writes it';

SELECT pg_catalog.pg_extension_config_dump('scd2_audit_dump',
    'UNION ALL SELECT * FROM @extschema@.scd2_audit_dump_rows()');

-- Entries arrive in order, so they keep their ids unless those are taken.
CREATE FUNCTION scd2_audit_restore_row() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    ids regclass := pg_get_serial_sequence('scd2_private.audit_log', 'id');
BEGIN
    INSERT INTO scd2_private.audit_log
    SELECT setval(ids, greatest(NEW.id, nextval(ids))), NEW.update_id,
           coalesce(c.oid, 0), coalesce(c.reltype, 0),
           coalesce((SELECT oid FROM pg_roles WHERE rolname = NEW.owner), 0),
           NEW.schema, NEW."table", NEW.operation, NEW.update_started,
           NEW.start, NEW.done, NEW.rows, NEW.status, NEW.progress,
           NEW.message, NEW.warnings
    FROM (SELECT) AS one
    LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace)
        ON NEW.table_exists AND n.nspname = NEW.schema AND c.relname = NEW."table";
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION scd2_audit_restore_row() IS
'internal: file an entry of a dumped load log';

CREATE TRIGGER restore_row BEFORE INSERT ON scd2_audit_dump
FOR EACH ROW EXECUTE FUNCTION scd2_audit_restore_row();
ALTER TABLE scd2_audit_dump ENABLE ALWAYS TRIGGER restore_row;

-- A restore with --disable-triggers leaves the entries where all could read
-- them.  File them as soon as it enables the trigger again, which it does
-- without ALWAYS.
CREATE FUNCTION scd2_private.audit_file_stranded() RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_extension e JOIN pg_trigger t ON t.tgrelid = ANY (e.extconfig)
               WHERE e.extname = 'scd2' AND t.tgname = 'restore_row' AND t.tgenabled = 'O')
    THEN
        ALTER TABLE @extschema@.scd2_audit_dump ENABLE ALWAYS TRIGGER restore_row;
        WITH stranded AS (DELETE FROM @extschema@.scd2_audit_dump RETURNING *)
        INSERT INTO @extschema@.scd2_audit_dump SELECT * FROM stranded ORDER BY id;
    END IF;
END
$$;
COMMENT ON FUNCTION scd2_private.audit_file_stranded() IS
'internal: file the entries that were restored with triggers disabled';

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
               c.oid IN ('scd2_audit_dump'::regclass, 'scd2_audit'::regclass,
                         'scd2_audit_warning'::regclass))
          AND a.grantee <> c.relowner
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', item.rel, item.grantee);
    END LOOP;
END
$$;

GRANT SELECT ON scd2_audit, scd2_audit_warning, scd2_audit_dump TO PUBLIC;
