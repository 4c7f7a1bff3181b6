#!/usr/bin/env bats
# What cannot work is refused with its cause and its cure, before the process is touched.
# shellcheck disable=SC2016,SC2030,SC2031 # The dollars are for others, and tests share no variable.

load ../helpers/inject

# start_program COMMAND...: the command ends in a build of borrowed.c, which then sleeps for long.
start_program() {
	in_background "$@" long_epoll
	TRACED=$PID
	wait_until test -e long_epoll.ready
	wait_until is_in_state S
}

# A thread that has not run has not been stopped either.
switches() { grep ctxt_switches "/proc/$TRACED/status"; }

# assert_refused REGEX [PREFIX...]: the prefix goes before weft.
assert_refused() {
	local before

	before=$(switches)
	run -125 "${@:2}" weft record -p "$TRACED" --duration 100ms
	assert_output --regexp "$1"
	assert_equal "$(switches)" "$before"
	assert [ ! -e weft.trace ]
}

@test "a static program is refused" {
	${CC:-gcc} -O2 -static -pthread "$TESTS/programs/borrowed.c" -o static 2>/dev/null
	start_program ./static

	assert_refused 'is statically linked.*link it dynamically'
	run -1 weft top -p "$TRACED"
	assert_output --partial 'is statically linked'
}

@test "a program for musl is refused" {
	musl-gcc -x c - -o musl <<<'int creat(), pause(); int main() { creat("long_epoll.ready", 0600); pause(); }'
	start_program ./musl

	assert_refused 'uses musl.*build of the program for glibc'
}

@test "a program for another architecture is refused" {
	# It calls creat("long_epoll.ready", 0600) and then pause().
	as --32 -o i386.o <<<'.globl _start; _start: mov $8, %eax; mov $name, %ebx; mov $0600, %ecx; int $0x80
		mov $29, %eax; int $0x80; name: .asciz "long_epoll.ready"'
	ld -m elf_i386 i386.o -o i386
	start_program ./i386

	assert_refused 'another architecture'
}

@test "a glibc that is older than weft's is refused" {
	local prefix

	start_program "$BORROWED"
	# In a copy of the installation, the library asks for a glibc of the future.
	prefix=$(dirname "$(dirname "$(command -v weft)")")
	library=$(realpath --relative-to="$prefix" "$(library_folder)")/libweft-record.so
	mkdir copy
	(cd "$prefix" && find . -type f \( -name weft -o -name weft-collector -o -name libweft-record.so \) \
		-exec cp --parents -t "$OLDPWD/copy" {} +)
	sed -i 's/GLIBC_2\.34/GLIBC_2.99/' "copy/$library"

	PATH=$PWD/copy/bin:$PATH assert_refused 'has glibc 2\.[0-9]+, and this build of weft needs 2\.99; run'
}

@test "a seccomp filter that weft cannot read is refused" {
	build filtered
	start_program "$PROGRAMS/filtered" kexec_load "$BORROWED"

	assert_refused 'has a seccomp filter.*run weft as root'
}

@test "a process that has a tracer is refused, and the tracer is named" {
	start_program strace -o /dev/null "$BORROWED"
	TRACED=$(pgrep -P "$PID")
	kill_afterwards "$TRACED"
	wait_until is_in_state S

	assert_refused "is being traced by strace \(pid $PID\).*detach that first"
}

@test "a process that is being recorded is refused" {
	start_case contending
	attach

	run -125 weft record -p "$TRACED" -o second

	assert_output --partial "runs under 'weft record' already"
	detach
	stop_cases
}

@test "processes with and without the drop-in do not go together" {
	start_program "$BORROWED"
	in_background with_dropin pthread-wrapper "$BORROWED" long_sigtimedwait
	wait_until test -e long_sigtimedwait.ready

	run -125 weft record -p "$TRACED,$PID"

	assert_output --partial "process $PID has the drop-in and process $TRACED has not"
}

# Few test machines have Yama. From a user namespace of its own, weft is denied in the same way, and
# there the setting can be made up.
@test "Yama's refusal names the setting" {
	need_namespaces
	start_program "$BORROWED"
	with_scope='mount -t tmpfs tmpfs /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
		echo "$0" >/proc/sys/kernel/yama/ptrace_scope && exec unshare --map-user=1000 "$@"'

	assert_refused 'ptrace_scope is 1; run weft as root, or .*ptrace_scope=0' unshare -Urm sh -c "$with_scope" 1
	assert_refused "ptrace_scope is 3; start the program with 'weft record'" unshare -Urm sh -c "$with_scope" 3
}
