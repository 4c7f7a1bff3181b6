/*
 * Functions in assembly, so that their first instructions are known. Those named moved_* can be
 * patched, and those named kept_* cannot. Each is called CALLS times, and its result is checked.
 *
 * With the argument "spin", threads call the moved_* ones until the file "go" exists.
 */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "script.h"

#define CALLS 3
#define THREADS 3

#define BARE_FUNCTION(name, alignment, code)                                                 \
	long name(long, long (*)(long));                                                     \
	__asm__(".text; " alignment "; .globl " #name "; .type " #name ", @function\n" #name \
		":\n" code "\n.size " #name ", . - " #name)
#define ALIGNED_FUNCTION(name, alignment, code) \
	BARE_FUNCTION(name, alignment, ".cfi_startproc\n" code "\n.cfi_endproc")
#define FUNCTION(name, code) ALIGNED_FUNCTION(name, ".p2align 4", code)

#define PUSH "push %rbx; .cfi_adjust_cfa_offset 8\n"
#define POP "pop %rbx; .cfi_adjust_cfa_offset -8\n"
#define RETURN_NEXT "lea 1(%rdi), %rax; ret"

long one = 1;

KEEP long next(long value)
{
	return value + 1;
}

long (*next_pointer)(long) = next;

/* Each of these returns its first argument plus one. */
FUNCTION(moved_plain, PUSH "mov %rdi, %rbx; lea 1(%rbx), %rax\n" POP "ret");
/* On attach, the bytes after the push would lead into the function, so the jump replaces the mov.
 */
FUNCTION(moved_constant, PUSH "mov $0, %eax; lea 1(%rdi), %rax\n" POP "ret");
FUNCTION(moved_endbr, "endbr64; mov %rdi, %rax; add $1, %rax; ret");
FUNCTION(moved_nops, "nop; nop; nop; nop; nop\n" RETURN_NEXT);
FUNCTION(moved_load, "mov one(%rip), %rax; add %rdi, %rax; ret");
FUNCTION(moved_compare, "cmpq $1, one(%rip); jne 1f\n" RETURN_NEXT "\n1: ud2");
FUNCTION(moved_short_branch, "test %edi, %edi; jz 1f\n" RETURN_NEXT "\n1: mov $1, %eax; ret");
FUNCTION(moved_long_branch,
	 "test %edi, %edi; jz 1f\n" RETURN_NEXT "\n.fill 200, 1, 0xcc\n1: mov $1, %eax; ret");
FUNCTION(moved_jump, "jmp next");
FUNCTION(moved_call, PUSH "call next\n" POP "ret");
FUNCTION(moved_call_register, PUSH "mov %rsi, %rax; call *%rax\n" POP "ret");
FUNCTION(moved_call_memory, PUSH "call *next_pointer(%rip)\n" POP "ret");
FUNCTION(moved_padded, "lea 1(%rdi), %eax; ret");
FUNCTION(moved_fence, "lock orq $0, (%rsp)\n" RETURN_NEXT);

FUNCTION(kept_short, "jmp *%rsi");
ALIGNED_FUNCTION(kept_early_call, "", PUSH "call *%rsi\n" POP "ret");
FUNCTION(kept_loop, "xor %eax, %eax\n1: inc %rax; cmp %rdi, %rax; jle 1b; ret");
FUNCTION(kept_loop_at_start, "1: btc $40, %rdi; jnc 1b\n" RETURN_NEXT);
FUNCTION(kept_table, "xor %eax, %eax\n1: inc %rax; xor %ecx, %ecx; cmp %rdi, %rax; setg %cl\n"
		     "lea 3f(%rip), %rdx; movslq (%rdx, %rcx, 4), %rcx; add %rdx, %rcx; jmp *%rcx\n"
		     "2: ret\n.pushsection .rodata\n3: .long 1b - 3b, 2b - 3b\n.popsection");
FUNCTION(kept_entered, "xor %esi, %esi\n.Linside: " RETURN_NEXT);
FUNCTION(moved_enters, "mov %rdi, %rdi; mov %rdi, %rdi; jmp .Linside");
FUNCTION(kept_caller, "mov (%rsp), %rax\n" RETURN_NEXT);
FUNCTION(kept_jump_to_caller, "mov %rdi, %rdi; mov %rdi, %rdi; jmp kept_caller");
BARE_FUNCTION(kept_bare, ".p2align 4", "mov %rdi, %rdi\n" RETURN_NEXT);

/* It changes no register but rax. Its caller relies on that, as gcc's -fipa-ra would let it. */
FUNCTION(moved_leaf, "mov %rdi, %rax; inc %rax; ret");

struct registers {
	uint64_t general[8];
	uint8_t vectors[16][32];
	long double top;
};

/* Loads all scratch registers from @before, and stores them in @after. The stack is misaligned. */
void call_leaf(const struct registers *before, struct registers *after, bool has_avx);
__asm__(".text; .p2align 4; .type call_leaf, @function; call_leaf: .cfi_startproc\n"
	".irp r, rbx, rbp; push %\\r; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %\\r, 0; .endr\n"
	"mov %rsi, %rbx; movzbl %dl, %ebp; mov %rdi, %rax; fldt 576(%rax)\n"
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
	"movdqu 64 + 32 * \\n(%rax), %xmm\\n; test %ebp, %ebp; jz 1f\n"
	"vmovdqu 64 + 32 * \\n(%rax), %ymm\\n\n1:\n.endr\n"
	".set at, 0; .irp r, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n"
	"mov at(%rax), %\\r; .set at, at + 8; .endr\n"
	"call moved_leaf\n"
	".set at, 0; .irp r, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n"
	"mov %\\r, at(%rbx); .set at, at + 8; .endr\n"
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
	"movdqu %xmm\\n, 64 + 32 * \\n(%rbx); test %ebp, %ebp; jz 1f\n"
	"vmovdqu %ymm\\n, 64 + 32 * \\n(%rbx)\n1:\n.endr\n"
	"fstpt 576(%rbx)\n"
	".irp r, rbp, rbx; pop %\\r; .cfi_adjust_cfa_offset -8; .cfi_restore %\\r; .endr\n"
	"ret; .cfi_endproc; .size call_leaf, . - call_leaf");

static void check_registers(void)
{
	bool has_avx = __builtin_cpu_supports("avx");
	struct registers before = { .top = 1.25L }, after = { 0 };

	for (size_t i = 0; i < sizeof before.general + sizeof before.vectors; i++)
		((uint8_t *)&before)[i] = i * 7 + i / 256 + 1;
	call_leaf(&before, &after, has_avx);
	CHECK(memcmp(before.general, after.general, sizeof before.general) == 0);
	for (size_t i = 0; i < 16; i++)
		CHECK(memcmp(before.vectors[i], after.vectors[i], has_avx ? 32 : 16) == 0);
	CHECK(after.top == before.top);
}

static void call_all(long value)
{
	static long (*const functions[])(long, long (*)(long)) = {
		moved_plain,     moved_constant, moved_endbr,         moved_nops,
		moved_load,      moved_compare,  moved_short_branch,  moved_long_branch,
		moved_jump,      moved_call,     moved_call_register, moved_call_memory,
		moved_padded,    moved_fence,    moved_enters,        kept_short,
		kept_early_call, kept_loop,      kept_loop_at_start,  kept_table,
		kept_entered,    kept_caller,    kept_jump_to_caller, kept_bare,
	};

	for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
		if (functions[i](value, next) != value + 1)
			errx(1, "function %zu is wrong for %ld", i, value);
	}
	check_registers();
}

static void *spin(void *unused)
{
	for (long round = 0; round % 100 || access("go", F_OK) != 0; round++) {
		call_all(round % CALLS);
		/* Leave the CPU to the recording now and then. */
		if (round % 500 == 0) {
			touch("served");
			usleep(2000);
		}
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	for (long value = 0; value < CALLS; value++)
		call_all(value);
	if (argc < 2 || strcmp(argv[1], "spin") != 0)
		return 0;
	for (size_t i = 0; i < THREADS; i++)
		threads[i] = start(spin, NULL);
	touch("ready");
	for (size_t i = 0; i < THREADS; i++)
		join(threads[i]);
	return 0;
}
