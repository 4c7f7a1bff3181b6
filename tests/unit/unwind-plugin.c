/*
 * A library for the unwinder's tests. It is built twice, with the same code addresses and another
 * FRAME_BYTES, so that a rule kept from one build is wrong for the other.
 */
#include <unistd.h>

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

/* void plugin_call(void *argument, void (*function)(void *)); it clears its frame first. */
/* clang-format off */
#ifdef __x86_64__
__asm__(".pushsection .text; .globl plugin_call; .type plugin_call, @function\n"
	"plugin_call: .cfi_startproc\n"
	"sub $" NUMBER(FRAME_BYTES) ", %rsp; .cfi_adjust_cfa_offset " NUMBER(FRAME_BYTES) "\n"
	"mov $" NUMBER(FRAME_BYTES) ", %eax\n"
	"1: movq $0, -8(%rsp, %rax); sub $8, %eax; jnz 1b\n"
	"call *%rsi\n"
	"add $" NUMBER(FRAME_BYTES) ", %rsp; .cfi_def_cfa_offset 8\n"
	"ret; .cfi_endproc; .popsection");
#else
__asm__(".pushsection .text; .globl plugin_call; .type plugin_call, %function\n"
	"plugin_call: .cfi_startproc; hint 34\n"
	"sub sp, sp, " NUMBER(FRAME_BYTES) " + 8; .cfi_def_cfa_offset " NUMBER(FRAME_BYTES) " + 8\n"
	"str x30, [sp, " NUMBER(FRAME_BYTES) "]; .cfi_offset x30, -8\n"
	"mov x9, " NUMBER(FRAME_BYTES) "\n"
	"1: subs x9, x9, 8; str xzr, [sp, x9]; b.ne 1b\n"
	"blr x1\n"
	"ldr x30, [sp, " NUMBER(FRAME_BYTES) "]; .cfi_restore x30\n"
	"add sp, sp, " NUMBER(FRAME_BYTES) " + 8; .cfi_def_cfa_offset 0\n"
	"ret; .cfi_endproc; .popsection");
#endif
/* clang-format on */

/* Its first call goes through a PLT stub and the dynamic loader's resolver. */
int plugin_bind_lazily(void)
{
	return getppid() + 1;
}
