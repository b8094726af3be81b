# shellcheck shell=bash
#
# 126 dated copies of the S&P 500 member list, loaded by plain SQL in three
# ways.  Each costs only the differences.

. test/lib/test.sh

data=${SCD2_SHARED:-../shared}/data/sp500/snapshots.csv.xz
[ -f "$data" ] || skip "$data is absent"

export PGOPTIONS='-c client_min_messages=warning'
cluster_create main
columns='symbol, security, sector, sub_industry, headquarters, date_added, cik, founded'
sql "CREATE TABLE copies (taken_at timestamptz, ${columns//,/ text,} text);
	CREATE INDEX ON copies (taken_at)"
xz -dc "$data" | sql '\copy copies FROM pstdin CSV HEADER'

# trial TABLE LAYOUT STATEMENTS: in these, %1$L is the copy's time.
trial() {
	sql >/dev/null <<-SQL
		CREATE TABLE $1 (${columns//,/ text,} text, PRIMARY KEY (symbol));
		SELECT scd2_enable('$1', layout => '$2');
		SELECT format(\$\$SELECT scd2_set_time(%1\$L); $3\$\$, taken_at)
		FROM copies GROUP BY taken_at ORDER BY taken_at \\gexec
		CREATE VIEW $1_replayed AS SELECT taken_at, $columns
		FROM (SELECT DISTINCT taken_at FROM copies) d, as_of(NULL::$1, taken_at);
	SQL
	assert_sql "SELECT count(*), count(DISTINCT symbol), count(*) FILTER (WHERE _scd2_active)
		FROM $1_history" '814|575|503'
	assert_sql "SELECT operation, count(*) FROM transitions(NULL::$1) GROUP BY 1 ORDER BY 1" \
		$'delete|78\ninsert|581\nupdate|233'
	assert_sql "SELECT count(*), count(DISTINCT taken_at) FROM $1_replayed" '63366|126'
	assert_sql "SELECT count(*) FROM (TABLE copies EXCEPT ALL TABLE $1_replayed) d" 0
	assert_sql "SELECT count(*) FROM scd2_check('$1')" 0
}

copy="SELECT $columns FROM copies WHERE taken_at = %1\$L"
for layout in inline split; do
	t=upserted_$layout
	trial "$t" $layout "INSERT INTO $t $copy ON CONFLICT (symbol)
		DO UPDATE SET ($columns) = (excluded.${columns//, /, excluded.});
		DELETE FROM $t WHERE symbol NOT IN (SELECT symbol FROM ($copy) c)"
	t=deleted_$layout
	trial "$t" $layout "DELETE FROM $t; INSERT INTO $t $copy"
	t=truncated_$layout
	trial "$t" $layout "TRUNCATE ONLY $t; INSERT INTO $t $copy"
done
