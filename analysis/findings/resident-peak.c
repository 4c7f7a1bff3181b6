/* Sums up the resident peak in one line: its size, and the parts that matter. */
#include "analysis/findings/finder.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/memory/memory-profile.h"

#define PEAK_SHOWN_MIN (UINT64_C(16) << 20)
#define PARTS_SHOWN 3

/* A part matters if it has one part in this many of the peak. */
#define MATERIAL_RATIO 50

/* The heap has a peak of its own, which is likely to be the same moment if the sizes agree. */
static const Stack *largest_in_heap(const Profile *profile, const MemoryProcess *process)
{
	const HeapProfile *heap = heap_profile(profile);

	if (!heap || !heap->processes->len ||
	    ((const HeapProcess *)heap->processes->pdata[0])->process != process->process ||
	    heap->totals[HEAP_PEAK_BYTES].value / 2 > process->peak.parts[PART_HEAP].resident)
		return NULL;

	g_autoptr(GPtrArray) rows = heap_rank(heap, HEAP_PEAK_BYTES);

	return rows->len ? ((const HeapRow *)rows->pdata[0])->stack : NULL;
}

static const Stack *largest_stack(const Profile *profile, const MemoryProcess *process,
				  MemoryPart part)
{
	for_each_item(const MappingRow *, row, process->peak.rows) {
		if (part == PART_MAPPINGS && row->is_own)
			return row->stack;
	}
	return part == PART_HEAP ? largest_in_heap(profile, process) : NULL;
}

static void append_part(const Finder *finder, GString *text, const char *name, uint64_t bytes)
{
	g_string_append_printf(text, "%s %s %s", g_str_has_suffix(text->str, ":") ? "" : ",", name,
			       finder_amount(finder, bytes, UNIT_BYTES));
}

static void append_parts(const Finder *finder, GString *text, const MemoryProcess *process)
{
	const MemoryMoment *peak = &process->peak;
	uint64_t unexplained = peak->parts[PART_UNEXPLAINED].resident + MAX(peak->unread, 0);
	MemoryPart order[PART_UNEXPLAINED];

	memory_rank_parts(peak, order);
	g_string_append_c(text, ':');
	for (size_t i = 0; i < PARTS_SHOWN; i++) {
		uint64_t bytes = peak->parts[order[i]].resident;
		const Stack *stack = i ? NULL : largest_stack(finder->profile, process, order[i]);

		if (bytes < peak->size / MATERIAL_RATIO)
			break;
		append_part(finder, text, memory_part_names[order[i]].name, bytes);
		if (stack) {
			frame_append_place(own_frame(stack), g_string_append(text, " ("));
			g_string_append_c(text, ')');
		}
	}
	if (unexplained >= peak->size / MATERIAL_RATIO)
		append_part(finder, text, memory_part_names[PART_UNEXPLAINED].name, unexplained);
}

void find_resident_peak(Finder *finder)
{
	const MemoryProfile *memory = memory_profile(finder->profile);
	const MemoryProcess *process = memory ? memory_largest_process(memory) : NULL;

	if (!process || process->peak.size < PEAK_SHOWN_MIN)
		return;

	g_autoptr(GString) text = g_string_new("resident peak ");
	const char *whose = finder_process(finder, process->process);

	g_string_append(text, finder_amount(finder, process->peak.size, UNIT_BYTES));
	if (whose)
		g_string_append_printf(text, " in %s", whose);
	if (process->peak.has_parts)
		append_parts(finder, text, process);
	finder->findings->memory =
		(Evidence){ "memory", NULL, finder_text(finder, "%s", text->str) };
}
