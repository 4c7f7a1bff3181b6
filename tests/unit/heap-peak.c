/* The peak of a sampled heap, for heaps of several shapes whose true peak is known. */
#include "analysis/subjects/heap/heap.h"
#include "analysis/subjects/subjects.h"
#include "runtime/heap/heap-sampler.h"
#include "tests/unit/seeded.h"

#define ROUNDS 300
#define INTERVAL (16 << 10)
#define SMALL (1 << 10)
#define BLOCKS_MAX 8192

/* A program with the real sampler, whose samples go straight to the analysis. */
struct program {
	Heap *heap;
	struct heap_sampler sampler;
	uint64_t time;
	uint64_t live;
	uint64_t peak;
	uint64_t exact_left; /* As in the auto mode, this many more blocks are recorded exactly. */
	struct {
		uint32_t size;
		bool recorded;
	} blocks[BLOCKS_MAX];
};

static void release(struct program *program, unsigned slot)
{
	program->time += 100;
	program->live -= program->blocks[slot].size;
	if (program->blocks[slot].recorded)
		heap_add(
			program->heap,
			&(HeapOp){ .time = program->time, .address = slot + 1, .type = HEAP_FREE });
	program->blocks[slot].size = 0;
	program->blocks[slot].recorded = false;
}

static void allocate(struct program *program, unsigned slot, uint32_t size)
{
	bool exact = program->exact_left > 0;

	release(program, slot);
	program->exact_left -= exact;
	program->live += program->blocks[slot].size = size;
	program->peak = MAX(program->peak, program->live);
	if (!exact && heap_sampler_skips(&program->sampler, size))
		return;
	if (!exact)
		heap_sampler_draw(&program->sampler, INTERVAL);
	program->blocks[slot].recorded = true;
	heap_add(program->heap, &(HeapOp){ .time = program->time += 100,
					   .address = slot + 1,
					   .size = size,
					   .stack = slot % 3,
					   .flags = exact ? 0 : HEAP_SAMPLED });
}

static void churn(struct program *program, unsigned blocks, unsigned times, uint32_t size)
{
	for (unsigned i = 0; i < blocks * times; i++)
		allocate(program, i % blocks, size);
}

static void pile_up(struct program *program, unsigned from, unsigned count, uint32_t size)
{
	for (unsigned i = 0; i < count; i++)
		allocate(program, from + i, size);
	for (unsigned i = 0; i < count; i++)
		release(program, from + i);
}

static void small_plateau(struct program *program)
{
	churn(program, 32, 500, SMALL);
}

static void small_plateau_after_exact_phase(struct program *program)
{
	program->exact_left = 1000;
	small_plateau(program);
}

static void large_plateau(struct program *program)
{
	churn(program, 1000, 20, SMALL);
}

static void short_spike(struct program *program)
{
	churn(program, 32, 200, SMALL);
	pile_up(program, 32, 1000, SMALL);
	churn(program, 32, 200, SMALL);
}

static void spike_in_the_noise(struct program *program)
{
	churn(program, 32, 200, SMALL);
	pile_up(program, 32, 64, SMALL);
	churn(program, 32, 200, SMALL);
}

static void slow_growth(struct program *program)
{
	for (unsigned i = 0; i < 10000; i++)
		allocate(program, i % 20 ? i % 20 : 20 + i / 20, SMALL);
}

static void built_and_kept(struct program *program)
{
	churn(program, 160, 1, SMALL);
	program->time += 10000000;
}

static void sawtooth(struct program *program)
{
	for (int tooth = 0; tooth < 50; tooth++)
		pile_up(program, 0, 320, SMALL);
}

static void medium_blocks(struct program *program)
{
	churn(program, 20, 50, INTERVAL);
}

static void large_blocks(struct program *program)
{
	churn(program, 32, 100, SMALL);
	pile_up(program, 32, 5, 100 * INTERVAL);
	churn(program, 32, 100, SMALL);
}

struct shape {
	const char *name;
	void (*run)(struct program *program);
	double least; /* The average estimate is at least this part of the truth. */
};

/* Returns the true peak. */
static uint64_t record(Profile *profile, const struct shape *shape, GRand *random)
{
	g_autofree struct program *program = g_new0(struct program, 1);
	Image *image = image_new(profile, "", 1, 0);

	image_begin(image, 1);
	program->time = g_rand_int(random) % 1000000;
	program->heap = heap_of(image);
	program->heap->interval = INTERVAL;
	program->sampler.random = (uint64_t)g_rand_int(random) << 32 | 1;
	heap_sampler_draw(&program->sampler, INTERVAL);
	shape->run(program);
	heap_close(program->heap, program->time);
	heap_rows_add(program->heap);
	image_free(image);
	return program->peak;
}

static void check_parts(const HeapProfile *heap)
{
	uint64_t peak = heap->totals[HEAP_PEAK_BYTES].value;
	uint64_t shares = 0;

	for (unsigned i = 0; i < heap->rows->len; i++)
		shares += ((const HeapRow *)heap->rows->pdata[i])->figures[HEAP_PEAK_BYTES].value;
	g_assert_cmpuint(shares, ==, peak);
	for (unsigned i = 0; i < heap->curve->len; i++)
		g_assert_cmpuint(g_array_index(heap->curve, uint64_t, i), <=,
				 peak + heap->rows->len);
}

static void test_shape(const void *data)
{
	const struct shape *shape = data;
	g_autoptr(GRand) random = seeded_new();
	unsigned in_range = 0, in_margin = 0;
	double sum = 0, squares = 0;

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(Profile) profile = profile_new(all_subjects);
		uint64_t truth = record(profile, shape, random);
		const HeapProfile *heap = heap_profile(profile);
		Estimate peak = heap->totals[HEAP_PEAK_BYTES];
		double ratio = (double)peak.value / (double)truth;

		check_parts(heap);
		sum += ratio;
		squares += ratio * ratio;
		in_range += heap->peak_low <= truth && truth <= heap->peak_high;
		in_margin +=
			fabs((double)peak.value - (double)truth) <= (double)estimate_error(peak);
	}

	double mean = sum / ROUNDS;
	double deviation = sqrt(MAX(squares / ROUNDS - mean * mean, 0));

	g_test_message("%s: %.3f of the truth, deviation %.3f, %u in range", shape->name, mean,
		       deviation, in_range);
	g_assert_cmpfloat(mean, <=, 1.01 + 3 * deviation / sqrt(ROUNDS));
	g_assert_cmpfloat(mean, >=, shape->least);
	g_assert_cmpuint(in_range, >=, ROUNDS * 93 / 100);
	g_assert_cmpuint(in_margin, >=, in_range);
}

/* Among many equal processes, the highest estimate is 1.7 times the truth. It must not be used. */
static void test_workers(void)
{
	static const struct shape shape = { .run = built_and_kept };
	g_autoptr(GRand) random = seeded_new();
	unsigned in_range = 0;
	double sum = 0;

	for (int round = 0; round < ROUNDS / 3; round++) {
		g_autoptr(Profile) profile = profile_new(all_subjects);
		uint64_t truth = 0;

		for (int worker = 0; worker < 30; worker++)
			truth = record(profile, &shape, random);
		sum += (double)heap_profile(profile)->totals[HEAP_PEAK_BYTES].value / (double)truth;
		in_range += heap_profile(profile)->peak_low <= truth &&
			    truth <= heap_profile(profile)->peak_high;
	}
	g_test_message("%.3f of the truth, %u in range", 3 * sum / ROUNDS, in_range);
	g_assert_cmpfloat(3 * sum / ROUNDS, <, 1.25);
	g_assert_cmpuint(in_range, >=, ROUNDS / 3 * 90 / 100);
}

int main(int argc, char **argv)
{
	static const struct shape shapes[] = {
		{ "small-plateau", small_plateau, 0.8 },
		{ "small-plateau-after-exact-phase", small_plateau_after_exact_phase, 0.99 },
		{ "large-plateau", large_plateau, 0.95 },
		{ "short-spike", short_spike, 0.9 },
		{ "spike-in-the-noise", spike_in_the_noise, 0.25 },
		{ "slow-growth", slow_growth, 0.9 },
		{ "built-and-kept", built_and_kept, 0.9 },
		{ "sawtooth", sawtooth, 0.85 },
		{ "medium-blocks", medium_blocks, 0.9 },
		{ "large-blocks", large_blocks, 0.99 },
	};

	g_test_init(&argc, &argv, NULL);
	g_test_set_nonfatal_assertions();
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		g_autofree char *path = g_strconcat("/heap-peak/", shapes[i].name, NULL);

		g_test_add_data_func(path, &shapes[i], test_shape);
	}
	g_test_add_func("/heap-peak/many-workers", test_workers);
	return g_test_run();
}
