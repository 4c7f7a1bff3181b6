/* Writes a difference as tables, as JSON or as folded stacks. */
#include <inttypes.h>
#include <string.h>

#include "analysis/compare/difference.h"
#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/json-writer.h"
#include "analysis/writer/plain-text.h"
#include "analysis/writer/text-writer.h"
#include "weft/clock.h"

#define JSON_VERSION 1
#define ROWS_SHOWN 5
#define SIDE_WIDTH 24 /* The width of a side's line without its path and its command. */

enum column {
	COLUMN_NAME,
	COLUMN_BEFORE,
	COLUMN_AFTER,
	COLUMN_CHANGE,
	COLUMN_PERCENT,
	COLUMN_WAITS,
	COLUMN_VERDICT,
	COLUMNS
};

static const char *const verdicts[] = {
	[CHANGE_SAME] = "same",
	[CHANGE_BETTER] = "better",
	[CHANGE_WORSE] = "worse",
	[CHANGE_NOISE] = "noise",
	[CHANGE_INCOMPARABLE] = "incomparable",
};

static Coverage coverage_of(const Difference *difference, const Metric *metric, enum side side)
{
	return summary_metric(difference->sides[side], metric)->accuracy.coverage;
}

static bool is_known(const Difference *difference, const Metric *metric, enum side side)
{
	return coverage_of(difference, metric, side) != COVERAGE_NONE &&
	       !summary_metric(difference->sides[side], metric)->accuracy.is_unknown;
}

static char *format_side(const Difference *difference, const Metric *metric, const Change *change,
			 enum side side)
{
	Coverage coverage = coverage_of(difference, metric, side);

	if (!is_known(difference, metric, side))
		return g_strdup(coverage == COVERAGE_NONE ? "-" : "unknown");
	if (change->untimed[side] && change->sides[side].value < NS_PER_MS)
		return g_strdup(TEXT_COUNTED_ONLY);

	g_autofree char *figure = format_figure(change->sides[side].value, metric->unit,
						coverage == COVERAGE_SAMPLED);

	return g_strconcat(change->untimed[side] ? TEXT_AT_LEAST : "", figure, NULL);
}

static char *format_change(const Difference *difference, const Metric *metric, const Change *change)
{
	bool is_estimate = coverage_of(difference, metric, BEFORE) == COVERAGE_SAMPLED ||
			   coverage_of(difference, metric, AFTER) == COVERAGE_SAMPLED;
	bool rose = change->sides[AFTER].value > change->sides[BEFORE].value;
	g_autofree char *size = format_amount(change_size(change), metric->unit);

	return g_strconcat(is_estimate ? TEXT_ESTIMATE : "", rose ? "+" : "-", size, NULL);
}

static char *format_relative_change(const Change *change)
{
	double before = (double)change->sides[BEFORE].value;
	double after = (double)change->sides[AFTER].value;

	if (before == 0 || after == 0)
		return g_strdup(before == 0 ? "new" : "gone");
	if (after >= 11 * before)
		return g_strdup_printf("%.0fx", after / before);
	return g_strdup_printf("%+.1f%%", 100 * (after - before) / before);
}

static char *name_row(const ChangeRow *row, bool is_lock)
{
	g_autofree char *name = is_lock ? g_strdup(row->name) : short_name(row->name);

	return row->program ? g_strdup_printf("%s [%s]", name, row->program)
			    : g_steal_pointer(&name);
}

/* @waits may be NULL. */
static void add_row(TextTable *table, const Difference *difference, const Metric *metric,
		    const char *name, const Change *change, const Change *waits)
{
	bool differs = change_size(change) && !change_is_untimed(change) &&
		       is_known(difference, metric, BEFORE) && is_known(difference, metric, AFTER);
	char *cells[COLUMNS] = {
		[COLUMN_NAME] = g_strdup(name),
		[COLUMN_BEFORE] = format_side(difference, metric, change, BEFORE),
		[COLUMN_AFTER] = format_side(difference, metric, change, AFTER),
		[COLUMN_CHANGE] =
			differs ? format_change(difference, metric, change) : g_strdup(""),
		[COLUMN_PERCENT] = differs ? format_relative_change(change) : g_strdup(""),
		[COLUMN_WAITS] = waits ? g_strdup_printf("%" PRIu64 " -> %" PRIu64,
							 waits->sides[BEFORE].value,
							 waits->sides[AFTER].value)
				       : g_strdup(""),
		[COLUMN_VERDICT] = g_strdup(verdicts[change->kind]),
	};

	text_table_add(table, cells, COLUMNS);
}

static TextTable *new_table(const TextWriter *out, const char *title, bool of_locks)
{
	const char *const headings[COLUMNS] = {
		title, "before", "after", "change", "%", of_locks ? "waits" : NULL, "verdict",
	};

	return text_table_new(out, headings, COLUMNS);
}

static void print_rows(const TextWriter *out, const Difference *difference, const Metric *metric,
		       const GPtrArray *rows, const char *title)
{
	unsigned max_rows = text_row_limit(out, ROWS_SHOWN);
	bool of_locks = rows == difference->locks;
	TextTable *table = NULL;
	unsigned count = 0;

	for_each_item(const ChangeRow *, row, rows) {
		const Change *change =
			difference->by_inclusive && !of_locks ? &row->inclusive : &row->self;

		if (!change_size(change) || ++count > max_rows)
			continue;

		g_autofree char *name = name_row(row, of_locks);

		table = table ? table : new_table(out, title, of_locks);
		add_row(table, difference, metric, name, change, of_locks ? &row->inclusive : NULL);
	}
	if (table)
		text_table_print(table);
	text_more_rows(out, 0, count, max_rows);
}

static void print_side(const TextWriter *out, const char *label, const Summary *summary)
{
	long room = (out->options->width - SIDE_WIDTH) / 2;
	g_autofree char *duration = format_duration(summary->duration_ns);
	g_autofree char *whole_path = plain_text(summary->path);
	g_autofree char *whole_command = plain_text(summary->command);
	g_autofree char *path = plain_fit(whole_path, room);
	g_autofree char *command = plain_fit(whole_command, 2 * room - plain_width(path));

	text_print(out, STYLE_BOLD, "%-8s", label);
	text_print(out, STYLE_PLAIN, "%s   %s   %s", path, command, duration);
	text_end_line(out);
}

static bool has_changed(const Difference *difference, const MetricDifference *part)
{
	ChangeKind verdict = difference_verdict(difference, part);

	return verdict == CHANGE_WORSE || verdict == CHANGE_BETTER;
}

static bool has_changed_idle_metric(const Difference *difference)
{
	for_each_item(const MetricDifference *, part, difference->metrics) {
		if (part->metric->is_mostly_idle && has_changed(difference, part))
			return true;
	}
	return false;
}

/* Writes a line like "worse: lock-wait, cpu   better: alloc-count". */
static void print_conclusion(const TextWriter *out, const Difference *difference)
{
	static const ChangeKind kinds[] = { CHANGE_WORSE, CHANGE_BETTER, CHANGE_INCOMPARABLE };
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		bool is_first = true;

		for_each_item(const MetricDifference *, part, difference->metrics) {
			if (difference_verdict(difference, part) != kinds[i] ||
			    !difference_is_decided_by(difference, part->metric))
				continue;
			if (is_first)
				g_string_append_printf(text, "%s%s:", text->len ? "   " : "",
						       verdicts[kinds[i]]);
			g_string_append_printf(text, "%s %s", is_first ? "" : ",",
					       part->metric->name);
			is_first = false;
		}
	}
	if (!text->len && has_changed_idle_metric(difference))
		g_string_assign(text, "no change, except in times that include idle waiting");
	if (!difference->metrics->len)
		g_string_assign(text, "nothing to compare: neither side has a metric");
	text_heading(out, STYLE_BOLD, "%s", text->len ? text->str : "no change");
}

void difference_print(const Difference *difference, const TextOptions *options, FILE *stream)
{
	const GPtrArray *metrics = difference->metrics;
	TextWriter out = { stream, options };

	print_side(&out, "before", difference->sides[BEFORE]);
	print_side(&out, "after", difference->sides[AFTER]);
	print_conclusion(&out, difference);

	TextTable *totals = new_table(&out, "TOTALS", false);

	for_each_item(const MetricDifference *, part, metrics)
		add_row(totals, difference, part->metric, part->metric->name, &part->total, NULL);
	text_table_print(totals);
	print_rows(&out, difference, &lock_wait_metric, difference->locks, "LOCKS");
	for_each_item(const MetricDifference *, part, metrics) {
		g_autofree char *title = g_ascii_strup(part->metric->name, -1);

		/* The counts of waits would repeat the rows of the times. */
		if (part->metric->compare_only && metrics->len > 1)
			continue;
		if (difference_is_decided_by(difference, part->metric) ||
		    has_changed(difference, part))
			print_rows(&out, difference, part->metric, part->functions, title);
	}
	if (difference->notes->len)
		text_heading(&out, STYLE_BOLD, "NOTES");
	for (unsigned i = 0; i < difference->notes->len; i++) {
		text_print(&out, STYLE_PLAIN, "-  %s", (const char *)difference->notes->pdata[i]);
		text_end_line(&out);
	}
}

static json_object *convert_change(const Change *change)
{
	json_object *object = json_object_new_object();

	put_number(object, "before", change->sides[BEFORE].value);
	put_number(object, "after", change->sides[AFTER].value);
	put(object, "change",
	    json_object_new_int64(
		    (int64_t)(change->sides[AFTER].value - change->sides[BEFORE].value)));
	put_number(object, "margin", change->margin);
	put_text(object, "verdict", verdicts[change->kind]);
	if (change_has_untimed_calls(change)) {
		put_number(object, "untimed_calls_before", change->untimed[BEFORE]);
		put_number(object, "untimed_calls_after", change->untimed[AFTER]);
	}
	return object;
}

static json_object *convert_row(const ChangeRow *row, const char *first, const char *second)
{
	json_object *object = json_object_new_object();

	put_text(object, "name", row->name);
	put_text(object, "program", row->program);
	put(object, first, convert_change(&row->self));
	put(object, second, convert_change(&row->inclusive));
	return object;
}

static json_object *convert_function(G_GNUC_UNUSED JsonWriter *out, const void *row)
{
	return convert_row(row, "self", "inclusive");
}

static json_object *convert_lock(G_GNUC_UNUSED JsonWriter *out, const void *row)
{
	return convert_row(row, "wait_ns", "waits");
}

static json_object *convert_metric(JsonWriter *out, const Difference *difference,
				   const MetricDifference *part)
{
	static const char *const sides[] = { "before", "after" };
	json_object *object = json_object_new_object();
	json_object *total = convert_change(&part->total);
	json_object *sampled = json_object_new_object();

	for (enum side side = 0; side < SIDES; side++) {
		Coverage coverage = coverage_of(difference, part->metric, side);

		put_flag(sampled, sides[side], coverage == COVERAGE_SAMPLED);
		if (!is_known(difference, part->metric, side)) {
			put(total, sides[side], NULL);
			put(total, "change", NULL);
		}
	}
	put(object, "sampled", sampled);
	put(object, "total", total);
	put_top(out, object, "functions", part->functions, convert_function);
	return object;
}

static json_object *convert_side(const Summary *summary)
{
	json_object *object = json_object_new_object();

	put_text(object, "path", summary->path);
	put_text(object, "command", summary->command);
	put_number(object, "duration_ns", summary->duration_ns);
	return object;
}

void difference_write_json(JsonWriter *out, json_object *root, const Difference *difference)
{
	json_object *metrics = json_object_new_object();
	ChangeKind worst = difference->metrics->len ? CHANGE_SAME : CHANGE_INCOMPARABLE;

	for_each_item(const MetricDifference *, part, difference->metrics) {
		put(metrics, part->metric->name, convert_metric(out, difference, part));
		if (difference_is_decided_by(difference, part->metric))
			worst = change_worst(worst, difference_verdict(difference, part));
	}
	put_number(root, "version", JSON_VERSION);
	put_text(root, "verdict", verdicts[worst]);
	put_text(root, "under", difference->sides[AFTER]->under);
	put(root, "before", convert_side(difference->sides[BEFORE]));
	put(root, "after", convert_side(difference->sides[AFTER]));
	put_list(out, root, "notes", difference->notes, convert_text);
	put_top(out, root, "locks", difference->locks, convert_lock);
	put(root, "metrics", metrics);
}

void difference_print_json(const Difference *difference, unsigned top, FILE *stream)
{
	JsonWriter out = { .top = top };
	json_object *root = json_object_new_object();

	difference_write_json(&out, root, difference);
	json_print(&out, root, stream);
}

static uint64_t value_of(GHashTable *stacks, const char *line)
{
	const StackCost *cost = g_hash_table_lookup(stacks, line);

	return cost ? cost->estimate.value : 0;
}

void difference_print_folded(const Difference *difference, const Metric *metric, FILE *stream)
{
	GHashTable *before = summary_metric(difference->sides[BEFORE], metric)->stacks;
	GHashTable *after = summary_metric(difference->sides[AFTER], metric)->stacks;
	g_autoptr(GList) lines = g_list_sort(
		g_list_concat(g_hash_table_get_keys(before), g_hash_table_get_keys(after)),
		(GCompareFunc)strcmp);

	for (const GList *line = lines; line; line = line->next) {
		if (!line->next || !g_str_equal(line->data, line->next->data))
			fprintf(stream, "%s %" PRIu64 " %" PRIu64 "\n", (const char *)line->data,
				value_of(before, line->data), value_of(after, line->data));
	}
}
