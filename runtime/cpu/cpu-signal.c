#include "runtime/cpu/cpu-signal.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/thread.h"
#include "runtime/cpu/cpu-sample.h"
#include "unwind/machine.h"

#define CPU_SIGNAL_BIT (1UL << (CPU_SIGNAL - 1))

/* This is large because the program's SA_ONSTACK handlers run here if it has no stack for them. */
#define OWN_STACK_SIZE (256 << 10)

#ifdef __x86_64__
#define KERNEL_FRAME_SIZE 4096 /* Enough for AVX-512. With AMX, the kernel checks the size. */
#define HANDLER_FRAMES_SIZE 3072
#else
#define KERNEL_FRAME_SIZE ((size_t)sysconf(_SC_MINSIGSTKSZ)) /* It grows with SVE and SME. */
#define HANDLER_FRAMES_SIZE 4096
#endif

#define LARGE_STACK_SIZE (64 << 10)

/* glibc's sigaction() refuses this signal, so the kernel is asked directly. */
struct kernel_action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	unsigned long mask;
};

struct signal_stack {
	char guard[PAGE_SIZE_MAX];
	char stack[OWN_STACK_SIZE];
	uintptr_t frames[CPU_SAMPLE_FRAMES];
};

/*
 * A stack with a guard page takes two of the mappings that the kernel allows a process, as many as
 * the thread's own stack. So after the first few thousand threads, stacks come in blocks instead.
 */
#define BLOCK_STACKS 256

static void *blocks[ARENA_THREADS / BLOCK_STACKS];
static uint64_t block_stacks_used[BITMAP_WORDS(ARENA_THREADS)];

static void (*on_timer)(const siginfo_t *info, ucontext_t *context);
static void (*glibc_handler)(int, siginfo_t *, void *);
static bool masks_on_small_stacks;

#ifdef __x86_64__

#define RESTORER_FLAG 0x04000000
#define RESTORER cpu_signal_return

_Static_assert(MACHINE_SIGNAL_SP == 160 && MACHINE_SIGNAL_FP == 120 && MACHINE_SIGNAL_PC == 168,
	       "the trampoline's unwind data describes ucontext_t");

/* The handler returns here. The nop is for unwinders, which look up the byte before that. */
void cpu_signal_return(void) __attribute__((visibility("hidden")));
__asm__(".macro saved_at column, offset\n" /* DW_CFA_expression: DW_OP_breg7 offset */
	"	.cfi_escape 0x10, \\column, 3, 0x77, (\\offset & 0x7f) | 0x80, \\offset >> 7\n"
	".endm\n"
	".pushsection .text\n"
	".cfi_startproc simple\n"
	".cfi_signal_frame\n"
	".cfi_escape 0x0f, 4, 0x77, 0xa0, 0x01, 0x06\n" /* The CFA is the saved rsp. */
	"saved_at 8, 40; saved_at 9, 48; saved_at 10, 56; saved_at 11, 64; saved_at 12, 72\n"
	"saved_at 13, 80; saved_at 14, 88; saved_at 15, 96; saved_at 5, 104; saved_at 4, 112\n"
	"saved_at 6, 120; saved_at 3, 128; saved_at 1, 136; saved_at 0, 144; saved_at 2, 152\n"
	"saved_at 7, 160; saved_at 16, 168\n"
	"	nop\n"
	".globl cpu_signal_return\n"
	".hidden cpu_signal_return\n"
	".type cpu_signal_return, @function\n"
	"cpu_signal_return:\n"
	"	movq $15, %rax\n" /* rt_sigreturn */
	"	syscall\n"
	".cfi_endproc\n"
	".size cpu_signal_return, . - cpu_signal_return\n"
	".popsection\n"
	".purgem saved_at");

#else

/* The kernel has a trampoline of its own. */
#define RESTORER_FLAG 0
#define RESTORER NULL

#endif

static bool set_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
	return syscall(SYS_rt_sigaction, number, action, old, sizeof action->mask) == 0;
}

static bool is_function(const struct kernel_action *action)
{
	return (uintptr_t)action->handler > (uintptr_t)SIG_IGN;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	if (info->si_code == SI_TIMER)
		on_timer(info, context);
	else if (CMM_LOAD_SHARED(glibc_handler))
		glibc_handler(number, info, context);
	errno = saved_errno;
}

/* If glibc did not reserve the signal, the timers could disturb the program's own use of it. */
static bool is_reserved(void)
{
	int saved_errno = errno;
	struct sigaction unused;
	bool refused = __sigaction(CPU_SIGNAL, NULL, &unused) != 0 && errno == EINVAL;

	errno = saved_errno;
	return refused;
}

bool cpu_signal_take(void (*handler)(const siginfo_t *info, ucontext_t *context))
{
	static const struct kernel_action ours = {
		.handler = on_signal,
		.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | RESTORER_FLAG,
		.restorer = RESTORER,
		.mask = ~0UL,
	};
	struct kernel_action found;

	if (!is_reserved() || !set_action(CPU_SIGNAL, NULL, &found))
		return false;
	if (found.handler == on_signal)
		return true;
	if (is_function(&found))
		CMM_STORE_SHARED(glibc_handler, found.handler);
	CMM_STORE_SHARED(on_timer, handler);
	return set_action(CPU_SIGNAL, &ours, NULL);
}

/* Makes the existing SA_ONSTACK handlers block CPU_SIGNAL. See cpu_signal_set_action(). */
static void mask_on_small_stacks(void)
{
	if (CMM_LOAD_SHARED(masks_on_small_stacks))
		return;
	CMM_STORE_SHARED(masks_on_small_stacks, true);
	for (int number = 1; number < NSIG; number++) {
		struct kernel_action action;

		if (!set_action(number, NULL, &action) || !is_function(&action) ||
		    !(action.flags & SA_ONSTACK) || action.mask & CPU_SIGNAL_BIT)
			continue;
		action.mask |= CPU_SIGNAL_BIT;
		set_action(number, &action, NULL);
	}
}

int cpu_signal_set_action(int number, const struct sigaction *action, struct sigaction *old,
			  __typeof__(sigaction) *real_sigaction)
{
	struct sigaction masked;

	if (!CMM_LOAD_SHARED(masks_on_small_stacks))
		return real_sigaction(number, action, old);
	if (action && action->sa_flags & SA_ONSTACK) {
		masked = *action;
		masked.sa_mask.__val[0] |= CPU_SIGNAL_BIT; /* sigaddset() would refuse. */
		action = &masked;
	}

	int result = real_sigaction(number, action, old);

	if (result == 0 && old)
		old->sa_mask.__val[0] &= ~CPU_SIGNAL_BIT;
	return result;
}

static bool is_own(const stack_t *stack)
{
	return weft_thread.signal_stack && stack->ss_sp == weft_thread.signal_stack->stack;
}

void cpu_signal_hide_stack(stack_t *stack)
{
	if (stack && is_own(stack))
		*stack = (stack_t){ .ss_flags = SS_DISABLE };
}

void cpu_signal_keep_stack(ucontext_t *context)
{
	stack_t stack;

	if (syscall(SYS_sigaltstack, NULL, &stack) == 0 && is_own(&stack))
		context->uc_stack = stack;
}

static struct signal_stack *claim_block_stack(void)
{
	int index = bitmap_claim(block_stacks_used, ARENA_THREADS);

	if (index < 0)
		return NULL;

	struct signal_stack *block =
		extents_map_inherited(&blocks[index / BLOCK_STACKS], BLOCK_STACKS * sizeof *block);

	if (block)
		return &block[index % BLOCK_STACKS];
	bitmap_release(block_stacks_used, index);
	return NULL;
}

static void unmap_stack(struct signal_stack *stack)
{
	for (size_t i = 0; i < CAA_ARRAY_SIZE(blocks); i++) {
		uintptr_t block = (uintptr_t)CMM_LOAD_SHARED(blocks[i]);
		size_t index = ((uintptr_t)stack - block) / sizeof *stack;

		if (block && index < BLOCK_STACKS) {
			bitmap_release(block_stacks_used, i * BLOCK_STACKS + index);
			return;
		}
	}
	munmap(stack, sizeof *stack);
}

static struct signal_stack *map_stack(void)
{
	if (thread_has_slot() && weft_thread.slot_index >= FIRST_THREADS)
		return claim_block_stack();

	struct signal_stack *memory =
		mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	mprotect(memory->guard, sizeof memory->guard, PROT_NONE);
	return memory;
}

enum cpu_obstacle cpu_signal_prepare_stack(void)
{
	stack_t stack;

	if (!weft_thread.signal_stack)
		weft_thread.signal_stack = map_stack();
	if (!weft_thread.signal_stack || syscall(SYS_sigaltstack, NULL, &stack) != 0)
		return CPU_NO_TIMER;
	if (stack.ss_flags & SS_DISABLE) {
		stack = (stack_t){ .ss_sp = weft_thread.signal_stack->stack,
				   .ss_size = OWN_STACK_SIZE };
		return syscall(SYS_sigaltstack, &stack, NULL) == 0 ? CPU_NO_OBSTACLE : CPU_NO_TIMER;
	}
	if (stack.ss_size < KERNEL_FRAME_SIZE + HANDLER_FRAMES_SIZE)
		return CPU_SMALL_STACK;
	if (stack.ss_size < LARGE_STACK_SIZE)
		mask_on_small_stacks();
	return CPU_NO_OBSTACLE;
}

void cpu_signal_release_stack(void)
{
	static const stack_t none = { .ss_flags = SS_DISABLE };
	stack_t stack;

	if (!weft_thread.signal_stack || syscall(SYS_sigaltstack, NULL, &stack) != 0 ||
	    (is_own(&stack) && syscall(SYS_sigaltstack, &none, NULL) != 0))
		return;
	unmap_stack(weft_thread.signal_stack);
	weft_thread.signal_stack = NULL;
}

bool cpu_signal_has_room(const ucontext_t *context)
{
	/* If the handler is not on the alternate stack, the difference is huge. */
	return (uintptr_t)context - (uintptr_t)context->uc_stack.ss_sp >= HANDLER_FRAMES_SIZE;
}

uintptr_t *cpu_signal_frames(void)
{
	return weft_thread.signal_stack->frames;
}
