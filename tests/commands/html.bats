#!/usr/bin/env bats
# The HTML report, as headless Chromium shows it to someone with a mouse or only a keyboard.

load ../helpers/base
load ../browser/page

setup_file() {
	start_daemon
	build page -fno-builtin
	cd "$BATS_FILE_TMPDIR" || return
	weft record --locks=all --heap=exact --cpu -- "$PROGRAMS/page" overview
	weft report --html overview.html
	export OVERVIEW=$PWD/overview.html OVERVIEW_TRACE=$PWD/weft.trace
}

@test "the page opens on the findings that the terminal has, with the heap and what is lacking" {
	local titles

	titles=$(weft report -i "$OVERVIEW_TRACE" --json | jq -r '.findings[].title')
	visit "$OVERVIEW" 'text:.finding .headline' 'text:.finding .stack li:first-child' text:.figure \
		text:.remarks\ li text:#summary

	assert_equal "$(head -"$(wc -l <<<"$titles")" <<<"$output")" "$titles"
	assert_line 'CPU time in burn'
	assert_line --regexp '^burn page\.c:[0-9]+$'
	assert_line --regexp '^8\.[0-9] MiB at the peak$'
	assert_line '3.0 MiB never freed'
	assert_line --regexp '^not recorded Calls: build with -finstrument-functions'
	assert_line --regexp 'nothing lost$'
}

@test "a deadlock comes before all else, and an inversion is among the findings" {
	build wait-chains
	build orders
	in_background weft record -o hung -- "$PROGRAMS/wait-chains" two
	wait_until test -s stuck
	kill -KILL "$(<stuck)"
	assert_exits "$PID" 137
	weft record -o inverted --locks=all -- "$PROGRAMS/orders" inverted one_thread
	weft report -i hung -i inverted --html page.html

	visit page.html 'text:#view > .card > h2' 'text:.alarm .party' 'text:.warning .party'

	assert_line --index 0 --regexp '^Deadlock in process [0-9]+: a cycle of 2 threads$'
	assert_line --regexp '^Lock order inversion in process [0-9]+: could deadlock'
	assert_line --regexp "^ann .* Holds a .*wait-chains.c:$(line_of wait-chains.c holds) .*Wants b, for "
	assert_line --regexp "Held b backward orders.c:$(line_of orders.c 'b first') .*and took a "
}

@test "the locks sort by any column, and the chosen one shows its holder and its waiter" {
	local names='text:table[aria-label=Locks] td:first-child'

	visit "$OVERVIEW" key:2 "$names" 'text:#lock .role' \
		'click:th:nth-child(5) button' "$names" 'click:th:nth-child(5) button' "$names" \
		'key:/' type:aard "$names" 'click:tbody tr' 'text:#lock h2'

	assert_equal "${lines[*]:0:2}" 'zebra aardvark'
	assert_line --regexp '^Held by .* keeper \(thread [0-9]+\) keep_zebra page.c:.* overview '
	assert_line --regexp "^Waited in .* visitor .* want_zebra page.c:$(line_of page.c wants)"
	assert_equal "${lines[*]: -6}" 'aardvark zebra zebra aardvark aardvark aardvark'
}

@test "choosing a wait in the timeline shows who held the lock" {
	# A view of one stretch has it in the middle. The second lane is the visitor's.
	visit "$OVERVIEW#timeline/1" 'text:#stretch h2' 'text:#stretch .holder:first-child .role:first-child' \
		click:canvas@660,72 'text:#stretch h2' 'text:#stretch .holder:first-child .role:first-child' \
		key:h 'text:#stretch h2, #stretch .effect' 'key:n' 'text:#stretch h2'

	assert_line --index 0 --regexp ' waited .* for aardvark at '
	assert_line --index 1 --regexp '^Held by keeper .* keep_aardvark '
	assert_line --index 2 --regexp '^visitor .* waited .* for zebra at '
	assert_line --index 3 --regexp '^Held by keeper \(thread [0-9]+\) · .* keep_zebra '
	assert_line --index 4 --regexp '^keeper .* held zebra for '
	assert_line --index 5 --regexp '^Waited in visitor .* want_zebra '
	assert_equal "${lines[6]}" "${lines[2]}"
}

@test "a flame graph zooms and searches, by mouse and by keyboard" {
	local width='print:[...document.querySelectorAll(".flame div")].find((node) => node.innerText == "leak")?.style.width ?? "hidden"'

	visit "$OVERVIEW#flame/alloc-bytes" text:.chooser key:/ type:leak text:#found "$width" \
		'key:Enter Enter' text:#node "$width" key:Escape "$width" \
		'key:ArrowDown ArrowDown ArrowDown ArrowDown' text:#node \
		click:.found "$width"

	assert_line --index 0 --regexp '^Lock wait Lock blame .* Allocations Bytes allocated Heap peak Never freed CPU Blocked Runnable Wall Critical path$'
	assert_line --index 1 '3.0 MiB · 27%'
	assert_line --index 2 --regexp '^27\.[0-9]*%$'
	assert_line --index 3 --regexp '^3.0 MiB · 27% · own 3.0 MiB leak page.c:'
	assert_line --index 4 '100%'
	assert_equal "${lines[5]}" "${lines[2]}"
	assert_line --index 6 --regexp '^8.0 MiB .* make_peak page.c:'
	assert_line --index 7 '100%'
}

@test "an instrumented program's calls have their flame graphs" {
	gcc -O1 -g -pthread -finstrument-functions "$TESTS/programs/page.c" -o page
	weft record --calls=profile --heap=off -- ./page overview
	weft report calls --html page.html

	visit page.html 'text:.chooser [aria-current]' click:#choose-call-count key:/ type:keep_aardvark \
		'text:#view td' key:Enter text:#node

	assert_line --index 0 'Call time'
	assert_line --index 1 --regexp '^keep_aardvark page.c:'
	assert_line --index 2 2
	assert_line --index 4 --regexp ' own 2 keep_aardvark '
}

@test "every metric's flame graph and functions add up to its export" {
	for metric in $(data_of "$OVERVIEW" '.metrics[] | select(.recorded).name'); do
		total=$(weft export -i "$OVERVIEW_TRACE" --format=folded --metric="$metric" |
			awk '{ sum += $NF } END { printf "%.0f", sum }')

		run -0 data_of "$OVERVIEW" ".metrics[] | select(.name == \"$metric\") | [.total,
			([0, (.nodes | .[range(3; length; 5)])] | add),
			([0, (.functions | .[range(1; length; 3)])] | add)]"
		assert_output "[$total,$total,$total]"
	done
	assert_equal "$metric" critical-time
}

@test "a link leads from the heap to the line in the source, and Back returns" {
	visit "$OVERVIEW" key:5 text:#reading key:End text:#reading \
		'click:.pairs .card:nth-child(2) .place a' text:.chosen \
		back: print:location.hash

	assert_line --index 0 --regexp '^8\.[0-9] MiB at .*, the peak$'
	assert_line --index 1 --regexp '^3\.[0-9] MiB at '
	assert_line --index 2 "3.0 MiB 3.0 MiB $(line_of page.c leaks) block = malloc(1 << 20); /* leaks */"
	assert_line --index 3 '#heap'
}

@test "the page follows the system's theme, and a key overrides it" {
	local scheme='getComputedStyle(document.documentElement).colorScheme'

	visit "$OVERVIEW" "print:$scheme" scheme:dark "until:$scheme === 'dark'" key:t "print:$scheme" \
		size:360x700 'print:document.documentElement.scrollWidth <= innerWidth'

	assert_equal "${lines[*]}" 'light light true'
}

@test "names stay text, whatever they contain" {
	local function='</script><img src=x onerror=alert(1)>' folder=$'<b>"\xff é'
	local tags='print:document.querySelectorAll("img, script").length'

	mkdir "$folder"
	cp "$TESTS"/programs/{burn,cases,script}.h "$folder"
	cp "$TESTS/programs/page.c" "$folder/<!--.c"
	gcc -O1 -g -pthread "$folder/<!--.c" -o plain
	LC_ALL=C sed "s|a_function_that_is_renamed_afterwards|$function|g" plain >'<i>'
	chmod +x '<i>'
	weft record -- './<i>' odd_names
	weft report --html page.html
	iconv -f UTF-8 -t UTF-8 page.html >/dev/null

	visit page.html text:h1 "$tags" key:2 'text:#lock h2, .headline, #lock .cause li' "$tags" \
		key:3 text:#stretch\ h2 key:n text:#stretch\ h2 key:n text:#stretch\ h2 key:n text:#stretch\ h2 \
		key:n text:#stretch\ h2 "$tags" key:4 click:#choose-lock-blame text:#view\ td.name "$tags" \
		key:6 text:.files\ .name "$tags" key:7 "$tags"

	assert_line './<i> odd_names'
	assert_line --regexp '^Threads waited .* while </script><img .*> held it'
	assert_line __proto__
	assert_line --partial "$function <!--.c:"
	assert_line '<!--.c'
	for name in '</script>' '<!--<script>' 'a\u2028z' '�"'\\ @SCRIPT@; do
		assert_line --partial "$name (thread "
	done
	assert_equal "$(grep -x '[0-9]*' <<<"$output" | xargs)" '2 2 2 2 2 2'
}

@test "a flame graph with more boxes than the page can show says so, and can be inverted" {
	weft record --heap=exact -- "$PROGRAMS/page" tree
	weft report --html page.html

	visit page.html text:.remarks\ li key:4 click:#choose-alloc-count text:.merged text:#node \
		key:i text:#node key:ArrowDown text:#node

	assert_line --regexp '^merged The flame graph of alloc-count has its 15,000 largest boxes'
	assert_line --regexp '^The flame graph of alloc-count has its 15,000 largest boxes'
	assert_equal "${lines[*]: -3:2}" '16,384 · 100% all 16,384 · 100% all'
	assert_regex "${lines[-1]}" '\[merged\] boxes that were too small'
}

@test "a page that would pass 10 MB is made smaller, and keeps the costliest line" {
	local line

	line=$(printf '<%.0s' {1..990})
	for name in first second; do
		{
			echo '#include <stdlib.h>'
			yes "// $line" | head -1400
			echo "void *$name(void) { return malloc(100); }"
		} >"$name.c"
	done
	echo 'void *first(void), *second(void); int main(void) { return !first() || !second(); }' >main.c
	gcc -g first.c second.c main.c -o wordy
	weft record --heap=exact -- ./wordy
	weft report --html page.html

	assert [ "$(stat -c %s page.html)" -lt 10000000 ]
	assert_equal "$(data_of page.html '[.sources[].lines[-1] | select(.[0] == 1402)] | length')" 2
	assert_regex "$(data_of page.html '.limit_notes[].message')" 'Names and lines end after 500 characters'
}

@test "source that has moved or changed is never shown beside the wrong lines" {
	mkdir old
	cp "$TESTS"/programs/{hold-lock.c,script.h} old
	gcc -O2 -g -pthread "$PWD/old/hold-lock.c" -o hold-lock
	weft record -- ./hold-lock
	mv old new
	local source='.sources[] | select(.path | endswith("hold-lock.c"))'

	weft report --html moved.html
	weft report --html mapped.html --source-map="$PWD/old=$PWD/new"
	sed -i 6q new/hold-lock.c
	weft report --html changed.html --source-map="$PWD/old=$PWD/new"

	assert_regex "$(data_of moved.html "$source | [.has_text, .trouble]")" '^\[false,"cannot read '
	assert_regex "$(data_of mapped.html "$source | .lines")" '/\* waits \*/'
	assert_regex "$(data_of changed.html "$source | [.has_text, .trouble]")" '^\[false,.* has changed'
}

@test "an incomplete trace's page says what is lost before any figure, and promises nothing" {
	weft record -- env -i /bin/true
	weft report --html page.html

	visit page.html text:#summary 'text:#view > :first-child :is(h2, .tag.bad)' text:.headline

	assert_line --index 0 --regexp 'incomplete$'
	assert_line --index 1 'What the trace lacks'
	assert_line --index 2 lost
	refute_output --regexp 'No (deadlock|contention)|Nothing (is|was)'
}

@test "every view of a trace with nothing in it says so" {
	weft record --heap=off -- true
	weft report locks --html - --thread=nobody >page.html

	visit page.html text:#summary text:.empty\ h2 key:3 text:.empty\ h2 key:4 text:.empty\ h2 \
		key:5 text:.empty\ h2 key:6 text:.empty\ h2 key:7 text:.empty\ h2

	assert_line --index 0 --partial 'only thread nobody'
	assert_equal "${lines[*]:1}" 'No contention No threads Lock wait: none The heap was not recorded No source No threads'
}

@test "--html refuses what it cannot do" {
	run -1 weft report -i "$OVERVIEW_TRACE" --html missing/page.html
	assert_output 'weft: cannot write missing/page.html: No such file or directory'
	run -1 weft report -i "$OVERVIEW_TRACE" --html /dev/full
	assert_output --partial 'No space left on device'
	run -2 weft report --html page.html --json
	assert_output --partial 'choose one of --html and --json'
	run -2 weft report --html --top=3
	assert_output --partial "--html takes a file name, not '--top=3'"
	run ! weft report -i absent --html page.html
	assert [ ! -e page.html ]
}
