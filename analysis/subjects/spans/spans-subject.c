/* Adds up the selected spans by name, and notes which of the application's events made none. */
#include <inttypes.h>

#include "analysis/profile/scope.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/writer/format.h"

struct tally {
	const Profile *profile;
	GHashTable *rows; /* By their interned name. */
};

static void free_row(void *pointer)
{
	SpanRow *row = pointer;

	latency_clear(&row->latency);
	g_hash_table_unref(row->host_counts);
	g_free(row);
}

static void *new_result(void)
{
	SpansProfile *spans = g_new(SpansProfile, 1);

	*spans = (SpansProfile){ .rows = g_ptr_array_new_with_free_func(free_row),
				 .pairings = g_ptr_array_new_with_free_func(g_free),
				 .events = g_ptr_array_new_with_free_func(g_free),
				 .to_ns = INT64_MAX };
	return spans;
}

static void free_result(void *result)
{
	SpansProfile *spans = result;

	g_ptr_array_unref(spans->rows);
	g_ptr_array_unref(spans->pairings);
	g_ptr_array_unref(spans->events);
	g_free(spans->missing);
	g_free(spans);
}

static void end_image(Image *image, G_GNUC_UNUSED uint64_t time)
{
	SpansProfile *spans = spans_profile(image->profile);

	spans->from_ns = image->filter.from ? spans_image_time(image, image->filter.from) : 0;
	spans->to_ns = spans_image_time(image, image->filter.to);
	spans->has_other_processes |= image->left_out;
}

/* A span counts whole if any of it is in the selected time. */
static bool is_selected(const Profile *profile, const Span *span)
{
	const SpansProfile *spans = spans_profile(profile);
	const Selection *selection = &profile->selection;

	if (span->to_ns < spans->from_ns || span->from_ns > spans->to_ns)
		return false;
	if (!selection->thread && !spans->has_other_processes)
		return true;

	const ThreadLife *thread = span_thread(profile, span);

	if (thread)
		return thread->is_selected;
	return (!spans->has_other_processes || (span->pid && span->pid == selection->pid)) &&
	       filter_has_thread(&(Filter){ .thread = selection->thread },
				 &(ThreadName){ .tid = span->tid });
}

static void add_span(const Span *span, void *data)
{
	const struct tally *tally = data;

	if (!is_selected(tally->profile, span))
		return;

	SpanRow *row = set_get(SpanRow, tally->rows, &span->name);

	if (!row->host_counts) {
		row->host_counts = g_hash_table_new(NULL, NULL);
		g_ptr_array_add(spans_profile(tally->profile)->rows, row);
	}

	size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(row->host_counts, span->host));

	g_hash_table_insert(row->host_counts, (char *)span->host, GSIZE_TO_POINTER(count + 1));
	latency_add(&row->latency, span);
}

/* What the span of --under lacks, every figure lacks. Otherwise it concerns only this subject. */
static void note_unpaired(Profile *profile, const SpanPairing *pairing)
{
	const char *code = pairing->is_selected ? "under-unpaired" : "span-unpaired";
	const Span *first = &pairing->first_without_end;

	if (pairing->without_end) {
		g_autofree char *description = span_describe(profile, first);
		g_autofree char *start = format_duration(span_start_in_trace(profile, first));

		profile_note(profile, code, pairing->is_selected,
			     "spans of %s that began and have no end are left out: %" PRIu64
			     "; the first is %s, at %s in thread %d",
			     pairing->name, pairing->without_end, description, start, first->tid);
	}
	if (pairing->without_begin)
		profile_note(profile, code, pairing->is_selected,
			     "spans of %s that ended and have no beginning are left out: %" PRIu64
			     "%s",
			     pairing->name, pairing->without_begin,
			     pairing->paired ? ""
					     : "; if another thread begins them, give --span the "
					       "field that both events have");
	if (pairing->across_gap)
		profile_note(profile, code, pairing->is_selected,
			     "spans of %s that may have been open while events were lost are left "
			     "out: %" PRIu64,
			     pairing->name, pairing->across_gap);
	if (pairing->moved && pairing->is_selected)
		profile_note(profile, "under-moved", false,
			     "spans of %s that moved between threads: %" PRIu64
			     "; for those, --under has all that the last thread did meanwhile, and "
			     "nothing of the others",
			     pairing->name, pairing->moved);
}

static void note_dropped(Profile *profile, bool has_spans)
{
	const SpansProfile *spans = spans_profile(profile);
	g_autofree char *count = g_strdup_printf(
		"%s%" PRIu64, spans->has_uncounted_drops ? "at least " : "", spans->dropped);

	profile_note(
		profile, profile->under_is_span ? "under-discarded" : "span-discarded", has_spans,
		"LTTng discarded %s events in the channel of the application's own, because its "
		"buffers were full or the events too large; record fewer, or enlarge the "
		"buffers in a session of your own",
		spans->dropped ? count : "some");
}

static void add_last_notes(Profile *profile)
{
	const SpansProfile *spans = spans_profile(profile);
	bool has_spans = false;

	for_each_item(const SpanPairing *, pairing, spans->pairings) {
		has_spans |= pairing->paired || pairing->across_gap;
		note_unpaired(profile, pairing);
	}
	if (spans->dropped || spans->has_uncounted_drops)
		note_dropped(profile, has_spans);
	if (spans->without_thread)
		profile_note(
			profile, "span-no-thread", false,
			"the application's events that do not say which thread emitted them are "
			"left out: %" PRIu64 "; " SPAN_VTID_CURE,
			spans->without_thread);
	if (spans->unnamed_callbacks)
		profile_note(profile, "span-unnamed", false,
			     "ROS 2 callbacks that have only an address: %" PRIu64
			     "; for their names, record ros2:rclcpp_callback_register from the "
			     "node's start",
			     spans->unnamed_callbacks);
}

/* Limits on a span that never ran must not pass. */
static void check_under(Profile *profile)
{
	const SpansProfile *spans = spans_profile(profile);

	for_each_item(const SpanPairing *, pairing, spans->pairings) {
		if (pairing->is_selected && pairing->paired)
			return;
	}
	profile->under->not_found =
		spans->missing ? g_strdup(spans->missing)
			       : g_strdup_printf("no two events of the trace make a span %s; 'weft "
						 "report spans' says why",
						 profile->under->function);
}

static void finish(Profile *profile)
{
	SpansProfile *spans = spans_profile(profile);
	g_autoptr(GHashTable) rows = g_hash_table_new(g_int64_hash, g_int64_equal);

	spans_visit_all(profile, add_span, &(struct tally){ profile, rows });
	for_each_item(Latency *, latency, spans->rows)
		latency_finish(latency);
	sort_by_size(spans->rows, SpanRow, latency.lengths.sum);
	sort_by_size(spans->events, EventCount, count);
	if (profile->under && profile->under_is_span)
		check_under(profile);
}

const SpanRow *spans_most_frequent(const Profile *profile)
{
	const SpanRow *most = NULL;

	for_each_item(const SpanRow *, row, spans_profile(profile)->rows) {
		if (!most || row->latency.lengths.count > most->latency.lengths.count)
			most = row;
	}
	return most;
}

const Subject spans_subject = {
	.name = "spans",
	.title = "Spans",
	.reports = (const Report *const[]){ &spans_report, NULL },
	.own_notes = (const char *const[]){ "span-*", NULL },
	.new_result = new_result,
	.end_image = end_image,
	.finish = finish,
	.add_last_notes = add_last_notes,
	.write_json = spans_write_json,
	.free_result = free_result,
};
