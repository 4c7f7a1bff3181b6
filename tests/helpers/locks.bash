# shellcheck shell=bash
# Helpers for the tests of locks and waits. They record a test program once, and then check the
# saved JSON report with `expect`.

# These two are like by_record and by_dropin, but record uncontended locks too.
by_record_all() {
	rm -rf weft.trace
	weft record --locks=all -- "$@"
}

by_dropin_all() {
	rm -rf weft.trace
	SESSION=test-$$-$RANDOM
	lttng create "$SESSION" --output="$PWD/weft.trace" >/dev/null
	lttng enable-event -u -s "$SESSION" 'weft:*' --exclude weft:locks_contended >/dev/null
	lttng start "$SESSION" >/dev/null
	(with_dropin pthread-wrapper "$@")
	end_session
}

# read_report [OPTION...]: saves the report for `expect`. It also checks that the blame of each row
# adds up to its wait, as it always must.
# shellcheck disable=SC2120
read_report() {
	weft report --json "$@" >report.json
	expect '[.locks[], .waits[] | select((.holders | map(.blame_ns) | add // 0) != .wait_ns).name]' '[]'
}

# record_cases BACKEND PROGRAM [CASE...]: records the program with a function such as by_record,
# reads the report, and checks that nothing was lost.
record_cases() {
	"$1" "$PROGRAMS/$2" "${@:3}"
	read_report
	expect '[.complete, (.notes[] | select(.loss))]' '[true]'
}

# expect FILTER VALUE: the filter gives this value for the saved report. Both are jq expressions.
expect() {
	local actual wanted

	wanted=$(jq -ncS "$2")
	actual=$(jq -cS "$JQ_TERMS $1" report.json 2>&1) || true
	[[ $actual == "$wanted" ]] ||
		fail "$(printf '%s\nexpected: %s\nactual:   %s\n' "$1" "$wanted" "$actual" && weft report locks)"
}
