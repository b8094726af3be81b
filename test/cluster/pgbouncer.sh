# shellcheck shell=bash
#
# Clients that share connections, a transaction at a time, get the history that
# they would get alone: nothing of one transaction reaches the next.

. test/lib/test.sh

PATH=$PATH:/usr/sbin
command -v pgbouncer >/dev/null || skip 'needs pgbouncer'

cluster_create main
sql >/dev/null <<'END'
SET client_min_messages = error;
CREATE TABLE here (id int PRIMARY KEY, n int, client int);
CREATE TABLE away (LIKE here INCLUDING ALL);
INSERT INTO here SELECT g, 0 FROM generate_series(1, 5) g;
INSERT INTO away TABLE here;
SELECT scd2_enable('here', actor => true), scd2_enable('away', actor => true, destination => 'history');
END

# With no listen_addr it has a unix socket only.
pool=$(cluster_dir pool)
server_mkdir "$pool"
cat >"$pool/pgbouncer.ini" <<END
[databases]
postgres = host=$(cluster_dir main) port=$PGPORT user=postgres
[pgbouncer]
unix_socket_dir = $pool
listen_port = $PGPORT
auth_type = any
pool_mode = transaction
default_pool_size = 2
pidfile = $pool/pid
END
as_server pgbouncer -q "$pool/pgbouncer.ini" &
on_exit "kill \$(cat '$pool/pid'); stop_everything '$SCD2_CLUSTERS'"
on pool wait_for 'SELECT true'

# Half of the transactions name an actor.
cat >"$SCRATCH/work" <<'END'
\set id random(1, 5)
BEGIN;
\if :client_id % 2 = 0
SET LOCAL scd2.actor = :client_id;
\endif
UPDATE here SET n = n + 1, client = :client_id WHERE id = :id;
UPDATE away SET n = n + 1, client = :client_id WHERE id = :id;
COMMIT;
END
on pool pgbench -n -c 6 -t 50 --random-seed=1 -f "$SCRATCH/work" >"$SCRATCH/out" 2>&1 ||
	fail "$(cat "$SCRATCH/out")"

for view in here_history history.away_history; do
	assert_sql "SELECT count(*), count(DISTINCT (id, n)),
		bool_and(_scd2_opened_by = CASE client % 2 WHEN 0 THEN client::text ELSE 'postgres' END)
		FROM $view WHERE n > 0" '300|300|t'
done

# A supplied time ends with its transaction.
on pool sql "BEGIN; SELECT scd2_set_time('2020-01-01'); INSERT INTO away VALUES (6); COMMIT" >/dev/null
on pool sql 'INSERT INTO away VALUES (7)' -c 'INSERT INTO away VALUES (8)'
assert_sql "SELECT id FROM history.away_as_of('2020-01-02')" 6
assert_sql 'SELECT * FROM scd2_check()' ''
