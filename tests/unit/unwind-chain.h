/*
 * Builds stacks of chosen frames for the unwinder's tests, and compares walks of them with
 * libgcc's.
 *
 * A chain is a list of links. Each link is a function with one kind of frame, which calls
 * chain_continue; the leaf runs when all of them are on the stack.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))
/* Keeps the preceding call from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define RETURN_ADDRESS() ((uintptr_t)__builtin_return_address(0))

enum {
	CHAIN_MAX_LINKS = 24,
	CHAIN_MAX_FRAMES = 256,
};

struct chain;

typedef void chain_link(struct chain *chain);

struct chain {
	chain_link *links[CHAIN_MAX_LINKS];
	size_t length;
	size_t position;
	chain_link *leaf;
	uint32_t noise; /* Varies the sizes of frames. */
};

void chain_continue(struct chain *chain);

/* Links that can be interrupted at any instruction: their unwind data is always right. */
extern chain_link *const chain_exact_links[];
extern const size_t chain_exact_link_count;

void link_signal(struct chain *chain);
void link_signal_on_alternate_stack(struct chain *chain);
/* gcc's unwind data is wrong once the epilogue has popped rbp, and can make libgcc fault. */
void link_realigned(struct chain *chain);
/* glibc's unwind data is wrong for a few instructions of swapcontext. */
void link_coroutine(struct chain *chain);
/* On aarch64 the data is wrong for all of longjmp, and makes libgcc fault. */
void link_noreturn(struct chain *chain);
/* At most one of these fits on a stack. */
void link_huge(struct chain *chain);

/* Returns how often to repeat something, which is less often if TEST_EMULATED is set. */
int chain_rounds(int native);

/* Installs the handlers behind the signal links. */
void chain_init(void);

/* Gives the calling thread an alternate signal stack, or takes it away if @stack is NULL. */
void chain_set_alternate_stack(void *stack, size_t size);

/*
 * Fails the test unless both unwinders see the same stack from the caller outwards, up to
 * @capacity frames. Returns the depth. Safe in a signal handler.
 */
size_t assert_same_as_libgcc(size_t capacity);

/* Assembly for a function whose unwind data is given by the directives in @body. */
#define ASM_FUNCTION(name, body)                                                           \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", %function\n" #name \
		":\n" body "\n.size " #name ", . - " #name "\n.popsection")
#define ASM_FUNCTION_WITH_CFI(name, body) \
	ASM_FUNCTION(name, ".cfi_startproc\n" body "\n.cfi_endproc")
