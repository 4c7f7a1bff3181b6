#include "analysis/source/line-costs.h"

#include <string.h>

/*
 * These two begin with their public part, so they can be cast to it. Each remembers the number of
 * the last stack that was added to it, so that a stack counts only once.
 */
struct line {
	LineCost cost;
	uint64_t stack_number;
};

struct file {
	FileCosts costs;
	uint64_t stack_number;
	GHashTable *lines;
};

struct builder {
	LineCosts *costs;
	GHashTable *files;
	uint64_t stack_number;
};

static void free_file(void *pointer)
{
	struct file *file = pointer;

	g_hash_table_unref(file->lines);
	g_ptr_array_unref(file->costs.lines);
	g_free(file);
}

static struct file *get_file(struct builder *builder, const Frame *frame)
{
	struct file *file = g_hash_table_lookup(builder->files, frame->place.file);

	if (file)
		return file;
	file = g_new0(struct file, 1);
	file->costs = (FileCosts){ .path = frame->place.file,
				   .frame = frame,
				   .is_system = true,
				   .lines = g_ptr_array_new_with_free_func(g_free) };
	file->lines = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(builder->files, (char *)frame->place.file, file);
	g_ptr_array_add(builder->costs->files, file);
	return file;
}

static struct line *get_line(struct file *file, const CodePlace *place)
{
	struct line *line = g_hash_table_lookup(file->lines, GUINT_TO_POINTER(place->line));

	if (line)
		return line;
	line = g_new0(struct line, 1);
	line->cost = (LineCost){ .line = place->line, .function = place->function };
	g_hash_table_insert(file->lines, GUINT_TO_POINTER(place->line), line);
	g_ptr_array_add(file->costs.lines, line);
	return line;
}

static bool is_system_frame(const Frame *frame)
{
	return frame->is_system || g_str_has_prefix(frame->place.file, "/usr/include/") ||
	       g_str_has_prefix(frame->module, "/usr/lib") ||
	       g_str_has_prefix(frame->module, "/lib");
}

static void add_stack(const Stack *stack, Estimate cost, void *data)
{
	uint64_t value = cost.value;
	struct builder *builder = data;

	builder->stack_number++;
	builder->costs->total += value;
	for (size_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];

		if (!frame->place.file)
			continue;

		struct file *file = get_file(builder, frame);
		struct line *line = get_line(file, &frame->place);

		file->costs.is_system &= is_system_frame(frame);
		if (file->stack_number != builder->stack_number) {
			file->costs.total += value;
			line->cost.self += value;
		}
		if (line->stack_number != builder->stack_number)
			line->cost.inclusive += value;
		file->stack_number = line->stack_number = builder->stack_number;
	}
}

static void mark_untimed(const Stack *stack, G_GNUC_UNUSED Estimate calls, void *builder)
{
	for (size_t i = 0; i < MIN(stack->depth, 2); i++) {
		const Frame *frame = stack->frames[i];

		if (!frame->place.file)
			continue;

		struct file *file = get_file(builder, frame);

		file->costs.is_system &= is_system_frame(frame);
		get_line(file, &frame->place)->cost.has_untimed_calls = true;
	}
}

static int compare_files(const void *first, const void *second)
{
	const FileCosts *a = *(const FileCosts *const *)first;
	const FileCosts *b = *(const FileCosts *const *)second;

	if (a->is_system != b->is_system)
		return a->is_system - b->is_system;
	return a->total == b->total ? strcmp(a->path, b->path) : a->total < b->total ? 1 : -1;
}

static int compare_lines(const void *first, const void *second)
{
	const LineCost *a = *(const LineCost *const *)first;
	const LineCost *b = *(const LineCost *const *)second;

	return (a->line > b->line) - (a->line < b->line);
}

LineCosts *line_costs_new(const Profile *profile, const Metric *metric)
{
	g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
	LineCosts *costs = g_new(LineCosts, 1);

	*costs = (LineCosts){ metric, 0, g_ptr_array_new_with_free_func(free_file) };
	metric_visit(profile, metric, add_stack, &(struct builder){ costs, files, 0 });
	if (metric->untimed)
		metric_visit(profile, metric->untimed, mark_untimed,
			     &(struct builder){ costs, files, 0 });
	g_ptr_array_sort(costs->files, compare_files);
	for (unsigned i = 0; i < costs->files->len; i++)
		g_ptr_array_sort(((FileCosts *)costs->files->pdata[i])->lines, compare_lines);
	return costs;
}

void line_costs_free(LineCosts *costs)
{
	g_ptr_array_unref(costs->files);
	g_free(costs);
}

const FileCosts *line_costs_of(const LineCosts *costs, const char *path)
{
	for_each_item(const FileCosts *, file, costs->files) {
		if (g_str_equal(file->path, path))
			return file;
	}
	return NULL;
}
