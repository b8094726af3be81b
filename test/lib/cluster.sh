# shellcheck shell=bash
#
# Throwaway clusters, each with a name and a unix socket of its own.
#
# PostgreSQL refuses to run as root, so under root the servers run as "nobody".
# Clients keep the caller's identity, so they can read a checkout that the
# server cannot: load files with \copy, not COPY.

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

# on_exit COMMAND: run it when the script ends, however it ends.
on_exit() {
	# shellcheck disable=SC2064
	trap "trap '' HUP INT TERM PIPE; set +e; $1" EXIT
}

# as_server COMMAND...: run it as the user that owns the clusters.
as_server() (
	[[ $PWD = "$SCD2_TMP"/* ]] || cd "$SCD2_TMP" || exit
	[ "$EUID" -eq 0 ] || exec "$@"
	exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
)

# server_mkdir DIR: make a directory that the servers can write to.
server_mkdir() {
	mkdir -p "$1"
	chmod 700 "$1"
	[ "$EUID" -ne 0 ] || chown nobody "$1"
}

# The directory that holds a cluster's socket, "data" and "log".
cluster_dir() {
	echo "$SCD2_CLUSTERS/$1"
}

# cluster_init NAME [SETTING...]: make a cluster, but do not start it.
cluster_init() {
	local dir template

	# initdb is slow, so each server version runs it once.
	template=$SCD2_TMP/template-$(postgres -V | cksum | cut -d' ' -f1)
	if [ ! -d "$template" ]; then
		server_mkdir "$template"
		as_server initdb -D "$template" -U postgres -A trust -E UTF8 \
			--no-locale --no-sync >/dev/null
	fi
	dir=$(cluster_dir "$1")
	server_mkdir "$dir"
	as_server cp -Rp "$template" "$dir/data"
	cluster_configure "$1" "listen_addresses = ''" "port = $PGPORT" \
		"fsync = off" "max_prepared_transactions = 10" "timezone = 'UTC'" \
		"shared_buffers = 32MB" "${@:2}"
}

# cluster_configure NAME SETTING...: these take effect at the next start.
cluster_configure() {
	printf '%s\n' "${@:2}" >>"$(cluster_dir "$1")/data/postgresql.conf"
}

# cluster_create NAME [SETTING...]: make, start and use a cluster that has scd2
# in its database "postgres".
cluster_create() {
	cluster_init "$@"
	cluster_start "$1"
	cluster_use "$1"
	sql 'CREATE EXTENSION scd2'
}

# cluster_standby NAME PRIMARY: make and start a streaming replica.
cluster_standby() {
	server_mkdir "$(cluster_dir "$1")"
	as_server pg_basebackup -h "$(cluster_dir "$2")" \
		-D "$(cluster_dir "$1")/data" -R --checkpoint=fast --no-sync
	cluster_start "$1"
}

cluster_start() {
	local dir

	dir=$(cluster_dir "$1")
	as_server pg_ctl start -s -t 300 -D "$dir/data" -l "$dir/log" \
		-o "-k '$dir'" ${SCD2_POSTGRES:+-p "$SCD2_POSTGRES"} </dev/null ||
		fail "cluster $1 did not start: $(tail "$dir/log")"
}

cluster_stop() {
	as_server pg_ctl stop -s -t 300 -D "$(cluster_dir "$1")/data" -m fast
}

# End every process at once, with no checkpoint: the next start replays WAL.
cluster_crash() {
	as_server pg_ctl stop -s -D "$(cluster_dir "$1")/data" -m immediate
}

# cluster_use NAME: point psql, pgbench, pg_dump and the rest at a cluster.
cluster_use() {
	PGHOST=$(cluster_dir "$1")
	export PGHOST
}

# on NAME COMMAND...: run one command against another cluster.
on() {
	PGHOST=$(cluster_dir "$1") "${@:2}"
}

# sql [QUERY [PSQL-OPTION...]]: print bare rows, and fail at the first error.
# Without a query, run the script on standard input.
sql() {
	psql -XqAt -v ON_ERROR_STOP=1 ${1:+-c "$1"} "${@:2}"
}

# stop_everything DIR: end this shell's jobs and the servers under DIR.
stop_everything() {
	local pid file

	for pid in $(jobs -p); do
		kill "$pid" 2>/dev/null || true
	done
	while read -r file; do
		as_server pg_ctl stop -s -D "${file%/*}" -m immediate 2>/dev/null || true
	done < <(find "$1" -name postmaster.pid 2>/dev/null)
	wait
}

# Run the tour of "make demo" in the current database, which must be empty.
show_tour() {
	psql -Xq -v ON_ERROR_STOP=1 -P pager=off <"$SCD2_ROOT/test/demo/tour.sql"
}
