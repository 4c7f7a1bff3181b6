/* For each metric: its total, its largest functions and the tree of its flame graph. */
#include "analysis/html/page.h"
#include "analysis/profile/sort.h"
#include "analysis/subjects/subjects.h"
#include "analysis/writer/text-writer.h"

#define BOXES_DRAWN 15000
#define FUNCTIONS_LISTED 100

typedef struct {
	char *name;
	struct Place *place; /* The one with the most cost of its own, or else with its callees. */
	uint64_t self;
	uint64_t total;
	uint64_t last_visit; /* So that recursion counts once. */
} Function;

/* One line of a function. */
typedef struct Place {
	const Frame *frame;
	Function *function;
	uint64_t self;
	uint64_t total;
} Place;

/* One function, reached by one path. */
typedef struct Box {
	struct Box *parent;
	const Function *function;
	const Frame *frame;
	unsigned depth;
	unsigned position; /* In the page's list. */
	uint64_t self;
	uint64_t total;
} Box;

typedef struct {
	bool all_frames;
	const Metric *metric;
	GHashTable *by_frame;
	GHashTable *by_name;
	GHashTable *by_path;
	GPtrArray *functions;
	GPtrArray *boxes;
	Box root;
	uint64_t visits;
} Tree;

static const Frame truncation = { .place.function = LABEL_TRUNCATED };

static unsigned hash_box(const void *pointer)
{
	const Box *box = pointer;

	return g_direct_hash(box->parent) * 31 + g_direct_hash(box->function);
}

static gboolean boxes_are_equal(const void *first, const void *second)
{
	const Box *a = first;
	const Box *b = second;

	return a->parent == b->parent && a->function == b->function;
}

static void free_function(void *function)
{
	g_free(((Function *)function)->name);
	g_free(function);
}

static Function *function_of(Tree *tree, const Frame *frame)
{
	g_autoptr(GString) name = g_string_new(NULL);

	frame_append_name(frame, name);

	Function *function = g_hash_table_lookup(tree->by_name, name->str);

	if (!function) {
		function = g_new(Function, 1);
		*function = (Function){ .name = g_strdup(name->str) };
		g_hash_table_insert(tree->by_name, function->name, function);
		g_ptr_array_add(tree->functions, function);
	}
	return function;
}

static Place *charge(Tree *tree, const Frame *frame, uint64_t self, uint64_t total)
{
	Place *place = g_hash_table_lookup(tree->by_frame, frame);

	if (!place) {
		place = g_new(Place, 1);
		*place = (Place){ .frame = frame, .function = function_of(tree, frame) };
		g_hash_table_insert(tree->by_frame, (void *)frame, place);
	}

	Function *function = place->function;
	const Place *best = function->place;

	place->self += self;
	place->total += total;
	function->self += self;
	if (function->last_visit != tree->visits)
		function->total += total;
	function->last_visit = tree->visits;
	if (!best || place->self > best->self || (!best->self && place->total > best->total))
		function->place = place;
	return place;
}

static Box *descend(Tree *tree, Box *parent, const Frame *frame, uint64_t value)
{
	const Function *function = charge(tree, frame, 0, value)->function;
	Box wanted = { parent, function, frame, .depth = parent->depth + 1 };
	Box *box = g_hash_table_lookup(tree->by_path, &wanted);

	if (!box) {
		box = g_memdup2(&wanted, sizeof wanted);
		g_hash_table_add(tree->by_path, box);
		g_ptr_array_add(tree->boxes, box);
	}
	/* A box names one of its lines: the last to outweigh all that came before. */
	if (value > box->total)
		box->frame = frame;
	box->total += value;
	return box;
}

static void add_cost(const Stack *stack, Estimate cost, void *data)
{
	uint64_t value = cost.value;
	Tree *tree = data;
	Box *box = &tree->root;

	if (!stack->depth)
		return;
	tree->visits++;
	box->total += value;
	if (stack->truncated)
		box = descend(tree, box, &truncation, value);
	for (size_t i = tree->all_frames ? stack->depth : stack_own_depth(stack); i-- > 0;)
		box = descend(tree, box, stack->frames[i], value);
	box->self += value;

	size_t innermost = tree->all_frames ? 0 : metric_own_frame(tree->metric, stack);

	charge(tree, stack->frames[innermost], value, 0);
}

/* The largest first, and so a parent before its children. */
static int compare_boxes(const void *first, const void *second)
{
	const Box *a = *(const Box *const *)first;
	const Box *b = *(const Box *const *)second;

	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	return (a->depth > b->depth) - (a->depth < b->depth);
}

/* The root is box 0. What a box's own cost and its children leave of its total was merged. */
static json_object *convert_boxes(Page *page, Tree *tree, const Metric *info)
{
	unsigned drawn = MIN(tree->boxes->len, page_limit(page, BOXES_DRAWN));
	json_object *list = json_object_new_array();

	g_ptr_array_sort(tree->boxes, compare_boxes);
	for (unsigned i = 0; i < drawn; i++) {
		Box *box = tree->boxes->pdata[i];
		int frame = page_frame(page, box->frame);

		box->position = i + 1;
		page_append(list, box->parent->position, frame, box->total, box->self);
	}

	g_autofree char *kept = format_amount(drawn, UNIT_COUNT);
	g_autofree char *others = format_amount(tree->boxes->len - drawn, UNIT_COUNT);

	if (drawn < tree->boxes->len)
		page_say_merged(page, "flame",
				"The flame graph of %s has its %s largest boxes. The other %s are "
				"merged under their callers.",
				info->name, kept, others);
	return list;
}

static json_object *convert_function(Page *page, const void *item)
{
	const Function *function = item;
	json_object *object = json_object_new_object();

	put_number(object, "frame", page_frame(page, function->place->frame));
	put_number(object, "self", function->self);
	put_number(object, "total", function->total);
	return object;
}

static void put_costs(Page *page, json_object *object, const Metric *metric)
{
	g_autoptr(GHashTable) by_frame = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) by_path = g_hash_table_new(hash_box, boxes_are_equal);
	g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(free_function);
	g_autoptr(GPtrArray) boxes = g_ptr_array_new_with_free_func(g_free);
	Tree tree = { .all_frames = page->order->all_frames,
		      .metric = metric,
		      .by_frame = by_frame,
		      .by_name = by_name,
		      .by_path = by_path,
		      .functions = functions,
		      .boxes = boxes };

	metric_visit(page->profile, metric, add_cost, &tree);
	sort_by_size(functions, Function, total);
	sort_by_size(functions, Function, self);
	put_number(object, "total", tree.root.total);
	put(object, "boxes", convert_boxes(page, &tree, metric));
	page_put_rows(page, object, "functions", functions, page_limit(page, FUNCTIONS_LISTED),
		      convert_function);
}

void page_put_metrics(Page *page, json_object *root)
{
	static const char *const units[] = {
		[UNIT_NS] = "ns", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"
	};
	json_object *list = json_object_new_array();

	for_each_metric(metric, subjects_metrics()) {
		json_object *object = json_object_new_object();

		put_text(object, "name", metric->name);
		put_text(object, "unit", units[metric->unit]);
		put_text(object, "howToRecord", metric->how_to_record);
		put_flag(object, "recorded",
			 metric_coverage(page->profile, metric) != COVERAGE_NONE);
		put_flag(object, "sampled",
			 metric_coverage(page->profile, metric) == COVERAGE_SAMPLED);
		put_costs(page, object, metric);
		json_object_array_add(list, object);
	}
	put(root, "metrics", list);
}
