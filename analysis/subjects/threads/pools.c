#include "analysis/subjects/threads/pools.h"

#include <inttypes.h>
#include <string.h>

struct grouping {
	PoolVisitor *visit;
	void *data;
	GHashTable *main_threads; /* From Process to its main ThreadLife. */
};

/* Returns the name without a number at its end, as "worker" for "worker-12". */
static char *name_stem(const ThreadName *thread)
{
	char *stem = g_utf8_make_valid(thread->name, -1);
	size_t length = strlen(stem);

	if (!length || !g_ascii_isdigit(stem[length - 1]))
		return stem;
	while (length && strchr(G_CSET_DIGITS "-_#:/. ", stem[length - 1]))
		length--;
	stem[length] = '\0';
	return stem;
}

/* A thread that never set a name has that of the program, which tells no pools apart. */
static bool has_own_name(const struct grouping *grouping, const ThreadLife *life)
{
	const ThreadLife *first = g_hash_table_lookup(grouping->main_threads, life->process);

	return !first || !g_str_equal(first->name.name, life->name.name);
}

/* Returns the outermost function of the program's own from @level inwards, or NULL. */
static const Frame *find_function(const ThreadSurvey *thread, size_t level)
{
	const Stack *stack = thread->stack;

	if (!stack)
		return thread->life->routine ? thread->life->routine->frames[0] : NULL;
	for (; level < stack->depth; level++) {
		if (!stack_frame_at_level(stack, level)->is_system)
			return stack_frame_at_level(stack, level);
	}
	return NULL;
}

static char *name_pool(const struct grouping *grouping, const GPtrArray *threads, size_t level)
{
	const ThreadLife *life = ((const ThreadSurvey *)threads->pdata[0])->life;
	g_autofree char *name =
		threads->len > 1 ? name_stem(&life->name) : g_utf8_make_valid(life->name.name, -1);
	const Frame *function = NULL;

	if (life->is_main)
		return g_strdup("main");
	if (*name && has_own_name(grouping, life))
		return g_steal_pointer(&name);
	for_each_item(const ThreadSurvey *, thread, threads) {
		if (thread->stack || !function)
			function = find_function(thread, level);
		if (thread->stack)
			break;
	}
	if (!function)
		return g_strdup(*name ? name : "threads");

	GString *text = g_string_new(NULL);

	frame_append_short_name(function, text);
	return g_string_free(text, false);
}

/* Returns a new key by which partition() groups a thread, or NULL if any group will do. */
typedef char *KeyMaker(const ThreadSurvey *thread, size_t level);

static char *key_of_origin(const ThreadSurvey *thread, G_GNUC_UNUSED size_t level)
{
	const ThreadLife *life = thread->life;
	g_autofree char *stem = name_stem(&life->name);

	return g_strdup_printf("%p %d %p %s", (const void *)life->process, life->is_main,
			       (const void *)life->routine, stem);
}

static char *key_of_function(const ThreadSurvey *thread, size_t level)
{
	if (!thread->stack || level >= thread->stack->depth)
		return NULL;

	const Frame *frame = stack_frame_at_level(thread->stack, level);

	/* After a tail call, a thread that was seen only once may seem to have gone straight to
	 * libc. */
	if (!frame->binary || frame_is_in_c_runtime(frame))
		return NULL;
	if (frame->place.signature)
		return g_strdup(frame->place.signature);
	return g_strdup_printf("%p %" PRIx64, (const void *)frame->binary,
			       binary_function_start(frame->binary, frame->address));
}

/* Returns arrays of threads, in the order of their first members. */
static GPtrArray *partition(const GPtrArray *threads, KeyMaker *make_key, size_t level)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	GPtrArray *rest = g_ptr_array_new();

	for_each_item(ThreadSurvey *, thread, threads) {
		g_autofree char *key = make_key(thread, level);

		if (key && !g_hash_table_contains(by_key, key)) {
			g_ptr_array_add(groups, g_ptr_array_new());
			g_hash_table_insert(by_key, g_strdup(key), groups->pdata[groups->len - 1]);
		}
		g_ptr_array_add(key ? g_hash_table_lookup(by_key, key) : rest, thread);
	}
	if (groups->len == 1)
		g_ptr_array_extend_and_steal(groups->pdata[0], rest);
	else if (rest->len)
		g_ptr_array_add(groups, rest);
	else
		g_ptr_array_unref(rest);
	return groups;
}

static bool stay_in_one_call(const GPtrArray *threads, size_t level)
{
	const Frame *call = NULL;

	for_each_item(const ThreadSurvey *, thread, threads) {
		if (!thread->stack)
			continue;
		if (level >= thread->steady_depth ||
		    (call && call != stack_frame_at_level(thread->stack, level)))
			return false;
		call = stack_frame_at_level(thread->stack, level);
	}
	return call;
}

/* The @threads are all in one function at @level. That is where they parted from other threads. */
static void follow(const struct grouping *grouping, const GPtrArray *threads, size_t level)
{
	for (size_t at = level; threads->len > 1 && stay_in_one_call(threads, at); at++) {
		g_autoptr(GPtrArray) groups = partition(threads, key_of_function, at + 1);

		if (groups->len == 1)
			continue;
		for_each_item(const GPtrArray *, group, groups)
			follow(grouping, group, at + 1);
		return;
	}

	g_autofree char *name = name_pool(grouping, threads, level);

	grouping->visit(name, threads, grouping->data);
}

void pools_visit(const Survey *survey, PoolVisitor *visit, void *data)
{
	g_autoptr(GHashTable) main_threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) groups = partition(survey_threads(survey), key_of_origin, 0);
	struct grouping grouping = { visit, data, main_threads };

	for_each_item(const ThreadSurvey *, thread, survey_threads(survey)) {
		if (thread->life->is_main)
			g_hash_table_insert(main_threads, (void *)thread->life->process,
					    (void *)thread->life);
	}
	for_each_item(const GPtrArray *, group, groups)
		follow(&grouping, group, 0);
}
