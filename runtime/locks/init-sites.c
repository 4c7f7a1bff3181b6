#include "runtime/locks/init-sites.h"

#include <string.h>

#include "runtime/core/append-table.h"
#include "runtime/locks/lock-site.h"
#include "unwind/unwind.h"

/* This is enough to get past two or three wrappers, to the lock's owner and its callers. */
#define INIT_FRAMES 6

/* Without optimization, std::make_shared or a container puts about ten more frames in between. */
#define DEEP_INIT_FRAMES 20

#define WORDS (3 << 18)

/* Deep stacks differ far more often than short ones, and must leave room for those. */
#define DEEP_WORDS (WORDS / 2)

/* Its number is the index of its first word. */
struct init_site {
	uint32_t children[APPEND_CHILDREN];
	size_t depth;
	uintptr_t frames[];
};

struct key {
	const uintptr_t *frames;
	size_t depth;
};

static uint32_t roots[APPEND_ROOTS];
static uint32_t words_used;
static uintptr_t words[WORDS];

static struct init_site *site_at(uint32_t number)
{
	return (struct init_site *)&words[number];
}

static uint32_t *children(uint32_t number)
{
	return site_at(number)->children;
}

static bool matches(uint32_t number, const void *pointer)
{
	const struct init_site *site = site_at(number);
	const struct key *key = pointer;

	return site->depth == key->depth &&
	       memcmp(site->frames, key->frames, key->depth * sizeof *key->frames) == 0;
}

static uint32_t add(const void *pointer)
{
	const struct key *key = pointer;
	uint32_t size = sizeof(struct init_site) / sizeof *words + key->depth;
	uint32_t limit = key->depth > INIT_FRAMES ? DEEP_WORDS : WORDS;

	/* Checking first keeps the counter from wrapping around once the words have run out. */
	if (uatomic_read(&words_used) + size >= limit)
		return 0;

	uint32_t number = uatomic_add_return(&words_used, size) - size + 1;

	if (number + size > WORDS)
		return 0;
	site_at(number)->depth = key->depth;
	memcpy(site_at(number)->frames, key->frames, key->depth * sizeof *key->frames);
	return number;
}

static uint32_t intern(const uintptr_t *frames, size_t depth)
{
	return append_table_find((struct append_table){ roots, children, matches, add },
				 append_table_hash_frames(frames, depth),
				 &(struct key){ frames, depth });
}

/* Unwinds deeper if the usual number of frames ends in code that may be unoptimized. */
uint32_t init_sites_capture(uintptr_t caller)
{
	uintptr_t frames[DEEP_INIT_FRAMES];
	size_t depth = unwind_stack(caller, frames, INIT_FRAMES);
	uint32_t deep = 0;

	if (depth == INIT_FRAMES && lock_site_has_frame_pointer(frames[depth - 1] + 1))
		deep = intern(frames, unwind_stack(caller, frames, DEEP_INIT_FRAMES));
	return deep ?: intern(frames, depth);
}

const uintptr_t *init_sites_frames(uint32_t number, size_t *depth)
{
	*depth = site_at(number)->depth;
	return site_at(number)->frames;
}
