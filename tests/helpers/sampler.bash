# shellcheck shell=bash
# Helpers for the tests of what the sampler sees from outside.

load ../helpers/record

export UNWRAPPED=$PROGRAMS/unwrapped

# blocked(F) gives the rows of time that was blocked directly in the program's function F.
# shellcheck disable=SC2016
JQ_TERMS+='
	def pool($name): .thread_time.pools | named($name);
	def functions: [.stack[] | select(.plumbing | not).function];
	def blocked($name): [.thread_time.pools[].stacks[] | select(.kind and functions[0] == $name)];
	def near($expected; $share): . > $expected * (1 - $share) and . < $expected * (1 + $share);
	def explained: .thread_time | .unexplained_ns <= 0.05 * .wall_ns;
'

# assert_blocked FUNCTION KIND CALLER [OBJECT]: to within 10%, the function was blocked for at least
# as long as the program kept it so, and at most as long as it took. ./measured has both, which
# differ by the time that it waited for a CPU. OBJECT is a regular expression.
assert_blocked() {
	# shellcheck disable=SC2016
	assert_report --arg name "$1" --arg kind "$2" --arg caller "$3" --arg object "${4:-}" \
		--slurpfile measured measured '
		blocked($name) | map(select(.kind == $kind and functions[1] == $caller
			and (.object // "" | test($object))).time_ns)
		| add // 0 | . > 0.9 * ($measured | add.kept_blocked) and . < 1.1 * ($measured | add[$name])'
}

# events NAME: prints the weft:NAME events of ./weft.trace.
events() {
	babeltrace2 weft.trace | { grep " weft:$1: " || true; }
}

# Starts a command whose standard input is a FIFO, which descriptor 7 writes to.
with_input() {
	mkfifo input
	exec 7<>input
	in_background read_from input "$@" >measured
	wait_until test -e ready
}

read_from() {
	[[ $(type -t "$2") == function ]] || exec "${@:2}" <"$1"
	"${@:2}" <"$1"
}
