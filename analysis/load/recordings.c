#include "analysis/load/recordings.h"

#include <string.h>

#include "analysis/writer/plain-text.h"
#include "weft/clock.h"

/* Hosts are not started at the same instant, and their clocks differ. */
#define HOST_SKEW_NS ((int64_t)(60 * NS_PER_S))

/* For these programs, it is the script that tells two services apart. */
#define INTERPRETERS "^(python|perl|ruby|node|java|php|lua|env|(ba|da|z)?sh)[0-9.]*$"

static bool has_labels(const Recording *recording, const char *const *wanted)
{
	for (; *wanted; wanted++) {
		if (!g_strv_contains((const char *const *)recording->labels, *wanted))
			return false;
	}
	return true;
}

static bool choose_by_labels(GPtrArray *recordings, const char *const *wanted, GError **error)
{
	Examples present = { 0 };

	for (unsigned i = recordings->len; i-- > 0;) {
		const Recording *recording = recordings->pdata[i];

		if (has_labels(recording, wanted))
			continue;
		if (*recording->labels)
			examples_add(&present, g_strjoinv(" ", recording->labels));
		g_ptr_array_remove_index(recordings, i);
	}

	g_autofree char *list = examples_take(&present);
	g_autofree char *escaped = list ? plain_text(list) : NULL;
	g_autofree char *names = g_strjoinv(" ", (char **)wanted);

	return recordings->len ||
	       fail(error, "no recording has the label%s %s; %s%s", wanted[1] ? "s" : "", names,
		    list ? "there are: " : "labels come from 'weft record --label'", escaped ?: "");
}

/* Where no recording has the host, the error is left to hosts_check_selection(). */
static void choose_by_host(GPtrArray *recordings, const char *host)
{
	g_autofree char *hostname = g_strndup(host, strcspn(host, "#"));
	unsigned count = 0;

	for_each_item(const Recording *, recording, recordings)
		count += g_str_equal(recording->hostname, hostname);
	for (unsigned i = recordings->len; count && i-- > 0;) {
		if (!g_str_equal(((const Recording *)recordings->pdata[i])->hostname, hostname))
			g_ptr_array_remove_index(recordings, i);
	}
}

static bool look_inside(Profile *profile, Piece bounds, GError **error)
{
	GPtrArray *recordings = profile->recordings;
	const char *executable = recordings->len > 1 ? profile->selection.executable : NULL;

	for (unsigned i = recordings->len; i-- > 0;) {
		if (!recording_look_inside(recordings->pdata[i], bounds, executable))
			g_ptr_array_remove_index(recordings, i);
	}
	return recordings->len || fail(error, "no recording has an executable '%s'", executable);
}

/* Returns the program's name, and for an interpreter also that of its script. */
static char *name_program(const char *command)
{
	g_auto(GStrv) words = g_strsplit(command, " ", -1);
	g_autofree char *program = g_path_get_basename(words[0] ?: "");

	if (!g_regex_match_simple(INTERPRETERS, program, 0, 0))
		return g_steal_pointer(&program);
	for (char **word = words + 1; *word; word++) {
		g_autofree char *script = g_path_get_basename(*word);

		if (**word != '-')
			return g_strconcat(program, " ", script, NULL);
	}
	return g_steal_pointer(&program);
}

/* A user who gives labels, or an executable, has said what makes a service. */
static bool is_same_service(const Selection *selection, const Recording *a, const Recording *b)
{
	if (selection->labels)
		return true;
	if (!has_labels(a, (const char *const *)b->labels) ||
	    !has_labels(b, (const char *const *)a->labels))
		return false;
	if (*a->labels || selection->executable || !*a->command || !*b->command)
		return true;

	g_autofree char *first = name_program(a->command);
	g_autofree char *second = name_program(b->command);

	return g_str_equal(first, second);
}

/* Whether it ran while some member of the group did, and is not the successor of any of them. */
static bool fits_group(const GPtrArray *recordings, const Recording *first,
		       const Recording *recording)
{
	bool overlaps = false;

	for_each_item(const Recording *, member, recordings) {
		if (member->first != first)
			continue;
		if (member->hostname == recording->hostname &&
		    g_strcmp0(member->boot_id, recording->boot_id) == 0 &&
		    member->ended_ns < recording->began_ns)
			return false;
		overlaps |= recording->began_ns - HOST_SKEW_NS <= member->ended_ns;
	}
	return overlaps;
}

static int compare_starts(const void *first, const void *second)
{
	const Recording *a = *(const Recording *const *)first;
	const Recording *b = *(const Recording *const *)second;
	/* One that has no times goes last. */
	int64_t times[] = { a->began_ns ?: INT64_MAX, b->began_ns ?: INT64_MAX };

	return times[0] != times[1] ? (times[0] > times[1]) - (times[0] < times[1])
				    : strcmp(a->name, b->name);
}

/* A recording without any event joins the latest group, where its damage is reported. */
static void form_groups(const Profile *profile, bool is_one_group)
{
	GPtrArray *recordings = profile->recordings;

	g_ptr_array_sort(recordings, compare_starts);
	for_each_item(Recording *, recording, recordings)
		recording->first = NULL;
	for_each_item(Recording *, recording, recordings) {
		const Recording *found = recording;

		for (unsigned i = recording_index; found == recording && i-- > 0;) {
			const Recording *first = recordings->pdata[i];

			if (first->first == first &&
			    (is_one_group || !recording->began_ns ||
			     (is_same_service(&profile->selection, first, recording) &&
			      fits_group(recordings, first, recording))))
				found = first;
		}
		recording->first = found;
	}
}

static bool choose_by_name(GPtrArray *recordings, const char *name, GError **error)
{
	g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);

	for_each_item(const Recording *, recording, recordings) {
		if (g_str_equal(recording->name, name))
			g_hash_table_add(groups, (void *)recording->first);
	}
	for (unsigned i = recordings->len; i-- > 0;) {
		if (!g_hash_table_contains(groups, ((Recording *)recordings->pdata[i])->first))
			g_ptr_array_remove_index(recordings, i);
	}
	return recordings->len ||
	       fail(error,
		    "there is no recording '%s' that the other options allow; without "
		    "--recording, 'weft report' lists them",
		    name);
}

static bool names_one(const Selection *selection)
{
	return selection->recording && !g_str_equal(selection->recording, RECORDING_ALL);
}

/* Returns false if the user has in effect named each recording. */
static bool is_mixed(const GPtrArray *recordings)
{
	g_autoptr(GHashTable) folders = g_hash_table_new(NULL, NULL);

	for_each_item(const Recording *, recording, recordings) {
		if (!recording->is_local &&
		    !g_hash_table_add(folders, GUINT_TO_POINTER(recording->folder)))
			return true;
	}
	return false;
}

static bool check_one_group(const Profile *profile, GError **error)
{
	const Selection *selection = &profile->selection;
	unsigned groups = recordings_count_groups(profile->recordings);

	if (groups == 1 || selection->recording)
		return true;
	if (selection->list_recordings)
		selection->list_recordings(profile->recordings);
	return fail(error,
		    "there are %u recordings of different services or times; choose one with "
		    "--recording, --label, --executable or --from, or add them up with "
		    "--recording=" RECORDING_ALL,
		    groups);
}

static bool choose(Profile *profile, Piece bounds, GError **error)
{
	const Selection *selection = &profile->selection;
	GPtrArray *recordings = profile->recordings;
	bool has_times = selection->from_time || selection->to_time;

	if (selection->labels && !choose_by_labels(recordings, selection->labels, error))
		return false;
	if (selection->host && !names_one(selection))
		choose_by_host(recordings, selection->host);

	bool is_one_group = !is_mixed(recordings) && !names_one(selection);

	if ((has_times || !is_one_group) && !look_inside(profile, bounds, error))
		return false;
	form_groups(profile, is_one_group);
	if (names_one(selection) && !choose_by_name(recordings, selection->recording, error))
		return false;
	if (has_times && !recordings_choose_time(profile, error))
		return false;
	form_groups(profile, is_one_group || names_one(selection));
	return check_one_group(profile, error);
}

static GStrv list_traces(const GPtrArray *recordings)
{
	g_autoptr(GStrvBuilder) traces = g_strv_builder_new();

	for_each_item(const Recording *, recording, recordings) {
		for_each_item(const char *, trace, recording->traces)
			g_strv_builder_add(traces, trace);
	}
	return g_strv_builder_end(traces);
}

GStrv recordings_choose(Profile *profile, const char *const *folders, Piece bounds, GError **error)
{
	const Selection *selection = &profile->selection;
	GPtrArray *recordings = profile->recordings;

	if (selection->whole) {
		g_ptr_array_extend(recordings, selection->whole->recordings, NULL, NULL);
		if (selection->host)
			choose_by_host(recordings, selection->host);
		return recordings->len ? list_traces(recordings) : g_strdupv((char **)folders);
	}
	g_ptr_array_set_free_func(recordings, (GDestroyNotify)recording_free);

	/* If a folder has no trace at all, the attempt to read it says why. */
	bool has_all = recordings_find(folders, recordings);
	unsigned found = recordings->len;

	if (has_all && !choose(profile, bounds, error))
		return NULL;

	bool is_narrowed = recordings->len < found;

	for_each_item(const Recording *, recording, recordings)
		is_narrowed |= has_all && recording->snapshot;
	return is_narrowed ? list_traces(recordings) : g_strdupv((char **)folders);
}
