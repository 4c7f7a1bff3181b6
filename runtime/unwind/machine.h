/*
 * All that the unwinder knows about the processor and its ABI. Another architecture needs another
 * section here.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__) && defined(__LP64__)

/* DWARF's register numbers. Those above the return address never help to find a caller. */
enum {
	MACHINE_FP = 6,
	MACHINE_SP = 7,
	MACHINE_PC = 16,
	MACHINE_REGISTERS = 17,
};

enum {
	MACHINE_WORD = 8,
	/* The kernel maps nothing higher unless it is asked to. */
	MACHINE_ADDRESS_BITS = 47,
	/* Bytes below the stack pointer that a signal leaves alone. */
	MACHINE_RED_ZONE = 128,
	/* A call leaves its return address this far below the CFA. */
	MACHINE_RETURN_SLOT = 8,
	/* A frame pointer points at the caller's, which is followed by the return address. */
	MACHINE_FRAME_RECORD = 16,
};

/* Where a signal trampoline finds the interrupted registers, from its own stack pointer. */
#define MACHINE_SIGNAL_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define MACHINE_SIGNAL_FP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])
#define MACHINE_SIGNAL_PC offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])

/* Stores the program counter, the stack pointer and the callee-saved registers by their numbers. */
static inline __attribute__((always_inline)) void machine_capture(uintptr_t *registers)
{
	__asm__ volatile("movq %%rbx, 3*8(%0)\n\t"
			 "movq %%rbp, 6*8(%0)\n\t"
			 "movq %%rsp, 7*8(%0)\n\t"
			 "movq %%r12, 12*8(%0)\n\t"
			 "movq %%r13, 13*8(%0)\n\t"
			 "movq %%r14, 14*8(%0)\n\t"
			 "movq %%r15, 15*8(%0)\n\t"
			 "leaq 0(%%rip), %%rax\n\t"
			 "movq %%rax, 16*8(%0)"
			 :
			 : "D"(registers)
			 : "rax", "memory");
}

/* glibc keeps a thread's descriptor just above its stack, except for the first thread's. */
static inline uintptr_t machine_thread_descriptor(void)
{
	uintptr_t descriptor;

	__asm__("movq %%fs:0, %0" : "=r"(descriptor));
	return descriptor;
}

#else
#error "weft cannot unwind stacks on this architecture"
#endif
