#include "runtime/core/ring.h"

#define WAIT_LIMIT_NS NS_PER_S
#define WAIT_STEP_NS (200 * NS_PER_US)

static void pad_segment(struct ring *ring)
{
	uint64_t head = ring->head;

	if (head % SEGMENT_SIZE == 0)
		return;
	*(uint8_t *)ring_head(ring) = RECORD_PADDING;
	/* Pairs with the barrier in ring_reader_begin(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(ring->head, head - head % SEGMENT_SIZE + SEGMENT_SIZE);
}

/* The CPU drops some of so many requests at once, so ring_reserve() repeats them. */
static void prefetch_segment(const char *segment)
{
	for (size_t at = 0; at < SEGMENT_SIZE; at += CACHE_LINE)
		prefetch_for_writing(&segment[at]);
}

/*
 * Even a quiet thread keeps one segment, so the pool grows with the number of threads. It does not
 * grow because the drain is behind. Returns -1 if no segment is free.
 */
static int claim_from_pool(void)
{
	uint64_t *used = weft_runtime.arena->segments_used;
	size_t extra = CMM_LOAD_SHARED(weft_process.highest_slot);
	int index =
		bitmap_claim(used, FIRST_SEGMENTS + extra - extra % (EXTENT_SIZE / SEGMENT_SIZE));

	if (index < FIRST_SEGMENTS ||
	    extents_reach(TABLE_SEGMENTS, index - FIRST_SEGMENTS, SEGMENT_SIZE))
		return index;
	bitmap_release(used, index);
	return -1;
}

static bool claim_segment(struct ring *ring)
{
	uint64_t number = ring->head / SEGMENT_SIZE;

	if (number - CMM_LOAD_SHARED(ring->tail) / SEGMENT_SIZE >= RING_SEGMENTS)
		return false;

	int segment = claim_from_pool();

	if (segment < 0)
		return false;
	ring->segments[number % RING_SEGMENTS] = segment;
	prefetch_segment(ring_head(ring));
	return true;
}

/*
 * After one wait has timed out, no thread waits again until the drain has made another pass. So a
 * dead collector costs the program one second in all, and not one for each record. A collector that
 * ends normally sets arena.detached, and costs nothing.
 */
static bool wait_for_segment(struct ring *ring)
{
	uint32_t *passes = &weft_runtime.arena->passes;
	uint64_t deadline = clock_monotonic_ns() + WAIT_LIMIT_NS;

	do {
		uint32_t seen = CMM_LOAD_SHARED(*passes);

		process_check_attachment();
		if (CMM_LOAD_SHARED(weft_runtime.arena->detached) ||
		    CMM_LOAD_SHARED(weft_process.gave_up_at_pass) == seen + 1ULL)
			return false;
		process_sleep(passes, seen, WAIT_STEP_NS);
		if (claim_segment(ring))
			return true;
	} while (clock_monotonic_ns() < deadline);
	CMM_STORE_SHARED(weft_process.gave_up_at_pass, CMM_LOAD_SHARED(*passes) + 1ULL);
	return false;
}

bool weft_ring_make_room(struct ring *ring)
{
	process_check_attachment();
	pad_segment(ring);
	if (claim_segment(ring))
		return true;

	struct record stall = { .type = RECORD_STALL, .since = process_now() };

	if (!wait_for_segment(ring)) {
		process_count_loss(LOSS_RING_FULL);
		return false;
	}
	stall.time = process_now();
	memcpy(ring_head(ring), &stall, sizeof stall);
	ring_commit(ring, sizeof stall);
	return true;
}
