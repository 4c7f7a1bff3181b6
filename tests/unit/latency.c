/* Checks a latency against the spans that were added, and the bound on the spans that stay open. */
#include "analysis/subjects/spans/open-spans.h"
#include "tests/unit/seeded.h"

#define ROUNDS 20
#define SPANS_MAX 30000
#define OPEN_MAX (1 << 17)

static int compare_descending(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first;
	uint64_t b = *(const uint64_t *)second;

	return (a < b) - (a > b);
}

/* Most lengths are short enough for the array, and the two halves are merged as processes' are. */
static void test_figures(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < ROUNDS; round++) {
		unsigned count = 1 + seeded_below(random, SPANS_MAX);
		g_autofree uint64_t *lengths = g_new(uint64_t, count);
		Latency whole = { 0 }, halves[2] = { 0 };
		uint64_t sum = 0;

		for (unsigned i = 0; i < count; i++) {
			lengths[i] = seeded_below(random, seeded_below(random, 50) ? 700 : 1000000);
			latency_add(&halves[i % 2],
				    &(Span){ .from_ns = (int64_t)(sum + i),
					     .to_ns = (int64_t)(sum + i + lengths[i]) });
			sum += lengths[i];
		}
		for (int half = 0; half < 2; half++) {
			latency_merge(&whole, &halves[half]);
			latency_clear(&halves[half]);
		}
		qsort(lengths, count, sizeof *lengths, compare_descending);
		g_assert_cmpuint(whole.lengths.count, ==, count);
		g_assert_cmpuint(whole.lengths.sum, ==, sum);
		g_assert_cmpuint(whole.lengths.max, ==, lengths[0]);
		g_assert_cmpuint(latency_median(&whole), >=, lengths[count / 2]);
		g_assert_cmpuint(100 * latency_median(&whole), <=, 101 * lengths[count / 2]);
		g_assert_cmpuint(whole.random.spans->len, ==, MIN(count, 64));
		g_assert_cmpuint(whole.slowest.spans->len, ==, MIN(count, 32));
		for_each_element(const Span *, span, whole.slowest.spans)
			g_assert_cmpuint(span_length(span), ==, lengths[span_index]);
		latency_clear(&whole);
	}
}

static void test_recursion(void)
{
	Latency latency = { 0 };

	latency_add(&latency, &(Span){ .from_ns = 10, .to_ns = 20 });
	for (int64_t depth = 100; depth > 0; depth--)
		latency_add(&latency, &(Span){ .from_ns = 1000 + depth, .to_ns = 9000 - depth });
	g_assert_cmpuint(latency.lengths.count, ==, 101);
	g_assert_cmpuint(latency.slowest.spans->len, ==, 2);
	g_assert_cmpint(g_array_index(latency.slowest.spans, Span, 0).from_ns, ==, 1001);
	latency_clear(&latency);
}

static void test_open_bound(void)
{
	SpanPairing pairing = { 0 };
	SpanKey key = { &pairing, .value = "" };
	OpenSpans *spans = open_spans_new();
	OpenSpan open;
	int64_t next = 3 * (int64_t)OPEN_MAX;

	for (int64_t i = 1; i <= next; i++) {
		open_spans_add(spans, &key, &(OpenSpan){ .span.from_ns = i });
		g_assert_cmpint(i - (int64_t)pairing.without_end, <=, OPEN_MAX);
	}
	g_assert_cmpint(pairing.first_without_end.from_ns, ==, 1);
	while (open_spans_take(spans, &key, 0, &open))
		g_assert_cmpint(open.span.from_ns, ==, next--);
	g_assert_cmpint(next, ==, pairing.without_end);
	open_spans_free(spans);
}

/* Threads that number their requests separately use the same ids. */
static void test_own_thread_first(void)
{
	SpanPairing pairing = { 0 };
	SpanKey key = { &pairing, .value = "7" };
	OpenSpans *spans = open_spans_new();
	OpenSpan open;

	for (int32_t tid = 1; tid <= 3; tid++)
		open_spans_add(spans, &key, &(OpenSpan){ .span.tid = tid });
	g_assert_true(open_spans_take(spans, &key, 2, &open) && open.span.tid == 2);
	g_assert_true(open_spans_take(spans, &key, 9, &open) && open.span.tid == 3);
	open_spans_free(spans);
	g_assert_cmpuint(pairing.without_end, ==, 1);
}

/* The array's counters are 16 bits wide. */
static void test_many_equal(void)
{
	const unsigned count = 200000, length = 7;
	Latency latency = { 0 };

	for (int64_t i = 0; i < count; i++)
		latency_add(&latency, &(Span){ .from_ns = 10 * i, .to_ns = 10 * i + length });
	latency_finish(&latency);
	g_assert_cmpuint(latency.lengths.count, ==, count);
	g_assert_cmpuint(latency.lengths.sum, ==, count * length);
	latency_clear(&latency);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/latency/figures", test_figures);
	g_test_add_func("/latency/recursion", test_recursion);
	g_test_add_func("/open-spans/bound", test_open_bound);
	g_test_add_func("/open-spans/own-thread-first", test_own_thread_first);
	g_test_add_func("/latency/many-equal", test_many_equal);
	return g_test_run();
}
