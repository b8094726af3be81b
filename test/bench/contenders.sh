# shellcheck shell=bash
#
# What the parts that compare ways of keeping history source.
. test/bench/lib.sh

contenders=(plain inline split plpgsql)
for peer in temporal_tables periods; do
	if [ -n "$(sql "SELECT 1 FROM pg_available_extensions WHERE name = '$peer'")" ]; then
		contenders+=("$peer")
	else
		echo "$peer is not installed"
	fi
done

sql 'CREATE DATABASE blank'
sql '' -d blank <test/bench/contenders.sql

# each COMMAND...: run it for every contender, which is $PGDATABASE.
each() {
	local contender

	for contender in $(in_turn "${contenders[@]}"); do
		PGDATABASE=$contender "$@"
	done
}

start_afresh() {
	sql "SET client_min_messages = error" -d postgres \
		-c "DROP DATABASE IF EXISTS $PGDATABASE" \
		-c "CREATE DATABASE $PGDATABASE TEMPLATE blank"
	sql "CALL set_up('$PGDATABASE')"
}

# same QUERY: every contender that has an answer has the same one.
same() {
	assert_eq "$(each sql "$1" | grep . | sort -u | wc -l)" 1 "answers to $1"
}

same_rows_and_history() {
	same "SELECT checksum('t')"
	same "SELECT checksum(past())"
}
