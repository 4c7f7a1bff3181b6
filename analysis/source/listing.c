#include "analysis/source/listing.h"

#include "analysis/symbols/names/short-name.h"
#include "analysis/writer/json-writer.h"
#include "analysis/writer/plain-text.h"
#include "analysis/writer/text-writer.h"

#define JSON_VERSION 1
#define HOTTEST_SHOWN 5
#define HOT_PERCENT 10
#define AMOUNT_WIDTH 11
#define TEXT_COLUMN 39

static double percent(const Listing *listing, uint64_t value)
{
	return 100.0 * (double)value / (double)listing->costs->total;
}

static bool is_estimate(const Listing *listing)
{
	return metric_coverage(listing->profile, listing->costs->metric) == COVERAGE_SAMPLED;
}

static bool is_lower_bound(const Listing *listing)
{
	return metric_accuracy(listing->profile, listing->costs->metric).is_unknown;
}

static char *amount_text(const Listing *listing, uint64_t value)
{
	Unit unit = listing->costs->metric->unit;

	return value ? format_figure_within(value, unit, is_estimate(listing), AMOUNT_WIDTH)
		     : g_strdup("");
}

static char *share_text(const Listing *listing, uint64_t value)
{
	if (percent(listing, value) < 0.05)
		return g_strdup("<0.1%");
	return g_strdup_printf("%.1f%%", percent(listing, value));
}

static void print_metric(const TextWriter *out, const Listing *listing)
{
	const Metric *info = listing->costs->metric;
	g_autofree char *total =
		format_figure(listing->costs->total, info->unit, is_estimate(listing));

	text_print(out, STYLE_BOLD, "%s", info->name);
	text_print(out, STYLE_PLAIN, "   %s%s in all%s", is_lower_bound(listing) ? "at least " : "",
		   total, is_estimate(listing) ? ", estimated from samples" : "");
	text_end_line(out);
}

static void print_files(const TextWriter *out, const Listing *listing)
{
	static const char *const headings[] = { "FILE", "inclusive", "share" };
	TextTable *table = text_table_new(out, headings, G_N_ELEMENTS(headings));

	for_each_item(const FileCosts *, file, listing->costs->files) {
		char *cells[] = { g_strdup(file->path), amount_text(listing, file->total),
				  share_text(listing, file->total) };

		text_table_add(table, cells, G_N_ELEMENTS(cells));
	}
	text_table_print(table);
}

static int compare_self(const void *first, const void *second)
{
	const LineCost *a = *(const LineCost *const *)first;
	const LineCost *b = *(const LineCost *const *)second;

	return (a->self < b->self) - (a->self > b->self);
}

static void print_file(const TextWriter *out, const Listing *listing)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	g_autofree char *total = amount_text(listing, listing->file->total);
	g_autofree char *part = share_text(listing, listing->file->total);
	g_autoptr(GString) title = g_string_new(NULL);
	const char *label = "   costliest lines: ";

	g_string_printf(title, "%s   %s (%s)", listing->text->path, total, part);
	g_ptr_array_extend(lines, listing->file->lines, NULL, NULL);
	g_ptr_array_sort(lines, compare_self);
	for (unsigned i = 0; i < MIN(lines->len, HOTTEST_SHOWN); i++) {
		const LineCost *cost = lines->pdata[i];

		if (cost->self && cost->line) {
			g_string_append_printf(title, "%s%u", label, cost->line);
			label = ", ";
		}
	}
	text_fields(out, STYLE_BOLD, STYLE_PLAIN, title->str);
	text_heading(out, STYLE_BOLD, "%6s %11s %11s %6s", "share", "inclusive", "self", "line");
}

/* What was measured is only a lower bound, and is not worth showing if it is under 1%. */
static void print_untimed(const TextWriter *out, const Listing *listing, const LineCost *cost)
{
	bool is_shown = cost->inclusive && percent(listing, cost->inclusive) >= 1;
	g_autofree char *part = share_text(listing, cost->inclusive);
	g_autofree char *amount = amount_text(listing, cost->inclusive);
	g_autofree char *least = g_strconcat(TEXT_AT_LEAST, amount, NULL);

	if (is_shown)
		text_print(out, STYLE_PLAIN, "%6s %11s %11s", part, least, "");
	else
		text_print(out, STYLE_PLAIN, "%18s %11s", TEXT_COUNTED_ONLY, "");
}

/* @cost may be NULL. */
static void print_line(const TextWriter *out, const Listing *listing, const LineCost *cost,
		       unsigned number, const char *text)
{
	g_autofree char *part = cost ? share_text(listing, cost->inclusive) : g_strdup("");
	g_autofree char *inclusive = amount_text(listing, cost ? cost->inclusive : 0);
	g_autofree char *self = amount_text(listing, cost ? cost->self : 0);
	bool hot = cost && percent(listing, cost->self) >= HOT_PERCENT;

	if (cost && cost->has_untimed_calls)
		print_untimed(out, listing, cost);
	else
		text_print(out, hot ? STYLE_ALARM : STYLE_PLAIN, "%6s %11s %11s", part, inclusive,
			   self);
	text_print(out, STYLE_DIM, " %6u", number);
	text_print(out, hot ? STYLE_BOLD : STYLE_PLAIN, "%s%s", *text ? "  " : "", text);
	text_end_line(out);
}

static const char *text_of(const Listing *listing, unsigned number)
{
	const GPtrArray *lines = listing->text->lines;

	return number >= 1 && number <= lines->len ? lines->pdata[number - 1] : NULL;
}

/* Prints the context between two lines that have a cost. 0 stands for that end of the file. */
static void print_between(const TextWriter *out, const Listing *listing, unsigned above,
			  unsigned below)
{
	unsigned context = (unsigned)listing->context;
	bool skipping = false;

	for (unsigned number = above + 1; number != below && text_of(listing, number); number++) {
		bool shown = listing->context < 0 || (above && number - above <= context) ||
			     (below && below - number <= context);

		if (shown) {
			print_line(out, listing, NULL, number, text_of(listing, number));
		} else if (!skipping && above && below) {
			text_print(out, STYLE_DIM, "%37s", "...");
			text_end_line(out);
		}
		skipping = !shown;
	}
}

/* Returns what to show for a line whose text is not available. */
static char *describe_line(const TextWriter *out, const LineCost *cost)
{
	if (!cost->line)
		return g_strdup("(code to which the compiler gave no line)");

	g_autofree char *name = short_name(cost->function ? cost->function : "?");
	g_autofree char *function = plain_text(name);
	g_autofree char *text = g_strdup_printf("(in %s)", function);

	return plain_fit(text, MAX(out->options->width - TEXT_COLUMN, TEXT_COLUMN));
}

static void print_lines(const TextWriter *out, const Listing *listing)
{
	unsigned above = 0;

	for_each_item(const LineCost *, cost, listing->file->lines) {
		const char *text = text_of(listing, cost->line);
		g_autofree char *placeholder = describe_line(out, cost);

		if (cost->line)
			print_between(out, listing, above, cost->line);
		print_line(out, listing, cost, cost->line, text ? text : placeholder);
		above = cost->line;
	}
	print_between(out, listing, above, 0);
}

void listing_print(const Listing *listing, const TextOptions *style, FILE *stream)
{
	TextWriter out = { stream, style };

	print_metric(&out, listing);
	if (listing->file) {
		print_file(&out, listing);
		print_lines(&out, listing);
	} else {
		print_files(&out, listing);
	}
}

static json_object *convert_file(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const FileCosts *file = item;
	json_object *object = json_object_new_object();

	put_text(object, "path", file->path);
	put_number(object, "inclusive", file->total);
	put_flag(object, "plumbing", file->is_system);
	return object;
}

static json_object *convert_source(JsonWriter *out, const Listing *listing)
{
	json_object *object = convert_file(out, listing->file);
	json_object *lines = json_object_new_array();
	g_autofree char *read_from = g_utf8_make_valid(listing->text->path, -1);

	for_each_item(const LineCost *, cost, listing->file->lines) {
		json_object *line = json_object_new_object();

		put_known(line, "line", cost->line);
		put_text(line, "function", cost->function);
		put_number(line, "inclusive", cost->inclusive);
		put_number(line, "self", cost->self);
		put_flag(line, "has_untimed_calls", cost->has_untimed_calls);
		put_text(line, "text", text_of(listing, cost->line));
		json_object_array_add(lines, line);
	}
	put_text(object, "read_from", read_from);
	put_text(object, "state", source_state_name(listing->text->state));
	put(object, "lines", lines);
	return object;
}

void listing_print_json(const Listing *listing, FILE *stream)
{
	JsonWriter out = { 0 };
	json_object *root = json_object_new_object();

	put_number(root, "version", JSON_VERSION);
	put_text(root, "metric", listing->costs->metric->name);
	put_number(root, "total", listing->costs->total);
	put_flag(root, "sampled", is_estimate(listing));
	put_flag(root, "complete", profile_is_complete(listing->profile));
	put_list(&out, root, "files", listing->costs->files, convert_file);
	put(root, "source", listing->file ? convert_source(&out, listing) : NULL);
	json_print(&out, root, stream);
}
