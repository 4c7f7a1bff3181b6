#!/usr/bin/env bats
# Recording as root.

load ../helpers/record
load daemon

setup_file() {
	((EUID == 0)) || return 0
	build_recorded contend
	note_whether_daemon_runs
}

teardown_file() { end_daemon_if_ours; }

setup() {
	enter_test
	((EUID == 0)) || skip 'needs root'
	# Other users cannot enter bats' own folders.
	OPEN=$(mktemp -d /tmp/weft-root.XXXXXX)
	chmod 755 "$OPEN"
}

teardown() {
	leave_test
	[[ -z ${OPEN:-} ]] || rm -rf "$OPEN"
}

as_nobody() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
}

free_port() {
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# ask PORT REQUEST: prints the answer, once the server has hung up.
ask() (
	exec 5<>"/dev/tcp/127.0.0.1/$1" && printf '%b' "$2" >&5 && timeout 10 cat <&5
) 2>/dev/null

@test "root records with no set-up, and removes its session" {
	start_contending
	assert_regex "$(sessions)" "weft-$RECORDER-"

	touch go

	assert_recorder_exits 7
	assert_report '.complete and .locks[0].waits >= 1'
	refute_regex "$(sessions)" "weft-$RECORDER-"
}

@test "a program that changes its root and drops privileges stays traced, with its children" {
	weft record "$CONTEND" wait "chroot=$OPEN" drop wait fork wait 3>&-

	assert_waits 3
}

@test "a program run as another user stays traced" {
	cp "$CONTEND" "$OPEN"

	weft record setpriv --reuid=nobody --regid=nogroup --clear-groups "$OPEN/contend" 3>&-

	assert_waits 1
}

@test "a program run in a root that lacks weft's library is named as not traced" {
	build record/contend -static -o "$OPEN/static"

	run -5 weft record chroot "$OPEN" /static wait exit=5 3>&-

	assert_missing not-traced /static
}

@test "another user can neither join a recording nor read its trace" {
	cp "$CONTEND" "$OPEN"
	cd "$OPEN"
	mkdir -m 755 weft.trace
	start_contending
	variable() { grep -zoP "^$1=\K.*" "/proc/$TRACED/environ" | tr -d '\0'; }
	IFS=: read -r name secret rest <<<"$(variable WEFT_RECORDING)"
	join=(as_nobody env "LD_PRELOAD=$(variable LD_PRELOAD)")

	"${join[@]}" "WEFT_RECORDING=$name:${secret//?/0}:$rest" ./contend exit=0
	"${join[@]}" "WEFT_RECORDING=$name:$secret:$rest" ./contend wait

	touch go
	assert_recorder_exits 7
	assert_report '[.processes[1:][].command] == ["./contend wait"]'
	# This user is in root's group, which LTTng itself would allow to read the trace.
	run setpriv --reuid=nobody --regid=0 --clear-groups find weft.trace -type f -readable
	refute_line --regexp '^weft.trace/'
}

@test "memcached -u -d serves, and is traced until it is told to end" {
	port=$(free_port)
	chown nobody "$OPEN"
	start_recording memcached -d -u nobody -l 127.0.0.1 -p "$port" -U 0 -t 2 -P "$OPEN/pid"
	wait_until test -s "$OPEN/pid"
	server=$(<"$OPEN/pid")
	kill_afterwards "$server"

	run -0 ask "$port" 'set key 0 0 5\r\nhello\r\nget key\r\nquit\r\n'
	assert_output --partial hello
	assert_equal "$(ps -o user= -p "$server")" nobody
	kill "$server"

	assert_recorder_exits 0
	assert_report ".complete and any(.processes[]; .pid == $server and .threads >= 3)"
}

@test "nginx daemonizes and serves, and its workers are traced" {
	port=$(free_port)
	cat >"$OPEN/nginx.conf" <<-EOF
		user nobody nogroup;
		worker_processes 2;
		pid pid;
		events {}
		http {
			access_log off;
			$(printf '%s_temp_path temporary;' client_body proxy fastcgi uwsgi scgi)
			server { listen 127.0.0.1:$port; return 200 hello; }
		}
	EOF
	start_recording nginx -p "$OPEN" -c nginx.conf -e error.log
	wait_until test -s "$OPEN/pid"
	server=$(<"$OPEN/pid")
	has_workers() { (($(pgrep -c -u nobody -P "$server") == 2)); }
	kill_afterwards "$server"
	wait_until has_workers
	mapfile -t workers < <(pgrep -P "$server")
	kill_afterwards "${workers[@]}"

	run -0 ask "$port" 'GET / HTTP/1.0\r\n\r\n'
	assert_output --partial hello
	kill -QUIT "$server"

	assert_recorder_exits 0
	assert_report ".complete and [$server, ${workers[0]}, ${workers[1]}] - [.processes[].pid] == []"
}
