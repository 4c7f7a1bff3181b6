/* The aarch64 version of the definitions that machine.h describes. */
#pragma once

#include <signal.h>

#define MACHINE_HAS_LINK_REGISTER 1

enum {
	MACHINE_FP = 29,
	MACHINE_RETURN = 30,
	MACHINE_SP = 31,
	MACHINE_PC = 32,
	MACHINE_REGISTERS = 33,
};

enum {
	MACHINE_ADDRESS_BITS = 48,
	MACHINE_CODE_ALIGNMENT_BITS = 2,
	MACHINE_RED_ZONE = 0,
};

/* The kernel saves the registers in the order of DWARF's numbers. */
#define MACHINE_SIGNAL_SLOT(number) \
	(sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + (size_t)(number)*MACHINE_WORD)
#define MACHINE_SIGNAL_SP MACHINE_SIGNAL_SLOT(MACHINE_SP)
#define MACHINE_SIGNAL_FP MACHINE_SIGNAL_SLOT(MACHINE_FP)
#define MACHINE_SIGNAL_PC MACHINE_SIGNAL_SLOT(MACHINE_PC)
#define MACHINE_SIGNAL_RETURN MACHINE_SIGNAL_SLOT(MACHINE_RETURN)

#ifdef __clang__
/* On this architecture, clang's __builtin_dwarf_cfa() gives the frame pointer and not the CFA. */
#define __builtin_dwarf_cfa() __builtin_sponentry()
#endif

/* Clobbering x30 makes the compiler put this after the prologue, which saves the return address. */
static inline __attribute__((always_inline)) void machine_capture(uintptr_t *registers)
{
	__asm__ volatile("stp x19, x20, [%0, 19*8]\n\t"
			 "stp x21, x22, [%0, 21*8]\n\t"
			 "stp x23, x24, [%0, 23*8]\n\t"
			 "stp x25, x26, [%0, 25*8]\n\t"
			 "stp x27, x28, [%0, 27*8]\n\t"
			 "str x29, [%0, 29*8]\n\t"
			 "mov x30, sp\n\t"
			 "str x30, [%0, 31*8]\n\t"
			 "adr x30, .\n\t"
			 "str x30, [%0, 32*8]"
			 :
			 : "r"(registers)
			 : "x30", "memory");
}

/*
 * The bits that hold a signature depend on the kernel, so the processor has to remove it. A
 * processor without pointer authentication ignores the instruction, and an unsigned address stays
 * as it is.
 */
static inline uintptr_t machine_code_address(uintptr_t saved)
{
	register uintptr_t x30 __asm__("x30") = saved;

	__asm__("hint 7" /* xpaclri */ : "+r"(x30));
	return x30;
}

static inline uintptr_t machine_interrupted_pc(const ucontext_t *context)
{
	return context->uc_mcontext.pc;
}

/*
 * Returns whether @address is in a signal trampoline of the calling process. The byte before the
 * trampoline counts too, because walks look up a return address minus one.
 */
bool machine_is_trampoline(uintptr_t address);

bool machine_other_register(uint64_t number, uintptr_t *value);

static inline uintptr_t machine_thread_descriptor(void)
{
	return (uintptr_t)__builtin_thread_pointer();
}

static inline long machine_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c,
				       uintptr_t d)
{
	register long x8 __asm__("x8") = number;
	register uintptr_t x0 __asm__("x0") = a;
	register uintptr_t x1 __asm__("x1") = b;
	register uintptr_t x2 __asm__("x2") = c;
	register uintptr_t x3 __asm__("x3") = d;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return (long)x0;
}
