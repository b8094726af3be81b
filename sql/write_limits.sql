-- A row is refused if it could not be archived, and otherwise can be changed.

SET client_min_messages = error;
CREATE SCHEMA write_limits;
SET search_path = write_limits, public;

-- Text that does not compress.
CREATE FUNCTION noise(length int) RETURNS text
	RETURN left((SELECT string_agg(md5(g::text), '') FROM generate_series(1, 500) g), length);

CREATE PROCEDURE make_wide(columns int) LANGUAGE plpgsql AS $$
BEGIN
	DROP TABLE IF EXISTS wide CASCADE;
	EXECUTE format('CREATE TABLE wide (id bigint PRIMARY KEY, %s)',
		(SELECT string_agg(format('c%s float8 DEFAULT 0', g), ', ')
		 FROM generate_series(1, columns) g));
END $$;

-- The rows that a table has count when it is enabled, and when it gains columns.
CALL make_wide(1015);
INSERT INTO wide VALUES (1);
SELECT scd2_enable('wide');
\set VERBOSITY terse
CALL make_wide(1012);
INSERT INTO wide VALUES (1);
SELECT scd2_enable('wide');
UPDATE wide SET c1 = 1;
ALTER TABLE wide ADD more float8 DEFAULT 0;
SELECT scd2_enable('wide', actor => true);
DELETE FROM wide;
SELECT count(*) FROM wide;

-- Only the archive has the bitmap of NULLs that an omitted column needs.
CALL make_wide(1005);
SELECT scd2_enable('wide', omit => 'c1');
INSERT INTO wide VALUES (1);

-- Keys of every length up to the table's own limit.
CREATE TABLE long (id text PRIMARY KEY, v int);
INSERT INTO long VALUES (noise(2692));
SELECT scd2_enable('long');
DELETE FROM long;
SELECT scd2_enable('long');
CREATE FUNCTION try(length int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO long VALUES (noise(length), 1);
	RETURN 'accepted';
EXCEPTION WHEN program_limit_exceeded THEN
	RETURN 'refused';
END $$;
SELECT result, min(n), max(n)
FROM generate_series(2670, 2700) n, try(n) result GROUP BY 1 ORDER BY 1;
UPDATE long SET v = 2;
DELETE FROM long;
SELECT count(*) FROM long;

-- The archive follows SET STORAGE, but can always store a large value.
CREATE TABLE stored (id int PRIMARY KEY, a text, b text, c numeric);
ALTER TABLE stored ALTER a SET STORAGE PLAIN, ALTER c SET STORAGE PLAIN;
SELECT scd2_enable('stored');
CREATE VIEW storage AS
SELECT attname, attstorage, attcompression FROM pg_attribute
WHERE attrelid = 'stored_scd2_archive'::regclass AND attname IN ('a', 'b', 'c') ORDER BY 1;
TABLE storage;
ALTER TABLE stored ALTER a SET STORAGE EXTERNAL, ALTER b SET COMPRESSION pglz;
INSERT INTO stored VALUES (1, noise(12000), noise(12000));
ALTER TABLE stored ALTER b SET STORAGE PLAIN;
TABLE storage;
DELETE FROM stored;
SELECT length(a), length(b) FROM stored;

DROP SCHEMA write_limits CASCADE;
