# shellcheck shell=bash
# Builds and runs the programs in tests/programs/harmless. Each checks itself, prints "ok" and
# exits 0, or exits 77 if the machine lacks what it needs. Its header may have these lines:
#
#   // build: FLAGS                  more flags for the executable
#   // library: NAME FLAGS           first build the same file as the shared library NAME
#   // allocates: SIZE x COUNT, ...  a whole trace holds at least these allocations

SOURCES=$TESTS/programs/harmless
ALL_HELPERS="pthread-wrapper libc-wrapper cyg-profile cyg-profile-fast"

# tests/run counts each of these lines as a skip.
teardown() {
	local skipped=$BATS_TEST_TMPDIR/all-skipped

	[[ ! -e $skipped ]] || sort -u "$skipped" | sed 's/.*/# skip & cannot run on this machine/' >&3
	leave_test
}

header() {
	sed -n "s|^// $2: ||p" "$SOURCES/$1".c*
}

# build_one VARIANT NAME: builds one program. A variant is gcc or clang, with or without
# "-instrumented".
build_one() (
	local source=("$SOURCES/$2".c*) compile=("${1%-*}") library flags

	[[ ! -x $PROGRAMS/$1/$2 ]] || return 0
	[[ ${source[0]} != *.cpp ]] || compile=("${compile[0]/gcc/g}++")
	[[ $1 != *-instrumented ]] || compile+=(-finstrument-functions)
	compile+=(-O1 -g -fno-builtin -pthread -I"$SOURCES/.." "${source[0]}")
	mkdir -p "$PROGRAMS/$1" && cd "$PROGRAMS/$1" || return
	while read -ra library; do
		mkdir -p "$(dirname "${library[0]}")"
		"${compile[@]}" -shared -fPIC -o "${library[@]}" || return
	done < <(header "$2" library)
	read -ra flags < <(header "$2" build) || true
	"${compile[@]}" -o "$2" "${flags[@]}"
)

# choose VARIANT NAME...: builds the programs, and makes them the ones that the next call runs.
choose() {
	NAMES=("${@:2}")
	CHOSEN=("${NAMES[@]/#/$PROGRAMS/$1/}")
	export -f build_one header
	printf '%s\n' "${NAMES[@]}" |
		SOURCES=$SOURCES xargs -n 1 -P "$(nproc)" bash -c 'build_one "$@"' - "$1"
}

# each_passes [COMMAND...]: runs each chosen program, through the command, and names any that fail.
# Those that skip are listed in ./skipped. weft record can run this function as its program, so that
# one recording covers them all.
each_passes() {
	local program output status failed=0

	: >skipped
	for program in "${CHOSEN[@]}"; do
		status=0
		output=$(timeout -s KILL 60 "$@" "$program" 2>&1 </dev/null) || status=$?
		if ((status == 77)); then
			echo "skipped ${program#"$PROGRAMS/"}: $output" >&2
			echo "${program##*/}" >>skipped
		elif [[ $status:$output != 0:ok ]]; then
			echo "${program#"$PROGRAMS/"} exited with $status: $output" >&2
			failed=1
		fi
	done
	return "$failed"
}

# Runs the programs that each_passes skipped again, untraced. One that skips only when it is traced
# has been harmed.
assert_skips_untraced() {
	local program status

	for program in "${CHOSEN[@]}"; do
		grep -qxF "${program##*/}" skipped || continue
		status=0
		timeout -s KILL 60 "$program" &>/dev/null </dev/null || status=$?
		((status == 77)) || fail "${program##*/} skips when traced, but exits with $status untraced" ||
			return
		echo "${program##*/}" >>"$BATS_TEST_TMPDIR/all-skipped"
	done
}

# bats has descriptors of its own, and some programs count on having only the first three.
with_three_descriptors() (
	local descriptor

	for descriptor in "/proc/$BASHPID/fd/"*; do
		descriptor=${descriptor##*/}
		((descriptor < 3)) || exec {descriptor}>&-
	done
	"$@"
)

# pass_recorded [FLAG...]: the chosen programs pass under weft record.
pass_recorded() {
	rm -rf weft.trace
	with_three_descriptors weft record "$@" -- \
		bash -c "$(declare -p CHOSEN PROGRAMS && declare -f each_passes); each_passes" &&
		with_three_descriptors assert_skips_untraced
}

# pass_preloaded [LD_PRELOAD]: the chosen programs pass with the drop-in, in a session that records
# everything to ./weft.trace. A second session writes only the large allocations to ./large, because
# reading millions of events takes long.
pass_preloaded() {
	local large=large-$$-$RANDOM status=0

	rm -rf weft.trace large
	lttng create "$large" --output="$PWD/large" >/dev/null
	lttng enable-event -u -s "$large" 'lttng_ust_libc:*' --filter 'size > 70000' >/dev/null
	lttng add-context -u -s "$large" -t procname >/dev/null
	lttng start "$large" >/dev/null
	start_session --all
	with_three_descriptors each_passes_preloaded "${1:-$(preloading "$ALL_HELPERS")}" || status=1
	SESSION=$large end_session
	end_session
	return "$status"
}

each_passes_preloaded() {
	eval "$(weft env)"
	each_passes env LD_PRELOAD="$1" && assert_skips_untraced
}

# assert_large_blocks [NAME:SIZE...]: checks the "allocates" lines of the programs that ran against
# ./large.txt, whose lines are "NAME SIZE COUNT". The sizes in the arguments are not checked.
assert_large_blocks() {
	local name size count found checked=0

	for name in "${NAMES[@]}"; do
		! grep -qx "$name" skipped || continue
		while read -r size _ count; do
			[[ " $* " != *" $name:$size "* ]] || continue
			# The kernel keeps 15 letters of a name.
			found=$(awk -v wanted="${name:0:15} $size" 'substr($1, 1, 15) " " $2 == wanted { sum += $3 }
				END { print sum + 0 }' large.txt)
			((found >= count)) ||
				fail "$name: $found of $count allocations of $size bytes" || return
			checked=$((checked + 1))
		done < <(header "$name" allocates | tr , '\n')
	done
	((checked > 0)) || fail 'none of the programs that ran has an "allocates" line'
}

# assert_allocations [NAME:SIZE...]: makes that check after pass_preloaded.
assert_allocations() {
	babeltrace2 large | sed -En 's/.*procname = "([^"]*)".* size = ([0-9]+),.*/\1 \2 1/p' >large.txt
	assert_large_blocks "$@"
}

# Makes that check after pass_recorded. It counts only stacks whose blocks all have one size.
assert_recorded_allocations() {
	# shellcheck disable=SC2016
	report '.heap.stacks[] | select(.smallest == .largest and .largest > 70000) as $row
		| [.stack[].module // "" | select(startswith(env.PROGRAMS))][-1] // "/" | split("/")[-1]
		| sub("^libearly.so$"; "alloc_early")
		| "\(.) \($row.largest) \($row.allocations)"' >large.txt
	assert_large_blocks
}

# assert_losses [CODES]: the report has no loss but these, which are separated by spaces.
assert_losses() {
	# shellcheck disable=SC2016
	assert_report --arg codes "$1" '[.notes[] | select(.loss).code] - ($codes | split(" ")) == []'
}
