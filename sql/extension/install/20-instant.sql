-- The warning for an instant that history does not reach.  Each table's as_of
-- functions call it as the reader, so PUBLIC may run it.

CREATE FUNCTION scd2_note_instant_support(internal)
RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

COMMENT ON FUNCTION scd2_note_instant_support(internal) IS
'internal: planner support for scd2_note_instant';

CREATE FUNCTION scd2_note_instant(tbl regclass, at timestamptz)
RETURNS boolean
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE
SUPPORT scd2_note_instant_support;

COMMENT ON FUNCTION scd2_note_instant(regclass, timestamptz) IS
'internal: warns if the table''s history does not reach back to the instant; always true';

CREATE FUNCTION scd2_noted_instant(tbl regclass, at timestamptz)
RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE
SUPPORT scd2_note_instant_support;

COMMENT ON FUNCTION scd2_noted_instant(regclass, timestamptz) IS
'internal: warns as scd2_note_instant does, and returns the instant';
