#include "analysis/timeline/backlog.h"

#define EVENTS_MAX (1 << 19)

struct entry {
	TimelineEvent event;
	uint64_t number; /* Numbers the events as they are added. */
};

struct Backlog {
	const Listener *listener;
	GTree *entries; /* They are sorted, so that a release visits only those that it emits. */
	uint64_t added;
};

static int compare_entries(const void *first, const void *second, G_GNUC_UNUSED void *data)
{
	const struct entry *a = first;
	const struct entry *b = second;

	if (timeline_event_end_ns(&a->event) != timeline_event_end_ns(&b->event))
		return timeline_event_end_ns(&a->event) < timeline_event_end_ns(&b->event) ? -1 : 1;
	if (!a->event.lock != !b->event.lock)
		return a->event.lock ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

Backlog *backlog_new(const Listener *listener)
{
	Backlog *backlog = g_new(Backlog, 1);

	*backlog = (Backlog){ listener, g_tree_new_full(compare_entries, NULL, g_free, NULL), 0 };
	return backlog;
}

void backlog_free(Backlog *backlog)
{
	g_tree_unref(backlog->entries);
	g_free(backlog);
}

/* Emits the first event. Returns false if none has ended by @last_ns. */
static bool emit_first(Backlog *backlog, int64_t last_ns)
{
	GTreeNode *first = g_tree_node_first(backlog->entries);
	const struct entry *entry = first ? g_tree_node_key(first) : NULL;

	if (!entry || timeline_event_end_ns(&entry->event) > last_ns)
		return false;
	backlog->listener->on_event(&entry->event, backlog->listener->data);
	g_tree_remove(backlog->entries, entry);
	return true;
}

void backlog_add(Backlog *backlog, const TimelineEvent *event)
{
	struct entry entry = { *event, backlog->added++ };

	g_tree_insert(backlog->entries, g_memdup2(&entry, sizeof entry), NULL);
	if (g_tree_nnodes(backlog->entries) > EVENTS_MAX)
		emit_first(backlog, INT64_MAX);
}

void backlog_release(Backlog *backlog, int64_t last_ns)
{
	while (emit_first(backlog, last_ns))
		continue;
}
