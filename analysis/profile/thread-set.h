/* The threads seen at some place. A server may start one for each request, so the set is capped. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "weft/format.h"

#define THREAD_SET_MAX 64

typedef struct {
	int32_t tid;
	char name[THREAD_NAME_SIZE]; /* As the program set it: any bytes, or none. */
	const char *host;            /* Set only in a set that may span hosts. */
} ThreadName;

/* All zeroes is empty. */
typedef struct {
	ThreadName *threads;
	unsigned count;
	bool overflowed;
} ThreadSet;

/* Passes over a tid that is not positive: those stand for threads that the trace does not name. */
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

static inline void thread_set_merge(ThreadSet *set, const ThreadSet *other)
{
	for (unsigned i = 0; i < other->count; i++)
		thread_set_add(set, &other->threads[i]);
	set->overflowed |= other->overflowed;
}

/* The same for threads of @host, whose ids another host may use too. */
static inline void thread_set_merge_from(ThreadSet *set, const ThreadSet *other, const char *host)
{
	for (unsigned i = 0; i < other->count; i++) {
		ThreadName thread = other->threads[i];

		thread.host = host;
		thread_set_add(set, &thread);
	}
	set->overflowed |= other->overflowed;
}

static inline void thread_set_clear(ThreadSet *set)
{
	g_free(set->threads);
	*set = (ThreadSet){ 0 };
}
