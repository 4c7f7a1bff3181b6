/* What a weft:lock_tally event carries: the growth of one tally since it was last emitted. */
#pragma once

#include "weft/arena.h"

struct tally_delta {
	struct lock_identity lock;
	uint32_t site;
	uint32_t buckets; /* How many entries of @durations and @counts are in use. */
	uint64_t failed_tries;
	uint64_t acquisitions;
	uint64_t held_ns;
	uint64_t longest_ns;
	uint64_t durations[TALLY_BUCKETS];
	uint32_t counts[TALLY_BUCKETS];
};
