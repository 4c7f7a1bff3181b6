#!/usr/bin/env bats
# --include and --exclude mean the same to `weft record` as to `weft report`.

load ../helpers/base
load ../helpers/calls

setup_file() {
	start_daemon
	build calls -finstrument-functions
	build calls-thrown -finstrument-functions
}

# Prints the depth, name and count of each node of the tree, in no particular order.
nodes() {
	calls "$@" '[.tree[] | "\(.depth) \(.signature // .function) \(.calls)"] | sort | join(", ")'
}

# assert_same_meaning MODE OPTION... : compares with the report on ./whole, of the same "${RUN[@]}".
assert_same_meaning() {
	local wanted

	wanted=$(nodes -i whole "${@:2}")
	refute [ "$wanted" = "$(nodes -i whole)" ]
	weft record --calls="$1" "${@:2}" -- "${RUN[@]}"
	assert_equal "$(nodes)" "$wanted"
}

@test "a recording has what the report would show, in every mode and across longjmp" {
	RUN=("$PROGRAMS/calls" jumps)
	weft record -o whole -- "${RUN[@]}"

	assert_same_meaning profile --exclude='sk*' --exclude=leaf
	assert_same_meaning tick --include=stack_user --include=skipped --depth=1
	assert_same_meaning trace --include=stack_user --include='jum?' --exclude=leaf
	assert_equal "$(calls '.filters | join(" ")')" '--include=stack_user --include=jum? --exclude=leaf'
	assert_equal "$(calls '.durations | map("\(.name) \(.count)") | sort | join(", ")')" 'jump 200, stack_user 100'

	run -2 weft check --max=call-count=1000
	assert_output --partial 'calls were recorded with --include=stack_user'
}

@test "a C++ pattern may name one overload" {
	RUN=("$PROGRAMS/calls-thrown")
	weft record -o whole -- "${RUN[@]}"

	assert_same_meaning profile --exclude='stack_user(int)' --exclude=skipped_inline
}

@test "the patterns hold after an exec or a fork, and for libraries that are loaded later" {
	for name in plugin_a plugin_b; do
		gcc -O2 -g -shared -fPIC -finstrument-functions -DPLUGIN=$name "$TESTS/programs/calls.c" -o $name.so
	done

	# shellcheck disable=SC2016
	weft record --exclude=plugin_a --exclude=stack_user -- \
		sh -c '"$0" forks && exec "$0" plugins ./plugin_a.so ./plugin_b.so ./plugin_a.so' "$PROGRAMS/calls"

	assert_counts 'main 2' 'main;forks 1' 'main;forks;leaf 1' 'main;forks;split 1' 'main;plugins 1' \
		'main;plugins;plugin_b 1' 'main;plugins;plugin_b;leaf 1'
}

@test "an --include that matches nothing is an error, and so is a pattern that cannot apply" {
	run -125 weft record --include=stack_usr --exclude=nothing -- "$PROGRAMS/calls" jumps
	assert_output --partial "no function matches 'stack_usr' (did you mean stack_user?)"
	refute_output --partial "'nothing'"

	run -2 weft record --exclude= -- true
	assert_output --partial "takes a function's name"
	run -2 weft record --exclude=f --calls=off -- true
	assert_output --partial 'no calls to choose from'
}
