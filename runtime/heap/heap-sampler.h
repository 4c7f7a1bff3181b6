/*
 * Samples allocations in proportion to their size. Each thread counts down a distance in bytes,
 * drawn from an exponential distribution. So a block of S bytes is sampled with probability 1 -
 * exp(-(S + 1) / mean), whatever came before it. The extra byte gives empty blocks a chance too.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <urcu/compiler.h>

#include "weft/hash.h"

/* A sampler that is all zeroes skips nothing. */
struct heap_sampler {
	uint64_t distance;
	uint64_t random; /* 0 until it is seeded. */
};

/* Returns false if the allocation is sampled. The caller must then draw a new distance. */
static inline bool heap_sampler_skips(struct heap_sampler *sampler, size_t size)
{
	uint64_t left;

	/* This subtracts @size + 1, and carries only if the distance is greater than @size. */
	if (caa_unlikely(!__builtin_add_overflow(sampler->distance, ~size, &left)))
		return false;
	sampler->distance = left;
	return true;
}

/* Returns -ln(@number / 2^63) to nine digits, for 1 to 2^63 - 1. The program may not have libm. */
static inline double heap_sampler_log(uint64_t number)
{
	int halvings = __builtin_clzll(number);
	double mantissa = (double)(int64_t)(number << (halvings - 1)) / 0x1p62;
	double ratio = (mantissa - 1) / (mantissa + 1);
	double series = 0;

	for (int power = 17; power > 0; power -= 2)
		series = series * ratio * ratio + 1.0 / power;
	return halvings * 0.6931471805599453 - 2 * ratio * series;
}

static inline void heap_sampler_draw(struct heap_sampler *sampler, uint64_t mean)
{
	uint64_t bits = sampler->random += HASH_MULTIPLIER;

	/* The generator is SplitMix64. */
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	sampler->distance =
		(uint64_t)(heap_sampler_log((bits ^ bits >> 31) >> 1 | 1) * (double)mean);
}
