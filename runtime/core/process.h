/*
 * The state of the traced process: its arena, and whether it may write there.
 *
 * What a forked child must not inherit lies in memory that the kernel wipes on fork. So even a
 * child made by a raw system call, which runs no handlers, never writes to its parent's arena.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <urcu/compiler.h>

#include "weft/arena.h"
#include "weft/clock.h"
#include "weft/hash.h"
#include "weft/settings.h"

/* The drop-in's libraries share a runtime in an object of its own; `weft record` has one file. */
#ifdef WEFT_DROPIN
#define WEFT_SHARED __attribute__((visibility("default")))
#else
#define WEFT_SHARED __attribute__((visibility("hidden")))
#endif

#ifdef __x86_64__
#define PAGE_SIZE_MAX 4096
#else
#define PAGE_SIZE_MAX 65536
#endif

#define EXITING_THREADS_MAX 32
#define WAITER_BUCKETS 4096
#define STACK_INDEX_SIZE (1 << 17)

enum process_state {
	PROCESS_NEW, /* Before the constructor, or just forked. */
	PROCESS_UNTRACED,
	PROCESS_TRACED,
	PROCESS_EXECUTING, /* Traced again if the exec fails. */
};

/* Wiped on fork. */
struct process {
	alignas(PAGE_SIZE_MAX)
		uint32_t image; /* Differs from every ancestor's; 0 if there is none. */
	uint32_t state;
	alignas(CACHE_LINE) uint32_t busy_without_slot;
	uint32_t dropped_during_exec; /* A loss only if the exec fails. */
	uint32_t closing_threads;     /* For both, see dropin/descriptor.c. */
	uint32_t opening_threads;
	uint64_t gave_up_at_pass; /* Plus one; see ring.c. */
	alignas(CACHE_LINE) uint64_t waiters[WAITER_BUCKETS];
	uint32_t reaping; /* For both, see thread.c. */
	struct arena_thread *exiting_threads[EXITING_THREADS_MAX];
	uint16_t slot_by_tid[ARENA_THREADS]; /* A hint: tids collide. */
	uint32_t timer_users;                /* For both, see cpu-timer.c. */
	uint32_t timers[ARENA_THREADS];      /* By slot: the kernel's id plus one, or 0. */
	uint64_t starts_used[BITMAP_WORDS(ARENA_THREADS)]; /* See wrappers/cpu-sampling.c. */
	uint32_t stack_index[STACK_INDEX_SIZE];
	uint32_t tally_index[2 * ARENA_TALLIES];
	uint32_t order_index[2 * ARENA_ORDERS];
};

/* How the core reaches the subjects, which it does not know. See runtime/start/init.c. */
struct process_hooks {
	void (*begin_image)(void);   /* The arena is new, and the drain does not read it yet. */
	void (*begin_thread)(void);  /* The calling thread has just got its slot. */
	void (*end_thread)(void);    /* The calling thread is exiting. It may have no slot. */
	void (*before_unload)(void); /* The program has called dlclose(). */
};

/* Inherited on fork. */
struct runtime {
	struct arena *arena;
	struct image_identity identity;
	enum clock_source clock;
	uint32_t images;
	uint64_t image_began; /* In ticks. Anything older was recorded in another arena. */
	struct settings settings;
	/* A seccomp filter came after weft started: any system call of ours might be fatal. */
	bool sandboxed;
	/* Somebody has called pthread_cancel, so tracepoints need shielding from it. */
	bool cancelling;

	/* The way in supplies these; either may be NULL. */
	void (*attach_child)(void);
	void (*emit_at_once)(const struct record *record, int32_t tid);

	const struct process_hooks *hooks; /* NULL until process_init(). */
};

extern WEFT_SHARED struct process weft_process;
extern WEFT_SHARED struct runtime weft_runtime;

/* Called once, from the constructor. Returns false if the kernel cannot protect a child. */
bool process_init(int argc, char **argv, enum clock_source clock,
		  const struct process_hooks *hooks);

/* Gives the process a new identity: at start-up and in a forked child, with no other thread. */
void process_identify(void);

/* Starts tracing into weft_runtime.arena, which is empty. */
void process_begin_image(void);

static inline uint64_t process_now(void)
{
	return clock_ticks(weft_runtime.clock);
}

static inline void process_count_loss(enum loss_cause cause)
{
	if (CMM_LOAD_SHARED(weft_process.image))
		uatomic_inc(&weft_runtime.arena->lost[cause]);
}

/* Sleeps until *@word is woken or is not @value, or for @ns. It is no cancellation point. */
void process_sleep(uint32_t *word, uint32_t value, uint64_t ns);
