/*
 * Usage: emulate [-0 NAME] FILE [ARG...]
 *
 * Does what binfmt_misc would: runs an aarch64 program under qemu, and any other as it is. qemu
 * comes back here for each exec. The folders "qemu" and "sysroot" lie beside this program's own.
 *
 * It is linked statically, because LD_PRELOAD names libraries that are not for the host.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_aarch64(const char *path)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;

	return read(file, &header, sizeof header) == sizeof header &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AARCH64;
}

static char *join(const char *first, const char *second)
{
	char *text;

	if (asprintf(&text, "%s%s", first, second) < 0)
		err(127, "asprintf");
	return text;
}

int main(int argc, char **argv)
{
	bool is_named = argc > 3 && strcmp(argv[1], "-0") == 0;
	char **arguments = argv + (is_named ? 3 : 1);
	char *name = is_named ? argv[2] : argv[1];
	char *file = arguments[0];
	char *self = realpath("/proc/self/exe", NULL);
	const char *preload = getenv("LD_PRELOAD");

	if (!file || !self)
		errx(127, "usage: emulate [-0 NAME] FILE [ARG...]");
	if (!is_aarch64(file)) {
		unsetenv("LD_PRELOAD");
		arguments[0] = name;
		execv(file, arguments);
		err(127, "%s", file);
	}

	char *home = dirname(dirname(join(self, "")));
	char *options[] = { join(home, "/qemu/bin/qemu-execve-aarch64"),
			    "-L",
			    join(home, "/sysroot"),
			    "-execve",
			    self,
			    "-0",
			    name,
			    preload ? "-E" : "-U",
			    preload ? join("LD_PRELOAD=", preload) : "LD_PRELOAD" };
	size_t count = sizeof options / sizeof *options;
	char *command[count + argc];

	memcpy(command, options, sizeof options);
	do
		command[count++] = *arguments;
	while (*arguments++);
	unsetenv("LD_PRELOAD");
	execv(command[0], command);
	err(127, "%s", command[0]);
}
