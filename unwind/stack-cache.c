/*
 * Each entry has a sequence number, which is odd while the entry is being written. Nobody waits for
 * a writer: a reader walks the stack instead, and a second writer gives up. A writer that never
 * finishes, because of a fork or a longjmp, only makes that one entry unusable.
 *
 * Entries are used in turn, and are found through sets of their numbers. A set only gives hints,
 * since each entry is checked in full. A stack's set follows from its position and its first frame.
 * If more stacks share those than a set holds, it is marked as crowded, and they go to the sets
 * that their next few frames select.
 */
#include "unwind/stack-cache.h"

#include <urcu/uatomic.h>

#include "unwind/rule-cache.h"
#include "weft/hash.h"

enum {
	ENTRIES = 4096,
	SET_BITS = 13,
	CROWDED = UINT16_MAX, /* In the first way of a set. */
	KEY_FRAMES = 3,
	MAX_KEY_STEPS = 16,
	PREFETCHED_LINES = 3,
	LINE_SIZE = 64,
	/* Two calls in one function often reach a third at the same position on the stack. */
	WAYS = 2,
	/* An entry then has an odd number of cache lines, and entries spread over a CPU's cache. */
	MAX_CHECKS = 128,
	/* A look-up takes this many checks at a time. The last is repeated to fill its group. */
	GROUP = 4,
	/* Filling an entry costs more than a walk, and many stacks never repeat. */
	MISSES_PER_ENTRY = 61,
	COUNTER_BITS = 6,
	WORD_BITS = 48,
};

struct entry {
	unsigned long sequence;
	unsigned long generation;
	uintptr_t record; /* 0 if the entry is empty. */
	uintptr_t return_address;
	uint32_t cache_key;
	uint32_t id;
	uint32_t check_count;
	/* Each has a word that the walk read, and above that its distance from @record in words. */
	uint64_t checks[MAX_CHECKS];
} __attribute__((aligned(LINE_SIZE)));

static struct entry entries[ENTRIES];
static unsigned latest_entry;
static unsigned long latest_generation;
static uint16_t sets_by_position[1 << SET_BITS][WAYS];
static uint16_t sets_by_frames[1 << SET_BITS][WAYS];

/* Threads use different counters, so that they share no cache line. A lost update is harmless. */
static struct {
	unsigned misses;
} __attribute__((aligned(CAA_CACHE_LINE_SIZE))) counters[1 << COUNTER_BITS];

static size_t hash(uint64_t key, unsigned bits)
{
	return key * HASH_MULTIPLIER >> (64 - bits);
}

/* The position on the stack distinguishes threads, and most of the paths that lead to one call. */
static uint64_t position_key(uintptr_t record, uintptr_t return_address)
{
	return record ^ return_address << 12;
}

/* Walks a few frames beyond @return_address, as far as that is quick. */
static uint16_t *set_by_frames(struct origin origin, uintptr_t return_address)
{
	struct cursor cursor = cursor_from_origin(origin);
	uintptr_t ceiling =
		stack_bounds_is_foreign(cursor.sp) ? 0 : stack_bounds_ceiling(cursor.sp);
	uint64_t key = position_key(origin.record, return_address);
	unsigned steps = MAX_KEY_STEPS;
	uint32_t rule;

	for (; steps && rule_cache_peek(cursor.pc, &rule); steps--) {
		if (cursor.pc == return_address && steps > KEY_FRAMES)
			steps = KEY_FRAMES;
		if (!cursor_step(&cursor, rule, ceiling))
			break;
		key = (key << 21 | key >> 43) + cursor.pc;
	}
	return sets_by_frames[hash(key ^ key >> 32, SET_BITS)];
}

static struct entry *entry_in(const uint16_t *set, size_t way)
{
	return &entries[CMM_LOAD_SHARED(set[way]) % ENTRIES];
}

static ALWAYS_INLINE bool is_for(const struct entry *entry, uintptr_t record,
				 uintptr_t return_address, uint32_t cache_key)
{
	return entry->record == record && entry->return_address == return_address &&
	       entry->cache_key == cache_key && entry->generation == rule_cache_generation();
}

/* Returns whether nobody has written the entry so far. Pairs with the barriers in add_entry(). */
static ALWAYS_INLINE bool is_unchanged(const struct entry *entry, unsigned long sequence)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return CMM_LOAD_SHARED(entry->sequence) == sequence;
}

/* Only addresses decide a walk, so the bits of a word above WORD_BITS do not matter. */
static ALWAYS_INLINE bool passes(uintptr_t record, uint64_t check)
{
	uint64_t word = stack_bounds_peek(record + (check >> WORD_BITS) * MACHINE_WORD);

	return !((word ^ check) << (64 - WORD_BITS));
}

static ALWAYS_INLINE uint32_t find_in(const struct entry *entry, uintptr_t record,
				      uintptr_t return_address, uint32_t cache_key)
{
	unsigned long sequence = __atomic_load_n(&entry->sequence, __ATOMIC_ACQUIRE);

	if (sequence % 2 || !is_for(entry, record, return_address, cache_key))
		return 0;

	uint32_t id = entry->id;
	const uint64_t *next = entry->checks, *end = next + entry->check_count;

	do {
		const uint64_t group[GROUP] = { next[0], next[1], next[2], next[3] };

		/* Check before the loads, because a half-written entry could point anywhere. */
		if (caa_unlikely(!is_unchanged(entry, sequence) || !passes(record, group[0]) ||
				 !passes(record, group[1]) || !passes(record, group[2]) ||
				 !passes(record, group[3])))
			return 0;
	} while ((next += GROUP) < end);
	return id;
}

static ALWAYS_INLINE uint32_t find_in_set(const uint16_t *set, uintptr_t record,
					  uintptr_t return_address, uint32_t cache_key)
{
	return find_in(entry_in(set, 0), record, return_address, cache_key)
		       ?: find_in(entry_in(set, 1), record, return_address, cache_key);
}

static __attribute__((noinline)) uint32_t
find_by_frames(struct origin origin, uintptr_t return_address, uint32_t cache_key)
{
	const uint16_t *set = set_by_frames(origin, return_address);

	/* Where there are many stacks, an entry is seldom in the CPU's nearest cache. */
	for (size_t line = 1; line <= PREFETCHED_LINES; line++)
		__builtin_prefetch((const char *)entry_in(set, 0) + line * LINE_SIZE);
	return find_in_set(set, origin.record, return_address, cache_key);
}

uint32_t stack_cache_find(struct origin origin, uintptr_t return_address, uint32_t cache_key)
{
	const uint16_t *set =
		sets_by_position[hash(position_key(origin.record, return_address), SET_BITS)];

	if (!rule_cache_is_usable())
		return 0;
	if (CMM_LOAD_SHARED(set[0]) == CROWDED)
		return find_by_frames(origin, return_address, cache_key);
	return find_in_set(set, origin.record, return_address, cache_key);
}

static bool add_check(struct entry *entry, uintptr_t address)
{
	uint64_t distance = (uint16_t)((address - entry->record) / MACHINE_WORD);
	uint64_t word = stack_bounds_peek(address) & ((1ULL << WORD_BITS) - 1);

	if (entry->check_count == MAX_CHECKS || entry->record + distance * MACHINE_WORD != address)
		return false;
	for (size_t i = entry->check_count; i / GROUP == entry->check_count / GROUP; i++)
		entry->checks[i] = distance << WORD_BITS | word;
	entry->check_count++;
	return true;
}

/* Walks the stack again and lists the words read. Fails unless every rule is cached and plain. */
static bool fill(struct entry *entry, struct origin origin, size_t walked_depth)
{
	struct cursor cursor = cursor_from_origin(origin);
	uintptr_t ceiling = stack_bounds_ceiling(cursor.sp);
	/* Most code keeps data in the FP register, so check it only if a frame relies on it. */
	bool fp_is_checked = false;
	uintptr_t fp_source = origin.record;
	uintptr_t pc_source = origin.record + MACHINE_WORD;
	size_t depth = 0;

	for (;;) {
		if (!add_check(entry, pc_source))
			return false;
		if (depth || cursor.pc == entry->return_address)
			depth++;

		uint32_t rule = rule_cache_find(cursor.pc);

		if (rule_kind(rule) == RULE_OUTERMOST || rule_kind(rule) == RULE_NO_DATA)
			return depth == walked_depth;
		/* Only the words that the walk has read are known to be readable. */
		if (depth == walked_depth)
			return false;
		if (rule_is_from_fp(rule) && !fp_is_checked) {
			if (!add_check(entry, fp_source))
				return false;
			fp_is_checked = true;
		}
		if (!cursor_step(&cursor, rule, ceiling))
			return false;
		pc_source = rule_return_location(rule, cursor.sp);
		if (rule_saves_fp(rule)) {
			fp_source = rule_fp_location(rule, cursor.sp);
			fp_is_checked = false;
		}
	}
}

/* Puts an entry's number first in its set, and drops the older of the two that were there. */
static void add_to_set(struct origin origin, uintptr_t return_address, uint32_t cache_key,
		       uint16_t number)
{
	uint16_t *set =
		sets_by_position[hash(position_key(origin.record, return_address), SET_BITS)];

	if (CMM_LOAD_SHARED(set[0]) == CROWDED ||
	    (CMM_LOAD_SHARED(set[0]) != CMM_LOAD_SHARED(set[1]) &&
	     is_for(entry_in(set, 0), origin.record, return_address, cache_key) &&
	     is_for(entry_in(set, 1), origin.record, return_address, cache_key))) {
		CMM_STORE_SHARED(set[0], CROWDED);
		set = set_by_frames(origin, return_address);
	}
	CMM_STORE_SHARED(set[1], CMM_LOAD_SHARED(set[0]));
	CMM_STORE_SHARED(set[0], number);
}

/* A new generation makes all entries stale, so it starts again with those that are in memory. */
static uint16_t next_number(void)
{
	if (uatomic_read(&latest_generation) != rule_cache_generation()) {
		uatomic_set(&latest_generation, rule_cache_generation());
		uatomic_set(&latest_entry, 0);
	}
	return (uatomic_read(&latest_entry) + 1) % ENTRIES;
}

static __attribute__((noinline)) void add_entry(struct origin origin, uintptr_t return_address,
						uint32_t cache_key, size_t depth, uint32_t id)
{
	uint16_t number = next_number();
	struct entry *entry = &entries[number];
	unsigned long sequence = uatomic_read(&entry->sequence);

	/* The cmpxchg is a full barrier. */
	if (sequence % 2 || !rule_cache_is_usable() ||
	    uatomic_cmpxchg(&entry->sequence, sequence, sequence + 1) != sequence) {
		uatomic_set(&latest_entry, number);
		return;
	}
	entry->generation = rule_cache_generation();
	entry->record = origin.record;
	entry->return_address = return_address;
	entry->cache_key = cache_key;
	entry->id = id;
	entry->check_count = 0;
	/* If this fails, the next stack gets the same entry. */
	if (fill(entry, origin, depth)) {
		uatomic_set(&latest_entry, number);
		add_to_set(origin, return_address, cache_key, number);
	} else {
		entry->record = 0;
	}
	__atomic_store_n(&entry->sequence, sequence + 2, __ATOMIC_RELEASE);
}

void stack_cache_note_miss(struct origin origin, uintptr_t return_address, uint32_t cache_key,
			   size_t depth, uint32_t id)
{
	unsigned *counter = &counters[hash(machine_thread_descriptor(), COUNTER_BITS)].misses;
	unsigned misses = uatomic_read(counter) + 1;

	uatomic_set(counter, misses < MISSES_PER_ENTRY ? misses : 0);
	/* A depth of 1 may mean that the walk gave up before it reached @return_address. */
	if (misses >= MISSES_PER_ENTRY && depth > 1 && depth <= MAX_CHECKS)
		add_entry(origin, return_address, cache_key, depth, id);
}
