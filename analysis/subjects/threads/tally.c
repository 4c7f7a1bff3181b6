/* Judges each slice, and adds its time to its row, thread, pool and process. */
#include "analysis/profile/scope.h"
#include "analysis/subjects/threads/threads-state.h"
#include "weft/clock.h"

/* How far apart the looks at a blocked thread usually are. */
#define LOOK_TICK_NS (10 * NS_PER_MS)

static Under relate(Scope *scope, const Slice *slice)
{
	const Stack *stack = slice_own_stack(slice);
	bool is_cpu_sample = slice->flags & SLICE_SAMPLED && slice->state != STATE_BLOCKED;

	if (!stack)
		return UNDER_MAYBE;

	Relation relation =
		scope_relate(scope, stack, is_cpu_sample ? STACKS_SAMPLED : STACKS_UNWOUND);

	/* A note already says that inlined functions are missing from code with no lines. */
	if (relation == RELATION_OUTSIDE || relation == RELATION_UNNAMED)
		return UNDER_NO;
	return relation_is_under(relation) ? UNDER_YES : UNDER_MAYBE;
}

Under threads_slice_under(const Profile *profile, G_GNUC_UNUSED const ThreadLife *thread,
			  const Slice *slice)
{
	if (profile->under_is_span)
		return slice->flags & SLICE_IN_SPAN ? UNDER_YES : UNDER_NO;
	return profile->under ? relate(profile->under, slice) : UNDER_YES;
}

static bool is_under_any(const GPtrArray *scopes, const Slice *slice)
{
	for_each_item(Scope *, scope, scopes) {
		if (relate(scope, slice) == UNDER_YES)
			return true;
	}
	return false;
}

static ThreadTime *find_thread(const Profile *profile, const ThreadLife *life)
{
	return &threads_profile(profile)->state->threads[life->index];
}

const Pool *threads_pool_of(const Profile *profile, const ThreadLife *thread)
{
	return find_thread(profile, thread)->pool;
}

bool threads_slice_is_idle(const Profile *profile, const ThreadLife *thread, const Slice *slice)
{
	if (slice->state != STATE_BLOCKED || !threads_profile(profile) ||
	    is_under_any(profile->not_idle_scopes, slice))
		return false;
	return is_under_any(profile->idle_scopes, slice) ||
	       idle_places_has(((const struct pool *)threads_pool_of(profile, thread))->idle, slice,
			       threads_profile(profile)->state->is_server);
}

/* The time under a function is that function's critical path, so only the user makes it idle. */
static bool counts_as_idle(const Profile *profile, const ThreadLife *thread, const Slice *slice)
{
	return threads_slice_is_idle(profile, thread, slice) &&
	       (!profile->under || is_under_any(profile->idle_scopes, slice));
}

static unsigned hash_row(const void *pointer)
{
	const StackTime *row = pointer;

	return pair_hash(row) * 31 + g_direct_hash(row->object) + row->state;
}

static gboolean rows_are_equal(const void *first, const void *second)
{
	const StackTime *a = first;
	const StackTime *b = second;

	return pair_equal(a, b) && a->object == b->object && a->state == b->state &&
	       a->kind == b->kind && a->is_idle == b->is_idle &&
	       ((const struct row *)a)->under == ((const struct row *)b)->under;
}

static void free_waker(void *waker)
{
	thread_set_clear(&((WakerTime *)waker)->threads);
	g_free(waker);
}

static void free_row(void *pointer)
{
	struct row *row = pointer;

	thread_set_clear(&row->time.threads);
	g_ptr_array_unref(row->time.wakers);
	g_clear_pointer(&row->wakers, g_hash_table_unref);
	g_free(row);
}

void tally_init(struct threads_state *state)
{
	state->rows = g_ptr_array_new_with_free_func(free_row);
	state->row_index = g_hash_table_new(hash_row, rows_are_equal);
}

void tally_deinit(struct threads_state *state)
{
	g_hash_table_unref(state->row_index);
	g_ptr_array_unref(state->rows);
}

static struct row *get_row(const Profile *profile, const ThreadLife *thread, const Slice *slice,
			   bool is_idle)
{
	struct threads_state *state = threads_profile(profile)->state;
	bool is_blocked = slice->state == STATE_BLOCKED;
	struct row key = {
		.time = { .pool = threads_pool_of(profile, thread),
			  .stack = slice_own_stack(slice) ?: state->no_stack,
			  .object = is_blocked ? slice->object : NULL,
			  .state = slice->state,
			  .kind = is_blocked ? MIN(slice->kind, LOCK_KINDS) : LOCK_KINDS,
			  .is_idle = is_idle },
		.under = threads_slice_under(profile, thread, slice),
	};
	struct row *row = g_hash_table_lookup(state->row_index, &key);

	if (!row) {
		row = g_memdup2(&key, sizeof key);
		row->time.wakers = g_ptr_array_new_with_free_func(free_waker);
		g_hash_table_add(state->row_index, row);
		g_ptr_array_add(state->rows, row);
	}
	return row;
}

static void add_thread_name(ThreadSet *set, const ThreadLife *thread)
{
	ThreadName name = thread->name;

	name.host = thread->process->host;
	thread_set_add(set, &name);
}

static void add_waker(struct row *row, const Slice *slice, uint64_t ns)
{
	if (!row->wakers)
		row->wakers = g_hash_table_new(NULL, NULL);

	WakerTime *waker = g_hash_table_lookup(row->wakers, slice->waker_stack);

	if (!waker) {
		waker = g_new0(WakerTime, 1);
		waker->stack = slice->waker_stack;
		g_hash_table_insert(row->wakers, (void *)slice->waker_stack, waker);
		g_ptr_array_add(row->time.wakers, waker);
	}
	waker->ns += ns;
	if (slice->waker)
		add_thread_name(&waker->threads, slice->waker);
}

/* However long a thread was seen to stay blocked, only the two ends of that are in doubt. */
static Estimate measure(const Profile *profile, const Slice *slice)
{
	uint64_t ns = slice->to_ns - slice->from_ns;

	if (!(slice->flags & SLICE_SAMPLED))
		return (Estimate){ ns, 0 };
	if (slice->state == STATE_BLOCKED)
		return (Estimate){ ns, (double)MIN(ns, LOOK_TICK_NS) * LOOK_TICK_NS };
	return estimate_from_ticks(ns, threads_profile(profile)->state->cpu_tick_ns);
}

/* Adds @time to @row and to its thread. The unsigned sums wrap around if it was negated. */
static void add_time(const Profile *profile, const ThreadLife *life, const Slice *slice,
		     struct row *row, Estimate time)
{
	ThreadTime *thread = find_thread(profile, life);

	estimate_add(&row->time.time, time);
	add_thread_name(&row->time.threads, life);
	if (slice->state == STATE_BLOCKED && (slice->waker || slice->waker_stack))
		add_waker(row, slice, time.value);
	if (row->under != UNDER_YES)
		return;
	if (row->time.is_idle) {
		thread->idle_ns += time.value;
		return;
	}
	thread->state_ns[slice->state] += time.value;
	if (slice->state == STATE_BLOCKED)
		thread->group_ns[wait_kind_of(slice->kind)->group] += time.value;
}

struct visit {
	const Profile *profile;
	const ThreadLife *thread;
};

static void add_slice(const Slice *slice, void *data)
{
	const Profile *profile = ((const struct visit *)data)->profile;
	const ThreadLife *thread = ((const struct visit *)data)->thread;
	struct row *row = get_row(profile, thread, slice, counts_as_idle(profile, thread, slice));

	add_time(profile, thread, slice, row, measure(profile, slice));
	row->time.waits += slice->state == STATE_BLOCKED && slice->flags & SLICE_IN_WAIT &&
			   !(slice->flags & SLICE_SAMPLED);
	find_thread(profile, thread)->unexplained_switches += slice->unexplained_switches;
	if (slice->unexplained_switches)
		find_thread(profile, thread)->switched_by_ns = slice->to_ns;
}

void tally_thread(Profile *profile, const ThreadLife *thread)
{
	activity_visit(profile, thread, thread->began_ns, thread->ended_ns, add_slice,
		       &(struct visit){ profile, thread });
}

void threads_count_as_critical(Profile *profile, const ThreadLife *thread, const Slice *slice)
{
	if (!thread->is_selected || !counts_as_idle(profile, thread, slice) ||
	    is_under_any(profile->idle_scopes, slice))
		return;

	struct row *idle = get_row(profile, thread, slice, true);
	struct row *blocked = get_row(profile, thread, slice, false);
	Estimate time = measure(profile, slice);

	add_time(profile, thread, slice, idle, (Estimate){ -time.value, -time.variance });
	add_time(profile, thread, slice, blocked, time);
	blocked->time.is_on_path = true;
	/* The last wait stays for as long as some of the time does. */
	if (idle->time.waits > (idle->time.time.value > 0)) {
		idle->time.waits--;
		blocked->time.waits++;
	}
}
