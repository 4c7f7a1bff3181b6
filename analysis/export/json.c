/* The frame of the JSON report: the trace, its hosts, processes and notes. */
#include "analysis/export/export.h"
#include "analysis/export/json-sections.h"
#include "analysis/profile/hosts.h"

/* Keys are only ever added, so this changes only if one has to change its meaning. */
#define JSON_VERSION 1

static json_object *convert_process(const void *item)
{
	const Process *process = item;
	json_object *object = json_object_new_object();

	put_process(object, process);
	put_known(object, "parent", process->parent);
	put_text(object, "command", process->command);
	put_number(object, "duration_ns",
		   (uint64_t)process->ended_ns - (uint64_t)process->began_ns);
	put_number(object, "threads", process->threads);
	return object;
}

static json_object *convert_note(const void *item)
{
	static const char *const names[SUBJECTS] = {
		[SUBJECT_LOCKS] = "locks",
		[SUBJECT_HEAP] = "heap",
		[SUBJECT_CALLS] = "calls",
		[SUBJECT_CPU] = "cpu",
	};
	const Note *note = item;
	json_object *object = json_object_new_object();
	json_object *not_covered = json_object_new_array();

	for (enum subject subject = 0; subject < SUBJECTS; subject++) {
		if (note->hides & SUBJECT_BIT(subject))
			json_object_array_add(not_covered, json_object_new_string(names[subject]));
	}
	put_text(object, "code", note->code);
	put_flag(object, "loss", note->is_loss);
	put(object, "not_covered", not_covered);
	put_text(object, "message", note->message);
	return object;
}

static json_object *convert_host(const Profile *profile, const Host *host)
{
	json_object *object = json_object_new_object();
	json_object *metrics = json_object_new_object();
	HostTotals totals = host_totals(profile, host);

	for (Metric metric = 0; metric < METRICS; metric++) {
		if (profile->coverage[metric] == COVERAGE_NONE ||
		    host_total_is_unknown(&totals, metric))
			put(metrics, metric_info(metric)->name, NULL);
		else
			put_number(metrics, metric_info(metric)->name, totals.metrics[metric]);
	}
	put_text(object, "host", host->name);
	put_text(object, "hostname", host->hostname);
	put_text(object, "boot_id", *host->boot_id ? host->boot_id : NULL);
	put_number(object, "processes", totals.processes);
	put_number(object, "threads", totals.threads);
	put_number(object, "duration_ns", totals.duration_ns);
	put(object, "totals", metrics);
	return object;
}

static json_object *convert_hosts(const Profile *profile)
{
	json_object *hosts = json_object_new_array();

	for (unsigned i = 0; i < profile->hosts->len; i++)
		json_object_array_add(hosts, convert_host(profile, profile->hosts->pdata[i]));
	return hosts;
}

void export_json(const Profile *profile, unsigned top, FILE *stream)
{
	json_object *root = json_object_new_object();

	put_number(root, "version", JSON_VERSION);
	put_text(root, "command", ((const Process *)profile->processes->pdata[0])->command);
	put_number(root, "duration_ns", profile_duration_ns(profile));
	put_number(root, "threads", profile_threads(profile));
	put_number(root, "trace_bytes", profile->trace_bytes);
	put_flag(root, "complete", profile_is_complete(profile));
	put_list(root, "notes", profile->notes, convert_note);
	put(root, "hosts", convert_hosts(profile));
	put_list(root, "processes", profile->processes, convert_process);
	if (profile->has_lock_events)
		put_first(root, "locks", profile->locks, top, convert_lock_row);
	else
		put(root, "locks", NULL);
	put_first(root, "waits", profile->waits, top, convert_lock_row);
	put_first(root, "deadlocks", profile->deadlocks, top, convert_deadlock);
	if (profile->has_all_locks)
		put_first(root, "inversions", profile->inversions, top, convert_inversion);
	else
		put(root, "inversions", NULL);
	put(root, "heap", convert_heap(profile, top));
	put(root, "calls", convert_calls(profile, top));
	put(root, "cpu", convert_cpu(profile, top));
	json_print(root, stream);
}
