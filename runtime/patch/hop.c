#include "runtime/patch/hop.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/patch/code-memory.h"

/* Each page is a mapping, and the kernel allows a process 65,530 of those by default. */
#define PAGES_MAX 4096

/* How many places are tried, where a displacement leaves a choice. */
#define TRIES 16

#define OPCODE_JUMP 0xe9
#define OPCODE_TRAP 0xcc
#define OPCODE_PUSH 0x50 /* The low three bits are the register. */
#define HIGH_REGISTER_PREFIX 0x41
#define IGNORED_PREFIX 0x3e

struct __attribute__((packed)) hop {
	uint8_t drop[4]; /* lea PUSHED(%rsp), %rsp */
	uint8_t pushed;
	uint8_t jump[6]; /* jmp *0(%rip) */
	uint64_t target;
};

static uintptr_t pages[PAGES_MAX];
static size_t page_count;

static bool is_free(const uint8_t *bytes)
{
	for (size_t i = 0; i < sizeof(struct hop); i++) {
		if (bytes[i] != OPCODE_TRAP)
			return false;
	}
	return true;
}

/* Returns an address from @low to @high at which the page has this hop, or else 0. */
static uintptr_t place_in_page(uintptr_t page, uintptr_t low, uintptr_t high, const struct hop *hop)
{
	uintptr_t last = MIN(high, page + CODE_PAGE_SIZE - sizeof *hop);
	struct code_window window = { 0 };

	for (uintptr_t at = MAX(low, page); at <= last; at++) {
		if (memcmp((void *)at, hop, sizeof *hop) == 0)
			return at;
		if (is_free((uint8_t *)at) && code_window_open(&window, at, sizeof *hop)) {
			memcpy((void *)at, hop, sizeof *hop);
			code_window_close(&window);
			return at;
		}
	}
	return 0;
}

static bool add_page(uintptr_t address)
{
	void *page = address && page_count < PAGES_MAX ? code_memory_map_at(address, CODE_PAGE_SIZE)
						       : NULL;

	if (!page)
		return false;
	memset(page, OPCODE_TRAP, CODE_PAGE_SIZE);
	code_memory_seal(page, CODE_PAGE_SIZE);
	pages[page_count] = address;
	CMM_STORE_SHARED(page_count, page_count + 1);
	return true;
}

static uintptr_t place(uintptr_t low, uintptr_t high, const struct hop *hop)
{
	uintptr_t step = roundup((high - low) / TRIES + 1, CODE_PAGE_SIZE);
	uintptr_t found = 0;

	for (size_t i = 0; i < page_count && !found; i++)
		found = place_in_page(pages[i], low, high, hop);
	for (uintptr_t page = low - low % CODE_PAGE_SIZE; page <= high && !found; page += step) {
		if (add_page(page))
			found = place_in_page(page, low, high, hop);
	}
	return found;
}

/*
 * Tries a jump in place of the @size bytes at @jump->offset. Each of its @prefixes moves the
 * displacement on by one byte, and so gives other targets.
 */
static bool try_jump(const struct patch *patch, const struct hop *hop, size_t size, size_t prefixes,
		     struct jump *jump)
{
	size_t end = jump->offset + prefixes + PATCH_JUMP_SIZE;
	size_t free_bytes = MIN(size - prefixes - 1, sizeof(uint32_t));
	uint32_t free_bits = ((uint64_t)1 << 8 * free_bytes) - 1;
	int32_t displacement;

	jump->size = prefixes + 1 + free_bytes;
	if (end > patch->entry.original_size || jump->size > sizeof jump->bytes ||
	    !code_memory_is_atomic(patch->site + jump->offset, jump->size))
		return false;
	memcpy(&displacement, patch->entry.original + end - sizeof displacement,
	       sizeof displacement);

	int32_t least = free_bytes == sizeof displacement ? INT32_MIN
							  : (int32_t)(displacement & ~free_bits);
	intptr_t low = (intptr_t)(patch->site + end) + least, high = low + free_bits;
	uintptr_t target = high > 0 ? place(MAX(low, 0), high, hop) : 0;

	displacement = target - (patch->site + end);
	memset(jump->bytes, IGNORED_PREFIX, prefixes);
	jump->bytes[prefixes] = OPCODE_JUMP;
	memcpy(jump->bytes + prefixes + 1, &displacement, free_bytes);
	return target != 0;
}

static size_t measure_instruction(const struct patch_entry *entry, size_t offset)
{
	unsigned later = entry->starts >> (offset + 1);

	return later ? __builtin_ctz(later) + 1U : entry->moved_size - offset;
}

static bool is_push(const uint8_t *bytes, size_t size)
{
	return (size == 1 || (size == 2 && bytes[0] == HIGH_REGISTER_PREFIX)) &&
	       (bytes[size - 1] & ~7) == OPCODE_PUSH;
}

bool hop_prepare(const struct patch *patch, struct jump *jump)
{
	const struct patch_entry *entry = &patch->entry;
	struct hop hop = { { 0x48, 0x8d, 0x64, 0x24 }, 0, { 0xff, 0x25 }, (uintptr_t)patch };

	for (jump->offset = 0; jump->offset < entry->moved_size; hop.pushed += sizeof(uintptr_t)) {
		size_t size = measure_instruction(entry, jump->offset);

		for (size_t prefixes = 0; prefixes < size; prefixes++) {
			if (try_jump(patch, &hop, size, prefixes, jump))
				return true;
		}
		if (!is_push(entry->original + jump->offset, size))
			break;
		jump->offset += size;
	}
	return false;
}

bool hop_is_entry(uintptr_t address)
{
	const struct hop *hop = (const struct hop *)address;

	for (size_t i = 0; i < CMM_LOAD_SHARED(page_count); i++) {
		/* A thread that is not at a hop's start is at its jump. */
		if (address - pages[i] < CODE_PAGE_SIZE)
			return hop->drop[0] == 0xff || !hop->pushed;
	}
	return false;
}
