# Pruning and writing do not wait for each other, in either layout, and
# scd2_maintain() commits each batch.

setup
{
	SET client_min_messages = error;
	CREATE TABLE i (id int PRIMARY KEY, n int);
	INSERT INTO i SELECT g, 0 FROM generate_series(1, 4) g;
	CREATE TABLE s (LIKE i INCLUDING ALL);
	INSERT INTO s TABLE i;
	SELECT scd2_enable('i', start => '2020-01-01', retention => '1 day'),
	       scd2_enable('s', start => '2020-01-01', retention => '1 day', layout => 'split');
	SELECT scd2_set_time('2020-02-01');
	UPDATE i SET n = 1 WHERE id < 4;
	UPDATE s SET n = 1 WHERE id < 4;
	DELETE FROM i WHERE id = 4;
	DELETE FROM s WHERE id = 4;
	CREATE TABLE soft (id int PRIMARY KEY);
	SELECT scd2_enable('soft', mode => 'soft_delete');
	INSERT INTO soft VALUES (1);
	SELECT scd2_set_time('2020-03-01');
	DELETE FROM soft;
	SELECT scd2_set_time(NULL);
}

teardown
{
	DROP TABLE i, s, soft CASCADE;
}

session pruner
step begin { BEGIN; }
step prune { SELECT scd2_prune('i', '2021-01-01') AS i, scd2_prune('s', '2021-01-01') AS s; }
step prune_soft { SELECT scd2_prune('soft', '2021-01-01'); }
step commit { COMMIT; }
step maintain { CALL scd2_maintain(batch_size => 2); }

session writer
step w_begin { BEGIN; }
step w_write
{
	UPDATE i SET n = 2 WHERE id = 1; DELETE FROM i WHERE id = 2; INSERT INTO i VALUES (4, 2);
	UPDATE s SET n = 2 WHERE id = 1; DELETE FROM s WHERE id = 2; INSERT INTO s VALUES (4, 2);
}
step w_return { INSERT INTO soft VALUES (1); }
step w_soft { SELECT id, _scd2_deleted FROM soft_history; }
step w_commit { COMMIT; }
step show
{
	SELECT (SELECT string_agg(id || '=' || n, ' ' ORDER BY id, _scd2_start) FROM i_history) AS i,
	       (SELECT string_agg(id || '=' || n, ' ' ORDER BY id, _scd2_start) FROM s_history) AS s,
	       (SELECT count(*) FROM scd2_check()) AS problems;
}

# Holds scd2_maintain() in its second batch.
session holder
step h_hold_i { BEGIN; SELECT id FROM i_scd2_archive WHERE id = 4 FOR UPDATE; }
step h_hold_s { BEGIN; SELECT id FROM s_scd2_archive WHERE id = 4 FOR UPDATE; }
step h_release { COMMIT; }

permutation begin prune w_write commit show
permutation w_begin w_write prune w_commit show
permutation w_begin w_write maintain w_commit show
permutation h_hold_i maintain w_write show h_release show
permutation h_hold_s maintain w_write show h_release show

# A key comes back to a soft-delete table while its deleted row is being pruned.
permutation begin prune_soft w_begin w_return w_commit commit w_soft
