# shellcheck shell=bash
# Helpers for the tests of the heap.

load ../helpers/record

export HEAP=$PROGRAMS/heap

# figures FUNCTION KEY...: prints each figure, summed over the stacks that pass through the
# function.
figures() {
	# shellcheck disable=SC2016
	report --arg name "$1" --arg keys "${*:2}" '[.heap.stacks[] | select(any(.stack[]; .function == $name))]
		as $rows | [$keys | split(" ")[] as $key | $rows | map(.[$key]) | add // 0] | join(" ")'
}

# sizes FUNCTION: prints the size of each block that was allocated under it, in order.
sizes() {
	# shellcheck disable=SC2016
	report --arg name "$1" '[.heap.stacks[] | select(any(.stack[]; .function == $name))
		| range(.allocations) as $each | .largest] | sort | join(" ")'
}

# ask REQUEST ANSWER: makes the first file, and waits until programs/growth.c has made the second.
ask() {
	rm -f "$2"
	touch "$1"
	wait_until test -e "$2"
}

# Checks the figures of the case "threads" in programs/heap.c.
assert_threads_case() {
	assert_equal "$(figures churn allocations bytes temporary live_bytes)" "40000 1920000 40000 0"
	assert_equal "$(figures pile_up allocations bytes peak_bytes temporary live_bytes)" \
		"400 4000000 4000000 4 0" # Each thread frees its last block before it allocates again.
	assert_equal "$(figures leak allocations live_blocks live_bytes)" "12 12 3996"
}
