# shellcheck shell=bash
#
# What keeping history adds to each kind of write, in time and in bytes.
. test/bench/contenders.sh

rows=$(scaled 300000)
columns='id, name, plan, status, mrr, signed_up'
third=$((rows / 3))
singles=$(scaled 20000)
files=$SCD2_CLUSTERS/files
server_mkdir "$files"
sql "COPY (SELECT * FROM accounts(1, $rows)) TO '$files/first'" -d blank
sql "COPY (SELECT * FROM accounts($rows + 1, $rows + $third)) TO '$files/more'" -d blank

statement() {
	time_sql "$1" "$PGDATABASE" "$2"
}

one_row_updates() {
	time_pgbench "1000 one-row UPDATEs, $1" "$PGDATABASE" \
		"\\set id random(1, $rows)
		UPDATE t SET mrr = mrr + 1 WHERE id = :id" -M "$1" -t "$2"
}

load() {
	statement "COPY of $rows rows, first load" "COPY t ($columns) FROM '$files/first'"
	sql 'VACUUM ANALYZE'
}

bulk_update="UPDATE t SET mrr = mrr + 1 WHERE id <= $third"

for ((round = 1; round <= BENCH_ROUNDS; round++)); do
	each start_afresh
	each load
	each statement "UPDATE of $third rows" "$bulk_update"
	each sql 'VACUUM ANALYZE t'
	each statement "$singles one-row UPDATEs, PL/pgSQL loop" "DO \$\$ BEGIN
		FOR i IN 1 .. $singles LOOP
			UPDATE t SET mrr = mrr + 1 WHERE id = $third + i * 5;
		END LOOP; END \$\$"
	each one_row_updates prepared "$singles"
	each one_row_updates simple $((singles / 4))
	each statement "COPY of $third more rows" "COPY t ($columns) FROM '$files/more'"
	each sql 'VACUUM ANALYZE t'
	each statement "DELETE of $third rows" "DELETE FROM t WHERE id <= $third"
	same_rows_and_history

	# Last, because some peers make versions of it.
	each statement "UPDATE of $third rows that changes nothing" \
		"UPDATE t SET mrr = mrr WHERE id > $rows"
done
report ratios 'Time against a plain table' "${contenders[@]}"

# No checkpoint has passed since the load, so the WAL has no page images.
bytes() {
	local before

	sql "COPY t ($columns) FROM '$files/first'" -c 'VACUUM ANALYZE t'
	record 'disk, an active row' "$PGDATABASE" \
		"$(sql "SELECT pg_total_relation_size('t') / $rows.0")"
	before=$(sql 'SELECT pg_current_wal_insert_lsn()')
	sql "$bulk_update"
	record 'WAL, an updated row' "$PGDATABASE" \
		"$(sql "SELECT (pg_current_wal_insert_lsn() - '$before') / $third")"
	record 'disk, a closed version' "$PGDATABASE" \
		"$(sql "SELECT coalesce(pg_total_relation_size(past()), 0) / $third.0")"
}

round=1
sql CHECKPOINT
each start_afresh
each bytes
report figures 'Bytes, with indexes' "${contenders[@]}"
