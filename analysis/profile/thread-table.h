/*
 * The threads of one image and their names, which all subjects share.
 *
 * A server may start a thread for each request, so the table cannot keep them all. Every epoch
 * names the live threads again, and a thread that several epochs have not mentioned is forgotten.
 */
#pragma once

#include "analysis/profile/thread-set.h"

typedef struct {
	ThreadName name;
	unsigned idle_epochs;
	void *wait_state; /* It belongs to the wait sweep, and is freed with the thread. */
} Thread;

typedef struct {
	GHashTable *by_tid; /* Of Thread. */
	GHashTable *
		kept_names; /* Of ThreadName, by tid. Each is filled in when its thread is freed. */
} ThreadTable;

ThreadTable *thread_table_new(void);
void thread_table_free(ThreadTable *table);

/* Adds the thread if it is new, and counts it as mentioned in this epoch. */
Thread *thread_table_add(ThreadTable *table, int32_t tid);

void thread_table_set_name(ThreadTable *table, int32_t tid, const char *name);

/* Has thread_table_name() answer for this thread until the image ends, even after it exits. */
void thread_table_keep_name(ThreadTable *table, int32_t tid);

/* Returns NULL for a thread that is not known. */
Thread *thread_table_find(const ThreadTable *table, int32_t tid);

/* A thread that is not known has an empty name. */
ThreadName thread_table_name(const ThreadTable *table, int32_t tid);

/* Counts one more epoch for the thread, and frees it if it has been idle for too many. */
void thread_table_age(ThreadTable *table, Thread *thread);
