# shellcheck shell=bash
#
# Eight connections fight over a few keys: no aborts, no wrong totals, no
# overlaps, and nothing changes behind the watermark.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=warning'
cluster_create main

# load TRANSACTIONS PGBENCH-OPTION...: each of eight clients must commit them all.
load() {
	local report

	report=$(pgbench -n -c 8 -j 2 -t "$1" --random-seed=1 "${@:2}")
	[[ $report = *"processed: $((8 * $1))/$((8 * $1))"* ]] || fail "$report"
}

# assert_sound TABLE: by a query of our own, and by scd2's.
assert_sound() {
	assert_sql "SELECT count(*) FROM (
		SELECT *, lead(_scd2_start) OVER (PARTITION BY id ORDER BY _scd2_start) AS next
		FROM $1_history) v
		WHERE _scd2_end <= _scd2_start OR _scd2_end > next" 0
	assert_sql "SELECT count(*) FROM scd2_check('$1')" 0
}

cat >"$SCRATCH/transfer" <<'SQL'
\set from random(1, 19)
\set to random(:from + 1, 20)
\set amount random(1, 100) * (2 * random(0, 1) - 1)
BEGIN;
INSERT INTO ledger (account, amount) VALUES (:from, :amount);
UPDATE accounts SET balance = balance - :amount WHERE id = :from;
UPDATE accounts SET balance = balance + :amount WHERE id = :to;
COMMIT;
SQL
cat >"$SCRATCH/watch" <<'SQL'
INSERT INTO watched (watermark) VALUES (scd2_watermark()) RETURNING id \gset
UPDATE watched SET versions =
	(SELECT count(*) FROM accounts_history WHERE _scd2_start < watermark)
WHERE id = :id;
SQL
cat >"$SCRATCH/churn" <<'SQL'
\set id random(1, 5)
\set step random(1, 3)
BEGIN;
\if :step <> 1
DELETE FROM items WHERE id = :id;
\endif
\if :step <> 2
INSERT INTO items VALUES (:id, txid_current()) ON CONFLICT DO NOTHING;
\endif
COMMIT;
SQL
echo 'UPDATE counter SET n = n + 1' >"$SCRATCH/count"

# trial LAYOUT STAMP PROTOCOL
trial() {
	sql "CREATE DATABASE $1"
	export PGDATABASE=$1
	sql "CREATE EXTENSION scd2; ALTER DATABASE $1 SET scd2.stamp = '$2'"
	sql >/dev/null <<-SQL
		CREATE TABLE accounts (id int PRIMARY KEY, balance int);
		INSERT INTO accounts SELECT g, 1000 FROM generate_series(1, 20) g;
		CREATE TABLE ledger (id serial PRIMARY KEY, account int, amount int,
			began timestamptz DEFAULT now());
		CREATE TABLE items (id int PRIMARY KEY, writer bigint);
		CREATE TABLE counter (id int PRIMARY KEY, n int);
		INSERT INTO counter VALUES (1, 0);
		CREATE TABLE watched (id serial, watermark timestamptz, versions int);
		SELECT scd2_enable(t, layout => '$1')
		FROM unnest('{accounts,ledger,items,counter}'::regclass[]) t;
	SQL

	# The total is right at every instant, and each entry stands at its transfer's.
	load 250 -M "$3" -f "$SCRATCH/transfer@9" -f "$SCRATCH/watch@1"
	assert_sound accounts
	assert_sql 'SELECT count(*) > 0 FROM ledger WHERE _scd2_start > began' t
	assert_sql 'SELECT count(*) = 20 + 2 * (SELECT count(*) FROM ledger)
		FROM accounts_history' t
	assert_sql 'SELECT DISTINCT count(*), sum(balance)
		FROM (SELECT DISTINCT _scd2_start AS at FROM accounts_history) i, accounts_as_of(at)
		GROUP BY at' '20|20000'
	assert_sql "SELECT count(*) FROM ledger l WHERE NOT EXISTS (
		SELECT FROM transitions(NULL::accounts)
		WHERE changed_at = l._scd2_start AND (new_row).id = l.account
			AND (old_row).balance - (new_row).balance = l.amount)" 0
	assert_sql 'SELECT count(DISTINCT versions) > 10 FROM watched' t
	assert_sql 'SELECT count(*) FROM watched WHERE versions <>
		(SELECT count(*) FROM accounts_history WHERE _scd2_start < watermark)' 0

	load 250 -M "$3" -f "$SCRATCH/churn"
	assert_sound items
	assert_sql 'SELECT count(*) > 300, count(*) = count(DISTINCT writer)
		FROM items_history' 't|t'

	# Versions follow commit order, with no gap.
	load 100 -M "$3" -f "$SCRATCH/count"
	assert_sound counter
	assert_sql 'SELECT count(*), count(*) FILTER (WHERE next = (n + 1, _scd2_end))
		FROM (SELECT *, lead((n, _scd2_start)) OVER (ORDER BY _scd2_start) AS next
			FROM counter_history) v' '801|800'
}

trial inline transaction simple
trial split commit prepared
