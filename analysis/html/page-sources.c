/* Writes the costliest source files for the page, either whole or around their costliest lines. */
#include "analysis/html/page.h"
#include "analysis/profile/sort.h"
#include "analysis/source/source-path.h"
#include "analysis/source/source-text.h"
#include "analysis/subjects/subjects.h"

#define FILES_SHOWN 150
#define LINES_IN_ALL 40000
#define LINES_IN_A_FILE 1500
#define CONTEXT_LINES 12

typedef struct {
	const FileCosts *furthest;           /* Of @costs, the one with the highest line number. */
	const FileCosts *costs[METRICS_MAX]; /* By metric. It is NULL where the file has no cost. */
	double share; /* The largest share that the file has of any metric's total. */
} File;

static unsigned last_line(const FileCosts *costs)
{
	return ((const LineCost *)costs->lines->pdata[costs->lines->len - 1])->line;
}

static int compare_files(const void *first, const void *second)
{
	const File *a = *(const File *const *)first;
	const File *b = *(const File *const *)second;

	if (a->furthest->is_system != b->furthest->is_system)
		return a->furthest->is_system - b->furthest->is_system;
	return (a->share < b->share) - (a->share > b->share);
}

static GPtrArray *rank_files(const Page *page, LineCosts *const *metrics)
{
	g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *files = g_ptr_array_new_with_free_func(g_free);

	for (size_t metric = 0; metrics[metric]; metric++) {
		for_each_item(const FileCosts *, costs, metrics[metric]->files) {
			File *file = g_hash_table_lookup(by_path, costs->path);
			double share = (double)costs->total / (double)metrics[metric]->total;

			if ((costs->is_system && !page->options->all_frames) || !last_line(costs))
				continue;
			if (!file) {
				file = g_new0(File, 1);
				g_hash_table_insert(by_path, (void *)costs->path, file);
				g_ptr_array_add(files, file);
			}
			if (!file->furthest || last_line(costs) > last_line(file->furthest))
				file->furthest = costs;
			file->costs[metric] = costs;
			file->share = MAX(file->share, share);
		}
	}
	g_ptr_array_sort(files, compare_files);
	return files;
}

/*
 * Returns the file's lines by their rank in any metric, by own cost or with callees. Every metric
 * therefore keeps its costliest lines, however evenly its cost is spread. A line may come
 * repeatedly.
 */
static GPtrArray *rank_lines(const File *file)
{
	g_autoptr(GPtrArray) rankings =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	GPtrArray *lines = g_ptr_array_new();
	unsigned longest = 0;

	for (size_t metric = 0; subjects_metrics()[metric]; metric++) {
		if (!file->costs[metric])
			continue;

		GPtrArray *by_self = g_ptr_array_new();
		GPtrArray *by_inclusive = g_ptr_array_new();

		g_ptr_array_extend(by_inclusive, file->costs[metric]->lines, NULL, NULL);
		sort_by_size(by_inclusive, LineCost, inclusive);
		g_ptr_array_extend(by_self, by_inclusive, NULL, NULL);
		sort_by_size(by_self, LineCost, self);
		g_ptr_array_add(rankings, by_self);
		g_ptr_array_add(rankings, by_inclusive);
		longest = MAX(longest, by_self->len);
	}
	for (unsigned rank = 0; rank < longest; rank++) {
		for_each_item(const GPtrArray *, ranking, rankings) {
			if (rank < ranking->len && ((const LineCost *)ranking->pdata[rank])->line)
				g_ptr_array_add(lines, ranking->pdata[rank]);
		}
	}
	return lines;
}

static int compare_numbers(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static void show_lines(GTree *shown, const SourceText *text, unsigned first, unsigned last)
{
	for (unsigned line = first; line <= MIN(last, text->lines->len); line++)
		g_tree_insert(shown, GUINT_TO_POINTER(line), text->lines->pdata[line - 1]);
}

/*
 * Returns the text of each line to show, by line number. If the file is missing or has changed, a
 * line has the name of its function instead.
 */
static GTree *choose_lines(const File *file, const SourceText *text, unsigned limit, bool *is_cut)
{
	bool has_text = text->state < SOURCE_CHANGED;
	g_autoptr(GPtrArray) ranked = rank_lines(file);
	GTree *shown = g_tree_new(compare_numbers);

	if (has_text && text->lines->len <= limit)
		show_lines(shown, text, 1, limit);
	for_each_item(const LineCost *, cost, ranked) {
		unsigned line = cost->line;

		if ((unsigned)g_tree_nnodes(shown) >= limit)
			*is_cut |= !g_tree_lookup(shown, GUINT_TO_POINTER(line));
		else if (has_text)
			show_lines(shown, text, MAX(line, CONTEXT_LINES + 1) - CONTEXT_LINES,
				   line + CONTEXT_LINES);
		else
			g_tree_insert(shown, GUINT_TO_POINTER(line),
				      (void *)(cost->function ? cost->function : ""));
	}
	return shown;
}

static json_object *convert_lines(Page *page, GTree *shown)
{
	json_object *list = json_object_new_array();

	for (GTreeNode *node = g_tree_node_first(shown); node; node = g_tree_node_next(node)) {
		json_object *pair = json_object_new_array_ext(2);

		page_append(pair, GPOINTER_TO_UINT(g_tree_node_key(node)));
		json_object_array_add(pair, page_convert_text(page, g_tree_node_value(node)));
		json_object_array_add(list, pair);
	}
	return list;
}

static json_object *convert_costs(Page *page, const File *file, GTree *shown)
{
	json_object *object = json_object_new_object();

	for (size_t metric = 0; subjects_metrics()[metric]; metric++) {
		const FileCosts *costs = file->costs[metric];

		if (!costs)
			continue;

		json_object *entry = json_object_new_object();
		json_object *list = json_object_new_array();

		for_each_item(const LineCost *, cost, costs->lines) {
			if (g_tree_lookup(shown, GUINT_TO_POINTER(cost->line)))
				page_append(list, cost->line, cost->self, cost->inclusive,
					    page_intern_name(page, cost->function));
		}
		put_number(entry, "total", costs->total);
		put(entry, "lines", list);
		put(object, subjects_metrics()[metric]->name, entry);
	}
	return object;
}

static json_object *convert_files(Page *page, const GPtrArray *files)
{
	json_object *list = json_object_new_array();
	unsigned limit = MIN(files->len, page_limit(page, FILES_SHOWN));
	unsigned count = 0;
	unsigned cut = 0;

	for (unsigned lines = 0; count < limit && lines < page_limit(page, LINES_IN_ALL); count++) {
		const File *file = files->pdata[count];
		g_autofree char *path =
			source_path_map(file->furthest->path, page->options->source_maps);
		g_autoptr(SourceText) text = source_text_read(file->furthest, path);
		bool is_cut = false;
		g_autoptr(GTree) shown =
			choose_lines(file, text, page_limit(page, LINES_IN_A_FILE), &is_cut);
		json_object *object = json_object_new_object();

		put(object, "path", page_convert_text(page, file->furthest->path));
		put(object, "trouble", page_convert_text(page, text->trouble));
		put_flag(object, "has_text", text->state < SOURCE_CHANGED);
		put(object, "lines", convert_lines(page, shown));
		put(object, "costs", convert_costs(page, file, shown));
		json_object_array_add(list, object);
		lines += g_tree_nnodes(shown);
		cut += is_cut;
	}
	if (count < files->len)
		page_note_limit(
			page, "source",
			"Of the %u source files with a cost, the page has the %u costliest.",
			files->len, count);
	if (cut)
		page_note_limit(page, "source",
				"Of %u long source file%s, the page has only the costliest lines.",
				cut, cut == 1 ? "" : "s");
	return list;
}

void page_put_sources(Page *page, json_object *root)
{
	LineCosts *metrics[METRICS_MAX + 1] = { NULL };

	for (size_t metric = 0; subjects_metrics()[metric]; metric++)
		metrics[metric] = line_costs_new(page->writer.profile, subjects_metrics()[metric]);

	g_autoptr(GPtrArray) files = rank_files(page, metrics);

	put(root, "sources", convert_files(page, files));
	for (size_t metric = 0; metrics[metric]; metric++)
		line_costs_free(metrics[metric]);
}
