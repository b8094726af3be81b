# scd2_apply and scd2_import beside other writers: they wait for each other,
# and a load builds on versions that its own snapshot cannot see.

setup
{
    SET client_min_messages = error;
    CREATE TABLE spliced (id int PRIMARY KEY, city text);
    CREATE VIEW first_batch (id, city, at) AS VALUES (1, 'Lyon', date '2024-01-01');
    CREATE VIEW late_batch (id, city, at) AS VALUES (1, 'Caen', date '2024-01-03');
    CREATE VIEW later_batch (id, city, at) AS VALUES (1, 'Metz', date '2024-01-05');
    CREATE VIEW old_history (id, city, since, until) AS
        VALUES (1, 'Agen', date '2023-01-01', date '2024-01-01');
    DO $$ BEGIN
        PERFORM scd2_enable('spliced');
        PERFORM scd2_apply('spliced', 'first_batch', 'at');
    END $$;
}

teardown
{
    SET client_min_messages = error;
    DROP TABLE spliced CASCADE;
    DROP VIEW first_batch, late_batch, later_batch, old_history;
}

session loader
step begin      { BEGIN; }
step begin_rr   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM spliced; }
step apply      { SELECT updated FROM scd2_apply('spliced', 'late_batch', 'at'); }
step import     { SELECT imported FROM scd2_import('spliced', 'old_history', NULL, 'since', 'until'); }
step commit     { COMMIT; }
step show
{
    SELECT city, _scd2_active AS active,
           _scd2_start = lag(_scd2_end) OVER (ORDER BY _scd2_start) AS follows
    FROM spliced_history ORDER BY _scd2_start;
}

session other
step o_begin    { BEGIN; }
step o_begin_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM spliced; }
step o_update   { UPDATE spliced SET city = 'Nice'; }
step o_apply    { SELECT updated FROM scd2_apply('spliced', 'later_batch', 'at'); }
step o_read     { SELECT city FROM spliced; }
step o_commit   { COMMIT; }

# A load waits for a writer, at either level.
permutation o_begin o_update begin apply o_commit commit show
permutation o_begin o_update begin_rr apply o_commit import commit show

# A writer waits for a load; a reader does not.
permutation begin apply o_read o_update commit show

# A writer with an older snapshot cannot overwrite what a load did.
permutation o_begin_rr begin apply commit o_update o_commit show

# A second load waits for the first.
permutation begin apply o_apply commit show
