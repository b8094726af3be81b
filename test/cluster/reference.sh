# shellcheck shell=bash
#
# docs/reference.md has every public function, view and setting, with the
# catalog's arguments and columns in their order, and has nothing else.

. test/lib/test.sh

# differences [SED-SCRIPT]: between the catalog and the page, so edited.
differences() {
	sql '' -v page="$(sed "${1-}" docs/reference.md)" -f test/manual/reference.sql
}

cluster_create main
assert_eq "$(differences)" '' "the reference differs from the catalog"

# The comparison has to notice each kind of difference.
for edit in 's/^### scd2.actor/### scd2.actress/' 's/drop_history boolean/drop_all boolean/' \
	's/live_bytes/bytes/' '/^### scd2_prune/d'; do
	[ "$(differences "$edit")" ] || fail "not noticed: $edit"
done
