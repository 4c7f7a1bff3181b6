/* Describes the chains and steps of a path in words, for the reports, the page and Perfetto. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/path/path-walk.h"

static void append_holder(const PathLink *link, GString *text)
{
	const Stack *stack = link->waker_stack;

	g_string_append(text, " < held by ");
	if (stack)
		frame_append_short_name(stack->frames[stack_first_own(stack)], text);
	else
		g_string_append(text, link->waker_name);
}

static void append_link(const PathLink *link, GString *text)
{
	const struct wait_kind *kind = wait_kind_of(link->kind);
	const char *object = link->object ? link->object->name : kind->name;

	g_string_append(text, link->skips_links ? " < ... < " : " < ");
	if (link->is_creation) {
		g_string_append_printf(text, "started by %s", link->waker_name);
	} else if (kind->ended_by == ENDED_BY_EXIT) {
		g_string_append_printf(text, "%s %s",
				       kind->is_for_thread ? "joined" : "waited for child",
				       link->waker_name);
	} else if (kind->ended_by == ENDED_BY_LAST_ARRIVAL) {
		g_string_append_printf(text, "waited at %s < reached last by %s", object,
				       link->waker_name);
	} else {
		g_string_append_printf(text, "waited for %s", object);
		if (kind->ended_by == ENDED_BY_HOLDER)
			append_holder(link, text);
		else
			g_string_append_printf(text, " < woken by %s", link->waker_name);
	}
}

char *path_describe_chain(const Path *path, const PathLink *link)
{
	const PathLink *links[PATH_DEPTH_MAX * 2];
	GString *text = g_string_new(path->label);
	size_t count = 0;

	for (; link && count < G_N_ELEMENTS(links); link = link->parent)
		links[count++] = link;
	while (count)
		append_link(links[--count], text);
	return g_string_free(text, false);
}

GPtrArray *path_entry_chains(const PathEntry *entry)
{
	g_autoptr(GHashTable) by_link = g_hash_table_new(g_int64_hash, g_int64_equal);
	GPtrArray *shares = g_ptr_array_new_with_free_func(g_free);

	for_each_item(const PathCost *, cost, entry->costs) {
		PathShare *share = set_get(PathShare, by_link, &cost->step.link);

		if (!share->ns)
			g_ptr_array_add(shares, share);
		share->ns += cost->ns;
	}
	sort_by_size(shares, PathShare, ns);
	return shares;
}

char *path_describe_step(const PathStep *step)
{
	const char *kind = wait_kind_of(step->kind)->name;
	const char *object = step->object ? step->object->name : NULL;
	/* Some objects are named after their kind, as in "mutex initialized in main". */
	g_autofree char *wait = object && g_str_has_prefix(object, kind)
					? g_strdup(object)
					: g_strjoin(" ", kind, object, NULL);

	if (step->is_wakeup)
		return g_strconcat("wake-up from ", wait, NULL);
	if (step->state == STATE_BLOCKED)
		return g_steal_pointer(&wait);
	if (step->state == STATE_RUNNING && step->kind != LOCK_KINDS)
		return g_strconcat("running in ", wait, NULL);
	return g_strdup(thread_state_name(step->state));
}

void path_append_function(const PathStep *step, GString *text)
{
	const Frame *own = step->stack->frames[stack_first_own(step->stack)];

	if (!own->binary && step->stack->depth == 1 && step->flags & SLICE_NEXT_STACK)
		return;
	g_string_append(text, step->flags & SLICE_NEXT_STACK ? " up to " : " in ");
	frame_append_short_name(own, text);
}
