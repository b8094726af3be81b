# shellcheck shell=bash
#
# The server dies under load, three times.  Every commit that was acknowledged
# has its versions, and no other transaction has left a part of itself.  That
# holds for a history in place and for one in a destination.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=warning'
cluster_create main
sql >/dev/null <<'SQL'
CREATE SEQUENCE transfers;
CREATE TABLE accounts (id int PRIMARY KEY, balance int, transfer bigint);
INSERT INTO accounts SELECT g, 1000, 0 FROM generate_series(1, 10) g;
CREATE TABLE ledger (LIKE accounts INCLUDING ALL);
INSERT INTO ledger TABLE accounts;
SELECT scd2_enable('accounts'), scd2_enable('ledger', destination => 'history');
CREATE TABLE acknowledged (transfer bigint);

CREATE FUNCTION transfer() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	this bigint := nextval('transfers');
BEGIN
	UPDATE accounts SET balance = balance - 1, transfer = this WHERE id = 1 + this % 3;
	UPDATE accounts SET balance = balance + 1, transfer = this WHERE id = 4 + this % 7;
	UPDATE ledger SET balance = balance - 1, transfer = this WHERE id = 1 + this % 3;
	UPDATE ledger SET balance = balance + 1, transfer = this WHERE id = 4 + this % 7;
	RETURN this;
END $$;
SQL

# Prints each transfer once it has committed, until the server goes.
client() {
	yes 'SELECT transfer();' | sql 2>>"$SCRATCH/errors" || true
}

for round in 1 2 3; do
	for client in 1 2 3 4; do
		client >"$SCRATCH/acknowledged.$round.$client" &
	done
	goal=$(sql 'SELECT last_value + 300 FROM transfers')
	wait_for "SELECT last_value > $goal FROM transfers"
	sql CHECKPOINT
	wait_for "SELECT last_value > $goal + 600 FROM transfers"
	cluster_crash main
	wait
	cluster_start main
done

! grep ERROR "$SCRATCH/errors" || fail "a transfer failed"
cat "$SCRATCH"/acknowledged.* | sql '\copy acknowledged FROM pstdin'
assert_sql 'SELECT count(*) > 2000 FROM acknowledged' t
assert_sql 'SELECT count(*) FROM scd2_check()' 0

for table in accounts history.ledger; do
	assert_sql "SELECT count(*) FROM (TABLE acknowledged EXCEPT SELECT transfer FROM $table) a" 0
	assert_sql "SELECT DISTINCT count(*), count(DISTINCT _scd2_start)
		FROM $table WHERE transfer > 0 GROUP BY transfer" '2|1'
	assert_sql "SELECT DISTINCT sum(sum(change)) OVER (ORDER BY at) FROM $table,
		LATERAL (VALUES (_scd2_start, balance), (_scd2_end, -balance)) c (at, change)
		WHERE at < now() GROUP BY at" 10000

	# The archive's indexes came through as well.
	assert_eq "$(sql "SET enable_seqscan = off;
		SELECT count(*) FROM ${table}_scd2_archive WHERE _scd2_end < now();
		SELECT count(*) FROM ${table}_scd2_archive WHERE id > 0" | uniq)" \
		"$(sql "SELECT count(*) FROM ${table}_scd2_archive")"
done
