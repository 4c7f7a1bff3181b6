/*
 * unwind_find_frame, as the recursion guard uses it: one function marks its frame, and later code
 * asks whether that frame called it, was interrupted by it, or was left by a jump.
 */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "tests/unit/unwind-chain.h"
#include "tests/unit/unwind-step.h"
#include "unwind/machine.h"
#include "unwind/unwind.h"

#define STACK_BYTES (1 << 20)
#define MARK_FRAME() (mark = (struct mark){ (uintptr_t)__builtin_dwarf_cfa(), RETURN_ADDRESS() })

/* Runs the links, and returns what the innermost frame is told about the marked one. */
#define REACH(...) reach_through((chain_link *[]){ __VA_ARGS__, NULL })

static struct mark {
	uintptr_t cfa;
	uintptr_t return_address;
} mark;
static enum unwind_reach reach;
static sigjmp_buf back;

chain_link link_without_data;

#ifdef __x86_64__
ASM_FUNCTION(link_without_data, "push %rax; call chain_continue; pop %rax; ret");
#else
ASM_FUNCTION(link_without_data,
	     "hint 34; str x30, [sp, -16]!; bl chain_continue; ldr x30, [sp], 16; ret");
#endif

static void link_marked(struct chain *chain)
{
	MARK_FRAME();
	chain_continue(chain);
	KEEP_FRAME();
}

static void link_marked_and_realigned(struct chain *chain)
{
	char aligned[64] __attribute__((aligned(64)));
	char *block = alloca(chain->length);

	MARK_FRAME();
	chain_continue(chain);
	__asm__ volatile("" : : "r"(aligned), "r"(block) : "memory");
}

/* The links up to link_jump are run and abandoned, and the chain goes on from here. */
static void link_landing(struct chain *chain)
{
	sigsetjmp(back, true);
	chain_continue(chain);
	KEEP_FRAME();
}

static void link_jump(struct chain *chain)
{
	(void)chain;
	siglongjmp(back, 1);
}

static NOINLINE void descend(struct chain *chain, unsigned levels)
{
	if (levels)
		descend(chain, levels - 1);
	else
		chain_continue(chain);
	KEEP_FRAME();
}

static void link_deep(struct chain *chain)
{
	descend(chain, 100);
}

static void link_too_deep(struct chain *chain)
{
	descend(chain, 10000);
}

static void ask(struct chain *chain)
{
	(void)chain;
	reach = unwind_find_frame(mark.cfa, mark.return_address);
}

static enum unwind_reach reach_through(chain_link *const *links)
{
	struct chain chain = { .leaf = ask };

	while (*links)
		chain.links[chain.length++] = *links++;
	chain_continue(&chain);
	return reach;
}

static void test_called(void)
{
	g_assert_cmpint(REACH(link_marked), ==, UNWIND_CALLED);
	g_assert_cmpint(REACH(link_marked_and_realigned), ==, UNWIND_CALLED);
	g_assert_cmpint(REACH(link_marked, link_deep, link_realigned), ==, UNWIND_CALLED);
	g_assert_cmpint(REACH(link_signal, link_marked), ==, UNWIND_CALLED);
	g_assert_cmpint(REACH(link_coroutine, link_marked), ==, UNWIND_CALLED);
	g_assert_cmpint(REACH(link_without_data, link_marked), ==, UNWIND_CALLED);
	for (size_t i = 0; i < chain_exact_link_count; i++)
		g_assert_cmpint(REACH(link_marked, chain_exact_links[i]), ==, UNWIND_CALLED);
}

static void test_interrupted(void)
{
	g_assert_cmpint(REACH(link_marked, link_signal), ==, UNWIND_INTERRUPTED);
	g_assert_cmpint(REACH(link_marked, link_signal, link_deep, link_signal), ==,
			UNWIND_INTERRUPTED);
}

static volatile sig_atomic_t steps_in_leaf;
static volatile sig_atomic_t is_in_leaf;

static void ask_in_leaf(void)
{
	if (!is_in_leaf)
		return;
	g_assert_cmpint(unwind_find_frame(mark.cfa, mark.return_address), ==, UNWIND_INTERRUPTED);
	steps_in_leaf++;
}

/* With a link register it needs no stack, as a hook's fast path may not. */
static NOINLINE void marked_leaf(void)
{
	MARK_FRAME();
	KEEP_FRAME();
	is_in_leaf = true;
	is_in_leaf = false;
}

static void test_interrupted_leaf(void)
{
	step_begin(ask_in_leaf);
	marked_leaf();
	step_end();
	if (!steps_in_leaf)
		g_test_skip("this machine ignores the trap flag");
}

static void test_cannot_tell(void)
{
	g_assert_cmpint(REACH(link_marked, link_without_data), ==, UNWIND_INTERRUPTED);
	g_assert_cmpint(REACH(link_marked, link_coroutine), ==, UNWIND_INTERRUPTED);
	g_assert_cmpint(REACH(link_marked, link_too_deep), ==, UNWIND_INTERRUPTED);
}

static void test_gone(void)
{
	/* The marked frame was below the one that asks, then above it. */
	g_assert_cmpint(REACH(link_landing, link_deep, link_marked, link_signal, link_jump), ==,
			UNWIND_GONE);
	g_assert_cmpint(REACH(link_landing, link_realigned, link_marked, link_jump, link_deep), ==,
			UNWIND_GONE);
	g_assert_cmpint(REACH(link_landing, link_realigned, link_marked, link_jump, link_signal),
			==, UNWIND_GONE);
	/* A walk that passes the frame's address decides, even if the walk could not have reached
	 * the end. */
	g_assert_cmpint(REACH(link_without_data, link_landing, link_realigned, link_marked,
			      link_jump, link_deep),
			==, UNWIND_GONE);
}

static void *use_alternate_stack(void *stack)
{
	chain_link *signal = link_signal_on_alternate_stack;

	chain_set_alternate_stack(stack, STACK_BYTES);
	g_assert_cmpint(REACH(link_marked, signal), ==, UNWIND_INTERRUPTED);
	g_assert_cmpint(REACH(signal, link_marked), ==, UNWIND_CALLED);
	g_assert_cmpint(REACH(signal, link_marked, signal), ==, UNWIND_INTERRUPTED);
	g_assert_cmpint(REACH(link_landing, signal, link_marked, link_jump), ==, UNWIND_GONE);
	g_assert_cmpint(REACH(link_landing, link_deep, link_marked, link_jump, signal), ==,
			UNWIND_GONE);
	chain_set_alternate_stack(NULL, 0);
	return NULL;
}

static void test_alternate_stack(const void *is_above)
{
	g_autofree char *lower = g_malloc(2 * STACK_BYTES);
	char *upper = lower + STACK_BYTES;
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, is_above ? lower : upper, STACK_BYTES);
	g_assert_cmpint(
		pthread_create(&thread, &attributes, use_alternate_stack, is_above ? upper : lower),
		==, 0);
	pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

static void test_alternate_stack_within(void)
{
	char stack[STACK_BYTES];

	use_alternate_stack(stack);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	chain_init();

	g_test_add_func("/unwind/find-frame/called", test_called);
	g_test_add_func("/unwind/find-frame/interrupted", test_interrupted);
	g_test_add_func("/unwind/find-frame/interrupted-leaf", test_interrupted_leaf);
	g_test_add_func("/unwind/find-frame/cannot-tell", test_cannot_tell);
	g_test_add_func("/unwind/find-frame/gone", test_gone);
	g_test_add_data_func("/unwind/find-frame/alternate-stack-above", "", test_alternate_stack);
	g_test_add_data_func("/unwind/find-frame/alternate-stack-below", NULL,
			     test_alternate_stack);
	g_test_add_func("/unwind/find-frame/alternate-stack-within", test_alternate_stack_within);
	return g_test_run();
}
