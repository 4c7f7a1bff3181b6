#!/usr/bin/env bats
# The cache of binaries: a trace keeps its names whatever becomes of the program's file.

load ../helpers/steps

setup_file() {
	start_daemon
	mkdir -p "$PROGRAMS"
	for build in old new; do
		compile "$PROGRAMS/$build" "${build}_allocator"
		compile "$PROGRAMS/$build.so" "${build}_library_allocator" -shared -fPIC
	done
}

setup() {
	enter_test
	export WEFT_CACHE=$PWD/cache
	cp "$PROGRAMS"/* .
	cp old app
}

assert_every_copy_has_its_id() {
	local copy

	for copy in cache/binaries/*; do
		assert_equal "$(build_id "$copy")" "${copy##*/}"
	done
}

@test "every command has the names of weft.trace.old after a rebuild" {
	weft record -- ./app allocate
	compile app new_allocator
	weft record -- ./app allocate

	assert_allocator new_allocator
	assert_allocator old_allocator -i weft.trace.old
	for command in "export --format=folded --metric=alloc-count" "replay --no-calls" \
		"check --under=old_allocator --no-alloc" "report --html=-"; do
		# shellcheck disable=SC2086 # Its words are to be split.
		run weft $command -i weft.trace.old
		assert_output --regexp 'old_allocator.*(steps.c| 100)'
	done
	run -0 weft annotate -i weft.trace.old "$TESTS/programs/steps.c"
	assert_line --regexp '800.* MiB.*malloc\(BLOCK_SIZE\)'
	assert_equal "$(WEFT_CACHE='' allocator_of_blocks -i weft.trace.old)" null:null
}

@test "a program that is replaced while it is recorded keeps its names, also in an archive" {
	start_recording ./app touch=ready until=go allocate
	wait_until test -e ready
	mv new app
	wait_until is_cached old
	touch go
	assert_recorder_exits 0

	assert_allocator old_allocator
	assert_every_copy_has_its_id
	run -0 weft archive
	refute_output --partial 'left out'
	rm -r cache weft.trace
	assert_allocator old_allocator -i weft.tar.zst
}

@test "a library that is loaded late and replaced before its first use keeps its names" {
	cp old.so plugin.so
	start_recording ./app "load=$PWD/plugin.so" until=go allocate
	wait_until is_cached old.so
	mv new.so plugin.so
	touch go
	assert_recorder_exits 0

	assert_allocator old_library_allocator
	assert_every_copy_has_its_id
}

@test "a program that is rewritten in place does not change its copy" {
	weft record -- ./app allocate
	cp new app
	weft record -- ./app allocate

	assert_allocator old_allocator -i weft.trace.old
	assert_every_copy_has_its_id
}

@test "a hard link, or another build's file, under a build id is replaced" {
	mkdir -p cache/binaries
	ln app "cache/binaries/$(build_id old)"
	cp old "cache/binaries/$(build_id new)"
	weft record -- sh -c './app allocate; ./new allocate'
	cp new.so app

	assert is_cached old
	assert is_cached new
}

@test "a stripped copy does not replace the one with debug information" {
	weft record -- ./app allocate
	strip app
	weft record -- ./app allocate

	assert_allocator old_allocator
}

@test "-p keeps a program that was replaced before the recording began" {
	in_background with_dropin libc-wrapper ./app touch=ready until=go allocate touch=finished until=end
	service=$PID
	wait_until test -e ready
	mv new app
	attach_to "$service"
	await_drain "$service"
	touch go
	wait_until test -e finished
	detach_from "$service"

	assert_allocator old_allocator
}

@test "each snapshot in an archive can be chosen, and has its own build's names" {
	run -134 weft record --flight-recorder -- ./app allocate crash
	cp new app
	run -134 weft record --flight-recorder -- ./app allocate crash
	snapshots=(weft.trace/snapshots/*)
	weft archive -o 'all of é.tar'
	rm -r cache weft.trace app

	assert_allocator new_allocator -i 'all of é.tar'
	# shellcheck disable=SC2016
	assert jq -e --arg older "${snapshots[0]##*/}" \
		'any(.notes[]; .message | contains("snapshot all of é.tar/snapshots/") and contains($older))' report.json
	assert_allocator old_allocator -i "all of é.tar/snapshots/${snapshots[0]##*/}"
	run -1 weft report -i 'all of é.tar/snapshots/other'
	assert_output --partial "it has ${snapshots[0]##*/}, ${snapshots[1]##*/}"
}
