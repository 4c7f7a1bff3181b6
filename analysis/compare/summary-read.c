/* Reads a summary from JSON. A file is untrusted, and is refused if any part is wrong. */
#include <errno.h>
#include <json.h>
#include <sys/stat.h>

#include "analysis/compare/summary-format.h"
#include "analysis/compare/summary.h"
#include "analysis/writer/plain-text.h"

#define SUMMARY_MIB_MAX 1024

/* Keeps sums and margins clear of overflow. */
#define TOTAL_MAX (UINT64_C(1) << 62)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

struct reader {
	Summary *summary;
	const char *bad_key; /* A key that was missing or wrong, or NULL. */
};

static json_object *get(struct reader *reader, json_object *object, const char *key, json_type type)
{
	json_object *value = json_object_object_get(object, key);

	if (json_object_is_type(value, type))
		return value;
	reader->bad_key = reader->bad_key ? reader->bad_key : key;
	return NULL;
}

static char *get_text(struct reader *reader, json_object *object, const char *key)
{
	json_object *value = get(reader, object, key, json_type_string);

	return plain_text(value ? json_object_get_string(value) : "");
}

static char *get_optional_text(struct reader *reader, json_object *object, const char *key)
{
	return json_object_object_get(object, key) ? get_text(reader, object, key) : NULL;
}

/* Refuses a number that would exceed TOTAL_MAX when it is added to @sum. */
static uint64_t get_number(struct reader *reader, json_object *object, const char *key,
			   uint64_t sum)
{
	int64_t number = json_object_get_int64(get(reader, object, key, json_type_int));

	if (number >= 0 && (uint64_t)number <= TOTAL_MAX - sum)
		return number;
	reader->bad_key = key;
	return 0;
}

static size_t length_of(json_object *list)
{
	return list ? json_object_array_length(list) : 0;
}

static uint64_t get_optional_number(struct reader *reader, json_object *object, const char *key)
{
	return json_object_object_get(object, key) ? get_number(reader, object, key, 0) : 0;
}

static void read_runs(struct reader *reader, json_object *object, const Metric *metric,
		      const char *line)
{
	json_object *values = get(reader, object, "by_run", json_type_array);
	unsigned runs = reader->summary->runs;

	if (length_of(values) != runs) {
		reader->bad_key = "by_run";
		return;
	}

	uint64_t *by_run = g_new(uint64_t, runs);

	for (unsigned i = 0; i < runs; i++) {
		json_object *value = json_object_array_get_idx(values, i);

		by_run[i] = json_object_get_int64(value);
		if (!json_object_is_type(value, json_type_int) || by_run[i] > TOTAL_MAX)
			reader->bad_key = "by_run";
	}
	summary_set_runs(reader->summary, metric, line, by_run);
}

static void read_cost(struct reader *reader, json_object *object, const Metric *metric,
		      const char *line, const char *owner)
{
	g_autofree char *program = get_optional_text(reader, object, "program");
	Estimate estimate = {
		get_number(reader, object, "value",
			   summary_metric(reader->summary, metric)->accuracy.total),
		json_object_get_double(json_object_object_get(object, "variance")),
	};

	if (!isfinite(estimate.variance) || estimate.variance < 0)
		reader->bad_key = "variance";
	summary_add_stack(reader->summary, metric, line, owner,
			  (StackPart){ g_intern_string(program), estimate });
	if (json_object_object_get(object, "by_run"))
		read_runs(reader, object, metric, line);
}

/* A summary that has only totals leaves out whatever is zero or empty. */
static bool has(const struct reader *reader, json_object *object, const char *key)
{
	return !reader->summary->has_only_totals || json_object_object_get(object, key);
}

static void read_accuracy(struct reader *reader, json_object *object, MetricSummary *part)
{
	bool sampled = has(reader, object, "sampled") &&
		       json_object_get_boolean(get(reader, object, "sampled", json_type_boolean));
	json_object *gaps =
		has(reader, object, "gaps") ? get(reader, object, "gaps", json_type_array) : NULL;

	part->accuracy.coverage = sampled ? COVERAGE_SAMPLED : COVERAGE_EXACT;
	part->accuracy.is_unknown =
		json_object_get_boolean(json_object_object_get(object, "unknown"));
	if (has(reader, object, "tick_ns"))
		part->accuracy.tick_ns = get_number(reader, object, "tick_ns", 0);
	if (has(reader, object, "interval_bytes"))
		part->accuracy.interval = get_number(reader, object, "interval_bytes", 0);
	part->accuracy.missed = get_optional_number(reader, object, "missed");
	part->doubt = get_optional_number(reader, object, "doubt");
	for (size_t i = 0; i < length_of(gaps); i++) {
		const char *gap = json_object_get_string(json_object_array_get_idx(gaps, i));

		g_ptr_array_add(part->gaps, plain_text(gap ? gap : ""));
	}
}

static void read_metric(struct reader *reader, json_object *object, const Metric *metric)
{
	read_accuracy(reader, object, summary_metric(reader->summary, metric));
	if (reader->summary->has_only_totals) {
		if (has(reader, object, "value"))
			read_cost(reader, object, metric, SUMMARY_TOTAL, SUMMARY_TOTAL);
		return;
	}

	json_object *stacks = get(reader, object, "stacks", json_type_array);

	for (size_t i = 0; i < length_of(stacks); i++) {
		json_object *stack = json_object_array_get_idx(stacks, i);
		g_autofree char *line = get_text(reader, stack, "stack");
		g_autofree char *owner = get_text(reader, stack, "owner");

		read_cost(reader, stack, metric, line, owner);
	}
}

static void read_lock(struct reader *reader, json_object *object)
{
	g_autofree char *name = get_text(reader, object, "name");
	g_autofree char *callers = get_optional_text(reader, object, "callers");
	g_autofree char *program = get_optional_text(reader, object, "program");
	LockSummary lock = {
		name,
		callers,
		g_intern_string(program),
		json_object_get_boolean(json_object_object_get(object, "initialized")),
		get_number(reader, object, "wait_ns", 0),
		get_number(reader, object, "waits", 0),
	};

	summary_add_lock(reader->summary, &lock);
}

static void read_figures(struct reader *reader, json_object *root, bool is_part)
{
	json_object *locks = get(reader, root, "locks", json_type_array);
	json_object *metrics = get(reader, root, "metrics", json_type_object);

	for (size_t i = 0; i < length_of(locks); i++)
		read_lock(reader, json_object_array_get_idx(locks, i));
	for_each_metric(metric, subjects_summarized_metrics()) {
		if (json_object_object_get(metrics, metric->name) &&
		    (!is_part || metric->pthread_only))
			read_metric(reader, get(reader, metrics, metric->name, json_type_object),
				    metric);
	}
}

static void read_all_figures(struct reader *reader, json_object *object, Summary *summary)
{
	json_object *pthread_only = json_object_object_get(object, "pthread_only");
	uint64_t runs = get_optional_number(reader, object, "runs");

	if (runs > SUMMARY_RUNS_MAX)
		reader->bad_key = "runs";
	summary->runs = CLAMP(runs, 1, SUMMARY_RUNS_MAX);
	reader->summary = summary;
	read_figures(reader, object, false);
	if (pthread_only) {
		reader->summary = summary_add_pthread_part(summary);
		read_figures(reader, pthread_only, true);
	}
}

static void read_executables(struct reader *reader, json_object *list, Summary *summary)
{
	for (size_t i = 0; i < length_of(list) && !reader->bad_key; i++) {
		json_object *object = json_object_array_get_idx(list, i);
		g_autofree char *name = get_text(reader, object, "name");
		Summary *part = summary_new(summary->path);

		part->has_only_totals = true;
		read_all_figures(reader, object, part);
		summary_add_executable(summary, name, part);
	}
}

static void read_root(struct reader *reader, json_object *root)
{
	Summary *summary = reader->summary;

	summary->under = get_optional_text(reader, root, "under");
	summary->command = get_text(reader, root, "command");
	summary->selection = get_text(reader, root, "selection");
	summary->duration_ns = get_number(reader, root, "duration_ns", 0);
	summary->lost_binary = get_optional_text(reader, root, "nameless");
	summary->threads = get_optional_number(reader, root, "threads");
	summary->has_only_totals =
		json_object_get_boolean(json_object_object_get(root, "only_totals"));
	read_all_figures(reader, root, summary);
	if (json_object_object_get(root, "executables"))
		read_executables(reader, get(reader, root, "executables", json_type_array),
				 summary);
}

static bool read_file(struct reader *reader, const char *path, GError **error)
{
	g_autofree char *text = NULL;
	struct stat status;

	if (stat(path, &status) == 0 && status.st_size > (off_t)SUMMARY_MIB_MAX << 20)
		return fail(error, "%s is larger than %d MiB, the most for a summary", path,
			    SUMMARY_MIB_MAX);
	/* A pipe is allowed, as in <(git show main:baseline.json). */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
		return fail(error, "%s is neither a trace's folder nor a file", path);
	if (!g_file_get_contents(path, &text, NULL, NULL))
		return fail(error, "cannot read %s: %s", path, g_strerror(errno));

	g_autoptr(json_object) root = json_tokener_parse(text);
	const char *format = json_object_get_string(json_object_object_get(root, "format"));

	if (g_strcmp0(format, FORMAT) != 0)
		return fail(error,
			    "%s is neither a trace's folder nor a whole summary; make one with "
			    "'weft diff --save=FILE TRACE'",
			    path);
	if (get_number(reader, root, "version", 0) > SUMMARY_VERSION)
		return fail(error, "%s was saved by a newer weft", path);
	read_root(reader, root);
	return !reader->bad_key ||
	       fail(error, "%s is damaged: a \"%s\" is missing or wrong", path, reader->bad_key);
}

Summary *summary_read(const char *path, GError **error)
{
	g_autoptr(Summary) summary = summary_new(path);

	return read_file(&(struct reader){ summary, NULL }, path, error) ? g_steal_pointer(&summary)
									 : NULL;
}
