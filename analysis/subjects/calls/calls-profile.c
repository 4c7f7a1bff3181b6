#include "analysis/subjects/calls/calls-profile.h"

#include "analysis/profile/sort.h"
#include "analysis/profile/tables.h"

static unsigned hash_function(const void *pointer)
{
	const Frame *frame = ((const CallFunction *)pointer)->frame;

	return frame->place.signature ? g_str_hash(frame->place.signature) : frame->address;
}

/* Copies of a static function from one header are equal. Others with its name are not. */
static gboolean functions_are_equal(const void *first, const void *second)
{
	const Frame *a = ((const CallFunction *)first)->frame;
	const Frame *b = ((const CallFunction *)second)->frame;

	if (g_strcmp0(a->place.signature, b->place.signature) != 0 ||
	    g_strcmp0(a->place.file, b->place.file) != 0)
		return false;
	return a->binary == b->binary &&
	       (a->address == b->address || (a->place.file && a->place.signature));
}

unsigned call_path_hash(const void *path)
{
	return pair_hash(path) * 31 +
	       g_direct_hash(G_STRUCT_MEMBER(void *, path, offsetof(CallPath, call.site)));
}

gboolean call_path_equal(const void *first, const void *second)
{
	return memcmp(first, second, offsetof(CallPath, call.is_direct)) == 0;
}

static void free_thread(void *thread)
{
	g_array_unref(((CallThread *)thread)->costs);
	g_free(thread);
}

CallsProfile *calls_profile_new(void)
{
	CallsProfile *calls = g_new0(CallsProfile, 1);

	calls->functions = g_hash_table_new_full(hash_function, functions_are_equal, g_free, NULL);
	calls->paths = g_hash_table_new_full(call_path_hash, call_path_equal, g_free, NULL);
	calls->threads = g_ptr_array_new_with_free_func(free_thread);
	return calls;
}

void calls_profile_free(void *result)
{
	CallsProfile *calls = result;

	g_clear_pointer(&calls->tree, call_tree_free);
	g_ptr_array_unref(calls->threads);
	g_hash_table_unref(calls->paths);
	g_hash_table_unref(calls->functions);
	g_free(calls);
}

const CallFunction *calls_profile_function(Profile *profile, const Frame *frame)
{
	CallFunction wanted = { .frame = frame };
	CallFunction *function = g_hash_table_lookup(calls_profile(profile)->functions, &wanted);

	if (function)
		return function;

	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_name(frame, name);
	wanted.name = wanted.label = g_string_chunk_insert_const(profile->texts, name->str);
	function = g_memdup2(&wanted, sizeof wanted);
	g_hash_table_add(calls_profile(profile)->functions, function);
	return function;
}

static void label_overloads(CallsProfile *calls)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);

	for_each_key(CallFunction *, function, calls->functions) {
		CallFunction *same_name = g_hash_table_lookup(by_name, function->name);

		if (!same_name) {
			g_hash_table_insert(by_name, (char *)function->name, function);
		} else if (function->frame->place.signature && same_name->frame->place.signature) {
			function->label = function->frame->place.signature;
			same_name->label = same_name->frame->place.signature;
		}
	}
}

void calls_profile_view(CallsProfile *calls, const CallsView *view)
{
	label_overloads(calls);
	calls->view = *view;
	g_clear_pointer(&calls->tree, call_tree_free);
	calls->tree = call_tree_new(calls, NULL);
	sort_by_size(calls->threads, CallThread, calls);
	sort_by_size(calls->threads, CallThread, total_ns);
}

const char *calls_profile_mode(const CallsProfile *calls)
{
	static const char *const names[CALLS_SOURCES] = { "profile", "tick", "trace", "classic" };
	const char *mode = NULL;

	for (CallsSource source = 0; source < CALLS_SOURCES; source++) {
		if (calls->sources[source])
			mode = mode ? "mixed" : names[source];
	}
	return mode;
}

bool call_function_matches(const CallFunction *function, const char *pattern)
{
	const char *signature = function->frame->place.signature;

	return g_pattern_match_simple(pattern, function->name) ||
	       (signature && g_pattern_match_simple(pattern, signature));
}

bool calls_window_is_approximate(const Profile *profile)
{
	const bool *sources = calls_profile(profile)->sources;

	return (profile->selection.from_ns || profile->selection.to_ns) &&
	       (sources[CALLS_FROM_PROFILE] || sources[CALLS_FROM_TICK]);
}
