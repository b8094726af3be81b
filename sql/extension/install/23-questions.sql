-- Questions across versions and tables.

CREATE FUNCTION scd2_collapse(
    tbl anyelement,
    columns "any" DEFAULT NULL::text,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL)
RETURNS TABLE (valid_from timestamptz, valid_to timestamptz, version anyelement)
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION scd2_collapse(anyelement, "any", timestamptz, timestamptz) IS
'each unbroken run of a key''s versions that agree in some columns';

-- The two families of polymorphic types are resolved apart, one for each table.
CREATE FUNCTION scd2_join(
    left_tbl anyelement,
    right_tbl anycompatible,
    columns "any" DEFAULT NULL::text,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL,
    keep_unmatched boolean DEFAULT false)
RETURNS TABLE (valid_from timestamptz, valid_to timestamptz,
               left_row anyelement, right_row anycompatible)
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION scd2_join(anyelement, anycompatible, "any", timestamptz, timestamptz, boolean) IS
'each stretch in which a version, and the version of another table that it refers to, both held';

CREATE FUNCTION scd2_changes(
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL,
    tables regclass[] DEFAULT NULL)
RETURNS TABLE (changed_at timestamptz, tbl regclass, key jsonb, operation text,
               old_row jsonb, new_row jsonb, actor text)
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION scd2_changes(timestamptz, timestamptz, regclass[]) IS
'the changes of every history-mode table that the caller may read, in order of time';
