-- The readers that take "match".  21-readers.sql says why there are twins.

CREATE FUNCTION as_of(tbl text, at timestamptz, match jsonb DEFAULT NULL)
RETURNS TABLE (key jsonb, data jsonb,
               valid_from timestamptz, valid_to timestamptz)
AS 'MODULE_PATHNAME', 'scd2_as_of_by_name' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION as_of(text, timestamptz, jsonb) IS
'the rows of a history-mode table that were true at an instant, as jsonb';

CREATE FUNCTION as_of(tbl regclass, at timestamptz, match jsonb DEFAULT NULL)
RETURNS TABLE (key jsonb, data jsonb,
               valid_from timestamptz, valid_to timestamptz)
AS 'MODULE_PATHNAME', 'scd2_as_of_by_name' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION as_of(regclass, timestamptz, jsonb) IS
'the rows of a history-mode table that were true at an instant, as jsonb';

CREATE FUNCTION scd2_transitions_support(internal)
RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

COMMENT ON FUNCTION scd2_transitions_support(internal) IS
'internal: planner support for transitions';

CREATE FUNCTION transitions(
    tbl anyelement,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL,
    match scd2_match DEFAULT NULL)
RETURNS TABLE (changed_at timestamptz, operation text, changed_columns text[],
               old_row anyelement, new_row anyelement, held_for interval)
AS 'MODULE_PATHNAME', 'scd2_transitions' LANGUAGE C STABLE PARALLEL SAFE
SUPPORT scd2_transitions_support;

COMMENT ON FUNCTION transitions(anyelement, timestamptz, timestamptz, scd2_match) IS
'each insert, update and delete in a history-mode table';

CREATE FUNCTION transitions(
    tbl text,
    col text DEFAULT NULL,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL,
    match scd2_match DEFAULT NULL)
RETURNS TABLE (key jsonb, changed_at timestamptz, operation text,
               column_name text, old_value text, new_value text,
               held_for interval)
AS 'MODULE_PATHNAME', 'scd2_transitions_by_name' LANGUAGE C STABLE PARALLEL SAFE
SUPPORT scd2_transitions_support;

COMMENT ON FUNCTION transitions(text, text, timestamptz, timestamptz, scd2_match) IS
'each change of a column in a history-mode table';

CREATE FUNCTION transitions(
    tbl regclass,
    col text DEFAULT NULL,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL,
    match scd2_match DEFAULT NULL)
RETURNS TABLE (key jsonb, changed_at timestamptz, operation text,
               column_name text, old_value text, new_value text,
               held_for interval)
AS 'MODULE_PATHNAME', 'scd2_transitions_by_name' LANGUAGE C STABLE PARALLEL SAFE
SUPPORT scd2_transitions_support;

COMMENT ON FUNCTION transitions(regclass, text, timestamptz, timestamptz, scd2_match) IS
'each change of a column in a history-mode table';
