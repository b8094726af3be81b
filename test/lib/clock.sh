# shellcheck shell=bash
#
# Setting the servers' clock, with clock.c.  Source this after test.sh and
# before starting a cluster.

# set_clock OFFSET: from now on, the servers' clocks are this many seconds
# ahead (+60) or behind (-60).
set_clock() {
	touch -d "@$1" "$SCD2_CLUSTERS/clock"
}

set_clock +0
read -ra compiler <<<"$("$PG_CONFIG" --cc)"
"${compiler[@]}" -Wall -Werror -shared -fPIC -o "$SCD2_CLUSTERS/clock.so" test/lib/clock.c
cat >"$SCD2_CLUSTERS/shifted-postgres" <<END
#!/bin/sh
export LD_PRELOAD='$SCD2_CLUSTERS/clock.so' SCD2_CLOCK='$SCD2_CLUSTERS/clock'
exec '${SCD2_POSTGRES:-$(command -v postgres)}' "\$@"
END
chmod 755 "$SCD2_CLUSTERS/shifted-postgres"
export SCD2_POSTGRES=$SCD2_CLUSTERS/shifted-postgres
