-- Retention and erasure

CREATE FUNCTION scd2_prune(tbl regclass, before timestamptz) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_prune(regclass, timestamptz) IS
	'remove the versions that had ended by an instant';

CREATE PROCEDURE scd2_maintain(tbl regclass DEFAULT NULL,
	batch_size integer DEFAULT 10000)
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON PROCEDURE scd2_maintain(regclass, integer) IS
	'prune your tables to their retention and reorder old versions, in committed batches';

CREATE FUNCTION scd2_erase(tbl regclass, match jsonb,
	replace jsonb DEFAULT NULL) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_erase(regclass, jsonb, jsonb) IS
	'remove or overwrite every version of the keys that match in any version';

CREATE FUNCTION scd2_unerase(tbl regclass, key jsonb) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION scd2_unerase(regclass, jsonb) IS
	'let loads bring in a key that was erased';
