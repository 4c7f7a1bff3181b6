#!/usr/bin/env bats
# Recorded times agree with the kernel's clock, whichever clock they were read from.

load ../helpers/base
load ../helpers/calls
load emulated

setup_file() {
	start_daemon
	build stopwatch -finstrument-functions -rdynamic
}

# The recorded time lies between the two that stopwatch.c wrote to ./printed. Sets $READINGS.
assert_timed() {
	local inside outside recorded

	read -r inside outside READINGS <printed
	recorded=$(calls '.functions[] | select(.function == "timed").inclusive_ns')
	assert [ "$recorded" -ge $((inside * 99 / 100)) ]
	assert [ "$recorded" -le $((outside * 101 / 100)) ]
}

@test "record times calls by a counter of 1 GHz" {
	weft record --calls=profile -- "$PROGRAMS/stopwatch" >printed

	assert_timed
	assert [ "$READINGS" -lt 1000 ]
}

@test "record times calls by a counter of 62.5 MHz" {
	QEMU_CPU=cortex-a57 weft record --calls=trace -- "$PROGRAMS/stopwatch" >printed

	assert_timed
	assert [ "$READINGS" -lt 1000 ]
}

@test "the drop-in times calls by the kernel's clock" {
	by_emulated_dropin "$PROGRAMS/stopwatch" >printed

	assert_timed
	assert [ "$READINGS" -ge 2000 ]
}
