# shellcheck shell=bash
#
# Alembic sees nothing of a destination, and what its migrations do is recorded.

. test/lib/orm.sh

python -c 'import alembic, psycopg2' 2>/dev/null || skip 'needs python3-alembic and python3-psycopg2'

app() {
	python test/orm/alembic_app.py "$@"
}

cluster_init main
cluster_start main
cluster_use main
app create
app reflect >"$SCRATCH/tables"
sql 'CREATE EXTENSION scd2'
enable_schema
app reflect | diff -u "$SCRATCH/tables" -
app diff 1 | diff -u /dev/null -
assert_eq "$(app diff 2 | wc -l)" 5 "changes that the migration is to make"

sql "INSERT INTO users VALUES (1); INSERT INTO plans VALUES (1, 1, 'small', 10, '555')"
sql 'UPDATE plans SET price = 11'
app migrate
app diff 2 | diff -u /dev/null -
app use
values="concat_ws('/', tier, price, seats, fax)"
assert_versions plans "$values" '1:small/10.00/1/555 1:small/11.00/1/555 1:small/11.00/1 1:small/5.50/1*'

sql 'TRUNCATE users, plans'
assert_versions plans price '1:10.00 1:11.00 1:11.00 1:5.50'
sql 'INSERT INTO users VALUES (2)'
app drop
assert_versions users "''" '1: 2:'
