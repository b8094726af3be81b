# A schema change beside transactions that reach a table through its views, its
# partitions or its archive, in any order.  Where a plain table would have no
# deadlock, there is none.

setup
{
	SET client_min_messages = error;
	CREATE TABLE lo (id int PRIMARY KEY, v int, spare int);
	CREATE TABLE lo_p (id int PRIMARY KEY, v int) PARTITION BY LIST (id);
	CREATE TABLE lo_p1 PARTITION OF lo_p FOR VALUES IN (1);
	CREATE TABLE lo_p2 PARTITION OF lo_p FOR VALUES IN (2);
	CREATE TABLE lo_new (id int PRIMARY KEY);
	CREATE VIEW lo_report AS SELECT count(*) FROM lo_new;
	CREATE SCHEMA lo_app CREATE TABLE a (id int PRIMARY KEY) CREATE TABLE b (id int PRIMARY KEY);
	INSERT INTO lo VALUES (1, 0);
	INSERT INTO lo_p VALUES (1, 0), (2, 0);
	DO $$ BEGIN PERFORM scd2_enable('lo'), scd2_enable('lo_p'); END $$;
}

teardown
{
	SET client_min_messages = error;
	DROP TABLE IF EXISTS lo, lo_p, lo_q, lo_p1, lo_new CASCADE;
	DROP SCHEMA IF EXISTS lo_app, lo_kept CASCADE;
}

session app
step begin			{ BEGIN; }
step read_table		{ SELECT id FROM ONLY lo; }
step read_view		{ SELECT id FROM lo_current; }
step read_history	{ SELECT id FROM lo_history; }
step read_archive	{ SELECT id FROM lo_scd2_archive; }
step read_part		{ SELECT id FROM lo_p2; }
step write_part		{ UPDATE lo_p2 SET v = v + 1; }
step read_root		{ SELECT count(*) FROM lo_p; }
step read_new		{ SELECT count(*) FROM lo_new; }
step read_report	{ SELECT * FROM lo_report; }
step write_a		{ INSERT INTO lo_app.a VALUES (1); }
step write_b		{ INSERT INTO lo_app.b VALUES (1); }
step lock_table		{ LOCK TABLE ONLY lo IN SHARE ROW EXCLUSIVE MODE; }
step write_table	{ UPDATE lo SET v = v + 1; }
step commit			{ COMMIT; }

session owner
setup			{ SET client_min_messages = error; }
step start		{ BEGIN; }
step add		{ ALTER TABLE lo ADD w int; }
step drop		{ ALTER TABLE lo DROP spare; }
step retype		{ ALTER TABLE lo ALTER v TYPE text; }
step split		{ DO $$ BEGIN PERFORM scd2_enable('lo', layout => 'split'); END $$; }
step enable		{ DO $$ BEGIN PERFORM scd2_enable('lo_new'); END $$; }
step detach		{ ALTER TABLE lo_p DETACH PARTITION lo_p1; }
step rename		{ ALTER TABLE lo_p RENAME TO lo_q; }
step add_part	{ ALTER TABLE lo_p ADD w int; }
step schema		{ SELECT tbl, status FROM scd2_enable_schema('lo_app', 'lo_kept'); }
step unguard	{ ALTER TABLE lo_scd2_archive DISABLE TRIGGER ALL; }
step finish		{ COMMIT; }

session late
setup
{
	DEALLOCATE ALL;
	PREPARE ids (timestamptz) AS SELECT id FROM lo_as_of($1);
	PREPARE next_v (timestamptz) AS SELECT v + 1 AS v FROM lo_as_of($1);
}
step arrive		{ SELECT id FROM lo_current; }
step as_of		{ SELECT id FROM lo_as_of('infinity'); }
step read_app	{ SELECT count(*) FROM lo_app.a; }
step copied		{ SELECT count(*) FROM lo_kept.a, lo_kept.b; }
step ids		{ EXECUTE ids ('infinity'); }
step next_v		{ EXECUTE next_v ('infinity'); }

# A reader that arrives while the change waits queues behind it.
permutation begin read_view add arrive commit
permutation begin read_table drop arrive commit

# The change holds the views, and gives way.  (*) as a step may wait a moment.
permutation begin read_table add read_view(*) commit
permutation begin read_history split read_view(*) commit
permutation begin read_archive drop read_table(*) read_view commit
permutation begin read_new enable read_report(*) commit

# Switching an archive's triggers changes the table's settings, so waits there first.
permutation begin lock_table unguard write_table commit

# These do not wait for a reader of another partition.
permutation begin read_part detach write_part commit
permutation begin read_part rename write_part commit
permutation begin write_part rename read_root(*) commit
permutation begin read_part add_part write_part(*) commit

# A call of the generated function waits, and then sees the new columns.  If it
# was parsed with one that has changed, it must be run again.
permutation as_of start add as_of finish
permutation as_of start drop as_of finish
permutation as_of start retype as_of finish
permutation ids start add ids finish
permutation ids start drop ids finish
permutation next_v start retype next_v finish ids

# A schema's tables are locked together, and only against writers.
permutation begin write_b start schema write_a(*) commit read_app finish copied
