#!/usr/bin/env bats
# Root does not trust the traced user. ALICE's processes are recorded, and BOB has private files.

load ../helpers/steps
load daemon

ALICE=61001
BOB=61002
SECRET='the private text of the other account'

setup_file() {
	((EUID == 0)) || return 0
	note_whether_daemon_runs
	mkdir -p "$PROGRAMS"
	compile "$PROGRAMS/steps" make_blocks
}

teardown_file() { end_daemon_if_ours; }

# The test runs in a folder that only root can enter, as /root is.
setup() {
	enter_test
	((EUID == 0)) || skip 'needs root'
	chmod 700 .
	OPEN=$(mktemp -d /tmp/weft-root.XXXXXX)
	chmod 755 "$OPEN"
	HERS=$OPEN/alice HIS=$OPEN/bob
	install -d -o $ALICE -g $ALICE -m 755 "$HERS"
	install -d -o $BOB -g $BOB -m 700 "$HIS"
	install -o $ALICE "$PROGRAMS/steps" "$HERS/app"
	export WEFT_CACHE=$PWD/cache TMPDIR=$OPEN/tmp
	mkdir -m 1777 "$TMPDIR"
}

teardown() {
	leave_test
	[[ -z ${OPEN:-} ]] || rm -rf "$OPEN"
}

AS_ALICE=(setpriv "--reuid=$ALICE" "--regid=$ALICE" --clear-groups)
AS_BOB=(setpriv "--reuid=$BOB" "--regid=$BOB" --clear-groups)

# Builds Alice's program as if from Bob's source file, which has the secret on every line.
build_with_his_source() {
	cp "$TESTS/programs/steps.c" "$HIS/steps.c"
	SOURCE_FILE=$HIS/steps.c compile "$HERS/app" make_blocks -gdwarf-4
	yes "$SECRET" | head -n 200 >"$HIS/steps.c"
	touch -d yesterday "$HIS/steps.c"
	chown $BOB "$HIS/steps.c"
}

# assert_source_is_withheld [OPTION...]: Bob's source is not shown, although it is with
# WEFT_USER=root.
assert_source_is_withheld() {
	run -1 weft annotate "$@" "$HIS/steps.c"
	refute_output --partial "$SECRET"
	assert_output --regexp "Permission denied.*root reads this trace as"
	weft report --html page.html "$@"
	run -1 grep -q "$SECRET" page.html

	WEFT_USER=root weft report --html page.html "$@"
	grep -q "$SECRET" page.html
}

# setpriv itself cannot run with the drop-in, as it expects to have one thread.
dropin_setting() {
	echo "LD_PRELOAD=$(library_folder)/$(preloading libc-wrapper)"
}

# start_service COMMAND...: the command ends in her program and its first steps. Sets $SERVICE.
start_service() {
	in_background "$@" "touch=$HERS/ready" "until=$HERS/go" allocate \
		"touch=$HERS/done" until=/nowhere
	SERVICE=$PID
	wait_until test -e "$HERS/ready"
}

record_service() {
	attach_to "$SERVICE"
	await_drain "$SERVICE"
	touch "$HERS/go"
	wait_until test -e "$HERS/done"
	detach_from "$SERVICE"
}

# ids_of PID: prints its user ids, and its permitted capabilities.
ids_of() {
	awk '/^Uid:/ { ids = $2 " " $3 " " $4 " " $5 } /^CapPrm:/ { print ids, $2 + 0 }' "/proc/$1/status"
}

@test "root reads its own programs as root, with sources and binaries in a private folder" {
	cp "$TESTS/programs/steps.c" .
	SOURCE_FILE=$PWD/steps.c compile app make_blocks
	weft record -- ./app allocate 3>&-
	weft archive

	WEFT_CACHE='' assert_allocator make_blocks
	for input in weft.trace weft.tar.zst; do
		run -0 weft annotate -i $input "$PWD/steps.c"
		assert_output --partial 'malloc(BLOCK_SIZE)'
	done
	assert_equal "$(weft export --format=folded --metric=alloc-count -o /dev/stdout | grep -c make_blocks)" 1
}

@test "every command works on a user's process, with the trace and the outputs in root's folder" {
	start_service "${AS_ALICE[@]}" env "$(dropin_setting)" "$HERS/app"
	record_service
	rm "$HERS/app"

	assert_allocator make_blocks
	weft report --html page.html
	weft export --format=pprof -o profile
	weft export --format=perfetto -o timeline
	weft diff --save=saved.json
	weft archive
	assert_equal "$(find page.html profile timeline saved.json weft.tar.zst -user root -size +0 | wc -l)" 5
	run -0 weft replay --no-calls
	assert_output --partial make_blocks
	run -0 weft diff saved.json weft.tar.zst
	assert_output --partial saved.json
	run -2 weft check --baseline=<(cat saved.json) --max-growth=alloc-bytes=50%
	assert_output --regexp 'CANNOT TELL +alloc-bytes: .*baseline .?800'
	rm -r cache
	assert_allocator make_blocks -i weft.tar.zst

	run -1 weft report --html page.html --pid=1
	assert [ -s page.html ]
	assert_equal "$(find . "$TMPDIR" -maxdepth 1 -name '*weft-*')" ''
}

@test "a service that starts in root's folder and drops privileges keeps its names" {
	cp "$PROGRAMS/steps" app
	mkdir symbols && cp app symbols
	start_recording ./app drop=$ALICE allocate "until=$HERS/go"
	wait_until is_cached app users/$ALICE
	touch "$HERS/go"
	assert_recorder_exits 0

	assert_allocator make_blocks
	export WEFT_CACHE=''
	assert_report "any(.notes[]; .code == \"binary-missing\" and (.message | contains(\"as the user $ALICE\")))"
	assert_allocator make_blocks --symbols symbols
}

@test "a source file of another account is not shown, for a program run as a user" {
	build_with_his_source
	weft record -- "${AS_ALICE[@]}" "$HERS/app" allocate 3>&-

	assert_source_is_withheld
	weft archive
	assert_source_is_withheld -i weft.tar.zst
}

@test "another account's source is not shown for a service that drops privileges, nor in one of its snapshots after a restart" {
	build_with_his_source
	as_recorder weft record --flight-recorder -- "$HERS/app" drop=$ALICE allocate "until=$HERS/go" crash 2>messages
	wait_until test -s weft.trace/.weft-users
	touch "$HERS/go"
	assert_recorder_exits 134
	weft record --flight-recorder true 3>&-

	assert_source_is_withheld -i weft.trace/snapshots/*
}

@test "another account's source is not shown with -p, for a service that had dropped privileges" {
	build_with_his_source
	start_service env "$(dropin_setting)" "$HERS/app" drop=$ALICE
	record_service

	assert_source_is_withheld
}

@test "another account's source is not shown for a user's own trace or archive, whatever it says about its users" {
	build_with_his_source
	weft record -o "$HERS/trace" -- "$HERS/app" allocate 3>&-
	echo "$BOB $BOB" >"$HERS/trace/.weft-users"
	mv "$HERS"/trace/ust/uid/{0,$BOB}
	chown -R $ALICE "$HERS/trace"
	"${AS_ALICE[@]}" weft archive -i "$HERS/trace" -o "$HERS/trace.tar"

	assert_source_is_withheld -i "$HERS/trace"
	assert_source_is_withheld -i "$HERS/trace.tar"
}

@test "a trace of two users is read as neither, and has the names of both" {
	build_with_his_source
	compile "$HIS/app" his_allocator
	weft record -- sh -c "${AS_ALICE[*]} $HERS/app allocate && ${AS_BOB[*]} $HIS/app allocate" 3>&-

	assert_source_is_withheld
	assert_equal "$(allocator_of_blocks | xargs -n 1 | cut -d: -f1 | sort | xargs)" 'his_allocator make_blocks'
}

@test "a module's path that leads to another account's binary gets it neither read nor copied" {
	compile "$HIS/library.so" private_function -shared -fPIC
	strip -o "$HERS/library.so" "$HIS/library.so"
	start_recording "${AS_ALICE[@]}" "$HERS/app" "load=$HERS/library.so" "touch=$HERS/ready" \
		"until=$HERS/go" allocate
	wait_until test -e "$HERS/ready"
	"${AS_ALICE[@]}" ln -sf "$HIS/library.so" "$HERS/library.so"
	touch "$HERS/go"
	assert_recorder_exits 0

	weft archive -o archive.tar
	weft report --json >report.json
	weft replay --no-calls >moments
	weft export --format=folded --metric=alloc-count -o folded
	weft diff --save=saved.json
	run -1 weft check --no-alloc
	refute_output --partial private_function
	run -1 grep -rl private_function cache archive.tar report.json moments folded saved.json

	WEFT_USER=root assert_allocator private_function
}

@test "a user can put nothing into the cache that root reads for its own programs" {
	compile "$HERS/app" her_allocator
	weft record -- "${AS_ALICE[@]}" "$HERS/app" allocate 3>&-
	assert is_cached "$HERS/app" users/$ALICE
	refute is_cached "$HERS/app"

	# A sudo that keeps HOME would use a cache like this one.
	"${AS_ALICE[@]}" mkdir "$HERS/cache"
	"${AS_ALICE[@]}" ln -s "$HIS" "$HERS/cache/binaries"
	WEFT_CACHE=$HERS/cache weft record -- "$PROGRAMS/steps" allocate 3>&-
	assert_equal "$(ls -A "$HIS")" ''
}

@test "a link planted in the path of a recording gets root to write nothing" {
	cd "$HERS"
	for link in weft.trace way; do
		"${AS_ALICE[@]}" ln -s "$HIS" $link
	done
	for folder in weft.trace way/weft.trace way/new/weft.trace; do
		run -125 weft record -o $folder true 3>&-
		assert_output --partial "a link that belongs to the user $ALICE"
	done
	rm weft.trace
	weft record true 3>&-
	"${AS_ALICE[@]}" ln -s "$HIS" weft.trace.old
	run -125 weft record true 3>&-
	assert_equal "$(ls -A "$HIS")" ''

	"${AS_ALICE[@]}" mkdir own
	"${AS_ALICE[@]}" ln -s own harmless
	run -125 weft record -o own true 3>&-
	assert_output --partial "it belongs to the user $ALICE"
	run -0 weft record -o harmless/weft.trace true 3>&-
}

@test "a folder that is swapped for a link during a recording gets root to write nothing there" {
	for mode in --flight-recorder --rotate-time=200ms; do
		rm -rf "$HERS"/{ready,go,moved,trace}
		mkdir -p "$HIS/snapshots"
		as_recorder weft record -o "$HERS/trace" $mode -- "$HERS/app" "touch=$HERS/ready" \
			"until=$HERS/go" allocate crash 2>messages
		wait_until test -e "$HERS/ready"
		"${AS_ALICE[@]}" mv "$HERS/trace" "$HERS/moved"
		"${AS_ALICE[@]}" ln -s "$HIS" "$HERS/trace"
		chunks() { find "$HERS/moved" -path '*/archives/*' -name metadata | wc -l; }
		has_rotated() { [[ $mode == --flight-recorder ]] || (($(chunks) > $1)); }
		wait_until has_rotated $(($(chunks) + 1))
		touch "$HERS/go"
		assert_recorder_exits 134

		assert_equal "$(find "$HIS" -mindepth 1)" "$HIS/snapshots"
		assert_allocator make_blocks -i "$HERS/moved"
	done
}

@test "a link planted as a reading command's output or input gets root to write and show nothing" {
	weft record -- "$PROGRAMS/steps" allocate 3>&-
	echo "$SECRET" >"$HIS/file"
	"${AS_ALICE[@]}" ln -s "$HIS/file" "$HERS/link"
	"${AS_ALICE[@]}" ln -s "$HIS/new" "$HERS/dangling"
	"${AS_ALICE[@]}" ln -s "$PWD/weft.trace" "$HERS/trace"

	for command in "report --html" "export --format=pprof -o" "export --format=perfetto -o" "diff --save" \
		"archive -o"; do
		for link in link dangling; do
			# shellcheck disable=SC2086 # Its words are to be split.
			run -1 weft $command "$HERS/$link"
			assert_output --partial "a link that belongs to the user $ALICE"
		done
		ln -f "$HIS/file" "$HERS/hard"
		# shellcheck disable=SC2086
		weft $command "$HERS/hard"
	done
	assert_equal "$(ls -A "$HIS") $(<"$HIS/file")" "file $SECRET"
	run -1 weft report -i "$HERS/trace"
	assert_output --partial "a link that belongs to the user $ALICE"
}

# assert_parsed_without_root COMMAND...: whoever opens her program or a stream is no longer root.
# shellcheck disable=SC2016
assert_parsed_without_root() {
	strace -f -o calls -e trace=setresuid,openat,clone,clone3,fork "$@" >/dev/null 3>&- || true
	awk -v user="$ALICE" '
		$2 ~ "^setresuid\\(" user { is_user[$1] = 1 }
		/clone|fork/ && $NF ~ /^[0-9]+$/ && is_user[$1] { is_user[$NF] = 1 }
		/openat/ && /alice\/app"|babeltrace2\/plugins/ { opened[$1] = 1 }
		END { for (pid in opened) print is_user[pid] ? "user" : "root" }' calls >parsers
	assert_equal "$(sort -u parsers)" user
}

@test "no reading command parses anything as root" {
	weft record -- "${AS_ALICE[@]}" "$HERS/app" allocate 3>&-

	for command in report annotate "export --format=perfetto -o timeline" "replay --no-calls" \
		"diff weft.trace weft.trace" "check --no-alloc" archive; do
		# shellcheck disable=SC2086 # Its words are to be split.
		assert_parsed_without_root weft $command
	done
}

@test "top reads as the user, and follows a service that drops privileges" {
	in_background with_dropin libc-wrapper "$HERS/app" "touch=$HERS/ready" "until=$HERS/drop" drop=$ALICE \
		"until=$HERS/go" allocate until=/nowhere
	service=$PID
	wait_until test -e "$HERS/ready"
	in_background weft top -p "$service" --interval=200ms >frames
	reader_is() {
		local watcher reader

		watcher=$(pgrep -x -P "$PID" weft-watcher) && reader=$(pgrep -x -P "$watcher" weft-reader) &&
			[[ $(ids_of "$reader") == "$1 $1 $1 $1 $2"* ]]
	}

	wait_until reader_is 0 ''
	touch "$HERS/drop"
	wait_until reader_is $ALICE 0
	touch "$HERS/go"
	wait_until grep -q make_blocks frames
	kill "$PID"
	wait_until has_ended "$PID"
}

@test "the deadlock alarm names a user's threads, and not from another account's binary" {
	compile "$HIS/app" make_blocks -Dtake_both=private_function
	strip --keep-symbol=first_lock -o "$HERS/app" "$HIS/app"
	start_recording "${AS_ALICE[@]}" "$HERS/app" "touch=$HERS/ready" "until=$HERS/go" deadlock
	wait_until test -e "$HERS/ready"
	program=$(pgrep -x -P "$RECORDER" app)
	kill_afterwards "$program"
	wait_until is_cached "$HERS/app" users/$ALICE
	"${AS_ALICE[@]}" ln -sf "$HIS/app" "$HERS/app"
	touch "$HERS/go"

	wait_until grep -q first_lock messages
	kill "$program"
	assert_recorder_exits 143
	run -1 grep private_function messages
	WEFT_USER=root run -0 weft report deadlocks
	assert_output --partial private_function
}

@test "her trace is neither answered from root's reading cache nor added to it" {
	weft record --heap=exact -- "${AS_ALICE[@]}" "$HERS/app" allocate churn
	has_entry() { WEFT_USER=root weft report heap >as-root && grep -qsaF make_blocks cache/reading/*; }
	wait_until has_entry
	assert_equal "$(stat -c '%u %a' cache/reading)" '0 700'
	before=$(stat -c '%n %i %z' cache/reading/*)

	weft report heap >as-her
	diff as-root as-her
	weft report heap --top=1 >/dev/null
	assert_equal "$(stat -c '%n %i %z' cache/reading/*)" "$before"
}
