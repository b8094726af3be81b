# shellcheck shell=bash
#
# A restated extract against the same one loaded in its turn, and scd2_csv()
# against COPY; in time, and in how far the backend's address space grew.
. test/bench/lib.sh

rows=$(scaled 300000)
files=$SCD2_CLUSTERS/files
server_mkdir "$files"

# Each day some percent of the rows change, picked afresh; a tenth of those are
# missing for that day.
sql >/dev/null <<-SQL
	CREATE FUNCTION changes(id int, day int, percent int) RETURNS boolean IMMUTABLE
		RETURN abs(hashint8(id * 100::int8 + day)::int8) % 100 < percent;
	CREATE FUNCTION extract_of(day int, percent int)
		RETURNS TABLE (id int, name text, plan text, seats int, mrr numeric(12,2), signed_up date)
	BEGIN ATOMIC
		SELECT n, 'customer, ' || md5(n::text), (ARRAY['free', 'team', 'business'])[n % 3 + 1],
			(SELECT count(*) FILTER (WHERE changes(n, d, percent)) FROM generate_series(1, day) d),
			(n % 99731 / 7.0)::numeric(12,2), date '2020-01-01' + n % 2000
		FROM generate_series(1, $rows) n
		WHERE NOT (changes(n, day, percent) AND n % 10 = day);
	END;
	CREATE FUNCTION megabytes(field text) RETURNS float8 LANGUAGE sql RETURN
		substring(pg_read_file('/proc/self/status', 0, 65536) FROM field || ':\s*(\d+)')::float8 / 1024;
SQL

# prepare DAY PERCENT: put that day's extract into the table src.
prepare() {
	sql "DROP TABLE IF EXISTS src; CREATE TABLE src AS SELECT * FROM extract_of($1, $2)"
	sql 'VACUUM ANALYZE'
}

# load DAY [RESTATE]: the statement that loads it.
load() {
	echo "SELECT inserted, updated, deleted FROM scd2_sync('t', 'src', key => 'id',
		at => date '2024-01-01' + $1, restate => ${2-false})"
}

# grows_by STATEMENT: the megabytes that it adds in a new backend, after $WARM_UP.
grows_by() {
	sql <<-SQL | tail -1
		${WARM_UP-};
		SELECT megabytes('VmSize') AS size \\gset
		BEGIN; $1; ROLLBACK;
		SELECT round(megabytes('VmPeak') - :size);
	SQL
}

# Day 3 is loaded after days 1 and 2, or restated after days 1, 2, 4, 5 and 6.
memory=()
for percent in 1 10 50; do
	createdb -T postgres 'in turn'
	for day in 1 2 4 5 6; do
		((day != 4)) || createdb -T 'in turn' restated
		((day < 4)) && database='in turn' || database=restated
		PGDATABASE=$database prepare "$day" "$percent"
		sql "$(load "$day")" -d "$database" >/dev/null
	done
	PGDATABASE='in turn' prepare 3 "$percent"
	PGDATABASE=restated prepare 3 "$percent"

	for ((round = 1; round <= BENCH_ROUNDS; round++)); do
		for restate in $(in_turn false true); do
			[ "$restate" = true ] && contender=restated || contender='in turn'
			createdb -T "$contender" work
			sql CHECKPOINT
			PGDATABASE=work time_sql "$rows rows, $percent% changed" "$contender" "$(load 3 "$restate")"
			dropdb work
		done
	done
	memory+=("restating, $percent% changed: $(PGDATABASE=restated grows_by "$(load 3 true)") MB")
	dropdb 'in turn'
	dropdb restated
done
report ratios 'Time against the extract loaded in its turn' 'in turn' restated

# COPY reads a clean file of the same rows in every case.  The time of scd2_csv()
# includes reading its file.
prepare 1 0
sql <<-SQL
	COPY src TO '$files/clean' (FORMAT csv, HEADER);
	COPY (SELECT id, name, plan, seats, translate(to_char(mrr, 'FM999,990.00'), ',.', '.,') AS mrr,
			to_char(signed_up, 'DD.MM.YYYY') AS "Signed up" FROM src)
		TO '$files/European' (FORMAT csv, HEADER, DELIMITER ';');
SQL
WARM_UP='CREATE TEMP TABLE today (LIKE src)'
for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	for file in clean European; do
		for contender in $(in_turn COPY scd2_csv); do
			statement="INSERT INTO today SELECT * FROM scd2_csv(NULL::src, pg_read_file('$files/$file'))"
			[ "$contender" = scd2_csv ] || statement="COPY today FROM '$files/clean' (FORMAT csv, HEADER MATCH)"
			ANSWER=$(sql <<<"$WARM_UP; $statement; SELECT sum(hashtext(t::text)) FROM today t") \
				time_sql "$rows rows, $file file" "$contender" "$statement"
		done
	done
done
report ratios 'Time against COPY' COPY scd2_csv

sql "CREATE TABLE file (content text); ALTER TABLE file ALTER content SET STORAGE EXTERNAL;
	INSERT INTO file SELECT pg_read_file('$files/clean')"
memory+=("scd2_csv, for a text of $(sql 'SELECT octet_length(content) / 1024 / 1024 FROM file') MB: $(
	grows_by 'SELECT count(*) FROM file, scd2_csv(NULL::src, content)') MB")
echo "Memory, with work_mem $(sql 'SHOW work_mem')"
printf '  %s\n' "${memory[@]}"
