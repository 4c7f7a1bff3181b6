/*
 * Builds stacks whose frames have no unwind data, in this program and in generated code.
 *
 * A route is an array of hops. Each hop calls the first entry of the array that it is given, and
 * passes on the rest.
 */
#pragma once

#include <string.h>
#include <sys/mman.h>

#include "tests/unit/seeded.h"
#include "tests/unit/unwind-chain.h"

#define ROUTE_HOPS_MAX 90

typedef void hop(void *const *route);

/* clang-format off */
#ifdef __x86_64__
#define HOP(bytes) "push %rbp; mov %rsp, %rbp; sub $" #bytes ", %rsp\n" \
	"mov (%rdi), %rax; add $8, %rdi; call *%rax; leave; ret"
#else
#define HOP(bytes) "hint 34; stp x29, x30, [sp, -16]!; mov x29, sp; sub sp, sp, " #bytes "\n" \
	"ldr x1, [x0], 8; blr x1; mov sp, x29; ldp x29, x30, [sp], 16; ret"
#endif

hop hop_narrow, hop_wide, hop_trampoline;
ASM_FUNCTION(hop_narrow, HOP(0));
ASM_FUNCTION(hop_wide, HOP(208));

/* This is how Python 3.12 calls its interpreter. It leaves the frame pointer alone. */
#ifdef __x86_64__
ASM_FUNCTION(hop_trampoline,
	"mov (%rdi), %rcx; add $8, %rdi; sub $8, %rsp; call *%rcx; add $8, %rsp; ret");
#else
ASM_FUNCTION(hop_trampoline, HOP(16));
#endif
/* clang-format on */

static NOINLINE void hop_with_data(void *const *route)
{
	((hop *)route[0])(route + 1);
	KEEP_FRAME();
}

enum {
	HOP_WITH_DATA,
	HOP_NARROW,
	HOP_WIDE,
	HOP_GENERATED_NARROW,
	HOP_GENERATED_WIDE,
	HOP_TRAMPOLINE,
	HOP_KINDS
};

static hop *hops[HOP_KINDS] = { hop_with_data, hop_narrow, hop_wide };

static inline hop *hop_generate(hop *model)
{
	const size_t size = 64;
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	g_assert_true(page != MAP_FAILED);
	memcpy(page, model, size);
	__builtin___clear_cache(page, page + size);
	g_assert_no_errno(mprotect(page, size, PROT_READ | PROT_EXEC));
	return (hop *)page;
}

static inline void hops_init(void)
{
	hops[HOP_GENERATED_NARROW] = hop_generate(hop_narrow);
	hops[HOP_GENERATED_WIDE] = hop_generate(hop_wide);
	hops[HOP_TRAMPOLINE] = hop_generate(hop_trampoline);
}

/* Fills @kinds with @count random hops. As in Python, a trampoline calls only compiled code. */
static inline void hops_choose(GRand *random, unsigned *kinds, size_t count)
{
	bool only_generated = seeded_below(random, 8) == 0;

	for (size_t i = 0; i < count; i++) {
		if (i && kinds[i - 1] == HOP_TRAMPOLINE)
			kinds[i] = HOP_WITH_DATA;
		else if (only_generated)
			kinds[i] = HOP_GENERATED_NARROW + seeded_below(random, 2);
		else
			kinds[i] = seeded_below(random, HOP_KINDS);
	}
}

/* Calls @leaf through those hops. The first entry of the array that it gets is @argument. */
static NOINLINE void hops_run(const unsigned *kinds, size_t count, hop *leaf, void *argument)
{
	void *route[ROUTE_HOPS_MAX + 2];

	for (size_t i = 0; i < count; i++)
		route[i] = hops[kinds[i]];
	route[count] = leaf;
	route[count + 1] = argument;
	hop_with_data(route);
	KEEP_FRAME();
}
