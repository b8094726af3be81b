# shellcheck shell=bash
#
# scd2_sync() from a CSV file, by \copy and by file_fdw, and from another
# cluster by postgres_fdw.

. test/lib/test.sh

counts="SELECT status, inserted, updated, deleted, unchanged FROM"
export PGOPTIONS='-c client_min_messages=warning'

cluster_create remote
sql "CREATE TABLE customers (id int PRIMARY KEY, name text);
	INSERT INTO customers VALUES (1, 'Ann'), (2, 'Bo')"
cluster_create main

csv=$SCRATCH/customers.csv
copy_and_sync() {
	sql <<-SQL
		CREATE TEMP TABLE extract (id int, name text);
		\\copy extract FROM '$csv' CSV HEADER
		$counts scd2_sync('copied', 'extract', key => 'id');
	SQL
}
printf 'id,name\n1,"Ann, Jr."\n2,Bo\n' >"$csv"
assert_eq "$(copy_and_sync)" 'Ok|2|0|0|0'
printf 'id,name\n1,Ann\n3,Cy\n' >"$csv"
assert_eq "$(copy_and_sync)" 'Ok|1|1|1|0'

[ "$(sql "SELECT count(*) FROM pg_available_extensions
	WHERE name IN ('file_fdw', 'postgres_fdw')")" = 2 ] ||
	skip "file_fdw or postgres_fdw is not installed"

# The server reads this one, so it lies in the server's directory.
csv=$(cluster_dir main)/customers.csv
printf 'id,name\n1,Ann\n2,Bo\n' >"$csv"
sql "CREATE EXTENSION file_fdw;
	CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
	CREATE FOREIGN TABLE file (id int, name text) SERVER files
		OPTIONS (filename '$csv', format 'csv', header 'true')"
assert_sql "$counts scd2_sync('filed', 'file', key => 'id')" 'Ok|2|0|0|0'
printf 'id,name\n1,Ann\n2,Bob\n' >"$csv"
assert_sql "$counts scd2_sync('filed', 'file')" 'Ok|0|1|0|1'

# A file that is cut short or malformed loads nothing.
printf 'id,name\n1,Anna\n2' >"$csv"
assert_sql "$counts scd2_sync('filed', 'file', on_error => 'log')" 'Failed|0|0|0|0'
printf 'id,name\n' >"$csv"
assert_error "SELECT scd2_sync('filed', 'file')" 'source "file" is empty'
assert_sql 'SELECT count(*) FROM filed' 3

sql "CREATE EXTENSION postgres_fdw;
	CREATE SERVER crm FOREIGN DATA WRAPPER postgres_fdw
		OPTIONS (host '$(cluster_dir remote)', port '$PGPORT', dbname 'postgres');
	CREATE USER MAPPING FOR CURRENT_USER SERVER crm;
	CREATE SCHEMA crm;
	IMPORT FOREIGN SCHEMA public LIMIT TO (customers) FROM SERVER crm INTO crm"
assert_sql "$counts scd2_sync('fetched', 'crm.customers', key => 'id')" 'Ok|2|0|0|0'
on remote sql "UPDATE customers SET name = 'Anna' WHERE id = 1; DELETE FROM customers WHERE id = 2"
assert_sql "$counts scd2_sync('fetched', 'crm.customers')" 'Ok|0|1|1|0'
assert_sql "$counts scd2_sync('fetched', 'crm.customers')" 'Ok|0|0|0|1'

# A source that is down is a failed load, not an empty one.
cluster_stop remote
assert_sql "$counts scd2_sync('fetched', 'crm.customers', on_error => 'log')" 'Failed|0|0|0|0'
assert_sql 'SELECT name FROM fetched_current' Anna
