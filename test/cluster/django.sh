# shellcheck shell=bash
#
# Django and its migrations, its own included, need no change for a table in
# the split layout.

. test/lib/test.sh

# Debian's packages serve this one, whichever comes first on PATH.
python=/usr/bin/python3
$python -c 'import django, psycopg2' 2>/dev/null || skip 'needs python3-django and python3-psycopg2'
export PYTHONPATH=test/orm DJANGO_SETTINGS_MODULE=settings PYTHONDONTWRITEBYTECODE=1

manage() {
	$python -m django "$@" --verbosity 0
}

# assert_prices TABLE EXPECTED: its versions, with a star on the active ones.
assert_prices() {
	assert_sql "SELECT string_agg(concat(id, ':', price, CASE WHEN _scd2_active THEN '*' END),
		' ' ORDER BY id, _scd2_start) FROM $1_history" "$2"
	assert_sql 'SELECT * FROM scd2_check()' ''
}

cluster_create main
manage migrate shop 0001
sql >/dev/null <<'END'
SET client_min_messages = warning;
SELECT scd2_enable(oid, layout => 'split') FROM pg_class
 WHERE relkind = 'r' AND relname ~ '^(auth_|shop_|django_content)';
INSERT INTO auth_user VALUES (DEFAULT, '', now(), false, 'ann', '', '', '', false, true, now());
INSERT INTO shop_plan (user_id, name, price, fax) VALUES (1, 'small', 10, '555'), (1, 'free', NULL, NULL);
UPDATE shop_plan SET price = 11 WHERE id = 1;
UPDATE auth_user SET email = 'ann@example.org';
END

# Dropping the fax number closes the version that had one.
manage migrate
manage makemigrations --check --dry-run
assert_prices shop_subscription '1:10 1:11 1:11* 2: 2:0*'
assert_sql "SELECT tier, seats, fax_retired_1 FROM shop_subscription_scd2_archive WHERE id = 1" \
	$'small|1|555\nsmall|1|555'

$python test/orm/use.py
assert_prices shop_subscription '1:10 1:11 1:11 1:6000000000* 2: 2:0* 3:1 3:2 4:1 4:6'
assert_sql 'SELECT username, _scd2_active FROM auth_user_history ORDER BY id, _scd2_start' $'ann|f\nann|t\nbo|f'

# A fixture saves every row again, and flush is a TRUNCATE.
manage dumpdata shop auth.user --output "$SCRATCH/data.json"
manage loaddata "$SCRATCH/data.json"
assert_prices shop_subscription '1:10 1:11 1:11 1:6000000000* 2: 2:0* 3:1 3:2 4:1 4:6'
manage flush --no-input
assert_prices shop_subscription '1:10 1:11 1:11 1:6000000000 2: 2:0 3:1 3:2 4:1 4:6'

# Backwards, a price that no longer fits is kept in a retired column.
manage migrate shop 0001
assert_sql 'SELECT count(*), max(price_retired_1) FROM shop_plan_scd2_archive' '10|6000000000'
assert_sql 'SELECT * FROM scd2_check()' ''
manage migrate shop zero
assert_sql "SELECT count(*) FROM pg_class WHERE relname ~ '^shop_'" 0
