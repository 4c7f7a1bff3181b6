#!/usr/bin/env bats
# The critical path of programs whose answer is known. Their slow part takes at least 300 ms.

load ../helpers/base

setup_file() {
	start_daemon
	build path-cases
}

record_case() {
	weft record "${@:2}" -- "$PROGRAMS/path-cases" "$1"
}

# time(STATE; FUNCTION; CHAIN) adds up the entries in that function whose chain matches, in ms.
# shellcheck disable=SC2016
TERMS='
	def adds_up: .elapsed_ns as $whole | [([.entries[].gain_at_most_ns] | add),
		([.entries[].chains[].ns] | add), ([.entries[].stacks[].ns] | add), ([.pools[].ns] | add),
		((.own, .parts) | .running_ns + .runnable_ns + .blocked_ns + .unexplained_ns)] | all(. == $whole);
	def time($state; $function; $chain): [.entries[] | select(.state == $state and own.function == $function)
		| .chains[] | select(.text | test($chain)).ns] | add // 0 | . / 1e6;
	def gain($lock): [.locks[] | select(.name == $lock).gain_at_most_ns] | add // 0 | . / 1e6;
'

# assert_path [OPTION...] CONDITION
assert_path() {
	[[ $(weft report --json "${@:1:$#-1}" | jq "$JQ_TERMS $TERMS .path | adds_up and (${*: -1})") == true ]] ||
		fail "$(echo "not true: ${*: -1}" && weft report path --top=20 "${@:1:$#-1}")"
}

@test "the lock with the most waiting is not on the path, and the one that delays main is" {
	chain='main < joined worker < waited for gate < held by compact'
	record_case loud_lock

	assert_report '.locks[0].name == "loud"'
	assert_path "time(\"blocked\"; \"compact\"; \"^$chain$\") > 250 and .work == null"
	assert_path '.locks[0].name == "gate" and gain("loud") < gain("gate") / 3'
	# The trace is longer if the program loses its CPU while it exits.
	assert_report '.path.elapsed_ns == (.thread_time.pools | named("main").wall_ns)
		and .path.elapsed_ns <= .duration_ns'

	run -0 weft report path
	assert_line --regexp '^1  sleep +[0-9]+% +gain at most ~?[0-9.]+ m?s +thread [0-9]+ compactor$'
	assert_line --regexp "% +in +compact $(location_of path-cases.c compacts)$"
	assert_line --regexp "% +through +$chain$"
	assert_output --partial 'A gain is an upper bound'
}

@test "--thread, --under and a window choose whose time is followed" {
	record_case loud_lock

	assert_path --thread=worker '.scope == "thread" and
		time("blocked"; "compact"; "^worker < waited for gate < held by compact$") > 250'
	assert_path --under=enter_gate '.scope == "under" and
		time("blocked"; "compact"; "^enter_gate < waited for gate < held by compact$") > 250'
	assert_path --thread=chatter '.threads == 4 and .locks[0].name == "loud" and gain("gate") == 0'
	assert_path --from=100ms --to=200ms '.elapsed_ns == 100e6'
}

@test "critical-time is a metric of the other commands" {
	record_case nested_locks

	assert_equal "$(weft export --format=folded --metric=critical-time 2>/dev/null |
		awk '{ sum += $NF } END { print sum }')" "$(report .path.elapsed_ns)"
	run -0 weft annotate --metric=critical-time path-cases.c
	assert_line --regexp '[0-9.]+ m?s .*/\* compacts \*/'
	run -1 weft check --max critical-time=100ms
}

@test "a holder that waits for another lock leads on to that one's holder" {
	record_case nested_locks

	assert_path 'time("blocked"; "compact";
		"^main < waited for gate < held by take_both < waited for inner < held by compact$") > 250'
	assert_path 'gain("gate") >= gain("inner") and gain("inner") > 250'
}

@test "the path of a pipeline lies in its slow stage, and the stage that it starves is not idle" {
	held_up_us=$(record_case pipeline)

	assert_path 'time("running"; "parse"; "^main < joined storer < waited for .* < woken by parser$") > 150'
	assert_path ".parts.blocked_by_group.sleep <= 1000 * $held_up_us + 1e6 and .work == null"
	assert_report '.thread_time.pools | named("storer").idle_ns | numbers < 100e6'
}

@test "without CPU samples, running time is billed to the stack that ended it, and marked" {
	record_case pipeline --no-cpu

	assert_path '[.entries[] | select(.state == "running")][0] | .stack_is_end and
		.gain_at_most_ns > 200e6 and (.stack | map(.function) | .[:2] == ["push", "parse"])'
	run -0 weft report path
	assert_line --regexp '% +ended at +push path-cases.c:[0-9]+ < parse '
	assert_output --partial 'billed to the stack that ended it'
}

@test "a barrier leads to its straggler" {
	record_case barrier

	assert_path 'time("blocked"; "straggle";
		"^main < joined quick < waited at step < reached last by straggler$") > 200'
}

@test "a final join bills only its own length to the background thread" {
	record_case last_join

	assert_path '(time("running"; "compute"; "^main$") > 200) and
		([.links[] | select(.parent == null).ns] | add // 0) <= .own.blocked_ns and .own.blocked_ns < 150e6'
}

@test "the path crosses to another process through a shared lock and a pipe" {
	record_case two_processes

	assert_path 'time("blocked"; "two_processes"; "< held by two_processes$") > 250'
	assert_path 'time("blocked"; "produce"; "^main < waited for .*pipe.* < woken by path-cases$") > 250'
}

@test "the path of make -j2 is its slow job" {
	# The semicolon makes a shell start the job.
	printf '%s\n' 'all: slow a b c' "slow: ; $PROGRAMS/path-cases slow_job; true" \
		"a b c: ; $PROGRAMS/path-cases quick_job" >Makefile
	env -u MAKEFLAGS weft record -- make -s -j2

	assert_path 'time("blocked"; "slow_job"; "^main < .* sh < waited for child path-cases$") > 300'
	assert_path '.work == null and .pools[0].name == "path-cases"'
}

@test "if main only sleeps, the path of the work is shown too" {
	record_case server

	assert_path 'time("blocked"; "server"; "^main$") > 550'
	assert_path '.work | adds_up and .locks[0].name == "gate" and
		time("blocked"; "handle"; "^the work < waited for gate < held by handle$") > 300 and
		time("blocked"; "server"; "") == 0'
	run -0 weft report path
	assert_line --regexp '^CRITICAL PATH of the work .*summed over 4 threads$'
}

@test "so it is if main mostly accepts or exits early, but not if it is alone and sleeps" {
	record_case acceptor
	assert_path '(.work | time("blocked"; "handle"; "") > 30 and time("blocked"; "acceptor"; "") == 0)'

	weft record -- "$PROGRAMS/path-cases" daemonize last_join
	assert_path '.work | time("running"; "compute"; "") > 200'

	record_case slow_job
	assert_path '.work == null and time("blocked"; "slow_job"; "^main$") > 550'
}

@test "the gap between two runs is no sign of a server" {
	weft record -o first -- true
	weft record -o second -- true

	assert_path -i first -i second '.work == null'
}

@test "a trace without the threads' times says how to record them" {
	record_case quick_job --waits=off

	run -0 weft report path
	assert_output --partial 'not recorded'
	assert_report '.path == null'
}
