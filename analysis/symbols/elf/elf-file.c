#include "analysis/symbols/elf/elf-file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool elf_file_is_special(const char *path)
{
	struct stat status;

	/* Files in /proc that block, such as kmsg, look regular but have no size. */
	return stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size == 0);
}

Elf *elf_file_ref(Elf *elf)
{
	/* This reads the file into memory if it is not mapped. */
	if (!elf_rawfile(elf, NULL))
		return NULL;
	elf_cntl(elf, ELF_C_FDDONE);
	return elf_begin(-1, ELF_C_READ_MMAP_PRIVATE, elf);
}

static Elf *map_file(int fd)
{
	char magic[SELFMAG];

	/* libelf reads the whole of a file that it cannot map, so check first that it is ELF. */
	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	elf_version(EV_CURRENT);

	g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

	return elf_kind(elf) == ELF_K_ELF ? elf_file_ref(elf) : NULL;
}

Elf *elf_file_take_fd(int fd)
{
	if (fd < 0)
		return NULL;

	Elf *elf = map_file(fd);

	close(fd);
	return elf;
}

Elf *elf_file_open_any(const char *path)
{
	if (elf_file_is_special(path))
		return NULL;
	/* The flags matter if the file is replaced after the check. */
	return elf_file_take_fd(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

Elf *elf_file_open(const char *path)
{
	g_autoptr(Elf) elf = elf_file_open_any(path);
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return NULL;
	return g_steal_pointer(&elf);
}

char *elf_file_format_id(const void *bytes, ssize_t size)
{
	GString *hex = g_string_new(NULL);

	for (ssize_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
	return g_string_free(hex, false);
}

char *elf_file_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return elf_file_format_id(bytes, size);
}

bool elf_file_has_build_id(Elf *elf, const char *build_id)
{
	g_autofree char *actual = elf_file_build_id(elf);

	return g_str_equal(actual, build_id);
}

uint64_t elf_file_first_address(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr;
	}
	return 0;
}

bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
	return (*section = elf_nextscn(elf, *section)) && gelf_getshdr(*section, header);
}

uint64_t elf_file_code_start(Elf *elf)
{
	uint64_t start = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
		if (header.sh_flags & SHF_EXECINSTR)
			start = MIN(start, header.sh_addr);
	}
	return start == UINT64_MAX ? 1 : MAX(start, 1);
}

/* Every linker writes .eh_frame_hdr in this form. */
struct unwind_index {
	uint8_t version;
	uint8_t address_encoding;
	uint8_t count_encoding;
	uint8_t entry_encoding;
	int32_t eh_frame;
	uint32_t count;
	struct {
		int32_t start; /* It counts from the index's own address. */
		int32_t rules;
	} entries[];
} __attribute__((packed));

static uint64_t search_unwind_index(const Elf_Data *data, uint64_t base, uint64_t address)
{
	const struct unwind_index *index = data->d_buf;

	if (data->d_size < sizeof *index || index->version != 1 ||
	    index->address_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    index->count_encoding != DW_EH_PE_udata4 ||
	    index->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;

	size_t low = 0;
	size_t high = MIN(index->count, (data->d_size - sizeof *index) / sizeof *index->entries);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (base + index->entries[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? base + index->entries[low - 1].start : 0;
}

uint64_t elf_file_function_before(Elf *elf, uint64_t address)
{
	Elf_Scn *section = elf_file_section(elf, ".eh_frame_hdr");
	const Elf_Data *data = elf_file_section_data(section);
	GElf_Shdr header;

	return data && gelf_getshdr(section, &header)
		       ? search_unwind_index(data, header.sh_addr, address)
		       : 0;
}

const char *elf_file_section_name(Elf *elf, Elf_Scn *section)
{
	const char *name = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(section, &header) &&
	    header.sh_type != SHT_NOBITS)
		name = elf_strptr(elf, names, header.sh_name);
	return name ? name : "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *own = elf_file_section_name(elf, section);

		/* GNU's older compression renames .debug_info to .zdebug_info. */
		if (g_str_equal(own, name) ||
		    (g_str_has_prefix(own, ".z") && g_str_equal(own + 2, name + 1)))
			return section;
	}
	return NULL;
}

Elf_Data *elf_file_section_data(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) ||
	    ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
		return NULL;

	Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

Elf_Data *elf_file_debug_section(Elf *elf, const char *name)
{
	return elf_file_section_data(elf_file_section(elf, name));
}

/* libelf reads a file that it cannot map into the heap, where dropping pages would erase them. */
static bool is_mapped_file(uintptr_t start, size_t size)
{
	g_autofree char *link =
		g_strdup_printf("/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, start,
				(start + size + getpagesize() - 1) & -getpagesize());

	return g_file_test(link, G_FILE_TEST_IS_SYMLINK);
}

void elf_file_release_section(Elf *elf, const char *name)
{
	const Elf_Data *data = elf_file_debug_section(elf, name);
	size_t size = 0;
	uintptr_t file = (uintptr_t)elf_rawfile(elf, &size);

	if (!data || (uintptr_t)data->d_buf - file >= size || !is_mapped_file(file, size))
		return;

	uintptr_t start = ((uintptr_t)data->d_buf + getpagesize() - 1) & -getpagesize();
	uintptr_t end = ((uintptr_t)data->d_buf + data->d_size) & -getpagesize();

	if (start < end)
		madvise((void *)start, end - start, MADV_DONTNEED);
}

void elf_file_replace_section(Elf *elf, const char *name, void *bytes)
{
	Elf_Scn *section = elf_file_section(elf, name);
	/* libelf has two views of the bytes, and which one libdw reads depends on its version. */
	Elf_Data *views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };

	for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
		if (views[i])
			views[i]->d_buf = bytes;
	}
}
