/* Writes the JSON of the heap. */
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/writer/json-writer.h"

static const char *const figure_keys[HEAP_FIGURES] = {
	[HEAP_COUNT] = "allocations",
	[HEAP_BYTES] = "bytes",
	[HEAP_TEMPORARY_COUNT] = "temporary",
	[HEAP_PEAK_BYTES] = "peak_bytes",
	[HEAP_LIVE_COUNT] = "live_blocks",
	[HEAP_LIVE_BYTES] = "live_bytes",
	[HEAP_RUNTIME_COUNT] = "runtime_blocks",
	[HEAP_RUNTIME_BYTES] = "runtime_bytes",
	[HEAP_UNCERTAIN_COUNT] = "doubtful_blocks",
	[HEAP_UNCERTAIN_BYTES] = "doubtful_bytes",
};

/* Puts the values, and their margins under the same keys in "errors", unless all are exact. */
static void put_figures(json_object *object, const Estimate *figures, size_t count)
{
	json_object *errors = NULL;

	for (size_t i = 0; i < count; i++) {
		put_number(object, figure_keys[i], figures[i].value);
		if (!errors && estimate_error(figures[i]))
			errors = json_object_new_object();
	}
	for (size_t i = 0; errors && i < count; i++)
		put_number(errors, figure_keys[i], estimate_error(figures[i]));
	put(object, "errors", errors);
}

static void put_totals(json_object *object, const Estimate *figures, bool has_gap)
{
	put_figures(object, figures, HEAP_FIGURES);
	for (HeapFigure figure = 0; figure < HEAP_FIGURES; figure++) {
		if (heap_figure_is_unknown(figure, has_gap))
			put(object, figure_keys[figure], NULL);
	}
}

static json_object *convert_amounts(Estimate count, Estimate bytes)
{
	json_object *object = json_object_new_object();

	put_figures(object, (Estimate[]){ [HEAP_COUNT] = count, [HEAP_BYTES] = bytes }, 2);
	return object;
}

static json_object *convert_row(JsonWriter *out, const void *item)
{
	const HeapRow *row = item;
	json_object *object = json_object_new_object();

	put_figures(object, row->figures, HEAP_FIGURES);
	put_number(object, "smallest", row->smallest);
	put_number(object, "largest", row->largest);
	put_stack(out, object, row->stack);
	return object;
}

static json_object *convert_stack_amount(JsonWriter *out, const void *item)
{
	const HeapStackAmount *amount = item;
	json_object *object = convert_amounts(amount->count, amount->bytes);

	put_stack(out, object, amount->stack);
	return object;
}

json_object *heap_convert_allocated(JsonWriter *out, const void *under_lock)
{
	const HeapUnderLock *under = under_lock;
	json_object *object = convert_amounts(under->count, under->bytes);

	put_first(out, object, "stacks", under->stacks, json_limit(out, 1), convert_stack_amount);
	return object;
}

static json_object *convert_lock(JsonWriter *out, const void *item)
{
	const HeapUnderLock *under = item;
	json_object *object = heap_convert_allocated(out, under);

	put_text(object, "name", under->lock);
	put_text(object, "kind", wait_kind_of(under->kind)->name);
	put_process(object, under->process);
	return object;
}

static json_object *convert_process(G_GNUC_UNUSED JsonWriter *out, const void *item)
{
	const HeapProcess *process = item;
	json_object *object = json_object_new_object();

	put_process(object, process->process);
	put_text(object, "command", process->process->command);
	put_flag(object, "exited", process->exited);
	put_totals(object, process->figures, process->has_gap);
	return object;
}

static json_object *convert_growth(JsonWriter *out, const void *item)
{
	const HeapGrowth *growth = item;
	json_object *object = json_object_new_object();

	put_process(object, growth->process->process);
	put_number(object, "live_bytes", growth->live.value);
	put_number(object, "live_bytes_error", estimate_error(growth->live));
	put_number(object, "bytes_per_hour", growth->bytes_per_hour);
	put_number(object, "lasted_ns", growth->lasted_ns);
	put_flag(object, "lacks_start", growth->process->lacks_start);
	put_stack(out, object, growth->stack);
	return object;
}

static json_object *convert_sizes(const HeapProfile *heap)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++) {
		if (!heap->sizes[i].count.value)
			continue;

		json_object *object = convert_amounts(heap->sizes[i].count, heap->sizes[i].bytes);

		put_number(object, "up_to", UINT64_C(1) << i);
		json_object_array_add(list, object);
	}
	return list;
}

/* Returns the rows that are among the first @top by any figure, or all rows if @top is 0. */
static GPtrArray *choose_rows(const HeapProfile *heap, unsigned top)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
	GPtrArray *rows = g_ptr_array_new();

	for (HeapFigure figure = 0; top && figure <= HEAP_LIVE_BYTES; figure++) {
		g_autoptr(GPtrArray) ranked = heap_rank(heap, figure);

		for (unsigned i = 0; i < MIN(ranked->len, top); i++)
			g_hash_table_add(wanted, ranked->pdata[i]);
	}
	for_each_item(HeapRow *, row, heap->rows) {
		if (!top || g_hash_table_contains(wanted, row))
			g_ptr_array_add(rows, row);
	}
	return rows;
}

static json_object *convert_heap(JsonWriter *out, const HeapProfile *heap)
{
	json_object *object = json_object_new_object();

	put_flag(object, "exact", !heap->interval);
	put_known(object, "sample_bytes", (int64_t)heap->interval);
	put_flag(object, "exited", heap->exited);
	put_totals(object, heap->totals, heap->has_gap);
	put_number(object, "peak_bytes_low", heap->peak_low);
	put_number(object, "peak_bytes_high", heap->peak_high);
	put_number(object, "peak_ns", heap->peak_ns);
	put_number(object, "unknown_frees", heap->unknown_frees);
	put(object, "over_time",
	    convert_sizes_over_time(heap->curve, heap->curve_from_ns, heap->curve_step_ns));
	/* The page names the process with the peak, and takes the stacks from the metrics. */
	if (out->is_page) {
		put_flag(object, "peak_is_lopsided", heap_peak_is_asymmetric(heap));
		if (heap->processes->len > 1)
			put_process(object,
				    ((const HeapProcess *)heap->processes->pdata[0])->process);
		return object;
	}

	g_autoptr(GPtrArray) rows = choose_rows(heap, out->top);

	put_number(object, "earlier_bytes", heap->earlier_bytes.value);
	put_top(out, object, "growing", heap->growing, convert_growth);
	put_top(out, object, "settled", heap->settled, convert_growth);
	put(object, "sizes", convert_sizes(heap));
	put_top(out, object, "processes", heap->processes, convert_process);
	put_top(out, object, "locks", heap->locks, convert_lock);
	put_list(out, object, "stacks", rows, convert_row);
	return object;
}

void heap_write_json(JsonWriter *out, json_object *root)
{
	const HeapProfile *heap = heap_profile(out->profile);

	put(root, "heap", heap ? convert_heap(out, heap) : NULL);
}
