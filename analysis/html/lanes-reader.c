/* Turns the activity store's slices, holds and spans, and the critical path, into stretches. */
#include "analysis/activity/spans.h"
#include "analysis/html/lanes.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/subjects/threads/threads-profile.h"

/* The parts of this many holds of one lock are joined at once. Only readers need more than one. */
#define OPEN_HOLDS 256

struct reader {
	const Profile *profile;
	Lanes *lanes;
	const ThreadLife *thread; /* The thread whose slices are being visited. */
	/* These stretches may still grow. One that has no thread is not in use. */
	Stretch open;
	Stretch holds[OPEN_HOLDS];
};

StretchKind lanes_kind_of_state(ThreadState state, enum lock_kind kind)
{
	if (state == STATE_RUNNING)
		return STRETCH_RUNNING;
	if (state == STATE_RUNNABLE)
		return STRETCH_RUNNABLE;
	return state == STATE_BLOCKED ? STRETCH_BLOCKED + wait_kind_of(kind)->group
				      : STRETCH_UNEXPLAINED;
}

StretchKind lanes_kind_of(const Lanes *lanes, const Profile *profile, const ThreadLife *thread,
			  const Slice *slice)
{
	if (slice->state == STATE_BLOCKED && threads_profile(profile) &&
	    threads_slice_is_idle(profile, thread, slice) &&
	    !g_hash_table_contains(lanes->critical_stacks, slice->stack))
		return STRETCH_IDLE;
	return lanes_kind_of_state(slice->state, slice->kind);
}

/* A wait on the critical path is never idle. The page goes by where most of a stack's time is. */
static void find_critical_stacks(Lanes *lanes, const ThreadsProfile *threads)
{
	g_autoptr(GHashTable) idle_ns = g_hash_table_new(NULL, NULL);

	for_each_item(const StackTime *, time, threads->stacks) {
		size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(idle_ns, time->stack));

		if (time->is_idle)
			g_hash_table_insert(idle_ns, (void *)time->stack,
					    GSIZE_TO_POINTER(known + time->time.value));
	}
	for_each_item(const StackTime *, time, threads->stacks) {
		if (time->is_on_path &&
		    time->time.value > GPOINTER_TO_SIZE(g_hash_table_lookup(idle_ns, time->stack)))
			g_hash_table_add(lanes->critical_stacks, (void *)time->stack);
	}
}

static void close_stretch(const struct reader *reader, Stretch *stretch)
{
	if (stretch->thread)
		lanes_add(reader->lanes, stretch);
	stretch->thread = NULL;
}

Stretch lanes_hold_stretch(const Hold *hold)
{
	Slice slice = { .from_ns = hold->from_ns,
			.to_ns = hold->to_ns,
			.flags = hold->reader ? SLICE_READER : 0,
			.stack = hold->stack,
			.object = hold->object,
			.lock = hold->lock };

	return (Stretch){ .thread = hold->thread, .kind = STRETCH_HOLD, .slice = slice };
}

/* The store starts a new part of a hold whenever a waiter comes or goes. This joins them again. */
static void add_hold(const Hold *hold, void *data)
{
	struct reader *reader = data;

	if (!hold->thread || !hold->caused_ns || hold->is_summed)
		return;

	Stretch *open = &reader->holds[hold->thread->index % OPEN_HOLDS];

	if (open->thread == hold->thread && open->slice.to_ns == hold->from_ns &&
	    open->slice.lock == hold->lock && open->slice.stack == hold->stack) {
		open->slice.to_ns = hold->to_ns;
	} else {
		close_stretch(reader, open);
		*open = lanes_hold_stretch(hold);
	}
}

/* Adds a later slice of the same wait. The wait takes its colour from the blocked slice. */
static void extend_wait(Stretch *wait, const Slice *slice, StretchKind kind)
{
	if (slice->state == STATE_RUNNABLE) {
		wait->runnable_ns += (uint64_t)slice->to_ns - (uint64_t)slice->from_ns;
	} else if (slice->state == STATE_BLOCKED && wait->kind == STRETCH_RUNNING) {
		wait->running_ns = (uint64_t)slice->from_ns - (uint64_t)wait->slice.from_ns;
		wait->kind = kind;
	}
	wait->slice.flags |= slice->flags;
	wait->slice.to_ns = slice->to_ns;
}

static bool is_like(const Stretch *stretch, const Slice *slice, StretchKind kind)
{
	return stretch->kind == kind && stretch->slice.stack == slice->stack &&
	       stretch->slice.object == slice->object && stretch->slice.flags == slice->flags &&
	       (slice->state != STATE_BLOCKED || stretch->slice.kind == slice->kind);
}

static void add_slice(const Slice *slice, void *data)
{
	struct reader *reader = data;
	Stretch *open = &reader->open;
	/* A thread that spins on a lock is running, but the reader wants to see that it waits. */
	StretchKind kind =
		slice_waits_for_lock(slice)
			? STRETCH_BLOCKED + WAIT_GROUP_LOCKS
			: lanes_kind_of(reader->lanes, reader->profile, reader->thread, slice);
	bool may_extend = open->thread && !(slice->flags & SLICE_WAIT_BEGINS);

	if (may_extend && slice->flags & open->slice.flags & SLICE_IN_WAIT) {
		extend_wait(open, slice, kind);
	} else if (may_extend && is_like(open, slice, kind)) {
		open->slice.to_ns = slice->to_ns;
	} else {
		close_stretch(reader, open);
		*open = (Stretch){ .thread = reader->thread, .kind = kind, .slice = *slice };
	}
}

static void add_span(const Span *span, void *data)
{
	const struct reader *reader = data;
	Slice slice = { .from_ns = span->from_ns, .to_ns = span->to_ns };

	lanes_add(reader->lanes,
		  &(Stretch){ reader->thread, span->kind == SPAN_MARK ? STRETCH_MARK : STRETCH_SPAN,
			      slice, .name = span->name, .fields = span->fields });
}

static void add_thread(struct reader *reader, const ThreadLife *thread)
{
	const Profile *profile = reader->profile;

	reader->thread = thread;
	activity_visit(profile, thread, thread->began_ns, thread->ended_ns, add_slice, reader);
	close_stretch(reader, &reader->open);
	spans_visit(profile, thread, thread->began_ns, thread->ended_ns, add_span, reader);
	spans_visit_marks(profile, thread, thread->began_ns, thread->ended_ns, add_span, reader);
}

static void add_piece(const PathPiece *piece, void *data)
{
	struct reader *reader = data;
	Stretch *open = &reader->open;

	if (open->thread != piece->thread || open->slice.to_ns != piece->from_ns) {
		close_stretch(reader, open);
		*open = (Stretch){ piece->thread, STRETCH_PATH, .slice.from_ns = piece->from_ns };
	}
	open->slice.to_ns = piece->to_ns;
}

Lanes *lanes_read(const Profile *profile, unsigned limit_shift)
{
	const GPtrArray *threads = activity_threads(profile);
	const PathProfile *paths = path_profile(profile);
	int64_t ended_ns = profile->began_ns;

	for_each_item(const ThreadLife *, thread, threads)
		ended_ns = MAX(ended_ns, thread->ended_ns);

	struct reader reader = { .profile = profile,
				 .lanes = lanes_new(profile->began_ns, ended_ns, limit_shift) };

	if (threads_profile(profile))
		find_critical_stacks(reader.lanes, threads_profile(profile));
	for_each_item(const ThreadLife *, thread, threads) {
		if (thread->is_selected)
			lanes_position(reader.lanes, thread);
	}
	for_each_item(const ThreadLife *, thread, threads) {
		if (thread->is_selected)
			add_thread(&reader, thread);
	}
	activity_visit_all_holds(profile, add_hold, &reader);
	for (size_t i = 0; i < OPEN_HOLDS; i++)
		close_stretch(&reader, &reader.holds[i]);
	if (paths)
		path_visit(profile, path_of_interest(paths), add_piece, &reader);
	close_stretch(&reader, &reader.open);
	return reader.lanes;
}
