#include "analysis/waits/reorder-buffer.h"

/* A trace whose watermarks were not enabled, or were lost, must not be held whole. */
#define STEPS_MAX (1 << 22)

struct step {
	uint64_t time;
	StepKind kind;
	int32_t tid;
	struct record record;
	uint64_t number; /* Steps that are otherwise equal stay in the order in which they came. */
};

struct ReorderBuffer {
	Contention *contention;
	StepHandler *handler;
	void *handler_data;
	GArray *steps; /* A binary heap, since a watermark may release few of many. */
	uint64_t added;
	uint64_t watermark;
	uint64_t late;
};

ReorderBuffer *reorder_buffer_new(Contention *contention)
{
	ReorderBuffer *buffer = g_new0(ReorderBuffer, 1);

	buffer->contention = contention;
	buffer->steps = g_array_new(false, false, sizeof(struct step));
	return buffer;
}

void reorder_buffer_free(ReorderBuffer *buffer)
{
	g_array_unref(buffer->steps);
	g_free(buffer);
}

static bool goes_before(const struct step *a, const struct step *b)
{
	if (a->time != b->time)
		return a->time < b->time;
	return a->kind != b->kind ? a->kind < b->kind : a->number < b->number;
}

static void push(GArray *heap, const struct step *step)
{
	unsigned at = heap->len;
	struct step *steps = (struct step *)g_array_append_vals(heap, step, 1)->data;

	for (; at && goes_before(step, &steps[(at - 1) / 2]); at = (at - 1) / 2)
		steps[at] = steps[(at - 1) / 2];
	steps[at] = *step;
}

static void remove_first(GArray *heap)
{
	struct step *steps = (struct step *)heap->data;
	unsigned count = heap->len - 1;
	unsigned at = 0;

	for (unsigned child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && goes_before(&steps[child + 1], &steps[child]);
		if (!goes_before(&steps[child], &steps[count]))
			break;
		steps[at] = steps[child];
	}
	steps[at] = steps[count];
	g_array_set_size(heap, count);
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
	while (buffer->steps->len && g_array_index(buffer->steps, struct step, 0).time <= last) {
		apply(buffer, &g_array_index(buffer->steps, struct step, 0));
		remove_first(buffer->steps);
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
	struct step step = { kind == STEP_STALL ? record->since : record->time, kind, tid, *record,
			     buffer->added++ };

	if (kind == STEP_WAIT || kind == STEP_HANDOFF || kind == STEP_STILL_WAITING ||
	    kind == STEP_SUM)
		step.record.status = contention_gaps(buffer->contention);
	buffer->late += step.time < buffer->watermark;
	push(buffer->steps, &step);
	if (buffer->steps->len >= STEPS_MAX)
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
