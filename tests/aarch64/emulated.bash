# shellcheck shell=bash
# Helpers for the tests that run under qemu. `emulate` starts an aarch64 program; see emulate.c.

by_emulated_dropin() {
	trace_dropin 'pthread-wrapper libc-wrapper cyg-profile' emulate "$@"
}
