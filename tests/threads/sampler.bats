#!/usr/bin/env bats
# The sampler sees from outside what no wrapper can, and the kernel's counters explain the rest.

load ../helpers/sampler

setup_file() {
	start_daemon
	# Without optimization every frame needs its frame pointer, which the kernel does not show.
	build unwrapped -O0
	mv "$UNWRAPPED" "$UNWRAPPED-O0"
	build unwrapped
	for variant in '' -O0; do
		mkdir "$BATS_FILE_TMPDIR/everywhere$variant"
		(cd "$BATS_FILE_TMPDIR/everywhere$variant" &&
			weft record -- "$UNWRAPPED$variant" everywhere >measured)
	done
}

everywhere() { cp -r "$BATS_FILE_TMPDIR/everywhere${1:-}"/{weft.trace,measured} .; }

@test "a wait for a lock inside libc is contention, and no check on locks passes it" {
	everywhere

	run -0 weft report locks
	refute_output --partial 'no contention'
	assert_regex "$output" 'LOCKS INSIDE LIBRARIES.*waited in .*log_line'
	assert_report 'any(.internal_locks[].stack[]; .function == "log_line")'
	run -2 weft check --no-lock-wait --under=log_line
	assert_output --partial 'for locks inside libraries'
	run -0 weft check --max lock-wait=1min --under=log_line
	run -0 weft check --no-lock-wait --under=read_line
}

waits_inside_libc() {
	everywhere "$1"

	assert_blocked read_line pipe line_reader '^pipe:\[[0-9]+\]$'
	assert_blocked log_line 'internal lock' logger
	assert_blocked read_reply socket client "^127.0.0.1:$(jq -s add.port measured)\$"
	assert_blocked open_fifo file opener '^the-fifo$'
	assert_blocked stop_itself stopped everywhere
	assert_report '.complete and explained and (blocked("cram") | all(.kind == "pipe"))'
}

@test "waits inside libc have their length, stack, kind and object" { waits_inside_libc ''; }
@test "so do those of a program that needs its frame pointers" { waits_inside_libc -O0; }

@test "a call that never returns has its whole stack" {
	everywhere

	assert_report 'blocked("wait_for_ever") | any(functions[:3] == ["wait_for_ever", "serve", "server"]
		and .kind == "pipe" and .time_ns > 0.9e9)'
}

@test "every thread has a start, a creator and an end, even one that never locks or allocates" {
	everywhere
	main=$(report '.processes | min_by(.pid).pid')

	assert_report '.thread_time.thread_count == 9 and pool("silent").thread_count == 1'
	assert_equal "$(events thread_start | grep -P "creator = $main," | grep -oP ' tid = \d+' | sort -u | wc -l)" 8
	assert_equal "$(events thread_end | wc -l)" 9
}

@test "on a crowded CPU, runnable time is what the threads measured, also for brief ones" {
	weft record -- "$UNWRAPPED" crowd >measured

	for name in long_worker short_worker; do
		# shellcheck disable=SC2016
		assert_report --arg name "$name" --slurpfile measured measured '
			[$measured[][$name] // empty] as $own | pool($name)
			| (($own | map(.running + .runnable) | add) * 0.05) as $margin
			| ($own | map(.runnable * .blocked) | add) as $maybe_blocked
			| .thread_count == ($own | length) and .runnable_ns > 0
			and (.running_ns - ($own | map(.running) | add) | fabs) < $margin
			and (($own | map(.runnable) | add) - .runnable_ns | . > -$margin and . < $maybe_blocked + $margin)
			and .unexplained_ns < $maybe_blocked + $margin'
	done
	assert_report 'pool("long_worker") | .runnable_ns > 2 * .running_ns'
	# shellcheck disable=SC2016
	assert_report --slurpfile measured measured '.thread_time.processes | length == 21
		and (map(select(.pid | IN($measured[].never_blocked)))
			| (map(.unexplained_ns) | add) <= 0.05 * (map(.wall_ns) | add // 0))'
	assert grep -q ' cpus = 1,' <(events cpu_limits)
}

@test "a program that forbids the look is reported as unexplained, with the reason" {
	weft record -- "$UNWRAPPED" undumpable in_pipe >measured

	assert_report '.thread_time.unexplained | any(.time_ns > 400e6 and (.reason | test("dumpable")))'
	assert_report 'blocked("read_line") == [] and pool("line_reader").runnable_ns != null'
}

@test "a sandbox does not keep the sampler out" {
	weft record -- "$UNWRAPPED" sandboxed in_pipe >measured

	assert_blocked read_line pipe line_reader
}

@test "threads in another pid namespace are sampled under their own ids" {
	need_namespaces
	weft record -- unshare -Urpfm --mount-proc "$UNWRAPPED" in_pipe >measured

	assert_blocked read_line pipe line_reader
	assert_report 'pool("line_reader") | .pid == 1 and [.threads[].tid] == [2]'
}

@test "more threads than the collector has descriptors are all sampled" {
	(ulimit -n 200 && weft record -- "$UNWRAPPED" many)

	assert_report '.complete and (pool("one_of_many") | .thread_count == 300)'
	assert_equal "$(events blocked | grep '"pipe"' | grep -oP ' tid = \d+' | sort -u | wc -l)" 300
}

@test "each image names the collector as its ptracer, unless the program has named its own" {
	# This kernel may have no Yama, so strace makes the call succeed.
	as_recorder weft record --no-cpu -- strace -f -o calls -e trace=prctl -e inject=prctl:retval=0 \
		"$UNWRAPPED" names_ptracer
	assert_recorder_exits 0

	run -0 grep -oP '^\d+ +prctl\(PR_SET_PTRACER, \w+' calls
	read -r parent _ collector <<<"${lines[0]}"
	assert_regex "$collector" '^[0-9]+$'
	assert_equal "${#lines[@]}" 3
	assert_line --index 1 --regexp "^$parent .*PR_SET_PTRACER_ANY"
	refute_line --index 2 --regexp "^$parent "
	assert_line --index 2 --regexp ", $collector\$"
}

@test "a Go program's own system calls have their stacks" {
	GOCACHE=$PWD/cache go build -o nap "$TESTS/programs/unwrapped.go"
	weft record -- ./nap

	assert_report 'any(.thread_time.pools[].stacks[]; .kind == "sleep" and .time_ns > 300e6
		and ([.stack[].function] | index("main.nap") + 1 == index("main.main")))'
}

@test "CPU samples are on by default, and the two flags turn off only their own parts" {
	weft record --waits=off -- "$UNWRAPPED" in_pipe
	assert_report '.cpu != null'
	assert_equal "$(events '\(waits_on\|thread_start\|thread_clocks\|blocked\|cpu_limits\)')" ''

	weft record --no-cpu -- "$UNWRAPPED" in_pipe >measured
	assert_equal "$(events 'cpu_\(sample\|clock\)')" ''
	assert_blocked read_line pipe line_reader

	run -2 weft record --cpu --no-cpu -- true
	assert_output --partial '--no-cpu cannot go with --cpu'
}
