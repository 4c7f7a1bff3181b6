#include "attach/library.h"

#include <gelf.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "attach/glibc.h"
#include "privileges/safe-path.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static size_t measure_segments(Elf *elf)
{
	GElf_Phdr segment;
	size_t size = 0;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		size = MAX(size, segment.p_offset + segment.p_filesz);
	return size;
}

static unsigned find_glibc_version(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;

		const Elf_Data *data = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
		g_autoptr(GBytes) names = data ? g_bytes_new(data->d_buf, data->d_size) : NULL;

		return names ? glibc_newest_version(names) : 0;
	}
	return 0;
}

Library *library_open(const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);

	if (!file)
		return NULL;
	elf_version(EV_CURRENT);

	size_t size = g_mapped_file_get_length(file);
	g_autoptr(Elf) elf = elf_memory(g_mapped_file_get_contents(file), size);
	size_t loaded_size = measure_segments(elf);

	if (loaded_size < SELFMAG || loaded_size > size)
		return fail_null(error, "%s is damaged; install it again", path);

	Library *library = g_new(Library, 1);

	*library = (Library){ g_strdup(path), g_path_get_basename(path), g_steal_pointer(&file),
			      loaded_size, find_glibc_version(elf) };
	return library;
}

void library_free(Library *library)
{
	g_mapped_file_unref(library->file);
	g_free(library->name);
	g_free(library->path);
	g_free(library);
}

bool library_is_visible(const Library *library, const RemoteProcess *process)
{
	g_autofree char *path = g_strdup_printf("%d/root%s", process->tid, library->path);
	struct stat ours, theirs;

	return stat(library->path, &ours) == 0 && fstatat(process->tasks, path, &theirs, 0) == 0 &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* Another thread could have put any file at that number, which root must not overwrite. */
static int open_new_memfd(const RemoteProcess *process, pid_t tid, int descriptor)
{
	g_autofree char *path = g_strdup_printf("%d/fd/%d", tid, descriptor);
	g_auto(Descriptor) handle = openat(process->tasks, path, O_PATH | O_CLOEXEC);
	g_autofree char *pinned = safe_path_of(handle);
	struct statfs system;
	struct stat file;

	if (fstat(handle, &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink || file.st_size ||
	    fstatfs(handle, &system) != 0 || system.f_type != TMPFS_MAGIC)
		return -1;
	return open(pinned, O_WRONLY | O_CLOEXEC);
}

bool library_copy(const Library *library, const RemoteProcess *process, pid_t tid, int descriptor)
{
	g_auto(Descriptor) copy = open_new_memfd(process, tid, descriptor);

	return write(copy, g_mapped_file_get_contents(library->file), library->loaded_size) ==
	       (ssize_t)library->loaded_size;
}
