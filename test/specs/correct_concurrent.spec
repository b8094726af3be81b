# Whatever changes history or puts it back waits for a transaction that has locked
# a row, and lets it go on to write that row.  Neither is a deadlock's victim.

setup
{
    SET client_min_messages = error;
    CREATE TABLE t (id int PRIMARY KEY, a int, b int) PARTITION BY LIST (id);
    CREATE TABLE part PARTITION OF t DEFAULT;
    CREATE TABLE feed AS
    SELECT *, 0 AS b FROM (VALUES (1, 1, date '2024-01-01'), (1, 2, '2024-01-02')) v (id, a, at);
    CREATE VIEW next_batch (id, a, b, at) AS VALUES (1, 3, 0, date '2024-01-03');
    CREATE VIEW old_history (id, a, b, since, until) AS
        VALUES (1, 0, 0, date '2023-01-01', date '2024-01-01');
    DO $$ BEGIN
        PERFORM scd2_enable('t');
        PERFORM scd2_apply('t', 'feed', 'at');
    END $$;
}

teardown
{
    SET client_min_messages = error;
    DROP TABLE t, feed CASCADE;
    DROP VIEW next_batch, old_history;
}

session app
step lock       { BEGIN; SELECT a FROM t FOR UPDATE; }
step lock_part  { BEGIN; SELECT a FROM part FOR UPDATE; }
step write      { UPDATE t SET b = 1; COMMIT; }
step write_part { UPDATE part SET b = 1; COMMIT; }
step write_same { UPDATE t SET a = 7; COMMIT; }
step change     { UPDATE t SET a = 8; }
step read       { SELECT a FROM t; }

session admin
step begin      { BEGIN; }
step begin_rr   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT a FROM t; }
step apply      { SELECT updated FROM scd2_apply('t', 'next_batch', 'at'); }
step import     { SELECT imported FROM scd2_import('t', 'old_history', NULL, 'since', 'until'); }
step correct    { SELECT scd2_correct('t', jsonb_build_object('id', 1), jsonb_build_object('a', 5), '2024-01-02'); }
step dry_run    { SELECT scd2_correct('t', jsonb_build_object('id', 1), absent => true, dry_run => true); }
step undo       { SELECT updated FROM scd2_undo('2024-01-02', ARRAY['t'::regclass]); }
step restore    { SELECT updated FROM scd2_restore('t', '2024-01-01', columns => 'a'); }
step erase      { SELECT scd2_erase('t', jsonb_build_object('id', 1), jsonb_build_object('a', 0)); }
step commit     { COMMIT; }
step show
{
    SELECT string_agg(a || '/' || b, ' ' ORDER BY _scd2_start) AS versions,
           (SELECT count(*) FROM scd2_check('t')) AS problems
    FROM t_history;
}

permutation lock apply write show
permutation lock_part apply write_part show
permutation lock import write show
permutation lock correct write show
permutation lock undo write show
permutation lock restore write show
permutation lock erase write show

# An undo sees the change that it waited for.
permutation lock undo write_same show

# A correction covers a version that its snapshot cannot see; an undo gives up.
permutation begin_rr change correct commit show
permutation begin_rr change undo commit show

# A correction blocks no reader, and a dry run no writer.
permutation begin correct read change commit show
permutation begin dry_run change commit show
