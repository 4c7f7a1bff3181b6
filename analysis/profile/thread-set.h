/*
 * A set of the threads that were seen at some place. A server may start a thread for each request,
 * so the set has a limit on its size.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "weft/format.h"

#define THREAD_SET_MAX 64

typedef struct {
	int32_t tid;
	/* It is as the program set it, so it may be empty or invalid UTF-8. */
	char name[THREAD_NAME_SIZE];
	const char *host; /* It is set only in a set that may span several hosts. */
} ThreadName;

/* A zeroed struct is an empty set. */
typedef struct {
	ThreadName *threads;
	unsigned count;
	bool overflowed;
} ThreadSet;

/* Ignores a tid that is not positive, which stands for a thread that the trace does not name. */
static inline void thread_set_add(ThreadSet *set, const ThreadName *thread)
{
	if (thread->tid <= 0)
		return;
	for (unsigned i = 0; i < set->count; i++) {
		if (set->threads[i].tid == thread->tid && set->threads[i].host == thread->host) {
			if (thread->name[0])
				set->threads[i] = *thread;
			return;
		}
	}
	if (set->count == THREAD_SET_MAX) {
		set->overflowed = true;
		return;
	}
	set->threads = g_renew(ThreadName, set->threads, set->count + 1);
	set->threads[set->count++] = *thread;
}

/* Adds the threads of @other. Unless @host is NULL, they are marked as threads of that host. */
static inline void thread_set_merge_from(ThreadSet *set, const ThreadSet *other, const char *host)
{
	for (unsigned i = 0; i < other->count; i++) {
		ThreadName thread = other->threads[i];

		thread.host = host ?: thread.host;
		thread_set_add(set, &thread);
	}
	set->overflowed |= other->overflowed;
}

#define thread_set_merge(set, other) thread_set_merge_from(set, other, NULL)

static inline void thread_set_clear(ThreadSet *set)
{
	g_free(set->threads);
	*set = (ThreadSet){ 0 };
}
