/* The page's curve of the heap. Who allocated is among the metrics. */
#include "analysis/html/page.h"
#include "analysis/subjects/heap/heap-profile.h"

static void put_estimate(json_object *object, const char *key, Estimate estimate)
{
	json_object *pair = json_object_new_object();

	put_number(pair, "value", estimate.value);
	put_number(pair, "error", estimate_error(estimate));
	put(object, key, pair);
}

static json_object *convert_curve(const GArray *curve)
{
	json_object *list = json_object_new_array();

	for (unsigned i = 0; i < curve->len; i++)
		page_append(list, g_array_index(curve, uint64_t, i));
	return list;
}

static json_object *convert_range(const HeapProfile *heap)
{
	json_object *pair = json_object_new_array();

	page_append(pair, heap->peak_low);
	page_append(pair, heap->peak_high);
	return pair;
}

void page_put_heap(Page *page, json_object *root)
{
	const HeapProfile *heap = heap_profile(page->profile);
	json_object *object = heap ? json_object_new_object() : NULL;

	put(root, "heap", object);
	if (!heap)
		return;

	const HeapProcess *highest = heap->processes->len > 1 ? heap->processes->pdata[0] : NULL;

	put_estimate(object, "count", heap->totals[HEAP_COUNT]);
	put_estimate(object, "bytes", heap->totals[HEAP_BYTES]);
	put_estimate(object, "peak", heap->totals[HEAP_PEAK_BYTES]);
	put_estimate(object, "live", heap->totals[HEAP_LIVE_BYTES]);
	put_estimate(object, "doubtful", heap->totals[HEAP_DOUBTFUL_BYTES]);
	put(object, "peakRange", heap_peak_is_lopsided(heap) ? convert_range(heap) : NULL);
	put_flag(object, "sampled", heap->interval);
	put_flag(object, "hasGap", heap->has_gap);
	put_flag(object, "exited", heap->exited);
	page_put_text(page, object, "process", highest ? highest->process->label : NULL);
	put_number(object, "peakNs", heap->peak_ns);
	put_number(object, "fromNs", heap->curve_from_ns);
	put_number(object, "stepNs", heap->curve_step_ns);
	put(object, "curve", convert_curve(heap->curve));
}
