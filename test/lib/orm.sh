# shellcheck shell=bash
#
# What the tests of applications' tools share.  See docs/tools.md.

. test/lib/test.sh

# Debian's packages serve this one, whichever comes first on PATH.
python() {
	PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 "$@"
}

# Give every table of the application a destination.
enable_schema() {
	assert_sql "SET client_min_messages = warning;
		SELECT tbl, message FROM scd2_enable_schema('public', destination => 'history')
		WHERE status = 'skipped'" ''
}

# assert_versions TABLE VALUE EXPECTED: the versions in its destination, with a
# star on the active ones.
assert_versions() {
	assert_sql "SELECT string_agg(concat(id, ':', $2, CASE WHEN _scd2_active THEN '*' END),
		' ' ORDER BY id, _scd2_start) FROM history.$1_history" "$3"
	assert_sql 'SELECT * FROM scd2_check()' ''
}
