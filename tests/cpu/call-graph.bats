#!/usr/bin/env bats
# The tree, callers and callees of CPU samples, and the functions of stripped code.

load ../helpers/base

setup_file() {
	start_daemon
	build cpu-tree
	export TRACE=$BATS_FILE_TMPDIR/weft.trace
	weft record --cpu -o "$TRACE" -- "$PROGRAMS/cpu-tree"
}

# graph [OPTION...] FILTER
graph() {
	weft report cpu -i "$TRACE" --json "${@:1:$#-1}" | jq -r ".cpu.call_graph | ${*: -1}"
}

# outline [OPTION...]: prints the depth and name of each node that has 40 ms or more.
outline() {
	graph "$@" '.tree[] | select(.inclusive_ns > 40e6) | "\(.depth) \(.function)"' | xargs
}

@test "the tree has each path of calls, and adds up to the samples" {
	assert_equal "$(outline)" '1 main 2 heavy 3 shared 3 alone 2 light 3 shared'
	assert_equal "$(graph '[.tree[].self_ns] | add')" "$(weft report -i "$TRACE" --json | jq .cpu.cpu_ns)"
	assert_equal "$(graph 'any(.tree[], .functions[]; has("calls"))')" false

	run -0 weft report cpu -i "$TRACE"
	assert_line --regexp '^TREE +called at +inclusive +% +self$'
	assert_line --regexp "^    shared +$(location_of cpu-tree.c 'heavy calls') +~[0-9]+ ms "
}

@test "--function shows the callers line by line, and the callees" {
	assert_equal "$(graph --function=shared '.functions[0].callers[] |
		"\(.function) \(.sites[0].called_at.line)"' | xargs)" \
		"heavy $(line_of cpu-tree.c 'heavy calls') light $(line_of cpu-tree.c 'light calls')"
	assert_equal "$(graph --function=heavy '.functions[0].callees[].function' | xargs)" 'shared alone'

	# The trace has no calls, so the option alone means the CPU report.
	run -0 weft report -i "$TRACE" --function=shared
	assert_line --regexp '^CALLERS +called at +inclusive +%$'
	assert_line --regexp "^light +$(location_of cpu-tree.c 'light calls') "
	refute_output --partial TREE
}

@test "the filters of the calls report apply, except those that need counts or threads" {
	assert_equal "$(outline --include=heavy)" '1 heavy 2 shared 2 alone'
	assert_equal "$(outline --exclude=shared)" '1 main 2 heavy 3 alone 2 light'
	assert_equal "$(outline --depth=2)" '1 main 2 heavy 2 light'

	run -1 weft report cpu -i "$TRACE" --function=absent
	assert_output --partial "no function 'absent'"
	run -2 weft report cpu -i "$TRACE" --sort=calls
	assert_output --partial 'samples count no calls'
	run -2 weft report cpu -i "$TRACE" --per-thread
	assert_output --partial 'use --thread'
}

@test "stripped code has a row for each function, named after its start" {
	strip "$PROGRAMS/cpu-tree" -o stripped
	# Another build id keeps weft from finding the symbols in the first copy.
	objcopy --remove-section=.note.gnu.build-id stripped
	weft record --cpu -- ./stripped

	expected=$(for name in shared alone; do
		printf 'stripped+0x%x\n' "0x$(nm "$PROGRAMS/cpu-tree" | awk -v name=$name '$3 == name { print $1 }')"
	done)
	assert_equal "$(report '.cpu.functions[:2][].function')" "$expected"
}

@test "--under limits the report to the samples under a function" {
	assert_equal "$(outline --under=light)" '1 main 2 light 3 shared'
	assert_equal "$(weft report cpu -i "$TRACE" --under=light --json | jq .cpu.cpu_ns)" \
		"$(graph --function=light '.functions[0].inclusive_ns')"
}
