#!/usr/bin/env bats
# A relay's folder has two services. They are listed, chosen by label, executable and time, and
# their hosts are compared.

load ../helpers/base

# prepare_host N PROGRAM ARGUMENT...
prepare_host() {
	mkdir -p "$1"
	cp "$PROGRAMS/shop" "$1/$2"
	printf '#!/bin/sh\n./%s\nexit $?\n' "${*:2}" >"$1/job"
	chmod +x "$1/job"
}

run_hosts() {
	timeout 250 bash "$TESTS/helpers/run-hosts" "$@" 3>&-
}

# The busy host serves four times the requests, and so waits longest in all. The sick one holds the
# lock 15 times as long as the others. Those have so many waits that one delay cannot triple the sum.
setup_file() {
	has_namespaces || return 0
	build shop
	cd "$BATS_FILE_TMPDIR" || return
	prepare_host 1 mailer 3 20 1 1
	RECORD_FLAGS='--label service=mail' run_hosts web1
	prepare_host 1 shop 60 4 18 1
	prepare_host 2 shop 240 4 0 1
	prepare_host 3 shop 8 60 100 1
	prepare_host 4 shop 60 4 18 1
	RECORD_FLAGS='--label service=shop --label version=1.2/é' run_hosts web1 busy sick web2
}

teardown_file() { :; }

setup() {
	enter_test
	need_namespaces
	ln -s "$BATS_FILE_TMPDIR/relay" weft.trace
}

# query FILTER OPTION...: applies the filter to the JSON report.
query() {
	weft report --json "${@:2}" | jq -cr "$JQ_TERMS $1"
}

hosts_of() {
	query '[.hosts[].host] | join(" ")' "$@"
}

@test "several services are listed, and added up only on request" {
	run -1 --separate-stderr weft report
	assert_line --regexp '^weft-[0-9]+-[0-9a-f]{8} +[-0-9]{10} [:0-9]{8} .* web1 .*job +service=mail$'
	assert_line --regexp '^weft-.* 4 hosts .*job +service=shop'
	# shellcheck disable=SC2154
	assert_regex "$stderr" 'there are 2 recordings .*--recording'
	name=$(awk '/4 hosts/ { print $1 }' <<<"$output")

	assert_equal "$(hosts_of --recording "$name")" 'busy sick web1 web2'
	assert_equal "$(query '[.processes[].executable | select(test("(shop|mailer)$"))] | length' --recording=all)" 5
	run -2 weft check --no-deadlock
	assert_line --partial RECORDINGS
	run -1 --separate-stderr weft export --format=folded
	assert_output ''
	run -1 weft report --recording=weft-1-00000000
	assert_output --partial "no recording 'weft-1-00000000'"
}

@test "a label or an executable chooses a service" {
	assert_equal "$(query '[.labels, .hosts[0].labels.version, .complete]' --label service=shop)" \
		'[{"service":"shop","version":"1.2/é"},"1.2/é",true]'
	assert_equal "$(query '[.processes[].command]' --executable=mailer)" '["./mailer 3 20 1 1"]'
	assert_equal "$(query '[.processes[].command]' --executable=./shop --host=sick)" '["./shop 8 60 100 1"]'
	run -0 weft report --label version=1.2/é
	assert_line --index 1 'service=shop version=1.2/é'
	run -0 weft check --label service=mail --no-deadlock --thread=mailer

	run -1 weft report --label service=db
	assert_output --regexp 'no recording has the label service=db; there are: .*service=mail'
	run -1 weft report --label service=mail --executable=ailer
	assert_output --regexp "no executable 'ailer'; it has: .*mailer"
	run -2 weft report --label service
	assert_output --partial 'a label is KEY=VALUE'
}

@test "record refuses labels that it cannot keep" {
	run -2 weft record --label 'a b=c' -- true
	assert_output --partial 'a label is KEY=VALUE'
	run -2 weft record --label a=1 --label a=2 -- true
	assert_output --partial 'the label a is given twice'
	run -2 weft record --label "a=$(printf '%0300d' 1)" -- true
	assert_output --partial 'LTTng has room for 200'
}

# after TIME MS FORMAT: prints the moment that is MS milliseconds after TIME.
after() {
	local ns=$(($(date -d "$1" +%s%N) + $2 * 1000000))

	date -d "@${ns::-9}.${ns: -9}" "+$3"
}

@test "a wall-clock window is that window of the trace, in any form and zone" {
	began=$(query .began_at --label service=shop --host=sick)
	waited=$(query 'lock("log_lock").wait_ns' --label service=shop --host=sick --from=300ms --to=900ms)
	near="lock(\"log_lock\").wait_ns - $waited | fabs < 20000"
	((waited > 0))

	export TZ=XST-5:30
	for format in %T.%N '%F %T.%N %z' %FT%T,%N%:z '%b %e %T.%N' %s.%N; do
		assert_equal "$(query "$near" --host=sick --from "$(after "$began" 300 "$format")" \
			--to "$(after "$began" 900 "$format")")" true
	done
	assert_equal "$(query "$near" --host=sick --from "$(TZ=UTC after "$began" 300 %T.%NZ)" --to=+600ms)" true

	run -0 weft report --host=sick --from "$(after "$began" 300 %T.%N)" --to=+600ms
	assert_line --index 1 --partial "$(after "$began" 300 '%F %T').$(after "$began" 300 %N | cut -c1-2)"
}

@test "the time of an alert chooses the recording that has it" {
	began=$(query .began_at --label service=mail)
	assert_equal "$(query .labels.service --from "$(after "$began" 10 %T.%N)")" mail
	began=$(query .began_at --label service=shop)
	assert_equal "$(query .labels.service --from "$(after "$began" 10 %T.%N)")" shop

	run -1 weft report --from "$(after "$began" 3600000 %T)"
	assert_output --regexp "nothing was recorded at that time; the trace runs from $(after "$began" 0 %Y)-"
	run -2 weft report --from "$(after "$began" 1000 '%F %T')" --to "$(after "$began" -1000 '%F %T')"
	assert_output --partial '--to must be later than --from'
	run -2 weft report --from 14:03 --to 5s
	assert_output --partial 'both be wall-clock times'
	run -2 weft report --from 25:03
	assert_output --partial 'a wall-clock time is like 14:03:07'
}

@test "a printed time of day selects the wait that it was printed for" {
	run -0 weft report locks --label service=mail --lock=log_lock --wall-clock
	[[ $output =~ from\ ([0-9:]{8}\.[0-9]{6})\ to\ ([0-9:]{8}\.[0-9]{6}) ]]
	from=${BASH_REMATCH[1]} to=${BASH_REMATCH[2]}

	assert_equal "$(query 'lock("log_lock").waits' --from "$from" --to "$to")" 1
	run -0 weft replay --no-calls --label service=mail --wall-clock
	assert_line --regexp "^$from .* wait for log_lock"
}

@test "pprof's samples have the host and the labels" {
	weft export --format=pprof --label service=shop --metric=lock-wait -o shop.pb.gz
	run -0 go tool pprof -symbolize=none -unit=ns -tags shop.pb.gz
	assert_line --regexp '\( *100%\): shop$'
	assert_line --regexp '\( *100%\): 1.2/é$'
	query '.hosts[] | "\(.totals["lock-wait"]) \(.host)"' --label service=shop >totals
	assert_equal "$(wc -l <totals)" 4
	while read -r total host; do
		assert_line --regexp " $total(\.0)?ns .*: $host\$"
	done <totals
}

@test "the sick host is the outlier, although the busy one waits longer" {
	assert_equal "$(query '.hosts | max_by(.totals["lock-wait"]).host' --label service=shop)" busy
	assert_equal "$(query '[.host_comparison.hosts[] | select(.outlier) | .host,
		(.differences[0] | .figure, .lock, own.function, .value / .usual > 8)]' --label service=shop)" \
		'["sick","hold","log_lock","write_log",true]'

	run -0 weft report hosts --label service=shop
	assert_line --regexp '^sick +yes '
	assert_line --regexp '^OUTLIER +sick holds log_lock [0-9]+ times as long as the other hosts$'
	assert_line --regexp '^FOR EACH second of CPU +cpu +lock-wait'
	assert_line --regexp 'on host +sick +median .* of 8 holds, .*sleep'
	run -0 weft report --label service=shop
	assert_line --regexp '^1 .* sick holds log_lock'
}

@test "equal hosts under unequal load get no mark" {
	run -0 weft report hosts --label service=shop -i weft.trace/web1 -i weft.trace/web2 -i weft.trace/busy
	assert_line --index 0 --partial '3 hosts'
	assert_line --regexp '^OUTLIERS +none'
	assert_line --regexp 'on host +busy +median'
	refute_output --partial outlier
}

@test "with spans, the rates are for each span" {
	mkdir -p "$PROGRAMS/spans"
	build spans/shop -D_GNU_SOURCE -I"$TESTS/programs" "$TESTS/programs/spans/message.c" \
		-llttng-ust -llttng-ust-common
	# The case has 200 requests, and the second host runs it twice.
	prepare_host 1 shop exports
	prepare_host 2 shop 'exports; ./shop exports'
	cp "$PROGRAMS/spans/shop" 1
	cp "$PROGRAMS/spans/shop" 2
	RECORD_FLAGS='--events=shop:*' run_hosts one two

	run -0 query '.host_comparison | [.span, (.hosts | sort_by(.host) | map(.work))]' \
		-i relay --span=request=shop:begin,shop:end
	assert_equal "$(jq -c '.[1] |= map(round)' <<<"$output")" '["request",[200,400]]'
	run -0 weft report hosts -i relay --span=request=shop:begin,shop:end
	assert_line --regexp '^FOR EACH request +spans +lock-wait +io-wait +cpu'
}
