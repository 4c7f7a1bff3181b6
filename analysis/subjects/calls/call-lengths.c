/* Measures single calls, where the trace has each entry and exit, and ranks their functions. */
#include "analysis/subjects/calls/image-calls.h"

/* One function's calls in one image. Its name is known only when the image ends. */
struct function_lengths {
	uint64_t address;
	uint32_t site; /* One of the sites that call it. */
	Latency latency;
};

static void free_lengths(void *pointer)
{
	latency_clear(&((struct function_lengths *)pointer)->latency);
	g_free(pointer);
}

/* Sites whose definitions are still to come are kept apart, and merged by name in the end. */
static Latency *find_latency(ImageCalls *calls, uint32_t path)
{
	uint32_t site = image_calls_path(calls, path)->site;
	const RawStack *raw = image_stack(calls->image, site);
	uint64_t key = ~(uint64_t)site;

	if (!site)
		return NULL;
	if (raw && raw->depth == CALL_SITE_DEPTH)
		key = (raw->frames[CALL_SITE_FUNCTION].address & ADDRESS_MASK) |
		      (uint64_t)raw->frames[CALL_SITE_FUNCTION].module << 48;
	if (!calls->lengths)
		calls->lengths =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, free_lengths, NULL);

	struct function_lengths *lengths = set_get(struct function_lengths, calls->lengths, &key);

	lengths->site = site;
	return &lengths->latency;
}

/* A call counts whole if any of it is in the selected time. */
static bool is_selected(const Image *image, const ThreadCalls *thread, const OpenCall *call)
{
	if (thread->time < image->filter.from || call->began > image->filter.to ||
	    !filter_has_span(&image->filter, thread->tid, call->began))
		return false;
	if (!image->filter.thread)
		return true;

	ThreadName name = thread_table_name(image->threads, thread->tid);

	return filter_has_thread(&image->filter, &name);
}

void call_lengths_add(ImageCalls *calls, const ThreadCalls *thread, const OpenCall *call,
		      bool unfinished)
{
	const Image *image = calls->image;
	PathCache *cache = &calls->cache[call->path];

	if (!call->began || !is_selected(image, thread, call))
		return;
	if (!cache->latency)
		cache->latency = find_latency(calls, call->path);
	if (cache->latency)
		latency_add(cache->latency,
			    &(Span){ spans_image_time(image, thread->time),
				     spans_image_time(image, call->began),
				     .host = image->process->host, .pid = image->process->pid,
				     .tid = thread->tid, .first_tid = thread->tid,
				     .kind = unfinished ? SPAN_UNFINISHED : SPAN_WHOLE });
}

void call_lengths_finish_image(ImageCalls *calls)
{
	Profile *profile = calls->image->profile;
	CallsProfile *all = calls_profile(profile);

	if (!calls->lengths)
		return;
	for_each_key(struct function_lengths *, lengths, calls->lengths) {
		const CallFunction *function = call_graph_function(
			all->graph, call_naming_site(calls, lengths->site)->function,
			profile->texts);
		FunctionLatency *row = g_hash_table_lookup(all->latency_index, function);

		if (!row) {
			row = g_new(FunctionLatency, 1);
			*row = (FunctionLatency){ { .name = function->name }, function };
			g_hash_table_insert(all->latency_index, (void *)function, row);
			g_ptr_array_add(all->latencies, row);
		}
		latency_merge(&row->latency, &lengths->latency);
		latency_clear(&lengths->latency);
	}
}

static uint64_t excess_ns(const Latency *latency)
{
	return latency->lengths.max - latency_median(latency);
}

/* By its length alone, main() would always come first. */
static int compare_latencies(const void *first, const void *second)
{
	const Latency *a = *(const Latency *const *)first;
	const Latency *b = *(const Latency *const *)second;

	if (excess_ns(a) != excess_ns(b))
		return excess_ns(a) < excess_ns(b) ? 1 : -1;
	if (a->lengths.max != b->lengths.max)
		return a->lengths.max < b->lengths.max ? 1 : -1;
	return strcmp(a->name, b->name);
}

void call_lengths_rank(CallsProfile *calls)
{
	for_each_item(FunctionLatency *, row, calls->latencies)
		latency_rename(&row->latency, row->function->label);
	g_ptr_array_sort(calls->latencies, compare_latencies);
}
