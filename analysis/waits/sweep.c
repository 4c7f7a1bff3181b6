/* Makes and frees the sweep's state, and finds its threads and locks. */
#include "analysis/waits/sweep.h"

void sweep_free_lock(void *pointer)
{
	struct lock *lock = pointer;

	g_array_unref(lock->waiter_groups);
	g_array_unref(lock->pending);
	g_ptr_array_unref(lock->new_waiters);
	intervals_deinit(&lock->interval_state);
	g_free(lock);
}

Contention *contention_new(ThreadTable *threads, const Filter *filter)
{
	Contention *contention = g_new(Contention, 1);

	*contention = (Contention){
		.lock_index = lock_index_new(),
		.locks = g_hash_table_new_full(g_int64_hash, g_int64_equal, sweep_free_lock, NULL),
		.file_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.threads = threads,
		.filter = filter,
		.holds = g_array_new(false, false, sizeof(struct thread_record)),
		.next_holds = g_array_new(false, false, sizeof(struct thread_record)),
		.abandoned = g_array_new(false, false, sizeof(struct thread_record)),
		.recent_handoffs = g_array_new(false, false, sizeof(struct thread_record)),
	};
	return contention;
}

void contention_free(void *state)
{
	Contention *contention = state;

	g_array_unref(contention->holds);
	g_array_unref(contention->next_holds);
	g_array_unref(contention->abandoned);
	g_array_unref(contention->recent_handoffs);
	g_hash_table_unref(contention->file_names);
	g_hash_table_unref(contention->locks);
	lock_index_free(contention->lock_index);
	g_free(contention);
}

LockIndex *contention_lock_index(const Contention *contention)
{
	return contention->lock_index;
}

void contention_observe(Contention *contention, IntervalObserver *observer, void *data)
{
	size_t i = contention->observers[0].call && contention->observers[0].call != observer;

	contention->observers[i].call = observer;
	contention->observers[i].data = data;
}

static struct thread *state_of(Thread *thread)
{
	if (!thread->wait_state)
		thread->wait_state =
			g_memdup2(&(struct thread){ .name = &thread->name }, sizeof(struct thread));
	return thread->wait_state;
}

struct thread *sweep_thread(Contention *contention, int32_t tid)
{
	return state_of(thread_table_add(contention->threads, tid));
}

struct thread *sweep_find_thread(const Contention *contention, int32_t tid)
{
	Thread *thread = thread_table_find(contention->threads, tid);

	return thread ? state_of(thread) : NULL;
}

GPtrArray *sweep_threads(const Contention *contention)
{
	g_autoptr(GList) known = g_hash_table_get_values(contention->threads->by_tid);
	GPtrArray *threads = g_ptr_array_new();

	for (const GList *link = known; link; link = link->next)
		g_ptr_array_add(threads, state_of(link->data));
	return threads;
}

static void init_lock(struct lock *lock)
{
	lock->waiter_groups = g_array_new(false, false, sizeof(struct waiter_group));
	lock->pending = g_array_new(false, false, sizeof(struct thread_record));
	lock->new_waiters = g_ptr_array_new();
}

struct lock *sweep_get_lock(Contention *contention, const struct record *wait)
{
	struct lock *lock = set_get(struct lock, contention->locks, &wait->lock.address);

	if (!lock->pending)
		init_lock(lock);
	/* Another lock can have taken this address only while nobody was waiting. */
	if (!sweep_is_awaited(lock)) {
		lock->stats = lock_index_find(contention->lock_index, &wait->lock, ORIGIN_CONTENDED,
					      wait->stack);
		lock->longest = (struct root_cause){ 0 };
		g_array_set_size(lock->pending, 0);
	}
	lock->idle = 0;
	return lock;
}

struct lock *sweep_copy_lock(Contention *contention, const struct record *wait)
{
	struct lock *copy = g_new0(struct lock, 1);

	init_lock(copy);
	copy->address = wait->lock.address;
	copy->stats = sweep_get_lock(contention, wait)->stats;
	return copy;
}
