# shellcheck shell=bash
# What scd2_apply remembers, what scd2_correct replaced, and the Fivetran and dbt
# views survive a dump of one schema.
. test/lib/test.sh

cluster_create main
sql <<'SQL'
CREATE SCHEMA app;
CREATE TABLE app.people (id int PRIMARY KEY, city text, seen int);
SELECT scd2_enable('app.people', ignore => 'seen');
SELECT scd2_compat_view('app.people', 'fivetran'), scd2_compat_view('app.people', 'dbt');
CREATE TABLE app.feed (id int, city text, seen int, op text, at date);
INSERT INTO app.feed VALUES
    (1, NULL, NULL, 'delete', '2024-01-06'),
    (2, 'Graz', 1, 'insert', '2024-01-01'),
    (2, 'Graz', 5, 'update', '2024-01-05');
SELECT scd2_apply('app.people', 'app.feed', 'at', 'op');

CREATE TABLE app.posts (id int PRIMARY KEY, body text, likes int);
SELECT scd2_enable('app.posts');
CREATE TABLE app.likes AS
SELECT * FROM (VALUES (1, 5, 'u', date '2024-01-03'), (NULL, NULL, 't', '2024-01-05')) v (id, likes, op, at);
SELECT scd2_apply('app.posts', 'app.likes', 'at', 'op', partial => true);
SELECT scd2_correct('app.posts', '{"id": 1}', '{"likes": 6}');
CREATE DATABASE restored;
SQL

pg_dump -n app -Fc -f "$SCRATCH/app.dump"
export PGDATABASE=restored
sql 'CREATE EXTENSION scd2'
pg_restore --exit-on-error -j 2 -d restored "$SCRATCH/app.dump"
pg_restore --exit-on-error --clean --if-exists -d restored "$SCRATCH/app.dump"

sql <<'SQL'
INSERT INTO app.feed VALUES
    (1, 'Lyon', 1, 'insert', '2024-01-01'),
    (2, 'Wels', 3, 'update', '2024-01-03');
DELETE FROM app.feed WHERE at > '2024-01-03';
SELECT scd2_apply('app.people', 'app.feed', 'at', 'op');
ALTER TABLE app.people ADD COLUMN zip int DEFAULT 0;
SQL
assert_sql "SELECT string_agg(concat_ws(' ', city, seen, zip, extract(day FROM dbt_valid_from),
                                        extract(day FROM dbt_valid_to)),
                              ', ' ORDER BY id, dbt_valid_from)
            FROM app.people_dbt" 'Lyon 1 0 1 6, Graz 1 0 1 3, Wels 3 0 3 5, Graz 5 0 5'
assert_sql 'SELECT count(zip) FROM app.people_fivetran' 4

# The late post's body reaches the partial change, and the truncate its neighbour.
sql "CREATE VIEW app.late (id, body, likes, at) AS
     VALUES (1, 'a', 0, date '2024-01-01'), (2, 'b', 0, '2024-01-01');
     SELECT scd2_apply('app.posts', 'app.late', 'at')"
assert_sql "SELECT string_agg(concat_ws(' ', body, likes, extract(day FROM _scd2_end)), ', '
                              ORDER BY id, _scd2_start) FROM app.posts" 'a 0 3, a 6 5, b 0 5'
assert_sql "SELECT version ->> 'likes' FROM app.posts_scd2_replaced" 5
assert_sql 'SELECT count(*) FROM scd2_check()' 0

sql 'DROP TABLE app.people CASCADE'
assert_sql "SELECT to_regclass('app.people_scd2_feed') IS NULL" t
