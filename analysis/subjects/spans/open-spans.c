#include "analysis/subjects/spans/open-spans.h"

#define OPEN_MAX (1 << 17)

/* The thread's own span is looked for among this many with the same key. */
#define SEARCHED_MAX 64

struct entry {
	SpanKey key;
	OpenSpan open;
	struct entry *older; /* These two link the entries that have one key. */
	struct entry *newer;
	GList age;
	char value[];
};

struct OpenSpans {
	GHashTable *newest; /* The newest entry for each key. */
	GQueue by_age;
};

static unsigned hash_key(const void *pointer)
{
	const SpanKey *key = pointer;

	return (g_str_hash(key->value) + g_direct_hash(key->pairing) + key->pid) * 31 + key->tid;
}

static gboolean keys_are_equal(const void *first, const void *second)
{
	const SpanKey *a = first;
	const SpanKey *b = second;

	return a->pairing == b->pairing && a->host == b->host && a->pid == b->pid &&
	       a->tid == b->tid && g_str_equal(a->value, b->value);
}

OpenSpans *open_spans_new(void)
{
	OpenSpans *spans = g_new0(OpenSpans, 1);

	spans->newest = g_hash_table_new(hash_key, keys_are_equal);
	return spans;
}

static void remove_entry(OpenSpans *spans, struct entry *entry)
{
	if (entry->older)
		entry->older->newer = entry->newer;
	if (entry->newer)
		entry->newer->older = entry->older;
	else if (entry->older)
		g_hash_table_add(spans->newest, entry->older);
	else
		g_hash_table_remove(spans->newest, entry);
	g_queue_unlink(&spans->by_age, &entry->age);
	g_free(entry);
}

static void give_up_oldest(OpenSpans *spans)
{
	struct entry *oldest = g_queue_peek_head(&spans->by_age);
	SpanPairing *pairing = oldest->key.pairing;

	if (!oldest->open.needs_no_end && !pairing->without_end++)
		pairing->first_without_end = oldest->open.span;
	remove_entry(spans, oldest);
}

void open_spans_free(OpenSpans *spans)
{
	while (!g_queue_is_empty(&spans->by_age))
		give_up_oldest(spans);
	g_hash_table_unref(spans->newest);
	g_free(spans);
}

void open_spans_add(OpenSpans *spans, const SpanKey *key, const OpenSpan *span)
{
	if (spans->by_age.length == OPEN_MAX)
		give_up_oldest(spans);

	size_t size = strlen(key->value) + 1;
	struct entry *entry = g_malloc(sizeof *entry + size);

	*entry = (struct entry){ *key, *span, g_hash_table_lookup(spans->newest, key),
				 .age.data = entry };
	entry->key.value = memcpy(entry->value, key->value, size);
	if (entry->older)
		entry->older->newer = entry;
	g_hash_table_add(spans->newest, entry);
	g_queue_push_tail_link(&spans->by_age, &entry->age);
}

bool open_spans_take(OpenSpans *spans, const SpanKey *key, int32_t tid, OpenSpan *span)
{
	struct entry *newest = g_hash_table_lookup(spans->newest, key);
	struct entry *entry = newest;

	if (!newest)
		return false;
	for (unsigned i = 0; entry && entry->open.span.tid != tid; i++)
		entry = i < SEARCHED_MAX ? entry->older : NULL;
	entry = entry ?: newest;
	*span = entry->open;
	remove_entry(spans, entry);
	return true;
}
