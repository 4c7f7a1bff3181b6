#include "analysis/subjects/memory/image-memory.h"

#include "analysis/profile/symbolize.h"
#include "analysis/subjects/heap/heap.h"
#include "analysis/timeline/timeline.h"

/* A trace whose watermarks were lost must not be held in memory whole. */
#define STEPS_MAX (1 << 18)

static void clear_step(void *element)
{
	MemoryStep *step = element;

	if (step->type == STEP_PAGES)
		g_array_unref(step->regions);
}

ImageMemory *image_memory_of(Image *image)
{
	ImageMemory *memory = image_state(image, &memory_subject);

	if (memory)
		return memory;
	memory = image_set_state(image, &memory_subject, g_new0(ImageMemory, 1));
	memory->image = image;
	memory->steps = g_array_new(false, false, sizeof(MemoryStep));
	memory->open_lists = memory_open_lists_new();
	g_array_set_clear_func(memory->steps, clear_step);
	mapping_table_init(&memory->mappings);
	return memory;
}

void image_memory_free(void *state)
{
	ImageMemory *memory = state;

	g_array_unref(memory->steps);
	g_hash_table_unref(memory->open_lists);
	page_owners_assign(&memory->owners, NULL);
	page_owners_assign(&memory->peak.owners, NULL);
	mapping_table_deinit(&memory->mappings);
	g_free(memory);
}

/* Until the pages have been read, all shared memory is taken to be weft's arena. */
static uint64_t without_weft(const ImageMemory *memory, uint64_t total)
{
	uint64_t share =
		memory->owners ? memory->owners->parts[PART_WEFT].resident : memory->size.shared;

	return total - MIN(total, share);
}

static void add_to_curve(ImageMemory *memory, uint64_t time, uint64_t total)
{
	Image *image = memory->image;
	uint64_t size = MIN(without_weft(memory, total), INT64_MAX);

	if (!memory->curve.count || time < image->filter.from)
		curve_init(&memory->curve, MAX(image->began, image->filter.from));
	curve_set(&memory->curve, time, size);
	timeline_add_resident_size(image, time, size);
}

static void raise_peak(ResidentPeak *peak, uint64_t time, uint64_t total)
{
	if (total <= peak->kernel_size)
		return;
	peak->kernel_size = total;
	peak->time = time;
}

/* The kernel keeps a peak of its own, which catches one that came and went between two readings. */
static void apply_size(ImageMemory *memory, uint64_t time, const struct resident_size *size)
{
	ResidentPeak *peak = &memory->peak;
	bool is_early = time < memory->image->filter.from;

	if (is_early)
		peak->kernel_size = peak->swapped = 0;
	if (is_early || (!memory->size_time && image_memory_began_late(memory)))
		peak->earlier_size = size->peak;
	memory->size = *size;
	memory->size_time = time;
	if (size->peak > MAX(peak->earlier_size, peak->kernel_size)) {
		raise_peak(peak, time, size->peak);
		if (size->peak > size->total)
			add_to_curve(memory, time, size->peak);
	}
	raise_peak(peak, time, size->total);
	peak->swapped = MAX(peak->swapped, size->swapped);
	add_to_curve(memory, time, size->total);
}

static PageOwners *find_owners(ImageMemory *memory, uint64_t time, const GArray *regions)
{
	const Image *image = memory->image;
	Heap *heap = image_state(image, &heap_subject);
	bool is_late = image_memory_began_late(memory) || memory->origin == MEMORY_FROM_FORK;

	if (heap)
		heap_release(heap, time);
	return page_owners_find(
		&(PageSources){
			.regions = regions,
			.mappings = &memory->mappings,
			.blocks = heap ? heap->blocks : NULL,
			.lacks_blocks = is_late || !heap || !heap->recorded || memory->has_gap ||
					image->filter.from || image->filter.thread ||
					image->filter.time_in_span,
			.lacks_mappings = is_late,
		},
		time);
}

/*
 * A list that was read while a large block was being released has the block's pages, but not the
 * block. An earlier list that is nearly as large then says more.
 */
static uint64_t worth_as_peak(const PageOwners *owners)
{
	return owners ? page_owners_size(owners) - owners->parts[PART_UNEXPLAINED].resident / 2 : 0;
}

static void apply_pages(ImageMemory *memory, uint64_t time, const GArray *regions)
{
	ResidentPeak *peak = &memory->peak;
	PageOwners *owners = find_owners(memory, time, regions);
	uint64_t size = page_owners_size(owners);
	uint64_t total = size + owners->parts[PART_WEFT].resident;

	page_owners_assign(&memory->owners, NULL);
	memory->owners = owners;
	if (time < memory->image->filter.from) {
		peak->kernel_size = peak->listed_size = peak->program_size = 0;
		page_owners_assign(&peak->owners, NULL);
	}
	if (worth_as_peak(owners) >= worth_as_peak(peak->owners))
		page_owners_assign(&peak->owners, owners);
	peak->listed_size = MAX(peak->listed_size, total);
	peak->program_size = MAX(peak->program_size, size);
	raise_peak(peak, time, total);
	add_to_curve(memory, time, total);
}

static void apply_call(ImageMemory *memory, int32_t tid, struct mapping_entry call)
{
	const Filter *filter = &memory->image->filter;
	ThreadName thread = thread_table_name(memory->image->threads, tid);

	call.flags &= ~(MAPPING_LEFT_OUT | MAPPING_BY_LTTNG);
	if (!(call.flags & MAPPING_BY_ALLOCATOR) && stack_is_lttngs(memory->image, call.stack))
		call.flags |= MAPPING_BY_LTTNG;
	if (!filter_has_thread(filter, &thread) || !filter_has_span(filter, tid, call.time))
		call.flags |= MAPPING_LEFT_OUT;
	mapping_table_apply(&memory->mappings, &call);
	if (call.time < filter->from)
		mapping_table_restart_peak(&memory->mappings, filter->from);
}

static void apply_step(ImageMemory *memory, const MemoryStep *step)
{
	const Image *image = memory->image;

	if (image->left_out || step->time > image->filter.to)
		return;
	if (step->type == STEP_SIZE)
		apply_size(memory, step->time, &step->size);
	else if (step->type == STEP_PAGES)
		apply_pages(memory, step->time, step->regions);
	else
		apply_call(memory, step->tid, step->call);
}

static int compare_times(const void *first, const void *second)
{
	uint64_t a = ((const MemoryStep *)first)->time;
	uint64_t b = ((const MemoryStep *)second)->time;

	return (a > b) - (a < b);
}

void image_memory_release(ImageMemory *memory, uint64_t watermark)
{
	unsigned applied = 0;

	g_array_sort(memory->steps, compare_times);
	for_each_element(const MemoryStep *, step, memory->steps) {
		if (step->time >= watermark && watermark != UINT64_MAX)
			break;
		apply_step(memory, step);
		applied++;
	}
	g_array_remove_range(memory->steps, 0, applied);
}

void image_memory_add(ImageMemory *memory, const MemoryStep *step)
{
	g_array_append_vals(memory->steps, step, 1);
	if (memory->steps->len >= STEPS_MAX)
		image_memory_release(memory, UINT64_MAX);
}
