# shellcheck shell=bash
# scd2_import gives the answers that the periods extension gave.
. test/lib/test.sh

cluster_create main
if [ "$(sql "SELECT count(*) FROM pg_available_extensions WHERE name = 'periods'")" = 0 ]; then
	skip "the periods extension is not installed"
fi

# Each statement is a transaction of its own, with its own time.
sql <<'SQL'
CREATE EXTENSION periods CASCADE;
CREATE TABLE people (id int PRIMARY KEY, city text);
INSERT INTO people VALUES (1, 'Lyon'), (2, 'Graz');
SELECT periods.add_system_time_period('people');
SELECT periods.add_system_versioning('people');
INSERT INTO people VALUES (3, 'Bern'), (4, 'Oslo'), (5, 'Riga');
UPDATE people SET city = 'Nice' WHERE id = 1;
UPDATE people SET city = city WHERE id = 1;
DELETE FROM people WHERE id IN (3, 4);
UPDATE people SET city = 'Metz' WHERE id = 1;
INSERT INTO people VALUES (3, 'Bern');

CREATE TABLE versions AS TABLE people_with_history;
CREATE TABLE instants AS
SELECT DISTINCT t + shift AS at
FROM versions, unnest(ARRAY[system_time_start, system_time_end]) AS t,
     unnest('{-1 us, 0}'::interval[]) AS shift
WHERE isfinite(t);
CREATE TABLE answers AS SELECT at, id, city FROM instants, people__as_of(at);
SQL
assert_sql 'SELECT count(*) FROM versions' 9

assert_same_answers() {
	assert_sql "SELECT count(*) FROM $1_history" 9
	assert_sql "WITH ours AS (SELECT at, id, city FROM instants, $1_as_of(at))
	            SELECT count(*) FROM ((TABLE ours EXCEPT ALL TABLE answers) UNION ALL
	                                  (TABLE answers EXCEPT ALL TABLE ours)) AS s" 0
	assert_sql "SELECT count(*) FROM scd2_check('$1')" 0
}

# Into a new table, from the view of all versions.
sql "CREATE TABLE copied (id int PRIMARY KEY, city text); SELECT scd2_enable('copied')"
assert_sql "SELECT scd2_import('copied', 'people_with_history', 'periods')" '(9,0,0,0)'
assert_same_answers copied

# In place, as the manual has it.
sql <<'SQL'
BEGIN;
SELECT periods.drop_system_versioning('people');
SELECT periods.drop_system_time_period('people');
ALTER TABLE people ALTER system_time_start DROP NOT NULL, ALTER system_time_end DROP NOT NULL;
ALTER TABLE people_history RENAME TO people_old;
SELECT scd2_enable('people', layout => 'split', omit => 'system_time_start, system_time_end');
SELECT * FROM scd2_import('people', 'people_old', 'periods');
COMMIT;
SQL
assert_same_answers people
assert_sql "SELECT scd2_import('people', 'people_old')" '(0,0,5,0)'

sql "INSERT INTO people (id, city) VALUES (6, 'Bonn')"
sql "ALTER TABLE people DROP COLUMN system_time_start, DROP COLUMN system_time_end"
sql "UPDATE people SET city = 'Linz' WHERE id = 2"
assert_sql "SELECT string_agg(city, ' ' ORDER BY _scd2_start) FROM people_history WHERE id = 2" \
	'Graz Linz'
