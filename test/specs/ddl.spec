# Schema changes and other connections: caches and prepared plans follow, and a
# command that waited for scd2_enable() is carried over like any other.

setup
{
	SET client_min_messages = error;
	CREATE TABLE ddl_t (id int PRIMARY KEY, v int);
	INSERT INTO ddl_t VALUES (1, 0);
}

teardown
{
	DROP TABLE ddl_t CASCADE;
}

session owner
setup		{ SET client_min_messages = error; }
step begin	{ BEGIN; }
step enable	{ DO $$ BEGIN PERFORM scd2_enable('ddl_t'); END $$; }
step ignore	{ DO $$ BEGIN PERFORM scd2_enable('ddl_t', ignore => 'v'); END $$; }
step split	{ DO $$ BEGIN PERFORM scd2_enable('ddl_t', layout => 'split'); END $$; }
step reshape	{ ALTER TABLE ddl_t ADD w text DEFAULT 'new', ALTER v TYPE bigint; }
step commit	{ COMMIT; }
step snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step retype	{ ALTER TABLE ddl_t ALTER v TYPE boolean USING v > 0; }
step archive	{ SELECT v, v_retired_1 FROM ddl_t_scd2_archive ORDER BY _scd2_start; }

session app
setup
{
	SET client_min_messages = error;
	DEALLOCATE ALL;
	PREPARE bump AS UPDATE ddl_t SET v = v + 1;
}
step bump	{ EXECUTE bump; }
step rename	{ ALTER TABLE ddl_t RENAME v TO u; }
step show
{
	SELECT to_jsonb(h) - ARRAY['_scd2_start', '_scd2_end', '_scd2_synced'] AS version
	FROM ddl_t_history h ORDER BY _scd2_start;
}

permutation bump begin enable bump commit show
permutation enable bump begin reshape bump commit show
permutation enable bump split bump ignore bump show
permutation begin enable rename commit show

# Versions closed after the migration's snapshot are converted too.
permutation enable snapshot bump bump bump retype commit archive
