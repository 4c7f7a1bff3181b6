#include "analysis/waits/reorder-buffer.h"

/* A trace whose watermarks were not enabled, or were lost, must not be held whole. */
#define STEPS_MAX (1 << 22)

#define NO_STEP UINT32_MAX

struct step {
	uint64_t time;
	uint64_t number; /* Steps that are otherwise equal stay in the order in which they came. */
	StepKind kind;
	int32_t tid;
	uint32_t next; /* The next step of its run, or the next free one, or NO_STEP. */
	struct record record;
};

/*
 * One thread's records come in order, many at a time. So the steps are linked into runs that are
 * already sorted, and only the first step of each run is in the heap.
 */
struct ReorderBuffer {
	Contention *contention;
	StepHandler *handler;
	void *handler_data;
	GArray *steps;
	GArray *runs;    /* A binary heap of indices, since a watermark may release few of many. */
	uint32_t newest; /* The step that was added last, or NO_STEP once it is released. */
	uint32_t first_free;
	uint64_t added;
	uint64_t released;
	uint64_t watermark;
	uint64_t late;
};

ReorderBuffer *reorder_buffer_new(Contention *contention)
{
	ReorderBuffer *buffer = g_new(ReorderBuffer, 1);

	*buffer = (ReorderBuffer){
		.contention = contention,
		.steps = g_array_new(false, false, sizeof(struct step)),
		.runs = g_array_new(false, false, sizeof(uint32_t)),
		.newest = NO_STEP,
		.first_free = NO_STEP,
	};
	return buffer;
}

void reorder_buffer_free(ReorderBuffer *buffer)
{
	g_array_unref(buffer->steps);
	g_array_unref(buffer->runs);
	g_free(buffer);
}

static struct step *step_at(const ReorderBuffer *buffer, uint32_t index)
{
	return &g_array_index(buffer->steps, struct step, index);
}

static bool goes_before(const ReorderBuffer *buffer, uint32_t first, uint32_t second)
{
	const struct step *a = step_at(buffer, first);
	const struct step *b = step_at(buffer, second);

	if (a->time != b->time)
		return a->time < b->time;
	return a->kind != b->kind ? a->kind < b->kind : a->number < b->number;
}

static void add_run(ReorderBuffer *buffer, uint32_t first)
{
	unsigned at = buffer->runs->len;
	uint32_t *runs = (uint32_t *)g_array_append_val(buffer->runs, first)->data;

	for (; at && goes_before(buffer, first, runs[(at - 1) / 2]); at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	runs[at] = first;
}

/* Returns the index of an unused step. */
static uint32_t take_step(ReorderBuffer *buffer)
{
	uint32_t index = buffer->first_free;

	if (index == NO_STEP)
		return g_array_set_size(buffer->steps, buffer->steps->len + 1)->len - 1;
	buffer->first_free = step_at(buffer, index)->next;
	return index;
}

static void remove_first(ReorderBuffer *buffer)
{
	uint32_t *runs = (uint32_t *)buffer->runs->data;
	uint32_t moved = step_at(buffer, runs[0])->next;
	unsigned at = 0;

	step_at(buffer, runs[0])->next = buffer->first_free;
	buffer->first_free = runs[0];
	buffer->released++;
	if (buffer->newest == runs[0])
		buffer->newest = NO_STEP;
	if (moved == NO_STEP) {
		moved = runs[buffer->runs->len - 1];
		g_array_set_size(buffer->runs, buffer->runs->len - 1);
	}

	unsigned count = buffer->runs->len;

	for (unsigned child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && goes_before(buffer, runs[child + 1], runs[child]);
		if (!goes_before(buffer, runs[child], moved))
			break;
		runs[at] = runs[child];
	}
	if (count)
		runs[at] = moved;
}

void step_apply(Contention *contention, StepKind kind, int32_t tid, const struct record *record)
{
	if (kind == STEP_STILL_WAITING)
		contention_still_waiting(contention, tid, record);
	else if (kind == STEP_STILL_HELD)
		contention_still_held(contention, tid, record);
	else if (kind == STEP_CHECKPOINT_DONE)
		contention_checkpoint_done(contention, record->time, record->status);
	else
		contention_add(contention, tid, record);
}

void reorder_buffer_divert(ReorderBuffer *buffer, StepHandler *handler, void *data)
{
	buffer->handler = handler;
	buffer->handler_data = data;
}

static void apply(const ReorderBuffer *buffer, const struct step *step)
{
	if (buffer->handler)
		buffer->handler(step->kind, step->tid, &step->record, buffer->handler_data);
	else
		step_apply(buffer->contention, step->kind, step->tid, &step->record);
}

static void release_through(ReorderBuffer *buffer, uint64_t last)
{
	while (buffer->runs->len) {
		const struct step *first =
			step_at(buffer, g_array_index(buffer->runs, uint32_t, 0));

		if (first->time > last)
			return;
		/* The thread's next step may have been reused from anywhere in the array. */
		if (first->next != NO_STEP)
			__builtin_prefetch(step_at(buffer, first->next));
		apply(buffer, first);
		remove_first(buffer);
	}
}

void reorder_buffer_release(ReorderBuffer *buffer, uint64_t watermark)
{
	if (!watermark)
		return;
	buffer->watermark = MAX(buffer->watermark, watermark);
	release_through(buffer, watermark == UINT64_MAX ? watermark : watermark - 1);
}

void reorder_buffer_add(ReorderBuffer *buffer, StepKind kind, int32_t tid,
			const struct record *record)
{
	uint32_t index = take_step(buffer);
	struct step *step = step_at(buffer, index);

	*step = (struct step){ kind == STEP_STALL ? record->since : record->time,
			       buffer->added++,
			       kind,
			       tid,
			       NO_STEP,
			       *record };
	if (kind == STEP_WAIT || kind == STEP_HANDOFF || kind == STEP_STILL_WAITING ||
	    kind == STEP_SUM)
		step->record.status = contention_gaps(buffer->contention);
	buffer->late += step->time < buffer->watermark;
	if (buffer->newest != NO_STEP && goes_before(buffer, buffer->newest, index))
		step_at(buffer, buffer->newest)->next = index;
	else
		add_run(buffer, index);
	buffer->newest = index;
	if (buffer->added - buffer->released >= STEPS_MAX)
		release_through(buffer, UINT64_MAX);
}

StepKind step_kind_of(const struct record *record)
{
	static const StepKind kinds[] = {
		[RECORD_WAIT] = STEP_WAIT,       [RECORD_WAIT_END] = STEP_WAIT_END,
		[RECORD_HANDOFF] = STEP_HANDOFF, [RECORD_LATE_HANDOFF] = STEP_HANDOFF,
		[RECORD_STALL] = STEP_STALL,
	};

	return kinds[record->type];
}

uint64_t reorder_buffer_late_records(const ReorderBuffer *buffer)
{
	return buffer->late;
}
