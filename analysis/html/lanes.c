#include "analysis/html/lanes.h"

#define MERGED_CELLS 100000

/* With all time in one step, there is still room for each kind in each lane. */
#define MERGED_CELLS_MIN ((LANES_MAX + 1) * SPAN_KINDS)

/* JavaScript's numbers are exact up to here. Only a damaged trace is longer. */
#define LENGTH_MAX_NS (UINT64_C(1) << 52)

Lanes *lanes_new(int64_t began_ns, int64_t ended_ns, unsigned limit_shift)
{
	static const unsigned capacities[SPAN_CLASSES] = {
		[CLASS_LOCK_WAITS] = 30000, [CLASS_HOLDS] = 30000, [CLASS_OTHER_WAITS] = 10000,
		[CLASS_STATES] = 20000,     [CLASS_PATH] = 10000,
	};
	Lanes *lanes = g_new(Lanes, 1);

	*lanes = (Lanes){ .began_ns = began_ns,
			  .length_ns = LENGTH_MAX_NS,
			  .threads = g_ptr_array_new(),
			  .positions = g_hash_table_new(NULL, NULL),
			  .critical_stacks = g_hash_table_new(NULL, NULL) };
	lanes->length_ns = lanes_time(lanes, ended_ns);
	lanes->merged =
		time_grid_new(lanes->length_ns, MAX(MERGED_CELLS >> limit_shift, MERGED_CELLS_MIN));
	for (SpanClass i = 0; i < SPAN_CLASSES; i++) {
		lanes->classes[i].kept = g_array_new(false, false, sizeof(Span));
		lanes->classes[i].capacity = MAX(capacities[i] >> limit_shift, 1);
	}
	return lanes;
}

void lanes_free(Lanes *lanes)
{
	for (SpanClass i = 0; i < SPAN_CLASSES; i++)
		g_array_unref(lanes->classes[i].kept);
	time_grid_free(lanes->merged);
	g_hash_table_unref(lanes->critical_stacks);
	g_hash_table_unref(lanes->positions);
	g_ptr_array_unref(lanes->threads);
	g_free(lanes);
}

unsigned lanes_position(Lanes *lanes, const ThreadLife *thread)
{
	unsigned next = lanes->threads->len;
	void *known;

	if (g_hash_table_lookup_extended(lanes->positions, thread, NULL, &known))
		return GPOINTER_TO_UINT(known);
	if (next < LANES_MAX)
		g_hash_table_insert(lanes->positions, (void *)thread, GUINT_TO_POINTER(next));
	if (next <= LANES_MAX)
		g_ptr_array_add(lanes->threads, next < LANES_MAX ? (void *)thread : NULL);
	return MIN(next, LANES_MAX);
}

uint64_t lanes_time(const Lanes *lanes, int64_t epoch_ns)
{
	if (epoch_ns <= lanes->began_ns)
		return 0;
	return MIN((uint64_t)epoch_ns - (uint64_t)lanes->began_ns, lanes->length_ns);
}

static uint64_t length_of(const Span *span)
{
	return (uint64_t)span->slice.to_ns - (uint64_t)span->slice.from_ns;
}

static void heap_push(GArray *heap, const Span *span)
{
	unsigned at = heap->len;
	Span *spans = (Span *)g_array_set_size(heap, at + 1)->data;

	for (; at > 0 && length_of(&spans[(at - 1) / 2]) > length_of(span); at = (at - 1) / 2)
		spans[at] = spans[(at - 1) / 2];
	spans[at] = *span;
}

static void heap_replace_first(GArray *heap, const Span *span)
{
	Span *spans = (Span *)heap->data;
	unsigned at = 0;

	for (unsigned child = 1; child < heap->len; at = child, child = 2 * child + 1) {
		if (child + 1 < heap->len &&
		    length_of(&spans[child + 1]) < length_of(&spans[child]))
			child++;
		if (length_of(&spans[child]) >= length_of(span))
			break;
		spans[at] = spans[child];
	}
	spans[at] = *span;
}

static void merge(Lanes *lanes, const Span *span)
{
	unsigned lane = lanes_position(lanes, span->thread);
	uint64_t from = lanes_time(lanes, span->slice.from_ns);
	uint64_t to = lanes_time(lanes, span->slice.to_ns);
	uint64_t blocked = MIN(from + span->running_ns, to);
	uint64_t woken = to - MIN(span->runnable_ns, to - blocked);

	time_grid_add(lanes->merged, SPAN_RUNNING, lane, from, blocked);
	time_grid_add(lanes->merged, span->kind, lane, blocked, woken);
	time_grid_add(lanes->merged, SPAN_RUNNABLE, lane, woken, to);
}

static SpanClass class_of(const Span *span)
{
	if (span->kind == SPAN_HOLD)
		return CLASS_HOLDS;
	if (span->kind == SPAN_PATH)
		return CLASS_PATH;
	if (span->kind < SPAN_BLOCKED || span->kind > SPAN_IDLE)
		return CLASS_STATES;
	return wait_kind_has_holder(span->slice.kind) ? CLASS_LOCK_WAITS : CLASS_OTHER_WAITS;
}

void lanes_add(Lanes *lanes, const Span *span)
{
	SpanClass span_class = class_of(span);
	GArray *kept = lanes->classes[span_class].kept;

	if (kept->len < lanes->classes[span_class].capacity) {
		heap_push(kept, span);
		return;
	}

	const Span *shortest = &g_array_index(kept, Span, 0);

	lanes->classes[span_class].merged++;
	if (length_of(span) <= length_of(shortest)) {
		merge(lanes, span);
	} else {
		merge(lanes, shortest);
		heap_replace_first(kept, span);
	}
}
