# shellcheck shell=bash
# The manual's recipes for Debezium, Delta and Airbyte give the history that it shows.
. test/lib/test.sh

# blocks LANGUAGE: the lines of the recipes' blocks in that language.
blocks() {
	awk -v open='```'"$1" '/^## / { wanted = /Recipes/ }
		/^```/ { inside = $0 == open; next } wanted && inside' docs/feeds.md
}

cluster_create main "timezone = 'UTC'"
shown=$(blocks text | tail -n +3 | tr -d ' ')
assert_eq "$(blocks sql | sql | tail -n "$(wc -l <<<"$shown")")" "$shown"
assert_sql "SELECT count(*) FROM customers_history" "$(wc -l <<<"$shown")"
