/* Chooses whose time a path follows, and recognizes a server, whose main thread says nothing. */
#include "analysis/subjects/path/path-walk.h"
#include "analysis/subjects/threads/threads-profile.h"

/* A main thread only waits if it is active for at most its time divided by this. */
#define ACTIVE_DIVISOR 4

/*
 * A main thread that mostly reads may be a client, which is held up by its reads. It is taken for a
 * server's only if the other threads work for at least its time divided by this.
 */
#define READER_WORK_DIVISOR 4

/* A thread that main waits for is a server's loop if it is woken this often, or never ends. */
#define SERVER_WAKE_UPS_MIN 4

/* The time on the main thread's path, by whether it waits for something outside the trace. */
typedef struct {
	uint64_t listening_ns; /* It polls or accepts. */
	uint64_t resting_ns; /* It sleeps, or waits for a signal or for a wake-up that never comes.
			      */
	uint64_t reading_ns;
	uint64_t active_ns;
	uint64_t others_ns; /* The part of the active time that is in other threads. */
} Waiting;

typedef struct {
	const Profile *profile;
	const ThreadLife *thread;
	uint64_t ns;
} Sum;

static uint64_t length_of(int64_t from_ns, int64_t to_ns)
{
	return (uint64_t)to_ns - (uint64_t)from_ns;
}

static bool is_in_selected_process(const Profile *profile, const ThreadLife *thread)
{
	return selection_has_process(&profile->selection, thread->process);
}

/* Whether it is the main thread of a process that no other selected process started. */
static bool is_root(const Profile *profile, const ThreadLife *thread)
{
	return thread->is_main && is_in_selected_process(profile, thread) &&
	       !(thread->creator && is_in_selected_process(profile, thread->creator));
}

const char *path_thread_name(const Profile *profile, const ThreadLife *thread)
{
	if (!thread->is_main)
		return threads_pool_of(profile, thread)->name;

	g_autofree char *program = process_program(thread->process);
	g_autofree char *name = g_path_get_basename(*program ? program : "main");

	return g_string_chunk_insert_const(profile->texts,
					   profile->processes->len > 1 ? name : "main");
}

Path *path_of_main(const Profile *profile)
{
	Path *path = path_new(PATH_OF_MAIN, "main");

	for_each_item(ThreadLife *, thread, activity_threads(profile)) {
		if (is_root(profile, thread))
			g_ptr_array_add(path->threads, thread);
	}
	return path;
}

static Path *path_of_selected_threads(const Profile *profile, PathScope scope, const char *label)
{
	g_autofree char *valid = g_utf8_make_valid(label, -1);
	Path *path = path_new(scope, g_string_chunk_insert_const(profile->texts, valid));

	for_each_item(ThreadLife *, thread, activity_threads(profile)) {
		if (thread->is_selected)
			g_ptr_array_add(path->threads, thread);
	}
	return path;
}

Path *path_of_selection(const Profile *profile)
{
	const Selection *selection = &profile->selection;

	if (selection->under)
		return path_of_selected_threads(profile, PATH_OF_FUNCTION, selection->under);
	return selection->thread
		       ? path_of_selected_threads(profile, PATH_OF_THREADS, selection->thread)
		       : NULL;
}

Path *path_of_work(const Profile *profile)
{
	return path_of_selected_threads(profile, PATH_OF_WORK, "the work");
}

/*
 * A thread that spends its life in one wait, such as for a signal to stop, has no loop to be idle
 * in. And a thread that joins another would only count that one's time again.
 */
static bool is_parked(const ThreadLife *thread, const Slice *slice)
{
	const struct wait_kind *kind = wait_kind_of(slice->kind);

	if (slice->state != STATE_BLOCKED || kind->group == WAIT_GROUP_LOCKS ||
	    slice->flags & SLICE_HOLDS_LOCK)
		return false;
	if (slice->flags & SLICE_UNFINISHED || slice->kind == WAIT_SIGNAL)
		return true;
	if (thread->is_main && kind->ended_by == ENDED_BY_EXIT && slice->waker)
		return true;
	return thread->is_main && kind->group != WAIT_GROUP_IO &&
	       length_of(slice->from_ns, slice->to_ns) >
		       length_of(thread->began_ns, thread->ended_ns) / 2;
}

bool path_slice_is_work(const Profile *profile, const ThreadLife *thread, const Slice *slice)
{
	return !is_parked(thread, slice) && !threads_slice_is_idle(profile, thread, slice);
}

static bool is_accept(const char *function)
{
	return g_strcmp0(function, "accept") == 0 || g_strcmp0(function, "accept4") == 0;
}

/* A wrapped call's stack begins at its caller, and one that was seen from outside begins in libc.
 */
static bool listens(enum lock_kind kind, const Stack *stack)
{
	const Frame *frame = kind == WAIT_SOCKET && stack ? stack->frames[0] : NULL;

	return kind == WAIT_POLL ||
	       (frame && frame->binary &&
		(is_accept(frame->place.function) ||
		 is_accept(binary_imported_callee(frame->binary, frame->address + 1))));
}

static bool awaits_peer(enum lock_kind kind)
{
	return kind == WAIT_POLL || kind == WAIT_SOCKET || kind == WAIT_PIPE || kind == WAIT_DEVICE;
}

static bool is_under_lock(const PathLink *link)
{
	while (link && !wait_kind_has_holder(link->kind))
		link = link->parent;
	return link != NULL;
}

/* A sleep is a rest only in the main thread. In a thread that it waits for, it is a delay. */
static uint64_t *choose_sum(Waiting *waiting, const PathStep *step)
{
	enum wait_group group = wait_kind_of(step->kind)->group;

	if (step->state != STATE_BLOCKED || step->is_wakeup || is_under_lock(step->link))
		return &waiting->active_ns;
	if (listens(step->kind, step->stack))
		return &waiting->listening_ns;
	if (group == WAIT_GROUP_THREADS || (group == WAIT_GROUP_SLEEP && !step->link))
		return &waiting->resting_ns;
	if (awaits_peer(step->kind))
		return &waiting->reading_ns;
	return &waiting->active_ns;
}

static Waiting classify(const Path *path)
{
	Waiting waiting = { 0 };

	for_each_item(const PathCost *, cost, path->costs) {
		uint64_t *sum = choose_sum(&waiting, &cost->step);

		*sum += cost->ns;
		if (sum == &waiting.active_ns && cost->step.link)
			waiting.others_ns += cost->ns;
	}
	return waiting;
}

/* Waits for other threads are left out, since those threads' work is counted itself. */
static void add_work(const Slice *slice, void *data)
{
	Sum *sum = data;

	if (!(slice->state == STATE_BLOCKED && slice->waker) && slice->state != STATE_UNEXPLAINED &&
	    path_slice_is_work(sum->profile, sum->thread, slice))
		sum->ns += length_of(slice->from_ns, slice->to_ns);
}

static bool is_followed(const Profile *profile, const ThreadLife *thread)
{
	while (thread->creator && thread->creator->after_exec == thread)
		thread = thread->creator;
	return is_root(profile, thread);
}

/* The waits on the main thread's path that nothing in the trace ended. */
typedef struct {
	const Profile *profile;
	uint64_t listening_ns; /* The idle time in which a thread polls or accepts. */
	uint64_t wake_ups;     /* How many of those waits ended before their timeout. */
	bool has_loop;         /* One of them is a main thread's, or never ended. */
	uint64_t others_work_ns;
} OutsideWaits;

static void add_outside_wait(const ThreadLife *thread, const Slice *slice, void *data)
{
	OutsideWaits *waits = data;
	uint64_t ns = length_of(slice->from_ns, slice->to_ns);

	if (slice->waker)
		return;
	if (listens(slice->kind, slice->stack) &&
	    threads_slice_is_idle(waits->profile, thread, slice)) {
		waits->listening_ns += ns;
		waits->wake_ups += !(slice->flags & SLICE_TIMED_OUT);
		waits->has_loop |= thread->is_main || slice->flags & SLICE_UNFINISHED;
	} else if (!is_followed(waits->profile, thread) && awaits_peer(slice->kind) &&
		   path_slice_is_work(waits->profile, thread, slice)) {
		waits->others_work_ns += ns;
	}
}

static uint64_t others_work_ns(const Profile *profile)
{
	Sum sum = { .profile = profile };

	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		sum.thread = thread;
		if (is_in_selected_process(profile, thread) && !is_followed(profile, thread))
			activity_visit(profile, thread, thread->began_ns, thread->ended_ns,
				       add_work, &sum);
	}
	return sum.ns;
}

/* Returns for how long any thread was alive. The runs in a trace may have long gaps between them.
 */
static uint64_t alive_ns(const Profile *profile)
{
	int64_t reached_ns = INT64_MIN;
	uint64_t ns = 0;

	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		if (!is_in_selected_process(profile, thread) || thread->ended_ns <= reached_ns)
			continue;
		ns += length_of(MAX(thread->began_ns, reached_ns), thread->ended_ns);
		reached_ns = thread->ended_ns;
	}
	return ns;
}

bool path_misses_the_work(const Profile *profile, Path *main_path)
{
	Waiting waiting = classify(main_path);
	uint64_t half_ns = main_path->elapsed_ns / 2;

	/* It has left the work to others, as the parent of a daemon does. */
	if (main_path->elapsed_ns < alive_ns(profile) / 2)
		return true;
	if (waiting.active_ns > half_ns)
		return false;

	OutsideWaits waits = { .profile = profile };

	path_walk_all(
		&(PathWalk){ profile, main_path, .on_wait = add_outside_wait, .data = &waits });
	if (waits.listening_ns > half_ns &&
	    (waits.has_loop || waits.wake_ups >= SERVER_WAKE_UPS_MIN))
		return true;
	if (waiting.active_ns > main_path->elapsed_ns / ACTIVE_DIVISOR)
		return false;

	uint64_t work_ns = others_work_ns(profile);
	uint64_t off_path_ns = work_ns - MIN(work_ns, waiting.others_ns + waits.others_work_ns);

	return off_path_ns > waiting.active_ns &&
	       (waiting.listening_ns + waiting.resting_ns > half_ns ||
		off_path_ns > main_path->elapsed_ns / READER_WORK_DIVISOR);
}
