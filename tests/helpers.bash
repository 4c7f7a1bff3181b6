# shellcheck shell=bash
# Loaded by every bats file. A file gets its own session daemon and folder of programs, and each
# test runs in an empty folder. A file that needs more calls these from its own hooks.

bats_require_minimum_version 1.8.0
bats_load_library bats-support
bats_load_library bats-assert

export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-120}
TESTS=$(dirname "${BASH_SOURCE[0]}")
export PROGRAMS=$BATS_FILE_TMPDIR/programs

setup_file() { start_daemon; }
teardown_file() { stop_daemon; }
setup() { enter_test; }
teardown() { leave_test; }

# Polls until the command succeeds. Fails after $PATIENCE seconds (30).
wait_until() {
	local deadline=$((SECONDS + ${PATIENCE:-30}))

	until "$@"; do
		((SECONDS < deadline)) || { echo "never came true: $*" >&2 && return 1; }
		sleep 0.02
	done
}

# True once the process is gone, or is a zombie that nobody has reaped.
has_ended() {
	[[ $(ps -o state= -p "$1") != [^Z] ]]
}

daemon_pid() {
	cat "$LTTNG_HOME/.lttng/lttng-sessiond.pid"
}

# A new home, with no daemon in it. Short, because it holds sockets.
new_lttng_home() {
	LTTNG_HOME=$(mktemp -d /tmp/weft-home.XXXXXX)
	export LTTNG_HOME HOME=$LTTNG_HOME
}

# bats waits for whoever inherits its descriptor 3.
start_daemon() {
	new_lttng_home
	lttng-sessiond --daemonize --no-kernel 3>&-
}

# A daemon that is stuck ignores SIGTERM.
stop_daemon() {
	local pid consumers

	if pid=$(daemon_pid 2>/dev/null) && ! has_ended "$pid"; then
		mapfile -t consumers < <(pgrep -P "$pid")
		kill -CONT "$pid" "${consumers[@]}"
		kill "$pid"
		PATIENCE=5 wait_until has_ended "$pid" || kill -KILL "$pid" "${consumers[@]}"
	fi
	rm -rf "$LTTNG_HOME"
}

enter_test() {
	cd "$BATS_TEST_TMPDIR" || return
	BACKGROUND=()
}

leave_test() {
	((${#BACKGROUND[@]} == 0)) || kill -KILL "${BACKGROUND[@]}" 2>/dev/null || true
	[[ -z ${SESSION:-} ]] || timeout 10 lttng destroy --no-wait "$SESSION" &>/dev/null || true
}

# Starts a command, and sets $PID. It is killed when the test ends.
in_background() {
	"$@" 3>&- &
	PID=$!
	BACKGROUND+=("$PID")
}

# build NAME [FLAG...]: compiles tests/programs/NAME.c or .cpp to $PROGRAMS/NAME.
build() {
	local name=$1

	shift
	mkdir -p "$PROGRAMS"
	if [[ -f $TESTS/programs/$name.cpp ]]; then
		${CXX:-g++} -O2 -g -pthread "$TESTS/programs/$name.cpp" -o "$PROGRAMS/$name" "$@"
	else
		${CC:-gcc} -O2 -g -pthread "$TESTS/programs/$name.c" -o "$PROGRAMS/$name" "$@"
	fi
}

# line_of FILE MARK: the line of tests/programs/FILE that ends in the comment /* MARK */.
line_of() {
	grep -nF "/* $2 */" "$TESTS/programs/$1" | cut -d: -f1
}

# create_session EVENTS [CONTEXT...]: an ordinary session that will write to ./weft.trace.
create_session() {
	SESSION=test-$$-$RANDOM
	lttng create "$SESSION" --output="$PWD/weft.trace" >/dev/null
	lttng enable-channel -u -s "$SESSION" --subbuf-size=2M --num-subbuf=8 main >/dev/null
	lttng enable-event -u -s "$SESSION" -c main "$1" >/dev/null
	for context in "${@:2}"; do
		lttng add-context -u -s "$SESSION" -t "$context" >/dev/null
	done
}

start_session() {
	create_session "$@"
	lttng start "$SESSION" >/dev/null
}

# Fails, rather than hangs, if an event was left half-written.
end_session() {
	timeout 20 lttng destroy "$SESSION" >/dev/null || return
	SESSION=
}

# preloading NAMES: prints the LD_PRELOAD for helpers named as in "pthread-wrapper cyg-profile".
preloading() {
	local name list=()

	for name in $1; do
		list+=("liblttng-ust-$name.so")
	done
	echo "${list[*]}"
}

# with_dropin NAMES COMMAND...: becomes the command, with weft's helpers preloaded as a user would.
# So it belongs in a subshell: under `run`, `in_background` or parentheses.
with_dropin() {
	eval "$(weft env)"
	LD_PRELOAD=$(preloading "$1") exec "${@:2}"
}

# The same, with LTTng's own helpers.
with_stock() {
	LD_PRELOAD=$(preloading "$1") exec "${@:2}"
}

# report [JQ-OPTION...] FILTER: asks the JSON report of ./weft.trace.
report() {
	weft report --json >report.json && jq -r "$@" report.json
}

# assert_report [JQ-OPTION...] CONDITION
assert_report() {
	[[ $(report "$@") == true ]] || fail "$(echo "not true: ${*: -1}" && weft report)"
}

# At most 5% of the first lock's waiting has no holder.
assert_holders_known() {
	assert_report '.locks[0] | ([.holders[] | select(.kind == "unknown").blame_ns] | add // 0) <= 0.05 * .wait_ns'
}

# Skips for want of something that a machine may lack, but that CI must have.
skip_unless_ci() {
	[[ -z $CI ]] || fail "$1"
	skip "$1"
}
