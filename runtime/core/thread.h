/*
 * Each thread's slot in the arena: claimed when the thread first needs it, and given back to the
 * drain once it has exited.
 */
#pragma once

#include <pthread.h>
#include <unistd.h>

#include "runtime/core/process.h"

/*
 * The program's own destructors, which often lock, run in the first round. A thread that first
 * locks in one of those still gets its two rounds out of the four that there are.
 */
#define THREAD_EXIT_ROUNDS 2

/* Kept small: static TLS comes out of every thread's stack. */
struct thread_local_state {
	uint32_t image; /* Equals weft_process.image while @slot is valid. */
	int32_t tid;    /* Set with @slot. */
	uint8_t exit_rounds;
	bool is_lttng_thread;  /* liblttng-ust started this thread. */
	bool was_rcu_reader;   /* It has run a tracepoint; see dropin/signal.c. */
	uint8_t closing_depth; /* See dropin/descriptor.c. */
	uint32_t timer_image;  /* Equals @image once it has tried to start a CPU timer. */
	struct signal_stack *signal_stack; /* See cpu-signal.c. */
	int *errno_address;
	struct arena_thread *slot;
	struct arena_hold *hold_overflow; /* For the holds that the slot has no room for. */
	/* The recursion guard: the frame that holds it. See guard.h. */
	uintptr_t guard_cfa;
	uintptr_t guard_return;
	uint64_t deferred_signals; /* Blocked until the guard is left; see dropin/signal.c. */
};

extern WEFT_SHARED __thread struct thread_local_state weft_thread
	__attribute__((tls_model("initial-exec")));

bool thread_init(void);

static inline bool thread_has_slot(void)
{
	return weft_thread.image == weft_process.image;
}

static inline bool thread_holds_locks(void)
{
	return caa_unlikely(weft_thread.slot) && weft_thread.slot->hold_count;
}

/* Returns NULL if the table is full, or the thread has all but exited. Guard held. */
struct arena_thread *thread_claim_slot(void);

/* Returns another thread's slot, or NULL. That thread may change it at any moment. */
const struct arena_thread *thread_find_slot(int32_t tid);

/* The kernel's id of a thread, without a system call; 0 once it has exited. */
static inline int32_t thread_id_of(pthread_t thread)
{
	clockid_t clock = -1;

	/* The kernel's name for a thread's CPU clock is the inverted tid, above three flag bits. */
	pthread_getcpuclockid(thread, &clock);
	return ~(clock >> 3);
}

static inline int32_t thread_id(void)
{
	/* From glibc 2.43, a thread that has called pthread_exit has no clock, but may run on. */
	return thread_id_of(pthread_self()) ?: gettid();
}

/* Programs name their threads at any time, so look again once in each epoch. */
void thread_read_name(struct arena_thread *slot);

WEFT_SHARED void weft_thread_forget_name(int32_t tid);

static inline void thread_refresh_name(struct arena_thread *slot)
{
	if (caa_unlikely(slot->named_epoch != CMM_LOAD_SHARED(weft_runtime.arena->epoch) + 1))
		thread_read_name(slot);
}
