#include "analysis/profile/recording.h"

#include "analysis/for-each.h"

void recording_free(Recording *recording)
{
	g_free(recording->name);
	g_strfreev(recording->labels);
	g_ptr_array_unref(recording->traces);
	g_free(recording->snapshot);
	g_free(recording->command);
	g_free(recording->boot_id);
	g_free(recording);
}

unsigned recordings_count_groups(const GPtrArray *recordings)
{
	unsigned count = 0;

	for_each_item(const Recording *, recording, recordings)
		count += recording->first == recording;
	return count;
}

GStrv recordings_common_labels(const GPtrArray *recordings, const char *hostname)
{
	g_autoptr(GStrvBuilder) common = g_strv_builder_new();
	g_autoptr(GPtrArray) lists = g_ptr_array_new();

	for_each_item(const Recording *, recording, recordings) {
		if (!hostname || g_str_equal(recording->hostname, hostname))
			g_ptr_array_add(lists, recording->labels);
	}
	for (char **label = lists->len ? lists->pdata[0] : NULL; label && *label; label++) {
		bool is_common = true;

		for_each_item(const char *const *, labels, lists)
			is_common &= g_strv_contains(labels, *label);
		if (is_common)
			g_strv_builder_add(common, *label);
	}
	return g_strv_builder_end(common);
}
