/*
 * Finds the functions and source lines of call paths.
 *
 * For an inlined call, compilers pass the return address of the function that it was inlined into.
 * But the enter hook's own return address lies in the inlined code, and the debug information for
 * that address has the whole chain of calls.
 */
#include "analysis/subjects/calls/image-calls.h"

/* How many enclosing calls are searched for the function that contains a call's line. */
#define SKIPPED_CALLS_MAX 64

/*
 * Untimed hooks can be nearly all of their caller's time. A small error in their cost would then
 * leave nothing of the function that matters most, so no more than this share is taken out.
 */
#define UNTIMED_HOOKS_SHARE_MAX 0.9

static bool is_in_libc(Location location)
{
	g_autofree char *name =
		g_path_get_basename(location.binary ? binary_path(location.binary) : "");

	return g_str_has_prefix(name, "libc.so");
}

/* libc's lines would not be shown, and reading them takes longer than most reports do. */
static GPtrArray *frames_at(Image *image, RawFrame raw, bool even_in_libc)
{
	Location location = image_locate(image, raw);
	GPtrArray *frames = g_ptr_array_new();

	if (raw.address && (even_in_libc || !is_in_libc(location)))
		stacks_expand(image->profile->stacks, location.binary, location.address, frames);
	return frames;
}

static NamedSite name_site(Image *image, const RawStack *raw)
{
	g_autoptr(GPtrArray) start = frames_at(image, raw->frames[CALL_SITE_FUNCTION], true);
	g_autoptr(GPtrArray) hook = frames_at(image, raw->frames[CALL_SITE_HOOK], true);
	g_autoptr(GPtrArray) caller = frames_at(image, raw->frames[CALL_SITE_CALLER], false);
	NamedSite site = { .function = start->pdata[start->len - 1],
			   .call_site = raw->frames[CALL_SITE_CALLER].address };
	unsigned inner = 0;

	/* An executable that is not position-independent may give the address of a PLT entry. */
	if (!site.function->place.function && hook->len &&
	    ((const Frame *)hook->pdata[0])->place.file)
		site.function = hook->pdata[0];
	while (inner < hook->len && !frame_same_function(site.function, hook->pdata[inner]))
		inner++;
	site.is_certain = inner < hook->len;
	site.inlined = inner + 1 < hook->len;
	if (site.inlined)
		g_ptr_array_remove_range(hook, 0, inner + 1);
	if (site.inlined || caller->len)
		site.caller =
			stacks_intern(image->profile->stacks, site.inlined ? hook : caller, false);
	return site;
}

const NamedSite *call_naming_site(ImageCalls *calls, uint32_t id)
{
	NamedSite *site = g_hash_table_lookup(calls->sites, GUINT_TO_POINTER(id));

	if (site)
		return site;

	const RawStack *raw = image_stack(calls->image, id);

	if (id &&
	    (!raw || raw->depth != CALL_SITE_DEPTH || !raw->frames[CALL_SITE_FUNCTION].address))
		return call_naming_site(calls, STACK_ID_NONE);
	site = g_new0(NamedSite, 1);
	if (id)
		*site = name_site(calls->image, raw);
	else
		site->function =
			stacks_label(calls->image->profile->stacks, LABEL_NO_STACK)->frames[0];
	g_hash_table_insert(calls->sites, GUINT_TO_POINTER(id), site);
	return site;
}

const Frame *call_naming_line_in(const NamedSite *site, const Frame *function)
{
	for (size_t i = 0; site->caller && i < site->caller->depth; i++) {
		if (frame_same_function(function, site->caller->frames[i]))
			return site->caller->frames[i];
	}
	return NULL;
}

bool call_naming_knows_caller(const NamedSite *site)
{
	return site->caller && site->caller->frames[0]->place.file;
}

/*
 * An inlined function has no machine frame of its own. If an exception has left it, the hooks
 * therefore believe that it is still running. The line of the next call shows that it is not.
 */
static const CallPath *find_caller(const CallPath *parent, const NamedSite *site)
{
	const CallPath *path = parent;

	for (unsigned i = 0; path && i < SKIPPED_CALLS_MAX && call_naming_knows_caller(site); i++) {
		if (call_naming_line_in(site, path->call.function->frame))
			return path;
		if (!path->call.inlined)
			break;
		path = path->parent;
	}
	return parent;
}

static const CallPath *name_path(ImageCalls *calls, const struct call_path *raw)
{
	Profile *profile = calls->image->profile;
	CallGraph *graph = calls_profile(profile)->graph;
	const CallPath *parent = calls->cache[raw->parent].named;
	const NamedSite *outer =
		call_naming_site(calls, image_calls_path(calls, raw->parent)->site);
	const NamedSite *site = call_naming_site(calls, raw->site);
	const Frame *innermost = site->caller ? site->caller->frames[0] : NULL;
	Call call = { .function = call_graph_function(graph, site->function, profile->texts),
		      .inlined = site->inlined };

	/* Without debug information, a call is inlined if it has its parent's call site. */
	if (!site->is_certain && site->call_site && site->call_site == outer->call_site &&
	    site->function != outer->function) {
		call.inlined = true;
	} else {
		parent = find_caller(parent, site);
		call.site = parent ? call_naming_line_in(site, parent->call.function->frame) : NULL;
		call.is_direct = call.site != NULL;
		if (!call.is_direct && innermost && !innermost->is_system)
			call.site = innermost;
	}
	return call_graph_path(graph, parent, call);
}

static const CallPath *named_path(ImageCalls *calls, uint32_t path, GArray *scratch)
{
	PathCache *cache = calls->cache;

	for (uint32_t at = path; at && !cache[at].named; at = image_calls_path(calls, at)->parent)
		g_array_append_val(scratch, at);
	while (scratch->len) {
		uint32_t at = g_array_index(scratch, uint32_t, scratch->len - 1);

		cache[at].named = name_path(calls, image_calls_path(calls, at));
		g_array_set_size(scratch, scratch->len - 1);
	}
	return cache[path].named;
}

static CallTime subtract_overhead(const ImageCalls *calls, const RawCost *cost)
{
	double hooks_ns = (double)cost->hooks * calls->hook_ps / PS_PER_NS;
	double overhead = hooks_ns + (double)cost->overhead_ns;
	uint64_t overhead_ns =
		overhead < (double)cost->elapsed_ns ? (uint64_t)overhead : cost->elapsed_ns;
	double most = UNTIMED_HOOKS_SHARE_MAX * (double)(cost->elapsed_ns - overhead_ns);

	overhead_ns += (uint64_t)MIN(cost->untimed_hooks_ns, most);
	return (CallTime){ cost->elapsed_ns - overhead_ns, overhead_ns };
}

/* The hooks of untimed calls ran in the time of the nearest caller that was timed. */
static void add_untimed_hooks(ImageCalls *calls, const ThreadCalls *thread, RawCost *cost)
{
	double ns = 2.0 * (double)cost->untimed_callees * calls->untimed_hook_ps / PS_PER_NS;

	for (unsigned i = 0; cost && cost->path && ns >= 1 && i < SKIPPED_CALLS_MAX; i++) {
		double passed_on = ns * (double)cost->untimed_calls / (double)MAX(cost->calls, 1);
		uint32_t parent = image_calls_path(calls, cost->path)->parent;

		cost->untimed_hooks_ns += ns - MIN(passed_on, ns);
		ns = passed_on;
		cost = g_hash_table_lookup(thread->costs, &parent);
	}
}

void call_naming_add_thread(ImageCalls *calls, const ThreadCalls *raw)
{
	Image *image = calls->image;
	CallThread thread = { .process = image->process,
			      .thread = thread_table_name(image->threads, raw->tid) };

	if (!filter_has_thread(&image->filter, &thread.thread))
		return;

	g_autoptr(GArray) scratch = g_array_new(false, false, sizeof(uint32_t));

	for_each_key(RawCost *, cost, raw->costs)
		add_untimed_hooks(calls, raw, cost);
	thread.costs = g_array_new(false, false, sizeof(CallCost));
	for_each_key(const RawCost *, cost, raw->costs) {
		if (!cost->path || (!cost->calls && !cost->elapsed_ns))
			continue;

		CallCost named = { named_path(calls, cost->path, scratch), cost->calls,
				   subtract_overhead(calls, cost), cost->untimed_calls };

		g_array_append_val(thread.costs, named);
	}
	g_ptr_array_add(calls_profile(image->profile)->graph->threads,
			g_memdup2(&thread, sizeof thread));
}
