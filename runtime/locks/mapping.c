#include "runtime/locks/mapping.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "weft/hash.h"

/* The columns of /proc/PID/maps: "start-end perms offset major:minor inode path". */
enum column {
	START,
	END,
	PERMISSIONS,
	OFFSET,
	MAJOR,
	MINOR,
	INODE,
	PATH
};

struct line {
	enum column column;
	uint64_t numbers[PATH]; /* The inode is decimal, but it is only hashed, so hex will do. */
	bool shared;
};

/* Returns true at the end of the line. */
static bool parse_character(struct line *line, char character)
{
	if (character == '\n')
		return true;
	if (line->column == PATH)
		return false;
	if (character == ' ' || character == ':' || (character == '-' && line->column == START))
		line->column++;
	else if (line->column == PERMISSIONS)
		line->shared = character == 's';
	else
		line->numbers[line->column] =
			line->numbers[line->column] * 16 +
			(character <= '9' ? character - '0' : character - 'a' + 10);
	return false;
}

static uint32_t identify(struct line *line, uintptr_t address)
{
	uint64_t hash = 0;

	if (!line->shared)
		return MAPPING_PRIVATE;
	line->numbers[OFFSET] += address - line->numbers[START];
	for (enum column column = OFFSET; column <= INODE; column++)
		hash = ((hash ^ hash >> 32) + line->numbers[column]) * HASH_MULTIPLIER;
	return (uint32_t)(hash >> 32) | 1U << 31;
}

uint32_t mapping_identify(uintptr_t address, void *scratch, size_t scratch_size)
{
	long maps = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	struct line line = { 0 };
	uint32_t identity = 0;
	long size;

	if (maps < 0)
		return 0;
	while (!identity && (size = syscall(SYS_read, maps, scratch, scratch_size)) > 0) {
		for (long i = 0; i < size && !identity; i++) {
			if (!parse_character(&line, ((const char *)scratch)[i]))
				continue;
			if (address >= line.numbers[START] && address < line.numbers[END])
				identity = identify(&line, address);
			line = (struct line){ 0 };
		}
	}
	syscall(SYS_close, maps);
	return identity;
}
