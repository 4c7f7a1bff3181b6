#!/usr/bin/env bats
# The HTML report's timeline explains each wait, and narrows the other views. It copes with much data.

load ../helpers/base
load ../browser/page

setup_file() {
	start_daemon
	build page -fno-builtin
	cd "$BATS_FILE_TMPDIR" || return
	weft record -- "$PROGRAMS/page" relay oversleep
	weft report --html page.html
	weft report --json >report.json
	export PAGE=$PWD/page.html TRACE=$PWD/weft.trace REPORT=$PWD/report.json
}

# position_of FILE LOCK: the number by which the page's address names a lock.
position_of() {
	data_of "$1" ".locks | map(.name) | index(\"$2\")"
}

# colours_of ROW: a step that prints the theme's colours that a lane has, from the given list.
colours_of() {
	echo "print:{
		const canvas = document.querySelector('canvas'), style = getComputedStyle(canvas);
		const lane = new OffscreenCanvas(canvas.width - 150, 35).getContext('2d'), seen = new Set();

		lane.drawImage(canvas, -150, -24 - 36 * $1);

		const { data } = lane.getImageData(0, 0, lane.canvas.width, 35);

		for (let i = 0; i < data.length; i += 4)
			seen.add('#' + ((1 << 24) + (data[i] << 16) + (data[i + 1] << 8) + data[i + 2]).toString(16).slice(1));
		['wait', 'threads', 'sleep', 'hold'].filter((name) => seen.has(style.getPropertyValue('--' + name))).join() || 'none';
	}"
}

@test "a lock's headline has the share of the holding function, and names a long wake-up" {
	local share wake_up

	share=$(jq '.locks[] | select(.name == "baton") | .wait_ns as $all
		| [.holders[] | select(.stack[0].function == "run_leg").blame_ns]
		| if length == 2 then 100 * add / $all | round else error end' "$REPORT")
	wake_up=$(jq '.locks[] | select(.name == "alarm_clock")
		| 100 * (.holders[] | select(.kind == "wake-up").blame_ns) / .wait_ns | round' "$REPORT")

	visit "$PAGE#locks/$(position_of "$PAGE" baton)" text:.headline text:.activity \
		"open:$PAGE#locks/$(position_of "$PAGE" alarm_clock)" text:.headline

	assert_line --index 0 --regexp " $share% while run_leg held it"
	assert_line --regexp '% blocked: sleep in sleep_ms '
	assert_regex "${lines[-1]}" ": $wake_up% in \[wake-up\], [0-9]+% while oversleep held it"
}

@test "a wait names every holder with its share and what it did, and a short hold its waiters" {
	local sum='print:Math.round([...document.querySelectorAll("#stretch .share")].reduce((sum, share) => sum + (parseFloat(share.innerText) || 0), 0) / 5) * 5'
	local thread='\(thread [0-9]+\)'

	visit "$PAGE#timeline/$(position_of "$PAGE" baton)" 'text:#stretch h2' "$sum" 'text:#stretch .holder' \
		"open:$PAGE#timeline?threads=1" key:h 'text:#stretch h2' 'text:#stretch .effect .role p'

	assert_line --index 0 --regexp "^anchor $thread waited .* for baton at "
	assert_line --index 1 100
	assert_line --regexp "^[0-9.]+% Held by first $thread · .* relay page.c"
	assert_line --regexp "^[0-9.]+% Held by second $thread · .* run_leg page.c.* Meanwhile .*% sleep in "
	assert_line --regexp "^[0-9.]+% Held by third $thread · .* run_leg page.c.* Meanwhile .*% sleep in "
	refute_output --partial 'waiting for baton'
	# The first thread's hold is the shortest part of the anchor's wait, and had three waiters.
	assert_line --regexp "^first $thread held baton for "
	assert_equal "$(tail -3 <<<"$output" | cut -d' ' -f3 | sort | xargs)" 'anchor second third'
}

@test "lanes are coloured by state, and the critical path can be highlighted" {
	# No stretch is chosen, because that would tint its time.
	visit "$PAGE#timeline?stretch=none" "$(colours_of 0)" "$(colours_of 2)" "$(colours_of 3)" \
		key:p "$(colours_of 2)" "$(colours_of 3)" 'text:[aria-pressed=true]'

	assert_line --index 0 --regexp 'threads,.*hold$'
	assert_line --index 1 wait,sleep,hold
	assert_line --index 2 wait
	# The path runs through the third thread while it holds the lock, and never through a waiter.
	assert_line --index 3 sleep,hold
	assert_line --index 4 none
	assert_line --index 5 --regexp '^Critical path of '
}

@test "selected time and threads narrow the figures as --from, --to and --thread do" {
	local window range from to part

	# With only the anchor's wait in sight, the drag selects a part of it, whenever it began.
	window=$(weft report locks -i "$TRACE" --json --lock=baton --thread=anchor |
		jq -r '.locks[0].worst_waits[0] | "\(.start_ns)-\(.start_ns + .wait_ns)"')
	visit "$PAGE#timeline?window=$window" drag:canvas@350,10,850,10 \
		'print:location.hash.match(/range=([^&]*)/)[1]' \
		key:4 click:#choose-lock-wait 'text:#node b' key:2 'text:tbody tr' \
		key:3 click:canvas@40,150 text:.notice\ p key:4 'text:#node b' 'text:td:first-child code' \
		key:7 'text:tbody td:first-child' key:4 click:#choose-alloc-bytes text:.notice\ p \
		key:c text:.notice click:#choose-lock-wait 'text:#node b'

	range=${lines[0]} from=${range%-*}ns to=${range#*-}ns
	part=$(weft report -i "$TRACE" --json --from="$from" --to="$to")
	assert_line --index 1 "$(shown "$(jq '[.locks[].wait_ns] | add' <<<"$part")") · 100%"
	assert_line "baton mutex $(shown "$(jq '.locks[] | select(.name == "baton").wait_ns' <<<"$part")")"
	assert_line --regexp '^Narrowed to .* to .*, in anchor \(thread [0-9]+\)\.$'
	part=$(weft report -i "$TRACE" --json --from="$from" --to="$to" --thread=anchor)
	assert_line "$(shown "$(jq '.locks[0].wait_ns' <<<"$part")") · 100%"
	assert_equal "$(grep -x '[a-z_]*' <<<"$output" | xargs)" 'take_briefly anchor anchor'
	assert_line --regexp "^These figures are for the whole trace\. .* --from=$from --to=$to --thread=[0-9]+$"
	assert_equal "${lines[-1]}" "$(shown "$(jq '[.locks[].wait_ns] | add' "$REPORT")") · 100%"
}

@test "the page's command for a selection reads the same trace, with the same options" {
	ln -s "$TRACE" 'my trace'
	weft report -i 'my trace' --executable=page --thread=anchor --from=1ns --html anchor.html
	visit 'anchor.html#heap?range=1000-2000' 'text:.notice code' \
		'open:anchor.html#heap?threads=0' 'text:.notice code'

	local command="weft report --html=part.html -i 'my trace' --executable=page"

	assert_line --index 0 "$command --thread=anchor --from=1000ns --to=2000ns"
	assert_line --index 1 --regexp "^$command --from=1ns --thread=[0-9]+$"
}

@test "under a function, the page says which views are not narrowed to it" {
	local notice='These figures are for the whole program, not only for anchor. The flame graphs are narrowed to it.'

	weft report -i "$TRACE" --under=anchor --html anchor.html
	visit anchor.html 'print:document.querySelectorAll("#view a[href=\"#memory\"]").length' \
		key:2 text:#narrowing key:4 text:#narrowing key:5 text:#narrowing key:8 text:#narrowing

	assert_output "0"$'\n'"$notice"$'\n\n'"$notice"$'\n'"$notice"
}

@test "the threads' view has each pool's split, as the JSON does" {
	local wall

	wall=$(jq '.thread_time.pools[] | select(.name == "anchor").wall_ns' "$REPORT")
	visit "$PAGE#threads" 'text:tbody tr' "open:$PAGE#threads?pool=$(data_of "$PAGE" '.pools | map(.name) | index("anchor")')" \
		'text:#pool .holder'

	assert_line --regexp "^anchor $(shown "$wall") "
	assert_line --regexp '% mutex baton · .* 1 wait take_briefly .* Mostly held by run_leg '
}

@test "1,000 threads in two processes: the holder's lane is brought into view, and the rest is merged" {
	weft record -- "$PROGRAMS/page" crowd child
	weft report --html page.html

	# The waiter's lane is hundreds below the holder's, which is the first.
	visit "page.html#timeline/$(position_of page.html zebra)" 'text:#stretch h2' \
		'print:document.querySelector(".lanes").scrollTop > 10000' click:canvas@660,52 'text:#stretch h2' \
		text:.merged text:#summary key:7 'text:tbody td:first-child'

	assert_line --index 0 --regexp '^visitor .* for zebra '
	assert_line --index 1 true
	assert_line --index 2 --regexp '^keeper .* held zebra '
	assert_line --regexp '^The timeline has the 10,000 longest other waits. The other [0-9,]{5},'
	assert_line "The threads after the first 1,000 share the timeline's last lane."
	assert_line --partial '2 processes'
	assert_line --regexp '^crowd × 1,020 · [0-9]+$'
}

@test "500 locks, 500 functions and a file of 20,000 lines stay searchable, and the page short" {
	{
		echo '#include "script.h"'
		echo 'void *volatile kept;'
		for ((i = 1; i <= 500; i++)); do
			echo "pthread_mutex_t lock_$i;"
			echo "void use_$i(void) { kept = malloc(1000 + $i); pthread_mutex_lock(&lock_$i);"
			echo "pthread_t waiter = keep_waiting(&lock_$i, 0); pthread_mutex_unlock(&lock_$i); join(waiter); }"
			printf '\n%.0s' {1..37}
		done
		echo "void dispatch(void) { $(printf 'use_%d(); ' {1..500}) }"
		echo 'int main(void) { kept = malloc(10); dispatch(); }'
	} >many.c
	gcc -g -pthread -I"$TESTS/programs" many.c -o many
	weft record --heap=exact -- ./many
	weft report --html page.html

	visit page.html#locks 'print:document.documentElement.scrollHeight < 2000' text:tfoot \
		key:/ type:lock_499 'click:tbody tr' 'text:#lock h2' \
		open:page.html#flame/alloc-bytes click:#sort-With-callees 'text:tbody tr:nth-child(-n + 2) code' \
		key:/ type:use_1 'print:document.querySelectorAll("tbody tr").length' text:tfoot \
		key:Enter key:6 'text:.listing .chosen .text'

	assert_equal "${lines[*]:0:7}" 'true 400 more lock_499 main dispatch 100 11 more'
	assert_line --index 7 --partial 'void use_500(void)'
}

@test "an old trace, and one that has lost events, have every view" {
	local steps=() stream view

	cp -r "$TRACE" cut
	stream=$(find cut -type f -name 'weft*_*' -not -name '*.idx' -printf '%s %p\n' | sort -n | tail -1)
	truncate -s $((${stream%% *} / 2 + 100)) "${stream#* }"
	weft report -i cut --html cut.html
	weft report -i "$TESTS/traces/format-1" --html old.html
	for view in 2 3 4 5 6 7; do
		steps+=("key:$view" 'print:document.querySelector("main").innerText.length > 20')
	done

	visit old.html 'text:.alarm h2' "${steps[@]}" key:3 'text:#stretch h2' 'text:.legend' \
		open:cut.html text:#summary 'text:#view > :first-child h2' "${steps[@]}"

	assert_line --index 0 --regexp '^Deadlock.*: a cycle of 2 threads$'
	assert_equal "$(grep -cx true <<<"$output")" 12
	assert_line --regexp ' waited .* for '
	assert_line --regexp 'for a lock .*unexplained'
	assert_line --regexp 'incomplete$'
	assert_line 'What the trace lacks'
}
