#include "runtime/core/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

/* This differs from every value of weft_process.image, including the 0 of an untraced process. */
#define NO_IMAGE UINT32_MAX

#define THREADS_PER_REAP 512

/* For these thread-specific keys, pthread_setspecific() does not allocate. */
#define FIRST_KEYS 32

__thread struct thread_local_state weft_thread = { .image = NO_IMAGE };

static pthread_key_t exit_key;

/* The drain then empties the slot and releases it. */
static void mark_exited(struct arena_thread *slot)
{
	/* Pairs with the barrier in drain_slot(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(slot->state, THREAD_EXITED);
}

/*
 * Reaping gives back the slots of threads that have exited. Only one thread does it at a time, so
 * that a slot cannot go to a new thread while it is being examined.
 */
static bool begin_reaping(void)
{
	return !weft_runtime.sandboxed && uatomic_cmpxchg(&weft_process.reaping, 0, 1) == 0;
}

/* Returns false if the slot's thread still exists. */
static bool reap(struct arena_thread *slot)
{
	int32_t tid = CMM_LOAD_SHARED(slot->tid);

	if (tgkill(weft_runtime.identity.pid, tid, 0) == 0)
		return false;
	if (errno == ESRCH && CMM_LOAD_SHARED(slot->state) == THREAD_LIVE &&
	    CMM_LOAD_SHARED(slot->tid) == tid)
		mark_exited(slot);
	return true;
}

/*
 * A thread can still lock after its last destructor, because glibc frees memory then and the
 * allocator may use mutexes. So it keeps its slot, and lists it for a later thread to reap. Returns
 * false if the list is full.
 */
static bool release_later(struct arena_thread *own)
{
	bool reaping = begin_reaping();
	bool listed = false;

	for (size_t i = 0; i < EXITING_THREADS_MAX; i++) {
		struct arena_thread **entry = &weft_process.exiting_threads[i];
		struct arena_thread *slot = CMM_LOAD_SHARED(*entry);

		if (slot && reaping && reap(slot))
			CMM_STORE_SHARED(*entry, NULL);
		if (!listed && !CMM_LOAD_SHARED(*entry))
			listed = uatomic_cmpxchg(entry, NULL, own) == NULL;
	}
	if (reaping)
		uatomic_xchg(&weft_process.reaping, 0);
	return listed;
}

/* A thread that claims its slot after its last destructor is never listed. This finds those. */
static void reap_all(struct arena *arena)
{
	if (!begin_reaping())
		return;
	bitmap_for_each(index, arena->threads_used, ARENA_THREADS)
		reap(thread_slot_at(index));
	uatomic_xchg(&weft_process.reaping, 0);
}

/*
 * A slot is given back at once if asynchronous cancellation has left it busy, or if it still lists
 * holds: the drain has to report those as abandoned.
 */
static bool may_keep_slot(const struct arena_thread *slot)
{
	return !weft_runtime.sandboxed && slot->busy % 2 == 0 && !slot->hold_count;
}

/* Only after an attach can the key be a high one. reap_all() finds a thread that goes unwatched. */
void thread_watch_exit(void)
{
	if (exit_key < FIRST_KEYS || weft_thread.exit_rounds)
		pthread_setspecific(exit_key, &weft_thread);
}

void weft_thread_watch_exit_at_start(void)
{
	if (exit_key >= FIRST_KEYS)
		pthread_setspecific(exit_key, &weft_thread);
}

static void end_thread(void *unused)
{
	(void)unused;
	if (++weft_thread.exit_rounds < THREAD_EXIT_ROUNDS) {
		thread_watch_exit();
		return;
	}

	int saved_errno = errno;

	weft_runtime.hooks->end_thread();
	if (thread_has_slot() &&
	    !(may_keep_slot(weft_thread.slot) && release_later(weft_thread.slot))) {
		weft_thread.image = NO_IMAGE;
		mark_exited(weft_thread.slot);
	}
	errno = saved_errno;
}

bool thread_init(void)
{
	return pthread_key_create(&exit_key, end_thread) == 0;
}

struct arena_thread *thread_slot_at(uint32_t index)
{
	static struct arena_thread missing;

	if (caa_likely(index < FIRST_THREADS))
		return &weft_runtime.arena->threads[index];
	return extents_find(TABLE_THREADS, index - FIRST_THREADS, sizeof missing) ?: &missing;
}

/* Returns the index of a slot that exists, or -1. */
static int claim_index(struct arena *arena)
{
	int index = bitmap_claim(arena->threads_used, ARENA_THREADS);

	if (index >= FIRST_THREADS &&
	    !extents_reach(TABLE_THREADS, index - FIRST_THREADS, sizeof(struct arena_thread))) {
		bitmap_release(arena->threads_used, index);
		return -1;
	}
	if (index > (int)CMM_LOAD_SHARED(weft_process.highest_slot))
		CMM_STORE_SHARED(weft_process.highest_slot, index);
	return index;
}

/* The slot has its tid already. An entry is spare once its slot has no thread of that set. */
static void list_by_tid(struct arena *arena, uint32_t tid, int index)
{
	uint16_t *set = arena->slots_by_tid[tid % TID_SETS];

	for (size_t way = 0; way < TID_WAYS; way++) {
		uint16_t seen = CMM_LOAD_SHARED(set[way]);
		uint32_t other = seen ? CMM_LOAD_SHARED(thread_slot_at(seen - 1)->tid) : 0;

		if (seen == index + 1 || ((!other || (other - tid) % TID_SETS) &&
					  uatomic_cmpxchg(&set[way], seen, index + 1) == seen))
			return;
	}
}

struct arena_thread *thread_claim_slot(void)
{
	struct arena *arena = weft_runtime.arena;
	/* This is read first, so that the slot is not valid if weft detaches meanwhile. */
	uint32_t image = CMM_LOAD_SHARED(weft_process.image);

	if (!image || weft_thread.exit_rounds >= THREAD_EXIT_ROUNDS)
		return NULL;

	int index = claim_index(arena);

	if (index < 0)
		return NULL;

	struct arena_thread *slot = thread_slot_at(index);
	int32_t tid = thread_id();

	slot->tid = weft_thread.tid = tid;
	/* Pairs with the barrier in drain_slot(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(slot->state, THREAD_LIVE);
	list_by_tid(arena, tid, index);
	/* Reaping makes a system call for each slot, so it is rarer where there are many. */
	if (uatomic_add_return(&arena->threads_started, 1) %
		    (THREADS_PER_REAP * (1 + index / THREADS_PER_REAP)) ==
	    0)
		reap_all(arena);
	thread_watch_exit();

	weft_thread.slot = slot;
	weft_thread.slot_index = index;
	cmm_barrier(); /* A signal handler trusts the slot as soon as the image matches. */
	weft_thread.image = image;
	weft_runtime.hooks->begin_thread();
	return slot;
}

static struct arena_thread *get_slot(const void *unused, int index)
{
	(void)unused;
	return thread_slot_at(index);
}

const struct arena_thread *thread_find_slot(int32_t tid)
{
	int index = arena_find_slot(weft_runtime.arena, tid, get_slot, NULL);

	return index < 0 ? NULL : thread_slot_at(index);
}

void thread_read_name(struct arena_thread *slot)
{
	slot->named_epoch = CMM_LOAD_SHARED(weft_runtime.arena->epoch) + 1;
	if (!weft_runtime.sandboxed)
		prctl(PR_GET_NAME, slot->name);
}

void weft_thread_forget_name(int32_t tid)
{
	const struct arena_thread *slot = weft_process.image ? thread_find_slot(tid) : NULL;

	if (slot)
		CMM_STORE_SHARED(((struct arena_thread *)slot)->named_epoch, 0);
}
