/* The frame of the JSON report: the trace, its hosts, processes and notes. */
#include "analysis/export/export.h"
#include "analysis/subjects/subjects.h"
#include "analysis/writer/json-writer.h"

/* Keys are only ever added, so this changes only if one has to change its meaning. */
#define JSON_VERSION 1

static json_object *convert_process(G_GNUC_UNUSED JsonWriter *out, const void *item)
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

static json_object *convert_note(const Profile *profile, const Note *note)
{
	json_object *object = json_object_new_object();
	json_object *not_covered = json_object_new_array();

	for_each_subject(subject, profile->subjects) {
		if (note->hidden_subjects & profile_subject_bit(profile, subject))
			json_object_array_add(not_covered, json_object_new_string(subject->name));
	}
	put_text(object, "code", note->code);
	put_flag(object, "loss", note->is_loss);
	put(object, "not_covered", not_covered);
	put_text(object, "message", note->message);
	return object;
}

static json_object *convert_notes(const Profile *profile)
{
	json_object *notes = json_object_new_array();

	for (unsigned i = 0; i < profile->notes->len; i++)
		json_object_array_add(notes, convert_note(profile, profile->notes->pdata[i]));
	return notes;
}

static json_object *convert_host(const Profile *profile, const Host *host)
{
	json_object *object = json_object_new_object();
	json_object *metrics = json_object_new_object();
	HostSummary summary = host_summary(profile, host);

	for_each_metric(metric, subjects_metrics()) {
		HostTotal total = metric_host_total(profile, metric, host);

		if (metric_coverage(profile, metric) == COVERAGE_NONE || total.is_unknown)
			put(metrics, metric->name, NULL);
		else
			put_number(metrics, metric->name, total.value);
	}
	put_text(object, "host", host->name);
	put_text(object, "hostname", host->hostname);
	put_text(object, "boot_id", *host->boot_id ? host->boot_id : NULL);
	put_number(object, "processes", summary.processes);
	put_number(object, "threads", summary.threads);
	put_number(object, "duration_ns", summary.duration_ns);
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
	JsonWriter out = { .profile = profile, .top = top };
	json_object *root = json_object_new_object();

	put_number(root, "version", JSON_VERSION);
	put_text(root, "command", ((const Process *)profile->processes->pdata[0])->command);
	put_number(root, "duration_ns", profile_duration_ns(profile));
	put_number(root, "threads", profile_threads(profile));
	put_number(root, "trace_bytes", profile->trace_bytes);
	put_flag(root, "complete", profile_is_complete(profile));
	put(root, "notes", convert_notes(profile));
	put(root, "hosts", convert_hosts(profile));
	put_list(&out, root, "processes", profile->processes, convert_process);
	subjects_call(profile, write_json, &out, root);
	json_print(&out, root, stream);
}
