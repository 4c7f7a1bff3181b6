/*
 * Each entry has a sequence number, which is odd while the entry is being written. Nobody waits for
 * a writer: a reader walks the stack instead, and a second writer gives up. A writer that never
 * finishes, because of a fork or a longjmp, only spoils the set of that one entry.
 */
#include "unwind/stack-cache.h"

#include <urcu/uatomic.h>

#include "unwind/rule-cache.h"
#include "weft/hash.h"

enum {
	SET_BITS = 9,
	/* Two calls in one function often reach a third at the same position on the stack. */
	WAYS = 2,
	MAX_CHECKS = 120,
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
} __attribute__((aligned(CAA_CACHE_LINE_SIZE)));

static struct entry entries[1 << SET_BITS][WAYS];

/* Threads use different counters, so that they share no cache line. A lost update is harmless. */
static struct {
	unsigned misses;
} __attribute__((aligned(CAA_CACHE_LINE_SIZE))) counters[1 << COUNTER_BITS];

static size_t hash(uint64_t key, unsigned bits)
{
	return key * HASH_MULTIPLIER >> (64 - bits);
}

/* The position on the stack distinguishes threads, and most of the paths that lead to one call. */
static struct entry *set_for(uintptr_t record, uintptr_t return_address)
{
	return entries[hash(record ^ return_address << 12, SET_BITS)];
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

	if (sequence % 2 || entry->record != record || entry->return_address != return_address ||
	    entry->cache_key != cache_key || !rule_cache_is_usable() ||
	    entry->generation != rule_cache_generation())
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

uint32_t stack_cache_find(uintptr_t record, uintptr_t return_address, uint32_t cache_key)
{
	const struct entry *set = set_for(record, return_address);

	return find_in(&set[0], record, return_address, cache_key)
		       ?: find_in(&set[1], record, return_address, cache_key);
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

static __attribute__((noinline)) void add_entry(struct origin origin, uintptr_t return_address,
						uint32_t cache_key, size_t depth, uint32_t id)
{
	struct entry *set = set_for(origin.record, return_address);
	/* The ways are replaced in turn. */
	struct entry *entry = &set[uatomic_read(&set[0].sequence) > uatomic_read(&set[1].sequence)];
	unsigned long sequence = uatomic_read(&entry->sequence);

	/* The cmpxchg is a full barrier. */
	if (sequence % 2 || !rule_cache_is_usable() ||
	    uatomic_cmpxchg(&entry->sequence, sequence, sequence + 1) != sequence)
		return;
	entry->generation = rule_cache_generation();
	entry->record = origin.record;
	entry->return_address = return_address;
	entry->cache_key = cache_key;
	entry->id = id;
	entry->check_count = 0;
	if (!fill(entry, origin, depth))
		entry->record = 0;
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
