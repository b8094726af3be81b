# shellcheck shell=bash
#
# The isolation specs give the same output when every table has a destination.
# The search path leads a table's name to the source, and its views' to the
# destination.  SPECS picks others.

. test/lib/test.sh

tester=$(dirname "$("$PG_CONFIG" --pgxs)")/../test/isolation/isolationtester

# The spec, or its output, with a destination for each table.  Only that has
# system columns to index, and it outlives its source.
with_destination() {
	sed -E -e "s/scd2_enable\(('[a-z_]+')/scd2_enable(\1, destination => 'history'/g" \
		-e 's/CREATE INDEX ON ([a-z]+ \(.*_scd2_)/CREATE INDEX ON history.\1/' \
		-e '/^teardown$/,/^\{$/s/^\{$/{ SET client_min_messages = error; DROP SCHEMA history CASCADE;/' "$1"
}

# Leave out notices and what scd2_enable() returns.  Disabling and enabling in one
# transaction leaves a gap only in place.
comparable() {
	awk '/^starting permutation/ { skip = /disable enable commit/ }
		/^scd2_enable/, /^\(1 row/ { next }
		!skip && !/^([a-z]+: )?(NOTICE|DETAIL|HINT):|^drop cascades/'
}

cluster_create main
sql 'ALTER DATABASE postgres SET search_path = public, history'

for spec in ${SPECS:-write_order write_serializable write_subxact write_triggers write_ddl \
	write_watermark erase_writers erase_loads prune_writers apply_concurrent}; do
	with_destination "test/specs/$spec.spec" >"$SCRATCH/spec"
	grep -q "destination => 'history'" "$SCRATCH/spec" || fail "$spec enables no table"
	"$tester" dbname=postgres <"$SCRATCH/spec" >"$SCRATCH/output" 2>&1 || true
	diff -U8 <(with_destination "test/expected/$spec.out" | comparable) \
		<(comparable <"$SCRATCH/output") >"$SCRATCH/diff" ||
		fail "$spec differs with a destination:" "$(head -n 50 "$SCRATCH/diff")"
done
