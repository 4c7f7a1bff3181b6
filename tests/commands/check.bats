#!/usr/bin/env bats
# weft check: 0 only for what the trace proves kept, 1 for what it proves breached, and else 2.

load ../helpers/base

setup_file() {
	start_daemon
	build budget
	cd "$BATS_FILE_TMPDIR" || return
	SETUP_BLOCKS=100 weft record -o normal -- "$PROGRAMS/budget" normal
	SETUP_BLOCKS=100 LOOP_BLOCKS=20 weft record --no-cpu -o regressed -- "$PROGRAMS/budget" contended normal
}

setup() {
	enter_test
	ln -s "$BATS_FILE_TMPDIR"/{normal,regressed} .
}

@test "no allocation and no lock wait under a function is one command" {
	run -0 weft check -i normal --under=control_loop --no-alloc --no-lock-wait
	assert_line --regexp '^pass +alloc-count under control_loop: 0, limit 0$'

	run -1 weft check -i regressed --under=control_loop --no-alloc --no-lock-wait
	assert_line --regexp '^BREACH +alloc-count under control_loop: 40, limit 0$'
	assert_line --regexp " 40  log_sample $(location_of budget.c allocates) < control_loop $(location_of budget.c logs)"
	assert_line --regexp '^BREACH +lock-wait-count under control_loop: 1, limit 0$'
	assert_line --regexp " 1  read_sensor $(location_of budget.c waits) < control_loop"
}

@test "a limit may be reached but not passed, in any unit" {
	run -0 weft check -i regressed --under=log_sample --max alloc-count=140 --max=alloc-bytes=137KiB \
		--max alloc-count=1,000 --max alloc-count=1k --max live-bytes=0 --max lock-wait=0
	run -1 weft check -i regressed --under=log_sample --max alloc-count=139
	run -1 weft check -i regressed --under=log_sample --max alloc-bytes=139999
	run -1 weft check -i regressed --under=read_sensor --max lock-wait=29ms
	run -1 weft check -i regressed --under=contended --max lock-blame=29ms
	run -0 weft check -i regressed --max lock-wait=1h
}

@test "the JSON has each limit with its stacks" {
	run -1 weft check -i regressed --json --under=control_loop --no-alloc --max cpu=1s --no-deadlock

	assert_equal "$(jq -c '[.version, .outcome, .under, (.limits[] | [.metric, .outcome, .value, .limit,
		(.reasons | length), .stacks[0].stack[0].function])]' <<<"$output")" \
		'[1,"breach","control_loop",["alloc-count","breach",40,0,0,"log_sample"],["cpu","unknown",null,1000000000,1,null],["deadlocks","pass",0,0,0,null]]'
}

@test "a thread can be limited, but a filter that selects nothing proves nothing" {
	run -1 weft check -i regressed --thread=control --max alloc-count=39
	run -0 weft check -i regressed --thread=control --max alloc-count=40
	run -0 weft check -i normal --thread=control --no-alloc --no-lock-wait
	run -2 weft check -i regressed --thread=contrl --no-alloc
	assert_output --partial "the trace has no thread 'contrl'"
	run -2 weft check -i regressed --under=contrl_loop --no-alloc
	assert_output --partial 'no binary of the trace has a function contrl_loop'
	run -2 weft check -i regressed --from=1h --no-alloc
}

@test "what was not recorded, or only sampled, names the flag to record with" {
	weft record --heap=off --locks=off -o nothing -- "$PROGRAMS/budget" normal
	SETUP_BLOCKS=10000 weft record --heap=sample:64k -- "$PROGRAMS/budget" normal

	run -2 weft check -i nothing --no-alloc --no-lock-wait --no-deadlock --no-inversion --max call-count=1
	for flag in --heap=exact --locks=contended --locks=all --trace=FUNCTION; do
		assert_output --partial "record with $flag"
	done
	run -2 weft check -i normal -i nothing --under=control_loop --no-alloc
	run -2 weft check --under=control_loop --no-alloc
	assert_output --partial 'alloc-count was sampled, which proves no limit; record with --heap=exact'
	run -1 weft check --under=log_sample --no-alloc
}

@test "a lossy trace can prove a breach, and nothing else" {
	# The program that env starts is not traced.
	# shellcheck disable=SC2016
	LOOP_BLOCKS=1 weft record -- sh -c '"$0" normal; env -i "$0" normal' "$PROGRAMS/budget"

	run -2 weft check --under=control_loop --no-lock-wait --no-deadlock
	assert_output --partial 'not traced'
	run -1 weft check --under=control_loop --no-lock-wait --no-alloc
}

@test "CPU samples decide only outside their margin" {
	SPIN_MS=300 weft record --cpu -- "$PROGRAMS/budget" busy

	run -0 weft check --under=spin --max cpu=1min
	run -1 weft check --under=spin --max cpu=20ms
	run -2 weft check --under=control_loop --max cpu=0
	assert_output --partial 'samples cannot prove a zero'
	run -2 weft check --baseline=weft.trace --max-growth cpu=0%
	assert_output --partial 'within the margin'
}

@test "calls are limited only where the hooks saw the function" {
	gcc -O2 -g -pthread -finstrument-functions "$TESTS/programs/budget.c" -o budget
	DEPTH=9 weft record --calls=profile -- ./budget deep

	run -0 weft check --under=descend --max call-count=11 --max call-time=1min
	run -1 weft check --under=descend --max call-count=10
	run -2 weft check --under=control_loop --max call-count=0
	assert_output --partial 'never called, or was not instrumented'
}

@test "a stack that is cut short may lie under any function" {
	DEPTH=5000 weft record -- "$PROGRAMS/budget" deep

	run -2 weft check --under=deep --no-alloc
	assert_output --partial 'some stacks are cut short'
	run -0 weft check --under=deep --max alloc-count=1
}

@test "a function that leaves by a tail call does not wrongly pass" {
	for compiler in gcc clang; do
		$compiler -O2 -g -pthread "$TESTS/programs/budget.c" -o budget
		LOOP_BLOCKS=1 weft record -- ./budget jumping
		run -1 weft check --under=last_step --no-alloc
		LOOP_BLOCKS=1 weft record -- ./budget pointing
		run -2 weft check --under=last_step --no-alloc
		assert_output --partial -fno-optimize-sibling-calls
		SETUP_BLOCKS=1 weft record -- ./budget normal jumping pointing
		run -0 weft check --under=last_step --no-alloc
	done
}

@test "a tail call is distinguished from the other calls on its caller's line" {
	cat >line.c <<-'EOF'
		#include <stdlib.h>
		#define NOINLINE __attribute__((noinline))
		void *volatile kept;
		NOINLINE void *beside(size_t n) { return malloc(n + 1); }
		NOINLINE void *first(size_t n) { return malloc(n + 2); }
		NOINLINE void *last(size_t n) { return malloc(n + 3); }
		NOINLINE void *idle(size_t n) { return malloc(n + 4); }
		NOINLINE void *other(size_t n) { kept = malloc(n); return kept; }
		int main(int count, char **words)
		{
			kept = other(count); kept = count > 5 ? idle(count) : malloc(count);
			if (count == 3)
				return 0;
			kept = other(count); kept = beside(count); kept = other(count);
			for (int i = 0; i < 101 * count; i++)
				kept = i == 0 ? first(count) : i == 100 ? last(count) : malloc(count);
		}
	EOF
	for compiler in 'gcc -g' 'gcc -g1' 'clang -g' 'clang -g1'; do
		$compiler -O2 line.c -o line
		weft record -- ./line
		run -1 weft check --under=beside --no-alloc
		assert_line --regexp 'under beside: 1, limit 0$'
		for name in first last; do
			run -2 weft check --under=$name --no-alloc
			run -2 weft check --under=$name --max alloc-count=1
		done
		weft record -- ./line stop early
		run -0 weft check --under=idle --no-alloc
	done
}

@test "a tail call is found in inlined code, behind a short jump, and where clang omits it" {
	cat >hidden.c <<-'EOF'
		#include <stdlib.h>
		#define NOINLINE __attribute__((noinline))
		void *volatile kept;
		static inline void *inlined(size_t n) { return malloc(n + 1); }
		NOINLINE void *host(size_t n) { return inlined(n * 3); }
		static NOINLINE void *helper(size_t n) { return malloc(n + 2); }
		NOINLINE void *hop(size_t n) { return helper(n * 5); }
		NOINLINE void *pointed(size_t n) { return malloc(n + 3); }
		void *(*volatile pointer)(size_t) = hop, *(*volatile second)(size_t) = pointed;
		int main(int count, char **words)
		{
			kept = host(count);
			kept = pointer(count);
			kept = second(count);
		}
	EOF
	for compiler in 'gcc -g1' 'clang -g'; do
		$compiler -O2 hidden.c -o hidden
		weft record -- ./hidden
		run -2 weft check --under=inlined --no-alloc
		run -2 weft check --under=hop --no-alloc
		run -2 weft check --under=pointed --no-alloc
	done
}

@test "the reserve of a static libstdc++ is not the program's leak" {
	echo 'int main() { try { throw 1; } catch (int) {} }' >throws.cpp
	g++ -O2 -g -static-libstdc++ throws.cpp -o throws
	weft record -- ./throws

	run -0 weft check --max live-bytes=0
}

@test "without debug information or its binary, a trace cannot prove that a function keeps a limit" {
	gcc -O2 -pthread "$TESTS/programs/budget.c" -o budget
	SETUP_BLOCKS=1 weft record -- ./budget contended normal

	run -2 weft check --under=control_loop --no-alloc
	assert_output --partial 'build with -g'
	run -2 weft check --under=read_sensor --no-lock-wait
	run -1 weft check --under=control_loop --no-lock-wait
	rm budget
	WEFT_CACHE='' run -2 weft check --under=control_loop --no-lock-wait
	assert_output --partial 'is gone or was rebuilt'
}

@test "a C++ function may be named without its scopes, and a quiet library by its file" {
	echo 'void quiet() {}' >quiet.cpp
	cat >main.cpp <<-'EOF'
		void quiet();
		int *volatile kept;
		namespace app { template <class T> struct Loop {
			void step(int) { kept = new int; }
			void step(char) { quiet(); }
		}; }
		int main() { app::Loop<long>().step(1); app::Loop<long>().step('c'); }
	EOF
	g++ -g -shared -fPIC quiet.cpp -o libquiet.so
	g++ -g main.cpp ./libquiet.so -o main
	weft record -- ./main

	for name in step Loop::step 'app::Loop<long>::step' 'step(int)'; do
		run -1 weft check --under="$name" --no-alloc
	done
	run -0 weft check --under='step(char)' --no-alloc
	run -2 weft check --under=tep --no-alloc
	run -0 weft check --under=quiet --library=libquiet.so --no-alloc
	run -2 weft check --under=quiet --library=main.cpp --no-alloc
}

@test "growth is measured from a trace or from a summary" {
	weft diff --save=normal.json normal

	for baseline in normal normal.json; do
		run -0 weft check -i regressed --baseline=$baseline --under=log_sample \
			--max-growth alloc-count=40% --max-growth alloc-count=+40
		run -1 weft check -i regressed --baseline=$baseline --under=log_sample --max-growth alloc-count=39%
		assert_line --regexp 'alloc-count under log_sample: 140, limit 139 \(baseline 100 \+ 39%\)$'
		assert_line --regexp ' 40  log_sample .* < control_loop'
		refute_line --regexp ' 100  log_sample'
	done
	run -2 weft check -i regressed --baseline=normal.json --thread=control --max-growth alloc-count=1
	assert_output --partial 'the same filters'
	jq '.metrics["alloc-count"].gaps = ["events were lost"]' normal.json >lossy.json
	run -2 weft check -i normal --baseline=lossy.json --max-growth alloc-count=10%
	assert_output --partial 'in the baseline, events were lost'
}

@test "inversions breach if they could deadlock" {
	build orders
	weft record --locks=all -- "$PROGRAMS/orders" inverted

	run -1 weft check --no-inversion --thread=nobody
	assert_output --partial 'LOCK ORDER INVERSION'
	run -1 weft check --no-inversion --json
	assert_equal "$(jq -r '.inversions[0].verdict' <<<"$output")" possible
	weft record --locks=all -- "$PROGRAMS/orders" gated
	run -0 weft check --no-inversion --no-deadlock
}

@test "a deadlock is a breach" {
	build wait-chains
	in_background weft record -- "$PROGRAMS/wait-chains" two
	wait_until test -s stuck
	kill -KILL "$(<stuck)"
	assert_exits "$PID" 137

	run -1 weft check --no-deadlock
	assert_output --partial 'a cycle of 2 threads'
}

@test "a mistake is never a pass or a breach" {
	for options in '' '--max alloc-count' '--max allocs=1' '--max alloc-count=-1' '--max alloc-count=' \
		'--max alloc-count=nan' '--max lock-wait=5' '--max peak-bytes=5%' '--max-growth cpu=1%' \
		'--baseline=normal --no-alloc' '--baseline=normal --max-growth cpu=x%' '--no-alloc normal' \
		'--baseline=absent --max-growth cpu=1%' '--no-alloc --under=main --under=normal' \
		'--no-alloc -i absent' '--no-alloc --pid=1'; do
		# shellcheck disable=SC2086
		run -2 weft check -i normal $options
		assert_output --regexp '^weft: '
	done
}
