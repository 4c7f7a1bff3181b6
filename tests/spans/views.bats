#!/usr/bin/env bats
# Spans and marks in the replay, in Perfetto and on the page.

load ../helpers/spans
load ../helpers/perfetto
load ../browser/page

BY_ID=$REQUEST,id

setup_file() {
	start_daemon
	build_shop
	weft record --events='shop:*' -o "$BATS_FILE_TMPDIR/weft.trace" -- \
		"$SHOP" log_stall queue odd_fields
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR/weft.trace" .
}

@test "the replay has a span's two ends around its waits, and needs no calls" {
	run -0 weft replay --no-heap "$BY_ID"

	assert_output --regexp '> request id=1121 path=/cart
 +[0-9.]+ +[0-9.]+ m?s +\* wait for log_lock in append [^
]*
 +[0-9.]+ +[0-9.]+ m?s +< request id=1121 path=/cart reply=1121'
	assert_line --regexp '< request id=2 path=/job reply=2 \(began in thread [0-9]+\)$'
	assert_line --regexp '! shop:order price=2.5 balance=-7 '
	refute_output --partial $'\033'

	run -0 weft replay --no-heap
	assert_equal "$(grep -c '! shop:begin ' <<<"$output")" 106
}

@test "Perfetto has a slice for each span, overlapping ones too, and an instant for each mark" {
	need_perfetto
	timeline "$BY_ID"

	query "select 'spans', count(*) from slice where category = 'span' and name = 'request'" \
		"select 'slow', extract_arg(arg_set_id, 'debug.path'), dur >= 300e6 from slice
			where category = 'span' and extract_arg(arg_set_id, 'debug.id') = 1121" \
		"select 'jobs', count(distinct track_id), sum(dur >= 300e6) from slice
			where extract_arg(arg_set_id, 'debug.began_in_tid')" \
		"select 'mark', extract_arg(arg_set_id, 'debug.balance'), dur, tid = pid from placed
			where category = 'mark' and name = 'shop:order'"

	assert_line --regexp '^spans.106$'
	assert_line --regexp '^slow./cart.1$'
	assert_line --regexp '^jobs.3.3$'
	assert_line --regexp '^mark.-7.0.1$'
}

@test "the page explains a span by its longest wait, and leads on to that wait" {
	weft report --html page.html "$BY_ID"

	# The timeline opens on the longest wait, and "f" puts that in the middle of main's lane.
	visit page.html#timeline key:f click:canvas@660,65 'text:#stretch h2' 'text:#stretch .activity' \
		'text:#stretch .effect' key:h 'text:#stretch h2' 'text:.legend'

	assert_line --index 0 --regexp ' ended request id=1121 path=/cart reply=1121 after '
	assert_line --index 1 --regexp '^>?[0-9.]+% waiting for log_lock in append'
	assert_line --index 2 --regexp '^Waited in .* append .* Held by rotator .* rotate_log '
	assert_line --index 3 --regexp ' waited .* for log_lock at '
	assert_line --index 4 --partial 'a span a mark'
}
