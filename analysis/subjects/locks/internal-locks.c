#include "analysis/subjects/locks/internal-locks.h"

#include "analysis/activity/activity.h"
#include "analysis/profile/scope.h"
#include "analysis/profile/sort.h"
#include "weft/wait-kind.h"

#define WAITERS_SHOWN 5

struct waiter {
	const Stack *stack;
	uint64_t ns;
};

struct search {
	const Profile *profile;
	GHashTable *by_stack;
	GPtrArray *waiters;
};

static void add_slice(const Slice *slice, void *data)
{
	struct search *search = data;
	Scope *under = search->profile->under;

	if (slice->state != STATE_BLOCKED || slice->kind != WAIT_INTERNAL_LOCK)
		return;
	if (search->profile->under_is_span && !(slice->flags & SLICE_IN_SPAN))
		return;
	if (under && slice->stack &&
	    scope_relate(under, slice->stack, STACKS_UNWOUND) == RELATION_OUTSIDE)
		return;

	struct waiter *waiter = g_hash_table_lookup(search->by_stack, slice->stack);

	if (!waiter) {
		waiter = g_memdup2(&(struct waiter){ .stack = slice->stack }, sizeof *waiter);
		g_hash_table_insert(search->by_stack, (void *)slice->stack, waiter);
		g_ptr_array_add(search->waiters, waiter);
	}
	waiter->ns += slice->to_ns - slice->from_ns;
}

/* Returns an array of struct waiter, the largest first. */
static GPtrArray *find_waiters(const Profile *profile)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	struct search search = { profile, by_stack, g_ptr_array_new_with_free_func(g_free) };

	for_each_item(const ThreadLife *, thread, activity_threads(profile)) {
		if (thread->is_selected && thread->has_all_waits)
			activity_visit(profile, thread, thread->began_ns, thread->ended_ns,
				       add_slice, &search);
	}
	sort_by_size(search.waiters, struct waiter, ns);
	return search.waiters;
}

uint64_t internal_locks_wait_ns(const Profile *profile)
{
	g_autoptr(GPtrArray) waiters = find_waiters(profile);
	uint64_t ns = 0;

	for_each_item(const struct waiter *, waiter, waiters)
		ns += waiter->ns;
	return ns;
}

void internal_locks_print(const TextWriter *out, const Profile *profile)
{
	g_autoptr(GPtrArray) waiters = find_waiters(profile);
	unsigned shown = text_row_limit(out, WAITERS_SHOWN);

	if (!waiters->len)
		return;
	text_heading(out, STYLE_BOLD, "LOCKS INSIDE LIBRARIES   their holders cannot be seen");
	for (unsigned i = 0; i < MIN(waiters->len, shown); i++) {
		const struct waiter *waiter = waiters->pdata[i];
		g_autofree char *time = format_duration(waiter->ns);
		g_autofree char *remark = g_strdup_printf("(~%s)", time);

		text_stack(out, "", "waited in", waiter->stack, remark);
	}
	text_more_details(out, waiters->len, shown);
}

static json_object *convert_waiter(JsonWriter *out, const void *item)
{
	const struct waiter *waiter = item;
	json_object *object = json_object_new_object();

	put_number(object, "wait_ns", waiter->ns);
	put(object, "stack", convert_frames(out, waiter->stack));
	return object;
}

void internal_locks_put(JsonWriter *out, json_object *root)
{
	g_autoptr(GPtrArray) waiters = find_waiters(out->profile);

	put_first(out, root, "internal_locks", waiters, json_limit(out, WAITERS_SHOWN),
		  convert_waiter);
}
