/*
 * The unwinder where libgcc's is no guide: unwind data that is missing or wrong, stacks with little
 * room, and more return addresses than the cache holds.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/unwind/rule_cache.h"
#include "runtime/unwind/unwind.h"
#include "tests/unit/unwind-chain.h"

#ifdef __OPTIMIZE__
#define STACK_BUDGET_BYTES 1400
#else
#define STACK_BUDGET_BYTES 2048
#endif

/* Each calls @function, with @value in the frame pointer if it says so. */
typedef void bad_frame(uintptr_t value, void (*function)(void));

bad_frame without_data, with_fp, with_fp_realigned, with_fp_in_expression, with_own_fp;
bad_frame with_empty_frame, with_vast_frame, with_unchanged_pc, with_endless_expression;
bad_frame with_deep_expression, with_division_by_zero, with_foreign_opcode, with_stray_restore;
bad_frame with_endless_signal_frames;

/* clang-format off */
#define CALL_WITH_FP(directives) \
	"push %rbp; mov %rdi, %rbp\n" directives "\ncall *%rsi; pop %rbp; ret"

ASM_FUNCTION(without_data, CALL_WITH_FP(""));
ASM_FUNCTION_WITH_CFI(with_fp, CALL_WITH_FP(".cfi_def_cfa rbp, 16; .cfi_offset rbp, -16"));
ASM_FUNCTION_WITH_CFI(with_fp_realigned,
	CALL_WITH_FP(".cfi_escape 0x10, 6, 2, 0x76, 0, 0x0f, 3, 0x76, 0x78, 0x06"));
ASM_FUNCTION_WITH_CFI(with_fp_in_expression,
	CALL_WITH_FP(".cfi_escape 0x0f, 3, 0x76, 0x08, 0x06"));
ASM_FUNCTION_WITH_CFI(with_own_fp, CALL_WITH_FP("lea -16(%rsp), %rbp; .cfi_def_cfa rbp, 16"));
ASM_FUNCTION_WITH_CFI(with_empty_frame, CALL_WITH_FP(".cfi_def_cfa_offset 0"));
ASM_FUNCTION_WITH_CFI(with_vast_frame, CALL_WITH_FP(".cfi_def_cfa_offset 0x7ffffff0"));
ASM_FUNCTION_WITH_CFI(with_unchanged_pc, CALL_WITH_FP(".cfi_same_value rip"));
ASM_FUNCTION_WITH_CFI(with_endless_expression,
	CALL_WITH_FP(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff"));
ASM_FUNCTION_WITH_CFI(with_deep_expression,
	CALL_WITH_FP(".cfi_escape 0x0f, 4, 0x30, 0x2f, 0xfc, 0xff"));
ASM_FUNCTION_WITH_CFI(with_division_by_zero,
	CALL_WITH_FP(".cfi_escape 0x0f, 3, 0x31, 0x30, 0x1b"));
ASM_FUNCTION_WITH_CFI(with_foreign_opcode, CALL_WITH_FP(".cfi_escape 0x2d"));
ASM_FUNCTION_WITH_CFI(with_stray_restore, CALL_WITH_FP(".cfi_escape 0x0b"));
ASM_FUNCTION_WITH_CFI(with_endless_signal_frames,
	".cfi_signal_frame\n" CALL_WITH_FP(".cfi_def_cfa_offset 0"));
/* clang-format on */

static struct {
	uintptr_t frames[1024];
	size_t depth;
	uintptr_t return_address;
	enum unwind_reach reach;
} seen;

static NOINLINE void look(void)
{
	seen.return_address = RETURN_ADDRESS();
	seen.depth = unwind_stack(RETURN_ADDRESS(), seen.frames, G_N_ELEMENTS(seen.frames));
	seen.reach = unwind_find_frame(8, 8);
}

static void assert_stops_in(bad_frame *frame, uintptr_t value)
{
	/* The second walk finds the rule in the cache. */
	for (int round = 0; round < 2; round++) {
		frame(value, look);
		g_assert_cmpuint(seen.depth, ==, 1);
		g_assert_cmphex(seen.frames[0], ==, seen.return_address - 1);
		g_assert_cmpint(seen.reach, ==, UNWIND_INTERRUPTED);
	}
}

static void test_stops(const void *frame)
{
	assert_stops_in((bad_frame *)frame, 0);
}

static void test_generated_code(void)
{
	/* push %rax; call *%rsi; pop %rax; ret */
	static const uint8_t code[] = { 0x50, 0xff, 0xd6, 0x58, 0xc3 };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	g_assert_true(page != MAP_FAILED);
	memcpy(page, code, sizeof(code));
	g_assert_no_errno(mprotect(page, 4096, PROT_EXEC));
	assert_stops_in(page, 0);
	munmap(page, 4096);
}

static void *clobber_frame_pointer(void *unused)
{
	static bad_frame *const frames[] = { with_fp, with_fp_realigned, with_fp_in_expression };
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	const uintptr_t values[] = { 0, 1, 4096, here - 65536, here + (1 << 24), 1UL << 63, -8 };

	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(values); j++)
			assert_stops_in(frames[i], values[j]);
		/* One that points into the stack may add false frames, but cannot fault. */
		for (uintptr_t value = here - 4096; value < here + 32768; value += 4) {
			frames[i](value, look);
			g_assert_cmphex(seen.frames[0], ==, seen.return_address - 1);
		}
	}
	return unused;
}

static void test_clobbered_frame_pointer(void)
{
	clobber_frame_pointer(NULL);
	g_thread_join(g_thread_new("clobber", clobber_frame_pointer, NULL));
}

static void test_endless_signal_frames(void)
{
	with_endless_signal_frames(0, look);
	g_assert_cmpuint(seen.depth, <, G_N_ELEMENTS(seen.frames));
	g_assert_cmpint(seen.reach, ==, UNWIND_INTERRUPTED);
}

static void test_unknown_return_address(void)
{
	uintptr_t frames[4];

	errno = EDOM;
	g_assert_cmpuint(unwind_stack(0x1234, frames, G_N_ELEMENTS(frames)), ==, 1);
	g_assert_cmphex(frames[0], ==, 0x1233);
	g_assert_cmpint(errno, ==, EDOM);
}

static size_t stack_used;

/* The stack below this frame is painted, so the walk's deepest write shows. */
static NOINLINE void measure_stack(struct chain *chain)
{
	const size_t painted = 8192;
	volatile uint8_t *sp;

	__asm__ volatile("mov %%rsp, %0" : "=r"(sp));

	volatile uint8_t *bottom = sp - painted;
	size_t untouched = 0;

	for (size_t i = 0; i < painted; i++)
		bottom[i] = 0xa5;
	seen.depth = unwind_stack(RETURN_ADDRESS(), seen.frames, G_N_ELEMENTS(seen.frames));
	seen.reach = unwind_find_frame(8, 8);
	while (bottom[untouched] == 0xa5)
		untouched++;
	stack_used = MAX(stack_used, painted - untouched);
	g_assert_cmpuint(seen.depth, >, chain->length);
}

static void test_stack_use(void)
{
	for (size_t i = 0; i < chain_exact_link_count; i++) {
		struct chain chain = { .links = { chain_exact_links[i], link_signal },
				       .length = 2,
				       .leaf = measure_stack };

		unwind_unload_begin();
		unwind_unload_end();
		chain_continue(&chain);
	}
	g_test_message("the deepest walk took %zu bytes of stack", stack_used);
	g_assert_cmpuint(stack_used, <=, STACK_BUDGET_BYTES);
}

static uint32_t made_up_rule(uintptr_t address)
{
	return (address * 0x9e3779b97f4a7c15) >> (64 - RULE_BITS) | 1;
}

static void *churn_cache(void *seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(GPOINTER_TO_UINT(seed));
	size_t hits = 0;

	for (int i = 0; i < 1000000; i++) {
		/* Eight times what fits, at addresses where there is no code. */
		uintptr_t address = 65536 + g_rand_int_range(random, 0, 8 * RULE_CACHE_ENTRIES);
		uint32_t rule;

		if (rule_cache_peek(address, &rule))
			g_assert_cmphex(rule % (1U << RULE_BITS), ==, made_up_rule(address));
		rule = rule_cache_find(address);
		if (rule) {
			g_assert_cmphex(rule, ==, made_up_rule(address));
			hits++;
		} else {
			rule_cache_add(address, made_up_rule(address));
		}
	}
	g_assert_cmpuint(hits, >, 0);
	return NULL;
}

static void test_full_cache(void)
{
	GThread *other = g_thread_new("churn", churn_cache, GUINT_TO_POINTER(g_test_rand_int()));

	churn_cache(GUINT_TO_POINTER(g_test_rand_int()));
	g_thread_join(other);

	rule_cache_add(0x8000, 7);
	g_assert_cmpuint(rule_cache_find(0x8000), ==, 7);
	assert_same_as_libgcc(CHAIN_MAX_FRAMES);
	unwind_unload_begin();
	unwind_unload_end();
	g_assert_cmpuint(rule_cache_find(0x8000), ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	chain_init();

	g_test_add_data_func("/unwind/stops/without-data", without_data, test_stops);
	g_test_add_func("/unwind/stops/generated-code", test_generated_code);
	g_test_add_func("/unwind/stops/clobbered-frame-pointer", test_clobbered_frame_pointer);
	g_test_add_data_func("/unwind/stops/frame-that-calls-itself", with_own_fp, test_stops);
	g_test_add_data_func("/unwind/stops/empty-frame", with_empty_frame, test_stops);
	g_test_add_data_func("/unwind/stops/vast-frame", with_vast_frame, test_stops);
	g_test_add_data_func("/unwind/stops/unchanged-pc", with_unchanged_pc, test_stops);
	g_test_add_data_func("/unwind/stops/endless-expression", with_endless_expression,
			     test_stops);
	g_test_add_data_func("/unwind/stops/deep-expression", with_deep_expression, test_stops);
	g_test_add_data_func("/unwind/stops/division-by-zero", with_division_by_zero, test_stops);
	g_test_add_data_func("/unwind/stops/foreign-opcode", with_foreign_opcode, test_stops);
	g_test_add_data_func("/unwind/stops/stray-restore", with_stray_restore, test_stops);
	g_test_add_func("/unwind/stops/endless-signal-frames", test_endless_signal_frames);
	g_test_add_func("/unwind/unknown-return-address", test_unknown_return_address);
	g_test_add_func("/unwind/stack-use", test_stack_use);
	g_test_add_func("/unwind/full-cache", test_full_cache);
	return g_test_run();
}
