#!/usr/bin/env bats
# Programs that the wrappers of blocking calls, futexes, once flags and file locks could break.

load ../helpers/base
load ../helpers/harmless

IO_PROGRAMS=(io_cancel io_handlers io_results io_sandbox io_small_stack sandbox_io futex_lookalike
	lock_bad_request once_interposed)

@test "record harms no blocking call, and a handler's write is no loss" {
	choose gcc "${IO_PROGRAMS[@]}" clone_own_tls
	with_three_descriptors each_passes
	pass_recorded

	assert_report 'none(.notes[]; .code == "signal-handler")'
}

@test "the drop-in harms no blocking call" {
	choose gcc "${IO_PROGRAMS[@]}"
	pass_preloaded
}
