-- A table whose history has skewed churn: a few keys change often, most seldom.
-- Its rows are wide and its block ranges short, so that few make many ranges.

CREATE TABLE t (id int PRIMARY KEY, n int, pad text);
INSERT INTO t SELECT g, 0, repeat('x', 200 + g % 7 * 40) FROM generate_series(1, 600) g;
UPDATE t SET pad = (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 200) g)
WHERE id = 500;
SELECT FROM scd2_enable('t', start => '2020-01-01');
ALTER TABLE t_scd2_archive SET (autovacuum_enabled = off);
ALTER INDEX t_scd2_archive__scd2_end_idx SET (pages_per_range = 4, autosummarize = off);
REINDEX INDEX t_scd2_archive__scd2_end_idx;

-- Make a version of some keys in each of these hours.
CREATE PROCEDURE churn(first int, last int) LANGUAGE plpgsql AS $$
BEGIN
	PERFORM setseed(first / 1e6);
	FOR hour IN first..last LOOP
		PERFORM scd2_set_time(timestamptz '2020-01-01' + hour * interval '1 hour');
		UPDATE t SET n = n + 1 WHERE id = ANY (ARRAY(
			SELECT 1 + floor(600 * random() ^ 4)::int FROM generate_series(1, 30)));
		COMMIT;
	END LOOP;
END $$;
CALL churn(1, 1000);

CREATE FUNCTION instants() RETURNS SETOF timestamptz LANGUAGE sql
	AS $$SELECT generate_series(timestamptz '2020-01-03', '2020-02-05', '8 days')$$;

-- Every closed version, and the state at each instant as BRIN finds it.
CREATE FUNCTION answers() RETURNS text LANGUAGE sql STABLE AS $$
	SELECT (SELECT (count(*), sum(hash_record(a))) FROM t_scd2_archive a)::text ||
		string_agg((SELECT (count(*), sum(hash_record(a))) FROM t_scd2_archive a
			WHERE _scd2_start <= at AND _scd2_end > at)::text, '' ORDER BY at)
	FROM instants() at
$$ SET enable_seqscan = off SET enable_indexscan = off SET jit = off;

-- The most pages that as_of reads at one of them, for each that its result fills.
CREATE FUNCTION overread(OUT most numeric) LANGUAGE plpgsql AS $$
DECLARE
	at timestamptz;
	plan json;
BEGIN
	FOR at IN SELECT instants() LOOP
		EXECUTE format('EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON)
			SELECT sum(n) FROM as_of(NULL::t, %L)', at) INTO plan;
		most := greatest(most, ((plan #>> '{0,Plan,Shared Hit Blocks}')::int +
			(plan #>> '{0,Plan,Shared Read Blocks}')::int) /
			(SELECT sum(pg_column_size(v) + 8) / 8192.0 FROM as_of(NULL::t, at) v));
	END LOOP;
END $$;
VACUUM FULL t;
VACUUM ANALYZE t, t_scd2_archive;
