#!/usr/bin/env bats
# The HTML report keeps the reader's place, and its keys, searches and flame graphs work.

load ../helpers/base
load ../browser/page

setup_file() {
	start_daemon
	build page -fno-builtin
	cd "$BATS_FILE_TMPDIR" || return
	weft record --heap=exact -- "$PROGRAMS/page" well overview relay
	weft report --html page.html
	export PAGE=$PWD/page.html TRACE=$PWD/weft.trace
}

@test "Back, a reload and a copied address show the same flame graph, in the same place" {
	local view='print:[
		document.querySelector(".chooser [aria-current]").innerText,
		document.querySelector("input").value,
		document.querySelectorAll(".flame .caller").length,
		document.querySelector(".flame .chosen").innerText,
		document.querySelector("th[aria-sort]").innerText,
		getComputedStyle(document.documentElement).colorScheme,
		scrollY,
	].join()'

	visit "$PAGE#flame" size:1000x400 click:#choose-alloc-bytes key:t key:/ type:e key:Escape \
		'key:ArrowDown ArrowDown ArrowDown Enter' click:#sort-With-callees \
		'print:scrollTo(0, 123) ?? "scrolled"' 'until:location.hash.includes("scroll=123")' \
		"$view" key:5 back: "$view" reload: "$view" open: "$view"

	assert_line --index 1 'Bytes allocated,e,3,overview,With callees,dark,123'
	assert_equal "$(printf '%s\n' "${lines[@]:1}" | uniq -c | awk '{ print $1 }')" 4
}

@test "the same holds for a chosen lock, and for a chosen wait with its zoom and selection" {
	local locks='text:#lock h2, th[aria-sort], tbody td:first-child'
	local picture='print:[...document.querySelector("canvas").toDataURL()].reduce((sum, letter) => (sum * 31 + letter.charCodeAt()) % 1e9, 0)'
	local wait='text:#stretch h2, .notice p'

	visit "$PAGE#locks" key:/ type:ra key:Enter 'click:tbody tr' click:#lock-sort-Lock "$locks" \
		key:3 'key:n n w m p' "$wait" "$picture" \
		open: "$wait" "$picture" key:2 back: "$wait" "$picture" key:2 "$locks"

	assert_equal "${lines[*]:0:3}" 'Lock zebra zebra'
	assert_line --index 3 --regexp '^Narrowed to .* to '
	assert_equal "${lines[*]:6:3}" "${lines[*]:3:3}"
	assert_equal "${lines[*]:9:3}" "${lines[*]:3:3}"
	assert_equal "${lines[*]:12}" "${lines[*]:0:3}"
}

@test "a search stays when the metric changes, and says when there is no match" {
	local field='print:document.querySelector("input").value'

	visit "$PAGE#flame/alloc-bytes/make_peak" text:#found click:#choose-peak-bytes "$field" text:#found \
		click:#choose-lock-wait "$field" text:#found text:tfoot

	assert_line --index 0 --regexp '^8.0 MiB · '
	assert_line --index 2 --regexp '^8.0 MiB · '
	assert_equal "${lines[1]} ${lines[*]:3}" 'make_peak make_peak no match no match'
}

@test "keys work after a click on anything, and b goes back over the steps of h and n" {
	local title='text:#stretch h2' stretch='new URLSearchParams(location.hash.split("?")[1]).get("stretch")'

	visit "$PAGE#timeline" click:h1 key:n "$title" "until:(window.first = $stretch)" \
		'click:.tools button:nth-child(3)' key:h "$title" "until:(window.second = $stretch)" \
		'click:#stretch h2@5,5' key:n "$title" \
		key:b "until:$stretch == second" "$title" key:b "until:$stretch == first" "$title" \
		key:2 click:#theme key:End 'text:#lock h2' 'key:?' 'text:#help[open] h2' \
		key:Escape key:4 click:#choose-alloc-bytes 'key:ArrowDown Enter' 'text:.flame .caller'

	assert_line --index 0 --regexp ' waited .* for (baton|zebra|aardvark) '
	assert_line --index 1 --regexp ' held (baton|zebra|aardvark) for '
	assert_line --index 2 --regexp ' waited '
	assert_equal "${lines[3]}" "${lines[1]}"
	assert_equal "${lines[4]}" "${lines[0]}"
	assert_equal "${lines[*]:5}" "$(data_of "$PAGE" '.locks[-1].name') Keys all"
}

@test "a box stays in view when a deep flame graph is zoomed, whichever way up it is" {
	local deepest='click:.flame div:last-child' place
	place='print:document.querySelector(".flame .chosen").offsetTop > document.querySelector(".flame div").offsetTop'

	visit "$PAGE#flame/alloc-bytes" size:1000x400 "$deepest" text:.chosen "$BOX_IN_VIEW" "$place" \
		key:u "$BOX_IN_VIEW" "$place" key:Escape "$BOX_IN_VIEW" "$deepest" "$BOX_IN_VIEW"

	assert_equal "${lines[*]}" 'leak true true true false true true'
}

@test "an inverted flame graph starts at the functions with a cost, and leads to their callers" {
	visit "$PAGE#flame/alloc-bytes" key:i key:ArrowDown text:#node key:ArrowRight text:#node \
		key:ArrowDown text:#node key:ArrowRight text:#node

	assert_line --index 0 --regexp '^8.0 MiB · [0-9]+% make_peak '
	assert_line --index 1 --regexp '^6.0 MiB · [0-9]+% leak '
	assert_line --regexp '^3.0 MiB · [0-9]+% descend '
	assert_line --regexp '^3.0 MiB · [0-9]+% overview '
}

@test "Flame graphs and Source open on the metric that matters most" {
	local metric title

	weft record -- "$PROGRAMS/page" oversleep
	weft report --html page.html
	metric=$(data_of page.html '.findings[0].metric')
	title=$(data_of page.html ".metrics[] | select(.name == \"$metric\").title")

	visit page.html#flame 'text:.chooser [aria-current]' key:6 'text:.chooser [aria-current]'

	# The program only waits, so no metric of the heap or the CPU may come first.
	assert_regex "$metric" '^(blocked|runnable|critical)-time$|^lock-blame$'
	assert_equal "${lines[*]}" "$title $title"
}

@test "long names, rough times and weft's own frames are explained" {
	local name

	name=$(printf 'the_function_%.0s' {1..32})
	# The functions take from less time than their hooks to more.
	for ((i = 1; i <= 60; i++)); do
		echo "static void tiny_$i(void) { for (volatile int i = 0; i < $i; i++); }"
	done >tiny.c
	echo "int main(void) { for (int i = 0; i < 200; i++) { $(printf 'tiny_%d(); ' {1..60}) } }" >>tiny.c
	gcc -O2 -g -finstrument-functions tiny.c -o tiny
	weft record -o calls --calls=profile -- ./tiny
	weft report -i calls --html calls.html
	build long-names
	weft record --heap=exact -- "$PROGRAMS/long-names"
	weft report --html names.html
	# Whether a sample falls in weft is a matter of chance, so a function is given that name.
	sed 's/"make_peak"/"[weft]"/' "$PAGE" >weft.html

	visit names.html#flame/alloc-count/the_function_ size:500x600 \
		'print:document.querySelector(".flame .found").title' \
		'print:document.querySelector("td code").title' \
		'open:weft.html#flame/alloc-bytes/weft' key:n text:#node \
		'print:document.querySelector("td code").title' \
		open:calls.html#flame/call-time/tiny 'text:tbody tr' text:.merged

	assert_line --index 0 --partial "$name"
	assert_line --index 1 --partial "$name"
	assert_line --index 2 --partial '[weft] time that weft itself took'
	assert_line --index 3 --partial '[weft]: time that weft itself took'
	assert_line --regexp '^tiny_[0-9]+ tiny.c:[0-9]+ ~[0-9]'
	assert_equal "$(awk '$3 ~ /^~/ { print $1 }' <<<"$output" | sort)" \
		"$(weft report calls -i calls --flat --top=99 | awk '$2 ~ /^tiny_/ && $5 ~ /^~[1-9]/ { print $2 }' | sort)"
	assert_line --partial 'with ~ is rough'
}

@test "every view fits a phone" {
	local steps=() view

	weft diff --html diff.html "$TRACE" "$TRACE"
	for view in 1 2 3 4 5 6 7 8; do
		steps+=("key:$view" "$FITS")
	done

	visit "$PAGE#findings?range=1000-90000000" size:360x700 "${steps[@]}" \
		open:diff.html "$FITS" key:2 "$FITS"

	assert_equal "${lines[*]}" 'true true true true true true true true true true'
}

@test "weft diff --html shows what got worse in red, and what got better in blue" {
	local colours='print:["make_peak", "descend", "main"].map((name) => {
		const box = [...document.querySelectorAll(".flame div")].find(({ title }) => title == name);
		const [red, , blue] = getComputedStyle(box).backgroundColor.match(/[\d.]+/g).map(Number);

		return red > blue + 0.1 ? "red" : blue > red + 0.1 ? "blue" : "grey";
	}).join()'

	weft record -o before --heap=exact -- "$PROGRAMS/page" well well
	weft diff --save=before.json before
	weft diff --html page.html before.json "$TRACE" --metric=alloc-bytes

	visit page.html text:.headline 'text:table[aria-label=Function] tbody tr' key:2 "$colours" \
		key:/ type:descend key:Enter text:#node click:#choose-before 'text:.flame [title=make_peak]' \
		key:i key:Escape key:ArrowDown text:#node

	assert_line --index 0 'worse: alloc-bytes'
	assert_line --index 1 'make_peak 0 bytes 8.0 MiB +8.0 MiB new worse'
	assert_line red,blue,red
	assert_line '6.0 MiB → 3.0 MiB · -50.0% · better descend'
	assert_equal "${lines[-1]}" '6.0 MiB → 6.0 MiB · same leak'
	refute_line make_peak

	run -2 weft diff --html page.html --json before before
	assert_output --partial 'choose one of --json, --folded, --html and --save'
	run -2 weft diff --html --top=3
	assert_output --partial "--html takes a file name, not '--top=3'"
}
