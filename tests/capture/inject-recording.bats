#!/usr/bin/env bats
# What the recording of a process shows, if weft came after it had started. programs/running.c runs
# once for each way of linking, and all of them are recorded together.
# shellcheck disable=SC2016 # The dollars are for jq.

load ../helpers/inject

WAYS=(lazy now fixed jemalloc)

# start_running WAY: starts that build in a new folder of its name.
start_running() {
	mkdir "$1"
	in_background env -C "$1" "$PROGRAMS/$1" "$PROGRAMS"
	CASES+=("$PID")
	echo "$PID" >"$1/pid"
	wait_until test -e "$1/untouched"
}

# do_round WAY...
do_round() {
	local way

	for way in "$@"; do touch "$way/go"; done
	for way in "$@"; do wait_until has_done "$way"; done
	for way in "$@"; do refute has_ended "$(<"$way/pid")"; done
}

has_done() {
	[[ ! -e $1/go ]] || has_ended "$(<"$1/pid")"
}

# stop_running WAY...
stop_running() {
	local way

	for way in "$@"; do
		touch "$way/stop"
		assert_exits "$(<"$way/pid")" 0
	done
}

# build_way WAY FLAG...
build_way() {
	build running "${@:2}"
	mv "$PROGRAMS/running" "$PROGRAMS/$1"
}

setup_file() {
	start_daemon
	build running-plugin -shared -fPIC -Wl,-z,lazy
	for name in early deep late; do cp "$PROGRAMS/running-plugin" "$PROGRAMS/$name.so"; done
	build_way lazy -fPIE -pie -Wl,-z,lazy
	build_way now -fPIE -pie -fno-plt -Wl,-z,now,-z,relro
	build_way fixed -fno-pie -no-pie -Wl,-z,lazy
	build_way jemalloc -fPIE -pie -Wl,-z,lazy,--no-as-needed -l:libjemalloc.so.2
	cd "$BATS_FILE_TMPDIR" || return
	for way in "${WAYS[@]}"; do start_running "$way"; done
	attach --heap=exact --cpu
	do_round "${WAYS[@]}"
	detach
	for way in "${WAYS[@]}"; do wait_until test -e "$way/untouched"; done
	do_round "${WAYS[@]}"
	stop_running "${WAYS[@]}"
	weft report --json >all.json
	for way in "${WAYS[@]}"; do weft report --json --pid="$(<"$way/pid")" >"$way.json"; done
}

# A failure in setup_file must not leave the programs running.
teardown_file() {
	for way in "${WAYS[@]}"; do touch "$BATS_FILE_TMPDIR/$way/stop" || true; done
	stop_daemon
}

TERMS='
	def under($name): [.heap.stacks[] | select(any(.stack[]; .function == $name))];
	def heap_of($name): under($name) | [(map(.allocations) | add), (map(.live_blocks) | add)];
'

# assert_in NAME CONDITION: NAME is a way of linking, or "all".
assert_in() {
	[[ $(jq "$JQ_TERMS $TERMS $2" "$BATS_FILE_TMPDIR/$1.json") == true ]] || fail "not true in $1: $2"
}

assert_in_each() {
	for way in "${WAYS[@]}"; do assert_in "$way" "$1"; done
}

@test "every allocation and free is seen, however the program and its libraries are bound" {
	for name in directly first_time by_pointer in_libc in_early_library in_late_library in_thread; do
		assert_in_each "heap_of(\"allocate_$name\") == [100, 0]"
	done
}

@test "forked and executed children are recorded, and see the environment that they were given" {
	assert_in all 'heap_of("allocate_in_fork") == [400, 0]'
	assert_in all 'heap_of("allocate_after_exec") == [400, 0]'
	assert_in all 'has_note("not-traced") | not'
}

@test "only a library that keeps its own allocator is reported as bypassing weft" {
	assert_in jemalloc 'any(.notes[]; .code == "own-scope" and (.message | test("deep.so")))'
	for way in lazy now fixed; do
		assert_in "$way" 'none(.notes[]; .code | test("^own-|interposed"))'
	done
}

@test "a new wait has its holder, and an older one its lock, stack and holder's thread" {
	assert_in_each 'lock("new_lock") | held_by == ["hold_new_lock"]'
	assert_in_each '.processes[0].pid as $pid | lock("old_lock") | waited_in == ["wait_from_before"]
		and .unfinished_waits == 0 and any(.holders[].threads[]; .tid == $pid)'
	assert_in all '.deadlocks == []'

	run -0 weft report locks -i "$BATS_FILE_TMPDIR/weft.trace" --pid="$(<"$BATS_FILE_TMPDIR/lazy/pid")"

	assert_output --regexp "the holder's stack was not seen.*thread $(<"$BATS_FILE_TMPDIR/lazy/pid")"
}

@test "threads from before are shown where they are blocked, and sampled where they only compute" {
	for way in "${WAYS[@]}"; do
		options=(-i "$BATS_FILE_TMPDIR/weft.trace" --pid="$(<"$BATS_FILE_TMPDIR/$way/pid")" --all)

		run -0 weft report threads "${options[@]}"
		assert_output --regexp 'stay_in_read running.c'
		run -0 weft report cpu "${options[@]}"
		assert_output --partial only_compute
	done
}

@test "what came before is stated as unknown, and no check passes on it" {
	trace=(-i "$BATS_FILE_TMPDIR/weft.trace" --pid="$(<"$BATS_FILE_TMPDIR/lazy/pid")")

	assert_in lazy 'has_note("attached") and has_note("attached-heap") and .heap.unknown_frees >= 100'
	assert_in lazy 'none(.notes[]; .loss)'
	for limit in --max=peak-bytes=1GiB --max=live-bytes=0 --no-deadlock; do
		run -2 weft check "${trace[@]}" --from=1ms --to=100s "$limit"
		assert_output --partial 'weft attached'
	done
	run -2 weft check "${trace[@]}" --max=lock-wait=100s
	assert_output --partial 'weft attached'
}

@test "when weft is killed the process detaches by itself, and the next recording starts afresh" {
	start_running now
	attach --heap=sample:1GiB --cpu
	do_round now
	refute test -e now/untouched
	signal_between_events STOP "$(collector_pid)"
	kill -KILL "$(collector_pid)" "$RECORDER"

	wait_until test -e now/untouched

	refute is_recorded "$(<now/pid)"
	assert_equal "$(cat "/proc/$(<now/pid)/timers" 2>/dev/null)" ''
	do_round now
	attach --heap=auto -o again
	do_round now
	detach
	stop_running now
	weft report --json -i again --pid="$(<now/pid)" >"$BATS_FILE_TMPDIR/again.json"
	assert_in again 'heap_of("allocate_directly") == [100, 0]'
	assert_in again 'heap_of("allocate_in_old_thread") == [100, 0]'
	assert_in again 'heap_of("allocate_in_late_library") == [100, 0]'
	assert_in again 'lock("new_lock") | .waits == 1 and held_by == ["hold_new_lock"]'
}

@test "a program that cannot take weft's library starts as it would have, and is named" {
	echo 'extern char **environ; int main(void) { return environ[0] != 0; }' >bare.c
	${CC:-gcc} -static bare.c -o static
	gcc -fsanitize=address bare.c -o sanitized
	printf '#!%s\n' "$PWD/static" >script
	chmod +x script
	in_background sh -c 'touch ready; until test -e go; do sleep 0.02; done
		for name in static sanitized script; do env -i "./$name" || exit; done' 2>errors
	CASES=("$PID")
	wait_until test -e ready
	attach

	touch go

	assert_exits "${CASES[0]}" 0
	wait_until has_ended "$RECORDER"
	assert_equal "$(<errors)" ''
	assert_regex "$(<messages)" 'is not recorded.*after an attach'
	assert_note not-traced static
}

@test "300 attaches and detaches among busy threads leave no memory, timer or descriptor" {
	build reattach -finstrument-functions -I"$TESTS/../include"

	# With one heap, glibc's own mappings do not vary.
	run -0 weft record -- sh -c 'MALLOC_ARENA_MAX=1 env -u LD_PRELOAD "$0" "$LD_PRELOAD" "$WEFT_RECORDING" 300' \
		"$PROGRAMS/reattach"

	assert_output --regexp 'mapped -?[0-9]+ KiB more'
}
