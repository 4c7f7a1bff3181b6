#!/usr/bin/env bats
# One recording, in which request 1121 waits 300 ms for a lock that request 1120 holds. Another wait
# of 30 ms, and an allocation of 7777 bytes after each request, lie outside the spans.

load ../helpers/spans

setup_file() {
	start_daemon
	build_shop -finstrument-functions -finstrument-functions-exclude-file-list=lttng,urcu,events.h
	record_shop --calls=trace --heap=exact -o "$BATS_FILE_TMPDIR/weft.trace" log_stall
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR/weft.trace" .
}

@test "the slowest request is explained by the lock, its holder and the holder's request" {
	# On a busy machine, some of the wait can count as waiting for a CPU.
	assert_spans "$REQUEST" '.complete and (request | .count == 102 and .median_ns < 300e6
		and .p99_ns >= 300e6 and .max_ns >= 300e6 and (.count_by_host | add) == 102
		and (by_id(1121) | .fields == {id: 1121, path: "/cart", reply: 1121}
			and ([.parts[] | select(.object == "log_lock" or .state == "runnable").ns] | add) >= 280e6
			and (.parts[0] | .object == "log_lock" and own.function == "append"
				and (.cause | own.function == "rotate_log" and .span.fields.id == 1120))))'

	COLUMNS=200 run -0 weft report spans "$REQUEST"
	assert_line --regexp '^request +102 '
	assert_line --regexp '^ +request id=1121 path=/cart reply=1121 took [0-9.]+ m?s at '
	assert_line --regexp ' m?s  for log_lock, held by rotate_log in request id=1120 path=/rotate'
	assert_line --regexp "waited in append $(location_of spans/shop.c appends | cut -d/ -f2); the holder spent .* in sleep"

	COLUMNS=200 run -0 weft report "$REQUEST"
	assert_output --regexp 'request id=112[01] .* took '
}

@test "--under takes a span for the time split, the path, the locks and the heap" {
	assert_spans "$REQUEST" --under=request '(.thread_time.wall_ns - request.total_ns | fabs) < 1000
		and (.path.elapsed_ns - request.total_ns | fabs) < 1000
		and any(.path.entries[].chains[]; .text == "request < waited for log_lock < held by rotate_log")
		and [.locks[] | select(.waits > 0).name] == ["log_lock"]
		and allocated == 101 * 1000
		and (.calls.functions | map({(.function): .calls}) | add | .allocate == 101 and .append == 101)'
	assert_report 'any(.locks[]; .name == "other_lock" and .waits == 1)'

	run -0 weft export --format=folded --metric=blocked-time "$REQUEST" --under=request
	assert_output --partial rotate_log
	refute_output --partial keep_waiting
}

@test "check and diff take a span" {
	run -0 weft check "$REQUEST" --under=request --max alloc-bytes=101000 --max lock-wait-count=1
	run -1 weft check "$REQUEST" --under=request --max alloc-bytes=100999
	run -1 weft check "$REQUEST" --under=request --max wall-time=500ms
	run -2 weft check --span=request=shop:begin,shop:over --under=request --no-alloc
	assert_output --partial 'has no event shop:over'

	LARGE=1 record_shop --heap=exact -o large.trace log_stall
	weft diff "$REQUEST" --under=request --save=under.json
	weft diff --save=whole.json
	for baseline in weft.trace under.json; do
		run -0 weft check "$REQUEST" --under=request --baseline=$baseline --max-growth alloc-bytes=0%
		run -1 weft check -i large.trace "$REQUEST" --under=request --baseline=$baseline \
			--max-growth alloc-bytes=400%
		run -0 weft diff "$REQUEST" --under=request --metric=alloc-bytes $baseline large.trace
		assert_output --regexp '98\.6 KiB.*4\.8 MiB'
	done
	run ! weft check "$REQUEST" --under=request --baseline=whole.json --max-growth alloc-bytes=0%
	assert_output --partial 'save it with the same --span and --under'
	run -1 weft diff "$REQUEST" --under=request whole.json large.trace
	assert_output --partial 'save it with the same --span and --under'
}

@test "--thread and --from choose the spans that count" {
	assert_spans "$REQUEST" --thread=rotator 'request | .count == 1 and .slowest[0].fields.id == 1120'

	start=$(weft report --json "$REQUEST" | jq '.spans.durations[0].slowest[:2] | map(.start_ns) | max')
	assert_spans "$REQUEST" --from=$((start + 100000000))ns 'request | .count == 2
		and any(by_id(1121).parts[]; .state == "unknown" and .ns == 100e6)'
}

@test "the slowest call of a traced function is explained in the same way" {
	assert_report '.calls.durations | named("handle_request") | .count == 101 and .median_ns < 300e6
		and (.slowest[0] | .duration_ns >= 300e6 and (.parts[0] | .object == "log_lock"
			and (.cause | own.function) == "rotate_log"))
		and .comparison.parts[0].object == "log_lock"'
	assert_report '(.calls.functions | map({(.function): .calls}) | add)
		== (.calls.durations | map({(.name): .count}) | add)'

	COLUMNS=200 run -0 weft report calls --function=handle_request "$REQUEST"
	assert_line --regexp '^ +handle_request took [0-9.]+ m?s at '
	assert_line --regexp ' m?s  for log_lock, held by rotate_log in request id=1120'
}

@test "without --span, the report lists the events and says how to pair them" {
	run -0 weft report spans
	assert_line --regexp '^shop:begin +102$'
	assert_output --partial '--span=NAME=BEGIN,END'
}

@test "a mistake in --span is an error that names it" {
	for rule in request request=shop:begin =a,b request=a,,id request=a,b,c,d; do
		run -2 weft report spans --span="$rule"
		assert_output --partial '--span takes NAME=BEGIN,END'
	done
	run -2 weft report spans '--span=request=shop:*,shop:end'
	assert_output --partial 'not the pattern'
	run -1 weft report spans --span=request=shop:start,shop:end
	assert_output --partial 'has no event shop:start; it has shop:begin'
	run -1 weft report spans "$REQUEST,number"
	assert_output --partial "shop:begin has no field 'number'; it has id, path"
	assert_spans '--span=request = shop:begin, shop:end, id' 'request.count == 102'
}
