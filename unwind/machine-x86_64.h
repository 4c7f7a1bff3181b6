/* The x86-64 version of the definitions that machine.h describes. */
#pragma once

#define MACHINE_HAS_LINK_REGISTER 0

enum {
	MACHINE_FP = 6,
	MACHINE_SP = 7,
	MACHINE_PC = 16,
	MACHINE_RETURN = MACHINE_PC,
	MACHINE_REGISTERS = 17,
};

enum {
	MACHINE_ADDRESS_BITS = 47,
	MACHINE_CODE_ALIGNMENT_BITS = 0,
	MACHINE_RED_ZONE = 128,
};

#define MACHINE_SIGNAL_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define MACHINE_SIGNAL_FP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])
#define MACHINE_SIGNAL_PC offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])
#define MACHINE_SIGNAL_RETURN MACHINE_SIGNAL_PC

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

static inline uintptr_t machine_code_address(uintptr_t saved)
{
	return saved;
}

static inline uintptr_t machine_interrupted_pc(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RIP];
}

static inline bool machine_other_register(uint64_t number, uintptr_t *value)
{
	(void)number;
	*value = 0;
	return false;
}

static inline uintptr_t machine_thread_descriptor(void)
{
	uintptr_t descriptor;

	__asm__("movq %%fs:0, %0" : "=r"(descriptor));
	return descriptor;
}

static inline long machine_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c,
				       uintptr_t d)
{
	register uintptr_t fourth __asm__("r10") = d;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(fourth)
			 : "rcx", "r11", "memory");
	return number;
}
