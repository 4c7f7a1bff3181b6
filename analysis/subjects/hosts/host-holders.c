/* Adds up, for each host, how long each function held each lock and what it did meanwhile. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/hosts/hosts-profile.h"
#include "weft/min-wait.h"
#include "weft/wait-kind.h"

/* A holder may write to any number of files and peers. Further ones are left out. */
#define ACTIVITIES_MAX 32

struct builder {
	const Profile *profile;
	HostsProfile *hosts;
	GHashTable *by_name; /* Of HolderByHost. */
	/* The store has a hold in parts. These describe the hold whose parts are being joined. */
	Hold last;
	HostHolder *holder;
	uint64_t own_ns;
};

static void free_holder(void *pointer)
{
	HostHolder *holder = pointer;

	histogram_clear(&holder->lengths);
	g_array_unref(holder->activities);
	g_free(holder);
}

void holder_by_host_free(HolderByHost *holder)
{
	g_ptr_array_unref(holder->hosts);
	g_free(holder);
}

/* The hosts may run different builds, so their holders are matched by name. */
static HolderByHost *get_by_name(struct builder *builder, const Hold *hold)
{
	g_autoptr(GString) key = g_string_new(hold->object->name);

	frame_append_name(hold->stack->frames[stack_first_own(hold->stack)],
			  g_string_append_c(key, '\n'));

	HolderByHost *found = g_hash_table_lookup(builder->by_name, key->str);

	if (!found) {
		found = g_new0(HolderByHost, 1);
		found->hosts = g_ptr_array_new_with_free_func(free_holder);
		g_hash_table_insert(builder->by_name, g_strdup(key->str), found);
		g_ptr_array_add(builder->hosts->holders, found);
	}
	return found;
}

static HostHolder *get_holder(struct builder *builder, const Hold *hold)
{
	const HostRow *host = hosts_find_row(builder->hosts, hold->thread->process->host);

	if (!host)
		return NULL;

	HolderByHost *by_host = get_by_name(builder, hold);

	for_each_item(HostHolder *, holder, by_host->hosts) {
		if (holder->host == host)
			return holder;
	}

	HostHolder *holder = g_new(HostHolder, 1);

	*holder =
		(HostHolder){ host, hold->object->name, hold->stack,
			      .activities = g_array_new(false, false, sizeof(HolderActivityRow)) };
	g_ptr_array_add(by_host->hosts, holder);
	return holder;
}

static void add_activity(GArray *activities, HolderActivityRow row)
{
	for_each_element(HolderActivityRow *, known, activities) {
		if (known->state == row.state && known->kind == row.kind &&
		    known->object == row.object) {
			known->ns += row.ns;
			return;
		}
	}
	if (activities->len < ACTIVITIES_MAX)
		g_array_append_val(activities, row);
}

static void add_slice(const Slice *slice, void *data)
{
	struct builder *builder = data;
	bool is_blocked = slice->state == STATE_BLOCKED;
	HolderActivityRow row = { .state = slice->state,
				  .kind = is_blocked ? slice->kind : LOCK_KINDS,
				  .object =
					  is_blocked && slice->object ? slice->object->name : NULL,
				  .ns = (uint64_t)slice->to_ns - (uint64_t)slice->from_ns };

	if (slice_is_outside_holds(slice))
		return;
	if (slice->state == STATE_RUNNABLE ||
	    (is_blocked && wait_kind_of(slice->kind)->group == WAIT_GROUP_LOCKS))
		builder->own_ns -= MIN(builder->own_ns, row.ns);
	else if (slice->state != STATE_UNEXPLAINED)
		add_activity(builder->holder->activities, row);
}

static void end_hold(struct builder *builder)
{
	/* A sum counts as one hold, and no hold in it was longer than this. */
	if (builder->last.is_summed)
		builder->own_ns = MIN(builder->own_ns, BRIEF_HOLD_NS - 1);
	if (builder->holder)
		histogram_add(&builder->holder->lengths, builder->own_ns);
	builder->holder = NULL;
	builder->own_ns = 0;
}

static void add_part(const Hold *hold, void *data)
{
	struct builder *builder = data;
	const Hold *last = &builder->last;
	uint64_t length_ns = (uint64_t)hold->to_ns - (uint64_t)hold->from_ns;

	if (!hold->caused_ns || !hold->thread || !hold->stack || !hold->object->name ||
	    hold->to_ns <= hold->from_ns)
		return;
	if (hold->thread != last->thread || hold->lock != last->lock ||
	    hold->stack != last->stack || hold->from_ns != last->to_ns) {
		end_hold(builder);
		builder->holder = get_holder(builder, hold);
	}
	builder->last = *hold;
	if (!builder->holder)
		return;
	builder->holder->caused_ns += hold->caused_ns;
	builder->holder->held_ns += length_ns;
	builder->own_ns += length_ns;
	if (hold->thread->has_all_waits && !hold->is_summed)
		activity_visit(builder->profile, hold->thread, hold->from_ns, hold->to_ns,
			       add_slice, builder);
}

static int compare_activities(const void *first, const void *second)
{
	const HolderActivityRow *a = first;
	const HolderActivityRow *b = second;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

void host_holders_collect(const Profile *profile, HostsProfile *hosts)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct builder builder = { profile, hosts, .by_name = by_name };

	activity_visit_all_holds(profile, add_part, &builder);
	end_hold(&builder);
	for_each_item(HolderByHost *, by_host, hosts->holders) {
		for_each_item(HostHolder *, holder, by_host->hosts) {
			holder->median_ns = histogram_percentile(&holder->lengths, 50);
			by_host->caused_ns += holder->caused_ns;
			g_array_sort(holder->activities, compare_activities);
		}
		sort_by_size(by_host->hosts, HostHolder, median_ns);
	}
	sort_by_size(hosts->holders, HolderByHost, caused_ns);
}
