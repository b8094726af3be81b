# A load that is under way cannot bring back a key that is being erased.

setup
{
	SET client_min_messages = error;
	CREATE TABLE t (id int PRIMARY KEY, name text);
	INSERT INTO t VALUES (1, 'ann'), (2, 'bob');
	CREATE TABLE source AS SELECT id, name || '!' AS name FROM t;
	SELECT scd2_enable('t', start => '2020-01-01');
}

teardown
{
	DROP TABLE t, source CASCADE;
}

session eraser
step begin { BEGIN; }
step erase { SELECT scd2_erase('t', jsonb_build_object('id', 1)); }
step commit { COMMIT; }
step show { SELECT id, name FROM t_history ORDER BY id, _scd2_start; }

session loader
step l_begin { BEGIN; }
step l_begin_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM source; }
step l_sync { SELECT status, inserted, updated, skipped FROM scd2_sync('t', 'source'); }
step l_commit { COMMIT; }

permutation l_begin l_sync erase l_commit show
permutation begin erase l_sync commit l_sync show
permutation l_begin_rr erase l_sync l_commit show
