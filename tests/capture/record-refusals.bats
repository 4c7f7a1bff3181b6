#!/usr/bin/env bats
# The command line, and the message for each thing that keeps a recording from starting.
# shellcheck disable=SC2016 # Variables in single quotes are for another shell.

load ../helpers/record

setup_file() {
	start_daemon
	build_recorded contend
	build record/contend -static -o "$PROGRAMS/static"
}

# assert_refused STATUS TEXT ARGUMENT...: weft record fails with one line, and leaves no trace.
assert_refused() {
	run "-$1" timeout 60 "$(command -v weft)" record "${@:3}" 3>&-
	assert_output --partial "$2"
	assert_equal "${#lines[@]}" 1
	assert [ ! -e weft.trace ]
}

script() {
	printf '%b' "$2" >"$1"
	chmod +x "$1"
}

@test "a missing program is named, with the shell's status" {
	assert_refused 127 'cannot run absent: not found in PATH' absent
	assert_refused 127 'cannot run ./absent: No such file' ./absent
	cp "$CONTEND" here
	assert_refused 127 'try ./here' here
}

@test "a file that cannot be executed is named, with the shell's status" {
	touch plain
	assert_refused 126 'cannot run ./plain: Permission denied' ./plain
	assert_refused 126 'it is not a file' /tmp
}

@test "a static program is refused, position-independent or not" {
	build record/contend -static-pie -o pie

	assert_refused 125 'static is statically linked' "$PROGRAMS/static"
	assert_refused 125 'pie is statically linked' ./pie
}

@test "a setuid program is refused" {
	[[ -u /usr/bin/passwd ]] || skip 'passwd is not setuid here'

	assert_refused 125 '/usr/bin/passwd is setuid' /usr/bin/passwd --help
}

@test "a script is refused for what is wrong with its interpreter" {
	script missing '#!/absent/sh\n'
	script static "#! $PROGRAMS/static wait\n"
	script dos '#!/bin/sh\r\n'

	assert_refused 127 'the interpreter of ./missing: cannot run /absent/sh' ./missing
	assert_refused 125 "the interpreter of ./static: $PROGRAMS/static is statically" ./static
	assert_refused 126 'carriage return' ./dos
}

@test "a script is recorded, with or without a #! line" {
	script with '#!/usr/bin/env sh\n"$CONTEND" "$@"\n'
	script without '"$CONTEND" "$@"\n'

	weft record ./with wait wait
	assert_waits 2
	weft record ./without wait
	assert_waits 1
}

@test "an output folder that cannot be written is named" {
	mkdir -m 555 locked
	touch file

	assert_refused 125 'cannot write to locked/trace: Permission denied' -o locked/trace true
	assert_refused 125 'locked: Permission denied' -o locked true
	assert_refused 125 'cannot write to file/trace: Not a directory' -o file/trace true
	assert_refused 125 'file is in the way' -o file true
}

@test "a missing lttng-sessiond is named, with its package" {
	mkdir tools
	ln -s "$(command -v timeout)" "$(command -v weft)" tools

	run -125 env LTTNG_HOME=/absent PATH="$PWD/tools" weft record /bin/true

	assert_output --partial 'cannot find lttng-sessiond in PATH'
	assert_output --partial lttng-tools
	assert [ ! -e weft.trace ]
}

@test "an LTTNG_HOME that is too long for a socket is named" {
	long=$PWD/$(printf 'x%.0s' {1..100})
	mkdir "$long"

	LTTNG_HOME=$long assert_refused 125 'at most 77 bytes' true
}

@test "an LTTNG_HOME that cannot be written is named" {
	mkdir -m 555 locked

	LTTNG_HOME=$PWD/locked assert_refused 125 'LTTNG_HOME' true
}

@test "a usage error has status 2 and points to the help" {
	assert_refused 2 "no program given (see 'weft record --help')"
	assert_refused 2 'no program given' --
	assert_refused 2 'unknown option --frob' --frob true
	assert_refused 2 "unknown lock mode 'some'" --locks=some true
	assert_refused 2 'missing argument for -o' -o
	assert_refused 2 'name is empty' -o '' true
	run -2 weft
	run -2 weft frob
	assert_output "weft: unknown command 'frob' (see 'weft --help')"
	run -2 weft env extra
}

@test "every command has help, on standard output" {
	weft --help >help
	for command in record report export env; do
		grep -q "^  $command " help
		weft "$command" --help >usage
		grep -q "^  weft $command " usage
	done
	run -0 weft --version
	assert_output --regexp '^weft [0-9]'
}

@test "what follows the program's name is the program's" {
	weft record printf '[%s]' --help -o '' -- 'a b' >plain
	weft record -- printf '[%s]' -- -o >dashed

	assert_equal "$(<plain)" '[--help][-o][][--][a b]'
	assert_equal "$(<dashed)" '[--][-o]'
}

@test "weft env puts weft's libraries first, and adds no empty entry" {
	folder=$(sh -c 'eval "$(weft env)"; printenv LD_LIBRARY_PATH')

	assert [ -e "$folder/liblttng-ust-pthread-wrapper.so" ]
	LD_LIBRARY_PATH=/theirs run -0 sh -c 'eval "$(weft env)"; printenv LD_LIBRARY_PATH'
	assert_output "$folder:/theirs"
}

@test "a program that fails to start leaves both earlier traces as they were" {
	weft record sh -c ': first'
	weft record sh -c ': second'
	echo 'int main(void) {}' | gcc -x c - -o orphan -Wl,--dynamic-linker=/no/such/ld.so

	run -126 weft record ./orphan

	assert_equal "$(weft report --json -i weft.trace.old | jq -r .command)" 'sh -c : first'
	assert_report '.command == "sh -c : second"'
	weft record true
	assert_equal "$(weft report --json -i weft.trace.old | jq -r '.processes[].command')" 'sh -c : second'
}
