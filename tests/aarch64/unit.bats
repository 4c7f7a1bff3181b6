#!/usr/bin/env bats
# The unit tests of what runs inside the traced process. qemu's default processor has every
# extension, and signs return addresses; a Cortex-A57 has none.

bats_require_minimum_version 1.8.0

export BATS_TEST_TIMEOUT=600 TEST_EMULATED=1

passes() {
	run -0 emulate "$(dirname "$(command -v emulate)")/../tests/unit/$1" --tap --seed="R02S$(printf %032d 1)"
	[[ $output == *$'\nok '* && $output != *'# SKIP'* ]]
}

@test "the unwinder agrees with libgcc" { passes unwind-agreement; }
@test "the unwinder agrees with libgcc on a Cortex-A57" { QEMU_CPU=cortex-a57 passes unwind-agreement; }
@test "the unwinder finds a frame" { passes unwind-find-frame; }
@test "the unwinder survives missing and wrong data" { passes unwind-limits; }
@test "the unwinder reads through the memory and modules that it is given" { passes unwind-target; }
@test "rings, tables and the guard work" { passes runtime; }
@test "calls are encoded and folded" { passes calls; }
@test "blocks are packed as on any machine" { passes block; }
@test "the counter's ticks become nanoseconds" { passes tick-converter; }
