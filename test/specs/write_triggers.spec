# Restamping beside users' triggers and deferred constraints.
#
# It fires no trigger, takes in what deferred triggers write, and lets no
# deferred check slip.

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

	CREATE TABLE parent (id int PRIMARY KEY);
	INSERT INTO parent VALUES (1), (2), (3);
	ALTER TABLE b ADD FOREIGN KEY (id) REFERENCES parent INITIALLY DEFERRED;

	-- Runs the statement that is its argument.
	CREATE FUNCTION react() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
		RAISE NOTICE '% fires for %', TG_NAME, NEW.v;
		EXECUTE TG_ARGV[0];
		RETURN NULL;
	END$$;

	-- Those with a capital fire before scd2's own.
	CREATE TRIGGER "Again" AFTER UPDATE ON b FOR EACH ROW WHEN (NEW.v = 'again')
		EXECUTE FUNCTION react($$UPDATE a SET v = 'trigger' WHERE id = 1;
			UPDATE b SET v = 'trigger' WHERE id = 1$$);
	CREATE TRIGGER "Back" AFTER UPDATE ON b FOR EACH ROW WHEN (NEW.v = 'back')
		EXECUTE FUNCTION react($$DELETE FROM b WHERE id = 1;
			UPDATE a SET v = 'trigger' WHERE id = 1; INSERT INTO b VALUES (1, 'old')$$);
	CREATE TRIGGER others AFTER UPDATE ON b FOR EACH ROW WHEN (NEW.v = 'others')
		EXECUTE FUNCTION react($$UPDATE a SET v = 'trigger'$$);
	CREATE CONSTRAINT TRIGGER deferred AFTER UPDATE ON b INITIALLY DEFERRED
		FOR EACH ROW WHEN (NEW.v = 'deferred')
		EXECUTE FUNCTION react($$UPDATE a SET v = 'trigger' WHERE id = 1$$);
}

teardown
{
	DROP TABLE IF EXISTS a, b CASCADE;
	DROP FUNCTION story;
	DROP TABLE parent;
	DROP FUNCTION react;
}

session older
step rc { BEGIN ISOLATION LEVEL READ COMMITTED; }
step rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step ser { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step again { UPDATE b SET v = 'again' WHERE id = 1; }
step back { UPDATE b SET v = 'back' WHERE id = 1; }
step others { UPDATE b SET v = 'others' WHERE id = 1; }
step deferred { UPDATE b SET v = 'deferred' WHERE id = 1; }
step child { INSERT INTO b VALUES (3, 'older'); }
step orphan { INSERT INTO b VALUES (4, 'older'); }
step reload { WITH gone AS (DELETE FROM b RETURNING id, v) INSERT INTO b TABLE gone; }
step collide { UPDATE a SET v = 'older' WHERE id = 1; }
step commit { COMMIT; }

session younger
step y_update { UPDATE a SET v = 'younger' WHERE id = 1; }
step y_begin { BEGIN; }
step y_share { SELECT v FROM b WHERE id = 1 FOR KEY SHARE; }
step y_commit { COMMIT; }

session reader
step story { SELECT * FROM story(); }

# A trigger changes the same row again, puts it back, or changes others.
permutation rc y_update again commit story
permutation rr y_update again commit story
permutation ser y_update again commit story
permutation rc y_update back commit story
permutation rr y_update back commit story
permutation ser y_update back commit story
permutation rc y_update others commit story
permutation rr y_update others commit story
permutation ser y_update others commit story

# A deferred trigger moves the instant during COMMIT.
permutation rc y_update deferred commit story
permutation rr y_update deferred commit story
permutation ser y_update deferred commit story

# A deferred foreign key is checked for a row that is restamped.
permutation rc y_update child collide commit story
permutation rr y_update child collide commit story
permutation ser y_update child collide commit story
permutation rc y_update orphan collide reload commit story
permutation rr y_update orphan collide reload commit story
permutation ser y_update orphan collide reload commit story

# Restamping does not wait for the lock that another's foreign key takes.
permutation rc y_update again y_begin y_share commit y_commit story
