#include "tests/unit/unwind-step.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "unwind/machine.h"

static void (*volatile on_step)(void);

#ifdef __x86_64__

#define TRAP_FLAG 0x100

static void disarm(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void arm(ucontext_t *context)
{
	context->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

#else

/*
 * A program cannot have the processor step it, so a breakpoint goes wherever the next instruction
 * can lead. While one is planted, the handler calls nothing that the stepped code may share.
 */
#define BREAKPOINT 0xd4200000

static struct breakpoint {
	uint32_t *address;
	uint32_t original;
} breakpoints[2];

static void patch(uint32_t *address, uint32_t word)
{
	*address = word;
	__asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb"
			 :
			 : "r"(address)
			 : "memory");
}

static void disarm(ucontext_t *context)
{
	(void)context;
	for (size_t i = 0; i < G_N_ELEMENTS(breakpoints); i++) {
		if (breakpoints[i].address)
			patch(breakpoints[i].address, breakpoints[i].original);
		breakpoints[i].address = NULL;
	}
}

static int32_t field(uint32_t word, unsigned shift, unsigned bits)
{
	return (int32_t)(word << (32 - shift - bits)) >> (32 - bits);
}

static void find_next(const mcontext_t *registers, uint32_t **next)
{
	uint32_t *pc = (uint32_t *)registers->pc;
	uint32_t word = *pc;

	next[0] = pc + 1;
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		next[0] = pc + field(word, 0, 26);
	} else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret */
		next[0] = (uint32_t *)machine_code_address(
			registers->regs[MIN((word >> 5) % 32, 30)]);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		next[1] = pc + field(word, 5, 19);      /* b.cond, cbz, cbnz */
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		next[1] = pc + field(word, 5, 14);
	} else if ((word & 0x3fc00000) == 0x08400000) {
		/* An exclusive store always fails after a trap. These are in libgcc's leaves. */
		next[0] = (uint32_t *)machine_code_address(registers->regs[30]);
	}
}

static void arm(ucontext_t *context)
{
	uint32_t *next[G_N_ELEMENTS(breakpoints)] = { NULL };
	uintptr_t page = getpagesize();

	find_next(&context->uc_mcontext, next);
	for (size_t i = 0; i < G_N_ELEMENTS(next) && next[i]; i++) {
		g_assert_no_errno(mprotect((void *)((uintptr_t)next[i] & -page), page,
					   PROT_READ | PROT_WRITE | PROT_EXEC));
		breakpoints[i] = (struct breakpoint){ next[i], *next[i] };
	}
	for (size_t i = 0; i < G_N_ELEMENTS(next) && next[i]; i++)
		patch(next[i], BREAKPOINT);
}

#endif

static void on_trap(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	disarm(context);
	if (on_step) {
		on_step();
		arm(context);
	}
}

void step_begin(void (*at_each)(void))
{
	struct sigaction trap = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };

	g_assert_no_errno(sigaction(SIGTRAP, &trap, NULL));
	on_step = at_each;
	raise(SIGTRAP);
}

void step_end(void)
{
	on_step = NULL;
}
