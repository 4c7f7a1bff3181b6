#include "analysis/latency/latency.h"

#define SLOWEST_KEPT 32
#define RANDOM_KEPT 64

/* A latency gets its array of short counts once it has this many spans. */
#define SHORT_COUNTS_AFTER 512

typedef uint64_t Ranking(const Span *span);

static uint64_t span_random_rank(const Span *span)
{
	return latency_random_rank(span->to_ns);
}

static inline void sample_add(SpanSample *sample, Ranking *rank_of, unsigned limit,
			      const Span *span)
{
	uint64_t rank = rank_of(span);

	if (rank < sample->least_rank)
		return;
	if (!sample->spans)
		sample->spans = g_array_new(false, false, sizeof(Span));

	GArray *spans = sample->spans;
	unsigned position = spans->len;

	while (position && rank_of(&g_array_index(spans, Span, position - 1)) < rank)
		position--;
	g_array_insert_vals(spans, position, span, 1);
	if (spans->len < limit)
		return;
	g_array_set_size(spans, limit);
	sample->least_rank = rank_of(&g_array_index(spans, Span, limit - 1)) + 1;
}

/* Spans that moved between threads may overlap without being nested. */
static bool is_nested_in(const Span *inner, const Span *outer)
{
	return inner->tid == outer->tid && inner->host == outer->host &&
	       inner->first_tid == inner->tid && outer->first_tid == outer->tid && !inner->fields &&
	       inner->from_ns >= outer->from_ns && inner->to_ns <= outer->to_ns;
}

/* A recursive call is slow at every level, and only the outermost level is worth showing. */
static void add_to_slowest(SpanSample *slowest, const Span *span)
{
	if (span_length(span) < slowest->least_rank)
		return;
	for (unsigned i = slowest->spans ? slowest->spans->len : 0; i-- > 0;) {
		if (is_nested_in(&g_array_index(slowest->spans, Span, i), span))
			g_array_remove_index(slowest->spans, i);
	}
	sample_add(slowest, span_length, SLOWEST_KEPT, span);
}

/* None of the short ones is the longest, so the histogram's maximum is right already. */
static void move_short_count(Latency *latency, uint64_t ns)
{
	if (latency->short_counts[ns])
		histogram_count(&latency->lengths, ns, latency->short_counts[ns]);
	latency->lengths.sum += ns * latency->short_counts[ns];
	latency->short_counts[ns] = 0;
}

void latency_add(Latency *latency, const Span *span)
{
	uint64_t ns = span_length(span);

	if (latency_try_count(latency, span->to_ns, ns))
		return;
	if (latency->short_counts && ns < LATENCY_SHORT_NS &&
	    latency->short_counts[ns] == UINT16_MAX)
		move_short_count(latency, ns);
	histogram_add(&latency->lengths, ns);
	add_to_slowest(&latency->slowest, span);
	sample_add(&latency->random, span_random_rank, RANDOM_KEPT, span);
	if (latency->lengths.count == SHORT_COUNTS_AFTER && !latency->short_counts)
		latency->short_counts = g_new0(uint16_t, LATENCY_SHORT_NS);
}

void latency_finish(Latency *latency)
{
	for (uint64_t ns = 0; latency->short_counts && ns < LATENCY_SHORT_NS; ns++)
		move_short_count(latency, ns);
	g_clear_pointer(&latency->short_counts, g_free);
}

void latency_merge(Latency *latency, Latency *other)
{
	latency_finish(other);
	if (!other->lengths.count)
		return;
	histogram_merge(&latency->lengths, &other->lengths);
	for_each_element(const Span *, span, other->slowest.spans)
		add_to_slowest(&latency->slowest, span);
	for_each_element(const Span *, span, other->random.spans)
		sample_add(&latency->random, span_random_rank, RANDOM_KEPT, span);
}

void latency_rename(Latency *latency, const char *name)
{
	latency->name = name;
	for_each_element(Span *, span, latency->slowest.spans)
		span->name = name;
	for_each_element(Span *, span, latency->random.spans)
		span->name = name;
}

void latency_clear(Latency *latency)
{
	histogram_clear(&latency->lengths);
	g_clear_pointer(&latency->short_counts, g_free);
	g_clear_pointer(&latency->slowest.spans, g_array_unref);
	g_clear_pointer(&latency->random.spans, g_array_unref);
}
