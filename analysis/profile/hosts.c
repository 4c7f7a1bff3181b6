#include "analysis/profile/hosts.h"

#include <string.h>

static bool is_taken(const GPtrArray *hosts, const char *name)
{
	for_each_item(const Host *, host, hosts) {
		if (g_str_equal(host->name, name))
			return true;
	}
	return false;
}

static const char *choose_name(const GPtrArray *hosts, const char *hostname)
{
	g_autoptr(GString) name = g_string_new(hostname);

	for (unsigned number = 2; is_taken(hosts, name->str); number++)
		g_string_printf(name, "%s#%u", hostname, number);
	return g_intern_string(name->str);
}

const Host *hosts_identify(Profile *profile, const Event *event)
{
	g_autofree char *boot_id = event_boot_id(event);

	for_each_item(const Host *, host, profile->hosts) {
		if (host->hostname == event->host && g_str_equal(host->boot_id, boot_id))
			return host;
	}

	Host *host = g_new(Host, 1);

	*host = (Host){ choose_name(profile->hosts, event->host), event->host,
			g_steal_pointer(&boot_id) };
	g_ptr_array_add(profile->hosts, host);
	return host;
}

void host_free(Host *host)
{
	g_free(host->boot_id);
	g_free(host);
}

static gboolean is_on(const void *process, const void *host)
{
	return host_has_process(host, process);
}

static int compare_names(const void *first, const void *second)
{
	return strverscmp((*(Host *const *)first)->name, (*(Host *const *)second)->name);
}

bool hosts_check_selection(const Profile *profile, GError **error)
{
	const char *wanted = profile->selection.host;
	Examples names = { 0 };

	if (!wanted || !profile->hosts->len || is_taken(profile->hosts, wanted))
		return true;
	for_each_item(const Host *, host, profile->hosts)
		examples_add(&names, g_strescape(host->name, ""));

	g_autofree char *list = examples_take(&names);

	return fail(error, "the trace has no host '%s'; it has: %s", wanted, list);
}

static void label_processes(Profile *profile, const GPtrArray *processes)
{
	for_each_item(Process *, process, processes) {
		g_autofree char *label =
			profile->hosts->len > 1
				? g_strdup_printf("%s:%d", process->host, process->pid)
				: g_strdup_printf("%d", process->pid);

		process->label = g_string_chunk_insert_const(profile->texts, label);
	}
}

static void note_repeated_hostnames(Profile *profile)
{
	Examples names = { 0 };

	for_each_item(const Host *, host, profile->hosts) {
		if (host->name != host->hostname)
			examples_add(&names,
				     g_strdup_printf("%s (boot id %s)", host->name, host->boot_id));
	}
	profile_note_examples(
		profile, &names, "same-hostname", false,
		"another machine, or another boot, with a hostname already seen: ", "");
}

void hosts_finish(Profile *profile)
{
	GPtrArray *hosts = profile->hosts;

	g_ptr_array_sort(hosts, compare_names);
	for (unsigned i = hosts->len; i-- > 0;) {
		if (!g_ptr_array_find_with_equal_func(profile->processes, hosts->pdata[i], is_on,
						      NULL))
			g_ptr_array_remove_index(hosts, i);
	}
	label_processes(profile, profile->processes);
	label_processes(profile, profile->other_processes);
	note_repeated_hostnames(profile);
}

HostSummary host_summary(const Profile *profile, const Host *host)
{
	g_autoptr(GHashTable) pids = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL);
	g_autoptr(GHashTable) counted = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL);
	HostSummary summary = { 0 };
	int64_t began = INT64_MAX;
	int64_t ended = INT64_MIN;

	for_each_item(const Process *, process, profile->processes) {
		uint64_t key[] = { (uintptr_t)process->host, process->pid };

		if (host && !host_has_process(host, process))
			continue;
		summary.processes += g_hash_table_add(pids, g_memdup2(key, sizeof key));
		summary.threads += process->threads;
		/* The thread that called exec was counted in the image before. */
		if (process->threads && !g_hash_table_add(counted, g_memdup2(key, sizeof key)))
			summary.threads--;
		began = MIN(began, process->began_ns);
		ended = MAX(ended, process->ended_ns);
	}
	summary.duration_ns = ended > began ? (uint64_t)ended - (uint64_t)began : 0;
	return summary;
}
