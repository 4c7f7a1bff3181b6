/* The heap in weft top: the rate of allocation, in all and by stack. */
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/writer/pane.h"

static void print_allocations(const TextWriter *out, uint64_t span_ns, const Estimate *figures)
{
	Estimate bytes = figures[HEAP_BYTES];
	Estimate count = figures[HEAP_COUNT];

	pane_cells(out, pane_rate(span_ns, bytes.value, UNIT_BYTES, bytes.variance > 0),
		   pane_rate(span_ns, count.value, UNIT_COUNT, count.variance > 0));
}

static void print_heap(const TextWriter *out, const Profile *profile, uint64_t span_ns)
{
	const HeapProfile *heap = heap_profile(profile);

	if (!heap || !heap->totals[HEAP_COUNT].value) {
		pane_heading(out, "", "", "HEAP",
			     !heap            ? "not recorded"
			     : heap->interval ? "no allocation was sampled"
					      : "no allocations");
		return;
	}

	g_autoptr(GPtrArray) rows = heap_rank(heap, HEAP_COUNT);

	pane_heading(out, "bytes/s", "allocs/s", "HEAP", NULL);
	if (rows->len > 1) {
		print_allocations(out, span_ns, heap->totals);
		text_print(out, STYLE_DIM, "in all");
		text_end_line(out);
	}
	for (unsigned i = 0; i < MIN(rows->len, PANE_ROWS_MAX); i++) {
		const HeapRow *row = rows->pdata[i];

		print_allocations(out, span_ns, row->figures);
		pane_stack(out, row->stack, PANE_NAME_COLUMN);
	}
}

const Pane heap_panes[] = {
	{ PANE_TABLE, 40, "heap", print_heap },
	{ 0 },
};
