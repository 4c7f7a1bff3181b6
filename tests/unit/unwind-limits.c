/*
 * The unwinder where libgcc's is no guide: unwind data that is missing or wrong, stacks with little
 * room, and more return addresses than the cache holds.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/unit/unwind-chain.h"
#include "unwind/rule-cache.h"
#include "unwind/stack-bounds.h"
#include "unwind/unwind.h"

#ifdef __OPTIMIZE__
#define STACK_BUDGET_BYTES (MACHINE_HAS_LINK_REGISTER ? 2048 : 1400)
#else
#define STACK_BUDGET_BYTES (MACHINE_HAS_LINK_REGISTER ? 3072 : 2048)
#endif

/* Each calls @function, with @value in the frame pointer if it says so. */
typedef void bad_frame(uintptr_t value, void (*function)(void));

bad_frame without_data, with_fp, with_fp_realigned, with_fp_in_expression, with_own_fp;
bad_frame with_empty_frame, with_vast_frame, with_unchanged_pc, with_endless_expression;
bad_frame with_deep_expression, with_division_by_zero, with_foreign_opcode, with_stray_restore;
bad_frame with_endless_signal_frames, with_fp_far_below;

/* clang-format off */
#ifdef __x86_64__

#define CALL_WITH_FP(directives) \
	"push %rbp; mov %rdi, %rbp\n" directives "\ncall *%rsi; pop %rbp; ret"
#define FP "rbp"
#define FP_NUMBER "6"
#define RETURN_COLUMN "rip"
#define FP_BELOW_SP "lea -16(%rsp), %rbp"
#define READ_SP "mov %%rsp, %0"

/* push %rbp; mov %rdi, %rbp; call *%rsi; nop; pop %rbp; ret */
static const uint8_t generated_code[] = { 0x55, 0x48, 0x89, 0xfd, 0xff, 0xd6, 0x90, 0x5d, 0xc3 };

#else

#define CALL_WITH_FP(directives) \
	"hint 34; stp x29, x30, [sp, -16]!; mov x29, x0\n" directives \
	"\nblr x1; ldp x29, x30, [sp], 16; ret"
#define FP "x29"
#define FP_NUMBER "29"
#define RETURN_COLUMN "x30"
#define FP_BELOW_SP "sub x29, sp, 16"
#define READ_SP "mov %0, sp"

/* stp x29, x30, [sp, -16]!; mov x29, x0; blr x1; ldp x29, x30, [sp], 16; ret */
static const uint32_t generated_code[] = { 0xa9bf7bfd, 0xaa0003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0 };

#endif

#define BREG_FP "0x70 + " FP_NUMBER
#define CALL_WITH_CFI(directives) CALL_WITH_FP(".cfi_offset " RETURN_COLUMN ", -8\n" directives)

ASM_FUNCTION(without_data, CALL_WITH_FP(""));
ASM_FUNCTION_WITH_CFI(with_fp, CALL_WITH_CFI(".cfi_def_cfa " FP ", 16; .cfi_offset " FP ", -16"));
ASM_FUNCTION_WITH_CFI(with_fp_far_below,
	CALL_WITH_CFI(".cfi_def_cfa " FP ", 4096; .cfi_offset " RETURN_COLUMN ", -4088"));
ASM_FUNCTION_WITH_CFI(with_fp_realigned, CALL_WITH_CFI(
	".cfi_escape 0x10, " FP_NUMBER ", 2, " BREG_FP ", 0, 0x0f, 3, " BREG_FP ", 0x78, 0x06"));
ASM_FUNCTION_WITH_CFI(with_fp_in_expression,
	CALL_WITH_CFI(".cfi_escape 0x0f, 3, " BREG_FP ", 0x08, 0x06"));
ASM_FUNCTION_WITH_CFI(with_own_fp, CALL_WITH_CFI(FP_BELOW_SP "; .cfi_def_cfa " FP ", 16"));
ASM_FUNCTION_WITH_CFI(with_empty_frame, CALL_WITH_CFI(".cfi_def_cfa_offset 0"));
ASM_FUNCTION_WITH_CFI(with_vast_frame, CALL_WITH_CFI(".cfi_def_cfa_offset 0x7ffffff0"));
ASM_FUNCTION_WITH_CFI(with_unchanged_pc, CALL_WITH_CFI(".cfi_same_value " RETURN_COLUMN));
ASM_FUNCTION_WITH_CFI(with_endless_expression,
	CALL_WITH_CFI(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff"));
ASM_FUNCTION_WITH_CFI(with_deep_expression,
	CALL_WITH_CFI(".cfi_escape 0x0f, 4, 0x30, 0x2f, 0xfc, 0xff"));
ASM_FUNCTION_WITH_CFI(with_division_by_zero,
	CALL_WITH_CFI(".cfi_escape 0x0f, 3, 0x31, 0x30, 0x1b"));
ASM_FUNCTION_WITH_CFI(with_foreign_opcode,
	CALL_WITH_CFI(".cfi_escape 0x1d, 0, 0, 0, 0, 0, 0, 0, 0"));
ASM_FUNCTION_WITH_CFI(with_stray_restore, CALL_WITH_CFI(".cfi_escape 0x0b"));
ASM_FUNCTION_WITH_CFI(with_endless_signal_frames,
	".cfi_signal_frame\n" CALL_WITH_CFI(".cfi_def_cfa_offset 0"));
/* clang-format on */

static struct {
	uintptr_t frames[1024];
	size_t depth;
	bool is_cut;
	uintptr_t return_address;
	enum unwind_reach reach;
} seen;

static NOINLINE void take_walk(void)
{
	seen.return_address = RETURN_ADDRESS();
	seen.depth = unwind_stack_checked(RETURN_ADDRESS(), seen.frames, G_N_ELEMENTS(seen.frames),
					  &seen.is_cut);
	seen.reach = unwind_find_frame(8, 8);
}

static void assert_stops_in(bad_frame *frame, uintptr_t value)
{
	/* The second walk finds the rule in the cache. */
	for (int round = 0; round < 2; round++) {
		frame(value, take_walk);
		g_assert_cmpuint(seen.depth, ==, 1);
		g_assert_true(seen.is_cut);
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
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	g_assert_true(page != MAP_FAILED);
	memcpy(page, generated_code, sizeof(generated_code));
	__builtin___clear_cache(page, (char *)page + sizeof(generated_code));
	g_assert_no_errno(mprotect(page, 4096, PROT_EXEC));
	assert_stops_in(page, 0);
	munmap(page, 4096);
}

static void *clobber_frame_pointer(void *unused)
{
	static bad_frame *const frames[] = { with_fp, with_fp_far_below, with_fp_realigned,
					     with_fp_in_expression };
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	const uintptr_t values[] = { 0, 1, 4096, here - 65536, here + (1 << 24), 1UL << 63, -8 };

	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(values); j++)
			assert_stops_in(frames[i], values[j]);
		/* One that points into the stack may add false frames, but cannot fault. */
		for (uintptr_t value = here - 4096; value < here + 32768; value += 4) {
			frames[i](value, take_walk);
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

#define FOREIGN_BYTES ((size_t)256 << 10)

/* The lower half of this memory is a stack. The upper half cannot be read. */
static char *foreign;

static void point_beyond_the_stack(void)
{
	static bad_frame *const frames[] = { with_fp, with_fp_far_below, with_fp_realigned,
					     with_fp_in_expression };

	take_walk();
	g_assert_false(seen.is_cut);
	g_assert_cmpuint(seen.depth, >, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
		uintptr_t top = (uintptr_t)foreign + FOREIGN_BYTES;

		assert_stops_in(frames[i], top + FOREIGN_BYTES / 2);
		/* A word may also lie half in the last page that can be read. */
		for (uintptr_t value = top - 64; value < top + 64; value += 4)
			frames[i](value, take_walk);
	}
}

static void on_alternate_stack(int number)
{
	(void)number;
	point_beyond_the_stack();
}

static void *use_foreign_stacks(void *unused)
{
	struct sigaction action = { .sa_handler = on_alternate_stack, .sa_flags = SA_ONSTACK };
	ucontext_t home, coroutine;

	take_walk();
	g_assert_false(seen.is_cut);

	/*
	 * A new mapping lies just below the thread's own stack, where it could pass for that. The
	 * kernel leaves a gap below the main thread's. qemu does not, so that gap is filled first.
	 */
	do
		foreign = mmap(NULL, 2 * FOREIGN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			       0);
	while ((uintptr_t)__libc_stack_end - (uintptr_t)foreign <=
	       MAIN_STACK_BYTES + FOREIGN_BYTES);
	g_assert_no_errno(mprotect(foreign, FOREIGN_BYTES, PROT_READ | PROT_WRITE));

	stack_t stack = { .ss_sp = foreign, .ss_size = FOREIGN_BYTES };

	g_assert_no_errno(getcontext(&coroutine));
	coroutine.uc_stack = stack;
	coroutine.uc_link = &home;
	makecontext(&coroutine, point_beyond_the_stack, 0);
	g_assert_no_errno(swapcontext(&home, &coroutine));

	g_assert_no_errno(sigaltstack(&stack, NULL));
	g_assert_no_errno(sigaction(SIGURG, &action, NULL));
	g_assert_no_errno(raise(SIGURG));
	stack.ss_flags = SS_DISABLE;
	g_assert_no_errno(sigaltstack(&stack, NULL));
	munmap(foreign, 2 * FOREIGN_BYTES);
	return unused;
}

static void test_foreign_stacks(void)
{
	use_foreign_stacks(NULL);
	g_thread_join(g_thread_new("foreign", use_foreign_stacks, NULL));
}

static void test_endless_signal_frames(void)
{
	with_endless_signal_frames(0, take_walk);
	g_assert_cmpuint(seen.depth, <, G_N_ELEMENTS(seen.frames));
	g_assert_cmpint(seen.reach, ==, UNWIND_INTERRUPTED);
}

#ifdef __aarch64__

/* The kernel's trampoline as it was until Linux 5.8: its unwind data leads to the frame record. */
/* clang-format off */
void old_trampoline(void);
__asm__(".pushsection .text; .cfi_startproc; .cfi_signal_frame\n"
	".cfi_def_cfa x29, 0; .cfi_offset x29, 0; .cfi_offset x30, 8; nop\n"
	".globl old_trampoline; old_trampoline: mov x8, 139; svc 0; .cfi_endproc; .popsection");
/* clang-format on */

static void walk_from_handler(int number)
{
	(void)number;
	take_walk();
	KEEP_FRAME();
}

static void test_trampoline_with_data(void)
{
	const unsigned long has_restorer = 0x04000000;
	uintptr_t frames[2][G_N_ELEMENTS(seen.frames)];
	size_t depths[2];

	for (volatile int is_old = 0; is_old < 2; is_old++) {
		unsigned long action[] = { (uintptr_t)walk_from_handler, is_old * has_restorer,
					   (uintptr_t)old_trampoline, 0 };

		g_assert_no_errno(syscall(SYS_rt_sigaction, SIGURG, action, NULL, 8));
		raise(SIGURG);
		memcpy(frames[is_old], seen.frames, sizeof(seen.frames));
		depths[is_old] = seen.depth;
	}
	g_assert_cmphex(frames[0][1], !=, frames[1][1]);
	g_assert_cmphex(frames[1][1], ==, (uintptr_t)old_trampoline - 1);
	g_assert_cmpuint(depths[0], >, 4);
	g_assert_cmpmem(&frames[0][2], (depths[0] - 2) * MACHINE_WORD, &frames[1][2],
			(depths[1] - 2) * MACHINE_WORD);
}

#endif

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

	__asm__ volatile(READ_SP : "=r"(sp));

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

	for (int i = 0, rounds = chain_rounds(1000000); i < rounds; i++) {
		/* There are eight times more addresses than fit, and no code at any. */
		uintptr_t address = (uintptr_t)g_rand_int_range(random, 2 * RULE_CACHE_ENTRIES,
								10 * RULE_CACHE_ENTRIES)
				    << MACHINE_CODE_ALIGNMENT_BITS;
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
	g_test_add_func("/unwind/stops/beyond-a-foreign-stack", test_foreign_stacks);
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
#ifdef __aarch64__
	g_test_add_func("/unwind/trampoline-with-data", test_trampoline_with_data);
#endif
	g_test_add_func("/unwind/unknown-return-address", test_unknown_return_address);
	g_test_add_func("/unwind/stack-use", test_stack_use);
	g_test_add_func("/unwind/full-cache", test_full_cache);
	return g_test_run();
}
