# shellcheck shell=bash
#
# A source's schema and its destination's each restore alone, and find each
# other again in either order.

. test/lib/backup.sh

VERSIONS='SELECT to_jsonb(h) FROM shop_past.items_history h ORDER BY 1'

new_target() {
	new_db copy
	sql 'CREATE EXTENSION scd2'
}

# restore SCHEMA [OPTION...]
restore() {
	quietly pg_restore -d copy "${@:2}" "$SCRATCH/$1"
}

assert_recording() {
	assert_sql 'SELECT * FROM scd2_check()' ''
	assert_sql "$VERSIONS" "$versions"
	quietly sql 'UPDATE shop.items SET price = 9 WHERE id = 1; DELETE FROM shop.stock_high'
	assert_sql 'SELECT price FROM shop_past.items_current WHERE id = 1' 9
	assert_sql 'SELECT count(*) FROM shop_past.stock_current' 99
}

cluster_create main
load_fixture
versions=$(sql "$VERSIONS")
quietly pg_dump -Fc -n shop -f "$SCRATCH/shop"
quietly pg_dump -Fc -n shop_past -f "$SCRATCH/shop_past"
export PGDATABASE=copy

# The history alone is sound, and can be read.
new_target
restore shop_past --single-transaction
assert_sql "$VERSIONS" "$versions"
assert_sql 'SELECT * FROM scd2_check()' ''
assert_sql 'SELECT count(*), count(source) FROM scd2_tables' '4|0'
assert_error 'DELETE FROM shop_past.items' 'cannot write to destination'
restore shop -j 4
assert_recording

# The application alone works, and says that nothing is recorded.
new_target
restore shop --single-transaction
[[ $(sql 'BEGIN; UPDATE shop.items SET price = 9; ROLLBACK' 2>&1) = *'are not being recorded'* ]] ||
	fail 'an unrecorded write gave no warning'
quietly sql 'BEGIN; ALTER TABLE shop.items ADD x int; DROP TABLE shop.inventory; ROLLBACK'
assert_sql 'SELECT tbl, problem FROM scd2_check() ORDER BY tbl::text' \
	$'shop.inventory|missing destination\nshop.items|missing destination\nshop.moved|missing destination'
restore shop_past -j 4
assert_recording

# Yesterday's application, restored over today's, is a change like any other.
restore shop --clean --if-exists
assert_sql "SELECT problem, count(*) FROM scd2_check() GROUP BY 1" 'unrecorded change|102'
sql "SELECT scd2_repair(source) FROM scd2_tables WHERE source IS NOT NULL" &>/dev/null
assert_sql 'SELECT * FROM scd2_check()' ''
assert_sql "SELECT string_agg(price::text, ' ' ORDER BY _scd2_start) FROM shop_past.items WHERE id = 1" \
	'2 2 9 2'

# A copy of the application can start a history of its own, or keep none.
new_target
restore shop
sql "SELECT scd2_enable('shop.items', destination => 'own'), scd2_disable('shop.inventory'),
	scd2_disable('shop.moved')" &>/dev/null
quietly sql 'UPDATE shop.items SET price = 9; DELETE FROM shop.inventory'
assert_sql 'SELECT count(*) FROM own.items' 4
assert_sql 'SELECT * FROM scd2_check()' ''
