# shellcheck shell=bash
#
# ActiveRecord sees nothing of a destination or of the extension's own relations,
# and what its migrations do is recorded.

. test/lib/orm.sh

ruby -e 'require "active_record"; require "pg"' 2>/dev/null || skip 'needs ruby-activerecord and ruby-pg'

app() {
	ruby -W0 test/orm/rails_app.rb "$@"
}

cluster_init main
cluster_start main
cluster_use main
app migrate 1
app dump >"$SCRATCH/before.rb"

# schema.rb gains the line that creates the extension, and no other.
sql 'CREATE EXTENSION scd2'
enable_schema
app dump >"$SCRATCH/schema.rb"
grep -v '^  enable_extension "scd2"$' "$SCRATCH/schema.rb" | diff -u "$SCRATCH/before.rb" -

# It loads into a new database, as for tests, and over one that is there.  From
# Rails 7.1 it first creates each schema that it saw.
sql 'CREATE DATABASE test'
sql 'CREATE SCHEMA history; CREATE SCHEMA scd2_private' -d test
PGDATABASE='test' app load "$SCRATCH/schema.rb"
PGDATABASE='test' enable_schema
PGDATABASE='test' app load "$SCRATCH/schema.rb"
PGDATABASE='test' enable_schema
PGDATABASE='test' app dump | diff -u "$SCRATCH/schema.rb" -

sql "INSERT INTO users VALUES (1); INSERT INTO plans VALUES (1, 1, 'small', 10, '555')"
sql 'UPDATE plans SET price = 11'
app migrate 2
app use
values="concat_ws('/', tier, price, seats, fax)"
assert_versions plans "$values" '1:small/10.00/1/555 1:small/11.00/1/555 1:small/11.00/1 1:small/5.50/1*'

# Rails disables every trigger while it truncates tables, which is recorded all
# the same, and while it loads fixtures, which takes a repair.
app truncate
assert_versions plans price '1:10.00 1:11.00 1:11.00 1:5.50'
app fixtures
assert_sql "SELECT count(*) > 0 FROM scd2_check('plans')" t
sql "SET client_min_messages = warning; SELECT scd2_repair('plans')" >/dev/null
assert_versions plans price '1:10.00 1:11.00 1:11.00 1:5.50 2:7.00*'
