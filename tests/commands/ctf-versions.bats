#!/usr/bin/env bats
# The traces of newer versions of LTTng, whatever version is installed.
#
# LTTng 2.16 recorded the two in traces/lttng-2.16/ at once, from one run of "hold-lock 3". From
# 2.14 on the metadata is plain text, and from 2.15 on it is in CTF 2 by default.

load ../helpers/base

STORED=$TESTS/traces/lttng-2.16

reads_ctf_2() {
	[[ $(babeltrace2 --version) != *' 2.0.'* ]]
}

# The stored traces that this build must be able to read.
readable_formats() {
	echo ctf-1.8
	! reads_ctf_2 || echo ctf-2
}

use_stored() {
	rm -rf weft.trace
	cp -r "$STORED/$1" weft.trace
}

@test "each version of CTF that babeltrace reads gives the same figures and boot id" {
	for format in $(readable_formats); do
		use_stored "$format"

		assert_report '.complete and (.locks | map([.waits, .wait_ns])) == [[3, 151018977]] and
			.hosts[0].boot_id == "5ee445fb-3958-4581-aef1-ae0e3ad639f1"'
	done
}

@test "CTF 2 is read, or else refused with the cause and both cures" {
	use_stored ctf-2

	run weft report

	if reads_ctf_2; then
		assert_success
	else
		assert_failure 1
		assert_output --regexp 'it is in CTF 2, .* babeltrace 2\.1 .*--trace-format=ctf-1\.8'
	fi
}

@test "a stream that is cut short is mended although the metadata has no packets" {
	for format in $(readable_formats); do
		use_stored "$format"
		truncate -s -1 weft.trace/channel0_0

		assert_report '.locks[0].waits == 3 and any(.notes[]; .code == "trace-damaged")'
	done
}

@test "the kernel's trace in CTF 2 is passed over" {
	use_stored ctf-1.8
	cp -r "$STORED/ctf-2" weft.trace/kernel
	sed -i 's/"lttng-ust"/"lttng-modules"/; s/"ust"/"kernel"/' weft.trace/kernel/metadata

	assert_report '.complete and (.locks | map(.waits)) == [3]'

	run -1 weft report -i weft.trace/kernel
	assert_output --partial "only the kernel's or other tracers' events"
}

@test "CTF 2 that ends before it names its tracer is not taken for another tracer's" {
	use_stored ctf-2
	truncate -s "$(grep -bo '"domain"' weft.trace/metadata | cut -d: -f1)" weft.trace/metadata

	run -1 weft report

	assert_output --regexp 'metadata is empty, cut short|it is in CTF 2'
}

@test "weft record writes CTF 1.8, which every babeltrace reads, and before the program ends" {
	build hold-lock

	in_background weft record -- sh -c "'$PROGRAMS/hold-lock'; until [ -e go ]; do sleep 0.1; done"
	wait_until sh -c 'weft report locks 2>&1 | grep -q the_lock'
	touch go
	assert_exits "$PID" 0

	grep -rqF --include=metadata '/* CTF 1.8 */' weft.trace
}
