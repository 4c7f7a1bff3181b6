/*
 * Bitmaps that track which entries of a fixed table are in use. The lowest free entry is claimed
 * first, so that few pages of the table are ever touched.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <urcu/uatomic.h>

#define BITMAP_WORDS(bits) (((bits) + 63) / 64)

/* Returns the claimed index, or -1 if all are taken. @bits is a multiple of 64. Lock-free. */
static inline int bitmap_claim(uint64_t *words, size_t bits)
{
	for (size_t i = 0; i < bits / 64; i++) {
		uint64_t seen = uatomic_read(&words[i]);

		while (~seen) {
			int bit = __builtin_ctzll(~seen);
			uint64_t found = uatomic_cmpxchg(&words[i], seen, seen | 1ULL << bit);

			if (found == seen)
				return (int)(i * 64) + bit;
			seen = found;
		}
	}
	return -1;
}

static inline void bitmap_release(uint64_t *words, size_t index)
{
	/* All use of the entry must come first. Pairs with the cmpxchg in bitmap_claim(). */
	cmm_smp_mb__before_uatomic_and();
	uatomic_and(&words[index / 64], ~(1ULL << index % 64));
}

static inline bool bitmap_test(const uint64_t *words, size_t index)
{
	return words[index / 64] >> index % 64 & 1;
}

/* This is not atomic, so it is only for a bitmap that one thread has to itself. */
static inline void bitmap_set(uint64_t *words, size_t index)
{
	words[index / 64] |= 1ULL << index % 64;
}

/* Returns the first taken entry at or after @from, or -1. */
static inline int bitmap_next(const uint64_t *words, size_t bits, size_t from)
{
	for (; from < bits; from = (from | 63) + 1) {
		uint64_t rest = CMM_LOAD_SHARED(words[from / 64]) >> from % 64;

		if (rest)
			return (int)from + __builtin_ctzll(rest);
	}
	return -1;
}

#define bitmap_for_each(index, words, bits) \
	for (int index = -1; (index = bitmap_next(words, bits, index + 1)) >= 0;)
