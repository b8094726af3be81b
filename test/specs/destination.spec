# What is particular to a destination, beside other connections.  The other
# specs run with one too, in the test destination_specs.

setup
{
	SET client_min_messages = error;
	CREATE TABLE t (id int PRIMARY KEY, v text);
	CREATE TABLE d (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, v text);
	INSERT INTO t VALUES (1, 'old');
	INSERT INTO d VALUES (1, 'old');
	DO $$BEGIN PERFORM scd2_enable('d', destination => 'past'); END$$;

	CREATE FUNCTION story(tbl regclass) RETURNS SETOF text LANGUAGE plpgsql AS $$BEGIN
		RETURN QUERY EXECUTE format('SELECT string_agg(concat(id, v,
				CASE WHEN _scd2_active THEN ''*'' END), '' '' ORDER BY id, _scd2_start) FROM %s',
			(SELECT s.tbl FROM scd2_tables s WHERE source = story.tbl));
		RETURN QUERY SELECT problem FROM scd2_check(tbl);
	END$$;
}

teardown
{
	SET client_min_messages = error;
	DROP SCHEMA past CASCADE;
	DROP TABLE t, d;
	DROP FUNCTION story;
}

session one
setup { SET client_min_messages = error; }
step begin { BEGIN; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step enable { DO $$BEGIN PERFORM scd2_enable('t', destination => 'past'); END$$; }
step repair { DO $$BEGIN PERFORM scd2_repair('t'); END$$; }
step add { ALTER TABLE t ADD w int; }
step drop { ALTER TABLE t DROP v; }
step rename { ALTER TABLE past.t RENAME TO u; }
step read_past { SELECT id FROM past.t_current; }
step twin { INSERT INTO d VALUES (1, 'twin'); }
step untwin { DELETE FROM d WHERE v = 'twin'; }
step new { INSERT INTO d VALUES (2, 'one'); }
step commit { COMMIT; }

session two
setup { SET client_min_messages = error; }
step o_begin { BEGIN; }
step o_read { SELECT v FROM t; }
step o_read_past { SELECT id FROM past.t_current; }
step o_write { UPDATE t SET v = 'new'; }
step o_truncate { TRUNCATE t; }
step o_delete { DELETE FROM d WHERE v = 'old'; }
step o_update { UPDATE d SET v = 'two' WHERE v = 'old'; }
step o_new { INSERT INTO d VALUES (2, 'two'); }
step o_move { UPDATE d SET id = 3 WHERE v = 'two'; }
step o_commit { COMMIT; }
step o_rollback { ROLLBACK; }

session reader
step story { SELECT story('t'); }
step story_d { SELECT story('d'); }

# Enabling waits for no reader and blocks none.  It misses no write.
permutation o_begin o_read begin enable o_read o_commit o_write commit story
permutation o_begin o_write enable o_commit story
permutation snapshot o_write enable commit story
permutation enable begin repair o_read o_write commit story

# A migration gives way to a reader of history who goes on to read the source.
permutation enable o_begin o_read_past add o_read(*) o_commit story

# Neither DROP COLUMN nor TRUNCATE waits for a reader of history.
permutation enable o_begin o_read_past drop o_commit story
permutation enable begin read_past o_truncate commit story

# A writer that waited for a rename finds the destination.
permutation enable o_write begin rename o_truncate commit story

# A deferred key that two transactions write at once makes neither wait.
permutation begin twin o_delete commit story_d
permutation o_begin o_delete begin twin o_commit commit story_d
permutation o_begin o_delete begin twin commit o_commit story_d
permutation begin twin o_begin o_update untwin commit o_commit story_d
permutation begin twin o_begin o_update o_commit untwin commit story_d
permutation begin new o_begin o_new o_move o_commit commit story_d
permutation begin new o_begin o_new commit o_move o_commit story_d
permutation o_begin o_new begin new o_rollback commit story_d
