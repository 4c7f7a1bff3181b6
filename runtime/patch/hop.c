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
#define IGNORED_PREFIX 0x3e

struct __attribute__((packed)) hop {
	uint8_t code[6]; /* jmp *0(%rip) */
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
	void *page = page_count < PAGES_MAX ? code_memory_map_at(address, CODE_PAGE_SIZE) : NULL;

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

/* Each prefix moves the displacement on by one byte, and so gives other targets. */
static bool try_with_prefixes(const struct patch *patch, size_t prefixes, struct jump *jump)
{
	const struct hop hop = { { 0xff, 0x25 }, (uintptr_t)patch };
	const struct patch_entry *entry = &patch->entry;
	size_t free_bytes = entry->first_size - prefixes - 1;
	uint32_t free_bits = (1U << 8 * free_bytes) - 1;
	uintptr_t end = patch->site + prefixes + PATCH_JUMP_SIZE;
	uint32_t displacement;

	memcpy(&displacement, entry->original + prefixes + 1, sizeof displacement);

	intptr_t low = (intptr_t)end + (int32_t)(displacement & ~free_bits);
	uintptr_t target = low > 0 ? place(low, low + free_bits, &hop) : 0;

	displacement = target - end;
	jump->size = entry->first_size;
	memset(jump->bytes, IGNORED_PREFIX, prefixes);
	jump->bytes[prefixes] = OPCODE_JUMP;
	memcpy(jump->bytes + prefixes + 1, &displacement, free_bytes);
	return target != 0;
}

bool hop_prepare(const struct patch *patch, struct jump *jump)
{
	const struct patch_entry *entry = &patch->entry;

	for (size_t i = 0; i < entry->first_size && i + PATCH_JUMP_SIZE <= entry->original_size;
	     i++) {
		if (try_with_prefixes(patch, i, jump))
			return true;
	}
	return false;
}

bool hop_contains(uintptr_t address)
{
	for (size_t i = 0; i < CMM_LOAD_SHARED(page_count); i++) {
		if (address - pages[i] < CODE_PAGE_SIZE)
			return true;
	}
	return false;
}
