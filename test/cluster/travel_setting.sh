# shellcheck shell=bash
#
# scd2.as_of given from outside a session, with and without the library, and on
# a standby.  Whatever goes wrong, the present is not passed off as the past.
. test/lib/test.sh

cluster_create main
sql >/dev/null <<-SQL
	CREATE ROLE dashboard LOGIN;
	CREATE TABLE inline (id int PRIMARY KEY, plan text);
	CREATE TABLE split (id int PRIMARY KEY, plan text);
	INSERT INTO inline VALUES (1, 'old');
	INSERT INTO split VALUES (1, 'old');
	SELECT scd2_enable('inline', start => '2025-01-01'),
		scd2_enable('split', start => '2025-01-01', layout => 'split');
	UPDATE inline SET plan = 'new';
	UPDATE split SET plan = 'new';
	GRANT SELECT ON inline, split TO dashboard;
SQL
read_split='SELECT plan FROM split'
with_workers='SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
	SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off'

# session STATEMENT...: all that one connection of the role prints, errors too.
session() {
	printf '%s;\n' "$@" | psql -XAtq -U dashboard 2>&1
}

# assert_has TEXT PART
assert_has() {
	[[ $1 = *"$2"* ]] || assert_eq "$1" "...$2..."
}

# The library comes in the middle of a statement that was not planned to travel.
sql "ALTER ROLE dashboard SET scd2.as_of = '2025-06-01 Europe/Paris'"
output=$(session 'SELECT plan FROM inline' "$read_split")
assert_has "$output" 'was set before scd2 was loaded'
assert_has "$output" 'was planned for another time'
assert_eq "$(tail -n 1 <<<"$output")" old

# The way that the manual gives.  The role needs no right, and cannot leave.
sql 'ALTER ROLE dashboard SET session_preload_libraries = scd2'
assert_eq "$(session "$read_split" 'SELECT plan FROM inline')" $'old\nold'
assert_eq "$(session "$with_workers" "$read_split")" old
assert_eq "$(session 'DISCARD ALL' "$read_split")" old
assert_has "$(session 'SELECT scd2_travel(NULL)')" 'permission denied'

# With the right, NULL goes to the present and RESET to the role's instant.
sql 'GRANT SET ON PARAMETER scd2.as_of TO dashboard'
assert_eq "$(session 'SELECT FROM scd2_travel(NULL)' "$read_split" 'RESET scd2.as_of' "$read_split" |
	grep .)" $'new\nold'
sql 'REVOKE SET ON PARAMETER scd2.as_of FROM dashboard'

sql "ALTER ROLE dashboard SET scd2.as_of = 'yesterday'"
assert_eq "$(session "$with_workers" "$read_split")" old

# A value that is no time, and one that the role may not give.
sql "ALTER ROLE dashboard SET scd2.as_of = 'last June'"
assert_has "$(session "$read_split")" 'could not be applied'
assert_eq "$(session "$with_workers" 'SELECT count(*) > 0 FROM pg_attribute')" t
sql 'ALTER ROLE dashboard RESET scd2.as_of'
output=$(PGOPTIONS='-c scd2.as_of=2025-06-01' session "$read_split" 'SELECT FROM scd2_travel(NULL)' "$read_split")
assert_has "$output" 'could not be applied'
assert_eq "$(tail -n 1 <<<"$output")" new

# A standby, which has the library from the start.
cluster_standby replica main
cluster_stop replica
cluster_configure replica "shared_preload_libraries = 'scd2'"
cluster_start replica
cluster_use replica
assert_eq "$(PGOPTIONS='-c scd2.as_of=2025-06-01' sql "$with_workers; $read_split")" old
assert_eq "$(sql "SELECT FROM scd2_travel('2025-06-01')" -c 'COPY inline (plan) TO STDOUT' | grep .)" old
assert_sql "$read_split" new
