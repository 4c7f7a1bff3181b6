/*
 * The code between a patched function and weft's C code. It keeps every register but the flags,
 * because gcc's -fipa-ra lets a caller keep values in registers that the ABI calls scratch. For the
 * same reason, the stack may be misaligned. The unwind data is exact at every instruction.
 *
 * A trampoline enters a stub with this stack, where X is the caller's stack pointer:
 *
 *	X - 8	the return address
 *	X - 16	the function's address plus one, as if its first instruction had called the stub
 *	X - 24	the struct patch
 */
#include <cet.h>

#include "runtime/patch/stubs.h"

#define REGISTERS_SIZE 96 /* A struct patch_call, rounded up. */

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 6
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro store_registers to
	mov %rdi, 0(\to)
	mov %rsi, 8(\to)
	mov %rdx, 16(\to)
	mov %rcx, 24(\to)
	mov %r8, 32(\to)
	mov %r9, 40(\to)
	mov %rax, 48(\to)
	mov %r10, 56(\to)
	mov %r11, 64(\to)
.endm

.macro load_registers from
	mov 0(\from), %rdi
	mov 8(\from), %rsi
	mov 16(\from), %rdx
	mov 24(\from), %rcx
	mov 32(\from), %r8
	mov 40(\from), %r9
	mov 48(\from), %rax
	mov 56(\from), %r10
	mov 64(\from), %r11
.endm

.macro open_frame
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
.endm

.macro close_frame cfa_offset
	leave
	.cfi_def_cfa %rsp, \cfa_offset
	.cfi_restore %rbp
.endm

.macro save_registers
	open_frame
	sub $REGISTERS_SIZE, %rsp
	and $-16, %rsp
	store_registers %rsp
.endm

	.text

/* Records the entry. Then a thunk calls the moved instructions, or else this jumps to them. */
function patch_traced_stub
	.cfi_def_cfa_offset 16
	_CET_ENDBR
	save_registers
	mov 8(%rbp), %rdi
	lea 24(%rbp), %rsi
	call patch_hook_enter
	addq $PATCH_CODE, 8(%rbp)
	/* The thunk's address goes to X - 40, which no signal overwrites: it is in the red zone. */
	mov %rax, -8(%rbp)
	test %rax, %rax
	load_registers %rsp
	close_frame 16
	jz 1f
	.cfi_remember_state
	lea 24(%rsp), %rsp
	.cfi_def_cfa_offset 0
	jmp *-40(%rsp)
1:	.cfi_restore_state
	lea 16(%rsp), %rsp
	.cfi_def_cfa_offset 8
	jmp *-16(%rsp)
end patch_traced_stub

/*
 * A thunk calls the function with the stack pointer at X, so the arguments on the stack stay in
 * place, and the CPU's prediction of returns stays right. Afterwards it pushes the return address
 * that it stands for, and jumps to patch_exit_stub.
 *
 * A call leaves no state behind but the thunk's address on the stack. So nothing has to be cleaned
 * up after longjmp(), and a coroutine may move to another thread, or have its stack copied.
 *
 * libgcc tells frames apart by their CFAs, and would abort if the thunk had the same one as the
 * function. So the thunk's is X + 8, and a rule of its own gives the caller's stack pointer.
 */
function patch_thunks
	.cfi_personality 0x1b, patch_hook_unwind
	/* The CFA is rsp + 8, and 8 more from byte 10 of a thunk on, which follows the push. */
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22
	/* The stack pointer is the CFA less 8. clang 14 does not know .cfi_val_offset. */
	.cfi_escape 0x14, 7, 1
	/* The return address is where the push reads it: thunk + 10 + the 32 bits at thunk + 6. */
	.cfi_escape 0x10, 16, 18, 0x80, 0, 0x09, 0xf0, 0x1a, 0x12, 0x23, 6, 0x06, \
		0x0c, 0xff, 0xff, 0xff, 0xff, 0x1a, 0x22, 0x23, 10
	/* These are bytes, so that the assembler chooses no other encoding and adds no padding. */
	.rept THUNKS
	.byte 0xff, 0x54, 0x24, -24 /* call *-24(%rsp) */
	.byte 0xff, 0x35            /* push RETURN_ADDRESS(%rip) */
	.long patch_return_addresses + (. - 6 - patch_thunks) / 2 - (. + 4)
	.byte 0xe9                  /* jmp patch_exit_stub */
	.long .Lexit - (. + 4)
	.byte 0xcc
	.endr
end patch_thunks

function patch_exit_stub
.Lexit:
	save_registers
	lea 8(%rbp), %rdi
	call patch_hook_exit
	load_registers %rsp
	close_frame 8
	ret
end patch_exit_stub

/* Runs the wrapper in the function's place. */
function patch_wrapped_stub
	.cfi_def_cfa_offset 24
	_CET_ENDBR
	save_registers
	mov 8(%rbp), %rax
	mov %rax, CALL_PATCH(%rsp)
	lea 24(%rbp), %rax
	mov %rax, CALL_STACK(%rsp)
	mov %rsp, %rdi
	call *patch_wrapper(%rip)
	load_registers %rsp
	close_frame 24
	lea 16(%rsp), %rsp
	.cfi_def_cfa_offset 8
	ret
end patch_wrapped_stub

function patch_call_original
	_CET_ENDBR
	open_frame
	push %rbx
	.cfi_offset %rbx, -24
	mov %rdi, %rbx
	mov CALL_PATCH(%rbx), %rax
	movzbl PATCH_STACK_WORDS(%rax), %ecx
	add $PATCH_CODE, %rax
	push %rax
	/* Copy an even number of words from the caller's stack, so that this one stays aligned. */
	mov CALL_STACK(%rbx), %rsi
	and $-2, %ecx
	jz 2f
1:	push (%rsi, %rcx, 8)
	dec %ecx
	jnz 1b
2:	load_registers %rbx
	call *-16(%rbp)
	store_registers %rbx
	mov -8(%rbp), %rbx
	.cfi_restore %rbx
	close_frame 8
	ret
end patch_call_original

function patch_call_saving_vectors
	_CET_ENDBR
	open_frame
	sub patch_saved_state_size(%rip), %rsp
	and $-64, %rsp
	/* xsave does not clear the header of its area, and xrstor checks all of it. */
	xor %edx, %edx
	.irp offset, 512, 520, 528, 536, 544, 552, 560, 568
	mov %rdx, \offset(%rsp)
	.endr
	mov $SAVED_STATE_MASK, %eax
	xsave (%rsp)
	xchg %rdi, %rsi
	call *%rsi
	xor %edx, %edx
	mov $SAVED_STATE_MASK, %eax
	xrstor (%rsp)
	close_frame 8
	ret
end patch_call_saving_vectors

	.section .note.GNU-stack, "", @progbits
