/* Does for a weft:heap_block event and its heap entries what block.h does for lock records. */
#pragma once

#include "weft/block.h"
#include "weft/heap.h"

#define HEAP_BLOCK_ENTRY_SIZE_MAX (1 + 10 * 6)

/* The bits of an entry's first byte. */
#define HEAP_HEAD_TYPE 0x03
#define HEAP_HEAD_FLAGS 0x0c
#define HEAP_HEAD_STACK 0x10
#define HEAP_HEAD_SIZE 0x20
#define HEAP_HEAD_UNALIGNED 0x40

/* The previous entry's values. A block starts with the event's time, and the rest zero. */
struct heap_block_state {
	uint64_t time;
	uint64_t address;
	uint64_t size;
	uint64_t stack;
};

/* Writes a HEAP_LOCK entry of at most HEAP_BLOCK_ENTRY_SIZE_MAX bytes, and returns its end. */
static inline uint8_t *heap_block_put_lock(uint8_t *out, const struct lock_identity *lock,
					   uint32_t site)
{
	const uint64_t fields[] = {
		HEAP_LOCK,    lock->address,   (uint32_t)lock->flags << 16 | lock->kind,
		lock->module, lock->init_site, lock->generation,
		site
	};

	for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
		out = block_put_number(out, fields[i]);
	return out;
}

/* Does the same for an entry of any other type. */
static inline uint8_t *heap_block_put(struct heap_block_state *state, uint8_t *out,
				      const struct heap_entry *entry)
{
	int64_t step = (int64_t)(entry->address - state->address);
	uint8_t head = entry->type | (entry->flags & HEAP_HEAD_FLAGS) |
		       (step % 8 ? HEAP_HEAD_UNALIGNED : 0);

	if (entry->type == HEAP_ALLOCATION)
		head |= (entry->stack != state->stack ? HEAP_HEAD_STACK : 0) |
			(entry->size != state->size ? HEAP_HEAD_SIZE : 0);
	*out++ = head;
	out = block_put_number(out, entry->time - state->time);
	out = block_put_number(out, step % 8 ? entry->address
					     : (uint64_t)(step / 8) << 1 ^ (uint64_t)(step >> 63));
	if (head & HEAP_HEAD_STACK)
		out = block_put_number(out, state->stack = entry->stack);
	if (head & HEAP_HEAD_SIZE)
		out = block_put_number(out, state->size = entry->size);
	state->time = entry->time;
	state->address = entry->address;
	return out;
}

static inline bool heap_block_get_lock(const uint8_t **in, const uint8_t *end,
				       struct heap_entry *entry)
{
	uint64_t fields[6];

	for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
		if (!block_get_number(in, end, &fields[i]))
			return false;
	}
	*entry = (struct heap_entry){
		.type = HEAP_LOCK,
		.lock = { .address = fields[0],
			  .kind = (uint16_t)fields[1],
			  .flags = (uint16_t)(fields[1] >> 16),
			  .module = (uint32_t)fields[2],
			  .init_site = (uint32_t)fields[3],
			  .generation = (uint32_t)fields[4] },
		.stack = (uint32_t)fields[5],
	};
	return true;
}

/* Reads the entry at *@in, which must be before @end. Returns false if the entry is cut short. */
static inline bool heap_block_get(struct heap_block_state *state, const uint8_t **in,
				  const uint8_t *end, struct heap_entry *entry)
{
	uint8_t head = *(*in)++;
	uint64_t elapsed;
	uint64_t place;

	if ((head & HEAP_HEAD_TYPE) == HEAP_LOCK)
		return heap_block_get_lock(in, end, entry);
	if (!block_get_number(in, end, &elapsed) || !block_get_number(in, end, &place) ||
	    (head & HEAP_HEAD_STACK && !block_get_number(in, end, &state->stack)) ||
	    (head & HEAP_HEAD_SIZE && !block_get_number(in, end, &state->size)))
		return false;
	state->time += elapsed;
	state->address = head & HEAP_HEAD_UNALIGNED
				 ? place
				 : state->address + 8 * (place >> 1 ^ -(place & 1));
	*entry = (struct heap_entry){ .type = head & HEAP_HEAD_TYPE,
				      .flags = head & HEAP_HEAD_FLAGS,
				      .time = state->time,
				      .address = state->address };
	if (entry->type == HEAP_ALLOCATION) {
		entry->stack = (uint32_t)state->stack;
		entry->size = state->size;
	}
	return true;
}
