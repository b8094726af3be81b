# The instant moves inside, before and after subtransactions.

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

session older
step rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step first { UPDATE b SET v = 'first' WHERE id = 1; }
step second { UPDATE b SET v = 'second' WHERE id = 2; }
step again { UPDATE b SET v = 'again' WHERE id = 1; }
step collide { UPDATE a SET v = 'older' WHERE id = 1; }
step savepoint { SAVEPOINT s; }
step release { RELEASE s; }
step undo { ROLLBACK TO s; }
step blocks
{
	DO $$BEGIN
		FOR i IN 1..100 LOOP
			BEGIN
				UPDATE b SET v = 'pass ' || i WHERE id = 2;
				UPDATE a SET v = 'pass ' || i WHERE id = 1;
				PERFORM 1 / (i % 2);
			EXCEPTION WHEN division_by_zero THEN
			END;
		END LOOP;
	END$$;
}
step commit { COMMIT; }

session younger
step y_update { UPDATE a SET v = 'younger' WHERE id = 1; }

session reader
step story { SELECT * FROM story(); }

# A move that is released stays.
permutation rc y_update first savepoint second collide release commit story
permutation rr y_update first savepoint second collide release commit story
permutation ser y_update first savepoint second collide release commit story

# One that is rolled back is forgotten.
permutation rc y_update first savepoint collide again undo second commit story
permutation rr y_update first savepoint collide again undo second commit story
permutation ser y_update first savepoint collide again undo second commit story

# It can be made a second time.
permutation rc y_update savepoint first collide undo second collide commit story
permutation rr y_update savepoint first collide undo second collide commit story
permutation ser y_update savepoint first collide undo second collide commit story

# A rollback does not undo an earlier move.
permutation rc y_update first collide savepoint again second undo commit story
permutation rr y_update first collide savepoint again second undo commit story
permutation ser y_update first collide savepoint again second undo commit story

# Exception blocks, every other one failing.
permutation rc y_update first blocks commit story
permutation rr y_update first blocks commit story
permutation ser y_update first blocks commit story
