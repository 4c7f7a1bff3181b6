#!/usr/bin/env bats
# What a newcomer gets wrong is answered with what to type instead.

load ../helpers/base

setup_file() {
	start_daemon
	build hold-lock
	weft record -o "$BATS_FILE_TMPDIR/weft.trace" -- "$PROGRAMS/hold-lock"
}

setup() {
	enter_test
	cp -r "$BATS_FILE_TMPDIR/weft.trace" .
}

# advises TEXT ARGUMENT...
advises() {
	run -2 weft "${@:2}"
	assert_output --partial "$1"
}

@test "a mistyped command or option gets the right one" {
	for typed in reprot repor reportt eport rwport; do
		advises "did you mean 'weft report'?" "$typed"
	done
	advises "did you mean 'weft annotate'?" help anotate
	advises "did you mean 'weft report heap'?" heap
	advises 'did you mean --json?' report --jsno
	advises 'did you mean --top?' report -top 3
	advises 'did you mean --flight-recorder?' record --flight=4M true
	advises 'unknown option --colour (see' report --colour
}

@test "a word in the wrong place is shown its place" {
	advises 'run: weft record -- /bin/true' /bin/true
	advises 'options go after the command' -i weft.trace report
	advises 'options go before --' record -- --cpu true
	advises 'as in --cpu=100' record --cpu 100 true
	advises 'an optional value needs =' record --flight-recorder 16M true
	advises 'a process id needs -p' top 1234
	advises "--html takes a file name, not '-o'" report --html -o page.html
}

@test "a trace or an archive without -i is shown the flag" {
	weft archive -o 'my trace.tar'

	for command in report replay check export archive; do
		advises 'put -i before it: -i weft.trace' "$command" weft.trace
		advises "put -i before it: -i 'my trace.tar'" "$command" 'my trace.tar'
	done
	advises 'put -i before it' report locks weft.trace
}

@test "an option that would do nothing is refused" {
	advises "--brief is for 'weft report deadlocks'" report --brief
	advises 'a summary has everything' diff --save=out.json --metric=cpu
	advises '--context takes a number of lines' annotate --context=-4
	advises '--brief is for the text' report deadlocks --brief --json
	advises '--tree is not for --html' report --tree --html=page.html
	advises '--sort orders the list of functions' report --tree --sort=calls
	advises 'need a source file' annotate --force
	advises '--context is for the text' annotate --json --context=1 hold-lock.c
	advises 'takes no --inclusive or --top' diff --folded --metric=cpu --top=3
	advises '--pid takes a number from 1 up, not 0' report --pid=0
	advises '--depth takes a number from 1 up, not 0' report --depth 0
	advises '--context takes a number from 0 up, not -1' annotate --context=-1 hold-lock.c
	advises 'would be compared with itself' diff ./weft.trace/
}

@test "no option of any command drops one of two values" {
	local tried=0

	for command in record report export annotate replay diff check top archive; do
		while read -r option; do
			case "$command $option" in
			'top --input') ;;
			*--input | *--symbols | *--source-map | *--include | *--exclude | 'check --max'* | \
				*--library | *--under | *-idle | *--span | *--label | *--events | *-trace | \
				*--alloc-fn | *--free-fn | *-on-call | *--baseline | 'record --pid' | 'top --pid') continue ;;
			esac
			advises "$option takes one value, but was given both '1' and '2'" \
				"$command" "$option=1" "$option=2"
			tried=$((tried + 1))
		done < <(weft "$command" --help | sed -nE 's/^  (-., )?(--[a-z-]+)\[?=.*/\2/p')
	done
	((tried > 60))
	advises "--pid takes one value, but was given both '1' and '2'" report -p 1 --pid 2
	run -0 weft report --top=3 --top=3 --json --json
	# These belong to the program.
	run -0 weft record true --heap=exact --heap=off
}

@test "a summary cannot be filtered afterwards" {
	weft diff --save=whole.json
	weft diff --save=late.json --from=1ms

	for words in '--host=web1 whole.json whole.json' '--from=2ms late.json late.json' \
		'--save=out.json --thread=worker whole.json'; do
		# shellcheck disable=SC2086
		run -1 weft diff $words
		assert_output --partial 'a summary cannot be filtered'
	done
	run -0 weft diff --from=1ms late.json late.json
}

@test "a filter that leaves nothing is reported, so that the program does not look clean" {
	for command in report 'export --format=folded'; do
		read -ra words <<<"$command"

		run -0 weft "${words[@]}" --thread=wroker
		assert_line --partial 'nothing that was recorded matches --thread=wroker'

		run -0 weft "${words[@]}" --from=1h
		assert_line 'weft: the trace ends before --from'

		run -0 weft "${words[@]}" --from=1ns --thread="$(report '.locks[0].waiters[0].threads[0].tid')"
		refute_line --regexp '^weft: '
	done
}
