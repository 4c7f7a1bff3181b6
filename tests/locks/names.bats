#!/usr/bin/env bats
# What a lock is called, and which locks share a row.

load ../helpers/base
load ../helpers/locks

setup_file() {
	start_daemon
	build names
}

@test "a lock in a variable is named down to its member" {
	record_cases by_record names variables

	expect '.locks | map(.name) | sort' \
		'["cache.lock", "plain", "queue.head", "queue.tail", "server.sessions.lock"]'
	expect '.locks | map([.count, .waits, .born_at]) | unique' '[[1, 1, null]]'
	expect 'lock("plain") | [(.file | split("/")[-1]), .line]' \
		"[\"names.c\", $(line_of names.c 'defines plain')]"
}

@test "one element of an array is named by its index" {
	record_cases by_record names elements

	expect '.locks | map([.name, .count]) | sort' \
		'[["grid[1][2]", 1], ["shards[2].lock", 1], ["stripes[3]", 1]]'
}

@test "the elements of an array make one row" {
	record_cases by_record names arrays

	expect '.locks | map([.name, .count, .waits]) | sort' \
		'[["shards[*].lock", 4, 4], ["stripes[*]", 8, 8]]'
}

@test "without debug information a lock is named by symbol and offset" {
	strip --strip-debug -o "$PROGRAMS/bare-names" "$PROGRAMS/names"
	WEFT_CACHE='' record_cases by_record bare-names variables

	expect '.locks | map(.name) | sort' '["cache+0x8", "plain", "queue", "queue+0x28", "server+0x10"]'
}

check_striped() {
	record_cases "$1" names striped

	expect '.locks | map([.name, .born, .born_at[0].function, .count, .waits, held_by])' \
		"[[\"mutex initialized in make_table $(location_of names.c 'makes table')\", \"initialized\", \"make_table\",
		1024, 1024, [\"contend\"]]]"
}

@test "1,024 stripes initialized at one site make one row, named after it" {
	check_striped by_record
}

@test "stripes initialized at one site make one row in the drop-in" {
	check_striped by_dropin
}

@test "a lock that no call initialized is named by where it was first contended" {
	record_cases by_record names never_initialized

	expect '.locks | map([.born, .count, .waits, (.name | startswith("mutex first contended in "))])' \
		'[["first contended", 1, 2, true]]'
}

check_reinitialized() {
	record_cases "$1" names reinitialized

	expect '.locks | sort_by(.waits) | map([.waits, .count, .born])' \
		'[[1, 1, "initialized"], [2, 1, "initialized"], [3, 1, "first contended"]]'
	expect '.locks | sort_by(.waits)[:2] | map(.born_at[0].label)' \
		"[\"make_table $(location_of names.c 'makes table')\", \"reinitialized $(location_of names.c 'initializes again')\"]"
	expect '.locks | map(.address) | unique | length' 1
}

@test "a destroyed lock and a new one at its address are different locks" {
	check_reinitialized by_record
}

@test "a destroyed lock and a new one are different locks in the drop-in" {
	check_reinitialized by_dropin
}

@test "locks that follow one another at one address and one site are counted in one row" {
	record_cases by_record names short_lived

	expect '.locks | map([.born_at[0].function, .count, .waits])' '[["use_local_lock", 50, 50]]'
}
