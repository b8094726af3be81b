# History adds no dependency between serializable transactions.

setup
{
	SET client_min_messages = error;
	CREATE TABLE a (id int PRIMARY KEY, v text);
	CREATE TABLE b (id int PRIMARY KEY, v text);
	INSERT INTO a VALUES (1, 'old'), (2, 'old');
	INSERT INTO b VALUES (1, 'old'), (2, 'old');
	DO $$BEGIN
		PERFORM scd2_enable('a', start => '2000-01-01'),
			scd2_enable('b', start => '2000-01-01', layout => 'split');
	END$$;

	-- Each key's values, with each boundary's rank among all boundaries.
	CREATE FUNCTION story() RETURNS TABLE (key text, versions text)
	LANGUAGE sql AS $$
		WITH versions (key, v, since, until) AS (
			SELECT 'a' || id, v::text, _scd2_start, _scd2_end FROM a_history UNION ALL
			SELECT 'b' || id, v::text, _scd2_start, _scd2_end FROM b_history),
		times AS (
			SELECT at, rank() OVER (ORDER BY at) - 1 AS rank
			FROM (SELECT since FROM versions UNION SELECT until FROM versions) t (at)
			WHERE at < '9999-01-01')
		SELECT key, string_agg(format('%s [%s,%s)', v, s.rank, u.rank), ' ' ORDER BY since)
		FROM versions JOIN times s ON s.at = since LEFT JOIN times u ON u.at = until
		GROUP BY key
		UNION ALL SELECT problem, detail FROM scd2_check()
		ORDER BY 1
	$$;

	CREATE TABLE plain (id int);

	-- Its one page has room for one more row version, but not for two.
	CREATE TABLE wide (id int PRIMARY KEY, v text, pad text);
	DO $$BEGIN PERFORM scd2_enable('wide', layout => 'split'); END$$;
	INSERT INTO wide SELECT g, 'old', repeat('x', 1800) FROM generate_series(1, 3) g;
}

teardown
{
	DROP TABLE IF EXISTS a, b, wide CASCADE;
	DROP FUNCTION story;
	DROP TABLE plain;
}

session one
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; SET enable_seqscan = off; }
step update1 { UPDATE a SET v = 'one' WHERE id = 1; }
step again1 { UPDATE a SET v = 'again' WHERE id = 1; SET LOCAL scd2.stamp = 'commit'; }
step truncate1 { TRUNCATE ONLY a; INSERT INTO plain VALUES (1); }
step read1 { SELECT count(*) FROM plain; }
step wide1 { UPDATE wide SET v = 'one' WHERE id = 1; SET LOCAL scd2.stamp = 'commit'; }
step commit1 { COMMIT; }

session two
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; SET enable_seqscan = off; }
step update2 { UPDATE a SET v = 'two' WHERE id = 2; }
step insert2 { INSERT INTO a VALUES (4, 'two'); }
step again2 { UPDATE a SET v = 'again' WHERE id = 2; SET LOCAL scd2.stamp = 'commit'; }
step read2 { SELECT count(*) FROM plain; }
step copy2 { INSERT INTO plain SELECT id FROM wide WHERE id = 2; }
step commit2 { COMMIT; }

session reader
step story { SELECT * FROM story(); }
step restamped
{
	SELECT w.v, w._scd2_start = a._scd2_end AS meets, count(p.id) AS copied
	FROM wide_history w JOIN wide_scd2_archive a USING (id), plain p
	WHERE w._scd2_active GROUP BY 1, 2;
}

# Each looks in the archive where the other writes.
permutation update1 update2 again1 again2 commit1 commit2 story

# Closing every row is not a read of the table.
permutation read2 truncate1 commit1 insert2 commit2 story

# Restamping does not conflict with a reader of the next key.
permutation read1 wide1 copy2 commit2 commit1 restamped
