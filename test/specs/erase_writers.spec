# scd2_erase() beside writers.  Every step acts on a table of each layout.
#
# A writer of another key never waits.  A writer of the same key is waited for,
# and what it closed goes too, or else the erasure fails as a whole.

setup
{
	SET client_min_messages = error;
	CREATE TABLE i (id int PRIMARY KEY, name text, n int);
	INSERT INTO i VALUES (1, 'ann', 0), (2, 'bob', 0);
	CREATE TABLE s (LIKE i INCLUDING ALL);
	INSERT INTO s TABLE i;
	SELECT scd2_enable('i', start => '2020-01-01'),
	       scd2_enable('s', start => '2020-01-01', layout => 'split');
	UPDATE i SET n = 1;
	UPDATE s SET n = 1;

	CREATE FUNCTION erase(tbl regclass, name text) RETURNS bigint
	RETURN scd2_erase(tbl, jsonb_build_object('name', 'ann'),
		CASE WHEN name IS NOT NULL THEN jsonb_build_object('name', name) END);
}

teardown
{
	DROP TABLE i, s CASCADE;
	DROP FUNCTION erase;
}

session eraser
step begin { BEGIN; }
step begin_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM i_current; }
step begin_ser { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM i_current; }
step erase { SELECT erase('i', NULL) AS i, erase('s', NULL) AS s; }
step overwrite { SELECT erase('s', 'x') AS s, erase('i', 'x') AS i; }
step commit { COMMIT; }
step show
{
	SELECT (SELECT string_agg(concat(id, name, n), ' ' ORDER BY id, _scd2_start) FROM i_history) AS i,
	       (SELECT string_agg(concat(id, name, n), ' ' ORDER BY id, _scd2_start) FROM s_history) AS s,
	       (SELECT count(*) FROM scd2_check()) AS problems;
}

session writer
step w_begin { BEGIN; }
step w_other { UPDATE i SET n = n + 1 WHERE id = 2; UPDATE s SET n = n + 1 WHERE id = 2; }
step w_same { UPDATE i SET n = n + 1 WHERE id = 1; UPDATE s SET n = n + 1 WHERE id = 1; }
step w_delete { DELETE FROM i WHERE id = 1; DELETE FROM s WHERE id = 1; }
step w_insert { INSERT INTO i VALUES (1, 'anne', 7); INSERT INTO s VALUES (1, 'anne', 7); }
step w_rekey { UPDATE i SET id = 3 WHERE id = 1; UPDATE s SET id = 3 WHERE id = 1; }
step w_restore { SELECT scd2_restore('i', '2020-01-01') AS i, scd2_restore('s', '2020-01-01') AS s; }
step w_commit { COMMIT; }

# Another key, whoever comes first
permutation w_begin w_other begin erase w_other w_commit commit show
permutation begin erase w_other commit show
permutation begin overwrite w_other commit show

# The writer of the same key comes first
permutation w_begin w_same erase w_commit show
permutation w_begin w_same overwrite w_commit show
permutation w_begin w_delete erase w_commit show
permutation w_begin w_delete w_insert erase w_commit show
permutation w_begin w_delete w_insert overwrite w_commit show
permutation w_begin w_rekey erase w_commit show

# The eraser comes first
permutation begin erase w_same commit show
permutation begin overwrite w_same commit show

# A restore does not bring back what is being erased
permutation begin overwrite w_restore commit show
permutation w_delete begin erase w_restore commit show

# The writer commits after the eraser's snapshot, before or during the erasure
permutation begin_rr w_same erase commit show
permutation begin_rr w_same w_delete overwrite commit show
permutation begin_ser w_same erase commit show
permutation begin_rr w_begin w_same erase w_commit commit show
permutation begin_ser w_begin w_delete overwrite w_commit commit show
