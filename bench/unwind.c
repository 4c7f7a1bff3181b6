/*
 * Times a walk of a 15-frame stack by weft's unwinder and by libgcc's: the same stack again and
 * again, and 2,000 distinct ones in turn, which no branch predictor can learn.
 *
 * A figure is the best of several rounds, less the cost of building the stacks. Walks are fenced
 * off from each other, because in a real program the processor cannot overlap them.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unwind.h>

#include "runtime/unwind/unwind.h"

#define NOINLINE __attribute__((noinline))

enum {
	DEPTH = 15,
	STACKS = 2000,
	ROUNDS = 15,
	CAPACITY = 64,
};

typedef void link_function(const uint16_t *path, size_t left);

static uint16_t paths[STACKS][DEPTH];
static uintptr_t frames[CAPACITY];
static size_t depth;
static size_t (*walker)(uintptr_t return_address);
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

static NOINLINE size_t walk_nothing(uintptr_t return_address)
{
	frames[0] = return_address;
	return 1;
}

static NOINLINE size_t walk_weft(uintptr_t return_address)
{
	size_t count = unwind_stack(return_address, frames, CAPACITY);

	__asm__ volatile(""); /* Keeps this frame, as one of the recorder's would be. */
	return count;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *data)
{
	size_t *count = data;

	frames[(*count)++] = _Unwind_GetIP(context);
	return *count < CAPACITY ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static NOINLINE size_t walk_libgcc(uintptr_t return_address)
{
	size_t count = 0;

	(void)return_address;
	_Unwind_Backtrace(note_frame, &count);
	return count;
}

/* Stands for a wrapper such as malloc. */
static NOINLINE void leaf(void)
{
	__builtin_ia32_lfence();
	depth = walker((uintptr_t)__builtin_return_address(0));
	__builtin_ia32_lfence();
}

static inline __attribute__((always_inline)) void descend(const uint16_t *path, size_t left)
{
	link_function *next = left ? links[*path] : NULL;

	if (next)
		next(path + 1, left - 1);
	else
		leaf();
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static NOINLINE double time_ns(size_t (*walk)(uintptr_t), size_t stacks, size_t length)
{
	const size_t walks = 5 * STACKS;
	double best = 1e18;

	walker = walk;
	for (int round = 0; round < ROUNDS; round++) {
		double start = now_ns();

		for (size_t i = 0; i < walks; i++)
			descend(paths[i % stacks], length);

		double each = (now_ns() - start) / (double)walks;

		best = each < best ? each : best;
	}
	return best;
}

static NOINLINE void report(const char *name, size_t stacks)
{
	/* The frames from here to the program's entry count towards the depth. */
	time_ns(walk_weft, 1, 0);

	size_t length = DEPTH - depth;
	double bare_ns = time_ns(walk_nothing, stacks, length);
	double libgcc_ns = time_ns(walk_libgcc, stacks, length) - bare_ns;
	double weft_ns = time_ns(walk_weft, stacks, length) - bare_ns;

	printf("%-22s %6zu %9.0f %11.0f\n", name, depth, weft_ns, libgcc_ns);
}

int main(void)
{
	unsigned seed = 1;

	for (size_t i = 0; i < STACKS; i++) {
		for (size_t j = 0; j < DEPTH; j++)
			paths[i][j] = rand_r(&seed) % (sizeof(links) / sizeof(*links));
	}
	printf("%-22s %6s %9s %11s\n", "", "frames", "weft, ns", "libgcc, ns");
	report("one stack", 1);
	report("2,000 distinct stacks", STACKS);
	return 0;
}
