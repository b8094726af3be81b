# shellcheck shell=bash
#
# A database that an earlier commit made, once updated, is the same as one that
# this commit made, and as one restored from its dump.
#
# UPGRADE_FROM names the earlier commit.  The default is the last release tag;
# without one, this build stands in for it.

. test/lib/test.sh
. test/lib/stage.sh

from=${UPGRADE_FROM:-$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null || true)}

# Write some more, to show that recording goes on, and describe the database.
report() {
	on "$1" sql <test/upgrade/after.sql >/dev/null
	on "$1" sql <test/upgrade/report.sql >"$SCRATCH/$1.report"
}

(
	if [ "$from" ]; then
		mkdir "$SCRATCH/source"
		git archive "$from" | tar -x -C "$SCRATCH/source"
		stage_server "$SCRATCH/server"
		build_scd2 "$SCRATCH/source" "$SCRATCH/obj" install DESTDIR="$SCRATCH/server"
		use_server "$SCRATCH/server"
	fi
	cluster_create updated
	sql <test/upgrade/before.sql >/dev/null
	cluster_stop updated
)
cluster_start updated
# The new library has to serve the old definitions until someone updates them.
on updated assert_sql 'SELECT count(*) FROM app.plans_history' 4
on updated sql 'ALTER EXTENSION scd2 UPDATE'

cluster_create fresh
sql <test/upgrade/before.sql >/dev/null

cluster_init restored
cluster_start restored
on updated pg_dumpall --roles-only | grep -v 'ROLE postgres\b' | on restored sql >/dev/null
on updated pg_dump | on restored sql >/dev/null

for name in fresh updated restored; do
	report $name
done
diff -u "$SCRATCH/fresh.report" "$SCRATCH/updated.report"
diff -u "$SCRATCH/fresh.report" "$SCRATCH/restored.report"

assert_eq "$(grep -c '^row|app.plans_history|' "$SCRATCH/fresh.report")" 6 "versions of plans"
assert_eq "$(grep -c '^problem|' "$SCRATCH/fresh.report" || true)" 0 "problems"

# The report has to notice what an update script is likely to forget.
for change in \
	'ALTER FUNCTION scd2_end_of_day COST 7' \
	'COMMENT ON VIEW scd2_tables IS NULL' \
	'GRANT DELETE ON scd2_audit TO reader' \
	'ALTER EXTENSION scd2 DROP VIEW scd2_tables'; do
	{ echo "BEGIN; $change;" && cat test/upgrade/report.sql; } | sql >"$SCRATCH/changed.report"
	! cmp -s "$SCRATCH/fresh.report" "$SCRATCH/changed.report" || fail "not noticed: $change"
done
