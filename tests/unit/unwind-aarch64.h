/* Links that no compiler can be made to emit, written in assembly for unwind-chain.c. */
#pragma once

#include <sys/auxv.h>

#include "tests/unit/unwind-chain.h"

#define MACHINE_LINKS                                                               \
	link_cfa_in_x19, link_fp_as_scratch, link_fp_in_register, link_no_record,   \
		link_record_on_top, link_record_in_middle, link_return_in_register, \
		link_return_column, link_signed, link_signed_with_b, link_vectors

chain_link MACHINE_LINKS;

/* clang-format off */
#define PUSH_PAIR(first, second)						\
	"stp " #first ", " #second ", [sp, -16]!; .cfi_adjust_cfa_offset 16\n"	\
	".cfi_rel_offset " #first ", 0; .cfi_rel_offset " #second ", 8\n"
#define POP_PAIR(first, second)							\
	"ldp " #first ", " #second ", [sp], 16; .cfi_adjust_cfa_offset -16\n"	\
	".cfi_restore " #first "; .cfi_restore " #second "\n"
#define GROW(bytes) "sub sp, sp, " #bytes "; .cfi_adjust_cfa_offset " #bytes "\n"
#define SHRINK(bytes) "add sp, sp, " #bytes "; .cfi_adjust_cfa_offset -" #bytes "\n"

/* A link is called through a pointer, so it begins with "bti c" or an instruction that signs. */
#define LINK(name, body) ASM_FUNCTION_WITH_CFI(name, "hint 34\n" body)

LINK(link_huge,
	PUSH_PAIR(x29, x30) GROW(614400)
	"bl chain_continue\n"
	SHRINK(614400) POP_PAIR(x29, x30)
	"ret");

LINK(link_cfa_in_x19,
	PUSH_PAIR(x19, x30)
	"mov x19, sp; .cfi_def_cfa_register x19\n"
	"sub x9, sp, 128; and sp, x9, -64\n"
	"bl chain_continue\n"
	"mov sp, x19; .cfi_def_cfa_register sp\n"
	POP_PAIR(x19, x30)
	"ret");

/* The two halves of the frame record are apart. */
LINK(link_fp_as_scratch,
	PUSH_PAIR(x29, x19) PUSH_PAIR(x20, x30)
	"mov x29, 1; mov x19, 2; mov x20, 3\n"
	"bl chain_continue\n"
	POP_PAIR(x20, x30) POP_PAIR(x29, x19)
	"ret");

LINK(link_fp_in_register,
	PUSH_PAIR(x21, x30)
	"mov x21, x29; .cfi_register x29, x21\n"
	"mov x29, 0\n"
	"bl chain_continue\n"
	"mov x29, x21; .cfi_same_value x29\n"
	POP_PAIR(x21, x30)
	"ret");

/* As with -fomit-frame-pointer, at the bottom of a large frame. */
LINK(link_no_record,
	GROW(4096) PUSH_PAIR(x30, x19)
	"bl chain_continue\n"
	POP_PAIR(x30, x19) SHRINK(4096)
	"ret");

/* clang lays out its frames like this. */
LINK(link_record_on_top,
	PUSH_PAIR(x29, x30)
	"mov x29, sp; .cfi_def_cfa_register x29\n"
	"sub sp, sp, 4096\n"
	"bl chain_continue\n"
	"mov sp, x29; .cfi_def_cfa_register sp\n"
	POP_PAIR(x29, x30)
	"ret");

LINK(link_record_in_middle,
	GROW(4096) PUSH_PAIR(x29, x30) GROW(4096)
	"mov x29, 0\n"
	"bl chain_continue\n"
	SHRINK(4096) POP_PAIR(x29, x30) SHRINK(4096)
	"ret");

LINK(link_return_in_register,
	PUSH_PAIR(x19, x20)
	"mov x19, x30; .cfi_register x30, x19\n"
	"bl chain_continue\n"
	"mov x30, x19; .cfi_restore x30\n"
	POP_PAIR(x19, x20)
	"ret");

/* The inner one is shaped like glibc's rawmemchr: no frame, and a return column of its own. */
LINK(link_return_column,
	PUSH_PAIR(x22, x30)
	"adr x22, 1f; bl returning_through_x22\n"
	"1:" POP_PAIR(x22, x30)
	"ret");
ASM_FUNCTION_WITH_CFI(returning_through_x22,
	".cfi_return_column x22\n"
	"bl chain_continue\n"
	"ret x22");

/* ".cfi_escape 0x2d" is DW_CFA_AARCH64_negate_ra_state. The hints sign and authenticate. */
#define SIGNED(sign, authenticate)				\
	"hint " #sign "; .cfi_escape 0x2d\n"			\
	PUSH_PAIR(x29, x30)					\
	"bl chain_continue\n"					\
	POP_PAIR(x29, x30)					\
	"hint " #authenticate "; .cfi_escape 0x2d\n"		\
	"ret"

ASM_FUNCTION_WITH_CFI(link_signed, SIGNED(25, 29));
ASM_FUNCTION_WITH_CFI(link_signed_with_b, ".cfi_b_key_frame\n" SIGNED(27, 31));

/* Makes room for one SVE vector, so that the CFA is sp + 16 + 8 * VG. */
chain_link with_vector;
ASM_FUNCTION_WITH_CFI(with_vector,
	PUSH_PAIR(x29, x30)
	".inst 0x043f57ff\n" /* addvl sp, sp, -1 */
	".cfi_escape 0x0f, 8, 0x8f, 16, 0x92, 46, 0, 0x38, 0x1e, 0x22\n"
	"bl chain_continue\n"
	".inst 0x043f503f; .cfi_def_cfa sp, 16\n" /* addvl sp, sp, 1 */
	POP_PAIR(x29, x30)
	"ret");
/* clang-format on */

void link_vectors(struct chain *chain)
{
	(getauxval(AT_HWCAP) & HWCAP_SVE ? with_vector : chain_continue)(chain);
	KEEP_FRAME();
}
