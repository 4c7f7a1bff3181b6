/* Keeps the store's threads: who had which tid when, when each began and ended, and who made it. */
#include "analysis/activity/store.h"

struct tid_key {
	const char *host;
	int64_t tid;
};

static struct life *latest_with_tid(const Store *store, const char *host, int32_t tid)
{
	return g_hash_table_lookup(store->by_tid, &(struct tid_key){ host, tid });
}

/* Prefers the one that began last before @time, and otherwise the one that began first. */
static bool fits_better(const struct life *life, const struct life *best, int64_t time)
{
	int64_t began = life->thread.began_ns;

	if (!best)
		return true;
	if (best->thread.began_ns > time)
		return began < best->thread.began_ns;
	return began <= time && began > best->thread.began_ns;
}

struct life *lives_find(const Store *store, const char *host, int32_t pid, int32_t tid,
			int64_t time)
{
	struct life *best = NULL;

	for (struct life *life = latest_with_tid(store, host, tid); life; life = life->same_tid) {
		if ((!pid || life->thread.process->pid == pid) && fits_better(life, best, time))
			best = life;
	}
	return best;
}

static struct life *add_life(ImageActivity *activity, int32_t tid, int64_t time)
{
	Store *store = activity->store;
	const Process *process = activity->image->process;
	struct life *life = g_new(struct life, 1);

	*life = (struct life){
		.thread = { process,
			    { tid, .host = process->host },
			    .began_ns = time,
			    .ended_ns = time,
			    .is_main = tid == process->pid },
		.same_tid = latest_with_tid(store, process->host, tid),
		.inputs = g_new(struct inputs, 1),
	};
	for (enum input input = 0; input < INPUTS; input++)
		track_init(&life->inputs->entries[input], store->file, sizeof(struct entry));
	track_init(&life->inputs->counters, store->file, sizeof(struct counters));
	track_init(&life->slices, store->file, sizeof(struct stored_slice));
	g_hash_table_insert(
		store->by_tid,
		g_memdup2(&(struct tid_key){ process->host, tid }, sizeof(struct tid_key)), life);
	g_ptr_array_add(store->lives, life);
	g_ptr_array_add(activity->lives, life);
	return life;
}

static void update_name(struct life *life, const Image *image)
{
	ThreadName name = thread_table_name(image->threads, life->thread.name.tid);

	if (*name.name)
		memcpy(life->thread.name.name, name.name, sizeof name.name);
}

struct life *lives_get(ImageActivity *activity, int32_t tid, int64_t time)
{
	const Process *process = activity->image->process;
	struct life *found = NULL;

	for (struct life *life = latest_with_tid(activity->store, process->host, tid); life;
	     life = life->same_tid) {
		if (life->thread.process != process)
			continue;
		found = life;
		if (life->thread.began_ns <= time)
			break;
	}
	found = found ?: add_life(activity, tid, time);
	if (!found->has_start)
		found->thread.began_ns = MIN(found->thread.began_ns, time);
	if (!found->has_end)
		found->thread.ended_ns = MAX(found->thread.ended_ns, time);
	update_name(found, activity->image);
	return found;
}

struct life *lives_start(ImageActivity *activity, int32_t tid, int64_t time)
{
	struct life *life = lives_get(activity, tid, time);

	if (life->has_end && life->thread.ended_ns <= time)
		life = add_life(activity, tid, time);
	life->has_start = true;
	return life;
}

void life_flush(struct life *life)
{
	for (enum input input = 0; input < INPUTS; input++)
		track_flush(&life->inputs->entries[input]);
	track_flush(&life->inputs->counters);
}

void life_free_inputs(struct life *life)
{
	if (!life->inputs)
		return;
	for (enum input input = 0; input < INPUTS; input++)
		track_deinit(&life->inputs->entries[input]);
	track_deinit(&life->inputs->counters);
	g_clear_pointer(&life->inputs, g_free);
}

void life_free(void *life)
{
	life_free_inputs(life);
	track_deinit(&((struct life *)life)->slices);
	g_free(life);
}

/* Without the kernel's counters, nothing shows that a thread lived beyond its own events. */
static void set_bounds(struct life *life, const Image *image, uint64_t end)
{
	ThreadLife *thread = &life->thread;
	int64_t image_began = store_time(image, image->began);
	int64_t from = store_time(image, image->filter.from);
	int64_t to = store_time(image, image->filter.to);

	if (thread->began_ns < image_began || thread->is_main)
		thread->began_ns = image_began;
	if (!life->has_end && (thread->clocks || thread->is_main))
		thread->ended_ns = store_time(image, end);

	thread->began_ns = CLAMP(thread->began_ns, from, to);
	thread->ended_ns =
		life->is_lttngs ? thread->began_ns : CLAMP(thread->ended_ns, thread->began_ns, to);
}

void lives_end_image(ImageActivity *activity, uint64_t time)
{
	const Image *image = activity->image;

	for_each_item(struct life *, life, activity->lives) {
		ThreadLife *thread = &life->thread;

		if (!life->has_end)
			update_name(life, image);
		set_bounds(life, image, time);
		life->executed = image->end == END_EXECUTED;
		thread->routine = activity->store->stacks->pdata[life->routine];
		thread->is_selected = !image->left_out && !life->is_lttngs &&
				      filter_has_thread(&image->filter, &thread->name);
		thread->has_all_waits = activity->has_all_waits;
		thread->has_cpu_samples = activity->has_cpu_samples;
		thread->obstacle = activity->obstacle;
		image->process->threads -= life->is_lttngs && image->process->threads > 1;
		life_flush(life);
	}
}

static int compare_beginnings(const void *first, const void *second)
{
	const ThreadLife *a = *(const ThreadLife *const *)first;
	const ThreadLife *b = *(const ThreadLife *const *)second;

	return (a->began_ns > b->began_ns) - (a->began_ns < b->began_ns);
}

/* The time between two images, in which the next program is loaded, goes to the later one. */
static bool link_across_exec(const Store *store, struct life *life)
{
	ThreadLife *thread = &life->thread;
	struct life *before = lives_find(store, thread->process->host, thread->process->pid,
					 thread->name.tid, thread->began_ns - 1);

	if (!before || !before->executed || before->thread.index >= thread->index ||
	    before->thread.after_exec)
		return false;
	before->thread.after_exec = thread;
	before->thread.ended_ns =
		CLAMP(thread->began_ns, before->thread.began_ns, before->thread.ended_ns);
	thread->creator = &before->thread;
	thread->began_ns = before->thread.ended_ns;
	if (before->thread.ended_ns > before->thread.began_ns)
		life->first_counters = before->last_counters;
	return true;
}

static void link_to_creator(const Store *store, struct life *life)
{
	ThreadLife *thread = &life->thread;
	const Process *process = thread->process;
	int32_t pid = thread->is_main ? process->parent : process->pid;
	int32_t tid = life->creator_tid ?: thread->is_main ? pid : 0;
	const struct life *creator = lives_find(store, process->host, pid, tid, thread->began_ns);

	if (creator && creator->thread.index < thread->index)
		thread->creator = &creator->thread;
}

void lives_finish(Store *store)
{
	g_ptr_array_sort(store->lives, compare_beginnings);
	for (unsigned i = 0; i < store->lives->len; i++)
		((ThreadLife *)store->lives->pdata[i])->index = i;
	for_each_item(struct life *, life, store->lives) {
		if (!life->thread.is_main || !link_across_exec(store, life))
			link_to_creator(store, life);
	}
}
