# shellcheck shell=bash
#
# Build scd2 and install it into a private copy of the server.
#
# A server finds its share and lib directories relative to its own binary, so
# a tree of copied binaries and symbolic links is a complete installation that
# we may write to.  The real one is never touched.
#
# Exports:
#   SCD2_ROOT   the checkout
#   SCD2_BUILD  objects, results and logs for this server version
#   SCD2_TMP    removed on exit; holds the private server and the clusters
#   PG_MAJOR    the server's major version
#   PG_CONFIG   the real server's pg_config, as an absolute path
#   PATH        with the private server first

SCD2_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export SCD2_ROOT

# shellcheck source=test/lib/cluster.sh
. "$SCD2_ROOT/test/lib/cluster.sh"

# Find the server, and forget whatever could lead a client to another one.
find_server() {
	local name config=${PG_CONFIG:-pg_config}

	for name in $(compgen -e PG); do
		unset "$name"
	done
	unset LANGUAGE MAKEFLAGS MAKELEVEL MFLAGS
	PG_CONFIG=$(command -v "$config") || fail "$config not found"
	[[ $PG_CONFIG = /* ]] || PG_CONFIG=$PWD/$PG_CONFIG
	PG_MAJOR=$("$PG_CONFIG" --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
	SCD2_BUILD=$SCD2_ROOT/build/$PG_MAJOR
	PATH=$("$PG_CONFIG" --bindir):$PATH
	export PG_CONFIG PG_MAJOR SCD2_BUILD
	export LC_ALL=C PGCLIENTENCODING=UTF8 PGUSER=postgres PGPORT=5432
	export PGDATABASE=postgres PSQLRC=/dev/null
}

make_scratch() {
	SCD2_TMP=$(mktemp -d "${TMPDIR:-/tmp}/scd2.XXXXXX")
	chmod 755 "$SCD2_TMP"
	export SCD2_TMP SCD2_CLUSTERS=$SCD2_TMP/clusters PGHOST=$SCD2_TMP/nowhere
	on_exit remove_scratch
}

remove_scratch() {
	stop_everything "$SCD2_TMP"
	rm -rf "$SCD2_TMP"
}

# link_entries FROM TO: link each entry of FROM that TO lacks, except scd2's.
link_entries() {
	local entry entries=()

	mkdir -p "$2"
	for entry in "$1"/*; do
		[[ ${entry##*/} = scd2* || -e $2/${entry##*/} ]] || entries+=("$entry")
	done
	[ ${#entries[@]} -eq 0 ] || ln -s "${entries[@]}" "$2"
}

# Conda's binaries do not follow a move: their paths were written in when they
# were installed, over NUL padding.  Write ours in the same way.
repoint_binaries() {
	local dir

	for dir in "$("$PG_CONFIG" --sharedir)" "$("$PG_CONFIG" --pkglibdir)"; do
		DIR=$dir DEST=$1 perl -0777 -pi -e '
			$room = length $ENV{DEST};
			s/(?<=\0)\Q$ENV{DIR}\E\0{$room}(?=\0)/$ENV{DEST}$ENV{DIR}/g' "${@:2}"
	done
}

# stage_server DESTDIR: mirror PG_CONFIG's server, without scd2, under DESTDIR.
stage_server() {
	local bin share dir

	bin=$("$PG_CONFIG" --bindir)
	share=$("$PG_CONFIG" --sharedir)
	[ -x "$bin/postgres" ] || fail "no PostgreSQL server in $bin"

	# These resolve links to themselves before they look for their neighbours.
	mkdir -p "$1$bin"
	cp "$bin"/{postgres,initdb,pg_ctl,pg_upgrade,pg_config} "$1$bin"
	for dir in "$bin" "$share/extension" "$share" \
		"$("$PG_CONFIG" --pkglibdir)" "$(dirname "$bin")/lib"; do
		[ ! -d "$dir" ] || link_entries "$dir" "$1$dir"
	done

	[ "$("$1$bin/pg_config" --sharedir)" != "$share" ] ||
		repoint_binaries "$1" "$1$bin"/{postgres,pg_config}
	[ "$("$1$bin/pg_config" --sharedir)" -ef "$1$share" ] ||
		fail "the server in $bin does not work from a copy"
}

# build_scd2 SOURCE BUILD MAKE-ARGUMENT...: run make in the directory BUILD,
# reusing the objects there if they are for this server.
build_scd2() {
	local server source

	server=$("$PG_CONFIG" --version --bindir)
	[ "$(cat "$2/server" 2>/dev/null)" = "$server" ] || rm -rf "$2"
	mkdir -p "$2"
	echo "$server" >"$2/server"
	# Relative, because make cannot take a path with a space in it.
	source=$(realpath --relative-to="$2" "$1")
	(
		# Two runs in one checkout share the objects.
		! command -v flock >/dev/null || flock 9
		make -s -j"$(getconf _NPROCESSORS_ONLN)" -C "$2" -f "$source/Makefile" "${@:3}"
	) 9>"$2/lock" >&2 || fail "the build failed"
}

# use_server DESTDIR: run this copy of the server from now on.
use_server() {
	PATH=$1$("$PG_CONFIG" --bindir):$PATH
}

# Everything that a script needs before it calls cluster_create.
stage() {
	umask 022
	find_server
	make_scratch
	stage_server "$SCD2_TMP/server"
	build_scd2 "$SCD2_ROOT" "$SCD2_BUILD/obj" install DESTDIR="$SCD2_TMP/server"
	use_server "$SCD2_TMP/server"
}
