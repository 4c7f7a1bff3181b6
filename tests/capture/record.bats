#!/usr/bin/env bats
# What `weft record` records, and what it does to LTTng's daemon and sessions.

load ../helpers/record

setup_file() {
	start_daemon
	build_recorded contend
}

teardown() {
	leave_test
	[[ -z ${OWN_HOME:-} ]] || stop_daemon
}

without_daemon() {
	new_lttng_home
	OWN_HOME=1
}

@test "record says in one line what it wrote and what to run next" {
	run -0 weft record -- "$CONTEND" wait wait wait

	assert_output --regexp '^weft: wrote weft.trace \([0-9.]+ KiB\); next, run: weft report$'
	assert_waits 3
	assert_report '.threads == 4'
	has_no_session
}

@test "record starts a daemon if none runs, and leaves it for lttng" {
	without_daemon

	run -0 weft record "$CONTEND" 3>&-

	assert_waits 1
	run -0 lttng list
	run -1 grep -aE 'LD_PRELOAD|ALLOW_BLOCKING' "/proc/$(daemon_pid)/environ"
}

@test "recordings that race to start the daemon all succeed" {
	without_daemon
	for name in a b c; do
		mkdir "$name"
		in_background weft record -o "$name/weft.trace" "$CONTEND"
	done

	for pid in "${!BACKGROUND[@]}"; do
		wait "$pid"
	done

	for name in a b c; do
		(cd "$name" && assert_waits 1)
	done
}

@test "record follows fork, exec, posix_spawn and system" {
	weft record "$CONTEND" wait fork wait "spawn=$CONTEND" "system=$CONTEND" "exec=$CONTEND"

	assert_waits 5
	assert_report '[.locks[].waits] == [1, 1, 1, 1, 1] and ([.locks[].pid] | unique | length) == 4'
}

@test "two recordings at once each hold only their own processes" {
	start_contending
	mkdir other

	weft record -o other/weft.trace "$CONTEND" wait wait

	(cd other && assert_waits 2 && assert_report '.processes | length == 1')
	touch go
	assert_recorder_exits 7
	assert_report ".complete and [.processes[].pid] == [$TRACED]"
}

@test "a drop-in process that runs meanwhile is not recorded" {
	start_contending

	(with_dropin pthread-wrapper "$CONTEND")

	touch go
	assert_recorder_exits 7
	assert_report "[.processes[].pid] == [$TRACED]"
}

@test "the user's session stays active, and stays the current one" {
	start_session 'lttng_ust_pthread:*'
	# LTTng 2.16 also lists the buffers' memory, which it allocates once an application has
	# registered.
	before=$(lttng status | grep -v 'Memory usage')

	weft record -o mine "$CONTEND"

	assert_equal "$(lttng status | grep -v 'Memory usage')" "$before"
	assert_equal "$(sessions)" "$SESSION"
}

@test "a process without the recording's secret is not let in" {
	cat >guess <<-'EOF'
		IFS=: read -r name secret rest <<<"$WEFT_RECORDING"
		WEFT_RECORDING=$name:${secret//?/0}:$rest "$CONTEND" wait wait
		"$CONTEND" wait
	EOF

	weft record bash guess

	assert_report '[.locks[].waits] == [1]'
	assert_missing not-traced "$CONTEND"
}

@test "a program killed with SIGKILL leaves a whole trace and no session" {
	start_contending

	kill -KILL "$TRACED"

	assert_recorder_exits 137
	assert_report '.complete and .locks[0].waits >= 1'
	has_no_session
}

@test "if weft record is killed, the program runs on and the session is removed" {
	start_contending
	mapfile -t helpers < <(pgrep -P "$RECORDER" | grep -vx "$TRACED")
	assert [ "${#helpers[@]}" -gt 0 ]

	kill -KILL "$RECORDER"

	for helper in "${helpers[@]}"; do
		wait_until has_ended "$helper"
	done
	has_no_session
	refute has_ended "$TRACED"
	assert_missing recording-failed 'was killed'
	has_waits_on_disk
}

@test "a program that fails to start leaves no session, and the last trace in place" {
	weft record "$CONTEND" wait wait
	build record/contend -o broken -Wl,--dynamic-linker=/absent/ld.so

	run -126 weft record ./broken

	assert_output 'weft: cannot run ./broken: its dynamic linker is missing'
	has_no_session
	assert_waits 2
	assert [ ! -e weft.trace.old ]
}

@test "the last trace becomes weft.trace.old, and the one before it goes" {
	weft record "$CONTEND" wait
	weft record "$CONTEND" wait wait
	weft record "$CONTEND" wait wait wait

	assert_waits 3
	assert_equal "$(weft report -i weft.trace.old --json | jq -c '[.complete, .locks[].waits]')" \
		'[true,2]'
	assert_equal "$(echo weft.trace*)" 'weft.trace weft.trace.old'
}

@test "a folder that weft did not make is neither moved nor removed" {
	mkdir -p theirs/ust
	run -125 weft record -o theirs touch ran
	assert_output --partial 'theirs is in the way'

	weft record true
	mkdir weft.trace.old
	echo precious >weft.trace.old/notes
	run -125 weft record touch ran
	assert_output --partial 'weft.trace.old is in the way'

	mv weft.trace.old/notes weft.trace
	rmdir weft.trace.old
	run -125 weft record touch ran
	assert_output --partial 'weft.trace is in the way'
	assert_equal "$(<weft.trace/notes)" precious
	assert [ -d theirs/ust ]
	assert [ ! -e ran ]
}

@test "an empty folder of the user's stays in place through rotations" {
	mkdir -m 755 weft.trace
	before=$(stat -c '%i %a' weft.trace)

	for _ in 1 2 3; do
		(cd weft.trace && weft record -o . "$CONTEND")
	done

	assert_equal "$(stat -c '%i %a' weft.trace)" "$before"
	assert_waits 1
}

@test "a folder that is being recorded to is refused" {
	start_contending

	run -125 weft record true

	assert_output --partial 'another recording is writing to'
	touch go
	assert_recorder_exits 7
	assert_report '.complete'
}

@test "only its owner can read a trace, whatever the umask and the folder" {
	umask 0
	mkdir open

	weft record true
	weft record true
	weft record -o open true

	assert_equal "$(stat -c %a weft.trace weft.trace.old open/ust | xargs)" '700 700 700'
	assert_equal "$(find open -mindepth 1 -maxdepth 1 -perm /077)" ''
}

@test "the program and the output may have spaces, accents and dots in their paths" {
	mkdir -p 'où ça/dedans'
	ln -s 'où ça/dedans' link
	cp "$CONTEND" 'où ça/mon progrämme'

	for folder in 'link/../ma tracé' 'new/deep/a..b/' '100%s: #1?'; do
		run -0 weft record -o "$folder" 'link/../mon progrämme'

		# The command that it suggests works as it stands.
		eval "${output#*run: } --json" >report.json
		assert_equal "$(jq -c '[.complete, .locks[0].name]' report.json)" '[true,"the_lock"]'
	done
	assert [ -d 'où ça/ma tracé' ]
}

@test "an installation works after a move to a path with spaces and accents" {
	cp -r "$(dirname "$(command -v weft)")/.." 'mes outils é'
	PATH="$PWD/mes outils é/lib/../bin:$PATH"

	weft record "$CONTEND" "system=$CONTEND"

	assert_waits 1
	run -0 with_dropin pthread-wrapper cat /proc/self/maps
	assert_output --regexp "$PWD/mes outils é/[^ ]*/weft/liblttng-ust-pthread-wrapper"
}

@test "the program keeps the user's own LD_PRELOAD" {
	LD_PRELOAD=libm.so.6 run -0 weft record cat /proc/self/maps

	assert_output --partial /libm.so.6
	assert_output --partial /libweft-record.so
	refute_output --partial liblttng-ust
}

@test "a bare --cpu does not take the program for its rate" {
	run -0 weft record --cpu echo --cpu

	assert_line --index 0 -- --cpu
}
