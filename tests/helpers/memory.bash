# shellcheck shell=bash
# Helpers for the tests of resident memory.

load ../helpers/base

export RESIDENT=$PROGRAMS/resident

# A part may exceed what the program put there by $slack mebibytes, which libc and the loader use.
# The pages are not listed again for a rise of 1 or 2%, so a part that was still growing when they
# were listed may also be $lack mebibytes short.
# shellcheck disable=SC2016
JQ_TERMS+='
	def mib: . / 1048576;
	def near($size; $slack): mib | . >= $size - 0.1 and . <= $size + $slack;
	def near($size): near($size; 0.5);
	def almost($size; $lack): near($size - $lack; $lack + 0.5);
	def part($name): .parts[$name].resident_bytes;
	def mapped_by($function): map(select(own.function == $function))[0];
	def adds_up: ([.parts[].resident_bytes] | add) as $sum | $sum + .unread_bytes == .kernel_bytes
		and $sum >= 0.95 * .kernel_bytes and $sum <= 1.05 * .kernel_bytes;
'

# assert_memory CONDITION: the condition is about the "memory" of the JSON report.
assert_memory() {
	[[ $(report ".memory | $1") == true ]] || fail "$(echo "not true: $1" && weft report memory)"
}

read_requests() {
	exec "$@" <requests >answers {REQUESTS}>&-
}

# serve COMMAND...: starts the command in the background. It reads what ask() writes.
serve() {
	mkfifo requests
	exec {REQUESTS}<>requests
	in_background read_requests "$@"
}

# ask MEBIBYTES: has the program map and touch that much more.
ask() {
	echo "$1" >&"$REQUESTS"
	wait_until grep -qsx "mapped $1" answers
}

# Ends the program's input, and so the program.
stop_serving() {
	exec {REQUESTS}>&-
	assert_exits "$PID" 0
}

# Whether the trace that is still being written meets the condition.
has_seen() {
	[[ $(report ".memory | $1" 2>/dev/null) == true ]]
}
