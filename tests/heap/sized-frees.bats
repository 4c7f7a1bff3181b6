#!/usr/bin/env bats
# C23's free_sized() and free_aligned_sized().

load ../helpers/base
load ../helpers/locks

@test "a block is freed by an allocator's own free_sized and free_aligned_sized" {
	build sized-frees -shared -fPIC -DALLOCATOR
	mv "$PROGRAMS/sized-frees" libsized.so
	build sized-frees "$PWD/libsized.so"

	record_cases by_record sized-frees

	expect '.heap | [.allocations, .live_blocks]' '[2, 0]'
}

@test "a block of the executable's own allocator goes back to that" {
	build sized-frees -shared -fPIC -DFORWARDER
	mv "$PROGRAMS/sized-frees" libsized.so
	build sized-frees -DOWN_ALLOCATOR "$PWD/libsized.so"

	run -0 weft record -- "$PROGRAMS/sized-frees"
}
