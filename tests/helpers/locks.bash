# shellcheck shell=bash
# For the programs built on programs/scene.h: the ways to record them, and a short way to state
# what the JSON report must say.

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
