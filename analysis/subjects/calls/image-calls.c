/* Follows each thread from path to path, and adds its entries and exits to the timeline. */
#include "analysis/subjects/calls/image-calls.h"

#include <sys/mman.h>

#include "analysis/profile/tables.h"
#include "analysis/timeline/timeline.h"

#define FIRST_PATH_CAPACITY 1024

static void free_thread(void *pointer)
{
	ThreadCalls *thread = pointer;

	g_hash_table_unref(thread->costs);
	g_free(thread->open);
	g_free(thread);
}

ImageCalls *image_calls(Image *image)
{
	ImageCalls *calls = image_state(image, &calls_subject);

	if (!calls) {
		calls = image_set_state(image, &calls_subject, g_new(ImageCalls, 1));
		*calls = (ImageCalls){
			.image = image,
			.threads =
				g_hash_table_new_full(g_int_hash, g_int_equal, free_thread, NULL),
			.sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
			.filters = g_ptr_array_new(),
			.has_listener = timeline_wants(image, TIMELINE_ENTER) ||
					timeline_wants(image, TIMELINE_EXIT),
		};
		image_calls_path(calls, CALL_PATH_NONE);
	}
	return calls;
}

void image_calls_free(void *state)
{
	ImageCalls *calls = state;

	g_clear_pointer(&calls->classic_ids, g_hash_table_unref);
	g_clear_pointer(&calls->lengths, g_hash_table_unref);
	g_ptr_array_unref(calls->filters);
	g_hash_table_unref(calls->sites);
	g_hash_table_unref(calls->threads);
	munmap(calls->cache, calls->path_capacity * sizeof *calls->cache);
	munmap(calls->paths, calls->path_capacity * sizeof *calls->paths);
	g_free(calls);
}

ThreadCalls *image_calls_thread(ImageCalls *calls, int32_t tid)
{
	ThreadCalls *thread = set_get(ThreadCalls, calls->threads, &tid);

	if (!thread->costs) {
		thread_table_keep_name(calls->image->threads, tid);
		thread->costs = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
	}
	return thread;
}

/* A snapshot or a damaged trace may name a few paths with high numbers, so no page is touched. */
static void *grow(void *array, size_t old_count, size_t count, size_t entry_size)
{
	array = array ? mremap(array, old_count * entry_size, count * entry_size, MREMAP_MAYMOVE)
		      : mmap(NULL, count * entry_size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (array == MAP_FAILED)
		g_error("no memory for %zu call paths", count);
	return array;
}

struct call_path *image_calls_path(ImageCalls *calls, uint32_t path)
{
	if (path >= calls->path_capacity) {
		uint32_t old = calls->path_capacity;
		uint32_t capacity = MAX(1U << g_bit_storage(path), FIRST_PATH_CAPACITY);

		calls->paths = grow(calls->paths, old, capacity, sizeof *calls->paths);
		calls->cache = grow(calls->cache, old, capacity, sizeof *calls->cache);
		calls->path_capacity = capacity;
	}
	calls->path_count = MAX(calls->path_count, path + 1);
	return &calls->paths[path];
}

RawCost *image_calls_cost(ImageCalls *calls, ThreadCalls *thread, uint32_t path)
{
	image_calls_path(calls, path);

	PathCache *cache = &calls->cache[path];

	if (cache->thread != thread) {
		cache->thread = thread;
		cache->cost = set_get(RawCost, thread->costs, &path);
	}
	return cache->cost;
}

static void add_to_timeline(ImageCalls *calls, const ThreadCalls *thread, TimelineEventKind kind,
			    uint32_t path, bool unfinished)
{
	const NamedSite *site = call_naming_site(calls, image_calls_path(calls, path)->site);
	RawTimelineEvent event = { .kind = kind,
				   .tid = thread->tid,
				   .time = thread->time,
				   .frame = site->function,
				   .unfinished = unfinished };

	timeline_add(calls->image, &event);
}

static RawCost *push(ImageCalls *calls, ThreadCalls *thread, uint32_t path, uint64_t depth)
{
	RawCost *cost = image_calls_cost(calls, thread, path);

	if (thread->open_count == thread->open_capacity) {
		thread->open_capacity = 2 * thread->open_capacity + 4;
		thread->open = g_renew(OpenCall, thread->open, thread->open_capacity);
	}
	thread->open[thread->open_count++] = (OpenCall){ path, depth, .cost = cost };
	if (calls->has_listener)
		add_to_timeline(calls, thread, TIMELINE_ENTER, path, false);
	return cost;
}

static void pop(ImageCalls *calls, ThreadCalls *thread, bool unfinished)
{
	call_lengths_add(calls, thread, &thread->open[--thread->open_count], unfinished);
	if (calls->has_listener)
		add_to_timeline(calls, thread, TIMELINE_EXIT, thread->open[thread->open_count].path,
				unfinished);
}

static void return_to(ImageCalls *calls, ThreadCalls *thread, uint64_t depth, bool unfinished)
{
	while (thread->open_count && thread_calls_top(thread)->depth > depth)
		pop(calls, thread, unfinished);
	thread->depth = depth;
}

void thread_calls_enter(ImageCalls *calls, ThreadCalls *thread, uint32_t path)
{
	push(calls, thread, path, ++thread->depth)->calls +=
		filter_has_moment(&calls->image->filter, thread->tid, thread->time);
	thread_calls_top(thread)->began = thread->time;
}

void thread_calls_exit(ImageCalls *calls, ThreadCalls *thread)
{
	if (thread->depth)
		return_to(calls, thread, thread->depth - 1, false);
}

/* The calls that this opens were made earlier, and are not counted. */
void thread_calls_jump(ImageCalls *calls, ThreadCalls *thread, uint32_t path, uint64_t depth)
{
	return_to(calls, thread, path ? depth : 0, !path);

	if (!thread->depth || (thread->open_count && thread_calls_top(thread)->path == path &&
			       thread_calls_top(thread)->depth == depth))
		return;

	g_autoptr(GArray) chain = g_array_new(false, false, sizeof path);
	size_t kept = 0;

	for (; path; path = image_calls_path(calls, path)->parent)
		g_array_append_val(chain, path);

	const uint32_t *outermost = &g_array_index(chain, uint32_t, chain->len - 1);

	while (kept < MIN(thread->open_count, chain->len) &&
	       thread->open[kept].path == *(outermost - kept))
		kept++;
	while (thread->open_count > kept)
		pop(calls, thread, false);
	for (; kept < chain->len; kept++)
		push(calls, thread, *(outermost - kept), MIN(kept + 1, depth));
	thread_calls_top(thread)->depth = depth;
}
