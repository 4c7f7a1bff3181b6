#include "tests/unit/unwind-chain.h"

#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unwind.h>

#include "unwind/machine.h"
#include "unwind/unwind.h"

#ifdef __x86_64__
#include "tests/unit/unwind-x86_64.h"
#else
#include "tests/unit/unwind-aarch64.h"
#endif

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

void link_noreturn(struct chain *chain)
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

	/* The kernel would think that the alternate stack is unused, and overwrite its frames. */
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

chain_link *const chain_exact_links[] = {
	link_small,    link_buffer,  link_unoptimized,  link_alloca,
	link_array,    link_aligned, link_through_libc, MACHINE_LINKS,
#ifdef __x86_64__
	link_noreturn,
#endif
};
const size_t chain_exact_link_count = G_N_ELEMENTS(chain_exact_links);

int chain_rounds(int native)
{
	return g_getenv("TEST_EMULATED") ? native / 10 : native;
}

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
	bool is_partial;
	bool lacks_unwind_data; /* libgcc stops there, as in aarch64's PLT, but weft may go on. */
};

#ifdef __aarch64__
/*
 * If a signal has interrupted the trampoline, libgcc gives up, or looks for the earlier signal's
 * frame in the wrong place and faults. So the reference ends with what the kernel saved.
 */
static void note_nested_signals(struct reference *reference, const char *frame)
{
	uintptr_t pc = *(const uintptr_t *)(frame + MACHINE_SIGNAL_PC);

	reference->is_partial = machine_is_trampoline(pc);
	while (reference->is_partial && reference->depth < CHAIN_MAX_FRAMES) {
		reference->frames[reference->depth++] = pc;
		if (!machine_is_trampoline(pc))
			break;
		frame = *(const char *const *)(frame + MACHINE_SIGNAL_SP);
		pc = *(const uintptr_t *)(frame + MACHINE_SIGNAL_PC);
	}
}
#endif

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *data)
{
	struct reference *reference = data;
	int is_exact;
	uintptr_t pc = _Unwind_GetIPInfo(context, &is_exact);

	if (pc && (reference->depth || pc == reference->first))
		reference->frames[reference->depth++] = pc - !is_exact;
#ifdef __aarch64__
	if (pc && machine_is_trampoline(pc - !is_exact))
		note_nested_signals(reference, (const char *)_Unwind_GetCFA(context));
	else if (pc && is_exact)
		reference->lacks_unwind_data = !_Unwind_FindEnclosingFunction((void *)(pc + 1));
#endif
	if (reference->is_partial || reference->depth == CHAIN_MAX_FRAMES)
		return _URC_END_OF_STACK;
	return _URC_NO_REASON;
}

static uint32_t hash_frames(const uintptr_t *frames, size_t depth, bool is_cut)
{
	uint64_t hash = depth * 2 + is_cut;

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
	if ((reference.is_partial || reference.lacks_unwind_data) && reference.depth < capacity) {
		g_assert_cmpuint(depth, >=, reference.depth + reference.is_partial);
		capacity = depth = reference.depth;
		frames[capacity] = 0;
	}
	for (size_t i = 0; i < depth; i++)
		g_assert_cmphex(frames[i], ==, reference.frames[i]);
	g_assert_cmpuint(depth, ==, MIN(reference.depth, capacity));
	g_assert_cmphex(frames[capacity], ==, 0);
	g_assert_cmphex(
		unwind_intern_stack(RETURN_ADDRESS(), frames, capacity, hash_frames, capacity), ==,
		hash_frames(reference.frames, depth, false));
	return depth;
}
