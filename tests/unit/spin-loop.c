/* Loops as compilers emit them: those that only wait, and those that look alike but compute. */
#include "analysis/findings/spin-loop.h"

#include <elf.h>

#include "tests/unit/seeded.h"

#define ADDRESS 0x1000

struct loop {
	const char *source;
	bool spins;
	const char *code; /* In hexadecimal, with a space between instructions. */
};

static const struct loop x86_loops[] = {
	{ "while (!flag);", true, "0fb60500010000 84c0 74f5" },
	{ "while (*state != 2);", true, "837f0802 75fa" },
	{ "while (!flag); at -O0", true, "8b0500010000 8945fc 8b45fc 83f001 84c0 75ed" },
	{ "while (!flag) turns++;", true, "4983c101 8b0500010000 85c0 74f2" },
	{ "while (!flag) volatile_turns++;", true,
	  "488b0500020000 4883c001 488905f5010000 8b0504010000 85c0 74e4" },
	{ "while (test_and_set(lock));", true, "89d0 8607 84c0 75f8" },
	{ "for (i = 0; i < n; i++) pause();", true, "f390 83e801 75f9" },
	{ "while (!flag) x = x * a + b;", false, "480fafd6 4801ca 8b0500010000 85c0 74ef" },
	{ "while (node) node = node->next;", false, "488b7f08 4885ff 75f7" },
	{ "the same at -O0", false, "488b45f8 488b00 488945f8 48837df800 75ee" },
	{ "while (text[i]) i++;", false, "4983c201 42803c1700 75f5" },
	{ "for (volatile int i = 0; i < n; i++);", false,
	  "8b44240c 83c001 8944240c 8b44240c 3d9f860100 7eea" },
	{ "while (!flag) atomic_count++;", false, "f048830601 8b07 85c0 74f5" },
	{ "a load and a test that are in no loop", false, "8b07 85c0 c3" },
};

static const struct loop a64_loops[] = {
	{ "while (!flag);", true, "01fcdf08 e1ff0736" },
	{ "while (*state != 2) turns++;", true, "42040091 010840b9 3f080071 a1ffff54" },
	{ "for (i = 0; i < n; i++) yield();", true, "3f2003d5 00040071 c1ffff54" },
	{ "while (!flag) x = x * a + b;", false, "4210039b 01fcdf88 c1ffff34" },
	{ "while (node) node = node->next;", false, "000440f9 e0ffffb5" },
	{ "for (volatile int i = 0; i < n; i++);", false,
	  "e00f40b9 00040011 e00f00b9 e00f40b9 1f00016b 6dffff54" },
};

/* A sample may lie at any instruction of the loop. */
static void check_loop(unsigned machine, const struct loop *loop)
{
	g_auto(GStrv) instructions = g_strsplit(loop->code, " ", -1);
	uint8_t bytes[64];
	CodeSection section = { machine, ADDRESS, bytes, 0 };
	uint64_t address = ADDRESS;

	for (const char *at = loop->code; *at; at += 2 + (at[2] == ' '))
		bytes[section.size++] =
			g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]);
	for (size_t i = 0; instructions[i]; address += strlen(instructions[i++]) / 2) {
		if (spin_loop_has(&section, address) != loop->spins)
			g_error("wrong at instruction %zu of: %s", i, loop->source);
	}
}

static void test_loops(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(x86_loops); i++)
		check_loop(EM_X86_64, &x86_loops[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(a64_loops); i++)
		check_loop(EM_AARCH64, &a64_loops[i]);
}

static void test_random_bytes(void)
{
	g_autoptr(GRand) random = seeded_new();
	unsigned spins = 0;

	for (int round = 0; round < 20000; round++) {
		size_t size = 1 + seeded_below(random, 40);
		g_autofree uint8_t *bytes = g_malloc(size);
		CodeSection section = { round % 2 ? EM_X86_64 : EM_AARCH64, ADDRESS, bytes, size };

		for (size_t i = 0; i < size; i++)
			bytes[i] = g_rand_int(random);
		spins += spin_loop_has(&section, ADDRESS + seeded_below(random, size + 2));
	}
	g_assert_cmpuint(spins, <, 10);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/spin-loop/waiting-is-told-from-computing", test_loops);
	g_test_add_func("/spin-loop/random-bytes-do-not-spin", test_random_bytes);
	return g_test_run();
}
