/* Tests the codecs, the table of mappings and the split of pages against simple models. */
#include "analysis/subjects/heap/heap.h"
#include "analysis/subjects/memory/page-owners.h"
#include "tests/unit/seeded.h"

#define PAGES 256
#define STACKS 8
#define ROUNDS 2000

#define BYTES(pages) ((uint64_t)(pages)*REGION_UNIT)

static void test_calls_survive_packing(void)
{
	g_autoptr(GRand) random = seeded_new();
	uint64_t written = 0;
	uint64_t read = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct mapping_entry call = {
			MEMORY_MAPPING,        g_rand_int(random),    g_rand_int(random),
			seeded_number(random), seeded_number(random), seeded_number(random),
			seeded_number(random), seeded_number(random), seeded_number(random),
		};
		struct mapping_entry copy;
		uint8_t bytes[MAPPING_ENTRY_SIZE_MAX];
		const uint8_t *end = mapping_block_put(&written, bytes, &call);
		const uint8_t *at = bytes;

		g_assert_false(mapping_block_get(&read, &at, end - 1, &copy));
		at = bytes;
		g_assert_true(mapping_block_get(&read, &at, end, &copy) && at == end);
		g_assert_true(copy.flags == call.flags && copy.stack == call.stack);
		g_assert_cmpmem(&copy.time, 6 * sizeof copy.time, &call.time, 6 * sizeof call.time);
	}
}

static void test_regions_survive_packing(void)
{
	g_autoptr(GRand) random = seeded_new();
	uint64_t written = 0;
	uint64_t read = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct region region = { seeded_below(random, REGION_KINDS),
					 BYTES(seeded_number(random)),
					 .size = BYTES(seeded_number(random)) };
		struct region copy = { 0 };
		uint8_t bytes[REGION_SIZE_MAX];
		const uint8_t *at = bytes;

		if (region.kind != REGION_RUN) {
			region.resident = BYTES(seeded_number(random));
			region.anonymous = BYTES(seeded_number(random));
		}

		const uint8_t *end = page_block_put(&written, bytes, &region);

		g_assert_true(page_block_get(&read, &at, end, &copy) && at == end);
		g_assert_cmpint(copy.kind, ==, region.kind);
		g_assert_cmpmem(&copy.start, 4 * sizeof copy.start, &region.start,
				4 * sizeof region.start);
	}
}

/* Makes a random call in the table, and in @model, which has each page's stack or 0. */
static void make_call(GRand *random, MappingTable *table, uint32_t *model, uint64_t time)
{
	uint32_t first = seeded_below(random, PAGES);
	uint32_t count = seeded_below(random, MIN(PAGES - first, 40) + 1);
	uint32_t stack = g_rand_boolean(random) ? 1 + seeded_below(random, STACKS - 1) : 0;
	struct mapping_entry call = { .stack = stack, .time = time, .began = time };

	*(stack ? &call.address : &call.old_address) = BYTES(first);
	*(stack ? &call.size : &call.old_size) = BYTES(count);
	mapping_table_apply(table, &call);
	for (uint32_t page = first; page < first + count; page++)
		model[page] = stack;
}

static void test_table_agrees_with_pages(void)
{
	g_autoptr(GRand) random = seeded_new();
	uint32_t model[PAGES] = { 0 };
	uint64_t at_peak[STACKS] = { 0 };
	uint64_t peak = 0;
	MappingTable table;

	mapping_table_init(&table);
	for (int round = 1; round <= ROUNDS; round++) {
		uint64_t sizes[STACKS] = { 0 };

		make_call(random, &table, model, round);
		for (uint32_t page = 0; page < PAGES; page++) {
			const Mapping *next = mapping_table_next(&table, BYTES(page));

			g_assert_cmpuint(next && next->start <= BYTES(page) ? next->site->stack : 0,
					 ==, model[page]);
			sizes[model[page]] += BYTES(1);
		}
		if (BYTES(PAGES) - sizes[0] > peak) {
			peak = BYTES(PAGES) - sizes[0];
			memcpy(at_peak, sizes, sizeof sizes);
		}
		g_assert_cmpuint(table.peak, ==, peak);
		for_each_key(const MappingSite *, site, table.sites)
			g_assert_cmpuint(mapping_table_peak_part(&table, site), ==,
					 at_peak[site->stack]);
	}
	mapping_table_deinit(&table);
}

static void test_unmap_spares_a_later_mapping(void)
{
	MappingTable table;

	mapping_table_init(&table);
	mapping_table_apply(&table, &(struct mapping_entry){ .time = 1, .size = BYTES(8) });
	/* Another thread gets half of the range while the munmap() has yet to return. */
	mapping_table_apply(&table, &(struct mapping_entry){ .time = 3, .size = BYTES(4) });
	mapping_table_apply(&table,
			    &(struct mapping_entry){ .began = 2, .time = 4, .old_size = BYTES(8) });
	g_assert_cmpuint(table.mapped, ==, BYTES(4));
	mapping_table_deinit(&table);
}

/* Returns a region of all the pages, with runs for those that it marks as resident. */
static GArray *make_region(GRand *random, bool *is_resident)
{
	GArray *regions = g_array_new(false, false, sizeof(struct region));
	struct region whole = { REGION_ANONYMOUS, .size = BYTES(PAGES) };

	for (uint32_t page = 0; page < PAGES; page++) {
		struct region run = { REGION_RUN, BYTES(page), .size = BYTES(1) };

		is_resident[page] = g_rand_boolean(random);
		whole.resident += BYTES(is_resident[page]);
		g_array_append_vals(regions, &run, is_resident[page]);
	}
	return g_array_prepend_val(regions, whole);
}

/* In one merged region, each page is mapped by the program, or is a block, or is unknown. */
static void check_split(GRand *random)
{
	bool is_resident[PAGES];
	uint32_t model[PAGES] = { 0 };
	uint64_t expected[MEMORY_PARTS] = { 0 };
	g_autoptr(GArray) regions = make_region(random, is_resident);
	g_autoptr(GHashTable) blocks = g_hash_table_new(NULL, NULL);
	HeapBlock block = { .size = BYTES(1), .weight = 1 };
	MappingTable table;

	mapping_table_init(&table);
	for (int time = 1; time <= 20; time++)
		make_call(random, &table, model, time);
	for (uint32_t page = 0; page < PAGES; page++) {
		MemoryPart part = model[page]              ? PART_MAPPINGS
				  : g_rand_boolean(random) ? PART_HEAP
							   : PART_UNEXPLAINED;

		if (part == PART_HEAP)
			g_hash_table_insert(blocks, GSIZE_TO_POINTER(BYTES(page)), &block);
		expected[part] += BYTES(is_resident[page]);
	}

	PageOwners *owners =
		page_owners_find(&(PageSources){ regions, &table, .blocks = blocks }, 0);

	for (MemoryPart part = 0; part < MEMORY_PARTS; part++)
		g_assert_cmpuint(owners->parts[part].resident, ==, expected[part]);
	g_assert_cmpuint(owners->parts[PART_HEAP].reserved, ==, BYTES(g_hash_table_size(blocks)));
	page_owners_assign(&owners, NULL);
	mapping_table_deinit(&table);
}

static void test_each_page_has_one_owner(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < ROUNDS / 10; round++)
		check_split(random);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/memory/calls-survive-packing", test_calls_survive_packing);
	g_test_add_func("/memory/regions-survive-packing", test_regions_survive_packing);
	g_test_add_func("/memory/table-agrees-with-pages", test_table_agrees_with_pages);
	g_test_add_func("/memory/unmap-spares-a-later-mapping", test_unmap_spares_a_later_mapping);
	g_test_add_func("/memory/each-page-has-one-owner", test_each_page_has_one_owner);
	return g_test_run();
}
