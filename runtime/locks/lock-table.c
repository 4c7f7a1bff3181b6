#include "runtime/locks/lock-table.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/module-table.h"
#include "runtime/core/stack-table.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/init-sites.h"
#include "runtime/locks/lock-stamp.h"
#include "runtime/locks/waiters.h"

#define SETS 8192
#define WAYS 4

/*
 * The table is set-associative. A lock whose set is full goes to the next level, which has four
 * times as many sets and is mapped when it is first needed.
 */
#define LEVELS 4

/* Sets start at different generations, because realloc() can move a stamp to another set. */
#define GENERATIONS_PER_SET (1 << 14)

#define MAPPING_UNKNOWN 0
#define MAPPING_PRIVATE 1

struct entry {
	uintptr_t address;
	uint32_t generation;
	uint32_t mapping_id; /* From identify_mapping(), or MAPPING_UNKNOWN. */
	uint32_t init_site;  /* From init_sites_capture(), or 0. */
	bool stamped; /* The generation has been written into a lock, so no other may have it. */
};

static struct entry first_level[SETS * WAYS];
static void *later_levels[LEVELS - 1];

bool weft_lock_stamp_allowed[LOCK_KINDS];

static size_t sets_in(unsigned level)
{
	return (size_t)SETS << 2 * level;
}

/* Returns NULL if the table has not grown to that level. */
static struct entry *level_at(unsigned level)
{
	if (level == 0)
		return first_level;
	return level < LEVELS ? CMM_LOAD_SHARED(later_levels[level - 1]) : NULL;
}

static size_t set_number(uintptr_t address, unsigned level)
{
	return (address * HASH_MULTIPLIER >> 32) & (sets_in(level) - 1);
}

/* Visits every entry that @address could have. */
#define for_each_candidate(way, address)                                                      \
	for (unsigned level = 0; level_at(level); level++)                                    \
		for (struct entry *way = &level_at(level)[set_number(address, level) * WAYS], \
				  *end = way + WAYS;                                          \
		     way < end; way++)

static struct entry *find(uintptr_t address)
{
	for_each_candidate(entry, address) {
		if (CMM_LOAD_SHARED(entry->address) == address)
			return entry;
	}
	return NULL;
}

/* The new generation exceeds all others in the sets, so an address never gets one twice. */
static void begin_generation(struct entry *entry, uintptr_t address)
{
	uint32_t latest = set_number(address, 0) * GENERATIONS_PER_SET;

	for_each_candidate(other, address)
		latest = MAX(latest, CMM_LOAD_SHARED(other->generation));
	entry->init_site = 0;
	entry->mapping_id = MAPPING_UNKNOWN;
	entry->generation = latest + 1;
	CMM_STORE_SHARED(entry->stamped, false);
}

/* Returns an empty entry of @set, or else one that knows nothing but a generation, or NULL. */
static struct entry *find_spare(struct entry *set)
{
	struct entry *spare = NULL;

	for (struct entry *entry = set; entry < set + WAYS; entry++) {
		if (!entry->address)
			return entry;
		if (!entry->init_site && !entry->mapping_id)
			spare = entry;
	}
	return spare;
}

/* A lock loses what is known about it only if the table cannot grow. */
static struct entry *choose_entry(uintptr_t address)
{
	struct entry *spare = NULL;
	struct entry *set = NULL;

	for (unsigned level = 0; level < LEVELS && !spare; level++) {
		struct entry *entries =
			level_at(level)
				?: extents_map_inherited(&later_levels[level - 1],
							 sets_in(level) * WAYS * sizeof *entries);

		if (!entries)
			break;
		set = &entries[set_number(address, level) * WAYS];
		spare = find_spare(set);
	}
	return spare ?: &set[address / 64 % WAYS];
}

/* Returns NULL if another thread takes the entry first. */
static struct entry *add(uintptr_t address)
{
	struct entry *entry = choose_entry(address);
	uintptr_t evicted = CMM_LOAD_SHARED(entry->address);

	if (uatomic_cmpxchg(&entry->address, evicted, address) != evicted)
		return NULL;
	begin_generation(entry, address);
	return entry;
}

static struct entry *find_or_add(uintptr_t address)
{
	return find(address) ?: add(address);
}

void weft_lock_born(const void *lock, enum lock_kind kind, uintptr_t caller)
{
	uintptr_t address = (uintptr_t)lock;
	uint32_t *stamp = lock_stamp_find(address, kind);
	struct entry *entry = find_or_add(address);

	if (!entry)
		return;
	begin_generation(entry, address);
	/* Pairs with the barrier in lock_table_init_site(). */
	__atomic_store_n(&entry->init_site, init_sites_capture(caller), __ATOMIC_RELEASE);
	if (stamp) {
		*stamp = entry->generation;
		entry->stamped = true;
	}
}

void weft_lock_destroyed(const void *lock)
{
	/*
	 * A static initializer may create the next lock here without any call. So if this lock may
	 * be in the trace, its address needs an entry to hold the next generation.
	 */
	bool seen = waiters_read(lock) || weft_runtime.settings.locks == LOCKS_ALL;
	struct entry *entry = seen ? find_or_add((uintptr_t)lock) : find((uintptr_t)lock);

	if (entry)
		begin_generation(entry, (uintptr_t)lock);
}

/* The generations stay, because locks still have them as their stamps. */
void lock_table_forget(void)
{
	for (unsigned level = 0; level_at(level); level++) {
		for (size_t i = 0; i < sets_in(level) * WAYS; i++) {
			struct entry *entry = &level_at(level)[i];

			if (!entry->address)
				continue;
			entry->init_site = 0;
			entry->mapping_id = MAPPING_UNKNOWN;
		}
	}
}

/* Several threads may do this at once. They all get the generation that the first one writes. */
static __attribute__((noinline)) uint32_t write_stamp(uintptr_t address, uint32_t *stamp)
{
	struct entry *entry = find_or_add(address) ?: find_or_add(address);
	bool generation_is_taken = entry && CMM_LOAD_SHARED(entry->stamped);

	/* Pairs with the cmpxchg below: a thread that sees @stamped set also sees the stamp. */
	cmm_smp_rmb();
	if (!entry || CMM_LOAD_SHARED(*stamp))
		return CMM_LOAD_SHARED(*stamp);
	if (generation_is_taken)
		begin_generation(entry, address);

	uint32_t generation = CMM_LOAD_SHARED(entry->generation);

	generation = uatomic_cmpxchg(stamp, 0, generation) ?: generation;
	entry->generation = generation;
	CMM_STORE_SHARED(entry->stamped, true);
	return generation;
}

uint32_t weft_lock_life(uintptr_t address, enum lock_kind kind)
{
	uint32_t *stamp = lock_stamp_find(address, kind);

	if (stamp)
		return CMM_LOAD_SHARED(*stamp) ?: write_stamp(address, stamp);

	const struct entry *entry = find(address);

	return entry ? entry->generation : 0;
}

/* The columns of /proc/PID/maps: "start-end perms offset major:minor inode path". */
enum maps_column {
	START,
	END,
	PERMISSIONS,
	OFFSET,
	MAJOR,
	MINOR,
	INODE,
	PATH
};

struct maps_line {
	enum maps_column column;
	uint64_t numbers[PATH]; /* The inode is decimal, but it is only hashed, so hex will do. */
	bool shared;
};

/* Returns true at the end of the line. */
static bool parse_character(struct maps_line *line, char character)
{
	if (character == '\n')
		return true;
	if (line->column == PATH)
		return false;
	if (character == ' ' || character == ':' || (character == '-' && line->column == START))
		line->column++;
	else if (line->column == PERMISSIONS)
		line->shared = character == 's';
	else
		line->numbers[line->column] =
			line->numbers[line->column] * 16 +
			(character <= '9' ? character - '0' : character - 'a' + 10);
	return false;
}

static uint32_t hash_mapping(struct maps_line *line, uintptr_t address)
{
	uint64_t hash = 0;

	if (!line->shared)
		return MAPPING_PRIVATE;
	line->numbers[OFFSET] += address - line->numbers[START];
	for (enum maps_column column = OFFSET; column <= INODE; column++)
		hash = ((hash ^ hash >> 32) + line->numbers[column]) * HASH_MULTIPLIER;
	return (uint32_t)(hash >> 32) | 1U << 31;
}

/*
 * Returns the same id for a place in shared memory in every process, wherever each has mapped it: a
 * hash of the file and the offset. Otherwise returns MAPPING_PRIVATE, or 0 if /proc cannot be read.
 * It opens a descriptor for a moment, but is not a cancellation point.
 */
static __attribute__((noinline)) uint32_t
identify_mapping(uintptr_t address, void *scratch, size_t scratch_size, struct mapping *mapping)
{
	long maps = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	struct maps_line line = { 0 };
	uint32_t identity = 0;
	long size;

	if (maps < 0)
		return 0;
	while (!identity && (size = syscall(SYS_read, maps, scratch, scratch_size)) > 0) {
		for (long i = 0; i < size && !identity; i++) {
			if (!parse_character(&line, ((const char *)scratch)[i]))
				continue;
			if (address >= line.numbers[START] && address < line.numbers[END]) {
				*mapping = (struct mapping){ line.numbers[START], line.numbers[END],
							     line.shared };
				identity = hash_mapping(&line, address);
			}
			line = (struct maps_line){ 0 };
		}
	}
	syscall(SYS_close, maps);
	return identity;
}

bool lock_table_find_mapping(struct arena_thread *slot, uintptr_t address, struct mapping *mapping)
{
	return !weft_runtime.sandboxed &&
	       identify_mapping(address, slot->frames, sizeof slot->frames, mapping);
}

void lock_table_find_generation(struct arena_thread *slot, struct lock_identity *lock)
{
	/* A file lock is not in memory, and comes with its number. */
	if (lock->kind == LOCK_FILE)
		return;
	if (!(lock->flags & LOCK_SHARED)) {
		lock->generation = weft_lock_life(lock->address, lock->kind);
		return;
	}

	struct entry *entry = find_or_add(lock->address);

	lock->generation = 0;
	if (!entry)
		return;
	if (entry->mapping_id == MAPPING_UNKNOWN && !weft_runtime.sandboxed)
		entry->mapping_id = identify_mapping(lock->address, slot->frames,
						     sizeof slot->frames, &(struct mapping){ 0 });
	if (entry->mapping_id == MAPPING_PRIVATE) {
		lock->flags &= ~LOCK_SHARED;
		lock->generation = entry->generation;
	} else {
		lock->generation = entry->mapping_id;
	}
}

uint32_t lock_table_init_site(const struct lock_identity *lock)
{
	const struct entry *entry = find(lock->address);
	uint32_t site = entry ? __atomic_load_n(&entry->init_site, __ATOMIC_ACQUIRE) : 0;
	size_t depth;

	if (!site || (entry->generation != lock->generation && !(lock->flags & LOCK_SHARED)))
		return STACK_ID_NONE;

	const uintptr_t *frames = init_sites_frames(site, &depth);

	return stack_table_intern(frames, depth);
}

void lock_table_describe(struct lock_identity *lock)
{
	if (lock->kind == LOCK_FILE)
		return;
	lock->module = module_table_find(lock->address);
	lock->init_site = lock->module ? STACK_ID_NONE : lock_table_init_site(lock);
}

/* The lock's memory may have been unmapped, so the kernel reads it. The call wakes no thread. */
static bool still_has_stamp(const struct arena_hold *hold, uint32_t generation)
{
	uint32_t *stamp = lock_stamp_address(hold->lock, hold->kind);

	return weft_runtime.sandboxed ||
	       syscall(SYS_futex, stamp, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, stamp, generation) == 0;
}

void lock_table_find_hold_generation(struct arena_thread *slot, struct arena_hold *hold)
{
	struct lock_identity lock = hold_identity(hold);

	if (hold->flags & LOCK_SHARED || !weft_lock_stamp_allowed[hold->kind]) {
		lock_table_find_generation(slot, &lock);
		hold->generation = lock.generation;
		return;
	}

	struct entry *entry = find_or_add(hold->lock);

	if (!entry)
		return;
	/* It had no stamp when it was taken. A waiter has stamped it since, or it is a new lock. */
	if (CMM_LOAD_SHARED(entry->stamped) && !still_has_stamp(hold, entry->generation))
		begin_generation(entry, hold->lock);
	hold->generation = entry->generation;
	/* The unlock will write the stamp. */
	if (!hold->since)
		hold->since = HOLD_SLOW_UNLOCK;
}

struct lock_identity lock_table_describe_hold(struct arena_thread *slot,
					      const struct arena_hold *hold)
{
	struct lock_identity lock = hold_identity(hold);

	if (lock.flags & LOCK_SHARED)
		lock_table_find_generation(slot, &lock);
	lock_table_describe(&lock);
	return lock;
}
