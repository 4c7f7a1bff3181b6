/* Whatever a function's first bytes are, a jump through a hop changes only one instruction. */
#include "runtime/patch/hop.h"

#include <string.h>

#include "runtime/patch/code-memory.h"
#include "tests/unit/seeded.h"

#define ROUNDS 500

static struct patch patches[ROUNDS];

/* Makes some pushes, and then instructions of random lengths and bytes. */
static void invent(GRand *random, struct patch *patch)
{
	struct patch_entry *entry = &patch->entry;
	int pushes = g_rand_int_range(random, 0, 3);

	patch->site = (uintptr_t)invent + g_rand_int_range(random, 0, 1 << 16);
	entry->original_size = PATCH_ORIGINAL_SIZE;
	for (size_t i = 0; i < PATCH_ORIGINAL_SIZE; i++)
		entry->original[i] = g_rand_int_range(random, 0x60, 0x100);
	while (entry->moved_size < PATCH_JUMP_SIZE) {
		entry->starts |= 1 << entry->moved_size;
		if (pushes-- > 0)
			entry->original[entry->moved_size++] = 0x55;
		else
			entry->moved_size += g_rand_int_range(random, 1, 8);
	}
	/* A small displacement leads into this program, where no hop can be mapped. */
	if (g_rand_boolean(random))
		entry->original[3] = entry->original[4] = 0;
}

/* Decodes the patched bytes as the CPU would, and returns where the jump leads. */
static const uint8_t *follow(const struct patch *patch, const struct jump *jump)
{
	uint8_t code[PATCH_ORIGINAL_SIZE];
	size_t at = jump->offset;
	int32_t displacement;

	memcpy(code, patch->entry.original, sizeof code);
	memcpy(code + at, jump->bytes, jump->size);
	while (code[at] == 0x3e)
		at++;
	g_assert_cmphex(code[at], ==, 0xe9);
	memcpy(&displacement, code + at + 1, sizeof displacement);
	return (const uint8_t *)(patch->site + at + PATCH_JUMP_SIZE + displacement);
}

static void check(const struct patch *patch, const struct jump *jump)
{
	const uint8_t *hop = follow(patch, jump);
	uint8_t expected[19] = { 0x48, 0x8d, 0x64, 0x24, 8 * jump->offset, 0xff, 0x25 };
	unsigned covered = patch->entry.starts >> jump->offset & ((1U << jump->size) - 1);

	g_assert_cmpuint(covered, ==, 1);
	g_assert_cmpuint(jump->offset + jump->size, <=, patch->entry.moved_size);
	g_assert_true(code_memory_is_atomic(patch->site + jump->offset, jump->size));
	for (size_t i = 0; i < jump->offset; i++)
		g_assert_cmphex(patch->entry.original[i], ==, 0x55);
	memcpy(expected + 11, &(uintptr_t){ (uintptr_t)patch }, sizeof(uintptr_t));
	g_assert_cmpmem(hop, sizeof expected, expected, sizeof expected);
	g_assert_true(hop_is_entry((uintptr_t)hop) == (jump->offset == 0));
}

static void test_random_functions(void)
{
	static struct jump jumps[ROUNDS];
	g_autoptr(GRand) random = seeded_new();
	size_t placed = 0, after_pushes = 0;

	for (size_t i = 0; i < ROUNDS; i++) {
		invent(random, &patches[i]);
		if (!hop_prepare(&patches[i], &jumps[i]))
			jumps[i].size = 0;
	}
	/* No hop has overwritten another, and a second attach finds each again. */
	for (size_t i = 0; i < ROUNDS; i++) {
		struct jump again;

		if (!jumps[i].size)
			continue;
		placed++;
		after_pushes += jumps[i].offset > 0;
		check(&patches[i], &jumps[i]);
		g_assert_true(hop_prepare(&patches[i], &again));
		g_assert_true(follow(&patches[i], &again) == follow(&patches[i], &jumps[i]));
	}
	g_assert_cmpuint(placed, >, ROUNDS / 2);
	g_assert_cmpuint(after_pushes, >, ROUNDS / 20);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/hop/random-functions", test_random_functions);
	return g_test_run();
}
