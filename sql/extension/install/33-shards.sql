-- Reading the history of a table whose partitions are on other servers

CREATE FUNCTION scd2_guard_shards() RETURNS trigger
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION scd2_guard_shards() IS
	'internal: links the history of shards to their table, and refuses writes to it';
