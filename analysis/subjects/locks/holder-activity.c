#include "analysis/subjects/locks/holder-activity.h"

/* A row while its time is added up, in fractions of nanoseconds. It begins with its key. */
struct sum {
	const Stack *stack;
	const char *object;
	ThreadState state;
	enum lock_kind kind;
	double ns;
	double samples; /* Those that fell inside a hold, each counted once for each waiter. */
	bool is_sampled;
};

/* Holds are matched with holders by their lock, stack and site. It begins with that key. */
struct match {
	const LockRow *row;
	const Stack *stack;
	const Stack *site;
	uint64_t reader;
	GHashTable *sums; /* The holder's set of struct sum, or NULL if there is no such holder. */
};

struct builder {
	const Profile *profile;
	GHashTable *matches;
	GHashTable *sums; /* By HolderRow. */
	/* These two belong to the hold that is being visited. */
	GHashTable *current;
	double waiters;
};

static unsigned hash_match(const void *key)
{
	return pair_hash(key) + g_int64_hash((const uint64_t *)key + 2);
}

static unsigned hash_sum(const void *pointer)
{
	const struct sum *sum = pointer;

	return (stack_key_hash(sum) * 31 + sum->state) * 31 + sum->kind +
	       g_str_hash(sum->object ?: "");
}

static gboolean sums_are_equal(const void *first, const void *second)
{
	return memcmp(first, second, offsetof(struct sum, ns)) == 0;
}

static gboolean matches_are_equal(const void *first, const void *second)
{
	return memcmp(first, second, offsetof(struct match, sums)) == 0;
}

static struct sum *get_sum(GHashTable *sums, struct sum key)
{
	return set_get_sized(sums, &key, offsetof(struct sum, ns), sizeof key);
}

/*
 * A hold that a condition wait ended has only its site, because its stack came later. It goes to
 * the largest holder with that site.
 */
static HolderRow *find_holder(const struct match *match)
{
	HolderRow *by_site = NULL;

	for_each_item(HolderRow *, holder, match->row->holders) {
		if (holder->kind != CAUSE_THREAD || holder->reader != match->reader ||
		    holder->acquired_at != match->site)
			continue;
		if (holder->stack == match->stack)
			return holder;
		by_site = by_site ?: holder;
	}
	return by_site;
}

static GHashTable *sums_for(struct builder *builder, const Hold *hold)
{
	struct match key = { hold->object->row, hold->stack, hold->site, .reader = hold->reader };
	struct match *match = g_hash_table_lookup(builder->matches, &key);

	if (match)
		return match->sums;

	HolderRow *holder = find_holder(&key);

	key.sums = g_hash_table_lookup(builder->sums, holder);
	if (holder && !key.sums) {
		key.sums = g_hash_table_new_full(hash_sum, sums_are_equal, g_free, NULL);
		g_hash_table_insert(builder->sums, holder, key.sums);
	}
	g_hash_table_add(builder->matches, g_memdup2(&key, sizeof key));
	return key.sums;
}

static void add_slice(const Slice *slice, void *data)
{
	struct builder *builder = data;
	bool in_call = slice->state == STATE_RUNNING && slice->flags & SLICE_IN_WAIT;
	struct sum key = { .state = slice->state, .kind = LOCK_KINDS };
	bool is_sampled = slice->flags & SLICE_SAMPLED;

	if (slice_is_outside_holds(slice))
		return;
	if (slice->state == STATE_BLOCKED || in_call) {
		key.stack = slice->stack;
		key.kind = slice->kind;
		key.object = slice->object ? slice->object->name : NULL;
	}

	struct sum *sum = get_sum(builder->current, key);

	sum->ns += (double)(slice->to_ns - slice->from_ns) * builder->waiters;
	sum->is_sampled |= is_sampled && key.stack;
	/* The sample that a short hold's running time leads up to was mostly taken outside it. */
	if (slice->state == STATE_RUNNING && is_sampled && slice->sampled_ns == slice->to_ns) {
		key.stack = slice->stack;
		get_sum(builder->current, key)->samples += builder->waiters;
	}
}

static void add_hold(const Hold *hold, void *data)
{
	struct builder *builder = data;

	if (!hold->caused_ns || hold->is_summed || !hold->thread || !hold->thread->has_all_waits ||
	    !hold->object->row || hold->to_ns <= hold->from_ns)
		return;
	builder->current = sums_for(builder, hold);
	builder->waiters = (double)hold->caused_ns / (double)(hold->to_ns - hold->from_ns);
	if (builder->current)
		activity_visit(builder->profile, hold->thread, hold->from_ns, hold->to_ns,
			       add_slice, builder);
}

/* Divides the running time that has no stack among the samples that fell inside the holds. */
static void place_running_time(GHashTable *sums)
{
	struct sum *unplaced =
		get_sum(sums, (struct sum){ .state = STATE_RUNNING, .kind = LOCK_KINDS });
	double running = unplaced->ns;
	double samples = 0;

	for_each_key(const struct sum *, sum, sums)
		samples += sum->samples;
	if (samples <= 0)
		return;
	unplaced->ns = 0;
	for_each_key(struct sum *, sum, sums) {
		sum->ns += running * sum->samples / samples;
		sum->is_sampled |= sum->samples > 0;
	}
}

static void add_row(HolderActivity *activity, HolderActivityRow row)
{
	if (!row.ns)
		return;
	activity->ns += row.ns;
	activity->by_state[row.state] += row.ns;
	if (row.state == STATE_BLOCKED)
		activity->by_group[wait_kind_of(row.kind)->group] += row.ns;
	g_ptr_array_add(activity->rows, g_memdup2(&row, sizeof row));
}

static int compare_rows(const void *first, const void *second)
{
	const HolderActivityRow *a = *(const HolderActivityRow *const *)first;
	const HolderActivityRow *b = *(const HolderActivityRow *const *)second;

	if (a->ns != b->ns)
		return a->ns < b->ns ? 1 : -1;
	return (int)(a->state * UINT8_MAX + a->kind) - (int)(b->state * UINT8_MAX + b->kind);
}

/* Readers that held a lock together share its blame, so their holds add up to more than that. */
static HolderActivity *summarize(GHashTable *sums, uint64_t blame_ns, bool has_sums)
{
	HolderActivity *activity = g_new0(HolderActivity, 1);
	double total = 0;

	activity->rows = g_ptr_array_new_with_free_func(g_free);
	place_running_time(sums);
	for_each_key(const struct sum *, sum, sums)
		total += sum->ns;

	double share = total > (double)blame_ns ? (double)blame_ns / total : 1;

	for_each_key(const struct sum *, sum, sums) {
		if (sum->state != STATE_UNEXPLAINED)
			add_row(activity,
				(HolderActivityRow){ sum->stack, sum->object, sum->state, sum->kind,
						     (uint64_t)(sum->ns * share),
						     .is_sampled = sum->is_sampled });
	}
	add_row(activity, (HolderActivityRow){ .state = STATE_UNEXPLAINED,
					       .kind = LOCK_KINDS,
					       .ns = blame_ns - MIN(blame_ns, activity->ns),
					       .is_summed = has_sums });
	g_ptr_array_sort(activity->rows, compare_rows);
	return activity;
}

static void free_activity(void *activity)
{
	g_ptr_array_unref(((HolderActivity *)activity)->rows);
	g_free(activity);
}

static void finish(Profile *profile)
{
	g_autoptr(GHashTable) matches =
		g_hash_table_new_full(hash_match, matches_are_equal, g_free, NULL);
	g_autoptr(GHashTable) sums =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	struct builder builder = { profile, matches, .sums = sums };
	GPtrArray *activities = g_ptr_array_new_with_free_func(free_activity);

	lock_profile_add_detail(lock_profile(profile), &holder_activity_detail);
	activity_visit_all_holds(profile, add_hold, &builder);
	for_each_key(const HolderRow *, holder, sums) {
		HolderActivity *activity =
			summarize(g_hash_table_lookup(sums, holder), holder->blame_ns,
				  lock_profile(profile)->min_wait_ns);

		*holder_row_detail(holder, &holder_activity_detail) = activity;
		g_ptr_array_add(activities, activity);
	}
	profile_set_result(profile, &holder_activity_subject, activities);
}

const Subject holder_activity_subject = {
	.finish = finish,
	.free_result = (GDestroyNotify)g_ptr_array_unref,
};

const HolderActivity *holder_activity(const HolderRow *holder)
{
	return *holder_row_detail(holder, &holder_activity_detail);
}
