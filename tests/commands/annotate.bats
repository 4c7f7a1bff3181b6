#!/usr/bin/env bats
# weft annotate: the cost of each line, and finding the text that goes with it.

load ../helpers/base

setup_file() {
	start_daemon
	build budget
	build cpu-complex
	cd "$BATS_FILE_TMPDIR" || return
	LOOP_BLOCKS=3 DEPTH=20 weft record --no-cpu -o budget.trace -- "$PROGRAMS/budget" contended deep
}

# cost MARK KEY [OPTION...]: prints that figure for the marked line of budget.c.
cost() {
	weft annotate -i "$BATS_FILE_TMPDIR/budget.trace" --json "${@:3}" budget.c |
		jq ".source.lines[] | select(.line == $(line_of budget.c "$1")).$2"
}

# record_source COMPILER FILE [FLAG...]: FILE is written here, and allocates 7 bytes on line 4.
record_source() {
	mkdir -p "$(dirname "$2")"
	printf '%s\n' '#include <stdlib.h>' 'int main(void)' '{' '	return !malloc(7);' '}' >"$2"
	record_built "$@"
}

record_built() {
	"$1" -g -fno-builtin -w "${@:2}" -o program
	weft record -- ./program
}

@test "a line's cost includes what it calls and inlines, and a recursion only once" {
	assert_equal "$(cost allocates inclusive --metric=alloc-count)" 4
	assert_equal "$(cost allocates self --metric=alloc-bytes)" 4000
	assert_equal "$(cost logs inclusive --metric=alloc-count)" 3
	assert_equal "$(cost logs self --metric=alloc-count)" 0
	assert_equal "$(cost recurses inclusive --metric=alloc-count)" 1
	assert [ "$(cost waits inclusive)" -ge 30000000 ]
}

@test "the standard library's time lands on the lines of the loop" {
	weft record --cpu -- "$PROGRAMS/cpu-complex"

	run -0 weft annotate --json cpu-complex.cpp

	assert_equal "$(jq --argjson first "$(line_of cpu-complex.cpp loop)" \
		--argjson last "$(line_of cpu-complex.cpp measure)" \
		'.metric == "cpu" and .sampled and
		([.source.lines[] | select(.line >= $first and .line <= $last).inclusive] | add) > 0.9 * .total' \
		<<<"$output")" true
}

@test "a few CPU samples do not take the place of the allocations" {
	cat >brief.c <<-'END'
		#include <stdlib.h>
		#include "burn.h"
		int main(void) { BURN(8); return !malloc(1000); }
	END
	gcc -g -I"$TESTS/programs" brief.c -o brief
	weft record -- ./brief

	run -0 weft annotate brief.c
	assert_line --index 0 --regexp '^alloc-bytes '
}

@test "call counts and times are annotated too" {
	gcc -O2 -g -pthread -finstrument-functions "$TESTS/programs/budget.c" -o budget
	DEPTH=20 weft record --calls=profile -- ./budget deep

	run -0 weft annotate budget.c --metric=call-count
	assert_line --regexp "% +21 .* $(line_of budget.c recurses) +descend"
	run -0 weft annotate budget.c
	assert_line --index 0 --regexp '^call-time '
}

@test "the whole file is printed, or only the lines around the costs, or the list of files" {
	ln -s "$BATS_FILE_TMPDIR/budget.trace" weft.trace

	run -0 weft annotate budget.c --metric=alloc-count
	assert_line --regexp '^ +[0-9.]+% +4 +4 +[0-9]+ +block = malloc'
	assert_line --regexp '^ +[0-9]+  #define BLOCK_SIZE'
	run -0 weft annotate budget.c --metric=alloc-count --context=1
	assert_line --regexp '^ +[0-9]+ +free\(block\);'
	refute_output --partial '#define BLOCK_SIZE'
	run -0 weft annotate
	assert_line --regexp '/budget\.c +[0-9.]+ m?s +100\.0%$'
	run -1 weft annotate budget.c --metric=cpu
	assert_output 'weft: the trace has no cpu; record with --cpu'
	run -1 weft annotate nowhere.c
	assert_output --partial 'nowhere.c is not here, and the trace has no cost in it'
}

@test "a file may be named in any of the usual ways" {
	record_source gcc 'my src/été.c'
	ln -s 'my src/été.c' link.c
	mkdir elsewhere

	for name in 'my src/été.c' './my src/../my src/été.c' été.c link.c "$PWD/my src/été.c"; do
		run -0 weft annotate "$name"
		assert_line --regexp '7 bytes +4 +return'
	done
	cd elsewhere
	run -0 weft annotate -i ../weft.trace 'my src/été.c'
	run -1 weft annotate -i ../weft.trace té.c
}

@test "an ambiguous name lists the files, and another file of that name is not taken for the source" {
	mkdir a b c
	echo 'void *malloc(unsigned long); int a(void) { return !malloc(1); }' >a/part.c
	echo 'void *malloc(unsigned long); int a(void); int main(void) { return a() + !malloc(2); }' >b/part.c
	echo 'unrelated' >c/part.c
	record_built gcc a/part.c b/part.c

	run -1 weft annotate part.c
	assert_line 'weft: part.c is ambiguous; name one of:'
	assert_line --regexp '/a/part\.c$'
	assert_line --regexp '/b/part\.c$'
	run -0 weft annotate a/part.c
	assert_output --partial 'int a(void)'
	run -1 weft annotate c/part.c
	assert_output --partial --source-map
	refute_output --partial unrelated
}

@test "a missing source gives the costs by line, and a map finds it in another checkout" {
	record_source gcc built/src/main.c
	mv built checkout

	run -1 weft annotate main.c
	assert_line --regexp '7 bytes +4  \(in main\)$'
	assert_line --regexp 'cannot read .*/built/src/main\.c: No such file.*--source-map=OLD=NEW'
	for name in main.c checkout/src/main.c; do
		run -0 weft annotate --source-map="$PWD/built/=checkout" --source-map="$PWD=/no" "$name"
		assert_line --regexp '7 bytes +4 +return'
	done
	run -1 weft annotate --source-map="$PWD/buil=checkout" main.c
	run -2 weft annotate --source-map=checkout main.c
}

@test "a checksum tells a changed source from a touched one" {
	record_source clang main.c -gz
	touch -d tomorrow main.c
	sed -i 's/$/\r/' main.c

	run -0 weft annotate --json main.c
	assert_equal "$(jq -r .source.state <<<"$output")" verified
	sed -i 's/malloc(7)/malloc(8)/' main.c
	touch -d yesterday main.c
	run -1 weft annotate main.c
	assert_output --partial 'main.c has changed since'
	refute_output --partial 'malloc(8)'
	run -0 weft annotate --force main.c
	assert_output --partial 'malloc(8)'
}

@test "without a checksum, times and line counts reveal some changes" {
	record_source gcc main.c
	touch -d yesterday main.c
	mkdir copy
	sed 's/7/8/' main.c >copy/main.c

	run -1 weft annotate --source-map="$PWD=copy" copy/main.c
	assert_output --partial 'it differs from the original'
	touch -d tomorrow main.c
	run -0 weft annotate main.c
	assert_output --partial 'main.c is newer than'
	echo >main.c
	run -1 weft annotate main.c
	assert_output --partial 'it has no line 4'
	rm main.c
	mkfifo main.c
	run -1 weft annotate main.c
	assert_output --partial 'not a regular file'
}

@test "line ends, tabs, encodings and control characters come out as text" {
	printf '\xef\xbb\xbf#include <stdlib.h>\r\n/* caf\xe9 */\r\n/* \xc3\xa9\tx \x1b[2J \x00 */\r' >main.c
	printf 'int main(void) { return !malloc(7); }' >>main.c
	record_built gcc main.c

	run -0 weft annotate main.c

	assert_line --regexp ' 1  #include <stdlib.h>$'
	assert_line --regexp ' 2  /\* café \*/$'
	assert_line --partial ' 3  /* é    x \x1b[2J \x00 */'
	assert_line --regexp '7 bytes +4  int main'
}

@test "a binary without lines, or a rebuilt one, is named as the cause" {
	export WEFT_CACHE=''
	record_source gcc main.c -g0

	run -1 weft annotate main.c
	assert_output --partial 'build with -g'
	gcc -O1 -g main.c -o program
	run -1 weft annotate main.c
	assert_output --partial 'rebuilt since the recording'
}
