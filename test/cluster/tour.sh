# shellcheck shell=bash
#
# "make demo" shows the right answers, and "make psql" stays in its database.
# Both remove their cluster.

. test/lib/test.sh

export TMPDIR=$SCRATCH

# Less the lines that test/demo/run puts before and after the tour.
test/demo/run | sed 1d | head -n -2 | diff -u test/demo/tour.out -

answer=$(test/demo/run --psql <<-'END' | tail -n 1
	\pset format unaligned
	\pset tuples_only
	SELECT mrr FROM subscriptions_as_of(scd2_end_of_day('2026-03-02'), 417);
END
)
assert_eq "$answer" 900
assert_eq "$(ls "$SCRATCH")" "" "left behind"
