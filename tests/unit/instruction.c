/* The instruction decoder, against objdump on the whole of libc, and on random bytes. */
#include "analysis/symbols/elf/instruction.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "tests/unit/seeded.h"

#ifdef __x86_64__
/* A line is "ADDRESS:\tBYTES\tTEXT". Returns whether it had an instruction. */
static bool compare_with_line(char *line)
{
	uint8_t bytes[32] = { 0 };
	char *rest;
	CodeSection section = { EM_X86_64, g_ascii_strtoull(line, &rest, 16), bytes, 0 };
	const char *text = g_str_has_prefix(rest, ":\t") ? strchr(rest + 2, '\t') : NULL;

	if (!text)
		return false;
	for (rest += 2; g_ascii_isxdigit(*rest); rest += 3)
		bytes[section.size++] = g_ascii_strtoull(rest, NULL, 16);
	/* objdump joins fwait to the next instruction. */
	if (bytes[0] == 0x9b)
		return false;

	Instruction instruction = instruction_at(&section, section.address);
	const char *comment = strstr(text, "# ");

	if (instruction.size != section.size)
		g_error("%u bytes for %s", instruction.size, line);
	if (strstr(text, "(%rip)") && comment)
		g_assert_cmphex(instruction.operand, ==, g_ascii_strtoull(comment + 2, NULL, 16));
	if (text[1] == 'j' || g_str_has_prefix(text, "\tcall")) {
		g_assert_cmpint(instruction.flow, ==,
				text[1] == 'c'                    ? FLOW_CALL
				: g_str_has_prefix(text, "\tjmp") ? FLOW_JUMP
								  : FLOW_BRANCH);
		g_assert_cmphex(instruction.target, ==,
				g_ascii_strtoull(strchr(text, ' '), NULL, 16));
	}
	if (g_str_has_prefix(text, "\tret"))
		g_assert_cmpint(instruction.flow, ==, FLOW_RETURN);
	return true;
}

static void test_agrees_with_objdump(void)
{
	g_autofree char *listing = NULL;
	unsigned count = 0;
	Dl_info libc;

	g_assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
	g_assert_true(g_spawn_sync(
		NULL,
		(char *[]){ "objdump", "-d", "--insn-width=16", (char *)libc.dli_fname, NULL },
		NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL, NULL, NULL));
	for (char *rest = listing, *line; (line = strsep(&rest, "\n"));)
		count += compare_with_line(line);
	g_assert_cmpuint(count, >, 100000);
}
#endif

static void test_aarch64(void)
{
	/* The words are what llvm-mc assembles from the comments. */
	static const struct {
		uint32_t word;
		Flow flow;
		uint64_t target;
		uint64_t operand;
	} cases[] = {
		{ 0xd0000010, FLOW_NEXT, 0, 0 },         /* adrp x16, #8192 */
		{ 0xf9400e11, FLOW_NEXT, 0, 0x12018 },   /* ldr x17, [x16, #24] */
		{ 0xd61f0220, FLOW_JUMP, 0, 0 },         /* br x17 */
		{ 0x97fffffd, FLOW_CALL, 0x10000, 0 },   /* bl #-12 */
		{ 0x14000004, FLOW_JUMP, 0x10020, 0 },   /* b #16 */
		{ 0x54ffffe1, FLOW_BRANCH, 0x10010, 0 }, /* b.ne #-4 */
		{ 0xb4000040, FLOW_BRANCH, 0x10020, 0 }, /* cbz x0, #8 */
		{ 0x3717ffe1, FLOW_BRANCH, 0x10018, 0 }, /* tbnz w1, #2, #-4 */
		{ 0xd63f0020, FLOW_CALL, 0, 0 },         /* blr x1 */
		{ 0xd65f03c0, FLOW_RETURN, 0, 0 },       /* ret */
		{ 0xd4207d00, FLOW_TRAP, 0, 0 },         /* brk #1000 */
	};
	uint32_t words[G_N_ELEMENTS(cases)];
	CodeSection section = { EM_AARCH64, 0x10000, (const uint8_t *)words, sizeof words };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		words[i] = GUINT32_TO_LE(cases[i].word);

		Instruction instruction = instruction_at(&section, section.address + 4 * i);

		g_assert_cmpint(instruction.flow, ==, cases[i].flow);
		g_assert_cmphex(instruction.target, ==, cases[i].target);
		g_assert_cmphex(instruction.operand, ==, cases[i].operand);
	}
}

static void test_stays_within_the_section(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 200000; round++) {
		uint8_t bytes[20];
		CodeSection section = { round % 4 ? EM_X86_64 : EM_AARCH64, 0, bytes,
					seeded_below(random, sizeof bytes) };

		/* Prefixes make the longest instructions. */
		for (size_t i = 0; i < sizeof bytes; i++)
			bytes[i] = seeded_below(random, 3) ? 0x66 : seeded_below(random, 256);

		Instruction instruction = instruction_at(&section, 0);

		g_assert_cmpuint(instruction.size, <=, MIN(section.size, 15));
		g_assert_true((instruction.size == 0) == (instruction.flow == FLOW_UNKNOWN));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#ifdef __x86_64__
	g_test_add_func("/instruction/agrees-with-objdump", test_agrees_with_objdump);
#endif
	g_test_add_func("/instruction/aarch64", test_aarch64);
	g_test_add_func("/instruction/stays-within-the-section", test_stays_within_the_section);
	return g_test_run();
}
