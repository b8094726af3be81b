# shellcheck shell=bash
#
# The source keeps to the layers of src/README.md: a file uses only its own folder
# and those below it, and no files need each other.

. test/lib/test.sh

read -ra layers <<<"$(sed -n 's/^| \[*.\([a-z]*\)\/.*/\1/p' src/README.md | tr '\n' ' ')"
assert_eq "$(printf 'src/%s/\n' "${layers[@]}" | sort)" "$(printf '%s\n' src/*/)" "the folders in the map"

# A line "user provider" for each file that uses a symbol of another.
(cd "$SCD2_BUILD/obj" && (cd "$SCD2_ROOT" && find src -name '*.c') | sed 's/c$/o/' | xargs nm -PA) |
	awk '{ sub(/o:$/, "c", $1) }
		$3 == "U" { uses[$1 " " $2] }
		$3 ~ /^[TDBRC]$/ { defined[$2] = $1 }
		END { for (use in uses) { split(use, u); if (u[2] in defined) print u[1], defined[u[2]] } }' |
	sort -u >"$SCRATCH/uses"
[ -s "$SCRATCH/uses" ] || fail "no file uses another"

grep -r '^#include "' src | sed 's/:#include "/ src\//; s/"$//' | cat - "$SCRATCH/uses" |
	awk -v layers="${layers[*]}" '
		BEGIN { for (n = split(layers, names); n > 0; n--) depth[names[n]] = n }
		{ split($1, from, "/"); split($2, to, "/") }
		from[2] in depth && to[2] in depth && depth[to[2]] < depth[from[2]]' >"$SCRATCH/upward"
assert_eq "$(cat "$SCRATCH/upward")" '' "these reach up"
tsort "$SCRATCH/uses" >/dev/null
