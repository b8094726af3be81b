\pset footer off
\set ECHO all
--
-- 1. Put an ordinary table in history mode.
--
CREATE EXTENSION scd2;
CREATE TABLE subscriptions (id int PRIMARY KEY, plan text, status text, mrr int);
SELECT scd2_enable('subscriptions');
--
-- 2. Write to it as always.  scd2_set_time is only here to date the story:
--    without it, a change is dated by its transaction.
--
DO $$ BEGIN
  PERFORM scd2_set_time('2026-01-04 09:12');
  INSERT INTO subscriptions (id, plan, status, mrr) VALUES
    (417, 'starter', 'trialing', 0),
    (418, 'business', 'active', 900),
    (419, 'starter', 'active', 149);
  PERFORM scd2_set_time('2026-01-18 11:40');
  UPDATE subscriptions SET status = 'active', mrr = 149 WHERE id = 417;
  PERFORM scd2_set_time('2026-02-10 08:00');
  UPDATE subscriptions SET plan = 'starter', mrr = 149 WHERE id = 418;
  PERFORM scd2_set_time('2026-03-02 16:05');
  UPDATE subscriptions SET plan = 'business', mrr = 900 WHERE id = 417;
  PERFORM scd2_set_time('2026-03-20 14:30');
  DELETE FROM subscriptions WHERE id = 419;
END $$;
--
-- 3. Nothing was overwritten: each version is a row, with the time it was true.
--
SELECT plan, status, mrr, _scd2_start, _scd2_end, _scd2_active
  FROM subscriptions WHERE id = 417 ORDER BY _scd2_start;
--
-- 4. The table as it is now, and as it was on 1 March.
--
SELECT * FROM subscriptions_current ORDER BY id;
SELECT id, plan, status, mrr FROM subscriptions_as_of('2026-03-01') ORDER BY id;
--
-- 5. A point-in-time join: the plan that each order was placed under.
--
CREATE TABLE orders (id int, subscription int, placed_at timestamptz);
INSERT INTO orders VALUES
  (1, 417, '2026-01-10'), (2, 417, '2026-02-15'), (3, 417, '2026-03-15');
SELECT o.id AS "order", o.placed_at::date, s.plan, s.status
  FROM orders o, subscriptions_as_of(o.placed_at, o.subscription) s
 ORDER BY o.id;
--
-- 6. Revenue lost each month, to downgrades and cancellations.
--
SELECT to_char(changed_at, 'YYYY-MM') AS month,
       sum((old_row).mrr - coalesce((new_row).mrr, 0)) AS lost_mrr
  FROM transitions(NULL::subscriptions)
 WHERE (old_row).mrr > coalesce((new_row).mrr, 0)
 GROUP BY month ORDER BY month;
--
-- 7. Any report can read the past, unchanged.
--
CREATE VIEW revenue AS SELECT plan, sum(mrr) FROM subscriptions_current GROUP BY plan;
SELECT scd2_travel('2026-03-01');
SELECT * FROM revenue ORDER BY plan;
SELECT scd2_travel(NULL);
SELECT * FROM revenue ORDER BY plan;
--
-- 8. That table is inline, which suits one that analysts own.  For an application's
--    tables use a destination: they stay as they are, and history goes elsewhere.
--
CREATE SCHEMA app;
CREATE TABLE app.customers (id int PRIMARY KEY, city text);
INSERT INTO app.customers VALUES (1, 'Lyon');
SELECT * FROM scd2_enable_schema('app', destination => 'history');
UPDATE app.customers SET city = 'Nice';
SELECT * FROM app.customers;
SELECT id, city, _scd2_active FROM history.customers ORDER BY _scd2_start;
