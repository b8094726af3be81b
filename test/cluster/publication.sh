# shellcheck shell=bash
#
# A publication carries tables with their history, to the microsecond, to a
# subscriber that has scd2 and to one that has not.

. test/lib/logical.sh

TABLES=(plans orders seats notes)

assert_copied() {
	local table heap rows
	local -x PGDATABASE

	for PGDATABASE in postgres bare; do
		catch_up
		for table in "${TABLES[@]}"; do
			for heap in "$table" "${table}_scd2_archive"; do
				rows="SELECT to_jsonb(t) FROM $heap t WHERE tableoid::regclass::text !~ 'archive'
					OR '$heap' ~ 'archive' ORDER BY 1"
				assert_sql "$rows" "$(source_sql "$rows")"
			done
		done
	done
	PGDATABASE=postgres assert_sql 'SELECT * FROM scd2_check()' ''
}

create_source
source_sql >/dev/null 2>&1 <<'END'
CREATE EXTENSION scd2;
CREATE TABLE plans (id int PRIMARY KEY, price int);
CREATE TABLE orders (id int PRIMARY KEY, amount int);
CREATE TABLE seats (id int PRIMARY KEY, holder text) PARTITION BY RANGE (id);
CREATE TABLE seats_low PARTITION OF seats FOR VALUES FROM (0) TO (100);
CREATE TABLE seats_high PARTITION OF seats DEFAULT;
CREATE TABLE notes (body text);
SELECT scd2_enable('plans', deleted_column => true, actor => true),
       scd2_enable('orders', layout => 'split'), scd2_enable('seats'), scd2_enable('notes');
ALTER TABLE notes REPLICA IDENTITY USING INDEX notes__scd2_id_idx;

INSERT INTO plans SELECT i, i FROM generate_series(1, 5) i;
INSERT INTO orders SELECT i, i FROM generate_series(1, 5) i;
INSERT INTO seats VALUES (1, 'ann'), (2, 'bo');
INSERT INTO notes VALUES ('twin'), ('twin');
UPDATE plans SET price = 10 WHERE id = 1;
UPDATE orders SET amount = 10 WHERE id = 1;

-- Naming an inline table takes its archive too.
CREATE PUBLICATION everything
  FOR TABLE beats, plans, notes, orders, orders_scd2_archive, seats, seats_scd2_archive
  WITH (publish_via_partition_root);
END

cluster_init target "${SUBSCRIBER[@]}"
cluster_start target
cluster_use target
on source pg_dump --schema-only --no-publications -T 'beats*' | sql >/dev/null
subscribe with_scd2

sql 'CREATE DATABASE bare'
source_sql <<'END' | PGDATABASE=bare sql
SELECT format('CREATE TABLE %I (%s, PRIMARY KEY (%s));', relname,
              string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', '),
              CASE WHEN relname ~ 'notes' THEN '_scd2_id' ELSE 'id' END ||
              CASE WHEN relname ~ 'archive' THEN ', _scd2_start' ELSE '' END)
  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
 WHERE relname ~ '^(plans|orders|seats|notes)(_scd2_archive)?$' GROUP BY relname
END
PGDATABASE=bare subscribe without_scd2
assert_copied
assert_sql 'SELECT count(*) FROM plans' 6

source_sql >/dev/null <<'END'
UPDATE plans SET price = price + 1;
UPDATE orders SET id = 6 WHERE id = 5;
DELETE FROM plans WHERE id = 2;
UPDATE seats SET id = 101 WHERE id = 1;
UPDATE notes SET body = 'one' WHERE _scd2_id = (SELECT min(_scd2_id) FROM notes);

-- Each of these rewrites rows that the transaction has already archived.
BEGIN;
UPDATE plans SET price = -price;
UPDATE plans SET price = -price WHERE id > 3;
TRUNCATE orders;
INSERT INTO orders VALUES (1, 10), (2, 22);
SET LOCAL scd2.stamp = 'commit';
COMMIT;
TRUNCATE seats;
END
assert_copied
assert_sql 'SELECT (SELECT count(*) FROM plans), (SELECT count(*) FROM orders_history)' '13|8'

# Edits of the past arrive too, and so does a column that both sides add.
sql 'ALTER TABLE plans ADD size int'
PGDATABASE=bare sql 'ALTER TABLE plans ADD size int; ALTER TABLE plans_scd2_archive ADD size int'
source_sql >/dev/null <<'END'
ALTER TABLE plans ADD size int;
UPDATE plans SET size = 1;
SELECT scd2_erase('plans', '{"id": 1}');
SELECT scd2_prune('orders', now());
TRUNCATE ONLY plans;
END
assert_copied
assert_sql 'SELECT (SELECT count(*) FROM plans), (SELECT count(*) FROM orders_history)' '12|2'
