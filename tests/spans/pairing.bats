#!/usr/bin/env bats
# How the application's events become spans, and what is said about those that do not.

load ../helpers/spans

setup_file() {
	start_daemon
	build_shop
}

@test "the slow requests have a sleep and a path that the usual ones lack" {
	record_shop exports

	assert_spans "$REQUEST" 'request.comparison | .slow >= 5
		and (.parts[0] | .kind == "sleep" and .usual_mean_ns == 0)
		and (.fields | map([.name, .value, .slow])) == [["path", "/export", 5]]'
	run -0 weft report spans "$REQUEST"
	assert_line --regexp '5 of [0-9]+  path=/export, against 0 of [0-9]+ usual ones'

	# An event that is both ends of a rule measures the rounds of a loop.
	assert_spans --span=round=shop:begin,shop:begin \
		'(has_note("span-unpaired") | not) and .spans.durations[0].count == 199'
}

@test "a field pairs a request that moves between threads, and shows what it queued behind" {
	record_shop --heap=exact queue

	assert_spans "$REQUEST,id" '.spans.rules[0].moved == 3 and (request | .count == 3
		and all(.slowest[]; .fields.id == .fields.reply and .first_tid != .thread.tid)
		and (by_id(3).parts | any(.kind == "sleep" and .behind.fields.id == 1)))'
	run -2 weft check "$REQUEST,id" --under=request --max alloc-bytes=1GiB
	assert_output --partial 'moved between threads'

	assert_spans "$REQUEST" '.spans.durations == [] and .spans.rules[0].without_begin == 3'
	run -0 weft report spans "$REQUEST"
	assert_output --partial 'give --span the field that both events have'
}

@test "nested spans are paired from the inside, and unpaired events are counted" {
	record_shop --heap=exact --no-cpu unpaired

	assert_spans "$REQUEST" '(request.slowest | map([.fields.id, .fields.reply])) == [[3, 3], [4, 4]]
		and (.spans.rules[0] | .paired == 2 and .without_begin == 2 and .without_end == 1)'
	run -0 weft report spans "$REQUEST"
	assert_output --partial 'have no end are left out: 1; the first is request id=5 path=/never'
	assert_output --partial 'have no beginning are left out: 2'
	# The screen names the slowest span, so it must not hide those that may have been slower.
	run -0 weft report "$REQUEST" --top=1
	assert_output --partial 'have no end are left out: 1;'
	run -2 weft check "$REQUEST" --under=request --no-alloc
}

@test "every type of field is shown, and text stays text" {
	record_shop odd_fields

	assert_spans --span=order=shop:order,shop:end '.spans.durations[0].slowest[0].fields ==
		{price: 2.5, balance: -7, mask: "0xff", size: "large", items: "[1,-2,3]", empty: "",
		 id: 2, reply: 2}'
	assert_spans "$REQUEST" 'request.slowest[0].fields.path == "a \"b\"=\u001b[2J\n\ufffd</script>"'
	run -0 weft report spans "$REQUEST"
	assert_line --regexp 'request id=1 path="a \\"b\\"=.*</script>" reply=1 took'
	refute_output --partial $'\e'
}

@test "ROS 2's callbacks need no flag, and are named by their registration" {
	ROS_VERSION=2 weft record --heap=exact -- "$SHOP" ros

	assert_spans '(.spans.durations | map({(.name): .count}) | add) ==
		{"Talker::on_timer()": 20, "Listener::on_scan(Scan)": 10, "callback 0x30": 1}
		and has_note("span-unnamed") and (.spans.durations | named("Listener::on_scan(Scan)")
			| .slowest[0].parts | map(select(.state != "runnable"))[0].kind == "sleep")'
	assert_spans --under='Talker::on_timer()' 'allocated == 20 * 16'
	assert_spans --under=ros2:callback 'allocated == 20 * 16 + 10 * 32 + 48'
	assert_spans --under=allocate '.spans.rules[0].paired == 31 and allocated == 20 * 16 + 10 * 32 + 48'
}

@test "in the user's own session, --span needs the vtid context and says how to add it" {
	start_session 'weft:*,shop:*' vpid vtid
	(with_dropin pthread-wrapper "$SHOP" log_stall)
	end_session
	assert_spans "$REQUEST" 'request | .count == 102 and by_id(1121).parts[0].cause.span.fields.id == 1120'

	rm -r weft.trace
	start_session 'weft:*,shop:*'
	(with_dropin pthread-wrapper "$SHOP" unpaired)
	end_session
	run -1 weft report spans "$REQUEST"
	assert_output --partial "lttng add-context -u -t vpid -t vtid"
	assert_note span-no-thread 'left out: 7;'
}

# After a relay's outage, too, the recording goes on in a new session.
@test "a beginning in one session and an end in the next make no false span" {
	start_session 'weft:*,shop:*' vpid vtid
	in_background with_dropin pthread-wrapper "$SHOP" unpaired gate unpaired
	wait_until test -e ready
	end_session
	mv weft.trace first
	start_session 'weft:*,shop:*' vpid vtid
	touch go
	assert_exits "$PID" 0
	end_session

	assert_spans -i first -i weft.trace --recording=all "$REQUEST" \
		'all(request.slowest[]; .fields.id == .fields.reply)
		and (.spans.rules[0] | .paired == 4 and .across_gap == 1)'
}

@test "lost events are counted, and make no false span" {
	SESSION=lossy-$$
	lttng create "$SESSION" --output="$PWD/weft.trace" >/dev/null
	lttng enable-channel -u --subbuf-size=1M large >/dev/null
	lttng enable-channel -u --subbuf-size=4k --num-subbuf=2 --read-timer=3000 small >/dev/null
	lttng enable-event -u -c large 'weft:*' >/dev/null
	lttng enable-event -u -c small 'shop:*' >/dev/null
	lttng add-context -u -c small -t vpid -t vtid >/dev/null
	lttng start >/dev/null
	(with_dropin libc-wrapper "$SHOP" flood)
	end_session

	assert_spans "$REQUEST" --top=32 '(.complete | not) and has_note("span-discarded")
		and .spans.discarded_events > 0 and (has_note("discarded") | not)
		and all(request.slowest[]; .fields.id == .fields.reply)
		and (.spans | (.events | map(.count) | add) == (.rules[0]
			| 2 * (.paired + .across_gap) + .without_end + .without_begin))'
	run -2 weft check "$REQUEST" --under=request --no-alloc
	assert_output --partial 'LTTng discarded'
}
