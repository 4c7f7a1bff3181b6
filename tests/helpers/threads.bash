# shellcheck shell=bash
# Helpers for tests of the threads' time.

# More definitions for jq filters. Times are in nanoseconds.
# shellcheck disable=SC2016
THREAD_TERMS='
	def pool($name): .pools | named($name);
	def has_frame($name): any(.stack[]; .function == $name);
	def time_in($state; $name): [.pools[].stacks[] | select(.state == $state and has_frame($name)).time_ns] | add // 0;
	def near($other; $share): (. - $other | fabs) <= $share * $other;
	def near_clock($clock; $runnable): (. - $clock | fabs) <= 0.05 * $clock + $runnable;
	def first_wait: first(.stacks[] | select(.state == "blocked" or .state == "idle"));
	def parts: .running_ns + .runnable_ns + .blocked_ns + .idle_ns + .unexplained_ns;
	def adds_up: parts == .wall_ns and ([.blocked_by_kind[]] | add // 0) == .blocked_ns;
'

# assert_times CONDITION [OPTION...]: the condition holds for the JSON of weft report threads.
assert_times() {
	local json

	json=$(weft report threads --json "${@:2}")
	[[ $(jq "$JQ_TERMS $THREAD_TERMS .thread_time | $1" <<<"$json") == true ]] ||
		fail "$(echo "not true: $1" && weft report threads "${@:2}")"
}

# measured FILE NAME: the figure that a program printed on a line "NAME FIGURE".
measured() {
	awk -v name="$2" '$1 == name { print $2 }' "$1"
}
