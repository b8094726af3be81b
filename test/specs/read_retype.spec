# A typed reader while another session changes a column's type.
#
# Parsing a call takes no lock on the table, so a statement can wait for the
# change between parsing and planning.  It must not read the new type as the old.

setup
{
	CREATE TABLE retyped (id int PRIMARY KEY, v text);
	DO $$ BEGIN PERFORM scd2_enable('retyped'); END $$;
	INSERT INTO retyped VALUES (1, '42');
}

teardown
{
	SET client_min_messages = error;
	DROP TABLE retyped CASCADE;
}

session reader
setup
{
	PREPARE typed (timestamptz) AS SELECT v || '!' AS v FROM as_of(NULL::retyped, $1);
}
step read { EXECUTE typed ('infinity'); }
teardown { DEALLOCATE typed; }

session owner
step retype { BEGIN; ALTER TABLE retyped ALTER v TYPE int USING v::int; }
step commit { COMMIT; }

permutation read retype commit read
permutation read retype read commit read
