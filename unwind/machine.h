/*
 * Everything that the unwinder knows about the processor and its ABI. Each architecture has a
 * header that defines the following.
 *
 * DWARF's register numbers:
 * - MACHINE_FP, MACHINE_SP and MACHINE_PC.
 * - MACHINE_RETURN is the column in which unwind data gives the return address.
 * - MACHINE_REGISTERS is how many registers are tracked. The others never help to find a caller.
 *
 * Facts:
 * - MACHINE_HAS_LINK_REGISTER is 1 if a call leaves its return address in a register.
 * - MACHINE_ADDRESS_BITS is the width of an address. The kernel maps nothing higher unless asked.
 * - MACHINE_CODE_ALIGNMENT_BITS is how many low bits of an instruction's address are always 0.
 * - MACHINE_RED_ZONE is how many bytes below the stack pointer a signal leaves alone.
 * - MACHINE_SIGNAL_FP, _SP, _PC and _RETURN are the offsets of the interrupted registers from the
 *   stack pointer of a signal trampoline.
 *
 * Functions:
 * - machine_capture() stores the program counter, the stack pointer and the callee-saved registers
 *   in an array, by their numbers.
 * - machine_code_address() removes the signature, if any, from a saved return address.
 * - machine_interrupted_pc() returns the address at which a signal arrived.
 * - machine_other_register() reads a register that is not tracked because it is the same in every
 *   frame. It fails for any other register.
 * - machine_thread_descriptor() returns the address of glibc's descriptor for the thread. That lies
 *   just above the thread's stack, except in the main thread.
 * - machine_system_call() avoids libc's syscall(), which sets errno and may be weft's own wrapper.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
	MACHINE_WORD = 8,
	/* A frame pointer points at the caller's, which is followed by the return address. */
	MACHINE_FRAME_RECORD = 16,
};

#if defined(__x86_64__) && defined(__LP64__)
#include "unwind/machine-x86_64.h"
#elif defined(__AARCH64EL__) && defined(__LP64__)
#include "unwind/machine-aarch64.h"
#else
#error "weft needs x86-64 or little-endian aarch64"
#endif
