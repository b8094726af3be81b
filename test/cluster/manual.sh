# shellcheck shell=bash
#
# The manual's examples work: each page's sql blocks run from top to bottom in
# a cluster of their own.  PAGES narrows the test to some pages.

. test/lib/test.sh

# Blank every other line, so that psql's line numbers are the page's.
sql_blocks() {
	awk '/^ *```/ { inside = /^ *```sql *$/; print ""; next }
		{ print inside ? $0 : "" }' "$1"
}

ran=0 broken=()
for page in ${PAGES:-*.md docs/*.md}; do
	[ -f "$page" ] || continue
	name=$(basename "$page" .md)
	sql_blocks "$page" >"$SCRATCH/$name.md"
	grep -q . "$SCRATCH/$name.md" || continue

	cluster_create "$name"
	# A page may start at the very beginning.
	! grep -qi '^ *CREATE EXTENSION scd2' "$SCRATCH/$name.md" || sql 'DROP EXTENSION scd2'
	(cd "$SCRATCH" && sql '' -f "$name.md" >/dev/null 2>"$name.err") ||
		broken+=("$page: $(grep -A4 -E 'ERROR|error:' "$SCRATCH/$name.err")")
	cluster_stop "$name"
	rm -rf "$(cluster_dir "$name")/data"
	ran=$((ran + 1))
done

[ ${#broken[@]} -eq 0 ] || fail "${broken[@]}"
[ "$ran" -gt 0 ] || fail "no page has an example"
