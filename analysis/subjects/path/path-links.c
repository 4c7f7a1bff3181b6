/*
 * Interns the links of a path's chains. Chains through different threads of one pool are the same,
 * and so are those that repeat a link, or else their number would grow with the trace.
 */
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/path/path-walk.h"

static unsigned hash_link(const void *pointer)
{
	const PathLink *link = pointer;
	const void *members[] = { link->parent, link->stack, link->object, link->waker_stack,
				  link->waker_name };
	unsigned hash = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		hash = hash * 31 + g_direct_hash(members[i]);
	return hash;
}

static bool is_same_wait(const PathLink *a, const PathLink *b)
{
	return a->stack == b->stack && a->object == b->object && a->waker_stack == b->waker_stack &&
	       a->kind == b->kind && a->is_creation == b->is_creation &&
	       a->waker_name == b->waker_name;
}

static gboolean links_are_equal(const void *first, const void *second)
{
	const PathLink *a = first;
	const PathLink *b = second;

	return a->parent == b->parent && a->skips_links == b->skips_links && is_same_wait(a, b);
}

GHashTable *path_links_new(void)
{
	return g_hash_table_new_full(hash_link, links_are_equal, g_free, NULL);
}

static PathLink *find_or_add(Path *path, PathLink wanted)
{
	PathLink *link = g_hash_table_lookup(path->link_index, &wanted);

	for (const PathLink *outer = wanted.parent; !link && outer; outer = outer->parent) {
		if (is_same_wait(outer, &wanted))
			link = (PathLink *)outer;
	}
	if (link)
		return link;
	if (path->links->len >= PATH_LINKS_MAX && wanted.parent && wanted.parent->parent) {
		while (wanted.parent->parent)
			wanted.parent = wanted.parent->parent;
		wanted.skips_links = true;
		link = g_hash_table_lookup(path->link_index, &wanted);
	}
	if (link)
		return link;
	link = g_memdup2(&wanted, sizeof wanted);
	link->depth = link->parent ? link->parent->depth + 1 : 1;
	g_hash_table_add(path->link_index, link);
	g_ptr_array_add(path->links, link);
	return link;
}

const PathLink *path_link_get(Path *path, const PathLink *wanted)
{
	PathLink named = *wanted;

	named.waker_name = path->thread_names[wanted->waker->index];

	PathLink *link = find_or_add(path, named);

	link->has_other_wakers |= link->waker != wanted->waker;
	return link;
}

static unsigned hash_object(const void *pointer)
{
	const WaitObject *object = pointer;

	return object->row ? g_direct_hash(object->row) : g_str_hash(object->name);
}

static gboolean objects_are_equal(const void *first, const void *second)
{
	const WaitObject *a = first;
	const WaitObject *b = second;

	return a->row == b->row && (a->row || g_str_equal(a->name, b->name));
}

GHashTable *path_objects_new(void)
{
	return g_hash_table_new_full(hash_object, objects_are_equal, g_free, NULL);
}

const WaitObject *path_object_get(Path *path, const WaitObject *object)
{
	if (!object)
		return NULL;

	const LockRow *row = object->row;
	WaitObject wanted = { .name = row ? row->name : object->name, .row = row };

	return set_get(WaitObject, path->objects, &wanted);
}
