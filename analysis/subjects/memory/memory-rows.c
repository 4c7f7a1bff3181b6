/* Turns an image's peak, end and mappings into a part of the profile. */
#include "analysis/profile/sort.h"
#include "analysis/profile/symbolize.h"
#include "analysis/subjects/memory/image-memory.h"

static MemoryProfile *get_profile(Profile *profile)
{
	if (memory_profile(profile))
		return memory_profile(profile);
	profile_set_result(profile, &memory_subject, g_new(MemoryProfile, 1));
	*memory_profile(profile) = (MemoryProfile){
		.processes = g_ptr_array_new(),
		.curve = g_array_new(false, false, sizeof(uint64_t)),
		.mapped_rows = g_ptr_array_new_with_free_func(g_free),
	};
	return memory_profile(profile);
}

static uint64_t since_start(const Image *image, uint64_t time)
{
	return time - MIN(time, image_zero(image));
}

static MemoryMoment make_moment(const Image *image, uint64_t time, uint64_t kernel_size,
				uint64_t size, const PageOwners *owners)
{
	MemoryMoment moment = { since_start(image, MAX(time, image->filter.from)), kernel_size,
				.size = size };

	if (!owners)
		return moment;
	moment.has_parts = true;
	moment.read_ns = since_start(image, owners->time);
	memcpy(moment.parts, owners->parts, sizeof moment.parts);
	moment.heap_variance = owners->heap_variance;
	moment.unread = (int64_t)(size - page_owners_size(owners));
	return moment;
}

/* Whatever the kernel's peak has beyond the highest list is taken to be the program's. */
static MemoryMoment make_peak(const ImageMemory *memory)
{
	const ResidentPeak *peak = &memory->peak;
	uint64_t kernel_size = MAX(peak->kernel_size, peak->listed_size);
	uint64_t unlisted = kernel_size - peak->listed_size;
	bool is_at_list = peak->owners && unlisted <= kernel_size / 100;

	return make_moment(memory->image, is_at_list ? peak->owners->time : peak->time, kernel_size,
			   peak->program_size + unlisted, peak->owners);
}

static MemoryMoment make_end(const ImageMemory *memory, uint64_t time)
{
	const PageOwners *owners = memory->owners;
	uint64_t share = owners ? owners->parts[PART_WEFT].resident : 0;
	uint64_t total = owners && owners->time >= memory->size_time
				 ? page_owners_size(owners) + share
				 : memory->size.total;

	return make_moment(memory->image, time, total, total - MIN(total, share), owners);
}

static MemoryEnd how_ended(const ImageMemory *memory, uint64_t time)
{
	const Image *image = memory->image;

	if (image->end == END_DETACHED || time > image->filter.to)
		return MEMORY_END_RUNNING;
	if (image->end == END_EXECUTED)
		return MEMORY_END_EXEC;
	if (memory->is_leaving)
		return MEMORY_END_EXIT;
	/* A process that is only watched from outside cannot say that it exits. */
	return memory->origin == MEMORY_FROM_ATTACH || memory->has_gap ? MEMORY_END_UNKNOWN
								       : MEMORY_END_KILLED;
}

static const char *kind_of(const MappingSite *site)
{
	return site->flags & MAPPING_FILE     ? "file"
	       : site->flags & MAPPING_SHARED ? "shared"
					      : "anonymous";
}

/* Stacks with different addresses can have the same lines, so rows are merged in @merged. */
static void add_row(GPtrArray *rows, GHashTable *merged, Image *image, const SiteSize *of_site)
{
	MappingRow key = { symbolize_stack(image, of_site->site->stack),
			   .kind = kind_of(of_site->site) };
	MappingRow *row = g_hash_table_lookup(merged, &key);

	if (!row) {
		row = g_memdup2(&key, sizeof key);
		g_hash_table_add(merged, row);
		g_ptr_array_add(rows, row);
	}
	row->size.resident += of_site->size.resident;
	row->size.reserved += of_site->size.reserved;
	row->is_own |= of_site->is_own;
}

static int compare_sites(const void *first, const void *second)
{
	const MappingSite *a = (*(const SiteSize *const *)first)->site;
	const MappingSite *b = (*(const SiteSize *const *)second)->site;

	return a->stack != b->stack ? (a->stack > b->stack) - (a->stack < b->stack)
				    : (int)a->flags - (int)b->flags;
}

/* It sorts @sites first, so that rows of one size always come in the same order. */
static GPtrArray *make_rows(Image *image, GPtrArray *sites)
{
	g_autoptr(GHashTable) merged = g_hash_table_new(pair_hash, pair_equal);
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_sort(sites, compare_sites);
	for_each_item(const SiteSize *, of_site, sites)
		add_row(rows, merged, image, of_site);
	sort_by_size(rows, MappingRow, size.reserved);
	sort_by_size(rows, MappingRow, size.resident);
	return rows;
}

static GPtrArray *make_resident_rows(Image *image, const PageOwners *owners)
{
	g_autoptr(GPtrArray) sites = g_ptr_array_new();

	if (owners) {
		for_each_key(SiteSize *, of_site, owners->sites)
			g_ptr_array_add(sites, of_site);
	}
	return make_rows(image, sites);
}

static GPtrArray *make_mapped_rows(const ImageMemory *memory)
{
	g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(g_free);

	for_each_key(const MappingSite *, site, memory->mappings.sites) {
		SiteSize of_site = { site, .size.reserved = mapping_table_peak_part(
						   &memory->mappings, site) };

		if (mapping_site_is_counted(site) && of_site.size.reserved)
			g_ptr_array_add(sites, g_memdup2(&of_site, sizeof of_site));
	}
	return make_rows(memory->image, sites);
}

/* Between two lists the curve goes by an old figure for weft's share, so it can overshoot. */
static void copy_curve(MemoryProfile *profile, ImageMemory *memory, uint64_t time, uint64_t peak)
{
	Curve *curve = &memory->curve;

	curve_set(curve, time, curve->level);
	profile->curve_from_ns = since_start(memory->image, curve->from);
	profile->curve_step_ns = UINT64_C(1) << curve->step_bits;
	g_array_set_size(profile->curve, curve->count);
	for (size_t step = 0; step < curve->count; step++)
		g_array_index(profile->curve, uint64_t, step) =
			MIN((uint64_t)curve->highest[step], peak);
}

static void make_largest(MemoryProfile *profile, MemoryProcess *process, ImageMemory *memory,
			 uint64_t time)
{
	if (profile->processes->len) {
		MemoryProcess *before = profile->processes->pdata[0];

		g_clear_pointer(&before->peak.rows, g_ptr_array_unref);
		g_clear_pointer(&before->end.rows, g_ptr_array_unref);
	}
	g_ptr_array_insert(profile->processes, 0, process);
	process->peak.rows = make_resident_rows(memory->image, memory->peak.owners);
	process->end.rows = make_resident_rows(memory->image, memory->owners);
	copy_curve(profile, memory, time, process->peak.size);
}

/* A small process whose pages were never read must not win by weft's share. */
static bool is_larger(const MemoryMoment *peak, const MemoryMoment *other)
{
	return peak->has_parts == other->has_parts ? peak->size > other->size
						   : peak->kernel_size > other->kernel_size;
}

void memory_rows_add(ImageMemory *memory, uint64_t time)
{
	Image *image = memory->image;
	MemoryProfile *profile = get_profile(image->profile);
	MemoryProcess *process = g_new(MemoryProcess, 1);
	uint64_t end = MIN(time, image->filter.to);
	uint64_t earlier = memory->peak.earlier_size;

	*process = (MemoryProcess){
		.process = image->process,
		.peak = make_peak(memory),
		.end = make_end(memory, end),
		.how_ended = how_ended(memory, time),
		.earlier_peak = earlier - earlier / 20 > memory->peak.kernel_size ? earlier : 0,
		.swapped = memory->peak.swapped,
		.mapped_peak = memory->mappings.peak,
	};
	if (!profile->processes->len ||
	    is_larger(&process->peak, &memory_largest_process(profile)->peak))
		make_largest(profile, process, memory, end);
	else
		g_ptr_array_add(profile->processes, process);
	if (!profile->most_mapped || process->mapped_peak > profile->most_mapped->mapped_peak) {
		profile->most_mapped = process;
		profile->mapped_peak_ns = since_start(image, memory->mappings.peak_time);
		g_ptr_array_unref(profile->mapped_rows);
		profile->mapped_rows = make_mapped_rows(memory);
	}
	profile->lacks_mappings |= image_memory_began_late(memory);
	profile->has_gap |= memory->has_gap;
}
