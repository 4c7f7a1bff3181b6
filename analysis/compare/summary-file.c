/* Writes and reads a summary as JSON. A file is untrusted, and is refused if any part is wrong. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/compare/summary.h"
#include "analysis/writer/json-writer.h"
#include "analysis/writer/plain-text.h"

#define FORMAT "weft-summary"
#define SUMMARY_VERSION 1
#define SUMMARY_MIB_MAX 1024

/* Keeps sums and margins clear of overflow. */
#define TOTAL_MAX (UINT64_C(1) << 62)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* Keys are sorted so that a file under version control changes only where the figures do. */
static GList *sorted_keys(GHashTable *table)
{
	return g_list_sort(g_hash_table_get_keys(table), (GCompareFunc)strcmp);
}

static int compare_parts(const void *first, const void *second)
{
	const StackPart *a = first;
	const StackPart *b = second;

	if (a->program != b->program)
		return g_strcmp0(a->program, b->program);
	return (a->estimate.value < b->estimate.value) - (a->estimate.value > b->estimate.value);
}

static void append_parts(json_object *stacks, const char *line, const StackCost *cost)
{
	g_array_sort(cost->parts, compare_parts);
	for_each_element(const StackPart *, part, cost->parts) {
		json_object *stack = json_object_new_object();

		put_text(stack, "stack", line);
		put_text(stack, "owner", cost->owner);
		put_text(stack, "program", part->program);
		put_number(stack, "value", part->estimate.value);
		if (part->estimate.variance > 0)
			put(stack, "variance", json_object_new_double(part->estimate.variance));
		json_object_array_add(stacks, stack);
	}
}

static json_object *convert_metric(JsonWriter *out, const MetricSummary *part)
{
	g_autoptr(GList) lines = sorted_keys(part->stacks);
	json_object *object = json_object_new_object();
	json_object *stacks = json_object_new_array();

	for (const GList *line = lines; line; line = line->next)
		append_parts(stacks, line->data, g_hash_table_lookup(part->stacks, line->data));
	if (part->accuracy.is_unknown)
		put_flag(object, "unknown", true);
	put_flag(object, "sampled", part->accuracy.coverage == COVERAGE_SAMPLED);
	put_number(object, "tick_ns", part->accuracy.tick_ns);
	put_number(object, "interval_bytes", part->accuracy.interval);
	put_number(object, "missed", part->accuracy.missed);
	put_list(out, object, "gaps", part->gaps, convert_text);
	put(object, "stacks", stacks);
	return object;
}

/* Puts "locks" and "metrics". A pthread_only has only the metrics in which it can differ. */
static void put_figures(JsonWriter *out, json_object *object, const Summary *summary, bool is_part)
{
	g_autoptr(GList) names = sorted_keys(summary->locks);
	json_object *metrics = json_object_new_object();
	json_object *locks = json_object_new_array();

	for_each_metric(metric, subjects_compared_metrics()) {
		if (summary_metric(summary, metric)->accuracy.coverage != COVERAGE_NONE &&
		    (!is_part || metric->pthread_only))
			put(metrics, metric->name,
			    convert_metric(out, summary_metric(summary, metric)));
	}
	for (const GList *name = names; name; name = name->next) {
		const LockSummary *figures = g_hash_table_lookup(summary->locks, name->data);
		json_object *lock = json_object_new_object();

		put_text(lock, "name", figures->name);
		put_text(lock, "callers", figures->callers);
		put_text(lock, "program", figures->program);
		put_flag(lock, "initialized", figures->is_initialized);
		put_number(lock, "wait_ns", figures->wait_ns);
		put_number(lock, "waits", figures->waits);
		json_object_array_add(locks, lock);
	}
	put(object, "locks", locks);
	put(object, "metrics", metrics);
}

void summary_write(const Summary *summary, FILE *stream)
{
	JsonWriter out = { 0 };
	json_object *root = json_object_new_object();
	json_object *pthread_only = summary->pthread_only ? json_object_new_object() : NULL;

	put_text(root, "format", FORMAT);
	put_number(root, "version", SUMMARY_VERSION);
	put_text(root, "command", summary->command);
	put_text(root, "selection", summary->selection);
	put_text(root, "under", summary->under);
	put_text(root, "nameless", summary->lost_binary);
	put_number(root, "duration_ns", summary->duration_ns);
	put_number(root, "threads", summary->threads);
	put_figures(&out, root, summary, false);
	if (pthread_only)
		put_figures(&out, pthread_only, summary->pthread_only, true);
	put(root, "pthread_only", pthread_only);
	json_print(&out, root, stream);
}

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

static void read_metric(struct reader *reader, json_object *object, const Metric *metric)
{
	MetricSummary *part = summary_metric(reader->summary, metric);
	bool sampled = json_object_get_boolean(get(reader, object, "sampled", json_type_boolean));
	json_object *gaps = get(reader, object, "gaps", json_type_array);
	json_object *stacks = get(reader, object, "stacks", json_type_array);

	part->accuracy.coverage = sampled ? COVERAGE_SAMPLED : COVERAGE_EXACT;
	part->accuracy.is_unknown =
		json_object_get_boolean(json_object_object_get(object, "unknown"));
	part->accuracy.tick_ns = get_number(reader, object, "tick_ns", 0);
	part->accuracy.interval = get_number(reader, object, "interval_bytes", 0);
	if (json_object_object_get(object, "missed"))
		part->accuracy.missed = get_number(reader, object, "missed", 0);
	for (size_t i = 0; i < length_of(gaps); i++) {
		const char *gap = json_object_get_string(json_object_array_get_idx(gaps, i));

		g_ptr_array_add(part->gaps, plain_text(gap ? gap : ""));
	}
	for (size_t i = 0; i < length_of(stacks); i++) {
		json_object *stack = json_object_array_get_idx(stacks, i);
		g_autofree char *line = get_text(reader, stack, "stack");
		g_autofree char *owner = get_text(reader, stack, "owner");
		g_autofree char *program = get_optional_text(reader, stack, "program");
		Estimate estimate = {
			get_number(reader, stack, "value", part->accuracy.total),
			json_object_get_double(json_object_object_get(stack, "variance")),
		};

		if (!isfinite(estimate.variance) || estimate.variance < 0)
			reader->bad_key = "variance";
		summary_add_stack(reader->summary, metric, line, owner,
				  (StackPart){ g_intern_string(program), estimate });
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
	for_each_metric(metric, subjects_compared_metrics()) {
		json_object *object = json_object_object_get(metrics, metric->name);

		if (object && (!is_part || metric->pthread_only))
			read_metric(reader, object, metric);
	}
}

static void read_root(struct reader *reader, json_object *root)
{
	Summary *summary = reader->summary;
	json_object *pthread_only = json_object_object_get(root, "pthread_only");

	summary->under = get_optional_text(reader, root, "under");
	summary->command = get_text(reader, root, "command");
	summary->selection = get_text(reader, root, "selection");
	summary->duration_ns = get_number(reader, root, "duration_ns", 0);
	summary->lost_binary = get_optional_text(reader, root, "nameless");
	if (json_object_object_get(root, "threads"))
		summary->threads = get_number(reader, root, "threads", 0);
	read_figures(reader, root, false);
	if (pthread_only) {
		reader->summary = summary_add_pthread_part(summary);
		read_figures(reader, pthread_only, true);
	}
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
