/*
 * Packs one thread's lock records into the bytes of a weft:lock_block event, and unpacks them. The
 * heap's and the calls' blocks use the same buffer and the same variable-length numbers.
 * docs/formats.md describes the encoding.
 *
 * A record mostly repeats the previous record of its type, so only the fields that differ are
 * written. No state carries over between blocks, so each can be read alone.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "weft/record.h"

/* An event of this size fits in the smallest sub-buffer that LTTng allows. */
#define BLOCK_SIZE_MAX 3584

/* A block that is being filled. It is empty when it is all zeroes. */
struct block {
	uint64_t time;
	size_t size;
	uint64_t words[BLOCK_SIZE_MAX / 8];
};

static inline uint8_t *block_end(struct block *block)
{
	return (uint8_t *)block->words + block->size;
}

/* Fills the rest of the last word with zeroes. */
static inline void block_pad(struct block *block)
{
	memset(block_end(block), 0, -block->size % 8);
}

#define BLOCK_TYPE_BITS 2
#define BLOCK_FIELDS 9
#define BLOCK_ENTRY_SIZE_MAX (2 + 10 * (2 + BLOCK_FIELDS))

/* The previous entry's values. A block starts with the event's time, and the rest zero. */
struct block_state {
	uint64_t time;
	uint64_t fields[1 << BLOCK_TYPE_BITS][BLOCK_FIELDS];
};

/* Writes @value as an unsigned LEB128 number, and returns its end. */
static inline uint8_t *block_put_number(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

static inline bool block_get_number(const uint8_t **in, const uint8_t *end, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; *in < end && shift < 64; shift += 7) {
		uint8_t byte = *(*in)++;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* Writes at most BLOCK_ENTRY_SIZE_MAX bytes, and returns their end. */
static inline uint8_t *block_put(struct block_state *state, uint8_t *out,
				 const struct record *record)
{
	const uint64_t fields[BLOCK_FIELDS] = {
		record->lock.address,
		record->stack,
		record->site,
		(uint32_t)record->holder,
		(uint16_t)record->status,
		(uint32_t)record->lock.flags << 16 | record->lock.kind,
		record->lock.module,
		record->lock.init_site,
		record->lock.generation,
	};
	uint64_t *previous = state->fields[record->type];
	unsigned changed = 0;

#pragma GCC unroll 16
	for (unsigned i = 0; i < BLOCK_FIELDS; i++)
		changed |= (fields[i] != previous[i]) << i;
	out = block_put_number(out, changed << BLOCK_TYPE_BITS | record->type);
	out = block_put_number(out, record->time - state->time);
	out = block_put_number(out, record->since ? record->time - record->since + 1 : 0);
	state->time = record->time;
	for (; changed; changed &= changed - 1) {
		unsigned i = __builtin_ctz(changed);

		out = block_put_number(out, previous[i] = fields[i]);
	}
	return out;
}

/* Reads the entry at *@in and moves past it. Returns false if the entry is cut short. */
static inline bool block_get(struct block_state *state, const uint8_t **in, const uint8_t *end,
			     struct record *record)
{
	uint64_t head;
	uint64_t step;
	uint64_t age;

	if (!block_get_number(in, end, &head) || !block_get_number(in, end, &step) ||
	    !block_get_number(in, end, &age))
		return false;

	uint8_t type = head % (1 << BLOCK_TYPE_BITS);
	uint64_t *fields = state->fields[type];

	for (uint64_t changed = head >> BLOCK_TYPE_BITS; changed; changed &= changed - 1) {
		unsigned i = __builtin_ctzll(changed);
		uint64_t unknown;

		if (!block_get_number(in, end, i < BLOCK_FIELDS ? &fields[i] : &unknown))
			return false;
	}
	state->time += step;
	*record = (struct record){
		.type = type,
		.time = state->time,
		.since = age ? state->time - (age - 1) : 0,
		.stack = (uint32_t)fields[1],
		.site = (uint32_t)fields[2],
		.holder = (int32_t)fields[3],
		.status = (int16_t)fields[4],
		.lock = { .address = fields[0],
			  .kind = (uint16_t)fields[5],
			  .flags = (uint16_t)(fields[5] >> 16),
			  .module = (uint32_t)fields[6],
			  .init_site = (uint32_t)fields[7],
			  .generation = (uint32_t)fields[8] },
	};
	return true;
}
