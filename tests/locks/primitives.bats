#!/usr/bin/env bats
# Contention for each kind of lock. A summary is a row's name, kind and number of waits, who waited,
# who held it, and whether they are blamed for the 30 ms that every case holds it.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build primitives
	build results
	build std-locks
}

check_mutexes() {
	record_cases "$1" primitives deadlines mutex_types

	expect '.locks | map(summary) | sort' '[
		["checking", "mutex", 1, ["want_mutex"], ["hold_mutex"], true],
		["clocked", "mutex", 1, ["want_clocked"], ["hold_mutex"], true],
		["inheriting", "mutex", 1, ["want_mutex"], ["hold_mutex"], true],
		["recursive", "mutex", 1, ["want_mutex"], ["hold_mutex"], true],
		["robust", "mutex", 1, ["want_mutex"], ["hold_mutex"], true],
		["timed", "mutex", 1, ["want_timed"], ["hold_mutex"], true]]'
	expect '.locks | map([.timeouts, .failed_tries, .unfinished_waits, .shared]) | unique' \
		'[[0, 0, 0, false]]'
}

@test "every type of mutex, and every call that locks one, has its waiter and holder" {
	check_mutexes by_record
}

@test "every type of mutex has its waiter and holder in the drop-in" {
	check_mutexes by_dropin
}

@test "a robust mutex's owner is blamed until it dies, and that is no deadlock" {
	record_cases by_record primitives owner_dies

	expect '.locks | map(summary)' '[["mutex", "mutex", 1, ["want_orphan"], ["die_holding"], true]]'
	expect '.deadlocks' '[]'
}

check_other_kinds() {
	record_cases "$1" primitives writing spinning c11

	expect '.locks | map(summary) | sort' '[
		["c11_mutex", "mutex", 1, ["want_c11"], ["c11"], true],
		["rwlock", "rwlock", 1, ["want_read"], ["writing"], true],
		["spinlock", "spinlock", 1, ["want_spinlock"], ["spinning"], true]]'
	expect 'lock("rwlock") | [.waiters[].mode, threads[].mode]' '["read", "exclusive"]'
}

@test "an rwlock, a spinlock and a C11 mutex have their waiters and holders" {
	check_other_kinds by_record
}

@test "an rwlock, a spinlock and a C11 mutex have their waiters and holders in the drop-in" {
	check_other_kinds by_dropin
}

@test "recording all locks leaves the waiters and holders as they were" {
	check_other_kinds by_record_all
}

@test "two readers that overlap share the blame for a writer's wait" {
	record_cases by_record primitives two_readers

	expect '.locks | map(summary)' \
		'[["rwlock", "rwlock", 1, ["want_write"], ["read_too", "two_readers"], true]]'
	expect '.locks[0] | threads | map([.mode, .blame_ns >= 15e6, .waiters[0].mode])' \
		'[["read", true, "exclusive"], ["read", true, "exclusive"]]'
}

@test "readers alone do not contend" {
	record_cases by_record primitives only_readers

	expect '.locks' '[]'
}

@test "a waiting writer still keeps new readers out of an rwlock that prefers writers" {
	record_cases by_record primitives writer_preferred

	expect 'lock("fair").waiters | map([own.function, .mode, .waits, .wait_ns >= 30e6]) | sort' \
		'[["read_second", "read", 1, true], ["write_first", "exclusive", 1, true]]'
	expect 'lock("fair") | threads[0] | [own.function, .mode, .blame_ns >= 60e6]' \
		'["writer_preferred", "read", true]'
}

check_shared() {
	record_cases "$1" primitives "$2"

	expect '.locks | map(summary[1:] + [.shared]) | sort' '[
		["mutex", 1, ["want_mutex"], ["hold_for_child"], true, true],
		["rwlock", 1, ["want_read"], ["hold_for_child"], true, true]]'
	expect '([.locks[] | threads[].threads[].tid] | unique) == [.processes[0].pid]' true
	expect '([.locks[].waiters[].threads[].tid] | unique) == [.processes[1].pid]' true
}

@test "a process-shared lock is one row, with its holder in another process" {
	check_shared by_record shared
}

@test "a process-shared lock is one row when it is mapped at different addresses" {
	check_shared by_record shared_elsewhere
}

@test "a process-shared lock is one row in the drop-in" {
	check_shared by_dropin shared_elsewhere
}

check_tries() {
	record_cases "$1" primitives tries

	expect '.locks | map({(.name): [.failed_tries, .waits]}) | add' \
		'{mutex: [1000, 0], rwlock: [11, 0], spinlock: [5, 0], c11_mutex: [3, 0]}'
	expect 'lock("rwlock").sites | map(select(.failed_tries > 0) | [own.function, .failed_tries]) | sort' \
		'[["try_each", 4], ["try_each", 7]]'
}

@test "failed tries are counted by lock and by site, and are not waits" {
	check_tries by_record
}

@test "failed tries are counted in the drop-in" {
	check_tries by_dropin
}

@test "time-outs are counted, and blamed on the thread that kept the lock" {
	record_cases by_record primitives time_outs

	expect '.locks | map({(.name): [.waits, .timeouts, .failed_tries, .unfinished_waits]}) | add' \
		'{mutex: [2, 2, 0, 0], rwlock: [4, 4, 0, 0], c11_mutex: [1, 1, 0, 0]}'
	expect '.locks | map([waited_in, held_by]) | unique' '[[["give_up_on_each"], ["hold_each"]]]'
}

@test "C++'s mutex, shared_mutex and condition_variable go by their own names" {
	record_cases by_record std-locks

	expect '.locks | map(summary) | sort' '[
		["shop::prices", "rwlock", 1, ["shop::browse"], ["shop::reprice"], true],
		["shop::till", "mutex", 1, ["shop::pay"], ["shop::count_cash"], true]]'
	expect 'wait("shop::delivered") | summary[1:]' \
		'["condition", 1, ["shop::await_stock"], ["shop::deliver"], true]'
}

check_results() {
	"$PROGRAMS/results" >untraced
	record_cases "$1" results >traced

	diff untraced traced
	expect '[.deadlocks, ([.locks[], .waits[] | .unfinished_waits] | add // 0)]' '[[], 0]'
}

@test "each call's result and errno are as they are untraced" {
	check_results by_record
}

@test "results and errno are unchanged when all locks are recorded" {
	check_results by_record_all
}

@test "results and errno are unchanged in the drop-in" {
	check_results by_dropin
}
