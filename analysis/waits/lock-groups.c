#include "analysis/waits/lock-groups.h"

#include "analysis/waits/sweep.h"

#define PATH_FRAMES 4

struct path {
	enum lock_kind kind;
	OriginKind origin_kind;
	size_t depth;
	const Frame *frames[PATH_FRAMES];

	GHashTable *members; /* Its LockNames, keyed by call instruction or by site and number. */
	bool has_many_locks;
	struct path *merged_into; /* The path whose row this one shares, or NULL. */
	LockName *first; /* The first member to be named. With many locks, it stands for all. */
};

struct LockGroups {
	GHashTable *paths;
	GHashTable *by_first_frame; /* Arrays of paths, by their innermost frame. */
	GHashTable *names;
};

static unsigned hash_path(const void *pointer)
{
	const struct path *path = pointer;
	unsigned hash = 0;

	for (size_t i = 0; i < path->depth; i++)
		hash = hash * 31 + g_direct_hash(path->frames[i]);
	return hash;
}

static size_t common_depth(const struct path *a, const struct path *b)
{
	size_t depth = 0;

	while (a->kind == b->kind && a->origin_kind == b->origin_kind &&
	       depth < MIN(a->depth, b->depth) && a->frames[depth] == b->frames[depth])
		depth++;
	return depth;
}

static gboolean paths_are_equal(const void *first, const void *second)
{
	const struct path *a = first;
	const struct path *b = second;

	return a->depth == b->depth && common_depth(a, b) == a->depth;
}

static void free_path(void *path)
{
	g_hash_table_unref(((struct path *)path)->members);
	g_free(path);
}

struct LockGroups *lock_groups_new(void)
{
	struct LockGroups groups = {
		g_hash_table_new_full(hash_path, paths_are_equal, free_path, NULL),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		g_hash_table_new(NULL, NULL),
	};

	return g_memdup2(&groups, sizeof groups);
}

void lock_groups_free(struct LockGroups *groups)
{
	g_hash_table_unref(groups->names);
	g_hash_table_unref(groups->by_first_frame);
	g_hash_table_unref(groups->paths);
	g_free(groups);
}

/* Fills in the path's frames. Returns a hash of the call instructions that they stand for. */
static size_t read_path(Image *image, uint32_t id, struct path *path)
{
	const RawStack *raw = image_stack(image, id);
	const Stack *stack = symbolize_stack(image, id);
	size_t limit = wait_kind_is_for_thread(path->kind) ? 1 : PATH_FRAMES;
	size_t first = stack_first_own(stack);
	size_t calls = 0;
	size_t hash = 0;

	for (size_t i = 0; i < stack_own_depth(stack) && path->depth < limit; i++) {
		if (i == first || (i > first && !stack->frames[i]->is_system))
			path->frames[path->depth++] = stack->frames[i];
		if ((i == 0 || !stack->frames[i - 1]->place.inlined) && calls < raw->depth)
			hash = hash * 0x9e3779b1 + raw->frames[calls++].address;
	}
	return hash;
}

static struct path *get_path(struct LockGroups *groups, const struct path *wanted)
{
	struct path *path = set_get(struct path, groups->paths, wanted);
	GPtrArray *siblings = g_hash_table_lookup(groups->by_first_frame, wanted->frames[0]);

	if (path->members)
		return path;
	path->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!siblings) {
		siblings = g_ptr_array_new();
		g_hash_table_insert(groups->by_first_frame, (void *)path->frames[0], siblings);
	}
	g_ptr_array_add(siblings, path);
	return path;
}

/* Returns the origin's path, and sets *@member to its own group, which may not be named yet. */
static struct path *add_origin(Image *image, const LockOrigin *origin, LockName **member)
{
	struct path wanted = { .kind = origin->lock.kind, .origin_kind = origin->origin_kind };
	size_t calls = read_path(image, origin->site, &wanted);
	struct path *path = get_path(contention_of(image)->groups, &wanted);
	bool by_call = origin->origin_kind == ORIGIN_INITIALIZED;
	void *key = GSIZE_TO_POINTER(by_call ? calls : (size_t)origin->site << 8 | origin->number);

	*member = g_hash_table_lookup(path->members, key);
	if (!*member) {
		*member = g_new0(LockName, 1);
		g_hash_table_insert(path->members, key, *member);
	}
	path->has_many_locks |= g_hash_table_size(path->members) >= SEPARATE_LOCKS_MAX ||
				origin->number == SEPARATE_LOCKS_MAX;
	return path;
}

static struct path *merged_path(struct path *path)
{
	while (path->merged_into)
		path = path->merged_into;
	return path;
}

/*
 * The locks of one class are first seen from many paths. @path has many locks. If one of them is
 * used from another path to the same line, both paths lead to the same class, and are merged. So
 * are a path that waits and one that takes, because it is chance which the trace shows first.
 */
static void merge_use(Image *image, struct path *path, OriginKind seen, uint32_t stack)
{
	struct path wanted = { .kind = path->kind, .origin_kind = seen };

	if (!image_stack(image, stack))
		return;
	read_path(image, stack, &wanted);

	struct path *other = g_hash_table_lookup(contention_of(image)->groups->paths, &wanted);

	if (other && (seen != path->origin_kind || common_depth(path, other)) &&
	    merged_path(other) != merged_path(path))
		merged_path(other)->merged_into = merged_path(path);
}

static void merge_uses(Image *image, struct path *path, const LockStats *stats)
{
	for_each_key(const Waiter *, waiter, stats->waiters)
		merge_use(image, path, ORIGIN_CONTENDED, waiter->stack);
	for_each_key(void *, site, stats->tallies)
		merge_use(image, path, ORIGIN_TAKEN, GPOINTER_TO_UINT(site));
}

/*
 * Merges a path into a shorter one with many locks. The runtime records a site with its callers
 * only until it has found that the site is no wrapper, so one site can give both paths.
 */
static void merge_site(struct LockGroups *groups, struct path *path)
{
	struct path site = *path;

	while (--site.depth && !path->merged_into) {
		struct path *shorter = g_hash_table_lookup(groups->paths, &site);

		if (shorter && merged_path(shorter)->has_many_locks && merged_path(shorter) != path)
			path->merged_into = shorter;
	}
}

static bool has_path(const Image *image, const LockOrigin *origin)
{
	return !origin->lock.module && image_stack(image, origin->site);
}

void lock_groups_add_all(Image *image)
{
	const GPtrArray *all_stats = lock_index_all(contention_lock_index(contention_of(image)));
	struct path **paths = g_new0(struct path *, all_stats->len);
	LockName *member;

	for (unsigned i = 0; i < all_stats->len; i++) {
		const LockStats *stats = all_stats->pdata[i];

		if (has_path(image, &stats->origin))
			paths[i] = add_origin(image, &stats->origin, &member);
	}
	for (unsigned i = 0; i < all_stats->len; i++) {
		if (paths[i] && paths[i]->origin_kind != ORIGIN_INITIALIZED &&
		    paths[i]->has_many_locks)
			merge_uses(image, paths[i], all_stats->pdata[i]);
	}
	for (unsigned i = 0; i < all_stats->len; i++) {
		if (paths[i] && paths[i]->origin_kind == ORIGIN_TAKEN)
			merge_site(contention_of(image)->groups, paths[i]);
	}
	g_free(paths);
}

/* Returns how many frames it takes to tell the path from the others that start at its line. */
static size_t distinguishing_depth(const struct LockGroups *groups, const struct path *path)
{
	const GPtrArray *siblings = g_hash_table_lookup(groups->by_first_frame, path->frames[0]);
	size_t depth = 1;

	for_each_item(struct path *, sibling, siblings) {
		if (merged_path(sibling) != path)
			depth = MAX(depth, common_depth(path, sibling) + 1);
	}
	return MIN(depth, path->depth);
}

static LockName describe(Image *image, const struct path *path, size_t depth)
{
	g_autoptr(GString) text = g_string_new(wait_kind_of(path->kind)->name);
	bool awaited = path->origin_kind == ORIGIN_CONTENDED && !wait_kind_has_holder(path->kind);
	GPtrArray frames = { (void **)path->frames, depth };
	LockName group = { .origin_site = stacks_intern(image->profile->stacks, &frames, false) };

	if (!wait_kind_is_for_thread(path->kind))
		g_string_append_printf(text, " %s",
				       awaited ? "first awaited"
					       : origin_kind_name(path->origin_kind));
	for (size_t i = 0; i < depth; i++) {
		frame_append_place(path->frames[i], g_string_append(text, i ? " < " : " in "));
		if (i == 0)
			group.base_name = profile_intern(image->profile, g_strdup(text->str));
	}
	group.name = profile_intern(image->profile, g_strdup(text->str));
	return group;
}

static void name_group(Image *image, const struct path *path, LockName *group)
{
	struct LockGroups *groups = contention_of(image)->groups;

	*group = describe(image, path, distinguishing_depth(groups, path));

	const char *plain = group->name;

	for (unsigned number = 2; !g_hash_table_add(groups->names, (void *)group->name); number++)
		group->name =
			profile_intern(image->profile, g_strdup_printf("%s #%u", plain, number));
}

bool lock_groups_find(Image *image, const LockOrigin *origin, LockName *group)
{
	if (!image_stack(image, origin->site))
		return false;
	/* A lock that has no LockStats is told from others by its address. */
	if (origin->origin_kind != ORIGIN_INITIALIZED && !origin->number) {
		struct path path = { .kind = origin->lock.kind,
				     .origin_kind = origin->origin_kind };

		read_path(image, origin->site, &path);
		*group = describe(image, &path, 1);
		return true;
	}

	LockName *member;
	struct path *path = merged_path(add_origin(image, origin, &member));

	if (path->has_many_locks && path->first)
		member = path->first;
	if (!member->name)
		name_group(image, path, member);
	path->first = path->first ?: member;
	*group = *member;
	return true;
}
