# shellcheck shell=bash
#
# DROP EXTENSION is refused while tables are in history mode.  With CASCADE it
# disables them, so every version stays in an archive.

. test/lib/backup.sh

# versions QUERY: every version in the relations that it names, but for its end
# and the columns that are not in both a table and its archive.
versions() {
	sql <<-END
		SELECT format(\$\$SELECT (SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(v))
		                         WHERE key !~ '_(end|active|synced|closed_by|retired_1)\$|password')
		                  FROM %s v ORDER BY 1\$\$, name)
		  FROM ($1) r (name) ORDER BY name::text COLLATE "C" \gexec
	END
}

named() {
	echo "SELECT oid::regclass FROM pg_class WHERE relnamespace = 'app'::regnamespace
		AND relname LIKE '%\_$1' AND relname !~ '^paused'"
}

cluster_create main
load_fixture

assert_error 'DROP EXTENSION scd2' 'is in history mode'
assert_error 'DROP EXTENSION scd2' 'Run scd2_disable() on each table'
sql 'BEGIN; DROP EXTENSION scd2 CASCADE; ROLLBACK' 2>/dev/null
assert_same 'a drop that was refused or rolled back'

before=$(versions "$(named history)")
assert_eq "$(wc -l <<<"$before")" 984 'versions in the fixture'
sql 'DROP EXTENSION scd2 CASCADE' 2>"$SCRATCH/said"
assert_eq "$(grep -c 'has left .* mode' "$SCRATCH/said")" 14 'tables disabled'
diff <(echo "$before") <(versions "$(named scd2_archive)")
assert_sql 'SELECT fax_retired_1 FROM app.members_scd2_archive WHERE id = 1 ORDER BY _scd2_start LIMIT 1' 555

# What is left is ordinary, down to the constraints that it had.
assert_sql 'TABLE app.plans ORDER BY id' $'1|1|11|132|1|\n2|2|20|240|2|'
assert_sql 'TABLE app.dear_plans ORDER BY id' $'1\n2'
assert_error 'UPDATE app.members SET password = NULL' 'violates not-null constraint'
sql 'UPDATE app.plans SET price = 13 WHERE id = 1; TRUNCATE app.seats, shop.inventory'
assert_sql 'SELECT count(*) FROM shop_past.stock_scd2_archive' 300
new_db copy
pg_dump | in_db copy quietly sql

# History resumes, and an erased key is still known.
sql 'CREATE EXTENSION scd2'
sql "SELECT scd2_enable('app.plans', deleted_column => true), scd2_enable('app.cities')" &>/dev/null
assert_sql 'SELECT price FROM app.plans WHERE id = 1 ORDER BY _scd2_start' $'-10\n11\n13'
assert_sql 'SELECT * FROM scd2_check()' ''
