/* Makes the pools, sums up their rows into splits, and ranks everything. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/threads/pools.h"
#include "analysis/subjects/threads/threads-state.h"

Estimate time_split_group(const TimeSplit *split, enum wait_group group)
{
	Estimate sum = { 0 };

	for (unsigned kind = 0; kind <= LOCK_KINDS; kind++) {
		if (wait_kind_of(kind)->group == group)
			estimate_add(&sum, split->kinds[kind]);
	}
	return sum;
}

static void free_pool(void *pointer)
{
	struct pool *pool = pointer;

	g_ptr_array_unref(pool->pool.threads);
	g_ptr_array_unref(pool->pool.stacks);
	idle_places_free(pool->idle);
	g_free(pool);
}

struct builder {
	Profile *profile;
	const Survey *survey;
	GHashTable *processes; /* From Process to ProcessTime. */
};

static void add_pool(const char *name, const GPtrArray *threads, void *data)
{
	const struct builder *builder = data;
	struct threads_state *state = threads_profile(builder->profile)->state;
	const Process *process = ((const ThreadSurvey *)threads->pdata[0])->life->process;
	struct pool *pool = g_new(struct pool, 1);

	*pool = (struct pool){
		.pool = { .name = profile_intern(builder->profile, g_strdup(name)),
			  .process = process,
			  .threads = g_ptr_array_new(),
			  .stacks = g_ptr_array_new() },
		.idle = idle_places_new(builder->survey, threads),
		.process = g_hash_table_lookup(builder->processes, process),
	};
	if (!pool->process) {
		pool->process = g_new0(ProcessTime, 1);
		pool->process->process = process;
		g_hash_table_insert(builder->processes, (void *)process, pool->process);
		g_ptr_array_add(state->processes, pool->process);
	}
	for_each_item(const ThreadSurvey *, thread, threads)
		state->threads[thread->life->index] =
			(ThreadTime){ .life = thread->life, .pool = &pool->pool };
	state->is_server |= idle_places_show_server(pool->idle);
	g_ptr_array_add(state->pools, pool);
}

static ThreadsProfile *threads_profile_new(const Profile *profile)
{
	ThreadsProfile *threads = g_new0(ThreadsProfile, 1);
	struct threads_state *state = g_new0(struct threads_state, 1);

	threads->pools = g_ptr_array_new();
	threads->processes = g_ptr_array_new();
	threads->stacks = g_ptr_array_new();
	threads->state = state;
	state->threads = g_new0(ThreadTime, activity_threads(profile)->len);
	state->pools = g_ptr_array_new_with_free_func(free_pool);
	state->processes = g_ptr_array_new_with_free_func(g_free);
	state->labelled = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL);
	state->no_stack = stacks_label(profile->stacks, LABEL_NOT_SAMPLED);
	state->cpu_tick_ns = metric_accuracy(profile, &cpu_metric).tick_ns;
	tally_init(state);
	return threads;
}

void threads_profile_free(void *result)
{
	ThreadsProfile *threads = result;
	struct threads_state *state = threads->state;

	tally_deinit(state);
	g_hash_table_unref(state->labelled);
	g_ptr_array_unref(state->processes);
	g_ptr_array_unref(state->pools);
	g_free(state->threads);
	g_free(state);
	g_ptr_array_unref(threads->stacks);
	g_ptr_array_unref(threads->processes);
	g_ptr_array_unref(threads->pools);
	g_free(threads);
}

static uint64_t busy_ns(const ThreadTime *thread)
{
	uint64_t sum = 0;

	for (ThreadState state = 0; state < STATES; state++)
		sum += thread->state_ns[state];
	return sum;
}

static bool has_time(const ThreadTime *thread)
{
	return busy_ns(thread) || thread->idle_ns;
}

static bool was_counted_before_exec(const ThreadsProfile *threads, const ThreadLife *life)
{
	return life->creator && life->creator->after_exec == life &&
	       has_time(&threads->state->threads[life->creator->index]);
}

static void list_thread(ThreadsProfile *threads, ThreadTime *thread)
{
	const ThreadLife *life = thread->life;
	struct pool *pool = (struct pool *)thread->pool;
	uint64_t unexplained_ns = thread->state_ns[STATE_UNEXPLAINED];

	threads->has_all_waits |= life->has_all_waits;
	threads->lacks_all_waits |= !life->has_all_waits;
	if (!has_time(thread))
		return;
	g_ptr_array_add(pool->pool.threads, thread);
	pool->process->threads++;
	threads->threads += !was_counted_before_exec(threads, life);
	if (life->has_all_waits)
		threads->unexplained_ns[MIN(life->obstacle, LOOK_OBSTACLES)] += unexplained_ns;
	else
		threads->waits_off_ns += unexplained_ns;
}

void threads_profile_build(Profile *profile)
{
	g_autoptr(Survey) survey = survey_new(profile);
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	ThreadsProfile *threads = threads_profile_new(profile);

	profile_set_result(profile, &threads_subject, threads);
	pools_visit(survey, add_pool, &(struct builder){ profile, survey, processes });
	for_each_item(const ThreadLife *, life, activity_threads(profile)) {
		if (!life->is_selected)
			continue;
		tally_thread(profile, life);
		list_thread(threads, &threads->state->threads[life->index]);
	}
	threads_rank(profile);
}

/*
 * A sample only says where a thread ran, and the kernel's counters say for how long. So unless the
 * time is split by function, a sample's margin applies only to the kind of a block.
 */
static void add_to_split(TimeSplit *split, const struct row *row, bool is_by_function)
{
	const StackTime *time = &row->time;
	Estimate counted = { time->time.value, is_by_function ? time->time.variance : 0 };

	if (row->under == UNDER_MAYBE)
		split->maybe_under_ns += counted.value;
	if (row->under != UNDER_YES)
		return;
	estimate_add(&split->wall, counted);
	estimate_add(time->is_idle ? &split->idle : &split->states[time->state], counted);
	if (time->state == STATE_BLOCKED && !time->is_idle)
		estimate_add(&split->kinds[time->kind], time->time);
}

static void sum_up_rows(const Profile *profile)
{
	ThreadsProfile *threads = threads_profile(profile);
	bool is_by_function = profile->under && !profile->under_is_span;

	for_each_item(struct row *, row, threads->state->rows) {
		struct pool *pool = (struct pool *)row->time.pool;
		GPtrArray *wakers = row->time.wakers;

		/* A pool that never showed the function is not suspected of having run it. */
		if (!pool->pool.threads->len || !row->time.time.value)
			continue;
		add_to_split(&pool->pool.split, row, is_by_function);
		add_to_split(&pool->process->split, row, is_by_function);
		add_to_split(&threads->split, row, is_by_function);
		sort_by_size(wakers, WakerTime, ns);
		if (row->under == UNDER_YES)
			g_ptr_array_add(threads->stacks, row);
	}
}

static void mark_unsampled(const Profile *profile)
{
	ThreadsProfile *threads = threads_profile(profile);

	for_each_item(const ThreadLife *, life, activity_threads(profile)) {
		struct pool *pool = (struct pool *)threads_pool_of(profile, life);

		if (!life->is_selected || life->has_cpu_samples)
			continue;
		pool->pool.split.lacks_cpu_samples = true;
		pool->process->split.lacks_cpu_samples = true;
		threads->split.lacks_cpu_samples |= pool->pool.threads->len || !threads->threads;
	}
}

static int compare_amounts(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int compare_splits(const TimeSplit *a, const TimeSplit *b)
{
	return compare_amounts(a->wall.value - a->idle.value, b->wall.value - b->idle.value);
}

static int compare_pools(const void *first, const void *second)
{
	return compare_splits(&(*(Pool *const *)first)->split, &(*(Pool *const *)second)->split);
}

static int compare_processes(const void *first, const void *second)
{
	return compare_splits(&(*(ProcessTime *const *)first)->split,
			      &(*(ProcessTime *const *)second)->split);
}

static int compare_threads(const void *first, const void *second)
{
	return compare_amounts(busy_ns(*(ThreadTime *const *)first),
			       busy_ns(*(ThreadTime *const *)second));
}

static int compare_rows(const void *first, const void *second)
{
	const StackTime *a = *(StackTime *const *)first;
	const StackTime *b = *(StackTime *const *)second;

	return a->is_idle != b->is_idle ? a->is_idle - b->is_idle
					: compare_amounts(a->time.value, b->time.value);
}

static void reset_sums(ThreadsProfile *threads)
{
	threads->split = (TimeSplit){ 0 };
	g_ptr_array_set_size(threads->stacks, 0);
	g_ptr_array_set_size(threads->pools, 0);
	g_ptr_array_set_size(threads->processes, 0);
	for_each_item(Pool *, pool, threads->state->pools) {
		pool->split = (TimeSplit){ 0 };
		g_ptr_array_set_size(pool->stacks, 0);
		if (pool->threads->len)
			g_ptr_array_add(threads->pools, pool);
	}
	for_each_item(ProcessTime *, process, threads->state->processes) {
		process->split = (TimeSplit){ 0 };
		if (process->threads)
			g_ptr_array_add(threads->processes, process);
	}
}

void threads_rank(Profile *profile)
{
	ThreadsProfile *threads = threads_profile(profile);

	if (!threads)
		return;
	reset_sums(threads);
	sum_up_rows(profile);
	if (profile->under && !profile->under_is_span)
		mark_unsampled(profile);
	g_ptr_array_sort(threads->stacks, compare_rows);
	g_ptr_array_sort(threads->pools, compare_pools);
	g_ptr_array_sort(threads->processes, compare_processes);
	for_each_item(StackTime *, row, threads->stacks)
		g_ptr_array_add(row->pool->stacks, row);
	for_each_item(Pool *, pool, threads->pools)
		g_ptr_array_sort(pool->threads, compare_threads);
}
