#include "analysis/bypass/own-functions.h"

#include <string.h>

#include "analysis/bypass/machine-code.h"
#include "analysis/for-each.h"
#include "analysis/symbols/binary.h"

#define FUNCTION_ENTRY(group, name) { #name, BYPASS_##group },
static const struct {
	const char *name;
	enum bypass_group group;
} functions[] = { BYPASS_FUNCTIONS(FUNCTION_ENTRY) };

/* Allocators use these names when they are built not to replace glibc's. */
static const char *const other_mallocs[] = {
	"je_malloc", "_rjem_malloc", "mi_malloc", "tc_malloc", "rpmalloc", "sn_malloc",
};

struct definition {
	uint64_t address;
	uint64_t size;
	bool is_exported;
};

struct file {
	Binary *binary;
	Elf *elf;
	MachineCode *code; /* NULL until it is needed. */
	struct definition definitions[G_N_ELEMENTS(functions)];
	GArray *related;     /* Definitions that may be built on those above, such as strdup(). */
	GHashTable *imports; /* The set of the imported names. */
	const char *other_malloc;
	uint64_t rust_alloc;
	bool has_symbol_table;
	bool is_python;
	Elf_Data *rodata; /* NULL if the file has no such section. */
};

static bool is_related(const char *name)
{
	static const char *const names[] = {
		"malloc",   "calloc", "realloc", "reallocarray",  "valloc",         "pvalloc",
		"memalign", "strdup", "strndup", "aligned_alloc", "posix_memalign", NULL,
	};

	return g_strv_contains(names, name) || g_str_has_prefix(name, "_Zn") ||
	       g_str_has_prefix(name, "pthread_");
}

static void add_function(struct file *file, const char *name, struct definition definition)
{
	if (is_related(name))
		g_array_append_val(file->related, definition);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		if (!file->definitions[i].is_exported && g_str_equal(name, functions[i].name))
			file->definitions[i] = definition;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(other_mallocs); i++) {
		if (g_str_equal(name, other_mallocs[i]))
			file->other_malloc = other_mallocs[i];
	}
	/* Newer compilers mangle it. */
	if (g_str_equal(name, "__rust_alloc") || g_str_has_suffix(name, "12___rust_alloc"))
		file->rust_alloc = definition.address;
	file->is_python |= g_str_equal(name, "PyObject_Malloc");
}

static void read_symbols(struct file *file, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_getdata(section, NULL);
	bool is_dynamic = header->sh_type == SHT_DYNSYM;
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header->sh_link, symbol.st_name);

		if (name && symbol.st_shndx == SHN_UNDEF && is_dynamic)
			g_hash_table_add(file->imports, (char *)name);
		else if (name && symbol.st_shndx != SHN_UNDEF &&
			 GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			add_function(
				file, name,
				(struct definition){ symbol.st_value, symbol.st_size, is_dynamic });
	}
}

static void read_sections(struct file *file)
{
	GElf_Shdr header;

	file->rodata = elf_file_section_data(elf_file_section(file->elf, ".rodata"));
	for (Elf_Scn *section = NULL; elf_file_next_section(file->elf, &section, &header);) {
		file->has_symbol_table |= header.sh_type == SHT_SYMTAB;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_symbols(file, section, &header);
	}
}

static MachineCode *code_of(struct file *file)
{
	if (!file->code)
		file->code = machine_code_new(file->elf, binary_imports(file->binary));
	return file->code;
}

static bool imports(const struct file *file, const char *name)
{
	return g_hash_table_contains(file->imports, name);
}

/* The text is passed in two parts, or else weft would find it in its own executable. */
static bool has_text(const struct file *file, const char *first, const char *second)
{
	g_autofree char *text = g_strconcat(first, second, NULL);

	return file->rodata &&
	       memmem(file->rodata->d_buf, file->rodata->d_size, text, strlen(text));
}

/*
 * Returns whether the file seems to ask dlsym() for the next function of this name. It would bypass
 * weft if it opened libc itself, or asked for a version that weft's function does not have.
 */
static bool looks_up_next(const struct file *file, const char *name)
{
	bool is_versioned = g_str_has_prefix(name, "pthread_cond_");

	if (!file->rodata ||
	    !memmem(file->rodata->d_buf, file->rodata->d_size, name, strlen(name) + 1))
		return false;
	if (imports(file, "dlopen") &&
	    (has_text(file, "libc", ".so") || has_text(file, "libpthread", ".so")))
		return false;
	if (imports(file, "dlvsym") && !is_versioned &&
	    (has_text(file, "GLIBC_", "2.2.5") || has_text(file, "GLIBC_", "2.17") ||
	     has_text(file, "GLIBC_", "2.34")))
		return false;
	return imports(file, "dlsym") || (is_versioned && imports(file, "dlvsym"));
}

static bool is_wrapped_allocation(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		if (functions[i].group <= BYPASS_NEW && g_str_equal(name, functions[i].name))
			return true;
	}
	return false;
}

static bool always_allocates(struct file *file, uint64_t function, bool by_pointer)
{
	/* A call to the file's own malloc() counts, because that is checked separately. */
	uint64_t own_malloc = file->definitions[0].address;
	Callees callees = { is_wrapped_allocation, function == own_malloc ? 0 : own_malloc,
			    by_pointer };

	return machine_code_always_calls(code_of(file), function, &callees);
}

static bool forwards_calls(struct file *file, size_t index)
{
	bool has_next = looks_up_next(file, functions[index].name);

	if (functions[index].group > BYPASS_NEW)
		return has_next;
	return always_allocates(file, file->definitions[index].address, has_next);
}

static bool is_in_related(const struct file *file, uint64_t address)
{
	for_each_element(const struct definition *, other, file->related) {
		if (address - other->address < other->size)
			return true;
	}
	return false;
}

static bool is_called_directly(struct file *file, size_t index)
{
	g_autoptr(GArray) callers =
		machine_code_callers(code_of(file), file->definitions[index].address);

	for (unsigned i = 0; i < callers->len; i++) {
		if (!is_in_related(file, g_array_index(callers, uint64_t, i)))
			return true;
	}
	return false;
}

static const char *find_bundled_allocator(const struct file *file)
{
	/* CPython has mimalloc for its own objects, which never go through malloc() anyway. */
	if (file->is_python)
		return NULL;
	if (file->other_malloc)
		return file->other_malloc;
	if (has_text(file, "<jemalloc", ">: "))
		return "jemalloc";
	if (has_text(file, "TCMALLOC_LARGE_", "ALLOC_REPORT_THRESHOLD"))
		return "tcmalloc";
	return has_text(file, "mimalloc", ": warning: ") ? "mimalloc" : NULL;
}

static bool has_rust_allocator(struct file *file)
{
	if (file->rust_alloc)
		return !always_allocates(file, file->rust_alloc, false);
	/* Rust's standard library imports calloc() only for its default allocator. */
	return !imports(file, "calloc") && has_text(file, "RUST_", "BACKTRACE") &&
	       has_text(file, "memory allocation", " of ");
}

/* A stripped file that can throw bad_alloc but imports no allocator has its own operator new. */
static bool has_stripped_new(const struct file *file)
{
	if (file->has_symbol_table)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		if (functions[i].group <= BYPASS_NEW &&
		    (imports(file, functions[i].name) || file->definitions[i].address))
			return false;
	}
	return imports(file, "_ZTISt9bad_alloc") || imports(file, "_ZSt17__throw_bad_allocv") ||
	       imports(file, "_ZSt28__throw_bad_array_new_lengthv");
}

static const char *find_allocator(struct file *file)
{
	/* If the allocator also exports malloc(), the check of malloc() covers it. */
	const char *bundled =
		file->definitions[0].is_exported ? NULL : find_bundled_allocator(file);

	if (bundled)
		return bundled;
	if (has_rust_allocator(file))
		return "Rust's global allocator";
	return has_stripped_new(file) ? "_Znwm" : NULL;
}

static const char *find_in_debug_file(Binary *binary)
{
	if (binary_defines(binary, functions[0].name))
		return functions[0].name;
	for (size_t i = 0; i < G_N_ELEMENTS(other_mallocs); i++) {
		if (binary_defines(binary, other_mallocs[i]))
			return other_mallocs[i];
	}
	return NULL;
}

OwnFunctions *own_functions_find(Binary *binary, unsigned options)
{
	if (!binary_open(binary))
		return NULL;

	g_autoptr(GArray) related = g_array_new(false, false, sizeof(struct definition));
	g_autoptr(GHashTable) imported = g_hash_table_new(g_str_hash, g_str_equal);
	struct file file = { binary, binary->elf, .related = related, .imports = imported };
	OwnFunctions *own = g_new0(OwnFunctions, 1);

	read_sections(&file);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		OwnGroup *group = &own->groups[functions[i].group];
		/* If there is a malloc(), it decides: calloc() and the rest may return early. */
		bool is_checked = i == 0 || functions[i].group != BYPASS_MALLOC ||
				  !file.definitions[0].address;

		if (!file.definitions[i].address)
			continue;
		group->is_exported |= file.definitions[i].is_exported;
		if (is_checked && !group->not_forwarded && !forwards_calls(&file, i))
			group->not_forwarded = functions[i].name;
		if (options & OWN_WITH_CALLERS && !group->called_directly &&
		    is_called_directly(&file, i))
			group->called_directly = functions[i].name;
	}
	own->allocator = find_allocator(&file);
	if (options & OWN_WITH_DEBUG_FILE && !own->allocator && !file.has_symbol_table &&
	    !file.definitions[0].address && !file.is_python)
		own->allocator = find_in_debug_file(binary);
	g_clear_pointer(&file.code, machine_code_free);
	return own;
}
