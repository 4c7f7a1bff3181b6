/*
 * Times a walk of a 15-frame stack by weft's unwinder and by libgcc's: the same stack again and
 * again, and 2,000 distinct ones in turn, which no branch predictor can learn. weft also gets to
 * recognize a stack that comes back, as it does when it records.
 *
 * A figure is the best of several rounds, less the cost of building the stacks. Walks are fenced
 * off from each other, because in a real program the processor cannot overlap them.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unwind.h>

#include "bench/stacks.h"
#include "unwind/unwind.h"

enum {
	ROUNDS = 15,
	CAPACITY = 64,
};

static uintptr_t frames[CAPACITY];
static size_t depth;
static size_t (*walker)(uintptr_t return_address);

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

static uint32_t name_by_depth(const uintptr_t *stack, size_t count, bool is_cut)
{
	(void)stack;
	(void)is_cut;
	return count;
}

static NOINLINE size_t recognize_weft(uintptr_t return_address)
{
	size_t count = unwind_intern_stack(return_address, frames, CAPACITY, name_by_depth, 1);

	__asm__ volatile("");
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

/* Keeps a walk from overlapping with the code around it. */
#ifdef __x86_64__
#define FENCE() __builtin_ia32_lfence()
#else
#define FENCE() __asm__ volatile("dsb ishld; isb" ::: "memory")
#endif

/* Stands for a wrapper such as malloc. */
static NOINLINE void leaf(void)
{
	FENCE();
	depth = walker((uintptr_t)__builtin_return_address(0));
	FENCE();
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
	double recognize_ns = time_ns(recognize_weft, stacks, length) - bare_ns;

	printf("%-22s %6zu %9.0f %14.0f %11.0f\n", name, depth, weft_ns, recognize_ns, libgcc_ns);
}

int main(void)
{
	choose_paths();
	printf("%-22s %6s %9s %14s %11s\n", "", "frames", "walk, ns", "recognize, ns",
	       "libgcc, ns");
	report("one stack", 1);
	report("2,000 distinct stacks", STACKS);
	return 0;
}
