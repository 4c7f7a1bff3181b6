#include "probes/drain/module-file.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <urcu/compiler.h>

/* No real file has more. The limit bounds the time that a damaged one can take. */
#define SYMBOLS_MAX (1 << 23)
#define HEADERS_MAX 256

struct symbol_table {
	uint64_t symbols;
	uint64_t size;
	uint64_t names;
};

/* @position is an offset in the file, or else an address. */
static ssize_t read_some(const struct module_file *file, uint64_t position, void *buffer,
			 size_t size)
{
	if (file->descriptor < 0)
		return file->source.read_memory(position, buffer, size);
	return pread(file->descriptor, buffer, size, (off_t)position);
}

static bool read_at(const struct module_file *file, uint64_t position, void *buffer, size_t size)
{
	return read_some(file, position, buffer, size) == (ssize_t)size;
}

static uint64_t position_of(const struct module_file *file, const Elf64_Phdr *segment)
{
	return file->descriptor < 0 ? file->bias + segment->p_vaddr : segment->p_offset;
}

static bool read_segment(const struct module_file *file, unsigned index, Elf64_Phdr *segment)
{
	return index < MIN(file->header.e_phnum, HEADERS_MAX) &&
	       read_at(file, file->start + file->header.e_phoff + index * sizeof *segment, segment,
		       sizeof *segment);
}

static bool read_section(const struct module_file *file, unsigned index, Elf64_Shdr *section)
{
	return index < MIN(file->header.e_shnum, HEADERS_MAX) &&
	       read_at(file, file->header.e_shoff + index * sizeof *section, section,
		       sizeof *section);
}

static bool has_build_id(struct module_file *file, const struct arena_module *module)
{
	Elf64_Phdr segment;

	for (unsigned i = 0; read_segment(file, i, &segment); i++) {
		size_t size = MIN(segment.p_filesz, sizeof file->symbols);

		if (segment.p_type == PT_NOTE &&
		    read_at(file, position_of(file, &segment), file->symbols, size) &&
		    memmem(file->symbols, size, module->build_id, module->build_id_size))
			return true;
	}
	return false;
}

bool module_file_open(struct module_file *file, const struct arena_module *module, const char *path)
{
	const struct module_source *source = &file->source;

	file->descriptor = source->open ? source->open(path, source->data) : -1;
	file->start = file->descriptor < 0 ? module->start : 0;
	file->bias = module->bias;
	if (file->descriptor < 0 && !source->read_memory)
		return false;
	if (read_at(file, file->start, &file->header, sizeof file->header) &&
	    memcmp(file->header.e_ident, ELFMAG, SELFMAG) == 0 &&
	    file->header.e_ident[EI_CLASS] == ELFCLASS64 &&
	    (!module->build_id_size || has_build_id(file, module)))
		return true;
	module_file_close(file);
	return false;
}

void module_file_close(struct module_file *file)
{
	if (file->descriptor >= 0)
		close(file->descriptor);
}

/* A stripped file has only its dynamic symbols. */
static struct symbol_table find_table_in_file(const struct module_file *file)
{
	Elf64_Shdr table = { 0 };
	Elf64_Shdr section;

	for (unsigned i = 0; table.sh_type != SHT_SYMTAB && read_section(file, i, &section); i++) {
		if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
			table = section;
	}
	if (!read_section(file, table.sh_link, &section))
		return (struct symbol_table){ 0 };
	return (struct symbol_table){ table.sh_offset, table.sh_size, section.sh_offset };
}

/* Nothing gives the size of the dynamic symbols, but linkers put their names after them. */
static struct symbol_table find_table_in_memory(const struct module_file *file)
{
	struct symbol_table table = { 0 };
	Elf64_Phdr segment = { 0 };
	Elf64_Dyn entry;

	for (unsigned i = 0; segment.p_type != PT_DYNAMIC; i++) {
		if (!read_segment(file, i, &segment))
			return table;
	}
	for (unsigned i = 0; i < HEADERS_MAX && !(table.symbols && table.names); i++) {
		if (!read_at(file, position_of(file, &segment) + i * sizeof entry, &entry,
			     sizeof entry) ||
		    entry.d_tag == DT_NULL)
			return table;
		if (entry.d_tag == DT_SYMTAB)
			table.symbols = entry.d_un.d_ptr;
		if (entry.d_tag == DT_STRTAB)
			table.names = entry.d_un.d_ptr;
	}
	table.size = table.names > table.symbols ? table.names - table.symbols : 0;
	return table;
}

static const Elf64_Sym *find_function(struct module_file *file, const struct symbol_table *table,
				      uint64_t address)
{
	uint64_t total = MIN(table->size / sizeof(Elf64_Sym), SYMBOLS_MAX);

	for (uint64_t first = 0; first < total; first += CAA_ARRAY_SIZE(file->symbols)) {
		size_t count = MIN(total - first, CAA_ARRAY_SIZE(file->symbols));

		if (!read_at(file, table->symbols + first * sizeof(Elf64_Sym), file->symbols,
			     count * sizeof(Elf64_Sym)))
			return NULL;
		for (const Elf64_Sym *symbol = file->symbols; count--; symbol++) {
			if (address - symbol->st_value < symbol->st_size &&
			    ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
				return symbol;
		}
	}
	return NULL;
}

void module_file_name_function(struct module_file *file, uint64_t address, char *name, size_t size)
{
	struct symbol_table table =
		file->descriptor < 0 ? find_table_in_memory(file) : find_table_in_file(file);
	const Elf64_Sym *symbol = find_function(file, &table, address - file->bias);
	ssize_t length =
		symbol ? read_some(file, table.names + symbol->st_name, name, size - 1) : 0;

	name[MAX(length, 0)] = '\0';
}

bool module_file_read_code(const struct module_file *file, uint64_t address, void *code,
			   size_t size)
{
	Elf64_Phdr segment;

	for (unsigned i = 0; read_segment(file, i, &segment); i++) {
		uint64_t offset = address - file->bias - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
			return read_at(file, position_of(file, &segment) + offset, code, size);
	}
	return false;
}
