-- One subscription, from its trial to its end.
SET timezone = 'UTC';
SET datestyle = 'ISO';

CREATE TABLE subscriptions (id int PRIMARY KEY, plan text, status text, mrr int);
SELECT scd2_enable('subscriptions');
SELECT tbl, archive, layout, mode, key, prefix, beginning FROM scd2_tables;

BEGIN;
SELECT FROM scd2_set_time('2026-01-04 09:12');
INSERT INTO subscriptions VALUES (417, 'starter', 'trialing', 0);
SELECT FROM scd2_set_time('2026-01-18 11:40');
UPDATE subscriptions SET status = 'active', mrr = 149;
SELECT FROM scd2_set_time('2026-03-02 16:05');
UPDATE subscriptions SET plan = 'business', mrr = 900;
COMMIT;

SELECT plan, status, mrr, _scd2_start, _scd2_end, _scd2_active
FROM subscriptions ORDER BY _scd2_start;
SELECT * FROM subscriptions_current;
SELECT count(*) FROM subscriptions_history;

SELECT at, (SELECT mrr FROM subscriptions_as_of(at)) AS whole,
	(SELECT mrr FROM subscriptions_as_of(at, 417)) AS by_key
FROM unnest('{-infinity, 2026-01-04 09:11:59.999999, 2026-03-01,
	2026-03-02 16:04:59.999999, 2026-03-02 16:05, infinity, NULL}'::timestamptz[]) at;

BEGIN;
SELECT FROM scd2_set_time('2026-04-01');
DELETE FROM subscriptions;
COMMIT;
SELECT count(*), count(*) FILTER (WHERE _scd2_active) AS active FROM subscriptions;
SELECT mrr FROM subscriptions_as_of('2026-03-31', 417);
SELECT mrr FROM subscriptions_as_of('2026-04-01', 417);

-- Queries written for Fivetran run on the table itself, under its names.
SELECT scd2_enable('subscriptions', prefix => '_fivetran');
BEGIN;
SELECT FROM scd2_set_time('2026-02-01');
INSERT INTO subscriptions VALUES (418, 'business', 'active', 900);
SELECT FROM scd2_set_time('2026-05-10');
UPDATE subscriptions SET plan = 'starter', mrr = 149;
COMMIT;

SELECT id, mrr FROM subscriptions WHERE _fivetran_active;
SELECT id, mrr FROM subscriptions
WHERE _fivetran_start <= '2026-02-15' AND '2026-02-15' < _fivetran_end ORDER BY id;

SELECT to_char(_fivetran_start, 'YYYY-MM') AS month, sum(was - mrr) AS lost
FROM (SELECT *, lag(mrr) OVER (PARTITION BY id ORDER BY _fivetran_start) AS was
	FROM subscriptions) s
WHERE was > mrr GROUP BY 1;

SELECT o.id, o.placed, s.plan
FROM (VALUES (417, timestamptz '2026-02-10'), (417, '2026-03-10'), (418, '2026-06-01'))
	o (id, placed)
JOIN subscriptions s
	ON s.id = o.id AND s._fivetran_start <= o.placed AND o.placed < s._fivetran_end
ORDER BY 1, 2;

DROP TABLE subscriptions CASCADE;
