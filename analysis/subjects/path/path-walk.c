#include "analysis/subjects/path/path-walk.h"

#include "weft/min-wait.h"

/* A thread cannot sleep and wake again within this time, so a shorter hold needs no look-up. */
#define SHORT_HOLD_NS ((int64_t)(5 * NS_PER_US))

/*
 * A busy lock changes hands a million times a second, and every waiter sees each of those holds. So
 * short holds are summed by holder, over at most this long and this many holders.
 */
#define BATCH_NS ((int64_t)NS_PER_MS)
#define BATCH_HOLDERS_MAX 8

/* How many overlapping readers' holds are compared with one another. */
#define PENDING_HOLDS_MAX 256

typedef struct {
	PathWalk *order;
	int64_t at_ns;   /* The path is known up to here. */
	PathPiece piece; /* It is held back, because the next one may continue it. */
} Walker;

/* One thread on the chain, during the time that the path is in it. */
typedef struct Level {
	Walker *walker;
	const struct Level *outer; /* It is NULL for the thread that is followed. */
	unsigned depth;
	const ThreadLife *thread;
	const PathLink *link;
	int64_t from_ns;
	int64_t to_ns;
	const Stack *last_stack; /* Its stack at @to_ns, or NULL. */
	bool is_hold;
	Slice last_slice; /* See is_after_last_wait(). It has no length until it is needed. */
} Level;

/* Short holds that follow the path's end, and are not on it yet. The gaps are wake-ups. */
typedef struct {
	int64_t to_ns;
	unsigned count;
	struct {
		const ThreadLife *thread;
		const Stack *stack;
		int64_t ns;
	} holders[BATCH_HOLDERS_MAX];
} Batch;

/* A slice that is being replaced. */
typedef struct {
	const Level *level;
	const Slice *slice;
	GArray *pending; /* Readers' holds that a later one may cover. It may be NULL. */
	Batch batch;
	bool has_holds;
	bool is_after_hold;
} Wait;

static void follow(Level *level);

unsigned path_step_hash(const void *pointer)
{
	const PathStep *step = pointer;

	return (g_direct_hash(step->link) * 31 + g_direct_hash(step->stack)) * 31 +
	       g_direct_hash(step->object) + step->state;
}

gboolean path_steps_are_equal(const void *first, const void *second)
{
	const PathStep *a = first;
	const PathStep *b = second;

	return a->link == b->link && a->stack == b->stack && a->object == b->object &&
	       a->state == b->state && a->kind == b->kind && a->flags == b->flags &&
	       a->is_wakeup == b->is_wakeup;
}

static void flush_piece(Walker *walker)
{
	if (walker->piece.thread && walker->order->on_piece)
		walker->order->on_piece(&walker->piece, walker->order->data);
	walker->piece.thread = NULL;
}

/* Extends the path up to @to_ns, unless it has got that far already. */
static void advance(Walker *walker, const ThreadLife *thread, PathStep step, int64_t to_ns)
{
	PathPiece *piece = &walker->piece;

	if (to_ns <= walker->at_ns)
		return;
	if (!step.stack)
		step.stack = walker->order->path->no_stack;
	if (piece->thread != thread || piece->to_ns != walker->at_ns ||
	    !path_steps_are_equal(&piece->step, &step)) {
		flush_piece(walker);
		*piece = (PathPiece){ walker->at_ns, to_ns, thread, piece->followed, step };
	}
	walker->at_ns = piece->to_ns = to_ns;
}

static PathStep step_of(const Level *level, const Slice *slice)
{
	bool has_kind = slice->state == STATE_BLOCKED || slice->flags & SLICE_IN_WAIT;

	return (PathStep){ .link = level->link,
			   .stack = slice->stack,
			   .object = has_kind ? path_object_get(level->walker->order->path,
								slice->object)
					      : NULL,
			   .state = slice->state,
			   .kind = has_kind ? slice->kind : LOCK_KINDS,
			   .flags = slice->flags & (SLICE_SAMPLED | SLICE_NEXT_STACK) };
}

/* Leaves the wait on the path as itself, up to @to_ns. */
static void stay(const Wait *wait, int64_t to_ns, bool is_wakeup)
{
	if (to_ns <= wait->level->walker->at_ns)
		return;

	PathStep step = step_of(wait->level, wait->slice);

	step.is_wakeup = is_wakeup;
	advance(wait->level->walker, wait->level->thread, step, MIN(to_ns, wait->slice->to_ns));
}

/* A thread that is on the chain already would lead in a circle, as in a deadlock. */
static bool can_follow(const Level *level, const ThreadLife *thread)
{
	for (; thread && level; level = level->outer) {
		if (level->thread == thread)
			return false;
	}
	return thread != NULL;
}

static const PathLink *link_to(const Wait *wait, const ThreadLife *waker, const Stack *waker_stack)
{
	const PathWalk *order = wait->level->walker->order;
	PathLink wanted = { .parent = wait->level->link,
			    .stack = wait->slice->stack,
			    .object = path_object_get(order->path, wait->slice->object),
			    .waker_stack = waker_stack,
			    .kind = wait->slice->kind,
			    .waker = waker };

	return path_link_get(order->path, &wanted);
}

static Level level_in(const Wait *wait, const ThreadLife *thread, const PathLink *link,
		      int64_t to_ns)
{
	const Level *outer = wait->level;

	return (Level){ outer->walker,
			outer,
			outer->depth + 1,
			thread,
			link,
			.from_ns = outer->walker->at_ns,
			.to_ns = MIN(to_ns, wait->slice->to_ns) };
}

static PathStep running_at(const PathLink *link, const Stack *stack)
{
	return (PathStep){ link, stack, .state = STATE_RUNNING, .kind = LOCK_KINDS,
			   .flags = SLICE_NEXT_STACK };
}

static void flush_batch(Wait *wait)
{
	Walker *walker = wait->level->walker;
	Batch *batch = &wait->batch;

	for (unsigned i = 0; i < batch->count; i++) {
		const ThreadLife *thread = batch->holders[i].thread;
		const Stack *stack = batch->holders[i].stack;
		PathStep step = running_at(link_to(wait, thread, stack), stack);

		advance(walker, thread, step, walker->at_ns + batch->holders[i].ns);
	}
	if (batch->count)
		stay(wait, batch->to_ns, true);
	batch->count = 0;
}

static void add_to_batch(Wait *wait, const Hold *hold)
{
	const Walker *walker = wait->level->walker;
	Batch *batch = &wait->batch;
	unsigned i = 0;

	while (i < batch->count &&
	       (batch->holders[i].thread != hold->thread || batch->holders[i].stack != hold->stack))
		i++;
	if (!batch->count || i == BATCH_HOLDERS_MAX || hold->to_ns - walker->at_ns > BATCH_NS) {
		flush_batch(wait);
		stay(wait, hold->from_ns, wait->is_after_hold);
		batch->to_ns = walker->at_ns;
		i = 0;
	}
	if (hold->to_ns <= batch->to_ns)
		return;
	if (i == batch->count)
		batch->holders[batch->count++] =
			(typeof(*batch->holders)){ hold->thread, hold->stack, 0 };
	batch->holders[i].ns += hold->to_ns - MAX(hold->from_ns, batch->to_ns);
	batch->to_ns = hold->to_ns;
}

static void follow_long_hold(const Wait *wait, const Hold *hold)
{
	Level level =
		level_in(wait, hold->thread, link_to(wait, hold->thread, hold->stack), hold->to_ns);

	level.last_stack = hold->stack;
	level.is_hold = true;
	follow(&level);
}

static void follow_hold(Wait *wait, const Hold *hold)
{
	bool is_known = can_follow(wait->level, hold->thread);

	if (is_known && (hold->is_summed || hold->to_ns - hold->from_ns < SHORT_HOLD_NS)) {
		add_to_batch(wait, hold);
	} else {
		flush_batch(wait);
		stay(wait, hold->from_ns, wait->is_after_hold);
		if (is_known && hold->to_ns > wait->level->walker->at_ns)
			follow_long_hold(wait, hold);
		stay(wait, hold->to_ns, false);
	}
	wait->is_after_hold = true;
}

static void follow_pending_holds(Wait *wait)
{
	if (!wait->pending)
		return;
	for_each_element(const Hold *, hold, wait->pending)
		follow_hold(wait, hold);
	g_array_set_size(wait->pending, 0);
}

/* Of several readers, the one that leaves last keeps the writer waiting. */
static void on_hold(const Hold *hold, void *data)
{
	Wait *wait = data;

	wait->has_holds = true;
	if (!hold->reader) {
		follow_pending_holds(wait);
		follow_hold(wait, hold);
		return;
	}
	if (!wait->pending)
		wait->pending = g_array_new(false, false, sizeof(Hold));
	while (wait->pending->len) {
		Hold *last = &g_array_index(wait->pending, Hold, wait->pending->len - 1);

		last->to_ns = MIN(last->to_ns, hold->from_ns);
		if (last->to_ns > last->from_ns)
			break;
		g_array_set_size(wait->pending, wait->pending->len - 1);
	}
	if (wait->pending->len == PENDING_HOLDS_MAX)
		follow_pending_holds(wait);
	g_array_append_val(wait->pending, *hold);
}

/* Follows the threads that led to the creation of @waker, up to the moment when it began. */
static void follow_creators(const Wait *wait, const ThreadLife *waker, const PathLink *link,
			    int64_t to_ns)
{
	Walker *walker = wait->level->walker;
	g_autoptr(GPtrArray) lineage = g_ptr_array_new();
	unsigned images = 0; /* How many of them are the waker itself, before an exec. */

	for (const ThreadLife *thread = waker; thread; thread = thread->creator) {
		if (images + 1 == lineage->len && thread->after_exec == lineage->pdata[images])
			images++;
		g_ptr_array_add(lineage, (void *)thread);
		if (thread->began_ns <= walker->at_ns)
			break;
	}
	for (unsigned i = lineage->len - 1; i > 0; i--) {
		const ThreadLife *thread = lineage->pdata[i];
		const ThreadLife *next = lineage->pdata[i - 1];
		PathLink creation = { link, .kind = LOCK_KINDS, .is_creation = true,
				      .waker = thread };

		stay(wait, MIN(thread->began_ns, to_ns), false);
		if (!can_follow(wait->level, thread))
			continue;

		Level level =
			level_in(wait, thread,
				 i <= images ? link : path_link_get(walker->order->path, &creation),
				 MIN(next->began_ns, to_ns));

		follow(&level);
	}
	stay(wait, MIN(waker->began_ns, to_ns), false);
}

static void follow_waker(const Wait *wait)
{
	Walker *walker = wait->level->walker;
	const Slice *slice = wait->slice;
	const ThreadLife *waker = slice->waker;
	int64_t to_ns = slice->woken_ns ? MIN(slice->woken_ns, slice->to_ns) : slice->to_ns;

	if (to_ns <= walker->at_ns || !can_follow(wait->level, waker))
		return;

	const PathLink *link = link_to(wait, waker, slice->waker_stack);

	/* Two threads' summed waits do not line up. In so short a time, the waker mostly runs. */
	if (slice->flags & SLICE_SUMMED && to_ns - slice->from_ns < (int64_t)BRIEF_HOLD_NS) {
		advance(walker, waker, running_at(link, slice->waker_stack), to_ns);
		return;
	}
	if (waker->began_ns > walker->at_ns)
		follow_creators(wait, waker, link, to_ns);
	for (; waker && walker->at_ns < to_ns; waker = waker->after_exec) {
		Level level = level_in(wait, waker, link, to_ns);

		if (to_ns == slice->woken_ns &&
		    wait_kind_of(slice->kind)->ended_by != ENDED_BY_EXIT)
			level.last_stack = slice->waker_stack;
		follow(&level);
	}
}

static void replace_wait(const Level *level, const Slice *slice)
{
	PathWalk *order = level->walker->order;
	Wait wait = { level, .slice = slice };

	if (level->depth == PATH_DEPTH_MAX) {
		if (slice->lock || slice->waker)
			order->too_deep_ns +=
				(uint64_t)slice->to_ns - (uint64_t)level->walker->at_ns;
		stay(&wait, slice->to_ns, false);
		return;
	}
	if (slice->lock)
		activity_visit_holds(order->profile, slice, on_hold, &wait);
	follow_pending_holds(&wait);
	flush_batch(&wait);
	g_clear_pointer(&wait.pending, g_array_unref);
	if (!wait.has_holds)
		follow_waker(&wait);
	stay(&wait, slice->woken_ns ? slice->woken_ns : slice->to_ns, false);
	stay(&wait, slice->to_ns, true);
}

static void copy_slice(const Slice *slice, void *copy)
{
	*(Slice *)copy = *slice;
}

/* A slice without a sample has the stack of the next wait, and so have all others before that. */
static bool is_after_last_wait(Level *level, const Slice *slice)
{
	Slice *last = &level->last_slice;

	if (slice->to_ns == level->to_ns)
		return true;
	if (last->to_ns == last->from_ns)
		activity_visit(level->walker->order->profile, level->thread, level->to_ns - 1,
			       level->to_ns, copy_slice, last);
	return last->flags & SLICE_NEXT_STACK && last->stack == slice->stack;
}

/*
 * A sample from outside a hold says nothing about the code inside it. And time without a sample
 * may be ended by the unlock or the wake-up, before the thread's own next wait.
 */
static bool ends_at_last_stack(Level *level, const Slice *slice)
{
	if (!level->last_stack || slice->flags & SLICE_IN_WAIT)
		return false;
	if (slice->flags & SLICE_SAMPLED)
		return level->is_hold &&
		       (slice->sampled_ns < level->from_ns || slice->sampled_ns > level->to_ns);
	return is_after_last_wait(level, slice);
}

static void on_slice(const Slice *slice, void *data)
{
	Level *level = data;
	Walker *walker = level->walker;
	PathWalk *order = walker->order;
	PathStep step = step_of(level, slice);

	if (slice->to_ns <= walker->at_ns)
		return;
	if (level->outer) {
		advance(walker, level->thread,
			(PathStep){ level->link, .state = STATE_UNEXPLAINED, .kind = LOCK_KINDS },
			slice->from_ns);
	} else {
		if (order->wants && !order->wants(order->profile, level->thread, slice))
			return;
		walker->at_ns = MAX(walker->at_ns, slice->from_ns);
		path_split_add(&order->own, slice->state, step.kind,
			       (uint64_t)slice->to_ns - (uint64_t)walker->at_ns);
	}
	if (level->is_hold && slice_is_outside_holds(slice)) {
		advance(walker, level->thread, running_at(level->link, level->last_stack),
			slice->to_ns);
		return;
	}
	if (slice->state == STATE_BLOCKED && order->on_wait)
		order->on_wait(level->thread, slice, order->data);
	if (slice->state == STATE_BLOCKED || wait_kind_of(step.kind)->spins) {
		replace_wait(level, slice);
		return;
	}
	if (ends_at_last_stack(level, slice)) {
		step.stack = level->last_stack;
		step.flags = SLICE_NEXT_STACK;
	} else if (!step.stack && slice->flags & SLICE_NEXT_STACK) {
		step.stack = level->thread->routine;
	}
	advance(walker, level->thread, step, slice->to_ns);
}

/* It stops early if the thread does. */
static void follow(Level *level)
{
	if (level->from_ns < level->to_ns)
		activity_visit(level->walker->order->profile, level->thread, level->from_ns,
			       level->to_ns, on_slice, level);
}

void path_walk(PathWalk *walk, const ThreadLife *thread, bool through_exec)
{
	Walker walker = { walk, INT64_MIN, .piece.followed = thread };

	for (; thread; thread = through_exec ? thread->after_exec : NULL)
		follow(&(Level){ &walker, .thread = thread, .from_ns = thread->began_ns,
				 .to_ns = thread->ended_ns });
	flush_piece(&walker);
}
