/* Adds up the pieces of a path by chain and stack, and ranks them. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/path/path-walk.h"
#include "analysis/subjects/threads/threads-profile.h"

typedef struct {
	Path *path;
	GHashTable *costs;
	const ThreadLife *followed; /* That of the latest piece. */
} Builder;

/* What the costs of one entry have in common. */
typedef struct {
	const void *place;
	uint64_t start;
	const WaitObject *object;
	uint64_t traits;
} EntryKey;

static void free_cost(void *cost)
{
	thread_set_clear(&((PathCost *)cost)->threads);
	g_free(cost);
}

static void free_entry(void *pointer)
{
	PathEntry *entry = pointer;

	thread_set_clear(&entry->threads);
	g_ptr_array_unref(entry->costs);
	g_free(entry);
}

Path *path_new(PathScope scope, const char *label)
{
	Path *path = g_new(Path, 1);

	*path = (Path){ .scope = scope,
			.label = label,
			.threads = g_ptr_array_new(),
			.costs = g_ptr_array_new_with_free_func(free_cost),
			.entries = g_ptr_array_new_with_free_func(free_entry),
			.links = g_ptr_array_new(),
			.pools = g_ptr_array_new_with_free_func(g_free),
			.locks = g_ptr_array_new_with_free_func(g_free),
			.host_ns = g_hash_table_new(NULL, NULL),
			.link_index = path_links_new(),
			.objects = path_objects_new() };
	return path;
}

void path_free(Path *path)
{
	g_free(path->thread_names);
	g_hash_table_unref(path->objects);
	g_hash_table_unref(path->link_index);
	g_hash_table_unref(path->host_ns);
	g_ptr_array_unref(path->locks);
	g_ptr_array_unref(path->pools);
	g_ptr_array_unref(path->links);
	g_ptr_array_unref(path->entries);
	g_ptr_array_unref(path->costs);
	g_ptr_array_unref(path->threads);
	g_free(path);
}

void path_split_add(PathSplit *split, ThreadState state, enum lock_kind kind, uint64_t ns)
{
	split->state_ns[state] += ns;
	if (state == STATE_BLOCKED)
		split->blocked_ns[wait_kind_of(kind)->group] += ns;
}

static bool is_under(const Profile *profile, const ThreadLife *thread, const Slice *slice)
{
	return threads_slice_under(profile, thread, slice) == UNDER_YES;
}

static uint64_t split_total(const PathSplit *split)
{
	uint64_t ns = 0;

	for (ThreadState state = 0; state < STATES; state++)
		ns += split->state_ns[state];
	return ns;
}

/* Unless @host_ns is NULL, each thread's time is added to its host's there. */
static void walk_threads(PathWalk *walk, GHashTable *host_ns)
{
	PathScope scope = walk->path->scope;

	walk->wants = scope == PATH_OF_WORK       ? path_slice_is_work
		      : scope == PATH_OF_FUNCTION ? is_under
						  : NULL;
	for_each_item(const ThreadLife *, thread, walk->path->threads) {
		const char *host = thread->process->host;
		uint64_t before_ns = split_total(&walk->own);

		path_walk(walk, thread, scope == PATH_OF_MAIN);
		if (host_ns)
			g_hash_table_insert(host_ns, (void *)host,
					    GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(
								     host_ns, host)) +
							     split_total(&walk->own) - before_ns));
	}
}

void path_walk_all(PathWalk *walk)
{
	walk_threads(walk, NULL);
}

void path_visit(const Profile *profile, const Path *path, PathVisitor *visit, void *data)
{
	/* The walk finds the links that the first one made, so it changes nothing. */
	path_walk_all(&(PathWalk){ profile, (Path *)path, .on_piece = visit, .data = data });
}

static void add_piece(const PathPiece *piece, void *data)
{
	Builder *builder = data;
	PathCost *cost = g_hash_table_lookup(builder->costs, &piece->step);

	builder->path->thread_count += piece->followed != builder->followed;
	builder->followed = piece->followed;
	if (!cost) {
		cost = g_new(PathCost, 1);
		*cost = (PathCost){ piece->step, .thread = piece->thread };
		g_hash_table_add(builder->costs, cost);
		g_ptr_array_add(builder->path->costs, cost);
	}
	cost->ns += (uint64_t)piece->to_ns - (uint64_t)piece->from_ns;
	thread_set_add(&cost->threads, &piece->thread->name);
}

/*
 * Running time goes by function, and a wait by its line. Where a thread happened to be when it had
 * no CPU says little, so all such time is one entry, as is all that is unexplained.
 */
static EntryKey key_of(const PathStep *step)
{
	const Frame *own = step->stack->frames[stack_first_own(step->stack)];
	EntryKey key = { .traits = step->state };

	if (step->state == STATE_RUNNABLE || step->state == STATE_UNEXPLAINED)
		return key;
	key.traits |= step->is_wakeup << 4 | (step->flags & SLICE_NEXT_STACK) << 8 |
		      (uint64_t)step->kind << 32;
	key.place = own;
	if (wait_kind_has_holder(step->kind))
		key.object = step->object;
	if (step->kind != LOCK_KINDS || step->flags & SLICE_NEXT_STACK)
		return key;
	key.place = own->place.signature ? (const void *)own->place.signature : own->binary;
	if (!own->place.signature && own->binary)
		key.start = binary_function_start(own->binary, own->address);
	return key;
}

static unsigned hash_entry_key(const void *key)
{
	return pair_hash(key) + (unsigned)((const EntryKey *)key)->traits;
}

static gboolean entry_keys_are_equal(const void *first, const void *second)
{
	return memcmp(first, second, sizeof(EntryKey)) == 0;
}

static void group_costs(Path *path)
{
	g_autoptr(GHashTable) entries =
		g_hash_table_new_full(hash_entry_key, entry_keys_are_equal, g_free, NULL);

	for_each_item(PathCost *, cost, path->costs) {
		EntryKey key = key_of(&cost->step);
		PathEntry *entry = g_hash_table_lookup(entries, &key);

		if (!entry) {
			entry = g_new0(PathEntry, 1);
			entry->costs = g_ptr_array_new();
			g_hash_table_insert(entries, g_memdup2(&key, sizeof key), entry);
			g_ptr_array_add(path->entries, entry);
		}
		entry->ns += cost->ns;
		g_ptr_array_add(entry->costs, cost);
		thread_set_merge(&entry->threads, &cost->threads);
	}
	sort_by_size(path->entries, PathEntry, ns);
}

/* Whether @object is a lock that no link from @outer outwards waits for as well. */
static bool is_outermost_lock(const WaitObject *object, enum lock_kind kind, const PathLink *outer)
{
	while (outer && outer->object != object)
		outer = outer->parent;
	return !outer && object && wait_kind_has_holder(kind);
}

static PathLock *lock_of(Path *path, GHashTable *locks, const WaitObject *object)
{
	PathLock *lock = set_get(PathLock, locks, &object);

	if (!lock->ns)
		g_ptr_array_add(path->locks, lock);
	return lock;
}

static void sum_locks(Path *path)
{
	g_autoptr(GHashTable) locks = g_hash_table_new(g_int64_hash, g_int64_equal);

	for_each_item(const PathLink *, link, path->links) {
		if (!link->ns || !is_outermost_lock(link->object, link->kind, link->parent))
			continue;

		PathLock *lock = lock_of(path, locks, link->object);

		lock->ns += link->ns;
		lock->link = lock->link ? lock->link : link;
	}
	for_each_item(const PathCost *, cost, path->costs) {
		if (is_outermost_lock(cost->step.object, cost->step.kind, cost->step.link))
			lock_of(path, locks, cost->step.object)->ns += cost->ns;
	}
	sort_by_size(path->locks, PathLock, ns);
}

static void sum_pools(Path *path)
{
	g_autoptr(GHashTable) pools = g_hash_table_new(g_str_hash, g_str_equal);

	for_each_item(const PathCost *, cost, path->costs) {
		const char *name = cost->step.link ? cost->step.link->waker_name : path->label;
		PathPool *pool = g_hash_table_lookup(pools, name);

		if (!pool) {
			pool = g_memdup2(&(PathPool){ .name = name }, sizeof *pool);
			g_hash_table_insert(pools, (char *)name, pool);
			g_ptr_array_add(path->pools, pool);
		}
		pool->ns += cost->ns;
	}
	sort_by_size(path->pools, PathPool, ns);
}

void path_build(const Profile *profile, Path *path)
{
	const GPtrArray *threads = activity_threads(profile);
	g_autoptr(GHashTable) costs = g_hash_table_new(path_step_hash, path_steps_are_equal);
	Builder builder = { path, .costs = costs };
	PathWalk walk = { profile, path, .on_piece = add_piece, .data = &builder };

	path->no_stack = stacks_label(profile->stacks, LABEL_NOT_SAMPLED);
	path->thread_names = g_new(const char *, threads->len);
	for_each_item(const ThreadLife *, thread, threads)
		path->thread_names[thread->index] = path_thread_name(profile, thread);
	walk_threads(&walk, path->host_ns);
	path->own = walk.own;
	path->too_deep_ns = walk.too_deep_ns;
	for_each_item(const PathCost *, cost, path->costs) {
		path->elapsed_ns += cost->ns;
		path_split_add(&path->parts, cost->step.state, cost->step.kind, cost->ns);
		for (const PathLink *link = cost->step.link; link; link = link->parent)
			((PathLink *)link)->ns += cost->ns;
	}
	sort_by_size(path->costs, PathCost, ns);
	sort_by_size(path->links, PathLink, ns);
	group_costs(path);
	sum_pools(path);
	sum_locks(path);
}
