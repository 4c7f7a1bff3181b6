/* Properties of the heap's codec, sampler, set, curve and totals. */
#include "analysis/subjects/heap/heap.h"

#include "analysis/subjects/subjects.h"
#include "runtime/heap/heap.h"
#include "tests/unit/seeded.h"
#include "weft/heap-block.h"

#define ENTRIES 30

struct runtime weft_runtime;
uint8_t weft_heap_set_counts[HEAP_SET_BUCKETS];

static struct heap_entry vary(GRand *random, struct heap_entry *last)
{
	struct heap_entry entry = { .type = seeded_below(random, HEAP_LOCK + 1) };

	if (entry.type == HEAP_LOCK) {
		entry.stack = seeded_number(random);
		entry.time = seeded_number(random); /* These three words are the lock's too. */
		entry.address = seeded_number(random);
		entry.size = seeded_number(random);
		return entry;
	}
	entry.flags = seeded_below(random, 4) << 2;
	entry.time = last->time += seeded_number(random);

	uint64_t step = seeded_number(random);

	step -= seeded_number(random);
	last->address += (seeded_below(random, 2) ? 8 : 1) * step;
	entry.address = last->address;
	if (entry.type == HEAP_ALLOCATION) {
		entry.stack = seeded_below(random, 2) ? last->stack
						      : (last->stack = seeded_number(random));
		entry.size =
			seeded_below(random, 2) ? last->size : (last->size = seeded_number(random));
	}
	return entry;
}

static void test_round_trip(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 2000; round++) {
		uint8_t bytes[ENTRIES * HEAP_BLOCK_ENTRY_SIZE_MAX];
		struct heap_entry entries[ENTRIES];
		struct heap_entry entry = { .time = seeded_number(random) };
		struct heap_block_state writer = { .time = entry.time };
		struct heap_block_state reader = writer;
		const uint8_t *at = bytes;
		uint8_t *end = bytes;

		for (size_t i = 0; i < ENTRIES; i++) {
			const uint8_t *start = end;

			entries[i] = vary(random, &entry);
			end = entries[i].type == HEAP_LOCK
				      ? heap_block_put_lock(end, &entries[i].lock, entries[i].stack)
				      : heap_block_put(&writer, end, &entries[i]);
			g_assert_cmpint(end - start, <=, HEAP_BLOCK_ENTRY_SIZE_MAX);
		}
		for (size_t i = 0; i < ENTRIES; i++) {
			struct heap_block_state copy = reader;
			const uint8_t *start = at;

			g_assert_true(heap_block_get(&reader, &at, end, &entry));
			g_assert_cmpuint(entry.type, ==, entries[i].type);
			g_assert_cmpuint(entry.flags, ==, entries[i].flags);
			g_assert_cmpuint(entry.stack, ==, entries[i].stack);
			g_assert_cmpmem(&entry.lock, sizeof entry.lock, &entries[i].lock,
					sizeof entry.lock);
			g_assert_false(heap_block_get(&copy, &start, at - 1, &entry));
		}
		g_assert_true(at == end);
	}
}

static void test_logarithm(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 100000; round++) {
		uint64_t number = seeded_number(random) >> 1 | 1;

		g_assert_cmpfloat_with_epsilon(heap_sampler_log(number),
					       -log((double)number / 0x1p63), 1e-8);
	}
}

static Heap *new_heap(Profile *profile)
{
	Image *image = image_new(profile, "", 1, 0);

	image_begin(image, 1);
	return heap_of(image);
}

/* Frees the heap and returns its totals, which last as long as the profile. */
static const Estimate *close_heap(Heap *heap)
{
	Profile *profile = heap->image->profile;

	heap_close(heap, 1);
	heap_rows_add(heap);
	image_free(heap->image);
	return heap_profile(profile)->totals;
}

/* The estimates from the real sampler have no bias, and their margins hold as often as claimed. */
static void test_estimates(void)
{
	enum {
		ROUNDS = 400,
		BLOCKS = 5000,
		INTERVAL = 20000
	};
	g_autoptr(GRand) random = seeded_new();
	struct heap_sampler sampler = { .random = seeded_number(random) };
	double truth[2] = { 0 };
	double estimated[2] = { 0 };
	unsigned covered[2] = { 0 };

	heap_sampler_draw(&sampler, INTERVAL);
	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(Profile) profile = profile_new(all_subjects);
		Heap *heap = new_heap(profile);
		double known[2] = { BLOCKS, 0 };

		heap->interval = INTERVAL;
		for (uint64_t i = 1; i <= BLOCKS; i++) {
			size_t size = 50 + seeded_below(random, 1U << seeded_below(random, 17));

			known[HEAP_BYTES] += (double)size;
			if (heap_sampler_skips(&sampler, size))
				continue;
			heap_sampler_draw(&sampler, INTERVAL);
			heap_add(heap, &(HeapOp){ .time = i,
						  .address = i,
						  .size = size,
						  .flags = HEAP_SAMPLED });
		}

		const Estimate *totals = close_heap(heap);

		for (int i = HEAP_COUNT; i <= HEAP_BYTES; i++) {
			truth[i] += known[i];
			estimated[i] += (double)totals[i].value;
			covered[i] += fabs((double)totals[i].value - known[i]) <=
				      (double)estimate_error(totals[i]);
		}
	}
	g_assert_cmpfloat_with_epsilon(estimated[HEAP_COUNT] / truth[HEAP_COUNT], 1, 0.03);
	g_assert_cmpfloat_with_epsilon(estimated[HEAP_BYTES] / truth[HEAP_BYTES], 1, 0.005);
	for (int i = HEAP_COUNT; i <= HEAP_BYTES; i++)
		g_assert_cmpfloat_with_epsilon((double)covered[i] / ROUNDS, 0.94, 0.05);
}

/* Steps that arrive a thread at a time give what a count in their true order does. */
static void test_totals(void)
{
	enum {
		ADDRESSES = 40,
		THREADS = 3,
		BATCH = 100
	};
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 200; round++) {
		g_autoptr(Profile) profile = profile_new(all_subjects);
		Heap *heap = new_heap(profile);
		uint64_t sizes[ADDRESSES] = { 0 };
		uint64_t time = 1, live = 0, peak = 0, bytes = 0;

		for (int batch = 0; batch < 10; batch++) {
			HeapOp steps[BATCH];

			for (HeapOp *step = steps; step < steps + BATCH; step++) {
				uint64_t *size = &sizes[seeded_below(random, ADDRESSES)];

				*step = (HeapOp){ .time = ++time,
						  .address = (uintptr_t)size,
						  .tid = (int32_t)seeded_below(random, THREADS),
						  .stack = seeded_below(random, 5),
						  .type = *size ? HEAP_FREE : HEAP_ALLOCATION };
				live -= *size;
				step->size = *size = *size ? 0 : 1 + seeded_below(random, 1000);
				live += *size;
				bytes += *size;
				peak = MAX(peak, live);
			}
			for (int i = 0; i < THREADS * BATCH; i++) {
				if (steps[i % BATCH].tid == i / BATCH)
					heap_add(heap, &steps[i % BATCH]);
			}
			heap_release(heap, time - seeded_below(random, BATCH));
		}

		const Estimate *totals = close_heap(heap);

		g_assert_cmpuint(totals[HEAP_BYTES].value, ==, bytes);
		g_assert_cmpuint(totals[HEAP_PEAK_BYTES].value, ==, peak);
		g_assert_cmpuint(totals[HEAP_LIVE_BYTES].value, ==, live);
		g_assert_cmpuint(heap_profile(profile)->unknown_frees, ==, 0);
	}
}

static void test_curve(void)
{
	enum {
		CHANGES = 300
	};
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 100; round++) {
		uint64_t times[CHANGES + 1] = { 0 };
		uint64_t levels[CHANGES + 1] = { 0 };
		Curve curve;

		curve_init(&curve, 0);
		for (size_t i = 1; i <= CHANGES; i++) {
			times[i] =
				times[i - 1] + seeded_below(random, 1U << seeded_below(random, 28));
			levels[i] = seeded_below(random, 1000);
			curve_set(&curve, times[i], levels[i]);
		}
		for (size_t step = 0; step < curve.count; step++) {
			uint64_t highest = 0;

			for (size_t i = 0; i <= CHANGES; i++) {
				if (times[i] >> curve.step_bits <= step &&
				    (i == CHANGES || times[i + 1] >> curve.step_bits >= step))
					highest = MAX(highest, levels[i]);
			}
			g_assert_cmpuint(curve.highest[step], ==, highest);
		}
	}
}

static void test_set(void)
{
	enum {
		BLOCKS = 200000
	};
	g_autoptr(GRand) random = seeded_new();
	g_autofree struct arena *arena = g_malloc0(sizeof *arena + 4096);
	g_autofree bool *present = g_new0(bool, BLOCKS);

	weft_runtime.arena = (struct arena *)(((uintptr_t)arena + 4095) / 4096 * 4096);
	for (int round = 0; round < 5 * BLOCKS; round++) {
		uint32_t i = seeded_below(random, BLOCKS);
		/* The blocks are dense, in regions that differ only in their high bits. */
		const void *block = (const void *)(((uintptr_t)(1 + i % 100) << 40) + i / 100 * 8);

		g_assert_true(heap_set_has(block) == present[i]);
		g_assert_true(present[i] ? heap_set_remove(block) : heap_set_add(block));
		present[i] = !present[i];
	}
}

static void test_spread(void)
{
	for (uintptr_t stride = 16; stride <= 4096; stride += 16) {
		g_autofree uint8_t *counts = g_new0(uint8_t, HEAP_SET_BUCKETS);

		for (uintptr_t i = 0; i < HEAP_AUTO_EXACT; i++)
			g_assert_cmpuint(
				++counts[heap_set_bucket((void *)(0x55d0c3a012a0 + i * stride))],
				<=, HEAP_SET_WAYS);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/heap/blocks-round-trip", test_round_trip);
	g_test_add_func("/heap/logarithm", test_logarithm);
	g_test_add_func("/heap/estimates-are-unbiased", test_estimates);
	g_test_add_func("/heap/totals-follow-the-true-order", test_totals);
	g_test_add_func("/heap/curve-keeps-each-steps-highest", test_curve);
	g_test_add_func("/heap/set-is-exact", test_set);
	g_test_add_func("/heap/set-holds-the-exact-phase-of-any-size", test_spread);
	return g_test_run();
}
