# shellcheck shell=bash
# The helpers that all tests of an installation load.
#
# Each file gets its own session daemon and folder of programs, and each test runs in an empty
# folder. A file that defines its own setup or teardown hook calls the functions of the default one.

bats_require_minimum_version 1.8.0
bats_load_library bats-support
bats_load_library bats-assert

# Time limits only end a hang. They are far beyond what a busy machine needs.
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-300}
export LTTNG_UST_REGISTER_TIMEOUT=30000
export PAGER=cat
TESTS=$(dirname "$BATS_TEST_DIRNAME")
export PROGRAMS=$BATS_FILE_TMPDIR/programs

setup_file() { start_daemon; }
teardown_file() { stop_daemon; }
setup() { enter_test; }
teardown() { leave_test; }

# Polls until the command succeeds. Fails after $TIMEOUT_S seconds, which is 60 by default.
wait_until() {
	local deadline=$((SECONDS + ${TIMEOUT_S:-60}))

	until "$@"; do
		((SECONDS < deadline)) || { echo "never came true: $*" >&2 && return 1; }
		sleep 0.02
	done
}

# True once the process is gone, or is a zombie that nobody has reaped.
has_ended() {
	local stat=

	read -r stat 2>/dev/null <"/proc/${1:-none}/stat" || true
	[[ ${stat##*) } != [^Z]* ]]
}

daemon_pid() {
	cat "$LTTNG_HOME/.lttng/lttng-sessiond.pid"
}

# Switches to a new home that has no daemon. Its path is short, because it holds sockets.
new_lttng_home() {
	LTTNG_HOME=$(mktemp -d /tmp/weft-home.XXXXXX)
	export LTTNG_HOME HOME=$LTTNG_HOME
}

# Descriptor 3 is closed here and elsewhere, because bats waits for every process that has it open.
start_daemon() {
	new_lttng_home
	lttng-sessiond --daemonize --no-kernel 3>&-
}

# A daemon that is stuck ignores SIGTERM, and is then killed.
stop_daemon() {
	local pid consumers

	if pid=$(daemon_pid 2>/dev/null) && ! has_ended "$pid"; then
		mapfile -t consumers < <(pgrep -P "$pid")
		kill -CONT "$pid" "${consumers[@]}"
		kill "$pid"
		TIMEOUT_S=5 wait_until has_ended "$pid" || kill -KILL "$pid" "${consumers[@]}"
	fi
	rm -rf "$LTTNG_HOME"
}

enter_test() {
	cd "$BATS_TEST_TMPDIR" || return
	BACKGROUND=()
	WATCHDOG=${BATS_killer_pid:-}
}

# Kills the test's background processes. Start times are compared, because a pid may have been
# reused.
leave_test() {
	local pid

	# After a failure bats 1.13 has lost its watchdog's pid, and would wait out the time limit.
	[[ -v BATS_killer_pid ]] || BATS_killer_pid=${WATCHDOG:-}
	for pid in "${!BACKGROUND[@]}"; do
		[[ $(start_time_of "$pid") != "${BACKGROUND[pid]}" ]] || kill -KILL "$pid" 2>/dev/null || true
	done
	[[ -z ${SESSION:-} ]] || timeout 10 lttng destroy --no-wait "$SESSION" &>/dev/null || true
}

start_time_of() {
	local status=

	read -r status 2>/dev/null <"/proc/$1/stat" || true
	cut -d' ' -f20 <<<"${status##*) }"
}

# kill_afterwards PID...: has these processes killed when the test ends.
kill_afterwards() {
	local pid

	for pid in "$@"; do
		BACKGROUND[pid]=$(start_time_of "$pid")
	done
}

# Starts a command, and sets $PID. It is killed when the test ends.
in_background() {
	"$@" 3>&- &
	PID=$!
	kill_afterwards "$PID"
}

# assert_exits PID STATUS: waits for a background command, and checks its exit status.
assert_exits() {
	local status=0

	wait_until has_ended "$1"
	wait "$1" || status=$?
	assert_equal "$status" "$2"
}

# Pins the test itself, so that the program, the drain and the collector all share one CPU.
on_one_cpu() {
	taskset -pc "$(taskset -pc $BASHPID | grep -o '[0-9]*$')" $BASHPID >/dev/null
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
# If there is none it prints a word, because an empty result would match any line.
line_of() {
	grep -nF "/* $2 */" "$TESTS/programs/$1" | cut -d: -f1 | grep . || echo unmarked
}

# location_of FILE MARK: the same line as reports show it, which is FILE:NUMBER.
location_of() {
	echo "$1:$(line_of "$1" "$2")"
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# Prints the folder in which weft's libraries are installed.
library_folder() {
	(eval "$(weft env)" && echo "${LD_LIBRARY_PATH%%:*}")
}

# A test that parses the metadata calls this. LTTng 2.15 and later would write CTF 2, which is JSON.
use_ctf_1() {
	case $(lttng-sessiond --version) in
	2.1[34].*) ;;
	*) SESSION_FORMAT=--trace-format=ctf-1.8 ;;
	esac
}

# create_session EVENTS [CONTEXT...]: creates an ordinary session that will write to ./weft.trace.
create_session() {
	SESSION=test-$$-$RANDOM
	lttng create "$SESSION" --output="$PWD/weft.trace" ${SESSION_FORMAT:+"$SESSION_FORMAT"} >/dev/null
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

# with_dropin NAMES COMMAND...: executes the command with weft's helpers preloaded. It replaces the
# shell, so it belongs in a subshell: under `run`, `in_background` or parentheses.
with_dropin() {
	eval "$(weft env)"
	LD_PRELOAD=$(preloading "$1") exec "${@:2}"
}

# with_stock NAMES COMMAND...: does the same with LTTng's own helpers.
with_stock() {
	LD_PRELOAD=$(preloading "$1") exec "${@:2}"
}

# trace_dropin NAMES COMMAND...: runs the command with those helpers, in a session that writes all
# of weft's events to a new ./weft.trace.
trace_dropin() {
	local status=0

	rm -rf weft.trace
	start_session 'weft:*'
	(with_dropin "$@") || status=$?
	end_session
	return "$status"
}

# These two record a command to a new ./weft.trace, one with each backend. A test that applies to
# both takes the function's name as an argument.
by_record() {
	rm -rf weft.trace
	weft record -- "$@"
}

by_dropin() {
	trace_dropin "${HELPERS:-pthread-wrapper}" "$@"
}

drain_wakeups() {
	awk '/^Name:/ { name = $2 } name == "weft-drain" && /^voluntary_ctxt/ { count = $2 }
		END { print count + 0 }' <(cat /proc/"$1"/task/*/status 2>/dev/null)
}

drain_has_woken() {
	(($(drain_wakeups "$1") >= $2))
}

# await_drain PID: returns once the drop-in's drain has made a whole pass since this call.
await_drain() {
	wait_until drain_has_woken "$1" "$(($(drain_wakeups "$1") + 2))"
}

# Definitions for jq filters on the JSON report. On a busy machine the wake-up can get more blame
# than any thread, so tests use `threads` or `holder` and not the first of .holders.
#
# Unlike jq's own, this all() is false for an empty list. Use none() where the list may be empty.
# shellcheck disable=SC2016
JQ_TERMS='
	def all(rows; condition): [rows | condition] | length > 0 and (any(not) | not);
	def all(condition): all(.[]; condition);
	def none(rows; condition): any(rows; condition) | not;
	def has_note($code): any(.notes[]; .code == $code);
	def named($name): map(select(.name == $name)) | if length == 1 then .[0] else error("not one \($name)") end;
	def lock($name): .locks | named($name);
	def wait($name): .waits | named($name);
	def own: .stack | map(select(.plumbing | not))[0];
	def threads: .holders | map(select(.kind == "thread"));
	def holder: .locks[0] | threads[0];
	def held_by: threads | map(own.function) | unique;
	def waited_in: .waiters | map(own.function) | unique;
	def blamed: [threads[].blame_ns] | add // 0;
	def summary: [.name, .kind, .waits, waited_in, held_by, blamed >= 30e6];
'

# report [JQ-OPTION...] FILTER: applies the filter to the JSON report of ./weft.trace.
report() {
	weft report --json >report.json && jq -r "${@:1:$#-1}" "$JQ_TERMS ${*: -1}" report.json
}

# assert_report [JQ-OPTION...] CONDITION
assert_report() {
	[[ $(report "$@") == true ]] || fail "$(echo "not true: ${*: -1}" && weft report --all --top=10)"
}

# assert_note CODE [REGEX]: the report has a note with this code, whose message matches.
assert_note() {
	# shellcheck disable=SC2016
	assert_report --arg code "$1" --arg text "${2:-}" \
		'any(.notes[]; .code == $code and (.message | test($text)))'
}

# assert_check_fails OPTION...: weft check finds a breach or cannot tell, and does not crash.
assert_check_fails() {
	run weft check "$@"
	assert_regex "$status" '^[12]$'
}

# At most 5% of the first lock's waiting has no holder.
assert_holders_known() {
	assert_report '.locks[0] | ([.holders[] | select(.kind == "unknown").blame_ns] | add // 0) <= 0.05 * .wait_ns'
}

has_namespaces() {
	unshare -Urm true
}

# Do not call this in setup_file or in a subshell, where bats cannot skip.
need_namespaces() {
	has_namespaces || skip 'this user cannot make namespaces'
}

# terminal TMUX-COMMAND...: controls a tmux server that is the test's own.
terminal() {
	SHELL=/bin/sh tmux -u -f /dev/null -S "$LTTNG_HOME/tmux-$BATS_TEST_NUMBER" "$@" 3>&-
}
