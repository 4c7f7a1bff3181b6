#include "cli/record/program.h"

#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "os/descriptor.h"
#include "weft/handover.h"

#define LIBRARY "libweft-record.so"

/* The kernel's limits for "#!". */
#define INTERPRETERS_MAX 5
#define SCRIPT_LINE_MAX 256

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* The dynamic linker ignores LD_PRELOAD for a program that gains privileges. */
static bool check_privileges(const char *path, const struct stat *file, GError **error)
{
	struct statvfs mount;
	const char *what = NULL;

	if (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID)
		return true;
	if (file->st_mode & S_ISUID && file->st_uid != getuid())
		what = "is setuid";
	else if (file->st_mode & S_ISGID && file->st_mode & S_IXGRP && file->st_gid != getgid())
		what = "is setgid";
	else if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		what = "has file capabilities";
	return !what || fail(error,
			     "%s %s, so the dynamic linker will not preload weft into it; "
			     "record an ordinary copy",
			     path, what);
}

static bool has_soname(Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, segment->p_offset, segment->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_SONAME)
			return true;
	}
	return false;
}

static bool check_elf(const char *path, Elf *elf, GError **error)
{
	extern const Elf64_Ehdr __ehdr_start;
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (gelf_getehdr(elf, &header) && (header.e_machine != __ehdr_start.e_machine ||
					   gelf_getclass(elf) != __ehdr_start.e_ident[EI_CLASS]))
		return fail(error, "%s is built for another architecture than weft", path);

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		/* The dynamic linker itself has no interpreter, and can be run as a command. */
		if (segment.p_type == PT_DYNAMIC && has_soname(elf, &segment))
			return true;
		if (segment.p_type != PT_INTERP)
			continue;

		Elf_Data *name =
			elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE);

		if (name && g_strstr_len(name->d_buf, name->d_size, "ld-musl"))
			return fail(error, "%s uses musl, and weft needs glibc", path);
		return true;
	}
	return fail(error,
		    "%s is statically linked, so weft cannot be preloaded into it; "
		    "link it dynamically",
		    path);
}

/* Sets *@interpreter for a script. An unreadable file passes, as it may still be executable. */
static bool check_contents(const char *path, const struct stat *file, char **interpreter,
			   GError **error)
{
	g_auto(Descriptor) descriptor = open(path, O_RDONLY | O_CLOEXEC);
	char line[SCRIPT_LINE_MAX + 1] = "";

	if (read(descriptor, line, SCRIPT_LINE_MAX) > 2 && g_str_has_prefix(line, "#!")) {
		char *start = line + 2 + strspn(line + 2, " \t");

		*interpreter = g_strndup(start, strcspn(start, " \t\n"));
		return true;
	}
	elf_version(EV_CURRENT);

	g_autoptr(Elf) elf = elf_begin(descriptor, ELF_C_READ, NULL);

	return check_privileges(path, file, error) &&
	       (elf_kind(elf) != ELF_K_ELF || check_elf(path, elf, error));
}

static bool check(const char *path, int depth, GError **error)
{
	g_autofree char *interpreter = NULL;
	struct stat file;

	if (stat(path, &file) != 0)
		return fail_as(error, errno == ENOENT ? ERROR_NO_PROGRAM : ERROR_CANNOT_EXECUTE,
			       "cannot run %s: %s", path, g_strerror(errno));
	if (!S_ISREG(file.st_mode))
		return fail_as(error, ERROR_CANNOT_EXECUTE, "cannot run %s: it is not a file",
			       path);
	if (access(path, X_OK) != 0)
		return fail_as(error, ERROR_CANNOT_EXECUTE, "cannot run %s: %s", path,
			       g_strerror(errno));
	if (!check_contents(path, &file, &interpreter, error))
		return false;
	if (!interpreter || !*interpreter || depth == INTERPRETERS_MAX)
		return true;
	if (g_str_has_suffix(interpreter, "\r"))
		return fail_as(error, ERROR_CANNOT_EXECUTE,
			       "cannot run %s: its #! line ends in a carriage return", path);
	if (check(interpreter, depth + 1, error))
		return true;
	g_prefix_error(error, "the interpreter of %s: ", path);
	return false;
}

char *program_find(const char *name, GError **error)
{
	g_autofree char *path = strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);

	if (!path) {
		g_autofree char *hint = g_strdup_printf("; try ./%s", name);

		g_set_error(error, WEFT_ERROR, ERROR_NO_PROGRAM,
			    "cannot run %s: not found in PATH%s", name,
			    g_file_test(name, G_FILE_TEST_IS_REGULAR) ? hint : "");
		return NULL;
	}
	return check(path, 0, error) ? g_steal_pointer(&path) : NULL;
}

static GStrv prepend(GStrv environment, const char *variable, const char *item)
{
	const char *rest = g_environ_getenv(environment, variable);
	g_autofree char *value = g_strjoin(":", item, rest && *rest ? rest : NULL, NULL);

	return g_environ_setenv(environment, variable, value, true);
}

GStrv program_environment(const char *libraries, const char *handover)
{
	GStrv environment = g_environ_setenv(g_get_environ(), HANDOVER_VARIABLE, handover, true);
	g_autofree char *library = g_build_filename(libraries, LIBRARY, NULL);

	/* Without this, AddressSanitizer refuses to start when another library is loaded first. */
	environment = prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");

	/* LD_PRELOAD is split at spaces, so a folder with a space goes in LD_LIBRARY_PATH. */
	if (!strchr(library, ' '))
		return prepend(environment, "LD_PRELOAD", library);
	return prepend(prepend(environment, "LD_LIBRARY_PATH", libraries), "LD_PRELOAD", LIBRARY);
}
