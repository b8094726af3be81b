-- Queries under travel, against the same queries on copies made at the time.
SET client_min_messages = error;
SET TimeZone = 'UTC';
SET jit = off;
SET max_parallel_workers_per_gather = 0;
CREATE ROLE regress_oracle_reader;
CREATE SCHEMA app;
GRANT USAGE ON SCHEMA app TO PUBLIC;
SET search_path = app, public;
SELECT setseed(0.25);

-- A table of each kind: inline, split, partitioned, keyless, and two sources.
CREATE DOMAIN price AS numeric(8, 2) NOT NULL CHECK (VALUE > 0);
CREATE TABLE regions (id int PRIMARY KEY, name text COLLATE "C", open bool);
CREATE TABLE customers (gone int, id int PRIMARY KEY, region int, plan text, tags text[]);
ALTER TABLE customers DROP gone;
CREATE TABLE orders (id int, year int, customer int, product int, amount int,
                     doubled int GENERATED ALWAYS AS (amount * 2) STORED,
                     PRIMARY KEY (id, year)) PARTITION BY LIST (year);
CREATE TABLE orders_1 (amount int, product int, customer int, year int NOT NULL, id int NOT NULL,
                       doubled int GENERATED ALWAYS AS (amount * 2) STORED);
ALTER TABLE orders ATTACH PARTITION orders_1 FOR VALUES IN (1);
CREATE TABLE orders_rest PARTITION OF orders DEFAULT PARTITION BY HASH (id);
CREATE TABLE orders_even PARTITION OF orders_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE orders_odd PARTITION OF orders_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE notes (customer int, note text);
CREATE TABLE products (id int PRIMARY KEY, gone int, "Name" varchar(20), price price);
ALTER TABLE products DROP gone;
CREATE TABLE stock (product int PRIMARY KEY, count int) PARTITION BY RANGE (product);
CREATE TABLE stock_low PARTITION OF stock FOR VALUES FROM (MINVALUE) TO (8);
CREATE TABLE stock_high PARTITION OF stock DEFAULT;

SELECT scd2_enable('regions', deleted_column => true, actor => true),
    scd2_enable('customers', layout => 'split'), scd2_enable('orders', layout => 'split'),
    scd2_enable('notes'), scd2_enable('products', destination => 'app_history'),
    scd2_enable('stock', destination => 'app_history') \gset
GRANT SELECT ON ALL TABLES IN SCHEMA app, app_history TO regress_oracle_reader;

-- Views, functions and policies, made alike in the first schema of the path.
CREATE PROCEDURE furnish() LANGUAGE plpgsql AS $$
BEGIN
    CREATE VIEW sales AS
    SELECT o.id, o.amount * p.price AS value, c.region
    FROM orders o JOIN products p ON p.id = o.product JOIN customers c ON c.id = o.customer;
    CREATE VIEW revenue AS
    SELECT r.name, sum(s.value) FROM ONLY regions r LEFT JOIN sales s ON s.region = r.id GROUP BY 1;
    CREATE VIEW barrier WITH (security_barrier) AS SELECT id, plan FROM customers WHERE region < 4;
    CREATE FUNCTION inlined(c int) RETURNS SETOF int STABLE LANGUAGE sql
        AS 'SELECT amount FROM orders WHERE customer = c';
    CREATE FUNCTION nested(r int) RETURNS SETOF int STABLE
        BEGIN ATOMIC SELECT a FROM customers c, inlined(c.id) a WHERE region = r; END;
    CREATE FUNCTION scalar(p int) RETURNS numeric STABLE PARALLEL SAFE
        RETURN (SELECT price FROM products WHERE id = p);
    CREATE FUNCTION cached(c int) RETURNS text STABLE PARALLEL SAFE LANGUAGE plpgsql
        SET search_path FROM CURRENT
        AS 'BEGIN RETURN (SELECT plan FROM customers WHERE id = c); END';
    CREATE FUNCTION by_cursor() RETURNS SETOF text LANGUAGE plpgsql AS '
        DECLARE r record;
        BEGIN FOR r IN SELECT name FROM regions LOOP RETURN NEXT r.name; END LOOP; END';

    ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
    CREATE POLICY p ON customers USING (EXISTS (SELECT FROM ONLY regions r WHERE r.id = region AND open));
    ALTER TABLE products ENABLE ROW LEVEL SECURITY;
    CREATE POLICY p ON products USING ((to_jsonb(products) ->> 'price')::numeric > 30);
    ALTER TABLE regions ENABLE ROW LEVEL SECURITY;
    CREATE POLICY p ON regions USING (id <> 2 AND _scd2_active);
    GRANT SELECT ON sales, revenue, barrier TO PUBLIC;
END $$;
CALL furnish();

CREATE FUNCTION pick(n int) RETURNS int RETURN 1 + floor(random() * n);
CREATE FUNCTION day(n int) RETURNS timestamptz RETURN timestamptz '2025-01-01' + n * interval '24 hours';

-- Each day, change everything at random, and copy it to the schema app_<day>.
DO $$
DECLARE
    name text;
BEGIN
    FOR n IN 1..5 LOOP
        PERFORM scd2_set_time(day(n));
        INSERT INTO regions SELECT i, 'r' || pick(4), pick(4) > 1 FROM generate_series(1, 6) i WHERE pick(2) = 1
        ON CONFLICT (id) DO UPDATE SET name = excluded.name, open = excluded.open;
        INSERT INTO customers SELECT i, nullif(pick(7), 7), 'p' || pick(3), ARRAY['t' || pick(3)]
        FROM generate_series(1, 40) i WHERE pick(2) = 1
        ON CONFLICT (id) DO UPDATE SET region = excluded.region, plan = excluded.plan;
        INSERT INTO products SELECT i, 'n' || pick(9), pick(99) FROM generate_series(1, 15) i WHERE pick(3) > 1
        ON CONFLICT (id) DO UPDATE SET price = excluded.price;
        INSERT INTO stock SELECT i, pick(9) FROM generate_series(1, 15) i WHERE pick(2) = 1
        ON CONFLICT (product) DO UPDATE SET count = excluded.count;
        UPDATE orders SET year = pick(3), amount = pick(9) WHERE pick(3) = 1;
        INSERT INTO orders SELECT n * 100 + i, pick(3), pick(40), pick(15), pick(9) FROM generate_series(1, 60) i;
        UPDATE notes SET note = 'n' || pick(2) WHERE pick(3) = 1;
        INSERT INTO notes SELECT pick(5), 'n' || pick(2) FROM generate_series(1, 8);
        FOREACH name IN ARRAY '{regions,customers,products,stock,orders,notes}'::text[] LOOP
            EXECUTE format('DELETE FROM %I WHERE pick(8) = 1', name);
        END LOOP;
        COMMIT;

        EXECUTE format('CREATE SCHEMA app_%s; GRANT USAGE ON SCHEMA app_%1$s TO PUBLIC', n);
        FOR name IN SELECT relname FROM pg_class WHERE relnamespace = 'app'::regnamespace
                    AND relkind IN ('r', 'p') AND relname !~ '_archive$' LOOP
            EXECUTE format('CREATE TABLE app_%s.%I AS SELECT * FROM %s app.%2$I', n, name,
                           CASE WHEN name IN ('regions', 'notes') THEN 'ONLY' END);
            EXECUTE format('GRANT SELECT ON app_%s.%I TO PUBLIC', n, name);
        END LOOP;
        EXECUTE format('SET LOCAL search_path = app_%s; ALTER TABLE customers ADD PRIMARY KEY (id)', n);
        CALL app.furnish();
        CREATE VIEW regions_current WITH (security_invoker) AS SELECT id, name, open FROM regions;
        CREATE VIEW customers_current WITH (security_invoker) AS SELECT id, region, plan, tags FROM customers;
        GRANT SELECT ON regions_current, customers_current TO PUBLIC;
        COMMIT;
    END LOOP;
END $$;
ANALYZE regions, customers, orders, products, app_history.products;

CREATE TEMP TABLE queries (query text);
GRANT SELECT ON queries TO PUBLIC;
COPY queries FROM STDIN;
TABLE regions
SELECT * FROM ONLY regions
TABLE customers
TABLE orders
TABLE orders_1
TABLE orders_rest
SELECT * FROM ONLY orders_odd
TABLE notes
TABLE products
TABLE stock
TABLE stock_low
TABLE stock_high
SELECT id, name FROM regions WHERE _scd2_active AND _scd2_end = '9999-12-31' AND NOT _scd2_deleted
SELECT count(*) FROM customers
SELECT p, p.price::text, pg_typeof(p.price)::oid FROM products p
SELECT to_jsonb(c) - '_scd2_synced' FROM customers c
SELECT * FROM customers c (a, b) WHERE a IN (7, 8, 9)
SELECT * FROM orders WHERE year = 1 AND doubled > 8
SELECT c.id, r.name FROM customers c JOIN regions r ON r.id = c.region
SELECT c.id, r.name, r._scd2_active, r._scd2_end FROM customers c LEFT JOIN regions r ON r.id = c.region
SELECT c.id FROM customers c LEFT JOIN regions r ON r.id = c.region
SELECT p, s.count FROM products p FULL JOIN stock s ON s.product = p.id
SELECT product, count, amount FROM stock RIGHT JOIN orders USING (product)
SELECT a.id AS a, b.id FROM customers a JOIN customers b ON a.plan = b.plan AND a.id < b.id
SELECT region, plan, count(*) FROM customers GROUP BY ROLLUP (1, 2) HAVING count(*) > 1
SELECT c.id, c.plan, sum(amount) FROM customers c JOIN orders o ON o.customer = c.id GROUP BY c.id
SELECT min(id), max(id) FROM customers
SELECT DISTINCT ON (customer) customer, id FROM orders ORDER BY customer, amount DESC, id
SELECT id, sum(amount) OVER (PARTITION BY customer ORDER BY id) FROM orders
SELECT id FROM products ORDER BY id DESC LIMIT 3
SELECT id, (SELECT count(*) FROM orders WHERE customer = c.id) FROM customers c
SELECT id FROM customers c WHERE NOT EXISTS (SELECT FROM orders WHERE customer = c.id AND amount > 7)
SELECT id FROM orders WHERE product IN (SELECT product FROM stock WHERE count > 4)
SELECT id FROM orders WHERE product NOT IN (SELECT id FROM products)
SELECT c.id, o.amount FROM customers c, LATERAL (SELECT amount FROM orders WHERE customer = c.id ORDER BY id LIMIT 2) o
SELECT id, tag FROM customers, unnest(tags) tag
SELECT * FROM unnest(ARRAY(SELECT note FROM notes))
WITH big AS MATERIALIZED (SELECT * FROM orders WHERE amount > 5) SELECT a.id FROM big a JOIN big b USING (customer)
WITH RECURSIVE up (id) AS (SELECT max(id) FROM customers UNION SELECT c.region FROM up JOIN customers c USING (id)) TABLE up
SELECT id FROM regions UNION ALL SELECT id FROM products UNION ALL SELECT customer FROM notes
SELECT id FROM customers EXCEPT SELECT customer FROM orders WHERE amount > 6
TABLE revenue
SELECT * FROM sales WHERE region = 1 OR value > 300
TABLE barrier
TABLE regions_current
SELECT * FROM customers_current c JOIN regions_current r ON r.id = c.region
SELECT id, a FROM customers, inlined(id) a
SELECT * FROM generate_series(1, 6) r, nested(r => r)
SELECT id, inlined(id) FROM customers
SELECT sum(a), max(n) FROM nested(1) WITH ORDINALITY x (a, n)
SELECT id, scalar(product), cached(customer) FROM orders
SELECT * FROM by_cursor()
\.

-- Only the time of the last write differs between a version and its copy.
CREATE FUNCTION as_one_value(query text) RETURNS text RETURN format(
    $$SELECT array_agg(r ORDER BY r) FROM (SELECT to_jsonb(q) - '_scd2_synced' FROM (%s) q) x (r)$$, query);

-- The queries that ever differ from a copy's, or that prove nothing by being
-- the same on every day.  Each is prepared once, and run on a boundary and a
-- microsecond before the next.
CREATE FUNCTION failures() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    q text;
    at timestamptz;
    expected jsonb[];
    actual jsonb[];
    answers text[];
BEGIN
    FOR q IN TABLE queries LOOP
        answers := '{}';
        EXECUTE 'PREPARE q AS ' || as_one_value(q);
        FOR n IN 1..5 LOOP
            EXECUTE format('SET LOCAL search_path = app_%s', n);
            EXECUTE app.as_one_value(q) INTO expected;
            SET LOCAL search_path = app, public;
            answers := answers || expected::text;

            FOREACH at IN ARRAY ARRAY[day(n), day(n + 1) - interval '1 us'] LOOP
                PERFORM scd2_travel(at);
                EXECUTE 'EXECUTE q' INTO actual;
                IF actual IS DISTINCT FROM expected THEN
                    RETURN NEXT format('differs at %s: %s', at, q);
                END IF;
            END LOOP;
            PERFORM scd2_travel(NULL);
        END LOOP;
        DEALLOCATE q;
        IF answers[1] = ALL (answers) IS NOT FALSE THEN
            RETURN NEXT 'never changes: ' || q;
        END IF;
    END LOOP;
END $$;

SELECT failures();

-- Under row security.
GRANT SET ON PARAMETER scd2.as_of TO regress_oracle_reader;
SET ROLE regress_oracle_reader;
SELECT failures();
RESET ROLE;

-- By index, and then in parallel.
SET enable_seqscan = off;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SELECT failures();
RESET enable_seqscan;
RESET enable_hashjoin;
RESET enable_mergejoin;
DELETE FROM queries WHERE query !~ 'revenue|cached|FULL JOIN|stock_low';
SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT failures();

DROP SCHEMA app_1, app_2, app_3, app_4, app_5, app, app_history CASCADE;
DROP OWNED BY regress_oracle_reader;
DROP ROLE regress_oracle_reader;
