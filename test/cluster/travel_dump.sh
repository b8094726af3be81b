# shellcheck shell=bash
#
# pg_dump --data-only of the past restores, with its foreign keys valid, from
# any instant of a run in which the writers commit out of order.
. test/lib/test.sh

cluster_create main

# pg_dump ignores a partitioned table's foreign keys, and goes by name.
schema='
	CREATE SCHEMA app;
	CREATE TABLE app.parents (id int PRIMARY KEY, name text);
	CREATE TABLE app.children (id int PRIMARY KEY, parent int NOT NULL REFERENCES app.parents,
		twice int GENERATED ALWAYS AS (2 * id) STORED) PARTITION BY HASH (id);
	CREATE TABLE app.part_0 PARTITION OF app.children FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE app.part_1 PARTITION OF app.children FOR VALUES WITH (MODULUS 2, REMAINDER 1);'
contents="SELECT (SELECT string_agg(id || name, ' ' ORDER BY id) FROM app.parents),
	(SELECT string_agg(concat_ws(':', id, parent, twice), ' ' ORDER BY id) FROM app.children)"

# A child's transaction begins before that of the parent which it refers to.
write_out_of_order() {
	sql "BEGIN; SELECT pg_advisory_xact_lock(1);
		DO 'BEGIN WHILE NOT EXISTS (SELECT FROM app.parents WHERE id = $1)
			LOOP PERFORM pg_sleep(0.01); END LOOP; END';
		INSERT INTO app.children VALUES ($1, $1);
		UPDATE app.children SET parent = $1 WHERE parent = $1 - 2;
		COMMIT" >/dev/null &
	wait_for "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1" 1
	sql "INSERT INTO app.parents VALUES ($1, 'p')"
	wait $!
	sql "DELETE FROM app.parents WHERE id = $1 - 2"
}

# check_dumps DATABASE HISTORY-SCHEMA SETUP: SETUP makes an empty database to restore into.
check_dumps() {
	local at instants n options

	export PGDATABASE=$1
	for n in 1 2 3; do
		PGOPTIONS='-c scd2.stamp=commit' write_out_of_order $n
	done
	instants=$(sql "SELECT _scd2_start FROM $2.parents_history
		UNION SELECT _scd2_start FROM $2.children_history
		UNION SELECT _scd2_end FROM $2.parents_scd2_archive ORDER BY 1")
	assert_eq "$(wc -l <<<"$instants")" 7

	sql 'CREATE DATABASE restored'
	sql "$3" -d restored >/dev/null
	while read -r at; do
		options="-c session_preload_libraries=scd2 -c scd2.as_of=${at/ /T}"
		PGOPTIONS=$options pg_dump --data-only --schema=app \
			--exclude-table='*.*_scd2_archive' >"$SCRATCH/dump"
		sql 'DELETE FROM app.children; DELETE FROM app.parents' -d restored
		sql '' -d restored <"$SCRATCH/dump" >/dev/null
		assert_eq "$(sql "$contents" -d restored)" "$(sql "
			SELECT (SELECT string_agg(id || name, ' ' ORDER BY id) FROM $2.parents_as_of('$at')),
				(SELECT string_agg(concat_ws(':', id, parent, twice), ' ' ORDER BY id)
					FROM $2.children_as_of('$at'))")" "$at"
	done <<<"$instants"
	sql 'DROP DATABASE restored'
}

# Sources restore into a database without scd2.
sql 'CREATE DATABASE sources'
sql "CREATE EXTENSION scd2; $schema
	SELECT scd2_enable('app.parents', destination => 'history'),
		scd2_enable('app.children', destination => 'history')" -d sources >/dev/null
check_dumps sources history "$schema"

in_place="CREATE EXTENSION scd2; $schema
	SELECT scd2_enable('app.parents', layout => 'split'), scd2_enable('app.children', layout => 'split')"
sql 'CREATE DATABASE in_place'
sql "$in_place" -d in_place >/dev/null
check_dumps in_place app "$in_place"

# With its archives, the dump restores the whole history up to the instant.
at=$(sql 'SELECT _scd2_start FROM app.children_history WHERE id = 3')
PGOPTIONS="-c session_preload_libraries=scd2 -c scd2.as_of=${at/ /T}" \
	pg_dump --data-only --disable-triggers --schema=app >"$SCRATCH/dump"
sql 'CREATE DATABASE restored'
sql "$in_place" -d restored >/dev/null
sql '' -d restored <"$SCRATCH/dump" >/dev/null
for table in parents children; do
	assert_eq "$(sql "SELECT id, _scd2_start, _scd2_end FROM app.${table}_history ORDER BY 1, 2" -d restored)" \
		"$(sql "SELECT id, _scd2_start, CASE WHEN _scd2_end <= '$at' THEN _scd2_end ELSE '9999-12-31 UTC' END
			FROM app.${table}_history WHERE _scd2_start <= '$at' ORDER BY 1, 2")"
done
