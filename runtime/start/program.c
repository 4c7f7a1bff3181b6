/* This makes its system calls directly, so that they are not recorded and cannot be cancelled. */
#include "runtime/start/program.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/process.h"
#include "unwind/find-object.h"
#include "unwind/machine.h"

#define DEFAULT_PATH "/bin:/usr/bin"

/* The kernel has the same two limits for scripts. */
#define FIRST_LINE_SIZE 256
#define INTERPRETERS_MAX 4

/* Returns how many bytes were read. The rest of @buffer is zeroed. */
static size_t read_at(int file, void *buffer, size_t size, uint64_t offset)
{
	memset(buffer, 0, size);

	long result = machine_system_call(SYS_pread64, file, (uintptr_t)buffer, size, offset);

	return result > 0 ? result : 0;
}

/* Finds a segment of this @type. Unless @address is 0, the segment must contain it. */
static bool find_segment(int file, const ElfW(Ehdr) * header, uint32_t type, uint64_t address,
			 ElfW(Phdr) * segment)
{
	for (size_t i = 0; i < header->e_phnum; i++) {
		read_at(file, segment, sizeof *segment, header->e_phoff + i * sizeof *segment);
		if (segment->p_type == type &&
		    (!address || address - segment->p_vaddr < segment->p_filesz))
			return true;
	}
	return false;
}

/* This rules out a static program, and one for musl or for another glibc. */
static bool has_our_linker(int file, const ElfW(Ehdr) * header)
{
	struct dl_find_object ours;
	ElfW(Phdr) segment;
	char name[FIRST_LINE_SIZE];

	return find_object((void *)_r_debug.r_ldbase, &ours) == 0 &&
	       find_segment(file, header, PT_INTERP, 0, &segment) &&
	       read_at(file, name, sizeof name, segment.p_offset) &&
	       strncmp(name, ours.dlfo_link_map->l_name, sizeof name) == 0;
}

/* Returns the value of the first entry with this @tag, or 0. */
static uint64_t read_dynamic(int file, const ElfW(Phdr) * dynamic, int64_t tag)
{
	ElfW(Dyn) entry;

	for (uint64_t at = dynamic->p_offset;
	     read_at(file, &entry, sizeof entry, at) && entry.d_tag; at += sizeof entry) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

/* AddressSanitizer ends a program in which its library is not the first. */
static bool needs_sanitizer_first(int file, const ElfW(Ehdr) * header)
{
	ElfW(Phdr) segment;
	char name[32];

	if (!find_segment(file, header, PT_DYNAMIC, 0, &segment))
		return false;

	uint64_t address =
		read_dynamic(file, &segment, DT_STRTAB) + read_dynamic(file, &segment, DT_NEEDED);

	if (!find_segment(file, header, PT_LOAD, address, &segment))
		return false;
	read_at(file, name, sizeof name, segment.p_offset + address - segment.p_vaddr);
	return memmem(name, sizeof name, "asan", strlen("asan"));
}

static bool check_path(int folder, const char *path, unsigned depth);

static bool check_file(int file, unsigned depth)
{
	union {
		ElfW(Ehdr) header;
		char line[FIRST_LINE_SIZE];
	} start;
	struct stat status = { 0 };

	if (machine_system_call(SYS_fstat, file, (uintptr_t)&status, 0, 0) != 0 ||
	    status.st_mode & (S_ISUID | S_ISGID) || !read_at(file, &start, sizeof start, 0))
		return false;
	if (start.line[0] == '#' && start.line[1] == '!') {
		start.line[sizeof start.line - 1] = '\0';

		char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");

		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		return depth < INTERPRETERS_MAX && check_path(AT_FDCWD, interpreter, depth + 1);
	}
	return memcmp(start.header.e_ident, __ehdr_start.e_ident, EI_OSABI) == 0 &&
	       start.header.e_machine == __ehdr_start.e_machine &&
	       has_our_linker(file, &start.header) && !needs_sanitizer_first(file, &start.header);
}

static bool is_executable(int folder, const char *path)
{
	struct stat status = { 0 };

	return machine_system_call(SYS_newfstatat, folder, (uintptr_t)path, (uintptr_t)&status,
				   0) == 0 &&
	       S_ISREG(status.st_mode) &&
	       machine_system_call(SYS_faccessat, folder, (uintptr_t)path, X_OK, 0) == 0;
}

static bool check_path(int folder, const char *path, unsigned depth)
{
	if (!is_executable(folder, path))
		return false;

	long file =
		machine_system_call(SYS_openat, folder, (uintptr_t)path, O_RDONLY | O_CLOEXEC, 0);
	bool is_fit = file >= 0 && check_file((int)file, depth);

	if (file >= 0)
		machine_system_call(SYS_close, file, 0, 0, 0);
	return is_fit;
}

static bool check_in_search_path(const char *name)
{
	const char *folder = getenv("PATH") ?: DEFAULT_PATH;
	char path[PATH_MAX];

	for (;; folder++) {
		size_t length = strcspn(folder, ":");

		if (length + 1 + strlen(name) < sizeof path) {
			stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
			if (is_executable(AT_FDCWD, path))
				return check_path(AT_FDCWD, path, 0);
		}
		folder += length;
		if (!*folder)
			return false;
	}
}

bool program_can_preload(int folder, const char *path, bool search)
{
	if (weft_runtime.sandboxed || !path)
		return false;
	if (!*path)
		return check_file(folder, 0);
	return search && !strchr(path, '/') ? check_in_search_path(path)
					    : check_path(folder, path, 0);
}
