#!/usr/bin/env bats
# Locks and other waits that are built on futexes. A summary is a row's name, kind and number of
# waits, who waited, who held or ended it, and whether it lasted the case's 30 ms.

load ../helpers/base
load ../helpers/locks

RUST_CASES=(compact rebuild_index scan_index audit announce produce)
QUEUE_CASES=(compact refill add_work signal_change finish)

setup_file() {
	local abseil

	start_daemon
	build futex-calls -lurcu-memb
	read -ra abseil < <(pkg-config --libs absl_synchronization)
	build queue-locks -std=c++17 "${abseil[@]}" -ltbb
	/usr/bin/rustc -O -g "$TESTS/programs/rust-locks.rs" -o "$PROGRAMS/rust-locks"
}

# Records a copy of the program that has no symbols, and reports with those of the original.
record_stripped() {
	strip -o stripped "$PROGRAMS/$2"
	"$1" ./stripped "${@:3}"
	read_report --symbols "$PROGRAMS"
}

# expect_summaries LIST VALUE: the list is locks or waits. Joins and Rust's crate are left out.
expect_summaries() {
	expect ".$1"' | map(select(.kind != "join") | summary |
		(.. | strings) |= gsub("rust_locks::| [a-z-]+[.][a-z]+:[0-9]+$"; "")) | sort' "$2"
}

# The threads that got a lock after its slow holder also made others wait, but only briefly.
expect_blame() {
	expect "lock(\"$1\") | [.kind, .waits, waited_in, (threads[0] | own.function, .blame_ns >= $2 * 30e6)]" \
		"[\"futex lock\", $2, $3, \"$4\", true]"
}

check_rust() {
	expect_blame rust_locks::TABLE 3 '["rust_locks::look_up"]' rust_locks::compact
	expect 'lock("rust_locks::INDEX") | [.waits, (threads | map(select(.blame_ns >= 30e6) | own.function) | sort)]' \
		'[3, ["rust_locks::rebuild_index", "rust_locks::scan_index"]]'
	expect 'lock("rust_locks::INDEX").waiters | map([own.function, .mode]) | sort' \
		'[["rust_locks::read_index", "read"], ["rust_locks::write_index", "exclusive"]]'
	expect '.locks | map(select(.name | test("^futex lock first contended in rust_locks::deposit")) | summary[2:])' \
		'[[1, ["rust_locks::deposit"], ["rust_locks::audit"], true]]'
	expect_summaries waits '[
		["CHANGED", "event", 1, ["await_ready"], ["announce"], true],
		["event first awaited in consume", "event", 1, ["consume"], ["produce"], true]]'
}

@test "Rust's Mutex and RwLock are locks, and its Condvar and channels are not" {
	record_cases by_record rust-locks "${RUST_CASES[@]}"

	check_rust
	run -1 weft check --no-lock-wait
	run -0 weft export --format=folded --metric=lock-blame
	assert_line --regexp 'rust_locks::compact.* [0-9]{8,}$'

	# rustup's compiler is usually much newer, and so is its library.
	if [[ $(rustc --version 2>/dev/null) == rustc* && $(command -v rustc) != /usr/bin/rustc ]]; then
		rustc -O -g "$TESTS/programs/rust-locks.rs" -o "$PROGRAMS/newer-rust-locks"
		record_cases by_record newer-rust-locks "${RUST_CASES[@]}"
		check_rust
	fi
}

check_rust_without_symbols() {
	expect_blame rust_locks::TABLE 3 '["rust_locks::look_up"]' rust_locks::compact
	expect_summaries waits '[["CHANGED", "futex", 1, ["await_ready"], ["announce"], true]]'
	expect 'has_note("unknown-futex")' true
}

@test "Rust's Mutex is recognized in a stripped program, and its Condvar is then unknown" {
	record_stripped by_record rust-locks compact announce

	check_rust_without_symbols
}

@test "the drop-in recognizes Rust's Mutex" {
	by_dropin "$PROGRAMS/rust-locks" compact announce
	read_report

	check_rust_without_symbols
}

@test "the kinds are in the trace, so they stay when the program is gone" {
	cp "$PROGRAMS/rust-locks" program
	XDG_CACHE_HOME=$PWD/cache by_record ./program scan_index announce
	rm -rf program cache

	XDG_CACHE_HOME=$PWD/cache read_report
	expect '[.locks[], .waits[] | select(.kind != "join") | [.kind, .waits, waited_in]]' \
		'[["futex lock", 1, [null]], ["event", 1, [null]]]'
}

check_queue_locks() {
	expect_blame table_lock 3 '["insert", "look_up"]' compact
	expect_blame other_lock 1 '["use_other"]' hold_other
	expect_blame pool_lock 3 '["borrow"]' refill
	expect 'lock("table_lock").waiters | map(select(.mode == "read") | own.function)' '["look_up"]'
	expect '.waits | map(select(.kind != "join") | summary[1:]) | sort' '[
		["event", 1, ["await_change"], ["signal_change"], true],
		["event", 1, ["await_finish"], ["finish"], true],
		["event", 1, ["await_work"], ["set_work"], true]]'
}

@test "the mutexes of abseil and TBB are named and blamed, stripped or not, and conditions are no locks" {
	record_stripped by_record queue-locks "${QUEUE_CASES[@]}"

	check_queue_locks
}

@test "the drop-in knows the mutexes of abseil and TBB, and records a call once with all its libraries" {
	HELPERS="libc-wrapper pthread-wrapper cyg-profile" record_cases by_dropin queue-locks "${QUEUE_CASES[@]}"

	check_queue_locks
}

check_operations() {
	"$1" "$PROGRAMS/futex-calls" pass_token wake_bit requeue wake_two hold_inherited wake_child
	read_report

	expect_summaries locks '[["inherited", "futex lock", 1, ["take_inherited"], ["hold_inherited"], true]]'
	expect_summaries waits '[
		["first_bit", "futex", 1, ["await_bit"], ["wake_bit"], true],
		["first_of_two", "futex", 1, ["await_word"], ["wake_two"], true],
		["futex first awaited in await_word", "futex", 1, ["await_word"], ["wake_child"], true],
		["moved_from", "futex", 1, ["await_word"], ["requeue"], true],
		["second_of_two", "futex", 1, ["await_word"], ["wake_two"], true],
		["token", "futex", 1, ["await_word"], ["pass_token"], true]]'
}

@test "each futex operation has its waiter and its waker, across processes too" {
	check_operations by_record

	run -0 babeltrace2 weft.trace
	assert_line --regexp 'weft:sync_wait: .*"futex"'
	refute_line --regexp 'weft:lock_wait.*"futex'
}

@test "each futex operation has its waiter and its waker, in the drop-in" {
	check_operations by_dropin
}

@test "an unknown futex is no contention, and no all-clear either" {
	by_record "$PROGRAMS/futex-calls" alternate
	read_report

	expect '[.locks, (wait("turn") | .kind, .waits > 0)]' '[[], "futex", true]'
	assert_note unknown-futex 'may be locks.*: turn;'
	run -2 weft check --no-lock-wait
	assert_output --partial 'may be locks'
}

@test "the futex calls of one acquisition are one wait" {
	record_cases by_record futex-calls retake_mutex

	# Of the 51 calls, one that begins just as the drain passes counts as a new wait.
	expect 'lock("retried") | [.waits <= 4, held_by, blamed >= 30e6]' '[true, ["retake_mutex"], true]'
}

@test "calls that fail keep their errors, and only one that times out is a wait" {
	"$PROGRAMS/futex-calls" fail_calls
	by_record "$PROGRAMS/futex-calls" fail_calls
	read_report

	expect '.waits | map([.name, .waits, .timeouts, .wait_ns >= 30e6])' '[["silent", 1, 1, true]]'
}

@test "liburcu's futexes are not the program's" {
	record_cases by_record futex-calls use_rcu

	expect '[.locks[], .waits[] | select(.kind | test("futex|event"))]' '[]'
}

@test "--waits=off records no futex" {
	weft record --waits=off -- "$PROGRAMS/rust-locks" compact announce
	read_report

	expect '[.locks[], .waits[] | select(.kind != "join")]' '[]'
}

has_snapshot() {
	grep -q 'wrote the snapshot' log
}

@test "--snapshot-on-wait sees a futex lock that is still awaited" {
	GATED=1 in_background weft record --flight-recorder --snapshot-on-wait=20ms -- "$PROGRAMS/futex-calls" never_unlock 2>log
	wait_until has_snapshot
	touch go
	assert_exits "$PID" 0

	read_report -i "$(sed -n 's/.*wrote the snapshot //p' log | head -1)"
	expect 'lock("retried") | [.kind, .unfinished_waits, waited_in]' '["futex lock", 1, ["take_mutex"]]'
}
