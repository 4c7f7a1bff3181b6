#include "runtime/core/module-file.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

#define PAGE_SIZE_MIN 4096

struct segments {
	const ElfW(Phdr) * first;
	size_t count;
};

static struct segments find_segments(const struct dl_find_object *object)
{
	/* If the executable has holes between its segments, @object may be only one segment. */
	if (object->dlfo_link_map == _r_debug.r_map)
		return (struct segments){ (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM) };

	const ElfW(Ehdr) *header = object->dlfo_map_start;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > PAGE_SIZE_MIN ||
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > PAGE_SIZE_MIN)
		return (struct segments){ 0 };
	return (struct segments){ (const void *)((const char *)header + header->e_phoff),
				  header->e_phnum };
}

static bool is_loaded(struct segments segments, const ElfW(Phdr) * part)
{
	for (size_t i = 0; i < segments.count; i++) {
		const ElfW(Phdr) *load = &segments.first[i];

		if (load->p_type == PT_LOAD && load->p_flags & PF_R &&
		    part->p_vaddr >= load->p_vaddr &&
		    part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
			return true;
	}
	return false;
}

static size_t search_notes(const char *notes, const ElfW(Phdr) * segment, uint8_t *id,
			   size_t capacity)
{
	size_t alignment = segment->p_align == 8 ? 8 : 4;

	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t content = roundup(at + sizeof *note + note->n_namesz, alignment);

		if (content + note->n_descsz > segment->p_filesz)
			break;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= capacity &&
		    note->n_namesz == sizeof ELF_NOTE_GNU &&
		    memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
			memcpy(id, notes + content, note->n_descsz);
			return note->n_descsz;
		}
		at = roundup(content + note->n_descsz, alignment);
	}
	return 0;
}

size_t module_file_build_id(const struct dl_find_object *object, uint8_t *id, size_t capacity)
{
	struct segments segments = find_segments(object);
	size_t size = 0;

	for (size_t i = 0; i < segments.count && !size; i++) {
		const ElfW(Phdr) *segment = &segments.first[i];
		uintptr_t notes = object->dlfo_link_map->l_addr + segment->p_vaddr;

		if (segment->p_type == PT_NOTE && is_loaded(segments, segment))
			size = search_notes((const char *)notes, segment, id, capacity);
	}
	return size;
}

/* snprintf() is not safe in a signal handler or on a small stack. */
static char *put_hex(char *out, uintptr_t value)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[value >> shift & 0xf];
	return out;
}

size_t module_file_resolve(const struct dl_find_object *object, char *path, size_t capacity)
{
	struct segments segments = find_segments(object);
	size_t page = getauxval(AT_PAGESZ);

	/*
	 * The kernel names each mapping by its address range. A segment that was split or merged
	 * has a different range, so try each in turn.
	 */
	for (size_t i = 0; i < segments.count; i++) {
		const ElfW(Phdr) *load = &segments.first[i];
		uintptr_t start = object->dlfo_link_map->l_addr + load->p_vaddr;
		char link[64] = "/proc/self/map_files/";
		char *end = link + strlen(link);

		if (load->p_type != PT_LOAD)
			continue;
		end = put_hex(end, start / page * page);
		*end++ = '-';
		put_hex(end, roundup(start + load->p_filesz, page));

		ssize_t length = readlink(link, path, capacity);

		if (length > 0)
			return length;
	}
	return 0;
}
