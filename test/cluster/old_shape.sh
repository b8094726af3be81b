# shellcheck shell=bash
#
# A table that leaves history mode, by any road, is dumped as it was before, and
# so is all that reads it.

. test/lib/test.sh

export PGOPTIONS='-c client_min_messages=error'

shape() {
	pg_dump --schema-only -n public -T '*_scd2_archive' | grep -v '^\\\(un\)\?restrict'
}

# assert_undone STATEMENT...: together they leave the schema as it was.
assert_undone() {
	local statement

	for statement; do
		sql "$statement" >/dev/null
	done
	shape | diff -u "$SCRATCH/before" - || fail "not undone: $*"
}

cluster_create main
sql <<'END'
CREATE TABLE t (
	id int PRIMARY KEY,
	a int CHECK (a > 0),
	b int CONSTRAINT own CHECK (b > 0) NO INHERIT,
	secret text NOT NULL);
INSERT INTO t VALUES (1, 1, 1, 'x');
CREATE VIEW plain AS SELECT id FROM t WHERE EXISTS (SELECT FROM t u WHERE u.a = t.b);
CREATE VIEW said_only AS SELECT id FROM ONLY t;
CREATE MATERIALIZED VIEW kept AS WITH w AS (SELECT a FROM t) SELECT * FROM w;
CREATE TABLE inbox (id int);
CREATE POLICY known ON inbox USING (id IN (SELECT id FROM t));
CREATE RULE pass AS ON INSERT TO inbox DO ALSO (
	INSERT INTO t VALUES (NEW.id, 1, 1, '');
	UPDATE t SET a = 2 WHERE id = NEW.id);
CREATE RULE tidy AS ON DELETE TO t DO ALSO DELETE FROM inbox WHERE id = OLD.id;
END
shape >"$SCRATCH/before"

enable="SELECT scd2_enable('t', omit => 'secret')"
split="SELECT scd2_enable('t', layout => 'split', omit => 'secret')"
inline="SELECT scd2_enable('t', layout => 'inline')"
disable="SELECT scd2_disable('t')"

assert_undone "$enable" "$disable"
assert_undone "$enable" "$split" "$disable"
assert_undone "$split" "$inline" "$inline" "$disable"
assert_undone "$enable" "SELECT scd2_enable('t', key => '', drop_history => true)" \
	"SELECT scd2_disable('t', drop_history => true)"

# What is to be undone survives a dump.
sql "$enable" -c 'CREATE DATABASE restored' >/dev/null
pg_dump | sql '' -d restored >/dev/null
PGDATABASE=restored assert_undone "$disable"
