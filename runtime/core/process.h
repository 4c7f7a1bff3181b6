/*
 * The state of the traced process: its arena, and whether it may write there. The runtime's other
 * folders are built on this one, and none of them knows about interposing or about LTTng.
 *
 * Whatever a forked child must not inherit is in struct process, which the kernel wipes on fork. So
 * even a child of a raw system call, which runs no handlers, never writes to its parent's arena.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <urcu/compiler.h>

#include "weft/arena.h"
#include "weft/clock.h"
#include "weft/hash.h"
#include "weft/settings.h"

/* Marks what the wrappers use. The drop-in exports it, because they are in other libraries. */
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
#define THREAD_STARTS_MAX 4096
#define APPEND_ROOT_BITS 13
#define APPEND_ROOTS (1 << APPEND_ROOT_BITS)

enum process_state {
	PROCESS_NEW, /* The constructor has not run, or the process has just been forked. */
	PROCESS_UNTRACED,
	PROCESS_TRACED,
	PROCESS_EXECUTING, /* The drop-in has paused for an exec or an exit. */
};

/* The state that is wiped on fork. It includes tables that belong to other folders. */
struct process {
	/* Numbers the image, and differs from every ancestor's. It is 0 until tracing starts. */
	alignas(PAGE_SIZE_MAX) uint32_t image;
	uint32_t state;
	alignas(CACHE_LINE) uint32_t busy_without_slot;
	uint32_t dropped_during_exec; /* These count as lost only if the exec fails. */
	uint32_t closing_threads;     /* For these two, see wrappers/dropin/descriptor.c. */
	uint32_t opening_threads;
	uint32_t registering_threads; /* For these two, see wrappers/dropin/rcu-reader.c. */
	uint32_t forking_threads;
	alignas(CACHE_LINE) uint64_t waiters[WAITER_BUCKETS]; /* See locks/waiters.h. */
	uint32_t system_call_users; /* See process_begin_system_calls(). */
	uint32_t polling_clocks;    /* See threads/life.c. */
	/* For each slot, its CPU timer's id plus one, or 0. For the rest, see cpu/cpu-timer.c. */
	uint32_t timers[2 * ARENA_THREADS];
	uint64_t starts_used[BITMAP_WORDS(THREAD_STARTS_MAX)]; /* See wrappers/threads.c. */
	int32_t attach_lock;                                   /* See wrappers/attach.c. */
	uint32_t reaping;                                      /* For these two, see thread.c. */
	/* From here on, everything is about one arena, and process_forget_arena() clears it. */
	struct arena_thread *exiting_threads[EXITING_THREADS_MAX];
	uint64_t gave_up_at_pass; /* The drain's pass plus one; see wait_for_segment(). */
	uint32_t highest_slot;
	uint32_t extents_used; /* For these two, see extents.c. */
	char *table_extents[GROWING_TABLES][TABLE_EXTENTS_MAX];
	/* The indices of four tables in the arena; see append-table.h. */
	uint32_t stack_roots[APPEND_ROOTS];
	uint32_t tally_roots[APPEND_ROOTS];
	uint32_t order_roots[APPEND_ROOTS];
	uint32_t path_roots[APPEND_ROOTS];
};

/* How the core reaches the subjects, which it does not know. See runtime/start/init.c. */
struct process_hooks {
	void (*begin_image)(void);   /* The arena is new, and the drain does not read it yet. */
	void (*begin_thread)(void);  /* The calling thread has just got its slot. */
	void (*end_thread)(void);    /* The calling thread is exiting. It may have no slot. */
	void (*before_unload)(void); /* The program has called dlclose(). */
};

/* The state that a forked child inherits. */
struct runtime {
	struct arena *arena;
	bool shares_arena;       /* It is a memfd that the collector has too. */
	uint32_t shared_extents; /* How many extents that has room for. */
	struct image_identity identity;
	enum clock_source clock;
	uint32_t images; /* How many images this process and its forked ancestors have begun. */
	uint64_t image_began; /* In ticks. Anything older was recorded in another arena. */
	struct settings settings;
	/* A seccomp filter was installed after weft started, so any system call might be fatal. */
	bool sandboxed;
	/* The program has called pthread_cancel(), so the guard has to disable cancellation. */
	bool cancelling;
	/* The image that the latest attach began, or 0. */
	uint32_t attached_image;
	/* Counts the attaches and detaches. What a thread has kept from before one is stale. */
	uint32_t attachments;
	/* This is set in an attached process and its children. It detaches if weft has gone. */
	void (*check_attachment)(void);

	/* `weft record` sets this. It starts tracing in a child whose fork ran no handlers. */
	void (*attach_child)(void);
	/* The drop-in sets this. It emits a wait from the waiting thread itself. */
	void (*emit_at_once)(const struct record *record, int32_t tid);

	const struct process_hooks *hooks; /* NULL until process_init(). */
};

extern WEFT_SHARED struct process weft_process;
extern WEFT_SHARED struct runtime weft_runtime;

/* Only for runtime_init(). It fails if the kernel cannot wipe memory on fork, for example. */
bool process_init(int argc, char **argv, enum clock_source clock,
		  const struct process_hooks *hooks);

/* Sets the command line that the trace shows. No thread may be recording. */
void process_set_command(int argc, char **argv);

/* Sets weft_runtime.identity, at start-up or in a forked child. No thread may be recording. */
void process_identify(void);

/* Starts tracing into weft_runtime.arena, which is empty. */
void process_begin_image(void);

/* Whether the image that is about to begin is that of an attach. It is for the begin_image hook. */
static inline bool process_is_attaching(void)
{
	return weft_runtime.attached_image > weft_runtime.images;
}

/* Clears the state that refers to the arena, before another one takes its place. */
void process_forget_arena(void);

/* Zeroes a static table, and gives its whole pages back to the kernel. */
void process_clear(void *table, size_t size);

/* Puts private zeroes in the place of a shared mapping, which other threads may still be using. */
bool process_unshare(void *memory, size_t size);

/* Slow paths call this, in any context. The process may have detached when it returns. */
static inline void process_check_attachment(void)
{
	void (*check)(void) = CMM_LOAD_SHARED(weft_runtime.check_attachment);

	if (caa_unlikely(check))
		check();
}

/* A load followed by a store would fetch the cache line from another CPU twice. */
static inline void prefetch_for_writing(const void *address)
{
#ifdef __x86_64__
	__asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

static inline uint64_t process_now(void)
{
	return clock_ticks(weft_runtime.clock);
}

static inline void process_count_loss(enum loss_cause cause)
{
	if (CMM_LOAD_SHARED(weft_process.image))
		uatomic_inc(&weft_runtime.arena->lost[cause]);
}

/* Returns false in a sandbox. Otherwise, a new sandbox waits for process_end_system_calls(). */
static inline bool process_begin_system_calls(void)
{
	/* This is a full barrier. It pairs with the one in weft_cpu_timer_before_sandbox(). */
	uatomic_add_return(&weft_process.system_call_users, 1);
	if (!CMM_LOAD_SHARED(weft_runtime.sandboxed))
		return true;
	uatomic_dec(&weft_process.system_call_users);
	return false;
}

static inline void process_end_system_calls(void)
{
	uatomic_sub_return(&weft_process.system_call_users, 1);
}

/* Sleeps for @ns, or until *@word is woken or is not @value. It is not a cancellation point. */
void process_sleep(uint32_t *word, uint32_t value, uint64_t ns);

/*
 * Records a program or a child that the process starts, so that a report can name one that left no
 * trace. This is safe in a signal handler and in a vfork child. @path may be NULL.
 */
WEFT_SHARED void weft_launch_note(enum launch_kind kind, uint64_t time, int32_t pid, int32_t parent,
				  const char *path, int error);
