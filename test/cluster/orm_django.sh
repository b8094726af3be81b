# shellcheck shell=bash
#
# Django sees nothing of a destination, and what its migrations do is recorded.

. test/lib/orm.sh

python -c 'import django, psycopg2' 2>/dev/null || skip 'needs python3-django and python3-psycopg2'
export PYTHONPATH=test/orm DJANGO_SETTINGS_MODULE=settings

manage() {
	python -m django "$@" --verbosity 0
}

cluster_create main
manage migrate shop 0001
manage inspectdb >"$SCRATCH/models"
enable_schema
manage inspectdb | diff -u "$SCRATCH/models" -

sql <<'END'
INSERT INTO auth_user VALUES (DEFAULT, '', now(), false, 'ann', '', '', '', false, true, now());
INSERT INTO shop_plan (user_id, name, price, fax) VALUES (1, 'small', 10, '555'), (1, 'free', NULL, NULL);
UPDATE shop_plan SET price = 11 WHERE id = 1;
END

# These add, rename, retype and drop columns, and rename the table.
manage migrate
enable_schema
manage makemigrations --check --dry-run
assert_versions shop_plan "concat_ws('/', tier, price, seats, fax)" \
	'1:small/10/1/555 1:small/11/1/555 1:small/11/1* 2:free/1 2:free/0/1*'

python test/orm/use.py
assert_versions shop_plan price '1:10 1:11 1:11 1:6000000000* 2: 2:0* 3:1 3:2 4:1 4:6'

# This is a TRUNCATE.
manage flush --no-input
assert_versions shop_plan price '1:10 1:11 1:11 1:6000000000 2: 2:0 3:1 3:2 4:1 4:6'
assert_versions auth_user username '1:ann 2:bo'

# Backwards to nothing and forwards again: the history resumes.  On the way a
# price no longer fits its type, so that column is retired.
manage migrate shop zero
manage migrate shop 0001
sql "INSERT INTO auth_user VALUES (7, '', now(), false, 'cy', '', '', '', false, true, now());
	INSERT INTO shop_plan (id, name, price, user_id) VALUES (5, 'new', 3, 7)"
enable_schema
assert_versions shop_plan 'coalesce(price, price_retired_1)' \
	'1:10 1:11 1:11 1:6000000000 2: 2:0 3:1 3:2 4:1 4:6 5:3*'
