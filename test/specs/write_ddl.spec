# A table is changed by DDL in a transaction that must restamp it.

setup
{
	SET client_min_messages = error;
	CREATE TABLE a (id int PRIMARY KEY, v text);
	CREATE TABLE b (id int PRIMARY KEY, v text) PARTITION BY LIST (id);
	CREATE TABLE b1 PARTITION OF b FOR VALUES IN (1);
	CREATE TABLE b2 PARTITION OF b DEFAULT PARTITION BY LIST (id);
	CREATE TABLE b21 PARTITION OF b2 DEFAULT;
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
	DROP TABLE IF EXISTS a_scd2_archive, b1;
}

session older
setup { SET client_min_messages = error; }
step rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step write { UPDATE a SET v = 'older' WHERE id = 1; INSERT INTO a VALUES (3, 'older'); }
step more { UPDATE a SET v = 'more' WHERE id <= 2; }
step collide { UPDATE b1 SET v = 'older'; }
step add { ALTER TABLE a ADD w int DEFAULT 0; CREATE INDEX ON a (lower(v), _scd2_start); }
step retype { ALTER TABLE a ALTER v TYPE varchar(20); }
step volatile { ALTER TABLE a ADD w float8 DEFAULT random(); }
step cluster { CLUSTER a USING a_pkey; CLUSTER a_scd2_archive USING a_scd2_archive_pkey; }
step rename { ALTER TABLE a RENAME TO c; }
step rename_back { ALTER TABLE c RENAME TO a; }
step truncate { TRUNCATE ONLY a; INSERT INTO a VALUES (2, 'old'); }
step drop { DROP TABLE a CASCADE; }
step disable { SELECT FROM scd2_disable('a'); }
step enable { SELECT FROM scd2_enable('a'); }
step detach { ALTER TABLE b DETACH PARTITION b1; }
step empty { TRUNCATE ONLY a; }
step drop_leaf { DROP TABLE b21; }
step savepoint { SAVEPOINT s; }
step undo { ROLLBACK TO s; }
step at_commit { SET LOCAL scd2.stamp = 'commit'; }
step commit { COMMIT; }

session younger
step y_update { UPDATE b SET v = 'younger' WHERE id = 1; }
step y_other { UPDATE a SET v = 'younger' WHERE id = 2; }
step y_lock { BEGIN; LOCK TABLE b; }
step y_lock_a { BEGIN; LOCK TABLE a; }
step y_commit { COMMIT; }

session reader
step story { SELECT * FROM story(); }
step only_b { SELECT v, _scd2_active FROM b_history WHERE id = 1 ORDER BY _scd2_start; }

# The table is altered, renamed or rewritten.
permutation rc y_update write add collide commit story
permutation rr y_update write add collide commit story
permutation ser y_update write add collide commit story
permutation rc y_update write retype collide commit story
permutation rr y_update write retype collide commit story
permutation ser y_update write retype collide commit story
permutation rc y_update write rename collide commit rename_back story
permutation rc y_update write cluster collide commit story

# A rewrite does not make another's version pass for ours.
permutation rc y_update write y_other retype collide commit story
permutation rr y_update write y_other retype collide commit story
permutation ser y_update write y_other retype collide commit story
permutation rc write y_other retype more commit story
permutation rc write y_other volatile more commit story

# It is truncated and reloaded.
permutation rc y_update write truncate collide commit story
permutation rr y_update write truncate collide commit story
permutation ser y_update write truncate collide commit story

# It is dropped.
permutation rc y_update write collide drop commit only_b
permutation rr y_update write collide drop commit only_b
permutation ser y_update write collide drop commit only_b

# It leaves history mode, and comes back.
permutation rc y_update write collide disable commit enable story
permutation rr y_update write collide disable commit enable story
permutation ser y_update write collide disable commit enable story
permutation rc y_update write collide disable enable commit story

# The DDL is rolled back.
permutation rc y_update write savepoint retype more undo collide commit story
permutation rc y_update write savepoint truncate undo collide commit story
permutation rc y_update write savepoint drop undo collide commit story
permutation rc y_update write savepoint disable undo collide commit story

# The only partition that was written is detached.
permutation rc y_update collide detach at_commit commit story

# Restamping a partition does not wait for its parent's lock.
permutation collide rc y_update collide y_lock commit y_commit story

# Nor is it skipped because somebody is waiting for a table that was emptied, or
# for the parent of a partition that has gone.
permutation rc y_update empty collide y_lock_a commit y_commit story
permutation rc y_other detach more y_lock commit y_commit story
permutation rc y_other drop_leaf more y_lock commit y_commit story
