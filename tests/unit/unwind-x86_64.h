/* Links that no compiler can be made to emit, written in assembly for unwind-chain.c. */
#pragma once

#include "tests/unit/unwind-chain.h"

#define MACHINE_LINKS                                                              \
	link_cfa_in_rbx, link_cfa_in_r12, link_fp_as_scratch, link_fp_in_register, \
		link_fp_saved_late, link_remembered, link_computed, link_realigned_by_hand

chain_link MACHINE_LINKS;

#define ASM_PUSH(reg) "push %" #reg "; .cfi_adjust_cfa_offset 8; .cfi_rel_offset " #reg ", 0\n"
#define ASM_POP(reg) "pop %" #reg "; .cfi_adjust_cfa_offset -8; .cfi_restore " #reg "\n"

/* clang-format off */
ASM_FUNCTION_WITH_CFI(link_huge,
	"sub $600008, %rsp; .cfi_adjust_cfa_offset 600008\n"
	"call chain_continue\n"
	"add $600008, %rsp; .cfi_adjust_cfa_offset -600008\n"
	"ret");

/* The dynamic loader's lazy resolver has a frame like this. */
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

/* This is what gcc makes of link_realigned, so that a build with clang meets it too. */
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
