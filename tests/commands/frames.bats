#!/usr/bin/env bats
# Which frames a stack shows: the program's own first, by the right names, and all of them.

load ../helpers/base

export WEFT_CACHE=''
SOURCES=$TESTS/programs/frames

# record COMPILER SOURCE [FLAG...]
record() {
	"$1" -O2 -pthread "$SOURCES/$2" -o program "${@:3}"
	weft record --heap=exact -- ./program
}

# Prints the number of allocations by the program's own innermost function.
counts() {
	report -c '[.heap.stacks[] | select(own.module // "" | endswith("/program"))] | group_by(own.function)
		| map({ (.[0] | own.function): map(.allocations) | add }) | add'
}

@test "Rust's library is folded in the heap and the CPU tables, with -g or without" {
	local -A compilers=([/usr/bin/rustc]=1)

	# rustup's compiler keeps its library's sources under other paths than a distribution's.
	! rustc --version &>/dev/null || compilers[$(command -v rustc)]=1
	for rustc in "${!compilers[@]}"; do
		for level in 0 2; do
			"$rustc" -O -C debuginfo=$level "$SOURCES/index.rs" -o program
			weft record --cpu -- ./program

			assert_report '[.heap.stacks[] | select(any(.stack[]; .function == "index::build_index")) | own.function]
				| length > 0 and all(. == "index::build_index")'
			assert_report '[.cpu.functions[].function] | any(. == "index::build_index")
				and all(test("^<?(core|alloc|std|hashbrown)::") | not)'
		done
	done
}

@test "line tables are enough to fold the C++ library, and to find a function by its whole name" {
	record clang++ table.cpp -gline-tables-only

	run -0 weft report heap
	assert_line --regexp ' 11 +add table.cpp:[0-9]+ < app::fill table.cpp:'
	run -1 weft check --under=app::fill --no-alloc
	assert_output --partial 'under app::fill: 11,'
	run -2 weft check --under=Table::add --no-alloc
	run -0 weft export --format=folded --metric=alloc-count
	assert_line --regexp ';main;app::fill;add 11$'
}

@test "a long name is abbreviated in text, and whole in JSON" {
	record g++ table.cpp -g

	run -0 weft report heap
	assert_line --regexp ' Builder<\.\.\.>::build table.cpp:[0-9]+ < main '
	assert [ "$(wc -L <<<"$output")" -le 120 ]
	assert_report 'any(.heap.stacks[].stack[0]; (.function // "" | length > 10000) and (.label | length > 10000))'
}

@test "a lock wrapper and its guard give way to their callers, inlined or not" {
	for flags in '-g' '-g -O0' '-g -DWRAPPER=' '-g0'; do
		# shellcheck disable=SC2086
		record g++ wrapped.cpp $flags

		assert_report '.locks[0] | held_by == ["rebuild_index"] and waited_in == ["look_up"]'
		run -0 weft report locks
		assert_line --regexp 'held by +rebuild_index'
		assert_line --regexp 'waited in +look_up'
		run -0 weft export --format=folded --metric=lock-wait
		assert_line --regexp ';look_up [0-9]+$'
	done
}

ICF=(-ffunction-sections '-Wl,--icf=all')

assert_folded() {
	assert_equal "$(nm program | awk '/ (control_step|load_settings)$/ { print $1 }' | uniq -c | awk '{ print $1 }')" 2
}

@test "folded functions are told apart by their callers' debug information" {
	for toolchain in 'gcc -fno-ipa-icf -fuse-ld=lld' 'gcc -fno-ipa-icf -fuse-ld=gold' 'clang -fuse-ld=lld' 'clang -fuse-ld=gold'; do
		read -r compiler flags <<<"$toolchain"
		# shellcheck disable=SC2086
		record "$compiler" folded.c -g $flags "${ICF[@]}"

		assert_folded
		assert_equal "$(counts | jq -c '[.control_step, .load_settings, .make_report // .summarize]')" '[1000,1,5]'
		assert_report "[.heap.stacks[].stack[0] | select(.function == \"control_step\").line] == [$(line_of frames/folded.c step)]"
		assert_report "[.heap.stacks[].stack[0] | select(.function == \"load_settings\").line] == [$(line_of frames/folded.c settings)]"
		run -1 weft check --under=control_step --max alloc-count=999
		run -0 weft check --under=load_settings --max alloc-count=1
		run -0 weft check --under=never_allocate --no-alloc
		for function in read_header read_sensor make_report summarize; do
			assert_check_fails --under=$function --no-alloc
		done
	done
}

@test "functions that gcc folded are told apart" {
	record gcc folded.c -g -DLINKAGE=static

	assert_folded
	assert_equal "$(counts | jq -c '[.control_step, .load_settings]')" '[1000,1]'
	run -1 weft check --under=control_step --max alloc-count=999
	for function in read_header read_sensor; do
		assert_check_fails --under=$function --no-alloc
	done
}

@test "where the caller does not say, folded functions have both names, and neither passes" {
	for level in -g0 -g1; do
		record gcc folded.c $level -fno-ipa-icf -fuse-ld=lld "${ICF[@]}"

		assert_folded
		assert_equal "$(counts | jq '.["control_step or load_settings"]')" 1001
		assert_note folded-functions 'without --icf'
		run -2 weft check --under=control_step --no-alloc
		run -2 weft check --under=load_settings --no-alloc
	done
}

@test "a stack that ends for want of unwind data is marked, and lets no check pass" {
	record gcc ends.c -g -fno-asynchronous-unwind-tables -fno-unwind-tables

	assert_report '[.heap.stacks[] | select(.stack[0].function == "make_block").stack_truncated] == [true]'
	assert_note no-unwind-data '/program.*-fasynchronous-unwind-tables'
	run -0 weft report heap
	assert_line --regexp 'make_block ends.c:[0-9]+ < \.\.\.'
	run -2 weft check --under=handle_request --no-alloc
}

@test "a stack goes on by frame pointers where there is no unwind data" {
	record gcc ends.c -g -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer

	assert_report '[.heap.stacks[] | select(.stack[0].function == "make_block")
		| select(.stack[2].function | IN("main", "in_thread")) | [.stack[1].function, .stack_truncated]]
		== [["handle_request", false], ["handle_request", false]]'
	run -1 weft check --under=handle_request --no-alloc
}

@test "the true end of a stack raises no alarm" {
	gcc -O2 -g -shared -fPIC -DLIBRARY "$SOURCES/ends.c" -o libends.so
	record gcc ends.c -g -Wl,--no-as-needed "$PWD/libends.so"

	assert_report '[.heap.stacks[] | select(.stack[0].function == "make_block")] | length == 4'
	assert_report 'all(.heap.stacks[]; .stack_truncated | not) and (has_note("no-unwind-data") | not)'
}

@test "-g is advised only to someone who did not use it" {
	record gcc ends.c
	assert_note no-debug-info 'build with -g'

	gcc -O2 -g -pthread "$SOURCES/ends.c" -o whole
	strip whole -o stripped
	objcopy --strip-debug --add-gnu-debuglink=stripped whole linked
	head -c 100 /dev/zero | tr '\0' x >junk
	objcopy --update-section .debug_info=junk whole damaged
	for case in 'stripped no-debug-info stripped' 'linked no-debug-info separate' 'damaged debug-info-unreadable elfutils'; do
		read -r name code word <<<"$case"
		mkdir -p "$name.d"
		cp "$name" "$name.d/program"
		weft record --heap=exact -- "$name.d/program"

		assert_note "$code" "/program.*$word"
		run weft check --under=main --no-lock-wait
		assert_output --regexp '^(pass|CANNOT TELL|weft:) '
		refute_output --partial ' -g'
		run -0 weft report --all
		refute_output --partial ' -g'
	done
}

@test "check offers near names, and says when no stack shows the function" {
	record gcc folded.c -g

	run -2 weft check --under=contorl_step --no-alloc
	assert_output --partial 'did you mean control_step?'
	run -2 weft check --under=read_sensr --no-deadlock
	assert_output --partial 'did you mean read_sensor?'
	run -0 weft check --under=never_allocate --no-alloc
	assert_output --regexp 'never_allocate is in .*/program, but in no recorded stack'
	run -0 weft check --under=load_settings --max alloc-count=1
	refute_output --partial 'no recorded stack'
}

@test "a function that only took a free lock is known to have run" {
	cat >takes.c <<-'EOF'
		#include <pthread.h>
		pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
		int steps;
		void step(void)
		{
			pthread_mutex_lock(&lock);
			steps++;
			pthread_mutex_unlock(&lock);
		}
		int main(void) { step(); }
	EOF
	gcc -g -pthread takes.c -o takes
	weft record --locks=all -- ./takes

	run -0 weft check --under=step --no-lock-wait
	refute_output --partial 'no recorded stack'
}

@test "a tail call that the debug information does not describe lets no check pass" {
	gcc -O2 -g1 -pthread "$TESTS/programs/budget.c" -o budget
	LOOP_BLOCKS=1 weft record -- ./budget pointing

	run -2 weft check --under=last_step --no-alloc
	assert_output --partial -fno-optimize-sibling-calls
}
