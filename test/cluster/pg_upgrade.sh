# shellcheck shell=bash
#
# pg_upgrade keeps history, and recording goes on.
#
# UPGRADE_TO names the pg_config of the server to upgrade to.  The default is
# the server under test.

. test/lib/backup.sh
. test/lib/stage.sh

cluster_create old
load_fixture

# pg_upgrade rejects what only PostgreSQL 18 allows an inline table, a NOT NULL
# column that closed versions break.  The manual's way round is the split layout.
sql 'CREATE DATABASE late'
in_db late sql &>/dev/null <<END
CREATE EXTENSION scd2;
CREATE TABLE t (id int PRIMARY KEY, v int);
SELECT scd2_enable('t');
INSERT INTO t VALUES (1, NULL);
UPDATE t SET v = 1;
$([ "$PG_MAJOR" -lt 18 ] || echo 'ALTER TABLE t ALTER v SET NOT NULL;')
SELECT scd2_enable('t', layout => 'split');
END
cluster_stop old
old_bin=$(dirname "$(command -v postgres)")

differs='^$'
if [ "${UPGRADE_TO-}" ]; then
	PG_CONFIG=$UPGRADE_TO
	PATH=$("$PG_CONFIG" --bindir):$PATH
	stage_server "$SCRATCH/server"
	build_scd2 "$SCD2_ROOT" "$SCD2_BUILD/upgrade-to" install DESTDIR="$SCRATCH/server"
	use_server "$SCRATCH/server"
	# Each version has its own privileges, constraints and way to print a query.
	differs='^([^lprs]|relation\||schema\|)'
fi

cluster_init new
new=$(cluster_dir new)
# The two must agree, and initdb's default changed in PostgreSQL 18.
if ! "$old_bin/pg_controldata" "$(cluster_dir old)/data" | grep 'checksum version: *1' >/dev/null &&
	pg_controldata "$new/data" | grep 'checksum version: *1' >/dev/null; then
	as_server pg_checksums --disable --no-sync "$new/data" >/dev/null
fi
(
	cd "$new" || exit
	unset PGHOST
	as_server pg_upgrade --no-sync -b "$old_bin" -B "$(dirname "$(command -v postgres)")" \
		-d "$(cluster_dir old)/data" -D "$new/data" -U postgres -s "$new" ||
		fail "$(grep -rh -A5 ERROR data/pg_upgrade_output.d)"
)

cluster_start new
cluster_use new
assert_same 'the upgraded database' "$differs"
quietly pg_dump -Fc -f "$SCRATCH/dump"
assert_whole 'the upgraded database' "$differs"

in_db late sql "SELECT scd2_enable('t', layout => 'inline')" &>/dev/null
in_db late assert_sql 'SELECT count(*), count(v), (SELECT count(*) FROM scd2_check()) FROM t' '2|1|0'

new_db copy
quietly pg_restore -d copy "$SCRATCH/dump"
in_db copy assert_whole 'a dump of the upgraded database' "$differs"
