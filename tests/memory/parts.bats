#!/usr/bin/env bats
# Each part of the resident size, in a program that uses a known amount of each.
# shellcheck disable=SC2016 # The dollars in single quotes are for jq.

load ../helpers/memory
load ../browser/page

setup_file() {
	start_daemon
	build resident
	cd "$BATS_FILE_TMPDIR" || return
	weft record -- "$RESIDENT" parts
}

use_shared_trace() {
	cp -r "$BATS_FILE_TMPDIR/weft.trace" .
}

@test "each part has what the program put there, and the parts add up to the kernel's figure" {
	use_shared_trace

	for moment in .peak .end; do
		assert_memory "$moment"' | adds_up
			and (part("heap") | near(24 + 8)) and (part("allocator") | near(16))
			and (part("mappings") | near(20 + 6 + 3)) and (part("stacks") | near(4))
			and (part("data") | near(10)) and (part("files") | near(21 - 3; 4))
			and (part("shared") | near(14)) and (part("unexplained") | near(7))
			and part("other_heap") + part("older_mappings") == 0
			and part("weft") > 0 and .resident_bytes + part("weft") == .kernel_bytes'
	done
	assert_memory '.ended == "exit" and (.over_time.bytes | max) <= .peak.resident_bytes
		and (.over_time.bytes | max) >= 0.98 * .peak.resident_bytes'
}

@test "what is reserved and never touched is not resident, a calloc included" {
	use_shared_trace

	assert_memory '.end | (.parts.heap.reserved_bytes | near(24 + 8 + 64))
		and (.parts.mappings.reserved_bytes | mib) == 256 + 1024 + 6
		and (.stacks | mapped_by("arena_grow") | [.kind, (.resident_bytes, .reserved_bytes | mib)])
			== ["anonymous", 20, 256]
		and (.stacks | map([own.function, .kind, (.resident_bytes | mib)])) == [
			["map_file", "file", 21], ["arena_grow", "anonymous", 20], ["share", "shared", 14],
			["move_break", "anonymous", 6]]'
}

@test "the report and the first screen name the parts, and who mapped the memory" {
	use_shared_trace

	run -0 weft report memory
	assert_line --regexp '^MEMORY +resident peak 13[0-9.]+ MiB at .* +at exit 13[0-9.]+ MiB$'
	assert_line --regexp '^live heap +32\.[0-9] MiB +2[0-9]% +96\.[0-9] MiB +32\.[0-9] MiB$'
	assert_line --regexp '^unexplained +7\.[0-9] MiB '
	assert_line --regexp '^ +13[0-9.]+ MiB \|.*#'
	assert_line --regexp "20.0 MiB +arena_grow $(location_of resident.c arena) < parts"
	assert_line --partial '(anonymous, 256.0 MiB reserved)'

	run -0 weft report
	assert_line --regexp '^memory +resident peak 13[0-9.]+ MiB: live heap 32\.[0-9] MiB'
	assert_output --regexp 'own mappings[[:space:]]+29\.0[[:space:]]+MiB'
}

@test "the page has the curve, the parts and the stacks" {
	use_shared_trace
	weft report memory --html page.html

	visit page.html text:#reading 'text:.ranking li' 'text:.stack li:first-child' size:360x700 "$FITS"

	assert_line --index 0 --regexp '^13[0-9.]+ MiB at .*, the peak$'
	assert_line --index 1 --regexp '^live heap of 96\.[0-9] MiB reserved 32\.[0-9] MiB 2[0-9]%$'
	assert_line "arena_grow $(location_of resident.c arena)"
	assert_line true
}

@test "Perfetto has the resident size as a counter" {
	[[ -d $TESTS/../perfetto ]] ||
		skip "Perfetto's trace processor is not installed; scripts/test needs micromamba for that"
	use_shared_trace
	weft export --format=perfetto -o timeline

	run -0 node "$TESTS/helpers/perfetto-sql.js" "$TESTS/../perfetto" timeline \
		"select abs(max(value) / $(report .memory.peak.resident_bytes) - 1) < 0.05 from counter
			join counter_track track on track.id = track_id where name = 'resident'"

	assert_output 1
}

@test "mapped-bytes follows partial unmaps, overlays, moves and the break, to their peak" {
	weft record -- "$RESIDENT" calls

	weft export --format=folded --metric=mapped-bytes >folded
	assert_equal "$(awk '{ sub(/.*;/, "", $1); sum[$1] += $2 } END { for (f in sum) print f, sum[f] / 1048576 }' folded |
		sort | xargs)" 'enlarge 50 first_call 86 overlay 4 raw_call 5 set_break 3'
	assert_memory '(.mapped.peak_bytes | mib) == 148 and (.peak.resident_bytes | mib) < 8'
	run -0 weft check --max mapped-bytes=148MiB
	run -1 weft check --max mapped-bytes=147MiB
}

@test "a peak that is released at once is still explained" {
	weft record -- "$RESIDENT" spike
	assert_memory '(.peak | adds_up and (part("mappings") | almost(96; 3)))
		and (.end | adds_up and part("mappings") == 0)'
	run -0 weft report
	assert_line --regexp "^memory +resident peak .*: own mappings 9[0-9.]+ MiB \(arena_grow $(location_of resident.c arena)\)"

	weft record --heap=sample -- "$RESIDENT" heap-spike
	assert_memory '(.peak | adds_up and (part("heap") | almost(80; 3))) and (.end | part("heap") | mib) < 1'
}

@test "a sampled heap is split within its margin, and no more than the allocator has is live" {
	weft record --heap=sample:32KiB -- "$RESIDENT" blocks

	assert_memory '.end | adds_up and .heap_error_bytes > 0
		and (part("heap") - 79.25 * 1048576 | fabs) < 3 * .heap_error_bytes
		and (part("heap") + part("allocator") + part("unexplained") | near(79.6; 1))
		and (part("unexplained") | mib) < 1'
}

@test "what jemalloc maps is the allocator's, and not the program's" {
	LD_PRELOAD=libjemalloc.so.2 weft record -- "$RESIDENT" blocks

	assert_memory '.mapped.peak_bytes == 0 and (.end | adds_up and (part("heap") | near(78.6; 0.7))
		and part("allocator") > 0 and part("mappings") == 0 and (part("unexplained") | mib) < 1)'
}

@test "an arena that the allocator maps during weft's start-up is still the allocator's" {
	build first-arena -fno-builtin
	weft record --heap=exact -- "$PROGRAMS/first-arena"

	assert_memory '.end | (part("heap") | near(8)) and (part("allocator") | near(16))
		and (part("unexplained") | mib) < 1'
}

@test "without the heap's records, the allocator's pages are not called free" {
	weft record --heap=off -- "$RESIDENT" parts

	assert_memory '.end | part("heap") + part("allocator") == 0 and (part("other_heap") | near(8 + 16; 1))'
}

@test "--memory=off records none of it, and a limit then cannot pass" {
	weft record --memory=off -- "$RESIDENT" calls

	assert_report '.complete and .memory == null'
	run -0 weft report memory
	assert_line 'MEMORY   not recorded'
	run -2 weft check --max mapped-bytes=1GiB
}
