# The watermark stays behind whatever can still change history.

setup
{
	SET client_min_messages = error;
	CREATE TABLE a (id int PRIMARY KEY);
	DO $$BEGIN PERFORM scd2_enable('a'); END$$;
	CREATE TABLE seen (watermark timestamptz);
	CREATE ROLE regress_watermark_reader;
	GRANT ALL ON seen TO regress_watermark_reader;
}

teardown
{
	DROP TABLE a, seen CASCADE;
	DROP ROLE regress_watermark_reader;
}

session writer
step begin { BEGIN; }
step write { INSERT INTO a VALUES (1); }
step commit { COMMIT; }
step string { BEGIN; SELECT FROM pg_advisory_xact_lock(1); COMMIT; INSERT INTO a VALUES (1); }
step untrack { SET track_activities = off; }
step track { RESET track_activities; }

# It may not see the writer in pg_stat_activity.
session reader
setup { SET ROLE regress_watermark_reader; }
step look { INSERT INTO seen SELECT scd2_watermark(); }
step r_begin { BEGIN; }
step r_commit { COMMIT; }
step own { SELECT scd2_watermark() <= now() AS held; }
teardown { RESET ROLE; }

session judge
step lock { SELECT FROM pg_advisory_lock(1); }
step unlock { SELECT FROM pg_advisory_unlock(1); }
step verdict
{
	SELECT CASE WHEN watermark < _scd2_start THEN 'before the write'
		WHEN watermark = _scd2_start THEN 'at the write'
		ELSE 'after the write' END AS watermark
	FROM seen, a_history ORDER BY seen.watermark;
}

# An open transaction holds it from its start, before it has written.
permutation look begin look write look commit look verdict

# So does the caller's own.
permutation own r_begin write own r_commit

# A query string's later transactions start when it did.
permutation lock string look unlock verdict

# A session that reports nothing holds it from when it connected.
permutation untrack begin write look commit track look verdict

# So does a transaction that began unreported.
permutation untrack begin track look write commit look verdict
