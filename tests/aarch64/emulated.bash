# shellcheck shell=bash
# What the files that run under qemu share. `emulate` starts an aarch64 program; see emulate.c.

by_emulated_dropin() {
	start_session 'weft:*'
	(with_dropin 'pthread-wrapper libc-wrapper cyg-profile' emulate "$@")
	end_session
}
