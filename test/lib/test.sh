# shellcheck shell=bash
#
# What a cluster test sources.  The test passes if it reaches its end; any
# command that fails ends it.  Its clusters and background jobs end with it.

set -Eeuo pipefail
shopt -s inherit_errexit

# shellcheck source=test/lib/cluster.sh
. "${SCD2_ROOT:?run this test with test/run}/test/lib/cluster.sh"

trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
on_exit "stop_everything '$SCD2_CLUSTERS'"

# skip REASON
skip() {
	echo "$*"
	exit 77
}

# assert_eq ACTUAL EXPECTED [WHAT]
assert_eq() {
	[ "$1" = "$2" ] ||
		fail "${3:-values differ}"$'\n'"expected: $2"$'\n'"     got: $1"
}

# assert_sql QUERY EXPECTED
assert_sql() {
	local actual

	actual=$(sql "$1") || fail "query failed: $1"
	assert_eq "$actual" "$2" "$1"
}

# assert_error QUERY TEXT: the query fails, with TEXT in its message.
assert_error() {
	local output

	! output=$(sql "$1" 2>&1) || fail "query did not fail: $1"
	[[ $output = *"$2"* ]] || assert_eq "$output" "...$2..." "$1"
}

# wait_for QUERY [EXPECTED]: poll until it returns EXPECTED, by default true.
wait_for() {
	local actual deadline=$((SECONDS + 180))

	until actual=$(sql "$1" 2>&1) && [ "$actual" = "${2-t}" ]; do
		[ "$SECONDS" -lt "$deadline" ] ||
			fail "gave up waiting for: $1"$'\n'"last answer: $actual"
		sleep 0.1
	done
}

# hold SQL THEN: run SQL in a transaction, and THEN in the same one at release.
# Its output goes to $SCRATCH/held.
hold() {
	rm -f "$SCRATCH/release"
	{
		echo "BEGIN ISOLATION LEVEL REPEATABLE READ; $1;"
		echo 'SET application_name = holder;'
		while [ -d "$SCRATCH" ] && [ ! -e "$SCRATCH/release" ]; do sleep 0.05; done
		echo "$2; COMMIT;"
	} | sql >"$SCRATCH/held" 2>&1 &
	holder=$!
	wait_for "SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = 'holder'"
}

# release: let that transaction finish, and return false if it failed.
release() {
	touch "$SCRATCH/release"
	wait "$holder" && return
	cat "$SCRATCH/held" >&2
	return 1
}
