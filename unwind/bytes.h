/*
 * Reads DWARF's number formats from a range of memory.
 *
 * A read past the end returns zero and marks the range as failed, so a parser needs to check only
 * once, at its end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	const uint8_t *next;
	const uint8_t *end;
	bool failed;
};

static inline struct bytes bytes_at(const uint8_t *start, size_t size)
{
	return (struct bytes){ .next = start, .end = start + size };
}

static inline size_t bytes_left(const struct bytes *bytes)
{
	return bytes->end - bytes->next;
}

static inline void bytes_fail(struct bytes *bytes)
{
	bytes->next = bytes->end;
	bytes->failed = true;
}

static inline bool bytes_skip(struct bytes *bytes, uint64_t size)
{
	if (size > bytes_left(bytes)) {
		bytes_fail(bytes);
		return false;
	}
	bytes->next += size;
	return true;
}

/* Reads a little-endian number of 1 to 8 bytes. */
static inline uint64_t bytes_unsigned(struct bytes *bytes, unsigned size)
{
	const uint8_t *start = bytes->next;
	uint64_t value = 0;

	if (!bytes_skip(bytes, size))
		return 0;
	while (size--)
		value = value << 8 | start[size];
	return value;
}

static inline int64_t bytes_signed(struct bytes *bytes, unsigned size)
{
	unsigned unused_bits = (64 - 8 * size) % 64;

	return (int64_t)(bytes_unsigned(bytes, size) << unused_bits) >> unused_bits;
}

static inline uint64_t bytes_leb128(struct bytes *bytes, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && bytes_left(bytes);) {
		uint8_t byte = *bytes->next++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift < 64)
			value |= UINT64_MAX << shift;
		return value;
	}
	bytes_fail(bytes);
	return 0;
}

static inline uint64_t bytes_uleb128(struct bytes *bytes)
{
	return bytes_leb128(bytes, false);
}

static inline int64_t bytes_sleb128(struct bytes *bytes)
{
	return (int64_t)bytes_leb128(bytes, true);
}
