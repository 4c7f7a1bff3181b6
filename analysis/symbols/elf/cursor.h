/* Reads little-endian numbers from a debug section, and never reads beyond the section's end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A read past @end sets @at to NULL. From then on every number reads as zero. */
struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	size_t offset_size;
};

/* Advances by @size bytes and returns where they begin, or NULL if there are not that many. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	cursor->at = start && size <= (uint64_t)(cursor->end - start) ? start + size : NULL;
	return cursor->at ? start : NULL;
}

static inline uint64_t cursor_fixed(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t number = 0;

	while (bytes && size-- > 0)
		number = number << 8 | bytes[size];
	return number;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
	return cursor_fixed(cursor, 1);
}

/* Reads an unsigned LEB128 number. */
static inline uint64_t cursor_number(struct cursor *cursor)
{
	uint64_t number = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = cursor_byte(cursor);
		number |= (uint64_t)(byte & 0x7f) << shift;
	}
	return number;
}

/* Reads a signed LEB128 number, and returns it in two's complement. */
static inline uint64_t cursor_signed_number(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	uint64_t number = cursor_number(cursor);
	size_t bits = cursor->at ? 7 * (size_t)(cursor->at - start) : 0;

	return bits && bits < 64 && number >> (bits - 1) ? number | UINT64_MAX << bits : number;
}

/* Reads the length that starts a unit, sets @offset_size, and limits the cursor to the unit. */
static inline void cursor_enter_unit(struct cursor *cursor)
{
	uint64_t length = cursor_fixed(cursor, 4);

	cursor->offset_size = length == UINT32_MAX ? 8 : 4;
	if (cursor->offset_size == 8)
		length = cursor_fixed(cursor, 8);
	if (cursor->at && length < (uint64_t)(cursor->end - cursor->at))
		cursor->end = cursor->at + length;
}
