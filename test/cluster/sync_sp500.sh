# shellcheck shell=bash
#
# 126 dated copies of the S&P 500 member list, loaded by scd2_sync().

. test/lib/test.sh

data=${SCD2_SHARED:-../shared}/data/sp500/snapshots.csv.xz
[ -f "$data" ] || skip "$data is absent"

cluster_create main
sql 'CREATE TABLE copies (taken_at timestamptz, symbol text, security text,
	sector text, sub_industry text, headquarters text, date_added text,
	cik text, founded text)'
xz -dc "$data" | sql '\copy copies FROM pstdin CSV HEADER'

sql <<'SQL'
SET client_min_messages = warning;
CREATE INDEX ON copies (taken_at);
CREATE VIEW extract AS
SELECT symbol, security, sector, sub_industry, headquarters, date_added, cik, founded
FROM copies WHERE taken_at = current_setting('test.taken_at')::timestamptz;
CREATE TABLE loads (status text, inserted int, updated int, deleted int);

SELECT format('SET test.taken_at = %L', taken_at),
	format($$INSERT INTO loads SELECT status, inserted, updated, deleted
		FROM scd2_sync('members', 'extract', key => 'symbol', at => %L)$$, taken_at)
FROM copies GROUP BY taken_at ORDER BY taken_at \gexec
SQL

assert_sql 'SELECT status, count(*), sum(inserted), sum(updated), sum(deleted)
	FROM loads GROUP BY 1' 'Ok|126|581|233|78'
assert_sql 'SELECT count(*), count(DISTINCT symbol), count(*) FILTER (WHERE _scd2_active)
	FROM members' '814|575|503'
assert_sql 'SELECT count(*) FROM (SELECT _scd2_start > lag(_scd2_end)
	OVER (PARTITION BY symbol ORDER BY _scd2_start) AS returned FROM members) v
	WHERE returned' 6
assert_sql 'SELECT count(*), sum(rows_updated_or_inserted) FROM scd2_audit' '126|892'

sql 'CREATE VIEW replayed AS
	SELECT taken_at, symbol, security, sector, sub_industry, headquarters, date_added, cik, founded
	FROM (SELECT DISTINCT taken_at FROM copies) d, members_as_of(taken_at)'
assert_sql 'SELECT count(*) FROM replayed' 63366
assert_sql 'SELECT count(*) FROM (TABLE copies EXCEPT ALL TABLE replayed) d' 0
assert_sql 'SELECT count(*) FROM scd2_check()' 0

# Restated in a shuffled order, they give the same history.
sql >/dev/null <<'SQL'
SET client_min_messages = warning;
SELECT format('SET test.taken_at = %L', taken_at),
	format($$SELECT FROM scd2_sync('shuffled', 'extract', key => 'symbol', at => %L,
		restate => true)$$, taken_at)
FROM copies GROUP BY taken_at ORDER BY md5(extract(epoch FROM taken_at)::text) \gexec
SQL
assert_sql "SELECT count(*) FILTER (WHERE a = b), count(*)
	FROM (SELECT to_jsonb(m) - '_scd2_synced' AS a FROM members m) m
	FULL JOIN (SELECT to_jsonb(s) - '_scd2_synced' AS b FROM shuffled s) s ON a = b" '814|814'
assert_sql 'SELECT count(*) FROM scd2_check()' 0
