#include "sampler/module-list.h"

#include <elf.h>
#include <sys/param.h>
#include <unistd.h>

#include "analysis/for-each.h"
#include "sampler/unwinder/protocol.h"

#define SEGMENTS_MAX 64
#define NOTES_SIZE_MAX 1024

static bool read_memory(int memory, uint64_t address, void *buffer, size_t size)
{
	return pread(memory, buffer, size, (off_t)address) == (ssize_t)size;
}

static enum code_role choose_role(const char *path)
{
	static const struct {
		const char *prefix;
		enum code_role role;
	} roles[] = {
		{ "libc.so", CODE_GLIBC },
		{ "ld-linux", CODE_GLIBC },
		{ "libgomp", CODE_OPENMP },
		{ "libweft-", CODE_WEFT },
		{ "liblttng-ust-pthread-wrapper.", CODE_WEFT },
		{ "liblttng-ust-libc-wrapper.", CODE_WEFT },
		{ "liblttng-ust-cyg-profile", CODE_WEFT },
	};
	g_autofree char *name = g_path_get_basename(path);

	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
		if (g_str_has_prefix(name, roles[i].prefix))
			return roles[i].role;
	}
	return CODE_ORDINARY;
}

static void read_build_id(int memory, const Elf64_Phdr *segment, struct listed_module *module)
{
	uint8_t notes[NOTES_SIZE_MAX];
	uint64_t address = module->bias + segment->p_vaddr;
	size_t size = MIN(segment->p_filesz, sizeof notes);
	size_t alignment = segment->p_align == 8 ? 8 : 4;
	Elf64_Nhdr note;

	if (!read_memory(memory, address, notes, size))
		return;
	for (size_t at = 0; at + sizeof note <= size;) {
		memcpy(&note, notes + at, sizeof note);

		size_t content = roundup(at + sizeof note + note.n_namesz, alignment);

		if (content + note.n_descsz > size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= BUILD_ID_SIZE_MAX &&
		    note.n_namesz == sizeof ELF_NOTE_GNU &&
		    memcmp(notes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
			module->build_id_address = address + content;
			module->build_id_size = note.n_descsz;
			memcpy(module->build_id, notes + content, note.n_descsz);
		}
		at = roundup(content + note.n_descsz, alignment);
	}
}

/* @code->start is where the file's first page is mapped. */
static bool read_headers(int memory, struct code_module *code, struct listed_module *module)
{
	Elf64_Ehdr header;
	Elf64_Phdr segments[SEGMENTS_MAX];

	if (!read_memory(memory, code->start, &header, sizeof header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > SEGMENTS_MAX ||
	    !read_memory(memory, code->start + header.e_phoff, segments,
			 header.e_phnum * sizeof *segments))
		return false;

	const Elf64_Phdr *end = segments + header.e_phnum;

	for (const Elf64_Phdr *load = segments; load < end; load++) {
		if (load->p_type != PT_LOAD)
			continue;
		if (!code->end)
			module->bias = code->start - (load->p_vaddr - load->p_offset);
		code->end = module->bias + load->p_vaddr + load->p_memsz;
		if (load->p_flags & PF_X) {
			code->code_start = code->code_start ?: module->bias + load->p_vaddr;
			code->code_end = code->end;
		}
	}
	for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			code->eh_frame_hdr = module->bias + segment->p_vaddr;
		else if (segment->p_type == PT_NOTE && !module->build_id_size)
			read_build_id(memory, segment, module);
	}
	return code->end > code->start;
}

static void add_module(struct module_list *list, int memory, const struct mapping *first)
{
	struct code_module code = { .start = first->start, .role = choose_role(first->path) };
	struct listed_module module = { 0 };

	if (list->code->len >= UNWINDER_MODULES_MAX || !read_headers(memory, &code, &module))
		return;
	/* This is the dynamic linker's name for it, which the process's own stacks have. */
	module.path = g_strdup(first->inode ? first->path : "linux-vdso.so.1");
	g_array_append_val(list->code, code);
	g_array_append_val(list->details, module);
}

static void clear_details(void *module)
{
	g_free(((struct listed_module *)module)->path);
}

/* Only files with code are read, because reading a device's mapping could have an effect. */
void module_list_init(struct module_list *list, int memory, const GArray *mappings)
{
	static uint64_t last_version;
	const struct mapping *first = NULL;
	uint64_t covered_until = 0;

	*list = (struct module_list){ g_array_new(false, false, sizeof(struct code_module)),
				      g_array_new(false, false, sizeof(struct listed_module)),
				      ++last_version };
	g_array_set_clear_func(list->details, clear_details);
	for_each_element(const struct mapping *, mapping, mappings) {
		bool has_file = mapping->inode || g_str_equal(mapping->path, "[vdso]");
		/* With lld, several segments of a small library may start in its first page. */
		bool continues =
			first && first->inode == mapping->inode && covered_until == mapping->start;

		if (has_file && mapping->offset == 0 && !continues)
			first = mapping;
		covered_until = mapping->end;
		if (mapping->is_executable && has_file && first && first->inode == mapping->inode) {
			add_module(list, memory, first);
			first = NULL;
		}
	}
}

void module_list_deinit(struct module_list *list)
{
	g_clear_pointer(&list->code, g_array_unref);
	g_clear_pointer(&list->details, g_array_unref);
}

int module_list_find(const struct module_list *list, uint64_t address)
{
	const struct code_module *all = (const struct code_module *)(void *)list->code->data;
	const struct code_module *found = code_module_find(all, list->code->len, address);

	return found ? (int)(found - all) : -1;
}

bool module_list_is_still_loaded(const struct module_list *list, int index, int memory)
{
	const struct listed_module *module =
		&g_array_index(list->details, struct listed_module, index);
	uint8_t found[BUILD_ID_SIZE_MAX];

	if (!module->build_id_size)
		return read_memory(memory,
				   g_array_index(list->code, struct code_module, index).start,
				   found, SELFMAG) &&
		       memcmp(found, ELFMAG, SELFMAG) == 0;
	return read_memory(memory, module->build_id_address, found, module->build_id_size) &&
	       memcmp(found, module->build_id, module->build_id_size) == 0;
}
