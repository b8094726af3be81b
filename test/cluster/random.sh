# shellcheck shell=bash
#
# Writers, readers, loads, pruning, schema changes, pg_repack and steps of the
# clock run at once on every kind of table.  History then agrees with a plain log,
# and nothing has failed or deadlocked.  See test/random/.
#
# SEED picks other work, and TRANSACTIONS says how much each client does.

. test/lib/test.sh

seed=${SEED:-1}
transactions=${TRANSACTIONS:-150}
RANDOM=$seed

export PGOPTIONS='-c client_min_messages=error'
cluster_create main "deadlock_timeout = 100ms" "jit = off"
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

# round BACKGROUND-WORK...: only REPEATABLE READ may have to try again.
round() {
	local work jobs=() job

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
	! grep -A8 ERROR <(grep -v 'could not serialize' "$(cluster_dir main)/log") | head -n 30 | grep . ||
		fail "a statement failed"
}

round alter
steady=$(sql 'SELECT txid_current()')

assert_eq "$(sql '' -v steady="$steady" -f test/random/verify.sql)" '' "history differs from the log"
