#include "analysis/html/lanes.h"

#define MERGED_CELLS 100000

/* With all time in one step, there is still room for each kind in each lane. */
#define MERGED_CELLS_MIN ((LANES_MAX + 1) * STRETCH_KINDS)

/* JavaScript's numbers are exact up to here. Only a damaged trace is longer. */
#define LENGTH_MAX_NS (UINT64_C(1) << 52)

Lanes *lanes_new(int64_t began_ns, int64_t ended_ns, unsigned limit_shift)
{
	static const unsigned capacities[STRETCH_CLASSES] = {
		[CLASS_LOCK_WAITS] = 30000, [CLASS_HOLDS] = 30000, [CLASS_OTHER_WAITS] = 10000,
		[CLASS_STATES] = 20000,     [CLASS_PATH] = 10000,  [CLASS_SPANS] = 5000,
		[CLASS_MARKS] = 2000,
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
	for (StretchClass i = 0; i < STRETCH_CLASSES; i++) {
		lanes->classes[i].kept = g_array_new(false, false, sizeof(Stretch));
		lanes->classes[i].capacity = MAX(capacities[i] >> limit_shift, 1);
	}
	return lanes;
}

void lanes_free(Lanes *lanes)
{
	for (StretchClass i = 0; i < STRETCH_CLASSES; i++)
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

static uint64_t length_of(const Stretch *stretch)
{
	return (uint64_t)stretch->slice.to_ns - (uint64_t)stretch->slice.from_ns;
}

static void heap_push(GArray *heap, const Stretch *stretch)
{
	unsigned at = heap->len;
	Stretch *stretches = (Stretch *)g_array_set_size(heap, at + 1)->data;

	for (; at > 0 && length_of(&stretches[(at - 1) / 2]) > length_of(stretch);
	     at = (at - 1) / 2)
		stretches[at] = stretches[(at - 1) / 2];
	stretches[at] = *stretch;
}

static void heap_replace_first(GArray *heap, const Stretch *stretch)
{
	Stretch *stretches = (Stretch *)heap->data;
	unsigned at = 0;

	for (unsigned child = 1; child < heap->len; at = child, child = 2 * child + 1) {
		if (child + 1 < heap->len &&
		    length_of(&stretches[child + 1]) < length_of(&stretches[child]))
			child++;
		if (length_of(&stretches[child]) >= length_of(stretch))
			break;
		stretches[at] = stretches[child];
	}
	stretches[at] = *stretch;
}

static void merge(Lanes *lanes, const Stretch *stretch)
{
	unsigned lane = lanes_position(lanes, stretch->thread);
	uint64_t from = lanes_time(lanes, stretch->slice.from_ns);
	uint64_t to = lanes_time(lanes, stretch->slice.to_ns);
	uint64_t blocked = MIN(from + stretch->running_ns, to);
	uint64_t woken = to - MIN(stretch->runnable_ns, to - blocked);

	time_grid_add(lanes->merged, STRETCH_RUNNING, lane, from, blocked);
	time_grid_add(lanes->merged, stretch->kind, lane, blocked, woken);
	time_grid_add(lanes->merged, STRETCH_RUNNABLE, lane, woken, to);
}

static StretchClass class_of(const Stretch *stretch)
{
	if (stretch->kind == STRETCH_HOLD)
		return CLASS_HOLDS;
	if (stretch->kind == STRETCH_PATH)
		return CLASS_PATH;
	if (stretch->kind == STRETCH_SPAN || stretch->kind == STRETCH_MARK)
		return stretch->kind == STRETCH_SPAN ? CLASS_SPANS : CLASS_MARKS;
	if (stretch->kind < STRETCH_BLOCKED || stretch->kind > STRETCH_IDLE)
		return CLASS_STATES;
	return wait_kind_has_holder(stretch->slice.kind) ? CLASS_LOCK_WAITS : CLASS_OTHER_WAITS;
}

void lanes_add(Lanes *lanes, const Stretch *stretch)
{
	StretchClass stretch_class = class_of(stretch);
	GArray *kept = lanes->classes[stretch_class].kept;

	if (kept->len < lanes->classes[stretch_class].capacity) {
		heap_push(kept, stretch);
		return;
	}

	const Stretch *shortest = &g_array_index(kept, Stretch, 0);

	lanes->classes[stretch_class].merged++;
	if (length_of(stretch) <= length_of(shortest)) {
		merge(lanes, stretch);
	} else {
		merge(lanes, shortest);
		heap_replace_first(kept, stretch);
	}
}
