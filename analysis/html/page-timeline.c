/* Writes the page's timeline. Times count from the trace's start, as --from and --to do. */
#include <math.h>

#include "analysis/html/page.h"
#include "analysis/writer/text-writer.h"

#define SHADES 25

/* Everything about a span except its times. Many spans share one, so each is written once. */
typedef struct {
	int64_t lane, kind, ending, lock, group, tid, name, stack, holder_tid, holder_name,
		holder_stack;
} SpanInfo;

static int64_t since_start_ns(const Page *page, uint64_t time_ns)
{
	return (int64_t)(time_ns - (uint64_t)page->writer.profile->began_ns);
}

static SpanInfo describe_span(Page *page, SpanKind kind, const Span *span)
{
	SpanInfo info = { .lane = span->lane->position,
			  .kind = kind,
			  .ending = span->ending,
			  .tid = span->thread.tid,
			  .holder_tid = span->holder.tid };

	info.lock = page_intern_name(page, span->lock);
	info.group = page_intern_name(page, span->group);
	info.name = page_intern_name(page, span->thread.name);
	info.stack = page_intern_stack(page, span->stack);
	info.holder_name = page_intern_name(page, span->holder.name);
	info.holder_stack = page_intern_stack(page, span->holder_stack);
	return info;
}

static unsigned intern_info(GHashTable *positions, json_object *infos, const SpanInfo *info)
{
	g_autoptr(GBytes) key = g_bytes_new(info, sizeof *info);
	unsigned position = g_hash_table_size(positions);
	void *known;

	if (g_hash_table_lookup_extended(positions, key, NULL, &known))
		return GPOINTER_TO_UINT(known);
	g_hash_table_insert(positions, g_steal_pointer(&key), GUINT_TO_POINTER(position));
	page_append(infos, info->lane, info->kind, info->ending, info->lock, info->group, info->tid,
		    info->name, info->stack, info->holder_tid, info->holder_name,
		    info->holder_stack);
	return position;
}

static void put_spans(Page *page, json_object *timeline, const Lanes *lanes)
{
	g_autoptr(GHashTable) positions = g_hash_table_new_full(
		g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
	json_object *infos = json_object_new_array();
	json_object *spans = json_object_new_array();

	for (SpanKind kind = 0; kind < SPAN_KINDS; kind++) {
		for_each_element(const Span *, span, lanes->spans[kind]) {
			SpanInfo info = describe_span(page, kind, span);
			unsigned position = intern_info(positions, infos, &info);

			page_append(spans, position, since_start_ns(page, span->time_ns),
				    span->duration_ns);
		}
	}
	put(timeline, "infos", infos);
	put(timeline, "spans", spans);
}

/* "shades" has one letter for each bin, from "a" for an empty one to "z" for a full one. */
static json_object *convert_merged(const Lanes *lanes, const MergedSpans *merged)
{
	json_object *object = json_object_new_object();
	char shades[LANE_BINS + 1] = "";

	for (unsigned i = 0; merged->bins && i < LANE_BINS; i++) {
		double share = ldexp((double)lanes_bin(lanes, merged, i), -(int)lanes->bin_shift);

		shades[i] = (char)('a' + ceil(MIN(share, 1) * SHADES));
	}
	put_number(object, "count", merged->count);
	put_number(object, "ns", merged->ns);
	put_text(object, "shades", shades);
	return object;
}

static json_object *convert_lanes(Page *page, const Lanes *lanes)
{
	json_object *list = json_object_new_array();

	for_each_item(const Lane *, lane, lanes->lanes) {
		json_object *object = json_object_new_object();
		json_object *merged = json_object_new_array_ext(SPAN_KINDS);

		for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
			json_object_array_add(merged, convert_merged(lanes, &lane->merged[kind]));
		put_flag(object, "shared", !lane->process);
		if (lane->process) {
			put(object, "host", page_convert_text(page, lane->process->host));
			put_known(object, "pid", lane->process->pid);
		}
		put_number(object, "tid", lane->thread.tid);
		put(object, "name", page_convert_text(page, lane->thread.name));
		put(object, "merged", merged);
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

static void note_merged(Page *page, const Lanes *lanes, SpanKind kind)
{
	static const char *const kinds[] = {
		[SPAN_WAIT] = "waits for locks", [SPAN_HOLD] = "holds", [SPAN_IDLE] = "other waits"
	};
	const GArray *kept = lanes->spans[kind];
	uint64_t count = 0;

	for_each_item(const Lane *, lane, lanes->lanes)
		count += lane->merged[kind].count;
	if (!count)
		return;

	g_autofree char *drawn = format_amount(kept->len, UNIT_COUNT);
	g_autofree char *others = format_amount(count, UNIT_COUNT);
	g_autofree char *shortest = duration_text(g_array_index(kept, Span, 0).duration_ns);
	g_autofree char *width = duration_text(UINT64_C(1) << lanes->bin_shift);

	page_note_limit(page, "timeline",
			"The timeline has the %s longest %s. The other %s, of at most %s each, are "
			"merged into shading in steps of %s.",
			drawn, kinds[kind], others, shortest, width);
}

void page_put_timeline(Page *page, json_object *root)
{
	Lanes *lanes = page->options->lanes;
	json_object *timeline = json_object_new_object();

	for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
		lanes_keep(lanes, kind, page_limit(page, lanes_capacity(kind)));
	for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
		note_merged(page, lanes, kind);
	if (lanes->shared)
		page_note_limit(page, "timeline",
				"The threads after the first %d share the timeline's last lane.",
				LANES_MAX);

	uint64_t bin_ns = UINT64_C(1) << lanes->bin_shift;

	put(timeline, "bins_from_ns",
	    json_object_new_int64(since_start_ns(page, lanes->first_ns & ~(bin_ns - 1))));
	put_number(timeline, "bin_ns", bin_ns);
	put(timeline, "lanes", convert_lanes(page, lanes));
	put_spans(page, timeline, lanes);
	put(root, "timeline", timeline);
}
