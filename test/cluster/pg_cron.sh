# shellcheck shell=bash
#
# pg_cron's jobs write history, enable new tables and prune.  They run in
# background workers, which need no network connection.

. test/lib/test.sh

[ -e "$(pg_config --sharedir)/extension/pg_cron.control" ] || skip 'pg_cron is not installed'

export PGOPTIONS='-c client_min_messages=error'
cluster_create main "shared_preload_libraries = 'pg_cron'" 'cron.use_background_workers = on'

# run_job COMMAND: a schedule has minutes, but @reboot runs when the server starts.
run_job() {
	local job

	job=$(sql "SELECT cron.schedule('@reboot', \$\$$1\$\$)")
	cluster_stop main
	cluster_start main
	wait_for "SELECT status IN ('succeeded', 'failed') FROM cron.job_run_details WHERE jobid = $job ORDER BY runid DESC LIMIT 1"
	assert_sql "SELECT return_message FROM cron.job_run_details WHERE jobid = $job AND status = 'failed'" ''
	sql "SELECT cron.unschedule($job)" >/dev/null
}

versions() {
	sql "SELECT string_agg(v, ' ' ORDER BY _scd2_start) FROM history.t_history"
}

sql "CREATE EXTENSION pg_cron; CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')"
run_job "SELECT scd2_enable_schema('public', 'history', start => '2020-01-01', retention => '1 year')"
sql "BEGIN; SELECT scd2_set_time('2020-02-01'); UPDATE t SET v = 'b'; COMMIT" >/dev/null
run_job "UPDATE t SET v = 'c'"
assert_eq "$(versions)" 'a b c'
run_job 'CALL scd2_maintain()'
assert_eq "$(versions)" 'b c'
assert_sql 'SELECT * FROM scd2_check()' ''
