/* A thread claims a slot in the arena when it first needs one. The drain frees it after exit. */
#pragma once

#include <pthread.h>
#include <unistd.h>

#include "runtime/core/extents.h"

/*
 * glibc runs up to four rounds of thread-specific destructors, and a thread gives up its slot in
 * the second that weft sees. The program's own destructors, which often lock, run in the first
 * round. A thread whose first lock is in one of those still has two rounds left.
 */
#define THREAD_EXIT_ROUNDS 2

/* This must stay small, because static TLS is taken from every thread's stack. */
struct thread_local_state {
	uint32_t image; /* Equals weft_process.image while @slot is valid. */
	int32_t tid;    /* Valid together with @slot. */
	uint8_t exit_rounds;
	bool is_lttng_thread;  /* liblttng-ust started this thread. */
	bool was_rcu_reader;   /* It has run a tracepoint; see wrappers/dropin/signal.c. */
	uint8_t closing_depth; /* See wrappers/dropin/descriptor.c. */
	uint32_t timer_image;  /* Equals @image once it has tried to start a CPU timer. */
	uint32_t life_image;   /* For these three, see threads/life.c. */
	int32_t life_tid;
	uint16_t life;                     /* An index plus one, or 0. */
	uint16_t slot_index;               /* It is not in the slot, which a detach zeroes. */
	bool is_creating;                  /* It is inside the wrapper of pthread_create(). */
	struct signal_stack *signal_stack; /* See cpu/cpu-signal.c. */
	int *errno_address;
	struct arena_thread *slot;
	struct arena_hold *hold_overflow; /* See locks/holds.h. */
	/* The CFA and the return address of the frame that holds the guard. See guard.h. */
	uintptr_t guard_cfa;
	uintptr_t guard_return;
	/* They stay blocked until the guard is released; see wrappers/dropin/signal.c. */
	uint64_t deferred_signals;
};

extern WEFT_SHARED __thread struct thread_local_state weft_thread
	__attribute__((tls_model("initial-exec")));

bool thread_init(void);

/* Makes sure that the end_thread hook runs when the calling thread exits. */
void thread_watch_exit(void);

/* Does the same where the thread may allocate, which that takes if the program has many keys. */
WEFT_SHARED void weft_thread_watch_exit_at_start(void);

static inline bool thread_has_slot(void)
{
	return weft_thread.image == weft_process.image;
}

static inline bool thread_holds_locks(void)
{
	return caa_unlikely(weft_thread.slot) && weft_thread.slot->hold_count;
}

/* Returns NULL if there is no image or no free slot, or after the last destructor. Guard held. */
struct arena_thread *thread_claim_slot(void);

/* Returns the slot with this index. One that does not exist yet looks like a free one. */
struct arena_thread *thread_slot_at(uint32_t index);

/* Returns another thread's slot, or NULL. That thread may change it at any moment. */
const struct arena_thread *thread_find_slot(int32_t tid);

/* Returns the kernel's id of a thread without a system call, or 0 if the thread has exited. */
static inline int32_t thread_id_of(pthread_t thread)
{
	clockid_t clock = -1;

	/* The id of a thread's CPU clock is the inverted tid, above three bits of flags. */
	pthread_getcpuclockid(thread, &clock);
	return ~(clock >> 3);
}

/* Does the opposite. The flags ask for a thread's scheduler clock. */
static inline clockid_t thread_cpu_clock(int32_t tid)
{
	return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

static inline int32_t thread_id(void)
{
	/* Since glibc 2.43, a thread that is still running after pthread_exit() has no clock. */
	return thread_id_of(pthread_self()) ?: gettid();
}

void thread_read_name(struct arena_thread *slot);

/* Makes that thread read its name again before its next record. */
WEFT_SHARED void weft_thread_forget_name(int32_t tid);

/* A program can rename a thread at any time, so this reads the name once in each epoch. */
static inline void thread_refresh_name(struct arena_thread *slot)
{
	if (caa_unlikely(slot->named_epoch != CMM_LOAD_SHARED(weft_runtime.arena->epoch) + 1))
		thread_read_name(slot);
}
