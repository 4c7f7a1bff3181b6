/*
 * Each recording is guarded by a sequence number, which is odd while it is being written. Nobody
 * waits for it: a reader walks instead, and a second writer gives up. A writer that never comes
 * back, because of a fork or a longjmp, costs one place in the table.
 */
#include "unwind/stack-cache.h"

#include <urcu/uatomic.h>

#include "unwind/rule-cache.h"

enum {
	RECORDING_BITS = 8,
	MAX_CHECKS = 124,
	/* Recording takes longer than walking, and stacks that never repeat must not pay for it. */
	MISSES_PER_RECORDING = 61,
	COUNTER_BITS = 6,
};

struct check {
	uintptr_t word;
	uintptr_t address;
};

struct recording {
	unsigned long sequence;
	unsigned long generation;
	uintptr_t record; /* 0 if there is no recording. */
	uintptr_t return_address;
	uint32_t era;
	uint32_t name;
	uint32_t check_count;
	struct check checks[MAX_CHECKS];
} __attribute__((aligned(CAA_CACHE_LINE_SIZE)));

static struct recording recordings[1 << RECORDING_BITS];

/* Spread by thread, so that counting bounces no cache line. A lost update does no harm. */
static struct {
	unsigned misses;
} __attribute__((aligned(CAA_CACHE_LINE_SIZE))) counters[1 << COUNTER_BITS];

static size_t hash(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* The position on the stack tells threads apart, and most paths that lead to the same call. */
static struct recording *recording_for(uintptr_t record, uintptr_t return_address)
{
	return &recordings[hash(record ^ return_address << 12, RECORDING_BITS)];
}

/* Pairs with the barriers in record_stack. True if all that was read so far belongs together. */
static ALWAYS_INLINE bool is_unchanged(const struct recording *recording, unsigned long sequence)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return CMM_LOAD_SHARED(recording->sequence) == sequence;
}

uint32_t replay_play(uintptr_t record, uintptr_t return_address, uint32_t era)
{
	const struct recording *recording = recording_for(record, return_address);
	unsigned long sequence = __atomic_load_n(&recording->sequence, __ATOMIC_ACQUIRE);

	if (sequence % 2 || recording->record != record ||
	    recording->return_address != return_address || recording->era != era ||
	    !rule_cache_is_usable() || recording->generation != rule_cache_generation())
		return 0;

	uint32_t name = recording->name;
	const struct check *next = recording->checks, *end = next + recording->check_count;

	do {
		struct check check = *next;

		/* Before each use, since half of another recording could point anywhere. */
		if (caa_unlikely(!is_unchanged(recording, sequence) ||
				 extent_peek(check.address) != check.word))
			return 0;
	} while (++next < end);
	return name;
}

static bool add_check(struct recording *recording, uintptr_t address)
{
	if (recording->check_count == MAX_CHECKS)
		return false;
	recording->checks[recording->check_count++] =
		(struct check){ extent_peek(address), address };
	return true;
}

/* Walks once more, and fails at any frame whose rule is not both cached and plain. */
static bool fill(struct recording *recording, struct origin origin, size_t walked_depth)
{
	struct cursor cursor = cursor_from_origin(origin);
	uintptr_t ceiling = extent_ceiling(cursor.sp);
	/* Most code keeps data in that register, so it is checked only if a frame relies on it. */
	bool fp_is_checked = false;
	uintptr_t fp_source = origin.record;
	uintptr_t pc_source = origin.record + MACHINE_WORD;
	size_t depth = 0;

	for (;;) {
		if (!add_check(recording, pc_source))
			return false;
		if (depth || cursor.pc == recording->return_address)
			depth++;

		uint32_t rule = rule_cache_find(cursor.pc);

		if (rule_kind(rule) == RULE_OUTERMOST || rule_kind(rule) == RULE_NO_DATA)
			return depth == walked_depth;
		/* Only the words that the walk has read are known to be readable. */
		if (depth == walked_depth)
			return false;
		if (rule_is_from_fp(rule) && !fp_is_checked) {
			if (!add_check(recording, fp_source))
				return false;
			fp_is_checked = true;
		}
		if (!cursor_step(&cursor, rule, ceiling))
			return false;
		pc_source = rule_return_place(rule, cursor.sp);
		if (rule_saves_fp(rule)) {
			fp_source = rule_fp_place(rule, cursor.sp);
			fp_is_checked = false;
		}
	}
}

static __attribute__((noinline)) void record_stack(struct origin origin, uintptr_t return_address,
						   uint32_t era, size_t depth, uint32_t name)
{
	struct recording *recording = recording_for(origin.record, return_address);
	unsigned long sequence = uatomic_read(&recording->sequence);

	/* The cmpxchg is a full barrier. */
	if (sequence % 2 || !rule_cache_is_usable() ||
	    uatomic_cmpxchg(&recording->sequence, sequence, sequence + 1) != sequence)
		return;
	recording->generation = rule_cache_generation();
	recording->record = origin.record;
	recording->return_address = return_address;
	recording->era = era;
	recording->name = name;
	recording->check_count = 0;
	if (!fill(recording, origin, depth))
		recording->record = 0;
	__atomic_store_n(&recording->sequence, sequence + 2, __ATOMIC_RELEASE);
}

void replay_note_miss(struct origin origin, uintptr_t return_address, uint32_t era, size_t depth,
		      uint32_t name)
{
	unsigned *counter = &counters[hash(machine_thread_descriptor(), COUNTER_BITS)].misses;
	unsigned misses = uatomic_read(counter) + 1;

	uatomic_set(counter, misses < MISSES_PER_RECORDING ? misses : 0);
	/* A depth of 1 may mean that the walk gave up before it reached @return_address. */
	if (misses >= MISSES_PER_RECORDING && depth > 1 && depth <= MAX_CHECKS)
		record_stack(origin, return_address, era, depth, name);
}
