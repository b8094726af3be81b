-- Putting the past right

CREATE FUNCTION scd2_correct(
    tbl regclass,
    match jsonb,
    replace jsonb DEFAULT NULL,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL,
    absent boolean DEFAULT false,
    reason text DEFAULT NULL,
    dry_run boolean DEFAULT false)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;

COMMENT ON FUNCTION scd2_correct IS
'say what was really true of the matching versions for a period, or when one really started or ended';

CREATE FUNCTION scd2_undo(
    changed_at timestamptz,
    tables regclass[] DEFAULT NULL,
    dry_run boolean DEFAULT false)
RETURNS TABLE (tbl regclass, inserted bigint, updated bigint, deleted bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 10;

COMMENT ON FUNCTION scd2_undo IS
'revert the transaction that made its changes at an instant, as new versions';
