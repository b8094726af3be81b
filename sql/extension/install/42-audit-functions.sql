-- The load log: its views, and the functions that erase, dump and restore it

CREATE VIEW scd2_audit WITH (security_barrier) AS
SELECT l.id, l.update_id,
       coalesce(n.nspname::text COLLATE "default", l.schema) AS schema,
       coalesce(c.relname::text COLLATE "default", l."table") AS "table",
       l.update_started, l.start, l.done, l.rows AS rows_updated_or_inserted,
       l.status, l.progress, l.message, l.operation,
       l.at, l.match, l.actor, l.reason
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

    -- Without its match, an extract is known only to have been partial.
    UPDATE scd2_private.audit_log l
    SET match = NULL, partial = true,
        reason = CASE WHEN l.reason IS NOT NULL THEN 'removed by scd2_erase' END
    WHERE l.relid = tbl AND jsonb_typeof(l.match) = 'object'
      AND EXISTS (SELECT FROM jsonb_array_elements(keys) AS k
                  WHERE scd2_private.audit_key_values(k)
                        <@ scd2_private.audit_key_values(l.match));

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

-- pg_dump may not read views, so this repeats the rule of scd2_audit.
CREATE FUNCTION scd2_audit_dump_rows() RETURNS SETOF scd2_private.scd2_audit_dump
LANGUAGE sql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
    SELECT l.id, l.update_id, c.oid IS NOT NULL, r.rolname::text,
           coalesce(n.nspname::text COLLATE "default", l.schema),
           coalesce(c.relname::text COLLATE "default", l."table"),
           l.operation, l.update_started, l.start, l.done, l.rows, l.status,
           l.progress, l.message, l.warnings,
           (SELECT a.relname::text COLLATE "default" FROM pg_class a WHERE a.oid = l.archive),
           l.at, l.partial, l.match, l.time_zone, l.actor, l.reason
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
           NEW.message, NEW.warnings,
           (SELECT a.oid FROM pg_class a
            WHERE a.relnamespace = c.relnamespace AND a.relname = NEW.archive),
           NEW.at, NEW.partial, NEW.match, NEW.time_zone, NEW.actor, NEW.reason
    FROM (SELECT) AS one
    LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace)
        ON NEW.table_exists AND n.nspname = NEW.schema AND c.relname = NEW."table";
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION scd2_audit_restore_row() IS
'internal: file an entry of a dumped load log';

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
        ALTER TABLE scd2_private.scd2_audit_dump ENABLE ALWAYS TRIGGER restore_row;
        WITH stranded AS (DELETE FROM scd2_private.scd2_audit_dump RETURNING *)
        INSERT INTO scd2_private.scd2_audit_dump SELECT * FROM stranded ORDER BY id;
    END IF;
END
$$;
COMMENT ON FUNCTION scd2_private.audit_file_stranded() IS
'internal: file the entries that were restored with triggers disabled';
