#include "analysis/html/lanes.h"

unsigned lanes_capacity(SpanKind kind)
{
	static const unsigned capacities[] = {
		[SPAN_WAIT] = 30000, [SPAN_HOLD] = 30000, [SPAN_IDLE] = 10000
	};

	return capacities[kind];
}

static unsigned hash_lane(const void *pointer)
{
	const Lane *lane = pointer;

	return g_direct_hash(lane->process) + (unsigned)lane->thread.tid;
}

static gboolean lanes_are_equal(const void *first, const void *second)
{
	const Lane *a = first;
	const Lane *b = second;

	return a->process == b->process && a->thread.tid == b->thread.tid;
}

static void free_lane(void *pointer)
{
	Lane *lane = pointer;

	for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
		g_free(lane->merged[kind].bins);
	g_free(lane);
}

static Lane *add_lane(Lanes *lanes, const Lane *model)
{
	Lane *lane = g_memdup2(model, sizeof *model);

	lane->position = lanes->lanes->len;
	g_ptr_array_add(lanes->lanes, lane);
	return lane;
}

static Lane *lane_of(Lanes *lanes, const TimelineEvent *event)
{
	Lane wanted = { .process = event->process, .thread = event->thread };
	Lane *lane = g_hash_table_lookup(lanes->by_thread, &wanted);

	if (!lane && lanes->lanes->len >= LANES_MAX) {
		if (!lanes->shared)
			lanes->shared = add_lane(lanes, &(Lane){ 0 });
		return lanes->shared;
	}
	if (!lane) {
		lane = add_lane(lanes, &wanted);
		g_hash_table_add(lanes->by_thread, lane);
	}
	if (event->thread.name[0])
		lane->thread = event->thread;
	return lane;
}

/* The bins form a ring, because a span may arrive that is earlier than all before it. */
uint64_t lanes_bin(const Lanes *lanes, const MergedSpans *merged, unsigned bin)
{
	return merged->bins[((lanes->first_ns >> lanes->bin_shift) + bin) % LANE_BINS];
}

static void widen_bins(const Lanes *lanes, MergedSpans *merged, unsigned shift)
{
	uint64_t first = lanes->first_ns >> lanes->bin_shift;
	uint64_t *bins = g_new0(uint64_t, LANE_BINS);

	for (unsigned i = 0; i < LANE_BINS; i++)
		bins[((first + i) >> (shift - lanes->bin_shift)) % LANE_BINS] +=
			lanes_bin(lanes, merged, i);
	g_free(merged->bins);
	merged->bins = bins;
}

/* Widens the bins until they also cover the time from @from to @to. */
static void extend_bins(Lanes *lanes, uint64_t from, uint64_t to)
{
	uint64_t first = MIN(lanes->first_ns, from);
	uint64_t last = MAX(lanes->last_ns, to);
	unsigned shift = lanes->bin_shift;

	while ((last >> shift) - (first >> shift) >= LANE_BINS)
		shift++;
	for (unsigned i = 0; shift != lanes->bin_shift && i < lanes->lanes->len; i++) {
		Lane *lane = lanes->lanes->pdata[i];

		for (SpanKind kind = 0; kind < SPAN_KINDS; kind++) {
			if (lane->merged[kind].bins)
				widen_bins(lanes, &lane->merged[kind], shift);
		}
	}
	lanes->first_ns = first;
	lanes->last_ns = last;
	lanes->bin_shift = shift;
}

static void add_to_bins(Lanes *lanes, SpanKind kind, const Span *span)
{
	MergedSpans *merged = &span->lane->merged[kind];
	uint64_t end = span->time_ns + span->duration_ns;

	extend_bins(lanes, span->time_ns, end);
	if (!merged->bins)
		merged->bins = g_new0(uint64_t, LANE_BINS);
	merged->count++;
	merged->ns += span->duration_ns;
	for (uint64_t time = span->time_ns; time < end;) {
		uint64_t bin = time >> lanes->bin_shift;
		uint64_t next = MIN(end, (bin + 1) << lanes->bin_shift);

		merged->bins[bin % LANE_BINS] += next - time;
		time = next;
	}
}

static void heap_push(GArray *heap, const Span *span)
{
	unsigned at = heap->len;
	Span *spans = (Span *)g_array_set_size(heap, at + 1)->data;

	for (; at > 0 && spans[(at - 1) / 2].duration_ns > span->duration_ns; at = (at - 1) / 2)
		spans[at] = spans[(at - 1) / 2];
	spans[at] = *span;
}

static void heap_drop_first(GArray *heap)
{
	Span *spans = (Span *)heap->data;
	unsigned count = heap->len - 1;
	unsigned at = 0;

	for (unsigned child = 1; child < count; at = child, child = 2 * child + 1) {
		if (child + 1 < count && spans[child + 1].duration_ns < spans[child].duration_ns)
			child++;
		if (spans[child].duration_ns >= spans[count].duration_ns)
			break;
		spans[at] = spans[child];
	}
	spans[at] = spans[count];
	g_array_set_size(heap, count);
}

void lanes_keep(Lanes *lanes, SpanKind kind, unsigned count)
{
	while (lanes->spans[kind]->len > count) {
		add_to_bins(lanes, kind, &g_array_index(lanes->spans[kind], Span, 0));
		heap_drop_first(lanes->spans[kind]);
	}
}

/* An event's names and stacks are valid only during the call, so spans need copies. */
static const char *copy_name(Lanes *lanes, const char *name)
{
	return name ? g_string_chunk_insert_const(lanes->locks, name) : NULL;
}

static const Stack *copy_stack(Lanes *lanes, const Stack *stack)
{
	return stack ? stacks_copy(lanes->stacks, stack) : NULL;
}

static void on_event(const TimelineEvent *event, void *data)
{
	Lanes *lanes = data;
	SpanKind kind = event->kind == TIMELINE_HOLD             ? SPAN_HOLD
			: wait_kind_has_holder(event->lock_kind) ? SPAN_WAIT
								 : SPAN_IDLE;
	GArray *heap = lanes->spans[kind];
	/* The times are clamped, so that even in a damaged trace no span's last bin overflows. */
	Span span = { .lane = lane_of(lanes, event),
		      .time_ns = MAX(event->time_ns, 0),
		      .duration_ns = MIN(event->duration_ns, INT64_MAX / 2),
		      .thread = event->thread,
		      .holder = event->holder,
		      .ending = event->unfinished  ? ENDING_NOT_SEEN
				: event->timed_out ? ENDING_TIME_OUT
						   : ENDING_USUAL };

	if (heap->len == lanes_capacity(kind) &&
	    span.duration_ns <= g_array_index(heap, Span, 0).duration_ns) {
		add_to_bins(lanes, kind, &span);
		return;
	}
	span.lock = copy_name(lanes, event->lock);
	span.group = copy_name(lanes, event->lock_group);
	span.stack = copy_stack(lanes, event->stack);
	span.holder_stack = copy_stack(lanes, event->holder_stack);
	lanes_keep(lanes, kind, lanes_capacity(kind) - 1);
	heap_push(heap, &span);
}

Lanes *lanes_new(void)
{
	Lanes *lanes = g_new(Lanes, 1);

	*lanes = (Lanes){
		.listener = { .kinds = TIMELINE_BIT(TIMELINE_WAIT) | TIMELINE_BIT(TIMELINE_HOLD),
			      .on_event = on_event,
			      .data = lanes },
		.lanes = g_ptr_array_new_with_free_func(free_lane),
		.first_ns = UINT64_MAX,
		.by_thread = g_hash_table_new(hash_lane, lanes_are_equal),
		.locks = g_string_chunk_new(4096),
		.stacks = stacks_new(),
	};
	for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
		lanes->spans[kind] = g_array_new(false, false, sizeof(Span));
	return lanes;
}

void lanes_free(Lanes *lanes)
{
	for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
		g_array_unref(lanes->spans[kind]);
	g_hash_table_unref(lanes->by_thread);
	g_ptr_array_unref(lanes->lanes);
	g_string_chunk_free(lanes->locks);
	stacks_free(lanes->stacks);
	g_free(lanes);
}
