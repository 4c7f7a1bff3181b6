/* The hosts as a subject: it has no events, and gathers each host's work and costs at the end. */
#include "analysis/subjects/cpu/cpu-profile.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/hosts/hosts-profile.h"
#include "analysis/subjects/spans/spans-profile.h"
#include "analysis/subjects/threads/threads-profile.h"
#include "weft/clock.h"

HostRow *hosts_find_row(const HostsProfile *hosts, const char *name)
{
	for_each_item(HostRow *, row, hosts->rows) {
		if (row->host->name == name)
			return row;
	}
	return NULL;
}

const char *host_cost_name(HostCost cost)
{
	static const char *const names[COSTS] = { [COST_LOCK_WAIT] = "lock-wait",
						  [COST_IO] = "io-wait",
						  [COST_CPU] = "cpu",
						  [COST_ALLOCATION] = "alloc-bytes" };

	return names[cost];
}

/* Returns false if the host has no selected process. */
static bool measure_duration(const Profile *profile, HostRow *row)
{
	const Selection *selection = &profile->selection;
	int64_t began_ns = INT64_MAX;
	int64_t ended_ns = INT64_MIN;

	for_each_item(const Process *, process, profile->processes) {
		if (host_has_process(row->host, process) &&
		    selection_has_process(selection, process)) {
			began_ns = MIN(began_ns, process->began_ns);
			ended_ns = MAX(ended_ns, process->ended_ns);
		}
	}
	if (began_ns == INT64_MAX)
		return false;
	began_ns = MAX(began_ns, (int64_t)(profile->began_ns + selection->from_ns));
	if (selection->to_ns)
		ended_ns = MIN(ended_ns, (int64_t)(profile->began_ns + selection->to_ns));
	row->duration_ns = ended_ns > began_ns ? (uint64_t)ended_ns - (uint64_t)began_ns : 0;
	return true;
}

static void add_metric(const Profile *profile, HostRow *row, HostCost cost, const Metric *metric)
{
	HostTotal total = metric_host_total(profile, metric, row->host);

	row->costs[cost] = total.value;
	row->has_cost[cost] =
		!total.is_unknown && metric_coverage(profile, metric) != COVERAGE_NONE;
}

/* The stacks come with the largest first. The kernel's CPU time is better than the samples'. */
static void add_thread_times(const ThreadsProfile *threads, HostRow *row)
{
	uint64_t running_ns = 0;

	for_each_item(const StackTime *, time, threads->stacks) {
		const ThreadTime *thread = time->pool->threads->pdata[0];
		bool is_io = time->state == STATE_BLOCKED && !time->is_idle &&
			     wait_kind_of(time->kind)->group == WAIT_GROUP_IO;
		HostCost cost = is_io ? COST_IO : COST_CPU;

		if (!host_has_process(row->host, time->pool->process) ||
		    !thread->life->has_all_waits)
			continue;
		row->has_cost[COST_IO] = true;
		if (!is_io && time->state != STATE_RUNNING)
			continue;
		*(is_io ? &row->costs[COST_IO] : &running_ns) += time->time.value;
		row->largest[cost] = row->largest[cost] ?: time->stack;
	}
	row->costs[COST_CPU] = running_ns ?: row->costs[COST_CPU];
}

static bool lacks_some_locks(const Profile *profile)
{
	for_each_item(const Note *, note, profile->notes) {
		if (g_str_equal(note->code, "locks-partial"))
			return true;
	}
	return false;
}

static void measure(const Profile *profile, const SpanRow *span, HostRow *row)
{
	add_metric(profile, row, COST_LOCK_WAIT, &lock_wait_metric);
	add_metric(profile, row, COST_CPU, &cpu_metric);
	add_metric(profile, row, COST_ALLOCATION, &alloc_bytes_metric);
	if (threads_profile(profile))
		add_thread_times(threads_profile(profile), row);
	/* A host may have been recorded with other options. Its zero would make the others odd. */
	row->has_cost[COST_LOCK_WAIT] &= row->costs[COST_LOCK_WAIT] || !lacks_some_locks(profile);
	row->has_cost[COST_ALLOCATION] &= row->costs[COST_ALLOCATION] > 0;
	row->has_cost[COST_CPU] = span && row->costs[COST_CPU];
	row->work = span ? (double)span_row_count_on_host(span, row->host)
			 : (double)row->costs[COST_CPU] / NS_PER_S;
}

static void free_row(void *row)
{
	g_array_unref(((HostRow *)row)->oddities);
	g_free(row);
}

static void free_result(void *result)
{
	HostsProfile *hosts = result;

	g_ptr_array_unref(hosts->holders);
	g_ptr_array_unref(hosts->rows);
	g_free(hosts);
}

static int compare_rows(const void *first, const void *second)
{
	const HostRow *a = *(const HostRow *const *)first;
	const HostRow *b = *(const HostRow *const *)second;
	double rate_a = a->work > 0 ? host_row_rate(a, COST_LOCK_WAIT) : 0;
	double rate_b = b->work > 0 ? host_row_rate(b, COST_LOCK_WAIT) : 0;

	if (!a->oddities->len != !b->oddities->len)
		return a->oddities->len ? -1 : 1;
	return (rate_a < rate_b) - (rate_a > rate_b);
}

static void finish(Profile *profile)
{
	if (profile->hosts->len < 2 || profile->selection.under)
		return;

	const SpanRow *span = spans_most_frequent(profile);
	HostsProfile *hosts = g_new(HostsProfile, 1);

	*hosts = (HostsProfile){
		span ? span->latency.name : NULL, g_ptr_array_new_with_free_func(free_row),
		g_ptr_array_new_with_free_func((GDestroyNotify)holder_by_host_free)
	};
	for_each_item(const Host *, host, profile->hosts) {
		HostRow row = { .host = host };

		if (!measure_duration(profile, &row))
			continue;
		measure(profile, span, &row);
		row.oddities = g_array_new(false, false, sizeof(Oddity));
		g_ptr_array_add(hosts->rows, g_memdup2(&row, sizeof row));
	}
	if (hosts->rows->len < 2) {
		free_result(hosts);
		return;
	}
	host_holders_collect(profile, hosts);
	outliers_find(hosts);
	g_ptr_array_sort(hosts->rows, compare_rows);
	profile_set_result(profile, &hosts_subject, hosts);
}

const Subject hosts_subject = {
	.name = "hosts",
	.title = "Hosts",
	.reports = (const Report *const[]){ &hosts_report, NULL },
	.finish = finish,
	.write_json = hosts_write_json,
	.free_result = free_result,
};
