#include "analysis/profile/thread-table.h"

#define IDLE_EPOCHS_MAX 4

static void free_thread(void *thread)
{
	g_free(((Thread *)thread)->wait_state);
	g_free(thread);
}

ThreadTable *thread_table_new(void)
{
	ThreadTable *table = g_new(ThreadTable, 1);

	table->by_tid = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
	table->kept_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return table;
}

void thread_table_free(ThreadTable *table)
{
	g_hash_table_unref(table->by_tid);
	g_hash_table_unref(table->kept_names);
	g_free(table);
}

Thread *thread_table_find(const ThreadTable *table, int32_t tid)
{
	return g_hash_table_lookup(table->by_tid, GINT_TO_POINTER(tid));
}

Thread *thread_table_add(ThreadTable *table, int32_t tid)
{
	Thread *thread = thread_table_find(table, tid);

	if (!thread) {
		thread = g_new0(Thread, 1);
		thread->name.tid = tid;
		g_hash_table_insert(table->by_tid, GINT_TO_POINTER(tid), thread);
	}
	thread->idle_epochs = 0;
	return thread;
}

void thread_table_set_name(ThreadTable *table, int32_t tid, const char *name)
{
	g_strlcpy(thread_table_add(table, tid)->name.name, name, THREAD_NAME_SIZE);
}

void thread_table_keep_name(ThreadTable *table, int32_t tid)
{
	if (!g_hash_table_contains(table->kept_names, GINT_TO_POINTER(tid)))
		g_hash_table_insert(table->kept_names, GINT_TO_POINTER(tid),
				    g_memdup2(&(ThreadName){ .tid = tid }, sizeof(ThreadName)));
}

ThreadName thread_table_name(const ThreadTable *table, int32_t tid)
{
	const Thread *thread = thread_table_find(table, tid);
	const ThreadName *name =
		thread ? &thread->name
		       : g_hash_table_lookup(table->kept_names, GINT_TO_POINTER(tid));

	return name ? *name : (ThreadName){ .tid = tid };
}

void thread_table_age(ThreadTable *table, Thread *thread)
{
	void *tid = GINT_TO_POINTER(thread->name.tid);

	if (++thread->idle_epochs <= IDLE_EPOCHS_MAX)
		return;

	ThreadName *kept = g_hash_table_lookup(table->kept_names, tid);

	if (kept && *thread->name.name)
		*kept = thread->name;
	g_hash_table_remove(table->by_tid, tid);
}
