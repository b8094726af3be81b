# shellcheck shell=bash
#
# Readers whose cost should follow what they return, against the same questions
# asked by hand of one well-indexed table.
. test/bench/history.sh

key=$((keys / 2))
recent="timestamptz '2025-04-01'"
in_order='PARTITION BY id ORDER BY _scd2_start'

few_rows() {
	compare "one key's transitions, by match" \
		"SELECT _scd2_start, lag(mrr) OVER ($in_order), mrr FROM heap WHERE id = $key ORDER BY 1" \
		"SELECT changed_at, (old_row).mrr, (new_row).mrr
		FROM transitions(NULL::t, match => '{\"id\": $key}') ORDER BY 1"
	# It plans as it runs, and a connection's first plan reads the catalogs.
	WARM_UP="SELECT FROM as_of('t', $recent, '{\"id\": 1}')" \
		compare 'one key of as_of by name, by match' \
		"SELECT mrr FROM heap WHERE id = $key AND _scd2_start <= $recent AND _scd2_end > $recent" \
		"SELECT data ->> 'mrr' FROM as_of('t', $recent, '{\"id\": $key}')"
	compare 'transitions, LIMIT 5' \
		"SELECT _scd2_start, lag(mrr) OVER ($in_order), mrr FROM heap LIMIT 5" \
		'SELECT changed_at, (old_row).mrr, (new_row).mrr FROM transitions(NULL::t) LIMIT 5'
}

# collapse COLUMN
collapse() {
	compare "scd2_collapse on $1" \
		"SELECT count(*), sum(valid_to::date - valid_from::date)
		FROM (SELECT min(_scd2_start) AS valid_from, max(_scd2_end) AS valid_to
			FROM (SELECT *, count(*) FILTER (WHERE starts_run) OVER ($in_order) AS run
				FROM (SELECT id, _scd2_start, _scd2_end,
						lag(_scd2_end) OVER w IS DISTINCT FROM _scd2_start
							OR lag($1) OVER w IS DISTINCT FROM $1 AS starts_run
					FROM heap WINDOW w AS ($in_order)) v) v
			GROUP BY id, run) r" \
		"SELECT count(*), sum(valid_to::date - valid_from::date) FROM scd2_collapse(NULL::t, '$1')"
}

# The table is joined to itself, as if mrr were the key of another row.
join_histories() {
	compare 'scd2_join, last 10 days' \
		"SELECT count(*), sum(b.mrr) FROM heap a JOIN heap b ON b.id = a.mrr
			AND a._scd2_start < b._scd2_end AND b._scd2_start < a._scd2_end
		WHERE a._scd2_end > $recent AND b._scd2_end > $recent" \
		"SELECT count(*), sum((right_row).mrr) FROM scd2_join(NULL::t, NULL::t, 'mrr', $recent)"
}

changes() {
	compare 'scd2_changes, last 10 days' \
		"SELECT count(*), sum((new_row ->> 'mrr')::int - (old_row ->> 'mrr')::int)
		FROM (SELECT *
			FROM (SELECT _scd2_start, lag(new_row) OVER ($in_order) AS old_row, new_row
				FROM heap, to_jsonb(ROW(id, name, plan, status, mrr, signed_up)::account) new_row
				WHERE _scd2_end >= $recent) v
			WHERE _scd2_start >= $recent ORDER BY _scd2_start) c" \
		"SELECT count(*), sum((new_row ->> 'mrr')::int - (old_row ->> 'mrr')::int)
		FROM scd2_changes($recent)"
}

for churn in even skewed; do
	make_history $churn
	sql 'CREATE TABLE account AS SELECT * FROM accounts(1, 0)'
	for ((round = 1; round <= BENCH_ROUNDS; round++)); do
		few_rows
		collapse plan
		collapse mrr
		join_histories
		changes
	done
	report ratios "$churn churn: $keys keys, $(sql 'SELECT count(*) FROM heap') versions" 'by hand' scd2
done
