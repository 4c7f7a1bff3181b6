/*
 * A walk goes through random mixtures of frames with and without unwind data, and finds exactly
 * those frames. And whatever the frame pointer and the stack hold, it never faults.
 */
#include <ucontext.h>

#include "tests/unit/unwind-hops.h"
#include "unwind/unwind.h"

#define ROUNDS 2000
#define GARBAGE_ROUNDS 20000
#define GARBAGE_WORDS 64
#define PAGE_BYTES ((size_t)64 << 10)

static struct {
	uintptr_t frames[CHAIN_MAX_FRAMES];
	size_t depth;
	bool is_cut;
	uintptr_t return_address;
} seen;

static NOINLINE void take_walk(void *const *route G_GNUC_UNUSED)
{
	seen.return_address = RETURN_ADDRESS();
	seen.depth =
		unwind_stack_checked(RETURN_ADDRESS(), seen.frames, CHAIN_MAX_FRAMES, &seen.is_cut);
}

static void *walk_random_routes(void *unused)
{
	g_autoptr(GRand) random = seeded_new();
	uintptr_t frame_of[HOP_KINDS];
	unsigned kinds[ROUTE_HOPS_MAX] = { 0 };

	for (unsigned kind = 0; kind < HOP_KINDS; kind++) {
		hops_run(&kind, 1, take_walk, NULL);
		frame_of[kind] = seen.return_address - 1;
	}
	hops_run(kinds, 0, take_walk, NULL);

	size_t outer_depth = seen.depth;

	for (int round = 0; round < chain_rounds(ROUNDS); round++) {
		size_t count = 1 + seeded_below(random, round % 4 ? 8 : ROUTE_HOPS_MAX);

		hops_choose(random, kinds, count);
		hops_run(kinds, count, take_walk, NULL);
		g_assert_false(seen.is_cut);
		g_assert_cmpuint(seen.depth, ==, count + outer_depth);
		for (size_t i = 0; i < count; i++)
			g_assert_cmphex(seen.frames[i], ==, frame_of[kinds[count - 1 - i]]);
	}
	return unused;
}

static void test_same_frames(void)
{
	walk_random_routes(NULL);
	g_thread_join(g_thread_new("routes", walk_random_routes, NULL));
}

/* Calls @function with @value in the frame pointer. It has no unwind data. */
void with_frame_pointer(uintptr_t value, hop *function);
#ifdef __x86_64__
ASM_FUNCTION(with_frame_pointer, "push %rbp; mov %rdi, %rbp; call *%rsi; pop %rbp; ret");
#else
ASM_FUNCTION(with_frame_pointer,
	     "hint 34; stp x29, x30, [sp, -16]!; mov x29, x0; blr x1; ldp x29, x30, [sp], 16; ret");
#endif

/* There are three pages: a stack, one that cannot be read, and one that is not mapped. */
static char *pages;

static uintptr_t draw_garbage(GRand *random, const uintptr_t *words, bool may_be_code)
{
	uintptr_t near = seeded_below(random, 64) - (uintptr_t)32;

	switch (seeded_below(random, may_be_code ? 8 : 6)) {
	case 0:
		return seeded_number(random);
	case 1:
		return (uintptr_t)pages + PAGE_BYTES * (1 + seeded_below(random, 2)) + near;
	case 2:
		return (uintptr_t)&seen + near;
	case 6:
		return (uintptr_t)hops[seeded_below(random, HOP_KINDS)] + near;
	case 7:
		return seen.frames[seeded_below(random, 4)] + 1;
	default:
		return (uintptr_t)&words[seeded_below(random, GARBAGE_WORDS)];
	}
}

static void walk_garbage(void)
{
	g_autoptr(GRand) random = seeded_new();
	uintptr_t words[GARBAGE_WORDS];
	unsigned deeper = 0;

	for (int round = 0; round < chain_rounds(GARBAGE_ROUNDS); round++) {
		bool has_code = round % 2;

		for (size_t i = 0; i < GARBAGE_WORDS; i++)
			words[i] = draw_garbage(random, words, has_code);
		with_frame_pointer(
			has_code ? draw_garbage(random, words, true)
				 : (uintptr_t)&words[seeded_below(random, GARBAGE_WORDS - 1)],
			take_walk);
		g_assert_cmphex(seen.frames[0], ==, seen.return_address - 1);
		deeper += seen.depth > 1;
		/* Data that has no return address in it never passes for a frame. */
		if (!has_code) {
			g_assert_cmpuint(seen.depth, ==, 1);
			g_assert_true(seen.is_cut);
		}
	}
	/* Otherwise the garbage never got past the first check. */
	g_assert_cmpuint(deeper, >, 0);
}

static void test_garbage(void)
{
	ucontext_t home, coroutine;

	pages = mmap(NULL, 3 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	g_assert_no_errno(mprotect(pages, PAGE_BYTES, PROT_READ | PROT_WRITE));
	g_assert_no_errno(munmap(pages + 2 * PAGE_BYTES, PAGE_BYTES));
	walk_garbage();

	g_assert_no_errno(getcontext(&coroutine));
	coroutine.uc_stack = (stack_t){ .ss_sp = pages, .ss_size = PAGE_BYTES };
	coroutine.uc_link = &home;
	makecontext(&coroutine, walk_garbage, 0);
	g_assert_no_errno(swapcontext(&home, &coroutine));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	hops_init();
	g_test_add_func("/frame-pointer/same-frames", test_same_frames);
	g_test_add_func("/frame-pointer/garbage", test_garbage);
	return g_test_run();
}
