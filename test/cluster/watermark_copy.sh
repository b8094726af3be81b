# shellcheck shell=bash
#
# The watermark does not pass rows that a subscription has yet to copy.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=error'
cluster_create publisher 'wal_level = logical'
sql 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2);
	CREATE PUBLICATION p FOR TABLE t'

# The worker that copies takes a while to connect, and then has no transaction.
cluster_create subscriber
sql "CREATE TABLE t (id int PRIMARY KEY); SELECT scd2_enable('t', on_replica => true);
	CREATE TABLE seen (watermark timestamptz)" >/dev/null
sql "CREATE SUBSCRIPTION s CONNECTION 'host=$(cluster_dir publisher) port=$PGPORT
	user=postgres dbname=postgres options=--post_auth_delay=1' PUBLICATION p"

# Each watermark is followed by a look that still finds no rows.
until [ "$(watermark=$(sql 'SELECT scd2_watermark()') && sql "INSERT INTO seen
	SELECT '$watermark' WHERE NOT EXISTS (SELECT FROM t) RETURNING 1")" != 1 ]; do
	[ "$SECONDS" -lt 180 ] || fail 'the table was not copied'
	sleep 0.1
done
assert_sql 'SELECT count(*), bool_and(_scd2_start >= (SELECT max(watermark) FROM seen))
	FROM t' '2|t'
