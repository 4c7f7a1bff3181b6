/*
 * Sums a thread's short waits by lock and stack. A run is a series of such waits with no long wait
 * and no pause between them. The reader spreads them over the run's time, where they can therefore
 * overlap nothing else that is known of the thread.
 */
#include "analysis/sums/summarizer-state.h"

/* A longer pause might have a blocking call in it that is recorded singly. */
#define PAUSE_MAX_NS (800 * NS_PER_US)

/* This gives the lengths to within about 3%. */
#define LENGTH_BITS 6

/* A run's waits at one stack. */
struct part {
	Waiter waiter; /* It comes first, so that either pointer gives the other. */
	LockStats *stats;
	struct record first_wait;
	Histogram lengths;
	uint64_t timeouts;
	bool has_other_locks;
};

struct run {
	int32_t tid;
	uint64_t from; /* It is 0 until a wait has ended. */
	uint64_t to;
	uint64_t ns;
	unsigned waits;
	GPtrArray *parts;
};

static void free_part(void *pointer)
{
	struct part *part = pointer;

	thread_set_clear(&part->waiter.threads);
	g_array_unref(part->waiter.shares);
	histogram_clear(&part->lengths);
	g_free(part);
}

static void free_run(void *run)
{
	g_ptr_array_unref(((struct run *)run)->parts);
	g_free(run);
}

static struct run *find_run(const Summarizer *summarizer, int32_t tid)
{
	return g_hash_table_lookup(summarizer->runs, GINT_TO_POINTER(tid));
}

static struct run *get_run(Summarizer *summarizer, int32_t tid)
{
	struct run *run = find_run(summarizer, tid);

	if (!run) {
		run = g_new(struct run, 1);
		*run = (struct run){ tid, .parts = g_ptr_array_new_with_free_func(free_part) };
		g_hash_table_insert(summarizer->runs, GINT_TO_POINTER(tid), run);
	}
	return run;
}

static Waiter *find_waiter(const struct thread *thread, LockStats *stats, const Waiter *key,
			   void *data)
{
	Summarizer *summarizer = data;
	const struct record *wait = &thread->wait.record;

	if (key->left_out)
		return &summarizer->long_waiter;

	struct run *run = get_run(summarizer, thread->name->tid);

	for_each_item(struct part *, part, run->parts) {
		const struct lock_identity *lock = &part->first_wait.lock;

		if (part->stats != stats || part->waiter.stack != key->stack ||
		    part->waiter.retakes != key->retakes || lock->flags != wait->lock.flags)
			continue;
		part->has_other_locks |= lock->address != wait->lock.address ||
					 lock->generation != wait->lock.generation;
		return &part->waiter;
	}

	struct part *part = g_new(struct part, 1);

	*part = (struct part){ *key, stats, .first_wait = *wait };
	part->waiter.shares = g_array_new(false, false, sizeof(BlameShare));
	g_ptr_array_add(run->parts, part);
	return &part->waiter;
}

void short_waits_init(Summarizer *summarizer)
{
	summarizer->runs = g_hash_table_new_full(NULL, NULL, NULL, free_run);
	summarizer->sweep->waiter_source.find = find_waiter;
	summarizer->sweep->waiter_source.data = summarizer;
}

void short_waits_add(Summarizer *summarizer, const Interval *wait)
{
	struct run *run = find_run(summarizer, wait->thread.tid);
	struct part *part = (struct part *)sweep_thread(summarizer->sweep, run->tid)->wait.waiter;

	histogram_add(&part->lengths, wait->to - wait->from);
	part->timeouts += wait->timed_out;
	run->from = run->from ? MIN(run->from, wait->from) : wait->from;
	run->waits++;
	run->ns += wait->to - wait->from;
	/* A record that came late can make two waits overlap a little. */
	run->to = MAX(MAX(run->to, wait->to), run->from + run->ns);
}

static void put_part(Summarizer *summarizer, const struct run *run, const struct part *part,
		     struct span place)
{
	g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(HistogramCount));
	struct lock_identity lock = part->first_wait.lock;

	/* A semaphore may have turned out to be a lock since its first wait. */
	lock.kind = part->stats->origin.lock.kind;
	histogram_list(&part->lengths, LENGTH_BITS, lengths);
	summarizer_put(summarizer, (WaitSum){
					   .kind = SUM_WAITS,
					   .tid = run->tid,
					   .lock = lock,
					   .stack = part->waiter.stack,
					   .site = part->first_wait.stack,
					   .from = place.from,
					   .to = place.to,
					   .before_ns = place.from - run->from,
					   .after_ns = run->to - place.to,
					   .ns = part->lengths.sum,
					   .timeouts = part->timeouts,
					   .retake_ns = part->waiter.retake_ns,
					   .overtakes = part->waiter.overtakes,
					   .retakes = part->waiter.retakes,
					   .has_other_locks = part->has_other_locks,
					   .lengths = lengths,
					   .shares = part->waiter.shares,
				   });
}

/* Returns true if the run has been put out. That must wait while the sweep still adds to it. */
static gboolean put_run(G_GNUC_UNUSED void *tid, void *pointer, void *data)
{
	Summarizer *summarizer = data;
	const struct run *run = pointer;
	const struct thread *thread = sweep_find_thread(summarizer->sweep, run->tid);
	struct span place = { run->from, run->from };
	uint64_t placed_ns = 0;

	if (thread && thread->wait.lock && !thread->wait.waiter->left_out)
		return false;
	/* Each part gets a share of the run's time, in proportion to its waiting. */
	for_each_item(struct part *, part, run->parts) {
		lock_stats_pass_on_deferred(part->stats, &part->waiter, &summarizer->long_waiter);
		if (!part->lengths.count)
			continue;
		placed_ns += part->lengths.sum;
		place.from = place.to;
		place.to = run->from + prorate(run->to - run->from, placed_ns, run->ns);
		put_part(summarizer, run, part, place);
	}
	return true;
}

void short_waits_prepare(Summarizer *summarizer, int32_t tid, const struct record *wait)
{
	struct run *run = find_run(summarizer, tid);

	if (run &&
	    (wait->flags & RECORD_KEPT || wait->time > run->to + PAUSE_MAX_NS ||
	     wait->time > run->from + SUM_INTERVAL_NS || run->waits >= SUM_WAITS_MAX - 1) &&
	    put_run(NULL, run, summarizer))
		g_hash_table_remove(summarizer->runs, GINT_TO_POINTER(tid));
}

void short_waits_put_all(Summarizer *summarizer)
{
	g_hash_table_foreach_remove(summarizer->runs, put_run, summarizer);
}
