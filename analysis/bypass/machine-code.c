#include "analysis/bypass/machine-code.h"

#include "analysis/for-each.h"
#include "analysis/symbols/elf/instruction.h"

/* Unoptimized Rust goes through about ten functions on its way to malloc(). */
#define CALL_DEPTH_MAX 16
#define INSTRUCTIONS_MAX 200000

/* The dynamic linker fills a slot of the GOT with an import, or with an address in the file. */
struct slot {
	const char *import;
	uint64_t address;
};

struct MachineCode {
	const GPtrArray *sections; /* Of CodeSection. */
	GHashTable *slots;         /* Address -> struct slot */
	GHashTable *starts;        /* The addresses of functions. */
};

struct search {
	MachineCode *code;
	const Callees *callees;
	/* Function's address -> result, which is false while it is being followed */
	GHashTable *results;
	unsigned instructions;
};

static bool is_in_got(uint64_t address, const GArray *gots)
{
	for_each_element(const GElf_Shdr *, got, gots) {
		if (address - got->sh_addr < got->sh_size)
			return true;
	}
	return false;
}

static void add_slots(MachineCode *code, Elf *elf, Elf_Scn *section, const GArray *gots)
{
	GElf_Shdr header;
	GElf_Shdr symbols_header;
	GElf_Rela relocation;

	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &symbols_header))
		return;

	Elf_Data *relocations = elf_getdata(section, NULL);
	Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		struct slot slot = { 0 };
		GElf_Sym symbol;

		if (!is_in_got(relocation.r_offset, gots) ||
		    !gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		if (GELF_R_SYM(relocation.r_info) && symbol.st_shndx == SHN_UNDEF)
			slot.import = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		else
			slot.address = symbol.st_value + relocation.r_addend;
		g_hash_table_insert(code->slots, GSIZE_TO_POINTER(relocation.r_offset),
				    g_memdup2(&slot, sizeof slot));
	}
}

static void add_starts(MachineCode *code, Elf_Data *symbols)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			g_hash_table_add(code->starts, GSIZE_TO_POINTER(symbol.st_value));
	}
}

MachineCode *machine_code_new(Elf *elf, Imports *imports)
{
	MachineCode *code = g_new(MachineCode, 1);
	g_autoptr(GArray) gots = g_array_new(false, false, sizeof(GElf_Shdr));
	GElf_Shdr header;

	code->sections = imports_code_sections(imports);
	code->slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	code->starts = g_hash_table_new(NULL, NULL);
	for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
		if (header.sh_type == SHT_SYMTAB)
			add_starts(code, elf_getdata(section, NULL));
		if (g_str_has_prefix(elf_file_section_name(elf, section), ".got"))
			g_array_append_val(gots, header);
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		add_slots(code, elf, section, gots);
	return code;
}

void machine_code_free(MachineCode *code)
{
	g_hash_table_unref(code->slots);
	g_hash_table_unref(code->starts);
	g_free(code);
}

static Instruction decode(const MachineCode *code, uint64_t address)
{
	for_each_item(const CodeSection *, section, code->sections) {
		if (address - section->address < section->size)
			return instruction_at(section, address);
	}
	return (Instruction){ 0 };
}

static bool never_returns(const char *import)
{
	static const char *const names[] = {
		"abort",
		"exit",
		"_exit",
		"_Exit",
		"__assert_fail",
		"__cxa_throw",
		"__cxa_rethrow",
		"__stack_chk_fail",
		"_Unwind_Resume",
		"_ZSt9terminatev",
		NULL,
	};

	return g_strv_contains(names, import) || g_pattern_match_simple("_Z*St*__throw_*", import);
}

static bool always_calls(struct search *search, uint64_t function, unsigned depth);

/*
 * Follows one path from @address, and adds the targets of its branches to @pending. Returns false
 * if the function may return along this path without making the call.
 */
static bool follow_path(struct search *search, uint64_t address, unsigned depth, GHashTable *seen,
			GArray *pending)
{
	/* A call through a register is assumed to use the GOT slot that was read last. */
	const struct slot *slot = NULL;

	while (address != search->callees->function &&
	       g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
		Instruction instruction = decode(search->code, address);
		uint64_t target = instruction.target;

		if (instruction.flow == FLOW_UNKNOWN || instruction.flow == FLOW_RETURN ||
		    ++search->instructions > INSTRUCTIONS_MAX)
			return false;
		if (instruction.flow == FLOW_TRAP)
			return true;

		const struct slot *read = g_hash_table_lookup(
			search->code->slots, GSIZE_TO_POINTER(instruction.operand));

		address += instruction.size;
		if (read || (instruction.operand && instruction.flow != FLOW_NEXT))
			slot = read;
		if (instruction.flow == FLOW_BRANCH)
			g_array_append_val(pending, target);
		/* Only a call that never returns, such as a panic, leads into the next function. */
		if (instruction.flow != FLOW_JUMP &&
		    g_hash_table_contains(search->code->starts, GSIZE_TO_POINTER(address)))
			return true;
		if (instruction.flow != FLOW_CALL && instruction.flow != FLOW_JUMP)
			continue;
		if (!target && !slot && search->callees->by_pointer)
			return true;
		if (!target && slot && slot->import &&
		    (search->callees->is_import(slot->import) || never_returns(slot->import)))
			return true;
		if (!target && slot)
			target = slot->address;
		if (instruction.flow == FLOW_JUMP && !target)
			return false;
		if (instruction.flow == FLOW_JUMP)
			address = target;
		else if (target && always_calls(search, target, depth + 1))
			return true;
		slot = NULL;
	}
	return true;
}

static bool always_calls(struct search *search, uint64_t function, unsigned depth)
{
	void *key = GSIZE_TO_POINTER(function);
	void *known;

	if (g_hash_table_lookup_extended(search->results, key, NULL, &known))
		return known;
	if (depth > CALL_DEPTH_MAX)
		return false;

	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof function);
	bool result = true;

	g_hash_table_insert(search->results, key, GINT_TO_POINTER(false));
	g_array_append_val(pending, function);
	for (unsigned i = 0; result && i < pending->len; i++)
		result = follow_path(search, g_array_index(pending, uint64_t, i), depth, seen,
				     pending);
	g_hash_table_insert(search->results, key, GINT_TO_POINTER(result));
	return result;
}

bool machine_code_always_calls(MachineCode *code, uint64_t function, const Callees *callees)
{
	g_autoptr(GHashTable) results = g_hash_table_new(NULL, NULL);
	struct search search = { code, callees, results, 0 };

	return function && always_calls(&search, function, 0);
}

GArray *machine_code_callers(MachineCode *code, uint64_t function)
{
	GArray *callers = g_array_new(false, false, sizeof function);

	for_each_item(const CodeSection *, section, code->sections) {
		/*
		 * Every byte is tried. Two-byte jumps are ignored, since they could match by
		 * chance.
		 */
		for (uint64_t at = section->address; at - section->address < section->size; at++) {
			Instruction instruction = instruction_at(section, at);

			if (instruction.target == function && instruction.size > 2)
				g_array_append_val(callers, at);
		}
	}
	return callers;
}
