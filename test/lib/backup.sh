# shellcheck shell=bash
#
# What the backup tests share: a database made from test/backup/fixture.sql, and
# the test that a copy of it is whole.

. test/lib/test.sh

# The columns that differ when the same work is done twice.
CLOCK_COLUMNS='{_scd2_synced,_fivetran_synced,_scd2_id,update_id,update_started,start,done,erased_at,load_start}'

# in_db DATABASE COMMAND...
in_db() {
	PGDATABASE=$1 "${@:2}"
}

# new_db NAME: an empty database, in place of any that had the name.
new_db() {
	in_db template1 sql 'SET client_min_messages = warning' \
		-c "DROP DATABASE IF EXISTS $1" -c "CREATE DATABASE $1"
}

# quietly COMMAND...: it succeeds, with not even a warning.
quietly() {
	local said

	if ! said=$("$@" 2>&1 >/dev/null) || [ "$said" ]; then
		fail "$*:" "$said"
	fi
}

# restore_over OPTION...: restore with --clean.  With or without scd2, that
# fails to drop a partition's primary key, so the table that has one goes first.
restore_over() {
	sql 'SET client_min_messages = error' -c 'DROP TABLE app.visits CASCADE'
	quietly pg_restore -d "$PGDATABASE" --clean --if-exists "$@"
}

# describe [COLUMNS]: print every definition, and every row without COLUMNS.
# Sorted, as a restore puts an inline archive's retired columns last.
describe() {
	sql '' -v clock="${1:-{\}}" -f test/backup/rows.sql -f test/upgrade/report.sql | sort
}

# The setting "resumed" is read from the clock too.
carry_on() {
	quietly sql '' -f test/backup/more.sql
	describe "$CLOCK_COLUMNS" | sed "s/'resumed=[^']*'/'resumed'/"
}

# Fill the current database, and note what it holds now and would hold after
# test/backup/more.sql.
load_fixture() {
	sql 'CREATE ROLE keeper LOGIN; CREATE ROLE reader; CREATE ROLE clerk'
	sql <test/backup/fixture.sql >/dev/null
	describe >"$SCRATCH/original"
	assert_sql 'SELECT * FROM scd2_check()' ''

	in_db template1 sql "CREATE DATABASE continued TEMPLATE $PGDATABASE"
	in_db continued carry_on >"$SCRATCH/continued"
	in_db continued assert_sql 'SELECT * FROM scd2_check()' ''
	in_db continued assert_sql "SELECT string_agg(price::text, ' ' ORDER BY id, _scd2_start) FROM app.plans" \
		'-10 11 12 20 30 31'
	in_db continued assert_sql "SELECT string_agg(city, ' ' ORDER BY _scd2_start) FROM app.cities_history" \
		'Lyon Nice Lyon'
	in_db template1 sql 'DROP DATABASE continued'
}

# compare_with NAME WHAT PATTERN: the description "found" is the one so named,
# but for the lines that match.
compare_with() {
	diff -U0 <(grep -Ev "$3" "$SCRATCH/$1") <(grep -Ev "$3" "$SCRATCH/found") >"$SCRATCH/diff" ||
		fail "$2 differs from the $1 database:" "$(head -n 40 "$SCRATCH/diff" | cut -c -400)"
}

# assert_same WHAT [PATTERN]: the current database is the fixture, to the
# microsecond.
assert_same() {
	describe >"$SCRATCH/found"
	compare_with original "$1" "${2:-^$}"
}

# assert_whole WHAT [PATTERN]: and it goes on as the fixture would have.
assert_whole() {
	assert_same "$@"
	carry_on >"$SCRATCH/found"
	compare_with continued "$1" "${2:-^$}"
}
