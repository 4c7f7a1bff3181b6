/* Writes the JSON report: the trace's summary, hosts and processes, and then each subject's keys.
 */
#include "analysis/export/json.h"

#include "analysis/export/export.h"
#include "analysis/findings/findings.h"
#include "analysis/profile/wall-clock.h"
#include "analysis/subjects/subjects.h"

/* Keys are only ever added, so the version changes only if a key has to change its meaning. */
#define JSON_VERSION 1
#define PAGE_NOTES 200

static void put_time(json_object *object, const char *key, int64_t moment_ns)
{
	g_autofree char *time = moment_ns ? wall_clock_format(moment_ns, WALL_CLOCK_ISO) : NULL;

	put_text(object, key, time);
}

static void put_labels(json_object *object, const Profile *profile, const char *hostname)
{
	g_auto(GStrv) labels = recordings_common_labels(profile->recordings, hostname);
	json_object *values = json_object_new_object();

	for (char **label = labels; *label; label++) {
		g_auto(GStrv) sides = g_strsplit(*label, "=", 2);

		json_object_object_add(values, sides[0], json_object_new_string(sides[1]));
	}
	put(object, "labels", values);
}

static json_object *convert_process(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const Process *process = item;
	json_object *object = json_object_new_object();

	put_process(object, process);
	put_known(object, "parent", process->parent);
	put_text(object, "command", process->command);
	put_text(object, "executable", process->executable);
	put_time(object, "began_at", process->began_ns);
	put_number(object, "duration_ns",
		   (uint64_t)process->ended_ns - (uint64_t)process->began_ns);
	put_number(object, "threads", process->threads);
	return object;
}

static json_object *convert_note(JsonWriter *out, const void *item)
{
	const Profile *profile = out->profile;
	const Note *note = item;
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

static json_object *convert_host(JsonWriter *out, const void *item)
{
	const Profile *profile = out->profile;
	const Host *host = item;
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
	put_labels(object, profile, host->hostname);
	put_number(object, "processes", summary.processes);
	put_number(object, "threads", summary.threads);
	put_number(object, "duration_ns", summary.duration_ns);
	put(object, "totals", metrics);
	return object;
}

void export_json_summary(JsonWriter *out, json_object *root)
{
	const Profile *profile = out->profile;

	put_text(root, "command", ((const Process *)profile->processes->pdata[0])->command);
	put_number(root, "duration_ns", profile_duration_ns(profile));
	put_number(root, "threads", profile_threads(profile));
	put_number(root, "trace_bytes", profile->trace_bytes);
	put_flag(root, "complete", profile_is_complete(profile));
	put_first(out, root, "notes", profile->notes, out->is_page ? PAGE_NOTES : UINT_MAX,
		  convert_note);
}

void export_json(const Profile *profile, unsigned top, const char *const *input_words, FILE *stream)
{
	JsonWriter out = { .profile = profile, .top = top };
	json_object *root = json_object_new_object();
	g_autoptr(Findings) findings = findings_new(profile);

	put_number(root, "version", JSON_VERSION);
	export_json_summary(&out, root);
	put_time(root, "began_at", profile->began_ns);
	put_labels(root, profile, NULL);
	put_list(&out, root, "hosts", profile->hosts, convert_host);
	put_list(&out, root, "processes", profile->processes, convert_process);
	findings_write_json(&out, root, findings, input_words);
	subjects_call(profile, write_json, &out, root);
	json_print(&out, root, stream);
}
