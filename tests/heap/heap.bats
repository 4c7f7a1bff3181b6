#!/usr/bin/env bats
# What `weft record` and the report make of a program's allocations.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq.

load ../helpers/heap

FAMILY="1001 1002 1003 1004 1005 1006 1008 1009"
FORMS="1088 1152 1216 1280 1344 1408 1472 1536 1600 1664 1728 1792"

setup_file() {
	start_daemon
	build heap
	build operators -std=c++17
}

record_exactly() {
	weft record --heap=exact -- "$@"
	assert_report '.complete and .heap.exact'
}

@test "counts, bytes, the peak and the leaks of four threads are exact, by default too" {
	for mode in exact auto; do
		weft record --heap=$mode -- "$HEAP" threads

		assert_threads_case
		assert_report '.heap | .exact and .exited and .live_bytes == 3996 and .unknown_frees == 0
			and .errors == null and (.over_time.bytes | max) == .peak_bytes
			and (.sizes | map(.allocations) | add) == .allocations
			and (.sizes[] | select(.up_to == 16384).allocations) == 400'
		assert_report '.heap.peak_ns > 0 and .heap.peak_ns <= .duration_ns'
	done
	run -0 weft report heap
	assert_line --regexp '^HEAP +40,4[0-9]+ allocations of 5.7 MiB +peak 3.8 MiB at .* live at exit 3.9 KiB$'
	assert_line --regexp "100% +3.9 KiB +leak $(location_of heap.c leak) < work"
	assert_line --regexp '100% +40,000 +churn heap.c'
	assert_line --regexp '^ +3.8 MiB \|.*#'
	assert_line --regexp '^up to 16.0 KiB +400 '
	refute_line --partial '~'
}

@test "folded stacks add up to the report's totals" {
	record_exactly "$HEAP" threads

	for pair in alloc-count:allocations alloc-bytes:bytes peak-bytes:peak_bytes live-bytes:live_bytes; do
		weft export --format=folded --metric="${pair%:*}" >folded
		assert_equal "$(awk '{ sum += $NF } END { print sum }' folded)" "$(report ".heap.${pair#*:}")"
	done
	assert_regex "$(<folded)" '^[^ ]*;work;leak 3996$'
}

@test "each function of the malloc family counts once, on glibc, jemalloc and tcmalloc" {
	for allocator in "" libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		for mode in exact auto; do
			weft record --heap=$mode -- sh -c 'LD_PRELOAD="$LD_PRELOAD $0" exec "$HEAP" family' "$allocator"

			assert_equal "$(sizes family)" "$FAMILY"
			assert_equal "$(figures family temporary live_blocks)" "8 0"
		done
	done
	record_exactly "$HEAP" whole_pages
	assert_equal "$(sizes whole_pages)" 1010
}

@test "each form of new and delete counts once, on glibc, jemalloc and tcmalloc" {
	for allocator in "" libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		for mode in exact auto; do
			LD_PRELOAD=$allocator weft record --heap=$mode -- "$PROGRAMS/operators"

			assert_equal "$(sizes every_form)" "$FORMS"
			assert_equal "$(figures every_form temporary live_blocks)" "12 0"
			# An allocator that throws from inside its new allocates the exception unseen.
			assert_report '.complete and (.heap | .live_bytes == 777 and .unknown_frees <= 1)'
		done
	done
}

@test "a C program's C++ plugins get the operators that they would untraced" {
	build operators -std=c++17 -shared -fPIC -o first.so
	build operators -std=c++17 -shared -fPIC -o other.so -DOWN_OPERATORS

	run -0 weft record -- "$HEAP" plugins

	assert_line -n 0 ok
	assert_line -n 1 'own operators'
	assert_equal "$(figures every_form allocations live_blocks)" "24 0"
}

@test "hello world leaks nothing, and what libc allocates for the program can leak" {
	record_exactly "$HEAP" hello
	assert_report '.heap | .live_blocks == 0 and .runtime_blocks == 1'
	run -0 weft report heap
	assert_line --partial 'live at exit 0 bytes'
	assert_line --partial 'which the C and C++ runtimes keep'
	refute_line 'LIVE AT EXIT'

	record_exactly "$HEAP" hello copy_text
	assert_equal "$(figures copy_text live_bytes)" 5
}

@test "addresses that other threads free and reuse at once are kept apart" {
	record_exactly "$HEAP" reuse

	assert_equal "$(figures pass_around allocations bytes live_blocks)" "240000 4320000000 0"
	assert_report '.heap | .unknown_frees == 0 and .peak_bytes < 4 * 52000 + 10000'
}

@test "a free by another thread is never timed before its allocation" {
	record_exactly "$HEAP" swap

	assert_equal "$(figures swap_blocks allocations live_blocks)" "800000 0"
	assert_report '.heap.unknown_frees == 0'
}

@test "a realloc that fails keeps its block, and one that moves does not" {
	for mode in exact auto sample:1; do
		weft record --heap=$mode -- "$HEAP" reallocs

		assert_equal "$(figures survive_failure allocations live_bytes temporary)" "1 111 0"
		assert_equal "$(figures grow allocations peak_bytes live_bytes)" "15 16777216 0"
	done
}

@test "a forked child has its own heap, and an exec leaks nothing" {
	record_exactly "$HEAP" forked replaced

	assert_equal "$(figures in_parent allocations live_bytes)" "1 0"
	assert_equal "$(figures leak allocations live_bytes)" "6 999"
	assert_report '.heap | .unknown_frees == 1 and .peak_bytes == 500000
		and (.processes | map(.peak_bytes)) == [500000, 999, 0]'
	run -0 weft report heap --pid="$(report '.heap.processes[1].pid')"
	assert_line --regexp '^HEAP +3 allocations of 999 bytes'
}

@test "a library at the address of an unloaded one has its own stacks" {
	build heap-plugin -shared -fPIC -DALLOCATOR=from_first -o first.so
	build heap-plugin -shared -fPIC -DALLOCATOR=from_other -o other.so

	run -0 weft record --heap=exact -- "$HEAP" plugins

	assert_line 'same address'
	assert_equal "$(figures from_first allocations) $(figures from_other allocations)" "500 500"
}

@test "allocations under a lock are shown by lock, and under the holder that made them" {
	record_exactly "$HEAP" under_locks

	filled='[.stacks[] | select(any(.stack[]; .function == "fill"))] | "\(map(.allocations) | add) \(map(.bytes) | add)"'
	assert_equal "$(report ".heap.locks[] | \"\\(.name) \\($filled)\"")" \
		"table_lock 235 835200"$'\n'"outer_lock 7 448"
	assert_equal "$(report ".locks[0].holders[].allocated // empty | $filled" | sort)" \
		"200 819200"$'\n'"30 15360"
	run -0 weft report locks
	assert_line --regexp 'allocated +while held: [0-9]+ blocks'
	assert_line --regexp " in +fill $(location_of heap.c fill) < update"
	run -0 weft report heap
	assert_line --regexp '^ALLOCATED WHILE HOLDING outer_lock +7 blocks, 448 bytes'
}

@test "sampled totals are marked, and lie near the truth" {
	for mode in auto sample 'sample:64 KiB'; do
		bytes=$(weft record --heap="$mode" -- "$HEAP" mix)

		# Three times the 95% margin is missed once in hundreds of millions of runs.
		assert_report --argjson bytes "$bytes" '.complete and (.heap | (.exact | not)
			and (.bytes - $bytes | fabs) <= 3 * .errors.bytes + 5000 and .errors.bytes < $bytes / 20
			and (.allocations - 1000000 | fabs) <= 4 * .errors.allocations and .live_bytes == 0)'
	done
	assert_report '.heap.sample_bytes == 65536'
	run -0 weft report heap
	assert_line --regexp '^HEAP +~[0-9,]+ \+-[0-9]+% allocations of ~'
	assert_line --partial 'about once in 64.0 KiB'
}

@test "frees that were lost are not called leaks" {
	as_recorder weft record --heap=exact -- "$HEAP" flood
	wait_until test -e ready
	kill -STOP "$(collector_pid)"
	touch go
	wait_until test -e freed
	assert_recorder_exits 0

	assert_missing ring-full
	assert_equal "$(figures in_parent live_bytes doubtful_bytes)" "0 500000"
	assert_report '.heap | .live_bytes == null and .processes[0].live_bytes == null'
	assert_report '.hosts[0].totals | .["live-bytes"] == null and .["alloc-count"] > 0'
	run -0 weft report heap
	assert_output --partial 'live at exit unknown'
	assert_line --partial 'whose frees may have been lost'
	run -2 weft check --max live-bytes=1GiB
	assert_line --regexp '^CANNOT TELL +live-bytes: unknown$'
	weft diff --save=lossy.json
	run -0 weft diff lossy.json --metric=live-bytes
	assert_line --regexp '^live-bytes +unknown +unknown +incomparable$'
}

@test "samples that no longer fit their table are counted" {
	weft record --heap=sample:1 -- "$HEAP" keep_many

	assert_missing sample-table-full
	assert_report '(.notes[] | select(.code == "sample-table-full").message | split(": ")[-1] | tonumber)
		+ .heap.allocations == 1200000'
}

@test "a thread or a window of time narrows the heap" {
	record_exactly "$HEAP" threads

	pid=$(report '.processes[0].pid')
	assert_equal "$(weft report --json --thread="$pid" | jq -c '.heap | [.allocations, .live_bytes]')" "[4,0]"
	peak=$(report .heap.peak_ns)
	before=$(weft report --json --to="$((peak + 1))ns" | jq -c '.heap | [.allocations, .exited]')
	after=$(weft report --json --from="$((peak + 2))ns" | jq .heap.allocations)
	assert_equal "$before" "[$(($(report .heap.allocations) - after)),false]"
	assert [ "$after" -ge 12 ]
}

@test "the heap and the locks can each be left out" {
	weft record --heap=off -- "$HEAP" under_locks
	assert_report '.heap == null and .locks[0].waits == 2'
	run -0 weft report heap
	assert_line 'HEAP   not recorded'
	run -1 weft export --format=folded --metric=live-bytes
	assert_output --partial 'record with --heap=exact'

	weft record --locks=off -- "$HEAP" under_locks
	assert_report '.locks == null and .waits == [] and .heap.locks == []'
	assert_equal "$(figures fill allocations)" 1242
}

@test "a heap mode or a size that makes no sense is refused" {
	run -2 weft record --heap=some true
	assert_output --partial "unknown heap mode 'some'; choose from: auto, sample, exact, off"
	for size in '' 12x -1 nan; do
		run -2 weft record --heap=sample:$size true
		assert_output --partial "takes a size such as 512k or 2MiB, not '$size'"
	done
	run -2 weft record --heap=sample:0 true
	assert_output --partial 'use --heap=exact'
}

@test "the sqlite3 shell's allocations are those that heaptrack counts" {
	script='CREATE TABLE t(a); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n
		WHERE i < 50000) INSERT INTO t SELECT hex(i) FROM n; CREATE INDEX x ON t(a)'
	heaptrack -o theirs sqlite3 :memory: "$script"
	heaptrack_print -H sizes theirs.* >/dev/null
	record_exactly sqlite3 :memory: "$script"

	read -r count bytes < <(awk '{ count += $2; bytes += $1 * $2 } END { print count, bytes }' sizes)
	assert_report --argjson count "$count" --argjson bytes "$bytes" \
		'.heap | (.allocations / $count - 1 | fabs) < 0.01 and (.bytes / $bytes - 1 | fabs) < 0.01'
}
