#include "runtime/lock-table.h"

#include "runtime/mapping.h"
#include "runtime/module-table.h"
#include "runtime/stack-table.h"
#include "runtime/waiters.h"

#define SETS 8192
#define WAYS 4

#define SHARING_UNKNOWN 0

struct entry {
	uintptr_t address;
	uintptr_t birthplace; /* 0 once it is destroyed, and the entry may go to another. */
	uint32_t life;
	uint32_t sharing; /* As mapping_identify() gives it. */
};

static struct entry table[SETS][WAYS];

static struct entry *set_of(uintptr_t address)
{
	return table[(address * 0x9e3779b97f4a7c15 >> 32) % SETS];
}

static struct entry *find(uintptr_t address)
{
	struct entry *set = set_of(address);

	for (size_t way = 0; way < WAYS; way++) {
		if (CMM_LOAD_SHARED(set[way].address) == address)
			return &set[way];
	}
	return NULL;
}

/* Returns NULL if another thread takes the place first. */
static struct entry *find_or_add(uintptr_t address)
{
	struct entry *entry = find(address);
	struct entry *set = set_of(address);

	if (entry)
		return entry;
	entry = &set[address / 64 % WAYS];
	for (size_t way = 0; way < WAYS && entry->address; way++) {
		if (!set[way].address || (!set[way].birthplace && !set[way].sharing))
			entry = &set[way];
	}

	uintptr_t evicted = CMM_LOAD_SHARED(entry->address);

	if (uatomic_cmpxchg(&entry->address, evicted, address) != evicted)
		return NULL;
	entry->birthplace = 0;
	entry->sharing = SHARING_UNKNOWN;
	return entry;
}

static void begin_life(struct entry *entry, uintptr_t birthplace)
{
	if (!entry)
		return;
	entry->birthplace = birthplace;
	entry->sharing = SHARING_UNKNOWN;
	entry->life++;
}

void weft_lock_born(const void *address, uintptr_t caller)
{
	begin_life(find_or_add((uintptr_t)address), caller);
}

void weft_lock_destroyed(const void *address)
{
	/* A static initializer may make the next one, unseen. That matters if this one was seen. */
	bool seen = waiters_look(address) || weft_runtime.settings.locks == LOCKS_ALL;

	begin_life(seen ? find_or_add((uintptr_t)address) : find((uintptr_t)address), 0);
}

void lock_table_find_life(struct arena_thread *slot, struct lock_identity *lock)
{
	bool may_be_shared = lock->flags & LOCK_SHARED;
	struct entry *entry = may_be_shared ? find_or_add(lock->address) : find(lock->address);

	lock->life = entry && !may_be_shared ? entry->life : 0;
	if (!entry || !may_be_shared)
		return;
	if (entry->sharing == SHARING_UNKNOWN && !weft_runtime.sandboxed)
		entry->sharing = mapping_identify(lock->address, slot->frames, sizeof slot->frames);
	if (entry->sharing == MAPPING_PRIVATE) {
		lock->flags &= ~LOCK_SHARED;
		lock->life = entry->life;
	} else {
		lock->life = entry->sharing;
	}
}

uintptr_t lock_table_birthplace(uintptr_t address)
{
	const struct entry *entry = find(address);

	return entry ? entry->birthplace : 0;
}

void lock_table_identify(struct arena_thread *slot, struct lock_identity *lock)
{
	lock_table_find_life(slot, lock);
	lock->module = module_table_find(lock->address);
	lock->birth = lock->module ? STACK_ID_NONE
				   : stack_table_site(lock_table_birthplace(lock->address));
}
