-- The write path

-- These stay executable by everyone, so that a table's owner can restore its
-- triggers from a dump.  Each checks how it was called.

CREATE FUNCTION scd2_stamp() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_stamp() IS
	'internal: sets the system columns of a row that is being written';

CREATE FUNCTION scd2_record() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_record() IS
	'internal: archives the version that a write has closed';

CREATE FUNCTION scd2_truncate() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_truncate() IS
	'internal: closes every active version before TRUNCATE';

CREATE FUNCTION scd2_guard() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_guard() IS
	'internal: keeps closed versions immutable';

CREATE FUNCTION scd2_loaded() RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION scd2_loaded() IS
	'internal: true; as an index predicate, it makes the planner load scd2';

CREATE FUNCTION scd2_set_time(ts timestamptz) RETURNS void
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_set_time(timestamptz) IS
	'date this transaction''s further changes to your own tables; NULL resets';
