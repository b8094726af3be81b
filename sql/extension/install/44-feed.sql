-- Change feeds, and history that other tools kept

CREATE FUNCTION scd2_apply(
    tbl regclass,
    changes regclass,
    at_column name DEFAULT NULL,
    op_column name DEFAULT NULL,
    order_column "any" DEFAULT NULL::text,
    on_conflict text DEFAULT 'raise',
    on_error text DEFAULT 'raise',
    unchanged text DEFAULT NULL,
    partial boolean DEFAULT false,
    trust text DEFAULT 'time',
    time_zone text DEFAULT NULL,
    OUT status text,
    OUT inserted bigint,
    OUT updated bigint,
    OUT deleted bigint,
    OUT unchanged bigint,
    OUT skipped bigint,
    OUT message text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_apply IS
'splice dated changes, in any order, into a table''s history';

CREATE FUNCTION scd2_import(
    tbl regclass,
    source regclass,
    format text DEFAULT NULL,
    start_column name DEFAULT NULL,
    end_column name DEFAULT NULL,
    open_end timestamptz DEFAULT NULL,
    end_gap interval DEFAULT NULL,
    deleted_column name DEFAULT NULL,
    time_zone text DEFAULT NULL,
    OUT imported bigint,
    OUT joined bigint,
    OUT unchanged bigint,
    OUT skipped bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_import IS
'bring in history from Fivetran, dbt, temporal_tables, periods or any start and end columns';

CREATE FUNCTION scd2_compat_view(
    tbl regclass,
    format text,
    hard_deletes text DEFAULT NULL,
    drop_view boolean DEFAULT false)
RETURNS regclass
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_compat_view(regclass, text, text, boolean) IS
'keep a view that shows a table''s history as Fivetran or dbt would';
