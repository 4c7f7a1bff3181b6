/* weft annotate: prints a source file with the cost of each line. */
#include "analysis/source/listing.h"
#include "analysis/source/source-path.h"
#include "analysis/writer/plain-text.h"
#include "cli/commands.h"
#include "cli/options/console.h"
#include "cli/options/input.h"
#include "os/notice.h"

#define HELP_WIDTH 80

struct request {
	const char *file_name; /* The source file as the user named it, or NULL. */
	const Metric *metric;  /* NULL if --metric was not given. */
	char **maps;
	int context;
	gboolean force;
	gboolean json;
};

static int compare_preferences(const void *first, const void *second)
{
	return (*(const Metric **)second)->preference - (*(const Metric **)first)->preference;
}

static GPtrArray *metrics_by_preference(void)
{
	GPtrArray *metrics = g_ptr_array_new();

	for_each_metric(metric, subjects_metrics())
		g_ptr_array_add(metrics, (void *)metric);
	g_ptr_array_sort(metrics, compare_preferences);
	return metrics;
}

static char *build_help_summary(void)
{
	g_autoptr(GPtrArray) metrics = metrics_by_preference();
	GString *text = g_string_new(
		"Print a source file with the cost of each line, including that of all the code\n"
		"that the line called or inlined. With no file, list the files that have a cost.\n\n"
		"Metrics, of which the default is the first with a cost in the file, or of cpu\n"
		"and lock-wait the larger:");

	for (unsigned i = 0; i < metrics->len; i++) {
		const char *name = ((const Metric *)metrics->pdata[i])->name;
		size_t column = strlen(strrchr(text->str, '\n') + 1);

		g_string_append_printf(text, "%s %s%s",
				       column + strlen(name) + 2 > HELP_WIDTH || !i ? "\n " : "",
				       name, i + 1 < metrics->len ? "," : "");
	}
	return g_string_free(text, false);
}

/* Returns the costs of the @only metric, or else of all, with the preferred one first. */
static GPtrArray *count_costs(const Profile *profile, const Metric *only)
{
	g_autoptr(GPtrArray) metrics = metrics_by_preference();
	GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)line_costs_free);

	for (unsigned i = 0; i < metrics->len; i++) {
		if (!only || metrics->pdata[i] == only)
			g_ptr_array_add(all, line_costs_new(profile, metrics->pdata[i]));
	}
	return all;
}

static GPtrArray *list_paths(const GPtrArray *all)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *paths = g_ptr_array_new();

	for_each_item(const LineCosts *, costs, all) {
		const GPtrArray *files = costs->files;

		for (unsigned j = 0; j < files->len; j++) {
			char *path = (char *)((const FileCosts *)files->pdata[j])->path;

			if (g_hash_table_add(seen, path))
				g_ptr_array_add(paths, path);
		}
	}
	return paths;
}

static bool fail_for_no_cost(const Profile *profile, const struct request *request, GError **error)
{
	static const char *const causes[] = { "no-debug-info", "binary-missing", "binary-changed",
					      NULL };
	const char *what = request->metric ? request->metric->name : "cost";

	for_each_item(const Note *, note, profile->notes) {
		if (g_strv_contains(causes, note->code))
			console_warn_untrusted(note->message);
	}
	if (!request->file_name)
		return fail(error, "the trace has no %s on any source line", what);
	return fail(error, "%s %s no %s in it; without a file, weft annotate lists those with any",
		    request->file_name,
		    g_file_test(request->file_name, G_FILE_TEST_EXISTS)
			    ? "is there, but the trace has"
			    : "is not here, and the trace has",
		    what);
}

static void print(const Listing *listing, const struct request *request)
{
	TextOptions style = console_style();

	if (request->json)
		listing_print_json(listing, stdout);
	else
		listing_print(listing, &style, stdout);
	/* Flush the listing, so that any warning comes after it and is seen. */
	fflush(stdout);
	input_warn_of_omissions(listing->profile, listing->costs->metric);
}

/* If the source is missing or has changed, the costs are still shown by line and function. */
static bool print_source(Listing *listing, const char *path, const struct request *request,
			 GError **error)
{
	g_autoptr(SourceText) text = source_text_read(listing->file, path);
	g_autofree char *trouble = text->trouble ? plain_text(text->trouble) : NULL;
	bool withheld = text->state == SOURCE_CHANGED && !request->force;

	if (withheld)
		g_ptr_array_set_size(text->lines, 0);
	listing->text = text;
	print(listing, request);
	listing->text = NULL;
	if (text->state == SOURCE_MISSING)
		return fail(error, "%s; if it is elsewhere, say where with --source-map=OLD=NEW",
			    trouble);
	if (withheld)
		return fail(error, "%s; rebuild and record again, or show it anyway with --force",
			    trouble);
	if (trouble)
		notice_print("%s", trouble);
	return true;
}

/* Returns the cost of the file at @path, or of all files if that is NULL. */
static uint64_t cost_of(const LineCosts *costs, const char *path)
{
	const FileCosts *file = path ? line_costs_of(costs, path) : NULL;

	if (path)
		return file ? file->total : 0;
	return costs->files->len ? costs->total : 0;
}

/* Returns the most preferred metric that has a cost, or NULL. Among equals the largest wins. */
static const LineCosts *choose_costs(const GPtrArray *all, const char *path)
{
	const LineCosts *chosen = NULL;
	const LineCosts *slight = NULL;

	for_each_item(const LineCosts *, costs, all) {
		uint64_t cost = cost_of(costs, path);

		if ((chosen && costs->metric->preference < chosen->metric->preference) ||
		    ((chosen || slight) && costs->metric->preference <= 0))
			break;
		if (cost && cost < costs->metric->least_preferred)
			slight = costs;
		else if (cost > (chosen ? cost_of(chosen, path) : 0))
			chosen = costs;
	}
	return chosen ?: slight;
}

static bool annotate(const Profile *profile, const struct request *request, GError **error)
{
	g_autoptr(GPtrArray) all = count_costs(profile, request->metric);
	g_autoptr(GPtrArray) paths = list_paths(all);
	g_autofree char *readable = NULL;
	const char *path = request->file_name ? source_path_find(request->file_name, paths,
								 request->maps, &readable, error)
					      : NULL;

	if (*error)
		return false;

	Listing listing = { profile, choose_costs(all, path), .context = request->context };

	if (!listing.costs || (request->file_name && !path))
		return fail_for_no_cost(profile, request, error);
	if (!path) {
		print(&listing, request);
		return true;
	}
	listing.file = line_costs_of(listing.costs, path);
	return print_source(&listing, readable, request, error);
}

int command_annotate(char **argv, GError **error)
{
	g_auto(Input) input = { 0 };
	g_autofree char *metric = NULL;
	g_auto(GStrv) maps = NULL;
	struct request request = { .context = -1 };
	g_autofree char *summary = build_help_summary();
	const struct command_help help = {
		.operands = "[SOURCE-FILE]",
		.summary = summary,
		.examples = "  weft annotate parser.c\n"
			    "  weft annotate --metric=alloc-count --context=2 src/parser.c\n"
			    "  weft annotate --source-map=/build/app=. src/parser.c\n",
		.metrics = subjects_metric_names,
	};
	const GOptionEntry options[] = {
		{ "metric", 0, 0, G_OPTION_ARG_STRING, &metric, "What to count", "METRIC" },
		{ "context", 0, 0, G_OPTION_ARG_INT, &request.context,
		  "Show only the lines with a cost, and this many around each", "N" },
		{ "source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &maps,
		  "Sources built under OLD are now under NEW; may be repeated", "OLD=NEW" },
		{ "force", 0, 0, G_OPTION_ARG_NONE, &request.force,
		  "Show the text even if it has changed since the build", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Write JSON", NULL },
		INPUT_OPTIONS(&input),
		G_OPTION_ENTRY_NULL,
	};
	g_auto(GStrv) operands = options_parse(argv, &help, options, error);

	if (!operands || (operands[0] && !options_reject_operands(operands + 1, error)) ||
	    !source_path_check_maps(maps, error))
		return 0;
	if (operands[0] && g_file_test(operands[0], G_FILE_TEST_IS_DIR))
		return fail_usage(error,
				  "%s is a folder, not a source file; a trace is named with -i",
				  operands[0]);
	if (request.context < -1)
		return fail_usage(error, "--context takes a number of lines");
	if (!operands[0] && (request.context >= 0 || request.force || maps))
		return fail_usage(error, "--context, --force and --source-map need a source file");
	if (request.json && request.context >= 0)
		return fail_usage(error, "--context is for the text, not for --json");
	request.file_name = operands[0];
	request.maps = maps;
	if (metric)
		request.metric = input_choose_metric("--metric", metric, false, error);

	g_autoptr(Profile) profile = *error ? NULL : input_load(&input, error);

	if (profile && (!metric || input_has_metric(profile, request.metric, error))) {
		input_warn_of_losses(profile);
		annotate(profile, &request, error);
	}
	return 0;
}
