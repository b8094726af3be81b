# shellcheck shell=bash
#
# A database that the last release made reads the same under this build: before
# ALTER EXTENSION scd2 UPDATE, after it, and restored from the release's dump.
# The last two then go on as a database that this build made does.
#
# UPGRADE_FROM names the release's commit.  The default is 1.0.0.

. test/lib/backup.sh
. test/lib/stage.sh

from=${UPGRADE_FROM:-a9f1783}
release=$SCRATCH/release

if ! git cat-file -e "$from^{commit}" 2>/dev/null; then
	[ -z "${SCD2_CI-}" ] || fail "commit $from is not in this clone; fetch its whole history"
	skip "commit $from is not here"
fi
mkdir "$release"
git archive "$from" | tar -x -C "$release"

# The release's own fixture, so that every call is one written for it.  Dropping
# a column starts new versions, so that is dated like the changes around it.
fill() {
	sql 'CREATE ROLE keeper LOGIN; CREATE ROLE reader; CREATE ROLE clerk'
	sed -E "s/^ALTER TABLE .* (DROP COLUMN|TYPE) .*/BEGIN; SELECT scd2_set_time('2026-02-15'); & COMMIT;/" \
		"$release/test/backup/fixture.sql" | sql >/dev/null
	sql <test/upgrade/views.sql
}

# Print the rows of every table and view, to the microsecond.
read_all() {
	sql <<-'END'
		SET client_min_messages = error;
		SELECT format('SELECT %L, to_jsonb(t) FROM %s t ORDER BY 2', oid::regclass, oid::regclass)
		  FROM pg_class
		 WHERE relnamespace::regnamespace::text IN ('app', 'reports') AND relkind IN ('r', 'p', 'v', 'm')
		 ORDER BY oid::regclass::text \gexec
	END
}

# assert_reads_same WHEN
assert_reads_same() {
	read_all >"$SCRATCH/found"
	compare_with released "what is read $1" '^$'
}

# Write, load and alter some more, and describe the database.  Users' views
# would stop the schema changes, as on any table.
carry_on_as() {
	sql 'SET client_min_messages = error' \
		-c "SELECT format('DROP VIEW %s;', oid::regclass) FROM pg_class
		     WHERE relnamespace = 'reports'::regnamespace AND relkind = 'v'" |
		sql
	quietly sql '' -f "$release/test/backup/more.sql"
	run_stored_calls
	describe "$CLOCK_COLUMNS" | sed "s/'resumed=[^']*'/'resumed'/" >"$SCRATCH/$1"
	assert_sql 'SELECT * FROM scd2_check()' ''
}

run_stored_calls() {
	local -x PGOPTIONS='-c client_min_messages=error'

	assert_sql 'SELECT reports.nightly()' Ok
	assert_sql 'SELECT reports.hourly()' Ok
	sql 'CREATE TABLE app.late (id int PRIMARY KEY)' -c "SELECT reports.keep('app.late')" >/dev/null
	assert_sql "SELECT layout FROM scd2_tables WHERE tbl = 'app.late'::regclass" split
}

(
	stage_server "$SCRATCH/server"
	build_scd2 "$release" "$SCRATCH/obj" install DESTDIR="$SCRATCH/server"
	use_server "$SCRATCH/server"
	cluster_create updated
	fill
	assert_sql 'SELECT * FROM scd2_check()' ''
	read_all >"$SCRATCH/released"
	pg_dumpall --roles-only | grep -v 'ROLE postgres\b' >"$SCRATCH/dump"
	pg_dump >>"$SCRATCH/dump"
	pg_dump --data-only --disable-triggers -t scd2_audit_dump >"$SCRATCH/log"
	sql 'SELECT count(*) FROM scd2_audit' >"$SCRATCH/loads"
	sql 'CREATE DATABASE looped'
	in_db looped sql 'SET client_min_messages = error; CREATE EXTENSION scd2' \
		-c "SELECT scd2_enable('scd2_audit_dump')" >/dev/null
	cluster_stop updated
)
assert_eq "$(grep -c '^reports.typed_changes|' "$SCRATCH/released")" 2 "changes of plans"

cluster_start updated
cluster_use updated
assert_reads_same "before the update"
# The release stored no beginning for a table that a sync made.
assert_error "SELECT scd2_restore('app.rates', '2020-01-01')" 'does not reach back'
# Nobody has to update at once: the old definitions go on recording.
in_db template1 sql 'CREATE DATABASE lagging TEMPLATE postgres'
in_db lagging carry_on_as lagging
quietly sql 'ALTER EXTENSION scd2 UPDATE'
assert_reads_same "after the update"
carry_on_as updated
in_db lagging quietly sql 'ALTER EXTENSION scd2 UPDATE'
in_db lagging describe "$CLOCK_COLUMNS" | sed "s/'resumed=[^']*'/'resumed'/" >"$SCRATCH/lagging"

# The release let a loop over "public" enable the extension's own table.
in_db looped sql 'ALTER EXTENSION scd2 UPDATE'
in_db looped assert_sql 'SELECT count(*) FROM scd2_tables' 0
in_db looped quietly pg_dump

cluster_init restored
cluster_start restored
cluster_use restored
quietly sql '' -f "$SCRATCH/dump"
assert_reads_same "from the release's dump"
carry_on_as restored

# Its load log also restores with triggers switched off, in both ways at once.
sql 'CREATE DATABASE log_only'
in_db log_only sql 'CREATE EXTENSION scd2; SET session_replication_role = replica' -f "$SCRATCH/log" >/dev/null
in_db log_only assert_sql 'SELECT count(*) FROM scd2_audit' "$(<"$SCRATCH/loads")"

cluster_create fresh
fill
carry_on_as fresh

# A stored call is printed with the arguments and casts that it was parsed with.
stored_calls='RETURN .*scd2_(sync|apply|import|enable)\('
for name in lagging restored; do
	cp "$SCRATCH/$name" "$SCRATCH/found"
	compare_with updated "the $name database" "$stored_calls"
done
# The release made no versions for the columns that these three tables lost.
cp "$SCRATCH/updated" "$SCRATCH/found"
compare_with fresh "the updated database" "$stored_calls|^(stored|row)\|app.(members|plans|purchases)[_|]"

# The report has to notice what an update script is likely to forget.
sql <test/upgrade/report.sql >"$SCRATCH/report"
for change in \
	'ALTER FUNCTION scd2_end_of_day COST 7' \
	'COMMENT ON VIEW scd2_tables IS NULL' \
	'GRANT DELETE ON scd2_audit TO reader' \
	'ALTER EXTENSION scd2 DROP VIEW scd2_tables'; do
	{ echo "BEGIN; $change;" && cat test/upgrade/report.sql; } | sql >"$SCRATCH/changed"
	! cmp -s "$SCRATCH/report" "$SCRATCH/changed" || fail "not noticed: $change"
done
