-- The type of the argument "match" of transitions(): jsonb under another name,
-- to which jsonb is converted without a cast.
--
-- In transitions('t', 'col', '2026-01-01', '2026-02-01') the last literal could
-- be "until" of the form by name, or "match" of the typed form.  The server
-- calls that ambiguous unless both types are of one category, and then takes
-- the category's preferred type.  So this type counts among dates and times.

CREATE TYPE scd2_match;

CREATE FUNCTION scd2_match_in(cstring) RETURNS scd2_match
AS 'jsonb_in' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION scd2_match_in(cstring) IS 'internal: input of scd2_match';

CREATE FUNCTION scd2_match_out(scd2_match) RETURNS cstring
AS 'jsonb_out' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION scd2_match_out(scd2_match) IS 'internal: output of scd2_match';

CREATE TYPE scd2_match (
    INPUT = scd2_match_in, OUTPUT = scd2_match_out, LIKE = pg_catalog.jsonb, CATEGORY = 'D');

COMMENT ON TYPE scd2_match IS 'jsonb, as the argument "match" of transitions';

CREATE CAST (pg_catalog.jsonb AS scd2_match) WITHOUT FUNCTION AS IMPLICIT;
