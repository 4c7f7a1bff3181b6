/* The hooks of the memory subject, the names of its parts, and its metric. */
#include "analysis/profile/sort.h"
#include "analysis/subjects/heap/heap-profile.h"
#include "analysis/subjects/memory/image-memory.h"

const MemoryPartName memory_part_names[MEMORY_PARTS] = {
	[PART_HEAP] = { "heap", "live heap", "blocks that were allocated and not freed" },
	[PART_ALLOCATOR] = { "allocator", "kept by the allocator",
			     "its freed blocks, caches and headers" },
	[PART_OTHER_HEAP] = { "other_heap", "other heap",
			      "blocks that this trace lacks, and what the allocator keeps" },
	[PART_MAPPINGS] = { "mappings", "own mappings",
			    "anonymous memory from the program's calls of mmap and brk" },
	[PART_OLDER_MAPPINGS] = { "older_mappings", "older mappings",
				  "anonymous memory from before this trace or the fork, "
				  "which may be the allocator's" },
	[PART_STACKS] = { "stacks", "thread stacks", "with their thread-local variables" },
	[PART_DATA] = { "data", "static data", "the variables of the program and its libraries" },
	[PART_FILES] = { "files", "files", "code and mapped files" },
	[PART_SHARED] = { "shared", "shared memory", "which other processes may count too" },
	[PART_UNEXPLAINED] = { "unexplained", "unexplained",
			       "anonymous memory that no recorded call or block accounts for" },
	[PART_WEFT] = { "weft", "weft's own", "its library and buffers" },
};

void memory_rank_parts(const MemoryMoment *moment, MemoryPart order[PART_UNEXPLAINED])
{
	g_autoptr(GPtrArray) sizes = g_ptr_array_new();

	for (MemoryPart part = 0; part < PART_UNEXPLAINED; part++)
		g_ptr_array_add(sizes, (void *)&moment->parts[part]);
	sort_by_size(sizes, MemorySize, resident);
	for_each_item(const MemorySize *, size, sizes)
		order[size_index] = size - moment->parts;
}

static void begin_epoch(const Reading *epoch)
{
	ImageMemory *memory = image_memory_of(epoch->image);

	memory->first_epoch = memory->first_epoch ?: event_number(epoch->event, "number");
}

static void release(Image *image, uint64_t watermark)
{
	ImageMemory *memory = image_state(image, &memory_subject);

	if (memory && memory->steps->len)
		image_memory_release(memory, watermark);
}

static void lose(Image *image, G_GNUC_UNUSED uint64_t time)
{
	ImageMemory *memory = image_memory_of(image);

	memory->has_gap = true;
	g_hash_table_remove_all(memory->open_lists);
}

static void end_image(Image *image, G_GNUC_UNUSED uint64_t time)
{
	release(image, UINT64_MAX);
}

static void finish_image(Image *image, uint64_t time)
{
	ImageMemory *memory = image_state(image, &memory_subject);

	if (memory && memory->curve.count && time >= image->filter.from)
		memory_rows_add(memory, time);
}

static void doubt_allocator(MemoryMoment *moment)
{
	MemorySize *parts = moment->parts;

	parts[PART_OTHER_HEAP].resident += parts[PART_ALLOCATOR].resident;
	parts[PART_OTHER_HEAP].reserved += parts[PART_ALLOCATOR].reserved;
	parts[PART_ALLOCATOR] = (MemorySize){ 0 };
}

static void finish(Profile *profile)
{
	MemoryProfile *memory = memory_profile(profile);

	if (!memory)
		return;

	MemoryProcess *largest = g_ptr_array_steal_index(memory->processes, 0);

	sort_by_size(memory->processes, MemoryProcess, peak.size);
	g_ptr_array_insert(memory->processes, 0, largest);
	if (!profile_has_blind_spot(profile, &heap_subject))
		return;
	/* The allocator's pages may hold blocks that weft could not see. */
	for_each_item(MemoryProcess *, process, memory->processes) {
		doubt_allocator(&process->peak);
		doubt_allocator(&process->end);
	}
}

static void free_result(void *result)
{
	MemoryProfile *memory = result;

	for_each_item(MemoryProcess *, process, memory->processes) {
		g_clear_pointer(&process->peak.rows, g_ptr_array_unref);
		g_clear_pointer(&process->end.rows, g_ptr_array_unref);
		g_free(process);
	}
	g_ptr_array_unref(memory->processes);
	g_ptr_array_unref(memory->mapped_rows);
	g_array_unref(memory->curve);
	g_free(memory);
}

static const char *why_too_low(const Profile *profile, const MemoryProfile *memory)
{
	if (memory->lacks_mappings)
		return "the mappings from before the trace began are not counted";
	for_each_item(const MemoryProcess *, process, memory->processes) {
		if (profile->selection.under && process->mapped_peak &&
		    process != memory->most_mapped)
			return "only the process that mapped the most has its stacks; "
			       "choose each process in turn with --pid";
	}
	return NULL;
}

static Accuracy accuracy(const Profile *profile, G_GNUC_UNUSED const Metric *metric)
{
	const MemoryProfile *memory = memory_profile(profile);

	return (Accuracy){
		.coverage = COVERAGE_EXACT,
		.why_too_low = why_too_low(profile, memory),
		.why_too_high = memory->has_gap ? "calls of munmap may have been lost" : NULL,
	};
}

static void visit_rows(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
		       CostVisitor *visit, void *data)
{
	for_each_item(const MappingRow *, row, memory_profile(profile)->mapped_rows)
		visit(row->stack, (Estimate){ row->size.reserved, 0 }, data);
}

/* Peaks come at different times and do not add up, so a host has that of its highest process. */
static HostTotal host_total(const Profile *profile, G_GNUC_UNUSED const Metric *metric,
			    const Host *host)
{
	HostTotal total = { 0 };

	for_each_item(const MemoryProcess *, process, memory_profile(profile)->processes) {
		if (host_has_process(host, process->process))
			total.value = MAX(total.value, process->mapped_peak);
	}
	return total;
}

const Metric mapped_bytes_metric = {
	.name = "mapped-bytes",
	.unit = UNIT_BYTES,
	.meaning = "bytes mapped by the program, at their peak",
	.how_to_record = "record with --memory=on",
	.subject = &memory_subject,
	.page.title = "Mapped",
	.page.subtitle = "by the program's own calls, at their peak",
	.page.colour = "heap",
	.accuracy = accuracy,
	.visit = visit_rows,
	.host_total = host_total,
};

const Subject memory_subject = {
	.name = "memory",
	.title = "Resident memory",
	.metrics = (const Metric *const[]){ &mapped_bytes_metric, NULL },
	.reports = (const Report *const[]){ &memory_report, NULL },
	.handlers = memory_handlers,
	.begin_epoch = begin_epoch,
	.release = release,
	.lose = lose,
	.end_image = end_image,
	.finish_image = finish_image,
	.free_state = image_memory_free,
	.finish = finish,
	.write_json = memory_write_json,
	.free_result = free_result,
};
