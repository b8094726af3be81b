-- Loading from a source that shows only the present.

CREATE FUNCTION scd2_sync(
    target text,
    source regclass,
    key "any" DEFAULT NULL::text,
    updated_at name DEFAULT NULL,
    check_columns "any" DEFAULT NULL::text,
    hard_deletes text DEFAULT 'invalidate',
    at timestamptz DEFAULT NULL,
    max_delete_ratio float8 DEFAULT NULL,
    on_schema_change text DEFAULT 'follow',
    dry_run boolean DEFAULT false,
    on_error text DEFAULT 'raise',
    restate boolean DEFAULT false,
    match jsonb DEFAULT NULL,
    time_zone text DEFAULT NULL,
    OUT status text,
    OUT inserted bigint,
    OUT updated bigint,
    OUT deleted bigint,
    OUT unchanged bigint,
    OUT skipped bigint,
    OUT message text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_sync IS
'record how a source differs from a history-mode table, which the first call creates';
