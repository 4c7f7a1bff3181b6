/* Records survive being packed into blocks, and a block that is cut short is refused. */
#include "weft/block.h"

#include <string.h>

#include "tests/unit/seeded.h"

#define RECORDS 30

static struct record vary(GRand *random, struct record record)
{
	record.type = seeded_below(random, RECORD_LATE_HANDOFF + 1);
	record.time += seeded_number(random); /* Wraps around, and so also goes backwards. */
	record.since = seeded_below(random, 2) ? MIN(record.time, seeded_number(random)) : 0;
	if (seeded_below(random, 2))
		return record;
	record.lock.address = seeded_number(random);
	record.stack = seeded_number(random);
	record.site = seeded_below(random, 3);
	record.holder = (int32_t)seeded_number(random);
	record.status = (int16_t)(seeded_below(random, 3) - 1);
	record.lock.init_site = seeded_number(random);
	record.lock.generation = seeded_number(random);
	record.lock.flags = seeded_number(random);
	record.lock.kind = seeded_number(random);
	record.lock.module = seeded_number(random);
	return record;
}

static void test_round_trip(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 2000; round++) {
		uint8_t bytes[RECORDS * BLOCK_ENTRY_SIZE_MAX];
		struct record records[RECORDS];
		struct record record = { .time = seeded_number(random) };
		struct block_state writer = { .time = record.time };
		struct block_state reader = writer;
		uint8_t *end = bytes;
		const uint8_t *at = bytes;

		for (size_t i = 0; i < RECORDS; i++) {
			uint8_t *start = end;

			records[i] = record = vary(random, record);
			end = block_put(&writer, end, &record);
			g_assert_cmpint(end - start, <=, BLOCK_ENTRY_SIZE_MAX);
		}
		for (size_t i = 0; i < RECORDS; i++) {
			g_assert_true(block_get(&reader, &at, end, &record));
			g_assert_cmpmem(&record, sizeof record, &records[i], sizeof record);
		}
		g_assert_true(at == end);
	}
}

/* These bytes were worked out from docs/formats.md. Existing traces depend on them. */
static void test_known_bytes(void)
{
	static const uint8_t expected[] = { 0x1e, 0x00, 0x65, 0x80, 0x20, 0x07,
					    0x09, 0x02, 0xac, 0x02, 0x00 };
	struct record handoff = { .type = RECORD_HANDOFF,
				  .time = 1000,
				  .since = 900,
				  .lock.address = 0x1000,
				  .stack = 7,
				  .site = 9 };
	struct block_state state = { .time = 1000 };
	uint8_t bytes[2 * BLOCK_ENTRY_SIZE_MAX];
	uint8_t *end = block_put(&state, bytes, &handoff);

	handoff.time = 1300;
	handoff.since = 0;
	end = block_put(&state, end, &handoff);
	g_assert_cmpmem(bytes, (end - bytes), expected, sizeof expected);
}

static void test_cut_short(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 2000; round++) {
		uint8_t bytes[BLOCK_ENTRY_SIZE_MAX];
		struct record record = vary(random, (struct record){ 0 });
		uint8_t *end = block_put(&(struct block_state){ 0 }, bytes, &record);

		while (--end > bytes) {
			const uint8_t *at = bytes;

			g_assert_false(block_get(&(struct block_state){ 0 }, &at, end, &record));
			g_assert_true(at <= end);
		}
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/block/round-trip", test_round_trip);
	g_test_add_func("/block/known-bytes", test_known_bytes);
	g_test_add_func("/block/cut-short", test_cut_short);
	return g_test_run();
}
