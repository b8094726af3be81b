# shellcheck shell=bash
#
# What a part that measures reads sources: a history to read, the same versions
# in a table built by hand, and a way to compare a query on each.
. test/bench/lib.sh

keys=$(scaled 20000)
facts=$(scaled 200000)

# make_history even|skewed: make and use a database of that name, which has
#   t      an inline table, with 100 days of history from 2025-01-01
#   heap   the same versions in one plain table, indexed for every query here
#   facts  keys at random instants
#
# With even churn every key changes once a day.  With skewed churn a few change
# many times a day and most seldom, for about 50 versions a key on average.
make_history() {
	local steps=99 changed=true

	if [ "$1" = skewed ]; then
		steps=1999
		changed="id = ANY (ARRAY(SELECT 1 + floor($keys * random() ^ 4)::int
			FROM generate_series(1, $keys / 27)))"
	fi
	sql "CREATE DATABASE $1"
	export PGDATABASE=$1
	sql 'CREATE EXTENSION scd2'
	sql '' <test/bench/contenders.sql
	# VACUUM stands in for autovacuum.
	sql >/dev/null <<-SQL
		SELECT setseed(0);
		CREATE TABLE t AS SELECT * FROM accounts(1, $keys);
		ALTER TABLE t ADD PRIMARY KEY (id);
		SELECT scd2_enable('t', start => '2025-01-01');
		SELECT format('SELECT scd2_set_time(%L);
				UPDATE t SET mrr = (mrr + 1 + id * %s %% 900) %% 997 WHERE $changed',
				timestamptz '2025-01-01' + step * interval '2400 hours' / ($steps + 1), step),
			CASE WHEN step % (($steps + 1) / 100) = 0 THEN 'VACUUM t' END
		FROM generate_series(1, $steps) step \\gexec

		CREATE TABLE heap AS SELECT * FROM t_history ORDER BY _scd2_start, id;
		ALTER TABLE heap ADD PRIMARY KEY (id, _scd2_start);
		CREATE UNIQUE INDEX ON heap (id) WHERE _scd2_active;
		CREATE INDEX ON heap (_scd2_end);
		CREATE INDEX ON heap USING brin (_scd2_start, _scd2_end) WITH (pages_per_range = 32);

		CREATE TABLE facts AS
		SELECT 1 + floor(random() * $keys)::int AS id,
			timestamptz '2025-01-01' + random() * interval '100 days' AS at
		FROM generate_series(1, $facts);
		VACUUM ANALYZE;
		CHECKPOINT;
	SQL
}

# compare WORK BY-HAND WITH-SCD2: one round of the contenders "by hand" and "scd2".
compare() {
	local queries=("$2" "$3") names=('by hand' scd2) i

	for i in $(in_turn 0 1); do
		time_query "$1" "${names[i]}" "${queries[i]}"
	done
}
