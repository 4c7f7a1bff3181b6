#include "collector/perf-map.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANGES_MAX (1 << 19)
#define BLOCK_BYTES (64 << 10)

/* A file with more than this still to read is read from this far before its end. */
#define UPDATE_BYTES_MAX (64 << 20)

struct PerfMap {
	int file;
	struct stat status; /* As it was at the last update. */
	off_t offset;       /* Where the first line begins that has not been read. */
	bool is_in_line;    /* @offset is in the middle of a line, which is to be skipped. */
	char tail[64];      /* The bytes before @offset. They change if the file is rewritten. */
	size_t tail_size;
	JitRanges *ranges;
};

PerfMap *perf_map_new(int file)
{
	PerfMap *map = g_new(PerfMap, 1);

	*map = (PerfMap){ .file = file, .ranges = jit_ranges_new() };
	return map;
}

void perf_map_free(PerfMap *map)
{
	close(map->file);
	jit_ranges_free(map->ranges);
	g_free(map);
}

/* Reads a hexadecimal number, with or without "0x", and the spaces that must follow it. */
static bool take_number(char **text, uint64_t *number)
{
	char *end;

	if (!g_ascii_isxdigit(**text))
		return false;
	*number = g_ascii_strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text > end;
}

/* Returns what jit_ranges_add() does. */
static uint32_t add_line(PerfMap *map, char *line)
{
	uint64_t start, size;

	if (!take_number(&line, &start) || !take_number(&line, &size) || !*g_strchomp(line))
		return 0;
	line[strnlen(line, PERF_MAP_NAME_MAX)] = '\0';
	if (g_tree_nnodes(map->ranges) >= RANGES_MAX && !jit_ranges_find(map->ranges, start))
		return 0;
	return jit_ranges_add(map->ranges, start, size, line);
}

/* Returns how many of the @size bytes it has used. An unfinished line is left for later. */
static size_t add_lines(PerfMap *map, char *block, size_t size, uint32_t *replaced_mark)
{
	char *line = block;

	for (char *end; (end = memchr(line, '\n', block + size - line)); line = end + 1) {
		*end = '\0';

		uint32_t mark = map->is_in_line ? 0 : add_line(map, line);

		*replaced_mark = MAX(*replaced_mark, mark);
		map->is_in_line = false;
	}
	if (line > block || size < BLOCK_BYTES)
		return line - block;
	map->is_in_line = true;
	return size;
}

static size_t read_tail(const PerfMap *map, char *tail)
{
	off_t size = MIN(map->offset, (off_t)sizeof map->tail);
	ssize_t got = pread(map->file, tail, size, map->offset - size);

	return MAX(got, 0);
}

static bool has_changed(PerfMap *map)
{
	struct stat before = map->status;

	return fstat(map->file, &map->status) == 0 &&
	       (map->status.st_size != before.st_size ||
		map->status.st_mtim.tv_sec != before.st_mtim.tv_sec ||
		map->status.st_mtim.tv_nsec != before.st_mtim.tv_nsec);
}

bool perf_map_update(PerfMap *map, uint32_t *replaced_mark)
{
	char tail[sizeof map->tail];

	if (!has_changed(map))
		return false;
	if (read_tail(map, tail) != map->tail_size ||
	    memcmp(tail, map->tail, map->tail_size) != 0) {
		map->offset = 0;
		map->is_in_line = false;
	}
	if (map->status.st_size - map->offset > UPDATE_BYTES_MAX) {
		map->offset = map->status.st_size - UPDATE_BYTES_MAX;
		map->is_in_line = true;
	}

	static char block[BLOCK_BYTES];

	for (size_t used = 1; used && map->offset < map->status.st_size;) {
		ssize_t size = pread(map->file, block, BLOCK_BYTES, map->offset);

		used = size > 0 ? add_lines(map, block, size, replaced_mark) : 0;
		map->offset += (off_t)used;
	}
	map->tail_size = read_tail(map, map->tail);
	return true;
}

bool perf_map_is_deleted(const PerfMap *map)
{
	return map->status.st_nlink == 0;
}

JitRange *perf_map_find(const PerfMap *map, uint64_t address)
{
	return jit_ranges_find(map->ranges, address);
}
