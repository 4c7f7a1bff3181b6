#include "analysis/profile/hosts.h"

#include <string.h>

#include "analysis/profile/examples.h"
#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/trace/boot-id.h"

static bool is_taken(const GPtrArray *hosts, const char *name)
{
	for (unsigned i = 0; i < hosts->len; i++) {
		if (g_str_equal(((const Host *)hosts->pdata[i])->name, name))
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
	Host *host;

	for (unsigned i = 0; i < profile->hosts->len; i++) {
		host = profile->hosts->pdata[i];
		if (host->hostname == event->host && g_str_equal(host->boot_id, boot_id))
			return host;
	}
	host = g_new(Host, 1);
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
	return ((const Process *)process)->host == ((const Host *)host)->name;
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
	for (unsigned i = 0; i < profile->hosts->len; i++)
		examples_add(&names,
			     g_strescape(((const Host *)profile->hosts->pdata[i])->name, ""));

	g_autofree char *list = examples_take(&names);

	return fail(error, "the trace has no host '%s'; it has: %s", wanted, list);
}

static void label_processes(Profile *profile, const GPtrArray *processes)
{
	for (unsigned i = 0; i < processes->len; i++) {
		Process *process = processes->pdata[i];
		g_autofree char *label =
			profile->hosts->len > 1
				? g_strdup_printf("%s:%d", process->host, process->pid)
				: g_strdup_printf("%d", process->pid);

		process->label = g_string_chunk_insert_const(profile->texts, label);
	}
}

static void note_namesakes(Profile *profile)
{
	Examples names = { 0 };

	for (unsigned i = 0; i < profile->hosts->len; i++) {
		const Host *host = profile->hosts->pdata[i];

		if (host->name != host->hostname)
			examples_add(&names,
				     g_strdup_printf("%s (boot id %s)", host->name, host->boot_id));
	}

	g_autofree char *list = examples_take(&names);

	if (list)
		profile_note(profile, "same-hostname", false,
			     "another machine, or another boot, with a hostname already seen: %s",
			     list);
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
	note_namesakes(profile);
}

static void add_processes(HostTotals *totals, const GPtrArray *processes, const Host *host)
{
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
	int64_t began = INT64_MAX;
	int64_t ended = INT64_MIN;

	for (unsigned i = 0; i < processes->len; i++) {
		const Process *process = processes->pdata[i];

		if (!is_on(process, host))
			continue;
		totals->processes += g_hash_table_add(pids, GINT_TO_POINTER(process->pid));
		totals->threads += process->threads;
		began = MIN(began, process->began_ns);
		ended = MAX(ended, process->ended_ns);
	}
	totals->duration_ns = ended > began ? (uint64_t)ended - (uint64_t)began : 0;
}

/* Every moment of a wait is blamed on something, so the two metrics have one total. */
static void add_locks(uint64_t *metrics, const GPtrArray *locks, const Host *host)
{
	for (unsigned i = 0; i < locks->len; i++) {
		const GPtrArray *parts = ((const LockRow *)locks->pdata[i])->parts;

		for (unsigned j = 0; j < parts->len; j++) {
			const LockPart *part = parts->pdata[j];

			if (is_on(part->process, host))
				metrics[METRIC_LOCK_WAIT] += part->wait_ns;
		}
	}
	metrics[METRIC_LOCK_BLAME] = metrics[METRIC_LOCK_WAIT];
}

static void add_heap(HostTotals *totals, const HeapProfile *heap, const Host *host)
{
	uint64_t *metrics = totals->metrics;

	for (unsigned i = 0; heap && i < heap->processes->len; i++) {
		const HeapProcess *process = heap->processes->pdata[i];
		const Estimate *figures = process->figures;

		if (!is_on(process->process, host))
			continue;
		totals->has_heap_gap |= process->has_gap;
		metrics[METRIC_ALLOC_COUNT] += figures[HEAP_COUNT].value;
		metrics[METRIC_ALLOC_BYTES] += figures[HEAP_BYTES].value;
		metrics[METRIC_LIVE_BYTES] += figures[HEAP_LIVE_BYTES].value;
		metrics[METRIC_PEAK_BYTES] =
			MAX(metrics[METRIC_PEAK_BYTES], figures[HEAP_PEAK_BYTES].value);
	}
}

static void add_calls(uint64_t *metrics, const CallsProfile *calls, const Host *host)
{
	for (unsigned i = 0; calls && i < calls->threads->len; i++) {
		const CallThread *thread = calls->threads->pdata[i];

		if (!is_on(thread->process, host))
			continue;
		metrics[METRIC_CALL_COUNT] += thread->calls;
		metrics[METRIC_CALL_TIME] += thread->total_ns;
	}
}

static void add_cpu(uint64_t *metrics, const CpuProfile *cpu, const Host *host)
{
	for (unsigned i = 0; cpu && i < cpu->threads->len; i++) {
		const CpuThread *thread = cpu->threads->pdata[i];

		if (is_on(thread->process, host))
			metrics[METRIC_CPU] += thread->cpu_ns;
	}
}

HostTotals host_totals(const Profile *profile, const Host *host)
{
	HostTotals totals = { 0 };

	add_processes(&totals, profile->processes, host);
	add_locks(totals.metrics, profile->locks, host);
	add_heap(&totals, profile->heap, host);
	add_calls(totals.metrics, profile->calls, host);
	add_cpu(totals.metrics, profile->cpu, host);
	return totals;
}
