#include "analysis/profile/thread-table.h"

#define IDLE_EPOCHS_MAX 4

static void free_thread(void *thread)
{
	g_free(((Thread *)thread)->wait_state);
	g_free(thread);
}

ThreadTable *thread_table_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, free_thread);
}

Thread *thread_table_find(ThreadTable *table, int32_t tid)
{
	return g_hash_table_lookup(table, GINT_TO_POINTER(tid));
}

Thread *thread_table_add(ThreadTable *table, int32_t tid)
{
	Thread *thread = thread_table_find(table, tid);

	if (!thread) {
		thread = g_new0(Thread, 1);
		thread->name.tid = tid;
		g_hash_table_insert(table, GINT_TO_POINTER(tid), thread);
	}
	thread->idle_epochs = 0;
	return thread;
}

void thread_table_set_name(ThreadTable *table, int32_t tid, const char *name)
{
	g_strlcpy(thread_table_add(table, tid)->name.name, name, THREAD_NAME_SIZE);
}

ThreadName thread_table_name(ThreadTable *table, int32_t tid)
{
	const Thread *thread = thread_table_find(table, tid);

	return thread ? thread->name : (ThreadName){ .tid = tid };
}

void thread_table_age(ThreadTable *table, Thread *thread)
{
	if (++thread->idle_epochs > IDLE_EPOCHS_MAX)
		g_hash_table_remove(table, GINT_TO_POINTER(thread->name.tid));
}
