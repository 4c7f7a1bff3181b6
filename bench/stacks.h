/* Calls leaf() at the end of any of 2,000 distinct stacks, which no branch predictor can learn. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum {
	DEPTH = 15,
	STACKS = 2000,
};

static void leaf(void);

typedef void link_function(const uint16_t *path, size_t left);

static uint16_t paths[STACKS][DEPTH];
static void descend(const uint16_t *path, size_t left);

/* 512 functions with frames of many sizes. One in four needs a frame pointer. */
#define LINK(n)                                                             \
	static NOINLINE void link_##n(const uint16_t *path, size_t left)    \
	{                                                                   \
		char buffer[0##n % 4 ? 8 + 0##n % 23 * 8 : 8 + left];       \
                                                                            \
		descend(path, left);                                        \
		__asm__ volatile("" : : "r"(buffer), "i"(0##n) : "memory"); \
	}
#define NAME(n) link_##n,
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
/* clang-format off */
#define TIMES_64(X, n)								\
	TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3)	\
	TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define ALL_LINKS(X)							\
	TIMES_64(X, 0) TIMES_64(X, 1) TIMES_64(X, 2) TIMES_64(X, 3)	\
	TIMES_64(X, 4) TIMES_64(X, 5) TIMES_64(X, 6) TIMES_64(X, 7)
/* clang-format on */

ALL_LINKS(LINK)

static link_function *const links[] = { ALL_LINKS(NAME) };

static inline __attribute__((always_inline)) void descend(const uint16_t *path, size_t left)
{
	link_function *next = left ? links[*path] : NULL;

	if (next)
		next(path + 1, left - 1);
	else
		leaf();
}

static void choose_paths(void)
{
	unsigned seed = 1;

	for (size_t i = 0; i < STACKS; i++) {
		for (size_t j = 0; j < DEPTH; j++)
			paths[i][j] = rand_r(&seed) % (sizeof(links) / sizeof(*links));
	}
}
