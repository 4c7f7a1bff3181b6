#include "collector/stalls.h"

#include "analysis/for-each.h"

/*
 * A wait that belongs to a stall becomes long at most one limit after the stall's end. A stall is
 * forgotten after that time plus this slack.
 */
#define EXPIRY_SLACK_NS (10 * NS_PER_S)

/* The latest stall of one lock. */
struct stall {
	uint64_t lock;  /* This comes first, because g_int64_hash() reads it. */
	unsigned image; /* 0 for a lock that is shared between processes. */
	uint64_t until_ticks;
	uint64_t noted_ns;
	/* The latest snapshot covers the waits up to here, or this is 0 if it covers none. */
	uint64_t covered_ticks;
	uint64_t began_ticks; /* When the waits began that lead without a gap to @until_ticks. */
	bool continued;
};

static struct {
	GHashTable *latest;
	uint64_t limit_ns;
} stalls;

static gboolean have_same_lock(const void *first, const void *second)
{
	const struct stall *a = first;
	const struct stall *b = second;

	return a->lock == b->lock && a->image == b->image;
}

void stalls_init(uint64_t limit_ns)
{
	stalls.latest = g_hash_table_new_full(g_int64_hash, have_same_lock, g_free, NULL);
	stalls.limit_ns = limit_ns;
}

void stalls_note_wait(unsigned image, const struct long_wait *wait)
{
	struct stall key = wait->lock->flags & LOCK_SHARED
				   ? (struct stall){ .lock = wait->lock->generation }
				   : (struct stall){ .lock = wait->lock->address, .image = image };
	struct stall *stall = g_hash_table_lookup(stalls.latest, &key);

	if (!stall) {
		stall = g_memdup2(&key, sizeof key);
		g_hash_table_add(stalls.latest, stall);
	}
	/* Waits come in any order, so a later one may close the gap that this one leaves. */
	if (wait->began > stall->until_ticks)
		stall->began_ticks = wait->began;
	else if (wait->until >= stall->began_ticks)
		stall->began_ticks = MIN(stall->began_ticks, wait->began);
	stall->until_ticks = MAX(stall->until_ticks, wait->until);
	stall->noted_ns = clock_monotonic_ns();
	stall->continued = true;
}

bool stalls_want_snapshot(void)
{
	uint64_t now = clock_monotonic_ns();
	GHashTableIter iterator;
	struct stall *stall;
	bool wanted = false;

	g_hash_table_iter_init(&iterator, stalls.latest);
	while (g_hash_table_iter_next(&iterator, (void **)&stall, NULL)) {
		wanted |= stall->continued && stall->began_ticks > stall->covered_ticks;
		stall->continued = false;
		if (now - stall->noted_ns > stalls.limit_ns + EXPIRY_SLACK_NS)
			g_hash_table_iter_remove(&iterator);
	}
	return wanted;
}

void stalls_note_snapshot(void)
{
	for_each_key(struct stall *, stall, stalls.latest)
		stall->covered_ticks = stall->until_ticks;
}
