#!/usr/bin/env bats
# Whatever a folder holds, every command that reads traces gives an answer or a clear message.

load ../helpers/base

STORED=ust/uid/4242/64-bit

setup() {
	enter_test
	cp -r "$TESTS/traces/format-1" weft.trace
}

# Each command ends by itself, and any that fails says why in a line that matches.
assert_every_command_says() {
	local command

	for command in report "report --json" "report --html=page.html" "export --format=folded" \
		"export --format=pprof -o profile" "export --format=perfetto -o timeline" "replay --no-calls" \
		"annotate $TESTS/programs/hold-lock.c"; do
		# shellcheck disable=SC2086 # Its words are to be split.
		run -1 --separate-stderr weft $command
		assert_regex "${stderr_lines[-1]:?}" "^weft: .*$1"
	done
	run -1 weft diff "$TESTS/traces/format-1" weft.trace
	assert_line --regexp "^weft: .*$1"
	run -2 weft check --no-deadlock
	assert_line --regexp "^weft: .*$1"
}

# declare_trace FOLDER TRACER [DECLARATION...]: writes a trace of CTF's simplest kind, with 64 zero
# bytes.
declare_trace() {
	rm -rf "$1" && mkdir -p "$1"
	cat >"$1/metadata" <<-EOF
		/* CTF 1.8 */
		typealias integer { size = 64; align = 8; signed = false; } := word;
		trace { major = 1; minor = 8; byte_order = le; };
		env { tracer_name = "$2"; };
		clock { name = own; freq = 1000000000; };
		typealias integer { size = 64; align = 8; signed = false; map = clock.own.value; } := tick;
		${*:3}
	EOF
	head -c 64 /dev/zero >"$1/stream"
}

# babeltrace 2.1 aborts on a stream whose events have times if its packets have none.
TIMED='stream {
	packet.context := struct { tick timestamp_begin; tick timestamp_end; };
	event.header := struct { tick timestamp; };
};'

# overwrite FILE OFFSET BYTES: the bytes are given as printf's escapes.
overwrite() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

assert_figures_unchanged() {
	assert_equal "$(report -S "$(<"$TESTS/traces/figures.jq")")" "$(cat "$TESTS/traces/format-1.json")"
}

# Succeeds if the file is a whole number of Perfetto's packets, and has at least one.
is_timeline() {
	[[ -s $1 ]] && perl -0777 -ne 'while (length) {
		s/^\x0a([\x80-\xff]*[\x00-\x7f])// or exit 1;
		my $size = 0;
		$size = $size << 7 | $_ & 127 for reverse unpack "C*", $1;
		$size <= length or exit 1;
		substr($_, 0, $size) = "";
	}' "$1"
}

# has_answered COMMAND: succeeds if what it printed, in ./out and ./messages, is an answer of its
# kind.
has_answered() {
	! grep -qv '^weft: ' messages || return
	case $1 in
	report) head -n 1 out | grep -qaE ' [0-9]+ process(es)? .* (nothing lost|incomplete)' ;;
	*json) jq -e '(.processes | length) > 0 and (.locks | type) == "array"' out >/dev/null ;;
	export*) is_timeline timeline ;;
	replay*) head -n 1 out | grep -qaE '^ +time +duration +thread ' || grep -q 'nothing in the trace matches' messages ;;
	esac
}

@test "a folder without a trace is named" {
	rm -r weft.trace/*

	assert_every_command_says "holds no trace"
}

@test "a trace without events is explained" {
	rm weft.trace/$STORED/weft_*

	assert_every_command_says 'has neither weft:\* nor classic events'
}

@test "metadata that is empty, cut short or something else is named" {
	truncate -s 3000 weft.trace/$STORED/metadata
	# babeltrace 2.1 finds the fault at an earlier step than 2.0.
	assert_every_command_says "64-bit(: its metadata or a packet's header is damaged|/metadata is empty, cut short)"

	for content in "" nonsense; do
		printf %s "$content" >weft.trace/$STORED/metadata
		run -1 weft report
		assert_output --partial "64-bit/metadata is empty, cut short or not CTF"
	done
}

@test "metadata beyond the limit is refused unread" {
	truncate -s 33M weft.trace/$STORED/metadata

	assert_every_command_says "larger than 32 MiB"
}

@test "a newer format is refused by every command" {
	perl -0777 -pi -e 's/_format;/_unused;/; s/_number;/_format;/' weft.trace/$STORED/metadata

	assert_every_command_says "use a newer weft"
}

@test "one trace with bad metadata does not take the others with it" {
	mkdir weft.trace/other && touch weft.trace/other/metadata

	assert_report '(.locks | length) > 0 and
		any(.notes[]; .code == "trace-damaged" and (.message | contains("other/metadata")))'
}

@test "a stray file among the streams does not hide them" {
	echo "remember the milk" >weft.trace/$STORED/notes.txt

	assert_report '(.locks | length) > 0 and any(.notes[]; .code == "trace-damaged")'
}

@test "an array of a billion elements is given up on" {
	declare_trace weft.trace lttng-ust "$TIMED" \
		'event { name = "weft:loss"; fields := struct { word words[1000000000]; }; };'

	run -1 weft report

	assert_output --regexp "libbabeltrace2 took more (memory|time)"
}

@test "a stream of endless empty events is given up on" {
	declare_trace weft.trace lttng-ust \
		'stream { packet.context := struct { tick timestamp_begin; }; };' \
		'event { name = "weft:loss"; fields := struct { }; };'

	run -1 weft report

	# babeltrace 2.1 refuses the first of them itself.
	assert_output --regexp "over a million events at one instant|Invalid empty event record"
}

@test "the events before one that crashes libbabeltrace2 still count" {
	# Overwrites the length of the last stack's addresses with one that the library takes for
	# negative.
	offset=$(perl -0777 -ne 'print $-[1] if /.*\x00([\x02-\x10]\0\0\0).{5}[\x55\x56\x7f]\0\0/s' \
		weft.trace/$STORED/weft_1)
	overwrite weft.trace/$STORED/weft_1 "${offset:?}" '\xf0\xff\xff\xff'

	assert_report '(.locks | length) > 0 and
		any(.notes[]; .code == "trace-damaged" and (.message | contains("libbabeltrace2")))'
	run -0 weft export --format=perfetto -o timeline
	assert_output --partial "the trace is damaged"
	run -2 weft check --max lock-wait=100s
}

@test "bytes changed at random never crash or hang a command" {
	local commands=(report "report --json" "export --format=perfetto -o timeline" "replay --no-calls")
	local files=(metadata weft_0 weft_1 index/weft_0.idx) answered=()

	RANDOM=1
	for round in {0..31}; do
		file=$STORED/${files[round % 4]}
		size=$(stat -c %s "weft.trace/$file")
		for _ in 1 2 3; do
			printf -v byte '\\x%02x' $((RANDOM % 256))
			overwrite "weft.trace/$file" $(((RANDOM << 15 | RANDOM) % size)) "$byte"
		done

		command=${commands[round / 4 % 4]} status=0
		rm -f timeline
		# shellcheck disable=SC2086 # Its words are to be split.
		timeout -s KILL 60 weft $command >out 2>messages || status=$?

		if ((status == 0)); then
			has_answered "$command" || fail "round $round: $(head out messages)"
			answered[round / 4 % 4]=1
		else
			[[ $status:$(tail -n 1 messages) == "1:weft: "* ]] || fail "round $round: $status: $(<messages)"
		fi
		cp "$TESTS/traces/format-1/$file" "weft.trace/$file"
	done
	assert_equal "${#answered[@]}" "${#commands[@]}"
}

@test "the kernel's trace, and another tracer's, are passed over" {
	declare_trace weft.trace/kernel lttng-modules "$TIMED" \
		'event { name = "sched_switch"; fields := struct { word next_tid; }; };'
	declare_trace weft.trace/board barectf 'stream { };' \
		'event { name = "weft:loss"; fields := struct { word count; }; };'
	assert_equal "$(babeltrace2 weft.trace/kernel | grep -c sched_switch)" 3

	assert_figures_unchanged

	rm -r weft.trace/ust
	assert_every_command_says "only the kernel's or other tracers' events"
}

@test "another application's events, and what its channel drops, change nothing" {
	rm -r weft.trace
	build hold-lock
	build other-application -llttng-ust
	create_session 'weft:*'
	lttng enable-channel -u -s "$SESSION" --subbuf-size=4k --num-subbuf=2 tiny
	lttng enable-event -u -s "$SESSION" -c tiny 'lttng_ust_tracef:*'
	lttng enable-event -u -s "$SESSION" -c main 'lttng_ust_tracef:*'
	lttng start "$SESSION"
	"$PROGRAMS/other-application"
	(with_dropin pthread-wrapper "$PROGRAMS/hold-lock")
	end_session
	babeltrace2 weft.trace >events 2>warnings
	grep -q lttng_ust_tracef events
	grep -q discarded warnings

	assert_report '.complete and (.processes | length) == 1 and .locks[0].name == "the_lock"'
}

@test "a trace that babeltrace2 has rewritten reads as the original does" {
	mv weft.trace original
	babeltrace2 original --output-format=ctf --output=weft.trace

	assert_figures_unchanged
}
