/* The hooks of the heap subject. They rank its rows, and add notes on how reliable those are. */
#include <inttypes.h>

#include "analysis/profile/sort.h"
#include "analysis/subjects/heap/heap.h"
#include "analysis/trace/folder.h"

static void release(Image *image, uint64_t watermark)
{
	Heap *heap = image_state(image, &heap_subject);

	if (heap)
		heap_release(heap, watermark);
}

static void lose(Image *image, uint64_t time)
{
	Heap *heap = heap_of(image);

	heap->gap_until = MAX(heap->gap_until, time);
	heap->earlier.lacks_events = true;
	heap->earlier.next_part = 0;
}

static void finish_image(Image *image, uint64_t time)
{
	Heap *heap = image_state(image, &heap_subject);

	if (!heap || !heap->recorded)
		return;
	heap_close(heap, time);
	heap_rows_add(heap);
	heap_locks_add(heap);
}

GPtrArray *heap_rank(const HeapProfile *heap, HeapFigure figure)
{
	GPtrArray *ranked = g_ptr_array_new();

	for_each_item(HeapRow *, row, heap->rows) {
		if (row->figures[figure].value)
			g_ptr_array_add(ranked, row);
	}
	g_ptr_array_sort_with_data(
		ranked, sort_compare_sizes,
		GSIZE_TO_POINTER(offsetof(HeapRow, figures) + figure * sizeof(Estimate)));
	return ranked;
}

static char *list_unrecorded(const Profile *profile)
{
	g_autoptr(GHashTable) recorded = g_hash_table_new(NULL, NULL);
	Examples others = { 0 };

	for_each_item(const HeapProcess *, row, heap_profile(profile)->processes)
		g_hash_table_add(recorded, (void *)row->process);
	for_each_item(const Process *, process, profile->processes) {
		/* A process that ended early has a note of its own. */
		if (!process->ended_early && !g_hash_table_contains(recorded, process))
			examples_add(&others, process_program(process));
	}
	return examples_take(&others);
}

static void add_notes(Profile *profile)
{
	const HeapProfile *heap = heap_profile(profile);
	g_autofree char *interval = folder_format_size(heap->interval);
	g_autofree char *unrecorded = profile->selection.pid || profile->selection.executable
					      ? NULL
					      : list_unrecorded(profile);

	if (unrecorded)
		profile_note(
			profile, "heap-partial", false,
			"the heap of %s was not recorded, as under a sanitizer or without the libc wrapper",
			unrecorded);
	if (heap->interval)
		profile_note(
			profile, "heap-sampled", false,
			"allocations were sampled, about once in %s, so figures marked ~ are estimates with a 95%% margin, and small stacks may be missing; 'weft record --heap=exact', or the drop-in's event weft:heap_exact, records them all",
			interval);
	if (heap->has_gap)
		profile_note(
			profile, "heap-doubtful", false,
			"allocations and frees may be among what the trace lacks, so the peak may be off and what was live at the end is unknown; blocks from before the loss are not counted as live");
	if (heap->lacks_summary)
		profile_note(
			profile, "heap-began-late", false,
			"the trace does not say what was live when it began, so the peak and the live bytes lack those blocks");
	if (heap->unknown_frees && !profile->selection.thread && !profile->selection.from_ns &&
	    !profile->under_is_span)
		profile_note(
			profile, "heap-unknown-frees", false,
			"frees of blocks that were allocated before the trace began, before a fork, or unseen: %" PRIu64,
			heap->unknown_frees);
}

/* The process with the peak stays first, even if chance gave another a higher estimate. */
static void sort_processes(GPtrArray *processes)
{
	HeapProcess *first = g_ptr_array_steal_index(processes, 0);

	sort_by_size(processes, HeapProcess, figures[HEAP_PEAK_BYTES].value);
	g_ptr_array_insert(processes, 0, first);
}

static void finish(Profile *profile)
{
	HeapProfile *heap = heap_profile(profile);

	/* The JSON has the key even if the heap was not recorded. */
	lock_profile_add_detail(lock_profile(profile), &heap_allocated_detail);
	if (!heap)
		return;
	sort_by_size(heap->rows, HeapRow, figures[HEAP_BYTES].value);
	sort_by_size(heap->rows, HeapRow, figures[HEAP_COUNT].value);
	sort_processes(heap->processes);
	sort_by_size(heap->growing, HeapGrowth, bytes_per_hour);
	sort_by_size(heap->settled, HeapGrowth, live.value);
	heap_locks_finish(profile);
	add_notes(profile);
}

static void free_result(void *result)
{
	HeapProfile *heap = result;

	g_ptr_array_unref(heap->locks);
	g_ptr_array_unref(heap->named_holds);
	g_ptr_array_unref(heap->holder_details);
	g_hash_table_unref(heap->rows_by_stack);
	g_ptr_array_unref(heap->rows);
	g_ptr_array_unref(heap->processes);
	g_ptr_array_unref(heap->growing);
	g_ptr_array_unref(heap->settled);
	g_array_unref(heap->curve);
	g_free(heap);
}

const Subject heap_subject = {
	.name = "heap",
	.title = "The heap",
	.metrics = (const Metric *const[]){ &alloc_count_metric, &alloc_bytes_metric,
					    &peak_bytes_metric, &live_bytes_metric, NULL },
	.reports = (const Report *const[]){ &heap_report, NULL },
	.panes = heap_panes,
	.own_notes = (const char *const[]){ "heap-partial", "heap-doubtful", NULL },
	.handlers = heap_handlers,
	.classic_handlers = heap_classic_handlers,
	.begin_epoch = earlier_blocks_begin_epoch,
	.release = release,
	.lose = lose,
	.finish_image = finish_image,
	.free_state = heap_free,
	.finish = finish,
	.write_json = heap_write_json,
	.free_result = free_result,
};
