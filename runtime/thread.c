#include "runtime/thread.h"

#include <sys/mman.h>
#include <sys/prctl.h>

/* Never a process's image, not even the 0 of one that is not traced. */
#define NO_IMAGE UINT32_MAX

/*
 * The program's own destructors, which often lock, run in the first round. A thread that first
 * locks in one of those still gets its two rounds out of the four that there are.
 */
#define EXIT_ROUNDS 2

__thread struct thread_local_state weft_thread = { .image = NO_IMAGE };

static pthread_key_t exit_key;

static void release_slot(void *unused)
{
	(void)unused;
	if (++weft_thread.exit_rounds < EXIT_ROUNDS) {
		pthread_setspecific(exit_key, &weft_thread);
		return;
	}
	if (weft_thread.cellar)
		munmap(weft_thread.cellar, CELLAR_SIZE);
	weft_thread.cellar = NULL;
	if (!thread_has_slot())
		return;
	weft_thread.image = NO_IMAGE;
	/* Pairs with the barrier in drain_thread(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(weft_thread.slot->state, THREAD_EXITED);
}

/* A key made this early is among the first 32, for which pthread_setspecific() does not allocate.
 */
bool thread_init(void)
{
	return pthread_key_create(&exit_key, release_slot) == 0;
}

struct arena_thread *thread_claim_slot(void)
{
	struct arena *arena = weft_runtime.arena;

	if (weft_thread.exit_rounds >= EXIT_ROUNDS)
		return NULL;

	int index = bitmap_claim(arena->threads_used, ARENA_THREADS);

	if (index < 0)
		return NULL;

	struct arena_thread *slot = &arena->threads[index];
	int32_t tid = thread_id();

	slot->tid = tid;
	/* Pairs with the barrier in drain_thread(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(slot->state, THREAD_LIVE);
	CMM_STORE_SHARED(weft_process.slot_by_tid[(uint32_t)tid % ARENA_THREADS], index);
	uatomic_inc(&arena->threads_started);
	pthread_setspecific(exit_key, &weft_thread);

	weft_thread.slot = slot;
	cmm_barrier(); /* A signal handler trusts the slot as soon as the image matches. */
	weft_thread.image = weft_process.image;
	return slot;
}

const struct arena_thread *thread_find_slot(int32_t tid)
{
	uint16_t index = CMM_LOAD_SHARED(weft_process.slot_by_tid[(uint32_t)tid % ARENA_THREADS]);
	const struct arena_thread *slot = &weft_runtime.arena->threads[index];

	return tid && CMM_LOAD_SHARED(slot->tid) == tid ? slot : NULL;
}

void thread_read_name(struct arena_thread *slot)
{
	slot->named_epoch = CMM_LOAD_SHARED(weft_runtime.arena->epoch) + 1;
	if (!weft_runtime.sandboxed)
		prctl(PR_GET_NAME, slot->name);
}
