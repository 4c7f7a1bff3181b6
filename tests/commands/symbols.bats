#!/usr/bin/env bats
# Reading a trace away from its binaries: --symbols, debuginfod and weft archive.

load ../helpers/record

# compile [FLAG...]: builds bin/server in two steps, as a makefile would.
compile() {
	mkdir -p bin objects
	${CC:-gcc} -O2 -g "$@" -c "$TESTS/programs/record/contend.c" -o "$PWD/objects/contend.o"
	${CC:-gcc} -pthread objects/contend.o -o bin/server "${LINK_FLAGS[@]}"
}

# detach FILE: moves the debug information of bin/server there.
detach() {
	mkdir -p "$(dirname "$1")"
	objcopy --only-keep-debug --compress-debug-sections bin/server "$1"
	strip bin/server
}

record() {
	WEFT_CACHE='' weft record -- "$PWD/bin/server" 2>messages
}

# holder [OPTION...]: prints the lock and its holder. The function is inlined, so only DWARF knows
# it.
holder() {
	weft report --json "$@" >report.json &&
		jq -r '.locks[0] | [.name, (.holders[] | select(.kind == "thread").stack[0]
			| .function, (.file // "" | split("/")[-1]))] | join(" ")' report.json
}

assert_named() {
	assert_equal "$(holder "$@")" 'the_lock wait_once one-wait.h'
}

# assert_unnamed NOTE [OPTION...]
assert_unnamed() {
	run -0 holder "${@:2}"
	refute_output --partial wait_once
	# shellcheck disable=SC2016
	assert jq -e --arg code "$1" 'any(.notes[]; .code == $code)' report.json
}

@test "--symbols finds a debug file in any layout, with the binary stripped, rebuilt or gone" {
	compile
	detach kept/debug
	record
	id=$(build_id bin/server)
	layouts=("tree/.build-id/${id:0:2}/${id:2}.debug" "flat/any name é" "sysroot/usr/lib/debug$PWD/bin/server.debug"
		"cache/$id/debuginfo")
	for file in "${layouts[@]}"; do
		install -D kept/debug "$file"
	done

	for state in no-debug-info binary-changed binary-missing; do
		[[ $state != binary-changed ]] || compile -O0
		[[ $state != binary-missing ]] || rm bin/server
		assert_unnamed $state
		for file in "${layouts[@]}"; do
			assert_named --symbols "${file%%/*}"
		done
	done
	run -0 weft export --format=folded --metric=lock-blame --symbols flat
	assert_output --partial ';wait_once '
	run -0 weft replay --no-calls --symbols flat
	assert_output --partial the_lock
}

@test "a file of another build gives no names, whatever it is called" {
	compile
	record
	id=$(build_id bin/server)
	compile -O1
	for file in ".build-id/${id:0:2}/${id:2}"{,.debug} "$id/debuginfo" "$PWD/bin/server"; do
		install -D bin/server "wrong/$file"
	done
	mkfifo wrong/pipe
	ln -s . wrong/loop

	assert_unnamed binary-changed --symbols wrong
	run -1 weft report --symbols nowhere
	assert_output --partial 'cannot read nowhere: No such file'
}

# The server has a network of its own, which the command joins.
with_debuginfod() {
	# shellcheck disable=SC2016
	timeout 100 unshare -Urn --pid --fork --kill-child bash -ec '
		ip link set lo up
		debuginfod -F -d :memory: -p 8002 -c 1 served 2>server-messages &
		export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$(mktemp -d "$PWD/cache.XXX")
		for id in $0; do
			until DEBUGINFOD_CACHE_PATH=$(mktemp -d "$PWD/probe.XXX") debuginfod-find debuginfo "$id" &>/dev/null; do
				sleep 0.1
			done
		done
		"$@"' "$(for file in served/*; do build_id "$file"; done)" "$@" 3>&-
}

@test "debuginfod serves the debug file and dwz's, with the binary stripped or gone" {
	need_namespaces
	compile
	cp bin/server bin/twin
	mkdir served
	dwz -m served/common -M /nowhere/common bin/server bin/twin
	detach served/debug
	record
	export -f holder

	assert_unnamed no-debug-info
	assert_equal "$(with_debuginfod holder)" 'the_lock wait_once one-wait.h'
	rm bin/server
	assert_equal "$(with_debuginfod holder)" 'the_lock wait_once one-wait.h'
	with_debuginfod weft archive
	assert_named -i weft.tar.zst
}

@test "an archive reads the same without the trace, the program, libc or libc's debug file" {
	need_namespaces
	compile
	cp bin/server bin/twin
	dwz -m "$PWD/objects/common" bin/server bin/twin
	detach objects/debug
	record
	weft report --json --symbols objects >before.json
	run -0 weft archive --symbols objects
	assert_output --regexp '^weft: wrote weft.tar.zst .* weft report -i weft.tar.zst$'
	rm -r weft.trace bin objects
	mkdir tmp

	TMPDIR=$PWD/tmp unshare -Urm sh -ec \
		'mount -t tmpfs tmpfs /usr/lib/debug; weft report --json -i weft.tar.zst' >after.json

	diff before.json after.json
	assert_named -i weft.tar.zst
	assert jq -e 'any(.. | objects; .function == "start_thread" and .line > 0)' after.json
	assert_equal "$(ls -A tmp)" ''
	id=$(build_id "$(gcc -print-file-name=libc.so.6)")
	tar -xf weft.tar.zst
	cmp "weft-archive/symbols/.build-id/${id:0:2}/${id:2}" "$(gcc -print-file-name=libc.so.6)"
	assert_named -i weft-archive
}

@test "split DWARF is found in a folder, and goes into an archive" {
	for flavour in 'gcc -gdwarf-5' 'gcc -gdwarf-4' 'clang -gz'; do
		CC=${flavour% *} compile -gsplit-dwarf "${flavour#* }"
		record
		weft archive -o split.tar
		rm -rf moved
		mv objects moved

		assert_unnamed debug-files-missing
		assert_named --symbols moved
		CC=${flavour% *} compile -gsplit-dwarf -O0
		assert_named -i split.tar
	done
}

@test "an archive keeps a program without a build id, and outlives its rebuild" {
	LINK_FLAGS=('-Wl,--build-id=none')
	compile
	record
	weft archive -o - >piped
	compile -O0 -ffunction-sections

	assert_named -i piped
}

@test "an archive of classic events names their call sites" {
	compile
	start_session 'lttng_ust_pthread:*,lttng_ust_statedump:*' vpid vtid ip
	(with_dropin pthread-wrapper "$PWD/bin/server")
	end_session
	weft archive -o classic.tar.gz
	rm bin/server

	assert_named -i classic.tar.gz
}

@test "archive says what it left out, and a bad archive gets a clear error" {
	compile
	record
	rm bin/server
	run -0 weft archive -o whole.tar
	assert_line --partial "left out, as gone or rebuilt: $PWD/bin/server"
	run -1 weft archive -o /dev/full
	assert_output --partial 'cannot write /dev/full: No space left'

	head -c 100000 whole.tar >cut.tar
	run -1 weft report -i cut.tar
	assert_output --partial 'cannot unpack cut.tar: it is damaged or cut short'

	mkdir tmp weft-archive
	touch file
	ln -s .. weft-archive/link
	tar -cf links.tar weft-archive
	tar -cPf climbs.tar --transform='s|^|weft-archive/../../|' file
	for name in links.tar climbs.tar; do
		TMPDIR=$PWD/tmp run -1 weft report -i $name
		assert_output --partial "not made by 'weft archive'"
	done
	assert_equal "$(ls -A tmp)" ''
}
