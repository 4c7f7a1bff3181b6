/*
 * All that the unwinder knows about the processor and its ABI. Each architecture has a header that
 * defines the following.
 *
 * DWARF's register numbers:
 *	MACHINE_FP, MACHINE_SP, MACHINE_PC
 *	MACHINE_RETURN		The column in which unwind data gives the return address.
 *	MACHINE_REGISTERS	Those from here on never help to find a caller.
 *
 * Facts:
 *	MACHINE_HAS_LINK_REGISTER  A call leaves its return address in a register, not on the stack.
 *	MACHINE_ADDRESS_BITS	The kernel maps nothing higher unless it is asked to.
 *	MACHINE_CODE_ALIGNMENT_BITS  So many low bits of an instruction's address are 0.
 *	MACHINE_RED_ZONE	Bytes below the stack pointer that a signal leaves alone.
 *	MACHINE_SIGNAL_FP, _SP, _PC and _RETURN
 *				Where a signal trampoline finds the interrupted registers, from its
 *				own stack pointer.
 *
 * Functions:
 *	machine_capture		Stores the program counter, the stack pointer and the callee-saved
 *				registers by their numbers.
 *	machine_code_address	A saved return address without its signature, if it has one.
 *	machine_interrupted_pc	Where a signal arrived.
 *	machine_other_register	Reads a register that is not followed because it is the same in
 *				every frame. Fails for any other.
 *	machine_thread_descriptor  glibc keeps it just above a thread's stack, except for the first
 *				thread's.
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
