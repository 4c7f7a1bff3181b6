#include "analysis/subjects/memory/page-owners.h"

#include "analysis/subjects/heap/heap.h"

/* glibc gives a large block a mapping of its own, which starts this far before the block. */
#define CHUNK_HEADER_SIZE 16

typedef struct {
	uint64_t start;
	uint64_t end;
	double density;  /* The share of it that is resident. It is mostly 0 or 1. */
	MemoryPart part; /* Whose it seems to be from outside. */
	MappingSite *site;
	double blocks; /* The resident bytes under heap blocks. */
	double blocks_reserved;
	double headers; /* The resident bytes that glibc has mapped around large blocks. */
} Extent;

struct search {
	const PageSources *sources;
	PageOwners *owners;
	GArray *extents; /* In the order of their addresses. */
	GArray *copies;  /* The extents of files' private copies, which overlap the others. */
};

/* What one part has before the heap is taken out of it. */
struct total {
	double resident;
	double reserved;
	double blocks;
	double blocks_reserved;
	double headers;
};

static void add_extents(const struct search *search, GArray *extents, Extent range)
{
	while (range.start < range.end) {
		const Mapping *next = mapping_table_next(search->sources->mappings, range.start);
		bool is_inside = next && next->start <= range.start;
		Extent extent = range;

		extent.site = is_inside ? next->site : NULL;
		if (next)
			extent.end = MIN(range.end, is_inside ? next->end : next->start);
		g_array_append_val(extents, extent);
		range.start = extent.end;
	}
}

static MemoryPart part_of_kind(const PageSources *sources, enum region_kind kind)
{
	static const MemoryPart parts[REGION_KINDS] = {
		[REGION_ALLOCATOR] = PART_ALLOCATOR, [REGION_STACK] = PART_STACKS,
		[REGION_ZEROED_DATA] = PART_DATA,    [REGION_FILE] = PART_FILES,
		[REGION_SHARED] = PART_SHARED,       [REGION_WEFT] = PART_WEFT,
	};

	if (kind == REGION_ANONYMOUS)
		return sources->lacks_mappings ? PART_OLDER_MAPPINGS : PART_UNEXPLAINED;
	return parts[kind];
}

static double share(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

/*
 * The runs were read a moment after the region's size, and may stop short. The size is what counts:
 * any pages that the runs lack are spread over the rest of the region.
 */
static void add_region(const struct search *search, const struct region *region, size_t run_count)
{
	const struct region *runs = region + 1;
	MemoryPart part = part_of_kind(search->sources, region->kind);
	uint64_t end = region->start + region->size;
	uint64_t resident = region->resident;
	uint64_t at = region->start;
	uint64_t in_runs = 0;

	if (part == PART_FILES && region->anonymous) {
		resident -= region->anonymous;
		add_extents(search, search->copies,
			    (Extent){ at, end, share(region->anonymous, region->size),
				      .part = PART_DATA });
	}
	for (size_t i = 0; i < run_count; i++)
		in_runs += runs[i].size;

	bool has_rest = !run_count || runs[run_count - 1].start + runs[run_count - 1].size < end;
	uint64_t rest = has_rest ? resident - MIN(resident, in_runs) : 0;

	for (size_t i = 0; i < run_count; i++) {
		add_extents(search, search->extents, (Extent){ at, runs[i].start, .part = part });
		at = runs[i].start + runs[i].size;
		add_extents(search, search->extents,
			    (Extent){ runs[i].start, at, share(resident - rest, in_runs),
				      .part = part });
	}
	add_extents(search, search->extents,
		    (Extent){ at, end, share(rest, end - at), .part = part });
}

static void add_regions(const struct search *search)
{
	const GArray *list = search->sources->regions;
	const struct region *regions = (const struct region *)list->data;

	for (size_t first = 0, next = 1; first < list->len; first = next++) {
		while (next < list->len && regions[next].kind == REGION_RUN)
			next++;
		add_region(search, &regions[first], next - first - 1);
	}
}

/* Returns the index of the first extent that ends above @address. */
static size_t find_extent(const GArray *extents, uint64_t address)
{
	size_t low = 0;

	for (size_t high = extents->len; low < high;) {
		size_t middle = (low + high) / 2;

		if (g_array_index(extents, Extent, middle).end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static double overlap(const Extent *extent, uint64_t start, uint64_t end)
{
	start = MAX(start, extent->start);
	end = MIN(end, extent->end);
	return start < end ? (double)(end - start) : 0;
}

/* A sample stands for other blocks, which are taken to be as resident as it is. */
static void add_block(const struct search *search, uint64_t start, const HeapBlock *block)
{
	uint64_t end = start + block->size;
	bool may_be_chunk = start % REGION_UNIT == CHUNK_HEADER_SIZE && block->size > REGION_UNIT;
	uint64_t chunk_start = may_be_chunk ? start - CHUNK_HEADER_SIZE : start;
	uint64_t chunk_end =
		may_be_chunk ? ((end + sizeof(size_t) - 1) | (REGION_UNIT - 1)) + 1 : end;
	double weight = block->weight;
	double resident = 0;

	for (size_t i = find_extent(search->extents, start); i < search->extents->len; i++) {
		Extent *extent = &g_array_index(search->extents, Extent, i);
		double size = overlap(extent, start, end);

		if (extent->start >= chunk_end)
			break;
		resident += size * extent->density;
		extent->blocks += weight * size * extent->density;
		extent->blocks_reserved += weight * size;
		if (!extent->site)
			extent->headers += weight * extent->density *
					   (overlap(extent, chunk_start, chunk_end) - size);
		else if (size > 0)
			extent->site->holds_blocks = true;
	}
	search->owners->heap_variance += weight * (weight - 1) * resident * resident;
}

/* A recorded call says more about an anonymous page than its looks do. */
static MemoryPart owner_of(const Extent *extent)
{
	const MappingSite *site = extent->site;

	if (site && site->flags & MAPPING_BY_LTTNG)
		return PART_WEFT;
	if (!site || extent->part == PART_FILES || extent->part == PART_SHARED)
		return extent->part;
	/* An allocator that wraps mmap() itself, as tcmalloc does, also passes on weft's calls. */
	if (site->flags & MAPPING_BY_ALLOCATOR && extent->part == PART_WEFT)
		return PART_WEFT;
	return site->flags & MAPPING_BY_ALLOCATOR || site->holds_blocks ? PART_ALLOCATOR
									: PART_MAPPINGS;
}

static void add_to_totals(const struct search *search, const Extent *extent, bool is_copy,
			  struct total *totals)
{
	MemoryPart part = owner_of(extent);
	struct total *total = &totals[part];
	double size = (double)(extent->end - extent->start);
	const MappingSite *site = extent->site;

	total->resident += size * extent->density;
	total->reserved += is_copy ? 0 : size;
	total->blocks += extent->blocks;
	total->blocks_reserved += extent->blocks_reserved;
	total->headers += extent->headers;
	if (!site || !mapping_site_is_counted(site) || site->holds_blocks || extent->density <= 0)
		return;

	SiteSize *of_site = set_get(SiteSize, search->owners->sites, &site);

	of_site->size.resident += round_bytes(size * extent->density);
	of_site->size.reserved = site->mapped;
	of_site->is_own |= part == PART_MAPPINGS;
}

/* Moves as much of the two sizes as @from has. An estimate from samples may be higher than that. */
static void move(struct total *from, struct total *to, double resident, double reserved)
{
	resident = MIN(resident, from->resident);
	reserved = MIN(reserved, from->reserved);
	from->resident -= resident;
	from->reserved -= reserved;
	to->resident += resident;
	to->reserved += reserved;
}

/* The kernel's list leaves out ranges that cannot be accessed, but those are reserved too. */
static uint64_t reserved_by_program(const MappingTable *mappings)
{
	uint64_t reserved = 0;

	for_each_key(const MappingSite *, site, mappings->sites) {
		if (!(site->flags & ~MAPPING_LEFT_OUT) && !site->holds_blocks)
			reserved += site->mapped;
	}
	return reserved;
}

static void add_up(const struct search *search)
{
	struct total totals[MEMORY_PARTS] = { 0 };
	struct total *allocator = &totals[PART_ALLOCATOR];

	for_each_element(const Extent *, extent, search->extents)
		add_to_totals(search, extent, false, totals);
	for_each_element(const Extent *, extent, search->copies)
		add_to_totals(search, extent, true, totals);
	for (struct total *total = allocator; total < totals + MEMORY_PARTS; total++) {
		move(total, &totals[PART_HEAP], total->blocks, total->blocks_reserved);
		move(total, allocator, total->headers, total->headers);
	}
	if (search->sources->lacks_blocks)
		move(allocator, &totals[PART_OTHER_HEAP], allocator->resident, allocator->reserved);
	totals[PART_MAPPINGS].reserved = (double)reserved_by_program(search->sources->mappings);
	for (MemoryPart part = 0; part < MEMORY_PARTS; part++)
		search->owners->parts[part] = (MemorySize){
			round_bytes(totals[part].resident),
			round_bytes(MAX(totals[part].reserved, totals[part].resident)),
		};
}

PageOwners *page_owners_find(const PageSources *sources, uint64_t time)
{
	g_autoptr(GArray) extents = g_array_new(false, false, sizeof(Extent));
	g_autoptr(GArray) copies = g_array_new(false, false, sizeof(Extent));
	PageOwners *owners = g_rc_box_new0(PageOwners);
	struct search search = { sources, owners, extents, copies };

	owners->time = time;
	owners->sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	add_regions(&search);
	if (sources->blocks) {
		const HeapBlock *block;

		for_each_in_table(void *, address, sources->blocks, &address, (void **)&block)
			add_block(&search, GPOINTER_TO_SIZE(address), block);
	}
	add_up(&search);
	return owners;
}

static void clear(void *owners)
{
	g_hash_table_unref(((PageOwners *)owners)->sites);
}

void page_owners_assign(PageOwners **place, PageOwners *owners)
{
	PageOwners *before = *place;

	*place = owners ? g_rc_box_acquire(owners) : NULL;
	if (before)
		g_rc_box_release_full(before, clear);
}

uint64_t page_owners_size(const PageOwners *owners)
{
	uint64_t size = 0;

	for (MemoryPart part = 0; part < PART_WEFT; part++)
		size += owners->parts[part].resident;
	return size;
}
