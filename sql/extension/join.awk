# Join the parts of an install or update script.  See ../README.md.

FNR == 1 && NR > 1 { print "" }

$1 == "\\ir" {
	part = FILENAME
	sub(/[^\/]*$/, $2, part)
	while ((status = (getline line < part)) > 0) {
		if (line ~ /^CREATE (FUNCTION|PROCEDURE|VIEW) /)
			sub(/^CREATE/, "CREATE OR REPLACE", line)
		print line
	}
	if (status < 0) {
		print FILENAME ": cannot read " part > "/dev/stderr"
		exit 1
	}
	close(part)
	print ""
	next
}

{ print }
