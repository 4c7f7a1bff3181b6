/*
 * Finds a thread that can be borrowed, and stops it. It looks through /proc first, so that as a
 * rule no other thread is disturbed. A blocked thread is best, because the program loses no time.
 */
#pragma once

#include "attach/safe-point.h"
#include "attach/stopped-thread.h"

typedef struct {
	const RemoteProcess *process;
	const struct glibc *glibc;
	SafePoints *points;
	GHashTable *transferring; /* The threads that have been seen in a transfer. */
	unsigned rounds;
	unsigned busy_rounds; /* Those in which some thread was running. */
	const char *obstacle; /* Where the latest unsafe thread was, as in "in the allocator". */
} ThreadChoice;

/* @choice is all zeroes at first. Call this again whenever the modules have been listed anew. */
void thread_choice_use(ThreadChoice *choice, const RemoteProcess *process,
		       const struct glibc *glibc);
void thread_choice_deinit(ThreadChoice *choice);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ThreadChoice, thread_choice_deinit)

/*
 * Looks at each thread once. STOP_TRAP means that @thread is stopped at a safe point, and STOP_GONE
 * that another round may find one.
 */
enum stop_result thread_choice_run_round(ThreadChoice *choice, struct stopped_thread *thread);
