/* Finds the moments in the recordings that the wall-clock times of --from and --to mean. */
#include "analysis/load/recordings.h"
#include "analysis/profile/wall-clock.h"
#include "weft/clock.h"

/* A time without a date may lie this far outside a recording, and still be of that day. */
#define SAME_DAY_NS ((int64_t)(NS_PER_S * 12 * 60 * 60))

/* A bound that was not given is 0. */
struct window {
	int64_t from_ns;
	int64_t to_ns;
};

static bool overlaps(const Recording *recording, struct window window)
{
	return window.from_ns < recording->ended_ns &&
	       (!window.to_ns || window.to_ns > recording->began_ns);
}

/* A time is as vague as its last digit, so a recording that began at 14:03:20 has 14:03. */
static bool has_moment(const Recording *recording, const WallTime *time, int64_t moment_ns)
{
	return moment_ns + time->precision_ns > recording->began_ns &&
	       moment_ns - time->precision_ns < recording->ended_ns;
}

/* Returns the first moment after @from_ns that @to may mean, or 0. */
static int64_t find_end(const WallTime *to, int64_t from_ns)
{
	int64_t moments[WALL_TIME_READINGS];
	unsigned count = wall_time_readings(to, from_ns, moments);

	for (unsigned i = 0; i < count; i++) {
		if (moments[i] > from_ns && (to->day || moments[i] - from_ns <= SAME_DAY_NS))
			return moments[i];
	}
	return 0;
}

struct search {
	const WallTime *first; /* The time of --from if that was given, or else that of --to. */
	const WallTime *to;    /* It is NULL unless both were given. */
	bool has_from;
	int64_t length_ns; /* Or the window has this length, as with --to=+30s. */
	struct window best;
	bool best_is_inside;
	bool is_backwards;
};

/* Prefers a moment inside a recording to one outside, and then the latest. */
static void consider(struct search *search, const Recording *recording, int64_t moment_ns)
{
	struct window window = { 0, moment_ns };
	bool is_inside = has_moment(recording, search->first, moment_ns);

	if (search->has_from)
		window = (struct window){ moment_ns,
					  search->length_ns ? moment_ns + search->length_ns : 0 };
	if (search->to && !(window.to_ns = find_end(search->to, moment_ns))) {
		search->is_backwards = true;
		return;
	}
	if (!overlaps(recording, window) ||
	    (!search->first->year && (moment_ns < recording->began_ns - SAME_DAY_NS ||
				      moment_ns > recording->ended_ns + SAME_DAY_NS)))
		return;
	if (is_inside != search->best_is_inside
		    ? is_inside
		    : moment_ns > (search->best.from_ns ?: search->best.to_ns)) {
		search->best = window;
		search->best_is_inside = is_inside;
	}
}

static bool fail_outside(const GPtrArray *recordings, GError **error)
{
	int64_t began_ns = INT64_MAX;
	int64_t ended_ns = 0;

	for_each_item(const Recording *, recording, recordings) {
		began_ns = MIN(began_ns, recording->began_ns ?: INT64_MAX);
		ended_ns = MAX(ended_ns, recording->ended_ns);
	}
	if (!ended_ns)
		return fail(error, "the trace has no events, and so no wall-clock times");

	g_autofree char *range = wall_clock_format_range(began_ns, ended_ns);

	return fail(error, "nothing was recorded at that time; the trace runs from %s%s", range,
		    recordings_count_groups(recordings) > 1 ? ", with breaks" : "");
}

/* One time alone, as from an alert, means the groups that were running then. */
static void remove_others(GPtrArray *recordings, const struct search *search)
{
	g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
	struct window window = search->best;
	bool is_moment = search->best_is_inside && !(window.from_ns && window.to_ns);

	for_each_item(const Recording *, recording, recordings) {
		if (!is_moment ||
		    has_moment(recording, search->first, window.from_ns ?: window.to_ns))
			g_hash_table_add(running, (void *)recording->first);
	}
	for (unsigned i = recordings->len; i-- > 0;) {
		const Recording *recording = recordings->pdata[i];

		if (!g_hash_table_contains(running, recording->first) ||
		    (recording->began_ns && !overlaps(recording, window)))
			g_ptr_array_remove_index(recordings, i);
	}
}

bool recordings_choose_time(Profile *profile, GError **error)
{
	Selection *selection = &profile->selection;
	g_auto(WallTime) first = { 0 };
	g_auto(WallTime) to = { 0 };
	struct search search = { &first, .has_from = selection->from_time,
				 .length_ns = (int64_t)selection->to_ns };

	if (selection->from_time && selection->to_time)
		search.to = &to;
	if (!wall_time_parse(selection->from_time ?: selection->to_time, &first) ||
	    (search.to && !wall_time_parse(selection->to_time, &to)))
		return fail_as(error, ERROR_USAGE, "--from and --to take a time such as 14:03:07");
	for_each_item(const Recording *, recording, profile->recordings) {
		int64_t moments[WALL_TIME_READINGS];
		unsigned count = wall_time_readings(&first, recording->ended_ns, moments);

		for (unsigned i = 0; recording->began_ns && i < count; i++)
			consider(&search, recording, moments[i]);
	}
	if (!search.best.from_ns && !search.best.to_ns)
		return search.is_backwards
			       ? fail_as(error, ERROR_USAGE, "--to must be later than --from")
			       : fail_outside(profile->recordings, error);
	selection->from_unix_ns = search.best.from_ns;
	selection->to_unix_ns = search.best.to_ns;
	remove_others(profile->recordings, &search);
	return true;
}
