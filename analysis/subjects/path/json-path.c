/* Writes the JSON of the critical path. */
#include "analysis/subjects/path/path-walk.h"
#include "analysis/writer/json-writer.h"

#define ENTRIES_ON_PAGE 50
#define DETAILS_ON_PAGE 5

static json_object *convert_split(const PathSplit *split)
{
	json_object *object = json_object_new_object();
	json_object *blocked = json_object_new_object();

	for (ThreadState state = 0; state < STATES; state++) {
		g_autofree char *key = g_strconcat(thread_state_name(state), "_ns", NULL);

		put_number(object, key, split->state_ns[state]);
	}
	for (enum wait_group group = 0; group < WAIT_GROUPS; group++)
		put_number(blocked, wait_group_name(group), split->blocked_ns[group]);
	put(object, "blocked_by_group", blocked);
	return object;
}

static void put_wait(json_object *object, enum lock_kind kind, const WaitObject *waited_for)
{
	put_text(object, "kind", kind == LOCK_KINDS ? NULL : wait_kind_of(kind)->name);
	put_text(object, "object", waited_for ? waited_for->name : NULL);
}

static json_object *convert_link(JsonWriter *out, const PathLink *link)
{
	json_object *object = json_object_new_object();

	put_wait(object, link->kind, link->object);
	put_flag(object, "creation", link->is_creation);
	put_text(object, "waker", link->waker_name);
	put(object, "stack", convert_frames(out, link->stack));
	put(object, "waker_stack", convert_frames(out, link->waker_stack));
	return object;
}

/* Each link is written once, and is referred to by its position in the path's "links". */
static json_object *convert_position(GHashTable *positions, const PathLink *link)
{
	return link ? json_object_new_uint64(GPOINTER_TO_UINT(g_hash_table_lookup(positions, link)))
		    : NULL;
}

static json_object *convert_cost(JsonWriter *out, const void *item)
{
	const PathCost *cost = item;
	json_object *object = json_object_new_object();

	put_number(object, "ns", cost->ns);
	put_wait(object, cost->step.kind, cost->step.object);
	put_flag(object, "sampled", cost->step.flags & SLICE_SAMPLED);
	put_flag(object, "stack_is_end", cost->step.flags & SLICE_NEXT_STACK);
	put_process(object, cost->thread->process);
	put_stack_and_threads(out, object, cost->step.stack, &cost->threads);
	return object;
}

static json_object *convert_chains(JsonWriter *out, const Path *path, const PathEntry *entry,
				   GHashTable *positions)
{
	g_autoptr(GPtrArray) shares = path_entry_chains(entry);
	json_object *list = json_object_new_array();

	for (unsigned i = 0; i < MIN(shares->len, json_limit(out, DETAILS_ON_PAGE)); i++) {
		const PathShare *share = shares->pdata[i];
		g_autofree char *text = path_describe_chain(path, share->link);
		json_object *object = json_object_new_object();

		put_number(object, "ns", share->ns);
		put_text(object, "text", text);
		put(object, "link", convert_position(positions, share->link));
		json_object_array_add(list, object);
	}
	return list;
}

static json_object *convert_entry(JsonWriter *out, const Path *path, const PathEntry *entry,
				  GHashTable *positions)
{
	const PathStep *step = &((const PathCost *)entry->costs->pdata[0])->step;
	json_object *object = json_object_new_object();

	put_number(object, "gain_at_most_ns", entry->ns);
	put_text(object, "state", thread_state_name(step->state));
	put_wait(object, step->kind, step->object);
	put_flag(object, "wakeup", step->is_wakeup);
	put_flag(object, "stack_is_end", step->flags & SLICE_NEXT_STACK);
	put_stack_and_threads(out, object, step->stack, &entry->threads);
	put(object, "chains", convert_chains(out, path, entry, positions));
	put_first(out, object, "stacks", entry->costs, json_limit(out, DETAILS_ON_PAGE),
		  convert_cost);
	return object;
}

static json_object *convert_lock(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const PathLock *lock = item;
	json_object *object = json_object_new_object();

	put_text(object, "name", lock->object->name);
	put_number(object, "gain_at_most_ns", lock->ns);
	return object;
}

static json_object *convert_pool(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const PathPool *pool = item;
	json_object *object = json_object_new_object();

	put_text(object, "name", pool->name);
	put_number(object, "ns", pool->ns);
	return object;
}

static json_object *convert_links(JsonWriter *out, const Path *path, GHashTable *positions)
{
	json_object *list = json_object_new_array();

	for_each_item(const PathLink *, link, path->links) {
		json_object *object = convert_link(out, link);

		put(object, "parent", convert_position(positions, link->parent));
		put_number(object, "ns", link->ns);
		json_object_array_add(list, object);
	}
	return list;
}

static json_object *convert_path(JsonWriter *out, const Path *path)
{
	static const char *const scopes[] = { [PATH_OF_MAIN] = "main",
					      [PATH_OF_THREADS] = "thread",
					      [PATH_OF_FUNCTION] = "under",
					      [PATH_OF_WORK] = "work" };
	g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
	unsigned listed = MIN(out->top ? out->top : UINT_MAX, json_limit(out, ENTRIES_ON_PAGE));
	json_object *object = json_object_new_object();
	json_object *entries = json_object_new_array();

	for (unsigned i = 0; i < path->links->len; i++)
		g_hash_table_insert(positions, path->links->pdata[i], GUINT_TO_POINTER(i));
	for (unsigned i = 0; i < MIN(path->entries->len, listed); i++)
		json_object_array_add(entries,
				      convert_entry(out, path, path->entries->pdata[i], positions));
	put_text(object, "scope", scopes[path->scope]);
	put_text(object, "label", path->label);
	put_number(object, "threads", path->thread_count);
	put_number(object, "elapsed_ns", path->elapsed_ns);
	put(object, "own", convert_split(&path->own));
	put(object, "parts", convert_split(&path->parts));
	put(object, "entries", entries);
	put_first(out, object, "pools", path->pools, listed, convert_pool);
	put_first(out, object, "locks", path->locks, listed, convert_lock);
	if (!out->is_page)
		put(object, "links", convert_links(out, path, positions));
	return object;
}

void path_write_json(JsonWriter *out, json_object *root)
{
	const PathProfile *paths = path_profile(out->profile);
	json_object *object = paths ? convert_path(out, paths->path) : NULL;

	if (paths)
		put(object, "work", paths->work ? convert_path(out, paths->work) : NULL);
	put(root, "path", object);
}
