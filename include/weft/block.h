/*
 * Packs one thread's lock records into the bytes of a weft:lock_block event, and unpacks them.
 * docs/trace-format.md gives the encoding.
 *
 * A record mostly repeats the last one of its type, so only the fields that differ are written.
 * Each block starts afresh and can be read alone.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/record.h"

/* Fits the smallest sub-buffer that LTTng allows. */
#define BLOCK_SIZE_MAX 3584

#define BLOCK_TYPE_BITS 2
#define BLOCK_FIELDS 6
#define BLOCK_ENTRY_SIZE_MAX (1 + 10 * (2 + BLOCK_FIELDS))

/* What the writer and the reader both remember. It starts as zeroes and the event's time. */
struct block_state {
	uint64_t time;
	uint64_t fields[1 << BLOCK_TYPE_BITS][BLOCK_FIELDS];
};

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
		record->lock,
		record->stack,
		record->site,
		(uint32_t)record->holder,
		(uint32_t)record->status,
		(uint64_t)record->lock_module << 16 | record->lock_kind,
	};
	uint64_t *previous = state->fields[record->type];
	uint8_t *head = out++;
	unsigned changed = 0;

	out = block_put_number(out, record->time - state->time);
	out = block_put_number(out, record->since ? record->time - record->since + 1 : 0);
	state->time = record->time;
	for (unsigned i = 0; i < BLOCK_FIELDS; i++) {
		if (fields[i] != previous[i]) {
			changed |= 1U << i;
			previous[i] = fields[i];
			out = block_put_number(out, fields[i]);
		}
	}
	*head = (uint8_t)(changed << BLOCK_TYPE_BITS | record->type);
	return out;
}

/* Reads the entry at *@in, which is before @end. Fails if it is cut short. */
static inline bool block_get(struct block_state *state, const uint8_t **in, const uint8_t *end,
			     struct record *record)
{
	uint8_t head = *(*in)++;
	uint8_t type = head % (1 << BLOCK_TYPE_BITS);
	uint64_t *fields = state->fields[type];
	uint64_t step;
	uint64_t age;

	if (!block_get_number(in, end, &step) || !block_get_number(in, end, &age))
		return false;
	for (unsigned i = 0; i < BLOCK_FIELDS; i++) {
		if (head >> BLOCK_TYPE_BITS & 1U << i && !block_get_number(in, end, &fields[i]))
			return false;
	}
	state->time += step;
	*record = (struct record){
		.type = type,
		.time = state->time,
		.since = age ? state->time - (age - 1) : 0,
		.lock = fields[0],
		.stack = (uint32_t)fields[1],
		.site = (uint32_t)fields[2],
		.holder = (int32_t)fields[3],
		.status = (int32_t)fields[4],
		.lock_kind = (uint16_t)fields[5],
		.lock_module = (uint32_t)(fields[5] >> 16),
	};
	return true;
}
