#!/usr/bin/env bats
# A bare weft report fits one screen for any trace, and suits a terminal.

load ../helpers/base
load ../helpers/screen

STORED=$TESTS/traces/format-1

# on_terminal COMMAND: standard error is left out, because a slow read shows its progress there.
on_terminal() {
	TERM=xterm script --quiet --return --command "stty cols 120 rows 50 && exec 2>errors && $1" \
		/dev/null </dev/null | tr -d '\r'
}

@test "every stored trace fits, and says what it lacks" {
	for trace in "$STORED" "$TESTS"/traces/format-1-subjects/* "$TESTS/traces/lttng-2.16/ctf-1.8"; do
		assert_screen -i "$trace"
		assert_line 'NOT COVERED'
		refute_output --partial 'Nothing held it up'
	done
	assert_screen --recording=all -i "$STORED" -i "$TESTS/traces/format-1-subjects" -i "$TESTS/traces/lttng-2.16/ctf-1.8"
}

@test "long names, wide characters and an odd path fit, and the commands still run" {
	odd=$(printf '漢字 é_%.0s' {1..12})$'\e\'$x'
	mkdir "$odd"
	cp "$TESTS/programs/long-names.cpp" "$odd/$odd.cpp"
	g++ -O2 -g -pthread "$odd/$odd.cpp" -o "$odd/$odd"
	weft record -o "$odd/trace" --locks=all -- "$odd/$odd"

	assert_screen -i "$odd/trace"

	assert_line --regexp '^1  '
	refute_output --partial $'\e'
	assert [ -s commands.txt ]
}

@test "many deadlocks fit, and --all has those that the screen leaves out" {
	build diseases
	weft record -- "$PROGRAMS/diseases" deadlocks

	assert_screen
	assert_line --regexp '^1 .* DEADLOCK in process [0-9]+: a thread waits for itself +weft report deadlocks$'
	assert_line --regexp "stuck in +lock_twice $(location_of diseases.c 'locks again')"
	assert_line --regexp '^[0-9]+ more findings'
	assert_equal "$(weft report --all | grep -cE '^[0-9]+ .* DEADLOCK')" 20
	assert_report '[.findings[] | select(.code == "deadlock").deadlock] | sort == [range(20)]'
}

@test "a terminal gets bars and colour, and NO_COLOR leaves the bars" {
	build diseases
	weft record -- "$PROGRAMS/diseases" sleep_inside

	run -0 on_terminal 'weft report'
	assert_line --regexp $'^   locks .*% +\e\\[[0-9;]+m█'
	run -0 on_terminal 'NO_COLOR=1 weft report'
	assert_line --regexp '^   locks .*% +█'
	refute_output --partial $'\e'
	assert [ "$(wc -L <<<"$output")" -le 100 ]
	run -0 on_terminal 'LC_ALL=C NO_COLOR=1 weft report'
	assert_line --regexp '^   locks .*% +#+$'
	run -0 weft report
	refute_output --partial █
}

@test "a terminal gets the pager, unless it is turned off or cannot run" {
	cp -r "$STORED" weft.trace
	# shellcheck disable=SC2016 # The pager's shell expands it.
	export PAGER='sed "s/^/$LESS:/"'

	run -0 on_terminal 'weft report locks'
	assert_line --regexp '^FRX:.*LOCKS'
	run -0 on_terminal 'WEFT_PAGER="wc -l" weft report locks'
	assert_output "$(on_terminal 'weft report locks --no-pager' | wc -l)"
	for command in 'weft report locks --no-pager' 'weft report locks | cat' \
		'WEFT_PAGER= weft report locks' 'WEFT_PAGER=/missing weft report locks'; do
		run -0 on_terminal "$command"
		assert_output --partial LOCKS
		refute_output --partial FRX
	done
	run -0 on_terminal 'WEFT_PAGER=false weft report'
	run -0 on_terminal 'WEFT_PAGER="echo paged" weft report -i missing; echo "status $?"'
	assert_line 'status 1'
	refute_output --partial paged
}
