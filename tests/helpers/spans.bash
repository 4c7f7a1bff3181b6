# shellcheck shell=bash
# Helpers for the tests of spans.

load ../helpers/record

export SHOP=$PROGRAMS/spans/shop
export REQUEST=--span=request=shop:begin,shop:end

build_shop() {
	mkdir -p "$PROGRAMS/spans"
	build spans/shop -D_GNU_SOURCE -I"$TESTS/programs" "$TESTS/programs/spans/message.c" \
		-llttng-ust -llttng-ust-common "$@"
}

# record_shop [OPTION...] CASE
record_shop() {
	weft record --events='shop:*' "${@:1:$#-1}" -- "$SHOP" "${*: -1}"
}

SPAN_TERMS='
	def request: .spans.durations | named("request");
	def by_id(number): .slowest | map(select(.fields.id == number))[0];
	def allocated: [.hosts[].totals["alloc-bytes"]] | add;
'

# assert_spans [OPTION...] CONDITION: the condition holds for the JSON report with these options.
assert_spans() {
	[[ $(weft report --json "${@:1:$#-1}" | jq "$JQ_TERMS $SPAN_TERMS ${*: -1}") == true ]] ||
		fail "$(echo "not true: ${*: -1}" && weft report --all --top=5 "${@:1:$#-1}")"
}
