#include "analysis/journal/backlog.h"

#define MOMENTS_MAX (1 << 19)

struct Backlog {
	const Listener *listener;
	GArray *moments;
	GHashTable *processes; /* By tid. */
};

Backlog *backlog_new(const Listener *listener)
{
	Backlog *backlog = g_new(Backlog, 1);

	*backlog = (Backlog){ listener, g_array_new(false, false, sizeof(Moment)),
			      g_hash_table_new(NULL, NULL) };
	return backlog;
}

void backlog_free(Backlog *backlog)
{
	g_array_unref(backlog->moments);
	g_hash_table_unref(backlog->processes);
	g_free(backlog);
}

static int compare_moments(const void *first, const void *second)
{
	const Moment *a = first;
	const Moment *b = second;

	if (moment_end_ns(a) != moment_end_ns(b))
		return moment_end_ns(a) < moment_end_ns(b) ? -1 : 1;
	return (b->lock != NULL) - (a->lock != NULL);
}

/* The sort is stable. */
static void tell(Backlog *backlog, int64_t last_ns, unsigned most)
{
	const Moment *moments = (const Moment *)backlog->moments->data;
	unsigned count = 0;

	g_array_sort(backlog->moments, compare_moments);
	for (; count < most && moment_end_ns(&moments[count]) <= last_ns; count++)
		backlog->listener->hear(&moments[count], backlog->listener->data);
	if (count)
		g_array_remove_range(backlog->moments, 0, count);
}

void backlog_add(Backlog *backlog, const Moment *moment)
{
	g_array_append_vals(backlog->moments, moment, 1);
	if (backlog->moments->len == MOMENTS_MAX)
		tell(backlog, INT64_MAX, MOMENTS_MAX / 2);
}

void backlog_release(Backlog *backlog, int64_t last_ns)
{
	tell(backlog, last_ns, backlog->moments->len);
}

void backlog_define_thread(Backlog *backlog, int32_t tid, const Process *process)
{
	g_hash_table_insert(backlog->processes, GINT_TO_POINTER(tid), (void *)process);
}

const Process *backlog_process(const Backlog *backlog, int32_t tid)
{
	return g_hash_table_lookup(backlog->processes, GINT_TO_POINTER(tid));
}
