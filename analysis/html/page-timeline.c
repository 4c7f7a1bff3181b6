/* Writes the page's timeline. web/lanes.js reads the same numbers in the same order. */
#include "analysis/activity/spans.h"
#include "analysis/html/page.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/writer/format.h"

#define HOLDERS_NAMED 32

/* All about a stretch except its times. Many stretches share one, so each is written once. */
typedef struct {
	int64_t thread, kind, flags, wait_kind, object, row, lock, stack, waker, waker_stack;
} StretchInfo;

struct writer {
	Page *page;
	GByteArray *infos;
	json_object *threads;
	/* These give the positions of the infos and the threads, and a number for each lock. */
	GHashTable *info_positions;
	GHashTable *thread_positions;
	GHashTable *lock_numbers;
};

/* How long one thread held the lock during a wait, with one stack. */
typedef struct {
	Hold hold;
	uint64_t ns;
} Share;

struct holders {
	GHashTable *shares;
	GArray *held; /* Of Hold: the separate stretches during which anybody held the lock. */
};

static GHashTable *numbering_new(void)
{
	return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				     NULL);
}

/* Numbers the distinct values from 0. Returns true if @value is a new one. */
static bool number_value(GHashTable *numbers, const void *value, size_t size, unsigned *number)
{
	g_autoptr(GBytes) key = g_bytes_new(value, size);
	void *known;
	bool is_new = !g_hash_table_lookup_extended(numbers, key, NULL, &known);

	*number = is_new ? g_hash_table_size(numbers) : GPOINTER_TO_UINT(known);
	if (is_new)
		g_hash_table_insert(numbers, g_steal_pointer(&key), GUINT_TO_POINTER(*number));
	return is_new;
}

static int64_t intern_thread(struct writer *writer, const ThreadLife *thread)
{
	unsigned position;

	if (!thread)
		return -1;
	if (number_value(writer->thread_positions, &thread->index, sizeof thread->index, &position))
		page_append(writer->threads, lanes_position(writer->page->lanes, thread),
			    thread->name.tid, page_intern_name(writer->page, thread->name.name));
	return position;
}

static int intern_object(Page *page, const Stretch *stretch)
{
	const WaitObject *object = stretch->slice.object;

	if (!stretch->name)
		return page_intern_name(page, object ? object->name : NULL);

	g_autofree char *text = span_describe(
		page->writer.profile, &(Span){ .name = stretch->name, .fields = stretch->fields });

	return page_intern_name(page, text);
}

static unsigned intern_info(struct writer *writer, const Stretch *stretch)
{
	const Slice *slice = &stretch->slice;
	bool has_kind = slice->state == STATE_BLOCKED || slice->flags & SLICE_IN_WAIT;
	Page *page = writer->page;
	StretchInfo info = { .kind = stretch->kind, .flags = slice->flags };
	const uint64_t identity[] = { (uintptr_t)slice->object, slice->lock };
	unsigned lock, position;

	number_value(writer->lock_numbers, identity, sizeof identity, &lock);
	info.thread = intern_thread(writer, stretch->thread);
	info.wait_kind = page_intern_name(page, has_kind ? wait_kind_of(slice->kind)->name : NULL);
	info.object = intern_object(page, stretch);
	info.row = page_lock_position(page, slice->object);
	info.lock = slice->lock ? (int64_t)lock : -1;
	info.stack = page_intern_stack(page, slice->stack);
	info.waker = intern_thread(writer, slice->waker);
	info.waker_stack = page_intern_stack(page, slice->waker_stack);
	if (!number_value(writer->info_positions, &info, sizeof info, &position))
		return position;
	/* Packed numbers cannot be negative, so each is one more than its value. */
	page_pack(writer->infos, info.thread + 1, info.kind + 1, info.flags + 1, info.wait_kind + 1,
		  info.object + 1, info.row + 1, info.lock + 1, info.stack + 1, info.waker + 1,
		  info.waker_stack + 1);
	return position;
}

static unsigned hash_share(const void *share)
{
	const Hold *hold = &((const Share *)share)->hold;

	return g_direct_hash(hold->thread) * 31 + g_direct_hash(hold->stack);
}

static gboolean shares_are_equal(const void *first, const void *second)
{
	const Hold *a = &((const Share *)first)->hold;
	const Hold *b = &((const Share *)second)->hold;

	return a->thread == b->thread && a->stack == b->stack && a->reader == b->reader;
}

static int compare_shares(const void *first, const void *second)
{
	const Share *a = first;
	const Share *b = second;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

static uint64_t length_of(const Hold *hold)
{
	return (uint64_t)hold->to_ns - (uint64_t)hold->from_ns;
}

static void add_hold(const Hold *hold, void *data)
{
	struct holders *holders = data;
	Share wanted = { .hold = *hold };
	Share *share = g_hash_table_lookup(holders->shares, &wanted);
	Hold joined = *hold;

	if (!share) {
		share = g_memdup2(&wanted, sizeof wanted);
		g_hash_table_add(holders->shares, share);
	}
	share->ns += length_of(hold);
	/* Holds come in the order of their ends, so a reader's can overlap only the latest. */
	for (GArray *held = holders->held; held->len; g_array_set_size(held, held->len - 1)) {
		const Hold *last = &g_array_index(held, Hold, held->len - 1);

		if (last->to_ns < joined.from_ns)
			break;
		joined.from_ns = MIN(joined.from_ns, last->from_ns);
	}
	g_array_append_val(holders->held, joined);
}

/* Packs how long the lock was held, its number of holders, and the largest of their shares. */
static void pack_holders(struct writer *writer, GByteArray *bytes, const Slice *wait)
{
	g_autoptr(GHashTable) shares =
		g_hash_table_new_full(hash_share, shares_are_equal, g_free, NULL);
	g_autoptr(GArray) held = g_array_new(false, false, sizeof(Hold));
	uint64_t held_ns = 0;

	activity_visit_holds(writer->page->writer.profile, wait, add_hold,
			     &(struct holders){ shares, held });
	for_each_element(const Hold *, hold, held)
		held_ns += length_of(hold);

	g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_keys(shares), compare_shares);
	unsigned named = MIN(g_hash_table_size(shares), page_limit(writer->page, HOLDERS_NAMED));

	page_pack(bytes, held_ns, g_hash_table_size(shares), named);
	for (const GList *item = ranked; item && named--; item = item->next) {
		const Share *share = item->data;
		Stretch hold = lanes_hold_stretch(&share->hold);

		page_pack(bytes, intern_info(writer, &hold), share->ns);
	}
}

static void pack_stretch(struct writer *writer, GByteArray *bytes, const Stretch *stretch,
			 bool has_holders)
{
	const Lanes *lanes = writer->page->lanes;
	uint64_t from = lanes_time(lanes, stretch->slice.from_ns);
	uint64_t to = MAX(from, lanes_time(lanes, stretch->slice.to_ns));
	uint64_t woken = CLAMP(lanes_time(lanes, stretch->slice.woken_ns), from, to);

	/* The waker's moment counts back from 1 at the end, and is 0 if it is unknown. */
	page_pack(bytes, intern_info(writer, stretch), from, to - from, stretch->running_ns,
		  stretch->runnable_ns, stretch->slice.woken_ns ? to - woken + 1 : 0, has_holders);
	if (has_holders)
		pack_holders(writer, bytes, &stretch->slice);
}

static json_object *convert_lanes(Page *page)
{
	json_object *list = json_object_new_array();

	for_each_item(const ThreadLife *, thread, page->lanes->threads) {
		json_object *object = json_object_new_object();

		put_flag(object, "shared", !thread);
		put_number(object, "tid", thread ? thread->name.tid : 0);
		if (thread) {
			put(object, "host", page_convert_text(page, thread->process->host));
			put_number(object, "pid", thread->process->pid);
			put(object, "name", page_convert_text(page, thread->name.name));
		}
		json_object_array_add(list, object);
	}
	return list;
}

/* Writes "µs" for "us". Unlike a terminal, a browser can always show that letter. */
static char *duration_text(uint64_t ns)
{
	g_autofree char *plain = format_duration(ns);
	GString *text = g_string_new(plain);

	g_string_replace(text, "us", "µs", 1);
	return g_string_free(text, false);
}

static void note_merged(Page *page, StretchClass stretch_class)
{
	static const char *const names[STRETCH_CLASSES] = {
		[CLASS_LOCK_WAITS] = "waits for locks",
		[CLASS_HOLDS] = "holds",
		[CLASS_OTHER_WAITS] = "other waits",
		[CLASS_STATES] = "stretches between waits",
		[CLASS_PATH] = "pieces of the critical path",
		[CLASS_SPANS] = "spans",
	};
	const Lanes *lanes = page->lanes;
	const GArray *kept = lanes->classes[stretch_class].kept;

	if (!lanes->classes[stretch_class].merged)
		return;

	const Slice *first = &g_array_index(kept, Stretch, 0).slice;
	g_autofree char *drawn = format_amount(kept->len, UNIT_COUNT);
	g_autofree char *others = format_amount(lanes->classes[stretch_class].merged, UNIT_COUNT);
	g_autofree char *shortest =
		duration_text((uint64_t)first->to_ns - (uint64_t)first->from_ns);

	if (stretch_class == CLASS_MARKS)
		page_note_limit(page, "timeline",
				"The timeline has %s marks, and lacks the other %s. "
				"weft replay prints them all.",
				drawn, others);
	else
		page_note_limit(page, "timeline",
				"The timeline has the %s longest %s. The other %s, of at most %s "
				"each, are merged into shading.",
				drawn, names[stretch_class], others, shortest);
}

void page_put_timeline(Page *page, json_object *root)
{
	const Lanes *lanes = page->lanes;
	const PathProfile *paths = path_profile(page->writer.profile);
	g_autoptr(GHashTable) infos = numbering_new();
	g_autoptr(GHashTable) threads = numbering_new();
	g_autoptr(GHashTable) locks = numbering_new();
	g_autoptr(GByteArray) stretches = g_byte_array_new();
	g_autoptr(GByteArray) packed_infos = g_byte_array_new();
	json_object *timeline = json_object_new_object();
	struct writer writer = {
		page, packed_infos, json_object_new_array(), infos, threads, locks
	};

	for (StretchClass i = 0; i < STRETCH_CLASSES; i++) {
		for_each_element(const Stretch *, stretch, lanes->classes[i].kept)
			pack_stretch(&writer, stretches, stretch,
				     i == CLASS_LOCK_WAITS && stretch->slice.lock);
		note_merged(page, i);
	}
	if (lanes->threads->len > LANES_MAX) {
		g_autofree char *own = format_amount(LANES_MAX, UNIT_COUNT);

		page_note_limit(page, "timeline",
				"The threads after the first %s share the timeline's last lane.",
				own);
	}
	put(timeline, "path_of",
	    page_convert_text(page, paths ? path_of_interest(paths)->label : NULL));
	put_number(timeline, "length_ns", lanes->length_ns);
	put(timeline, "lanes", convert_lanes(page));
	put(timeline, "threads", writer.threads);
	put(timeline, "infos", page_convert_packed(packed_infos));
	put(timeline, "stretches", page_convert_packed(stretches));
	put(timeline, "merged", page_convert_grid(lanes->merged));
	put(root, "timeline", timeline);
}
