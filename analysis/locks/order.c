#include "analysis/locks/order.h"

/* A trace whose watermarks were not enabled, or were lost, must not be held whole. */
#define STEPS_MAX (1 << 22)

struct step {
	uint64_t time;
	StepKind kind;
	int32_t tid;
	struct record record;
};

struct Order {
	Contention *contention;
	GArray *steps;
	GPtrArray *due;
	uint64_t watermark;
	uint64_t late;
};

Order *order_new(Contention *contention)
{
	Order *order = g_new0(Order, 1);

	order->contention = contention;
	order->steps = g_array_new(false, false, sizeof(struct step));
	order->due = g_ptr_array_new();
	return order;
}

void order_free(Order *order)
{
	g_array_unref(order->steps);
	g_ptr_array_unref(order->due);
	g_free(order);
}

static int compare_steps(const void *first, const void *second)
{
	const struct step *a = *(const struct step *const *)first;
	const struct step *b = *(const struct step *const *)second;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (int)a->kind - (int)b->kind;
}

static void take(Contention *contention, const struct step *step)
{
	if (step->kind == STEP_STILL_WAITING)
		contention_still_waiting(contention, step->tid, &step->record);
	else if (step->kind == STEP_STILL_HELD)
		contention_still_held(contention, step->tid, &step->record);
	else if (step->kind == STEP_CHECKPOINT_DONE)
		contention_checkpoint_done(contention, step->time, step->record.status);
	else
		contention_add(contention, step->tid, &step->record);
}

static void release_through(Order *order, uint64_t last)
{
	struct step *steps = (struct step *)order->steps->data;
	unsigned kept = 0;

	g_ptr_array_set_size(order->due, 0);
	for (unsigned i = 0; i < order->steps->len; i++) {
		if (steps[i].time <= last)
			g_ptr_array_add(order->due, &steps[i]);
	}
	g_ptr_array_sort(order->due, compare_steps);
	for (unsigned i = 0; i < order->due->len; i++)
		take(order->contention, order->due->pdata[i]);
	for (unsigned i = 0; i < order->steps->len; i++) {
		if (steps[i].time > last)
			steps[kept++] = steps[i];
	}
	g_array_set_size(order->steps, kept);
}

void order_release(Order *order, uint64_t watermark)
{
	if (watermark <= order->watermark)
		return;
	order->watermark = watermark;
	release_through(order, watermark == UINT64_MAX ? watermark : watermark - 1);
}

void order_add(Order *order, StepKind kind, int32_t tid, const struct record *record)
{
	struct step step = { kind == STEP_STALL ? record->since : record->time, kind, tid,
			     *record };

	order->late += step.time < order->watermark;
	g_array_append_val(order->steps, step);
	if (order->steps->len >= STEPS_MAX)
		release_through(order, UINT64_MAX);
}

StepKind order_kind_of(const struct record *record)
{
	static const StepKind kinds[] = {
		[RECORD_WAIT] = STEP_WAIT,       [RECORD_WAIT_END] = STEP_WAIT_END,
		[RECORD_HANDOFF] = STEP_HANDOFF, [RECORD_LATE_HANDOFF] = STEP_HANDOFF,
		[RECORD_STALL] = STEP_STALL,
	};

	return kinds[record->type];
}

uint64_t order_late_records(const Order *order)
{
	return order->late;
}
