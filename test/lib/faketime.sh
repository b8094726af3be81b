# shellcheck shell=bash
#
# Setting the servers' clock, with libfaketime.  Source this after test.sh and
# before starting a cluster.  The test is skipped if the library is missing.

command -v faketime >/dev/null || skip 'faketime is not installed'

# set_clock OFFSET: from now on, the servers' clocks are this many seconds
# ahead (+60) or behind (-60).  Start a cluster only at +0, or pg_ctl takes its
# PID file for an old one.
set_clock() {
	echo "$1" >"$SCD2_CLUSTERS/clock.new"
	chmod 644 "$SCD2_CLUSTERS/clock.new"
	mv "$SCD2_CLUSTERS/clock.new" "$SCD2_CLUSTERS/clock"
}

set_clock +0
cat >"$SCD2_CLUSTERS/faketime-postgres" <<END
#!/bin/sh
export LD_PRELOAD='$(faketime -f +0 printenv LD_PRELOAD)'
export FAKETIME_TIMESTAMP_FILE='$SCD2_CLUSTERS/clock' FAKETIME_NO_CACHE=1
export FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1
exec '${SCD2_POSTGRES:-$(command -v postgres)}' "\$@"
END
chmod 755 "$SCD2_CLUSTERS/faketime-postgres"
export SCD2_POSTGRES=$SCD2_CLUSTERS/faketime-postgres
