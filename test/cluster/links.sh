# shellcheck shell=bash
#
# Every link between the manual's pages leads to a file, and to a heading there.

. test/lib/test.sh

# anchors PAGE: its headings, as a link spells them.
anchors() {
	sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

broken=() links=0
for page in *.md docs/*.md src/*.md sql/*.md; do
	while IFS='#' read -r file anchor; do
		links=$((links + 1))
		target=$(dirname "$page")/${file:-$(basename "$page")}
		[[ -e $target && (-z $anchor || $(anchors "$target" | grep -cxF -- "$anchor") -gt 0) ]] ||
			broken+=("$page: $file${anchor:+#$anchor}")
	done < <(tr ']' '\n' <"$page" | sed -n 's/^(\([^): ]*\)).*/\1/p')
done

[ ${#broken[@]} -eq 0 ] || fail "broken links:" "${broken[@]}"
[ "$links" -gt 0 ] || fail "no link was found"
