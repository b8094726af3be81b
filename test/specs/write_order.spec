# An older transaction writes a key after a younger one has.
#
# It must succeed wherever it would on a plain table, and all that it wrote, in
# every table, must take one instant that follows the younger one's.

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
}

teardown
{
	DROP TABLE IF EXISTS a, b CASCADE;
	DROP FUNCTION story;
}

# A sequential scan would fail serializable transactions on a plain table too.
session older
setup { SET enable_seqscan = off; }
step rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step early { UPDATE b SET v = 'older' WHERE id = 1; DELETE FROM b WHERE id = 2; INSERT INTO b VALUES (3, 'older'); }
step update { UPDATE a SET v = 'older' WHERE id = 1; }
step delete { DELETE FROM a WHERE id = 1; }
step insert { INSERT INTO a VALUES (1, 'older'); }
step upsert { INSERT INTO a VALUES (1, 'older') ON CONFLICT (id) DO UPDATE SET v = excluded.v; }
step rekey { UPDATE a SET id = 1 WHERE id = 2; }
step undo { UPDATE a SET v = 'younger' WHERE id = 1; }
step truncate { TRUNCATE ONLY a; }
step at_commit { SET LOCAL scd2.stamp = 'commit'; }
step commit { COMMIT; }

session younger
setup { SET default_transaction_isolation = serializable; SET enable_seqscan = off; }
step y_begin { BEGIN; }
step y_update { UPDATE a SET v = 'younger' WHERE id = 1; }
step y_delete { DELETE FROM a WHERE id = 1; }
step y_commit { COMMIT; }

session reader
step story { SELECT * FROM story(); }

# Before the older one has a snapshot, no level objects.
permutation rc y_update early update commit story
permutation rr y_update early update commit story
permutation ser y_update early update commit story
permutation rc y_update early delete commit story
permutation rr y_update early delete commit story
permutation ser y_update early delete commit story
permutation rc y_update early upsert commit story
permutation rr y_update early upsert commit story
permutation ser y_update early upsert commit story

# After it has, the higher levels fail as they do on a plain table.
permutation rc early y_update update commit story
permutation rr early y_update update commit story
permutation ser early y_update update commit story

# It waits for the row.
permutation rc early y_begin y_update update y_commit commit story
permutation rc early y_begin y_update upsert y_commit commit story

# A key that was deleted, out of sight of the snapshot, comes back after a gap.
permutation rc early y_delete insert commit story
permutation rr early y_delete insert commit story
permutation ser early y_delete insert commit story
permutation rc early y_begin y_delete insert y_commit commit story
permutation rr early y_begin y_delete insert y_commit commit story
permutation ser early y_begin y_delete insert y_commit commit story
permutation rc early y_delete rekey commit story
permutation rr early y_delete rekey commit story
permutation ser early y_delete rekey commit story

# TRUNCATE closes a version that its snapshot cannot see.
permutation rc early y_update truncate commit story
permutation rr early y_update truncate commit story
permutation ser early y_update truncate commit story

# A change that is undone leaves nothing.
permutation rc y_update update undo commit story

# With no key in common they stand in order of start, or of commit on request.
permutation rc early y_update commit story
permutation rr early y_update commit story
permutation ser early y_update commit story
permutation rc early y_update at_commit commit story
permutation rr early y_update at_commit commit story
permutation ser early y_update at_commit commit story
