-- The catalog work of a write grows no faster than the partitions it touches.

SET client_min_messages = error;
CREATE SCHEMA write_partitions;
SET search_path = write_partitions, public;

CREATE FUNCTION catalog_rows_read() RETURNS numeric
	RETURN (SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
		WHERE relnamespace = 'pg_catalog'::regnamespace);

-- For each partition, after the archive has been analyzed.
CREATE FUNCTION work(partitions int, statement text) RETURNS numeric
LANGUAGE plpgsql AS $$
DECLARE
	before numeric;
	after numeric;
BEGIN
	CREATE TABLE p (id int PRIMARY KEY, v int) PARTITION BY LIST (id);
	FOR i IN 1..partitions LOOP
		EXECUTE format('CREATE TABLE p%s PARTITION OF p FOR VALUES IN (%1$s)', i);
	END LOOP;
	INSERT INTO p SELECT g, 0 FROM generate_series(1, partitions) g;
	PERFORM scd2_enable('p', start => '2020-01-01');
	UPDATE p SET v = 1;
	ANALYZE p_scd2_archive;

	-- What the function reads to count is counted twice, and taken off.
	before := catalog_rows_read();
	before := 2 * catalog_rows_read() - before;
	EXECUTE statement;
	after := catalog_rows_read();
	DROP TABLE p CASCADE;
	RETURN (after - before) / partitions;
END $$;

SELECT statement, work(120, statement) < 1.3 * work(30, statement) AS linear
FROM unnest(ARRAY['UPDATE p SET v = 2', 'TRUNCATE p',
	$$SELECT scd2_restore('p', '2021-01-01')$$]) statement;

DROP SCHEMA write_partitions CASCADE;
