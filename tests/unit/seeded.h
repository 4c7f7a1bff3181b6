/* Random numbers for property tests. The seed is fixed; WEFT_TEST_SEED tries another. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline GRand *seeded_new(void)
{
	const char *seed = g_getenv("WEFT_TEST_SEED");

	return g_rand_new_with_seed(seed ? g_ascii_strtoull(seed, NULL, 10) : 1);
}

static inline uint32_t seeded_below(GRand *random, uint32_t limit)
{
	return g_rand_int(random) % limit;
}

/* Returns a number whose magnitudes are all equally likely. */
static inline uint64_t seeded_number(GRand *random)
{
	uint64_t bits = (uint64_t)g_rand_int(random) << 32;

	bits |= g_rand_int(random);
	return bits >> seeded_below(random, 64);
}
