#include "tests/unit/unwind-chain.h"

#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unwind.h>

#include "runtime/unwind/unwind.h"

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#ifdef __clang__
#define UNOPTIMIZED __attribute__((optnone, noinline))
#else
#define UNOPTIMIZED __attribute__((optimize("O0"), noinline))
#endif

#define COROUTINE_STACK_BYTES (2 << 20)

/* Carries the chain into handlers and coroutines, which take no pointer. */
static __thread struct chain *volatile handed_over;

void chain_continue(struct chain *chain)
{
	if (chain->position < chain->length)
		chain->links[chain->position++](chain);
	else
		chain->leaf(chain);
}

static size_t varying_size(const struct chain *chain)
{
	return 1 + (chain->noise >> chain->position) % 700;
}

static void link_small(struct chain *chain)
{
	chain_continue(chain);
	KEEP_FRAME();
}

static void link_buffer(struct chain *chain)
{
	char buffer[3000];

	chain_continue(chain);
	ESCAPE(buffer);
}

static UNOPTIMIZED void link_unoptimized(struct chain *chain)
{
	chain_continue(chain);
}

static void link_alloca(struct chain *chain)
{
	char *block = alloca(varying_size(chain));

	chain_continue(chain);
	ESCAPE(block);
}

static void link_array(struct chain *chain)
{
	char array[varying_size(chain)];

	chain_continue(chain);
	ESCAPE(array);
}

static void link_aligned(struct chain *chain)
{
	char aligned[64] __attribute__((aligned(128)));

	chain_continue(chain);
	ESCAPE(aligned);
}

/* Alignment and alloca together make gcc describe the frame with expressions. */
void link_realigned(struct chain *chain)
{
	char aligned[64] __attribute__((aligned(64)));
	char *block = alloca(varying_size(chain));

	chain_continue(chain);
	ESCAPE(aligned);
	ESCAPE(block);
}

static NOINLINE __attribute__((noreturn)) void continue_and_jump(struct chain *chain, jmp_buf back)
{
	chain_continue(chain);
	_longjmp(back, 1);
}

/* The call is its last instruction, so the return address lies outside the function. */
static NOINLINE __attribute__((noreturn)) void end_with_call(struct chain *chain, jmp_buf back)
{
	continue_and_jump(chain, back);
}

static void link_noreturn(struct chain *chain)
{
	jmp_buf back;

	if (!_setjmp(back))
		end_with_call(chain, back);
}

static int compare_once(const void *left, const void *right, void *chain)
{
	(void)left;
	(void)right;
	chain_continue(chain);
	return 0;
}

static void link_through_libc(struct chain *chain)
{
	int pair[2] = { 0 };

	qsort_r(pair, 2, sizeof(*pair), compare_once, chain);
}

static void continue_handed_over(void)
{
	chain_continue(handed_over);
	KEEP_FRAME();
}

static void on_signal(int number)
{
	(void)number;
	continue_handed_over();
}

void link_signal(struct chain *chain)
{
	handed_over = chain;
	raise(SIGUSR1);
}

void link_signal_on_alternate_stack(struct chain *chain)
{
	handed_over = chain;
	raise(SIGUSR2);
}

void link_coroutine(struct chain *chain)
{
	ucontext_t coroutine, caller;
	stack_t alternate;

	/* The kernel would take the alternate stack for free, and overwrite its frames. */
	sigaltstack(NULL, &alternate);
	if (alternate.ss_flags & SS_ONSTACK) {
		chain_continue(chain);
		return;
	}

	void *stack = g_malloc(COROUTINE_STACK_BYTES);

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = COROUTINE_STACK_BYTES };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, continue_handed_over, 0);
	handed_over = chain;
	swapcontext(&caller, &coroutine);
	g_free(stack);
}

/* What follows is in assembly, because no compiler can be made to emit it. */
chain_link link_cfa_in_rbx, link_cfa_in_r12, link_fp_as_scratch, link_fp_in_register;
chain_link link_fp_saved_late, link_remembered, link_computed, link_realigned_by_hand;

/* clang-format off */
ASM_FUNCTION_WITH_CFI(link_huge,
	"sub $600008, %rsp; .cfi_adjust_cfa_offset 600008\n"
	"call chain_continue\n"
	"add $600008, %rsp; .cfi_adjust_cfa_offset -600008\n"
	"ret");

/* The shape of the dynamic loader's lazy resolver. */
#define CFA_IN(reg)						\
	ASM_PUSH(reg)						\
	"mov %rsp, %" #reg "; .cfi_def_cfa_register " #reg "\n"	\
	"and $-64, %rsp; sub $128, %rsp\n"			\
	"call chain_continue\n"					\
	"mov %" #reg ", %rsp; .cfi_def_cfa_register rsp\n"	\
	ASM_POP(reg)						\
	"ret"

ASM_FUNCTION_WITH_CFI(link_cfa_in_rbx, CFA_IN(rbx));
ASM_FUNCTION_WITH_CFI(link_cfa_in_r12, CFA_IN(r12));

ASM_FUNCTION_WITH_CFI(link_fp_as_scratch,
	ASM_PUSH(r12) ASM_PUSH(rbp) ASM_PUSH(rbx)
	"mov $1, %ebp; mov $2, %ebx; mov $3, %r12d\n"
	"call chain_continue\n"
	ASM_POP(rbx) ASM_POP(rbp) ASM_POP(r12)
	"ret");

ASM_FUNCTION_WITH_CFI(link_fp_in_register,
	ASM_PUSH(r13)
	"mov %rbp, %r13; .cfi_register rbp, r13\n"
	"xor %ebp, %ebp\n"
	"call chain_continue\n"
	"mov %r13, %rbp; .cfi_same_value rbp\n"
	ASM_POP(r13)
	"ret");

ASM_FUNCTION_WITH_CFI(link_fp_saved_late,
	"sub $4096, %rsp; .cfi_adjust_cfa_offset 4096\n"
	ASM_PUSH(rbp)
	"xor %ebp, %ebp\n"
	"call chain_continue\n"
	ASM_POP(rbp)
	"add $4096, %rsp; .cfi_adjust_cfa_offset -4096\n"
	"ret");

/* The call comes after nested states that were restored, and inside one that is not yet. */
ASM_FUNCTION_WITH_CFI(link_remembered,
	ASM_PUSH(rbp)
	"xor %ebp, %ebp; jmp 1f\n"
	".cfi_remember_state; .cfi_def_cfa_offset 800; ud2\n"
	".cfi_remember_state; .cfi_def_cfa rbx, 8; .cfi_undefined rip; .skip 300, 0xcc\n"
	".cfi_restore_state; .cfi_restore rbp; .skip 70000, 0xcc\n"
	".cfi_restore_state\n"
	"1: .cfi_remember_state\n"
	"sub $32, %rsp; .cfi_def_cfa_offset 48\n"
	"call chain_continue\n"
	"add $32, %rsp; .cfi_restore_state\n"
	"pop %rbp; .cfi_def_cfa_offset 8; .cfi_restore rbp\n"
	"ret");

/* The CFA is rsp + 16, computed the long way round. */
ASM_FUNCTION_WITH_CFI(link_computed,
	"push %rax\n"
	".cfi_escape 0x0f, 42\n"			/* def_cfa_expression */
	".cfi_escape 0x92, 7, 0\n"			/* rsp */
	".cfi_escape 0x09, 0xfa, 0x19, 0x34, 0x1e\n"	/* abs(-6) * 4 = 24 */
	".cfi_escape 0x11, 0x7e, 0x1b, 0x1f\n"		/* -(24 / -2) = 12 */
	".cfi_escape 0x35, 0x16, 0x14, 0x1d\n"		/* 5, 12 % 5 = 2 */
	".cfi_escape 0x24, 0x31, 0x25\n"		/* 5 << 2 >> 1 = 10 */
	".cfi_escape 0x31, 0x32, 0x17, 0x13, 0x1c\n"	/* 10 1 2 rot drop: 2 - 10 = -8 */
	".cfi_escape 0x20, 0x12, 0x37, 0x29\n"		/* ~-8 = 7, 7 == 7 */
	".cfi_escape 0x28, 1, 0, 0x30\n"		/* a branch over a stray 0 */
	".cfi_escape 0x0a, 3, 0, 0x27, 0x38, 0x21\n"	/* 7 ^ 3 | 8 = 12 */
	".cfi_escape 0x23, 4, 0x96, 0x22\n"		/* rsp + (12 + 4) */
	".cfi_escape 0x16, 16, 3, 0x38, 0x1c, 0x06\n"	/* val_expression: rip = *(CFA - 8) */
	"call chain_continue\n"
	"pop %rax; .cfi_def_cfa rsp, 8; .cfi_offset rip, -8\n"
	"ret");

/* What gcc makes of link_realigned, so that a build with clang meets it too. */
ASM_FUNCTION_WITH_CFI(link_realigned_by_hand,
	"lea 8(%rsp), %r10; .cfi_def_cfa r10, 0\n"
	"and $-64, %rsp; push -8(%r10); push %rbp\n"
	"mov %rsp, %rbp; .cfi_escape 0x10, 6, 2, 0x76, 0\n"
	"push %r10; .cfi_escape 0x0f, 3, 0x76, 0x78, 0x06\n"
	"sub $40, %rsp\n"
	"call chain_continue\n"
	"mov -8(%rbp), %r10; .cfi_def_cfa r10, 0\n"
	"leave; .cfi_restore rbp\n"
	"lea -8(%r10), %rsp; .cfi_def_cfa rsp, 8\n"
	"ret");
/* clang-format on */

chain_link *const chain_exact_links[] = {
	link_small,         link_buffer,     link_unoptimized,   link_alloca,
	link_array,         link_aligned,    link_noreturn,      link_through_libc,
	link_cfa_in_rbx,    link_cfa_in_r12, link_fp_as_scratch, link_fp_in_register,
	link_fp_saved_late, link_remembered, link_computed,      link_realigned_by_hand,
};
const size_t chain_exact_link_count = G_N_ELEMENTS(chain_exact_links);

void chain_init(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_NODEFER };

	g_assert_no_errno(sigaction(SIGUSR1, &action, NULL));
	action.sa_flags |= SA_ONSTACK;
	g_assert_no_errno(sigaction(SIGUSR2, &action, NULL));
	/* libgcc sets itself up on first use, which a signal handler must not interrupt. */
	assert_same_as_libgcc(CHAIN_MAX_FRAMES);
}

void chain_set_alternate_stack(void *stack, size_t size)
{
	stack_t alternate = { .ss_sp = stack, .ss_size = size, .ss_flags = stack ? 0 : SS_DISABLE };

	g_assert_no_errno(sigaltstack(&alternate, NULL));
}

struct reference {
	uintptr_t first;
	size_t depth;
	uintptr_t frames[CHAIN_MAX_FRAMES];
};

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *data)
{
	struct reference *reference = data;
	int is_exact;
	uintptr_t pc = _Unwind_GetIPInfo(context, &is_exact);

	if (pc && (reference->depth || pc == reference->first))
		reference->frames[reference->depth++] = pc - !is_exact;
	return reference->depth < CHAIN_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static uint32_t hash_frames(const uintptr_t *frames, size_t depth)
{
	uint64_t hash = depth;

	for (size_t i = 0; i < depth; i++)
		hash = (hash + frames[i]) * 0x9e3779b97f4a7c15;
	return hash >> 32;
}

NOINLINE size_t assert_same_as_libgcc(size_t capacity)
{
	struct reference reference = { .first = RETURN_ADDRESS() };
	uintptr_t frames[CHAIN_MAX_FRAMES + 1] = { 0 };
	size_t depth = unwind_stack(RETURN_ADDRESS(), frames, capacity);

	_Unwind_Backtrace(note_frame, &reference);
	for (size_t i = 0; i < depth; i++)
		g_assert_cmphex(frames[i], ==, reference.frames[i]);
	g_assert_cmpuint(depth, ==, MIN(reference.depth, capacity));
	g_assert_cmphex(frames[capacity], ==, 0);
	g_assert_cmphex(
		unwind_name_stack(RETURN_ADDRESS(), frames, capacity, hash_frames, capacity), ==,
		hash_frames(reference.frames, depth));
	return depth;
}
