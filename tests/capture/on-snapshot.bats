#!/usr/bin/env bats
# --on-snapshot, and the example of a systemd unit that uses it.

load ../helpers/service

@test "the command gets each whole snapshot, and weft waits for the one of a crash" {
	cat >'my alert' <<-'END'
		#!/bin/sh
		weft report --json -i "$2" | jq -r --arg who "$1" '"\($who) \(.complete) \(.locks[0].name)"' >>alerts
	END
	chmod +x 'my alert'
	record_service -o "it's \$here" --flight-recorder --on-snapshot="'./my alert' ops" -- brief_wait await_go crash
	wait_until test -e waiting
	weft snapshot -i "it's \$here"
	touch go
	assert_recorder_exits 139

	run cat alerts
	assert_output $'ops true queue_lock\nops true queue_lock'
}

@test "a command that hangs delays no snapshot, can be ended, and has its failure reported" {
	# shellcheck disable=SC2016
	record_service --flight-recorder --on-snapshot='echo $$ >>commands; exec sleep 100; :' -- idle
	wait_until test -e ready
	weft snapshot
	weft snapshot
	wait_until awk 'END { exit NR != 2 }' commands
	xargs kill <commands
	stop_service
	assert_equal "$(grep -c 'the command of --on-snapshot died of signal 15' messages)" 2

	run -139 weft record --flight-recorder --on-snapshot=no-such-command "$SERVICE" crash
	assert_output --partial 'the command of --on-snapshot failed with status 127'
}

@test "the example unit passes systemd's checks, and its command records a crash" {
	sed -e "s|/usr/bin/weft|$(command -v weft)|" -e "s|/usr/local/bin/server|$SERVICE brief_wait crash|" \
		"$TESTS/../examples/server.service" >server.service
	run -0 systemd-analyze verify ./server.service
	refute_output --partial server.service

	mkdir server bin
	printf '#!/bin/sh\necho "$@" >logged\n' >bin/logger
	chmod +x bin/logger
	command=$(sed -n -e "s|%S|$PWD|g" -e '/^ExecStart=/,/[^\\]$/p' server.service)
	PATH=$PWD/bin:$PATH run -139 bash -c "${command#ExecStart=}"
	assert_whole "$(grep -o '/.*' logged)"
}
