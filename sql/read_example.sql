-- Every reader on a history small enough to check by eye.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';
SET client_min_messages = warning;
CREATE SCHEMA read_example;
SET search_path = read_example, public;

CREATE TABLE subscriptions (id int PRIMARY KEY, plan text, status text, mrr int);
SELECT scd2_enable('subscriptions');

BEGIN;
SELECT FROM scd2_set_time('2026-01-04 09:12');
INSERT INTO subscriptions VALUES (417, 'starter', 'trialing', 0);
SELECT FROM scd2_set_time('2026-01-18 11:40');
UPDATE subscriptions SET status = 'active', mrr = 149;
SELECT FROM scd2_set_time('2026-03-02 16:05');
UPDATE subscriptions SET plan = 'business', mrr = 900;
COMMIT;

-- A start is inclusive and an end exclusive.
SELECT at, typed.mrr, named.data -> 'mrr' AS by_name
FROM unnest(ARRAY['-infinity', '2026-01-04 09:11:59.999999', '2026-03-01',
                  '2026-03-02 16:04:59.999999', '2026-03-02 16:05',
                  scd2_end_of_day('2026-03-02'), '9999-12-31', 'infinity',
                  NULL]::timestamptz[]) WITH ORDINALITY AS t (at, n)
LEFT JOIN as_of(NULL::subscriptions, at) typed ON true
LEFT JOIN as_of('subscriptions', at) named ON true
ORDER BY n;

SELECT * FROM as_of('subscriptions', '2026-02-01');
SELECT * FROM current_view('subscriptions'::regclass);
SELECT id, plan, _scd2_active FROM current_view(NULL::subscriptions);

SELECT changed_at, operation, changed_columns, (old_row).mrr, (new_row).mrr, held_for
FROM transitions(NULL::subscriptions);

-- By name, held_for belongs to the column: "starter" outlived a version.
SELECT * FROM transitions('subscriptions');
SELECT * FROM transitions('subscriptions', 'plan', since => '2026-03-02 16:05');
SELECT * FROM transitions('subscriptions'::regclass, 'MRR', until => '2026-03-02 16:05');

SELECT mrr FROM scd2_between(NULL::subscriptions, '2026-01-18 11:40', '2026-03-02 16:05');
SELECT count(*) FROM scd2_between(NULL::subscriptions, '2026-02-01', '2026-02-01');
SELECT count(*) FROM scd2_between(NULL::subscriptions, '2026-02-02', '2026-02-01');
SELECT count(*) FROM scd2_between(NULL::subscriptions);
SELECT operation, changed_columns, (old_row).mrr, (new_row).mrr
FROM scd2_diff(NULL::subscriptions, '2026-01-05');
SELECT period_start, (version).mrr
FROM scd2_series(NULL::subscriptions, '2025-12-01', '2026-04-01', '1 month')
ORDER BY 1;

-- A key that comes back unchanged was deleted and inserted.
BEGIN;
SELECT FROM scd2_set_time('2026-04-01');
DELETE FROM subscriptions;
SELECT count(*) FROM current_view(NULL::subscriptions);
SELECT FROM scd2_set_time('2026-05-01');
INSERT INTO subscriptions VALUES (417, 'business', 'active', 900);
COMMIT;
SELECT changed_at, operation, held_for FROM transitions(NULL::subscriptions, '2026-03-03');
SELECT count(*) FROM scd2_diff(NULL::subscriptions, '2026-03-03', '2026-06-01');

-- A statement that writes the table still reads its past through a reader.
UPDATE subscriptions s SET mrr = old.mrr
FROM as_of(NULL::subscriptions, '2026-02-01') old WHERE old.id = s.id
RETURNING s.mrr;

-- NULL to a value to NULL is two transitions.  Omitted and ignored columns
-- differ between these versions, and are not reported.
CREATE TABLE people (
    id int PRIMARY KEY, note text, vip bool, home point, photo text,
    secret text, seen int);
ALTER TABLE people ALTER photo SET STORAGE EXTERNAL;
SELECT scd2_enable('people', omit => 'secret', ignore => 'seen');
BEGIN;
SELECT FROM scd2_set_time('2026-01-01');
INSERT INTO people VALUES (1, NULL, false, '(1,2)', repeat('x', 20000), 's', 1);
SELECT FROM scd2_set_time('2026-01-02');
UPDATE people SET note = 'a', seen = 2, photo = repeat('x', 20000);
SELECT FROM scd2_set_time('2026-01-04');
UPDATE people SET note = NULL, vip = true, home = '(3,4)', seen = 3;
COMMIT;
SELECT changed_at, old_value, new_value, held_for FROM transitions('people', 'note');
SELECT column_name, old_value, new_value FROM transitions('people', since => '2026-01-03');
SELECT changed_columns, (old_row).secret, (new_row).secret, (new_row).seen,
       length((new_row).photo)
FROM transitions(NULL::people);
SELECT changed_columns FROM scd2_diff(NULL::people, '2026-01-01');
SELECT * FROM transitions('people', 'secret');
SELECT * FROM transitions('people', 'seen');

-- Rows that were always there have no finite age.
CREATE TABLE "Odd ""name""" ("v" int PRIMARY KEY, "a b" text, time_1 int);
INSERT INTO "Odd ""name""" VALUES (1, 'x', 0);
SELECT scd2_enable('"Odd ""name"""', start => '-infinity', prefix => '_fivetran');
BEGIN;
SELECT FROM scd2_set_time('2026-01-01');
UPDATE "Odd ""name""" SET "a b" = 'y';
COMMIT;
SELECT changed_at, operation, changed_columns, held_for FROM transitions(NULL::"Odd ""name""");
SELECT * FROM transitions('"Odd ""name"""', 'a b', '2026-01-01');
SELECT "a b", _fivetran_end FROM as_of(NULL::"Odd ""name""", (SELECT timestamptz '-infinity'));

SET client_min_messages = error;
DROP SCHEMA read_example CASCADE;
