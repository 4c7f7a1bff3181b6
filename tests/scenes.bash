# shellcheck shell=bash
# For the programs built on programs/scene.h: the ways to record them, and a short way to state
# what the JSON report must say.

# shellcheck disable=SC2016
JQ_TERMS='
	def named($name): map(select(.name == $name)) | if length == 1 then .[0] else error("not one \($name)") end;
	def lock($name): .locks | named($name);
	def wait($name): .waits | named($name);
	def own: .stack | map(select(.plumbing | not))[0];
	def threads: .holders | map(select(.kind == "thread"));
	def held_by: threads | map(own.function) | unique;
	def waited_in: .waiters | map(own.function) | unique;
	def blamed: [threads[].blame_ns] | add // 0;
	def summary: [.name, .kind, .waits, waited_in, held_by, blamed >= 30e6];
'

by_record() {
	weft record -- "$@"
}

by_record_all() {
	weft record --locks=all -- "$@"
}

by_dropin() {
	start_session 'weft:*'
	(with_dropin pthread-wrapper "$@")
	end_session
}

by_dropin_all() {
	SESSION=test-$$-$RANDOM
	lttng create "$SESSION" --output="$PWD/weft.trace" >/dev/null
	lttng enable-event -u -s "$SESSION" 'weft:*' --exclude weft:locks_contended >/dev/null
	lttng start "$SESSION" >/dev/null
	(with_dropin pthread-wrapper "$@")
	end_session
}

# read_report [OPTION...]: makes the report that `expect` asks, and checks what always holds.
# shellcheck disable=SC2120
read_report() {
	weft report --json "$@" >report.json
	expect '[.locks[], .waits[] | select((.holders | map(.blame_ns) | add // 0) != .wait_ns).name]' '[]'
}

# stage WAY PROGRAM [SCENE...]: records the program, which must lose nothing, and reads the report.
stage() {
	"$1" "$PROGRAMS/$2" "${@:3}"
	read_report
	expect '[.complete, (.notes[] | select(.loss))]' '[true]'
}

# expect FILTER VALUE: both are in jq's language.
expect() {
	local actual wanted

	wanted=$(jq -ncS "$2")
	actual=$(jq -cS "$JQ_TERMS $1" report.json 2>&1) || true
	[[ $actual == "$wanted" ]] ||
		fail "$(printf '%s\nexpected: %s\nactual:   %s\n' "$1" "$wanted" "$actual" && weft report)"
}
