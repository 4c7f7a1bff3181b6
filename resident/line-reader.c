#include "resident/line-reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "unwind/machine.h"

#define PATH_SIZE 64

int proc_file_open(const char *folder, const char *name)
{
	char path[PATH_SIZE];

	if (strlen(folder) + strlen(name) + 2 > sizeof path)
		return -1;
	stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
	return (int)machine_system_call(SYS_openat, (uintptr_t)AT_FDCWD, (uintptr_t)path,
					O_RDONLY | O_CLOEXEC, 0);
}

void proc_file_close(int file)
{
	if (file >= 0)
		machine_system_call(SYS_close, file, 0, 0, 0);
}

bool line_reader_open(struct line_reader *reader, const char *folder, const char *name)
{
	reader->file = proc_file_open(folder, name);
	reader->next = reader->end = 0;
	reader->is_in_long_line = false;
	return reader->file >= 0;
}

static bool read_more(struct line_reader *reader)
{
	reader->end -= reader->next;
	memmove(reader->text, reader->text + reader->next, reader->end);
	reader->next = 0;

	long size =
		machine_system_call(SYS_read, reader->file, (uintptr_t)(reader->text + reader->end),
				    sizeof reader->text - reader->end, 0);

	if (size > 0)
		reader->end += size;
	return size > 0;
}

const char *line_reader_next(struct line_reader *reader)
{
	for (;;) {
		char *line = reader->text + reader->next;
		size_t size = reader->end - reader->next;
		char *newline = memchr(line, '\n', size);
		bool is_rest = reader->is_in_long_line;

		if (!newline && size < sizeof reader->text) {
			if (!read_more(reader))
				return NULL;
			continue;
		}
		size = newline ? (size_t)(newline - line) + 1 : size;
		line[size - 1] = '\0';
		reader->next += size;
		reader->is_in_long_line = !newline;
		if (!is_rest)
			return line;
	}
}

void line_reader_close(struct line_reader *reader)
{
	proc_file_close(reader->file);
}

const char *line_after(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++) {
		if (*text != *prefix)
			return NULL;
	}
	return text;
}

uint64_t line_take_number(const char **text, unsigned base)
{
	const char *at = *text + strspn(*text, " \t");
	uint64_t number = 0;

	for (;; at++) {
		if (*at >= '0' && *at <= '9')
			number = number * base + (*at - '0');
		else if (base == 16 && *at >= 'a' && *at <= 'f')
			number = number * base + (*at - 'a' + 10);
		else
			break;
	}
	*text = at;
	return number;
}

bool line_read_size(const char *line, const char *key, uint64_t *bytes)
{
	const char *value = line_after(line, key);

	if (value)
		*bytes = line_take_number(&value, 10) * 1024;
	return value;
}
