# shellcheck shell=bash
#
# Writers, readers, loads, pruning, schema changes, pg_repack and steps of the
# clock run at once on every kind of table.  History then agrees with a plain log,
# and nothing has failed or deadlocked.  See test/random/.
#
# SEED picks other work, and TRANSACTIONS says how much each client does.

. test/lib/test.sh
. test/lib/clock.sh

seed=${SEED:-1}
transactions=${TRANSACTIONS:-150}
RANDOM=$seed

export PGOPTIONS='-c client_min_messages=error'
cluster_create main "deadlock_timeout = 100ms" "jit = off" "log_min_messages = error"
sql '' -f test/random/schema.sql -f test/random/work.sql >/dev/null
mapfile -t tables < <(sql 'SELECT tbl FROM subjects ORDER BY n')

# script NAME STATEMENTS [ISOLATION]: a transaction with random numbers of its own.
script() {
	printf '%s\n' '\set seed random(0, 1000000)' "BEGIN ${3:+ISOLATION LEVEL $3};" \
		'SELECT setseed(:seed / 1e6);' "$2" >"$SCRATCH/$1"
}
script write 'SELECT write(); COMMIT;'
script repeatable 'SELECT write(); COMMIT;' 'REPEATABLE READ'
script abort 'SELECT write(); ROLLBACK;'
script read 'SELECT read(); COMMIT;'
script load 'SELECT load(); COMMIT;'
script prune 'SELECT prune(); COMMIT;'

# while_running COMMAND: repeat it, each time for some table, until the clients end.
while_running() {
	local table

	while [ -e "$SCRATCH/running" ]; do
		table=${tables[RANDOM % ${#tables[@]}]}
		"$1" "$table"
		sleep 0.1
	done
}

alter() {
	flock "$SCRATCH/$1.lock" psql -Xq -v ON_ERROR_STOP=1 -o /dev/null \
		-c "SELECT setseed($RANDOM / 32768.0), alter_table('$1')"
}

# pg_repack cancels DDL on a table that it is working on, so the two take turns.
repack() {
	local heap said

	for heap in $(sql "SELECT oid::regclass FROM pg_class WHERE relkind = 'r'
		AND relname ~ '^$1(_[01]|_scd2_archive)?$' ORDER BY random() LIMIT 1"); do
		if said=$(flock "$SCRATCH/$1.lock" pg_repack -d postgres -E error --no-kill-backend -t "$heap" 2>&1); then
			sql "INSERT INTO done VALUES ('repack')"
		else
			# On a busy machine it can trip over the timeout that it sets itself.
			[[ $said = *'statement timeout'* ]] || fail "$said"
		fi
	done
}

# A step counts only if the server's clock is then far from the real one.
step_clock() {
	set_clock "$(printf %+d $((RANDOM % 7 * 20 - 60)))"
	sql "INSERT INTO done SELECT 'step' WHERE abs(extract(epoch FROM now()) - $EPOCHSECONDS) > 10"
}

# round BACKGROUND-WORK...: only REPEATABLE READ may have to try again, and pg_repack,
# which waits for its lock a short while at a time.
round() {
	local work jobs=() job errors

	touch "$SCRATCH/running"
	for work; do
		while_running "$work" &
		jobs+=($!)
	done
	(cd "$SCRATCH" && pgbench -n -c 6 -t "$transactions" --random-seed="$((seed++))" --max-tries=1000 \
		-f write@50 -f repeatable@10 -f abort@5 -f read@25 -f load@8 -f prune@2 >pgbench.out 2>&1) ||
		fail "$(head -n 20 "$SCRATCH/pgbench.out")"
	rm "$SCRATCH/running"
	for job in "${jobs[@]}"; do
		wait "$job"
	done
	errors=$(grep -Ev 'could not serialize|statement timeout|canceling autovacuum task' \
		"$(cluster_dir main)/log" | grep -m3 -A8 ERROR) || true
	[ -z "$errors" ] || fail "a statement failed:" "$errors"
}

verify() {
	assert_eq "$(sql '' -v steady="$steady" -f test/random/verify.sql)" '' "history differs from the log"
}

background=(alter) kinds='alter apply read step sync'
# pg_repack is built for one server; others do without it.
if [ "$(sql "SELECT name FROM pg_available_extensions WHERE name = 'pg_repack'")" ]; then
	sql 'CREATE EXTENSION pg_repack'
	background+=(repack) kinds='alter apply read repack step sync'
fi

round "${background[@]}"
steady=$(sql 'SELECT txid_current()')
verify
round "${background[@]}" step_clock
set_clock +120
verify

# Every kind of work has happened, and the oracle notices a lost or false version.
assert_sql "SELECT string_agg(DISTINCT work, ' ') FROM done" "$kinds"
assert_sql 'SELECT count(*) FROM subjects WHERE 100 > (SELECT count(*) FROM log WHERE tbl = subjects.tbl)' 0
for change in "DELETE FROM split_scd2_archive WHERE val = (SELECT min(val) FROM split_scd2_archive)" \
	"UPDATE history.source_scd2_archive SET val = 0 WHERE id = 1"; do
	found=$(sql "BEGIN; SET LOCAL session_replication_role = replica; $change" \
		-v steady="$steady" -f test/random/verify.sql)
	grep -qE '^(false|lost)' <<<"$found" || fail "not noticed: $change"
done
