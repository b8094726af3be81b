# shellcheck shell=bash
#
# With on_replica, a subscriber builds history from a source that has no scd2.

. test/lib/logical.sh

TABLES=(inline split parted away)

# change SQL: one transaction on the source, with each table in turn for "@".
change() {
	local table script=

	for table in "${TABLES[@]}"; do
		script+="${1//@/$table};"
	done
	source_sql "BEGIN; $script COMMIT"
	catch_up
}

# assert_history CONDITION EXPECTED: versions, with a star on the active ones.
assert_history() {
	local table

	for table in "${TABLES[@]}"; do
		assert_sql "SELECT string_agg(id || plan || CASE WHEN _scd2_active THEN '*' ELSE '' END,
			' ' ORDER BY id, _scd2_start) FROM ${table}_history WHERE $1" "$2"
	done
}

# How many instants the tables have seen since the first copy.
assert_instants() {
	assert_sql "SELECT count(DISTINCT at) FROM (
		SELECT _scd2_start, _scd2_end FROM inline_history UNION ALL
		SELECT _scd2_start, _scd2_end FROM split_history UNION ALL
		SELECT _scd2_start, _scd2_end FROM parted_history UNION ALL
		SELECT _scd2_start, _scd2_end FROM away_history) v,
		unnest(ARRAY[_scd2_start, _scd2_end]) at WHERE at BETWEEN '$copied' AND now()" "$1"
}

create_source
for table in "${TABLES[@]}"; do
	source_sql "CREATE TABLE $table (id int PRIMARY KEY, plan text, doc text);
		ALTER TABLE $table ALTER doc SET STORAGE EXTERNAL;
		INSERT INTO $table VALUES (1, 'a', repeat('x', 5000)), (2, 'a', NULL), (3, 'a', NULL)"
done
source_sql 'ALTER TABLE split REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR ALL TABLES'

cluster_create target "${SUBSCRIBER[@]}"
sql >/dev/null 2>&1 <<'END'
CREATE ROLE keeper;
GRANT CREATE ON SCHEMA public TO keeper;
CREATE SCHEMA history AUTHORIZATION keeper;
ALTER DATABASE postgres SET search_path = public, history;
SET ROLE keeper;
CREATE TABLE inline (id int PRIMARY KEY, plan text, doc text);
CREATE TABLE split (LIKE inline INCLUDING ALL);
CREATE TABLE away (LIKE inline INCLUDING ALL);
CREATE TABLE parted (LIKE inline INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (100);
SELECT scd2_enable('inline', on_replica => true, actor => true, deleted_column => true),
       scd2_enable('split', on_replica => true, layout => 'split'),
       scd2_enable('parted', on_replica => true),
       scd2_enable('away', on_replica => true, destination => 'history');
CREATE TABLE parted_high PARTITION OF parted DEFAULT;
END
subscribe history 'streaming = on'
copied=$(sql 'SELECT now()')
assert_history true '1a* 2a* 3a*'

# The source does not send a large value that has not changed.
change "UPDATE @ SET plan = 'b' WHERE id = 1; DELETE FROM @ WHERE id = 2; INSERT INTO @ VALUES (4, 'a')"
assert_history true '1a 1b* 2a 3a* 4a*'
assert_history 'length(doc) = 5000' '1a 1b*'
assert_instants 1

change 'UPDATE @ SET id = 103 WHERE id = 3; UPDATE @ SET id = 5 WHERE id = 4'
assert_history 'id > 2' '3a 4a 5a* 103a*'
assert_instants 2

# A transaction's net effect, and a reload's differences.
change "UPDATE @ SET plan = plan; UPDATE @ SET plan = 'x' WHERE id = 5; UPDATE @ SET plan = 'a' WHERE id = 5;
	INSERT INTO @ VALUES (6, 'a'); DELETE FROM @ WHERE id = 6"
assert_instants 2
change "TRUNCATE @; INSERT INTO @ VALUES (1, 'b', repeat('x', 5000)), (5, 'c', NULL)"
assert_history true '1a 1b* 2a 3a 4a 5a 5c* 103a'
assert_instants 3

# A new column goes to the subscriber first.
for table in "${TABLES[@]}"; do
	sql "ALTER TABLE $table ADD size int"
done
change 'ALTER TABLE @ ADD size int; UPDATE @ SET size = 1 WHERE id = 5'
assert_history 'id = 5 AND size IS NULL' '5a 5c'
assert_history 'size = 1' '5c*'

# Large enough to be sent before it commits.
change "INSERT INTO @ SELECT i, 'a' FROM generate_series(1000, 2000) i; SAVEPOINT s;
	UPDATE @ SET plan = 'x'; ROLLBACK TO s; UPDATE @ SET plan = 'b' WHERE id >= 1000"
assert_history 'id = 1 OR id >= 2000' '1a 1b* 2000b*'
assert_instants 5

# What the subscriber missed while it was down still arrives one change at a time.
cluster_crash target
for plan in {d..m}; do
	source_sql "UPDATE inline SET plan = '$plan' WHERE id = 5; UPDATE split SET plan = '$plan' WHERE id = 5;
		UPDATE parted SET plan = '$plan' WHERE id = 5; UPDATE away SET plan = '$plan' WHERE id = 5"
done
cluster_start target
change 'TRUNCATE @'
assert_history 'id = 5' '5a 5c 5c 5d 5e 5f 5g 5h 5i 5j 5k 5l 5m'
assert_history _scd2_active ''
assert_instants 16
assert_sql 'SELECT * FROM scd2_check()' ''

# The server finds a replicated row only through one of these two indexes.
enable_again() {
	sql "SELECT scd2_enable('$1', on_replica => true)" -o /dev/null 2>&1
}
sql "CREATE TABLE keyless (plan text); CREATE TABLE coded (code text NOT NULL UNIQUE);
	SELECT scd2_enable('keyless'), scd2_enable('coded', key => 'code')" &>/dev/null
for table in keyless coded; do
	[[ $(enable_again $table) = *'cannot update or delete rows'* ]] || fail "no warning for $table"
done
sql 'ALTER TABLE coded REPLICA IDENTITY USING INDEX coded_code_key'
assert_eq "$(enable_again coded)$(enable_again parted)" ''
