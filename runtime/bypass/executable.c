#include "runtime/bypass/executable.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "resident/line-reader.h"
#include "runtime/bypass/linkage.h"
#include "runtime/core/guard.h"

/* To ask the collector is quicker than to search a larger table of names. */
#define NAMES_SIZE_MAX (1 << 20)

static bool exports_allocator(void)
{
	struct linkage linkage;

	linkage_prepare();
	linkage_init(&linkage, _r_debug.r_map);
	return linkage.defines & (linkage_symbols(ROLE_REPLACEABLE, BYPASS_MALLOC) |
				  linkage_symbols(ROLE_REPLACEABLE, BYPASS_NEW));
}

/* The ending "malloc" covers je_malloc and its like. An import's name usually ends in a version. */
static bool has_allocator_name(const char *names, size_t size)
{
	static const char endings[][12] = { "malloc", "_Znwm", "_Znam", "_rust_alloc" };

	for (size_t i = 0; i < CAA_ARRAY_SIZE(endings); i++) {
		if (size > NAMES_SIZE_MAX ||
		    memmem(names, size, endings[i], strlen(endings[i]) + 1))
			return true;
	}
	return false;
}

static bool has_allocator_symbol(const char *file, size_t size)
{
	const ElfW(Ehdr) *header = (const void *)file;

	if (size < sizeof *header || header->e_shoff > size ||
	    header->e_shnum > (size - header->e_shoff) / sizeof(ElfW(Shdr)))
		return false;

	const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);

	for (size_t i = 0; i < header->e_shnum; i++) {
		if (sections[i].sh_type != SHT_SYMTAB || sections[i].sh_link >= header->e_shnum)
			continue;

		const ElfW(Shdr) *names = &sections[sections[i].sh_link];

		return names->sh_offset <= size && names->sh_size <= size - names->sh_offset &&
		       has_allocator_name(file + names->sh_offset, names->sh_size);
	}
	return false;
}

static bool file_has_allocator(void)
{
	int file = proc_file_open("/proc/self", "exe");
	struct stat status = { 0 };

	if (file < 0)
		return false;
	fstat(file, &status);

	char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);

	proc_file_close(file);
	if (bytes == MAP_FAILED)
		return false;

	bool has_symbol = has_allocator_symbol(bytes, status.st_size);

	munmap(bytes, status.st_size);
	return has_symbol;
}

bool executable_may_have_allocator(void)
{
	int saved_errno = errno, cancel_state;
	uintptr_t guard = guard_mute();

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	bool may_have = exports_allocator() || (!weft_runtime.sandboxed && file_has_allocator());

	pthread_setcancelstate(cancel_state, NULL);
	guard_unmute(guard);
	errno = saved_errno;
	return may_have;
}
