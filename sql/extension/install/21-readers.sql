-- The readers.  None is strict, since NULL::t names the table.
--
-- Each by-name reader takes text, because beside anyelement a bare literal does
-- not resolve to regclass, and has a twin that takes regclass.

CREATE FUNCTION scd2_as_of_support(internal)
RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

COMMENT ON FUNCTION scd2_as_of_support(internal) IS
'internal: planner support for as_of';

CREATE FUNCTION as_of(tbl anyelement, at timestamptz)
RETURNS SETOF anyelement
AS 'MODULE_PATHNAME', 'scd2_as_of' LANGUAGE C STABLE PARALLEL SAFE
SUPPORT scd2_as_of_support;

COMMENT ON FUNCTION as_of(anyelement, timestamptz) IS
'the rows of a history-mode table that were true at an instant';

CREATE FUNCTION scd2_current_view_support(internal)
RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

COMMENT ON FUNCTION scd2_current_view_support(internal) IS
'internal: planner support for current_view';

CREATE FUNCTION current_view(tbl anyelement)
RETURNS SETOF anyelement
AS 'MODULE_PATHNAME', 'scd2_current_view' LANGUAGE C STABLE PARALLEL SAFE
SUPPORT scd2_current_view_support;

COMMENT ON FUNCTION current_view(anyelement) IS
'the active rows of a history-mode table';

CREATE FUNCTION current_view(tbl text)
RETURNS TABLE (key jsonb, data jsonb,
               valid_from timestamptz, valid_to timestamptz)
AS 'MODULE_PATHNAME', 'scd2_current_view_by_name' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION current_view(text) IS
'the active rows of a history-mode table, as jsonb';

CREATE FUNCTION current_view(tbl regclass)
RETURNS TABLE (key jsonb, data jsonb,
               valid_from timestamptz, valid_to timestamptz)
AS 'MODULE_PATHNAME', 'scd2_current_view_by_name' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION current_view(regclass) IS
'the active rows of a history-mode table, as jsonb';

CREATE FUNCTION scd2_between_support(internal)
RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

COMMENT ON FUNCTION scd2_between_support(internal) IS
'internal: planner support for scd2_between';

CREATE FUNCTION scd2_between(
    tbl anyelement,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL)
RETURNS SETOF anyelement
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE
SUPPORT scd2_between_support;

COMMENT ON FUNCTION scd2_between(anyelement, timestamptz, timestamptz) IS
'the versions that were true at some time in a period';

CREATE FUNCTION scd2_diff(
    tbl anyelement,
    since timestamptz,
    until timestamptz DEFAULT NULL)
RETURNS TABLE (operation text, changed_columns text[],
               old_row anyelement, new_row anyelement)
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION scd2_diff(anyelement, timestamptz, timestamptz) IS
'the net change in a history-mode table between two instants';

CREATE FUNCTION scd2_series(
    tbl anyelement,
    since timestamptz,
    until timestamptz,
    step interval,
    time_zone text DEFAULT NULL)
RETURNS TABLE (period_start timestamptz, version anyelement)
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION scd2_series(anyelement, timestamptz, timestamptz, interval, text) IS
'the state of a history-mode table at the end of each period';

CREATE FUNCTION scd2_end_of_day(day date, time_zone text DEFAULT NULL)
RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION scd2_end_of_day(date, text) IS
'the last instant of a date';
