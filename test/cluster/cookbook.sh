# shellcheck shell=bash
#
# The cookbook's recipes print what the page shows, and on a random history its
# views agree with sums over daily copies of the tables.

. test/lib/test.sh

page=docs/cookbook.md

# Write each block to $SCRATCH/N.LANGUAGE, and the output shown below it to N.text.
awk -v dir="$SCRATCH" '
	/^```[a-z]/ { kind = substr($0, 4); n += kind != "text"; file = sprintf("%s/%02d.%s", dir, n, kind); next }
	/^```/ { file = "" }
	file { print >file }' "$page"

cluster_create main "timezone = 'UTC'" 'client_min_messages = warning'
compared=0
for block in "$SCRATCH"/*.sql; do
	output=$(psql -Xq -v ON_ERROR_STOP=1 -P footer=off -f "$block" | sed 's/ *$//')
	[ -f "${block%.sql}.text" ] || continue
	assert_eq "$output" "$(cat "${block%.sql}.text")" "$(cat "$block")"
	compared=$((compared + 1))
done
[ "$compared" -gt 10 ] || fail "only $compared recipes show their output"

# Debian's packages serve this one, whichever comes first on PATH.
python=/usr/bin/python3
if $python -c 'import pandas, psycopg2, sqlalchemy' 2>/dev/null; then
	for block in "$SCRATCH"/*.python; do
		assert_eq "$($python "$block")" "$(cat "${block%.python}.text")" 'the recipe for pandas'
	done
else
	echo 'pandas is left out: needs python3-pandas, python3-psycopg2 and python3-sqlalchemy'
fi

# Start again, with changes at each midnight and a copy of each day's rows.
sql >/dev/null <<'SQL'
SELECT scd2_erase('subscriptions', jsonb_build_object('id', id)) FROM generate_series(1, 3) id;
SELECT setseed(0.5);
CREATE TABLE days (day date, id int, mrr int, region text);
DO $$
DECLARE
    today date;
BEGIN
    FOR today IN SELECT generate_series(date '2024-11-20', '2025-04-30', '1 day') LOOP
        PERFORM scd2_set_time(today);
        INSERT INTO customers SELECT i, 'north' FROM generate_series(100, 119) i
        WHERE random() < 0.03 ON CONFLICT DO NOTHING;
        INSERT INTO subscriptions (id, customer_id, mrr)
        SELECT id * 10 + floor(random() * 4), id, 100 * floor(random() * 3) FROM customers
        WHERE id >= 100 AND random() < 0.1 ON CONFLICT DO NOTHING;
        UPDATE subscriptions SET mrr = 100 * floor(random() * 4) WHERE random() < 0.04;
        UPDATE customers SET region = 'r' || floor(random() * 3) WHERE id >= 100 AND random() < 0.05;
        DELETE FROM customers WHERE id >= 100 AND random() < 0.01;
        INSERT INTO days SELECT today, s.id, mrr, region
        FROM subscriptions_current s JOIN customers c ON c.id = customer_id;
        COMMIT;
    END LOOP;
END $$;

CREATE VIEW months AS
SELECT month::date, (month + interval '1 month - 1 day')::date AS last_day, id,
       (SELECT min(day) FROM days d WHERE d.id = k.id AND mrr > 0) AS first_paid,
       (SELECT coalesce(sum(mrr), 0) FROM days d WHERE d.id = k.id AND day = month::date - 1) AS was,
       (SELECT coalesce(sum(mrr), 0) FROM days d
        WHERE d.id = k.id AND day = month + interval '1 month - 1 day') AS mrr
FROM generate_series(timestamp '2025-01-01', '2025-04-01', '1 month') month,
     (SELECT DISTINCT id FROM days) k;
CREATE VIEW quarter AS SELECT * FROM days WHERE day BETWEEN '2025-01-01' AND '2025-03-31';
SQL

# assert_view VIEW MODEL
assert_view() {
	assert_sql "SELECT count(*) > 2 FROM $1" t
	assert_eq "$(sql "TABLE $1 ORDER BY 1, 2")" "$(sql "$2 ORDER BY 1, 2")" "$1"
}

assert_view waterfall "SELECT month, sum(was),
	sum(mrr) FILTER (WHERE was = 0 AND first_paid >= month),
	sum(mrr) FILTER (WHERE was = 0 AND first_paid < month),
	sum(greatest(mrr - was, 0)) FILTER (WHERE was > 0),
	sum(least(mrr - was, 0)) FILTER (WHERE mrr > 0),
	-sum(was) FILTER (WHERE mrr = 0), sum(mrr)
	FROM months GROUP BY 1"
assert_sql 'SELECT bool_and(opening + new + reactivation + expansion + contraction + churn = closing),
	bool_or(new * reactivation * expansion * contraction * churn <> 0) FROM waterfall' 't|t'
assert_view retention "SELECT date_trunc('month', first_paid)::date, month, count(*),
	count(*) FILTER (WHERE mrr > 0), round(100 * avg((mrr > 0)::int))
	FROM months WHERE first_paid BETWEEN '2025-01-01' AND last_day GROUP BY 1, 2"
assert_view average_mrr 'SELECT id, round(avg(mrr), 2) FROM quarter GROUP BY 1'
assert_view earned 'SELECT region, round(sum(mrr) / 30.0, 2) FROM quarter GROUP BY 1'
