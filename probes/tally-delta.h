#pragma once

#include "weft/arena.h"

/* A tally's counts since they were last taken, in nanoseconds. */
struct tally_delta {
	struct lock_identity lock;
	uint32_t site;
	uint32_t buckets; /* Only those in use. */
	uint64_t failed_tries;
	uint64_t acquisitions;
	uint64_t held_ns;
	uint64_t longest_ns;
	uint64_t durations[TALLY_BUCKETS];
	uint32_t counts[TALLY_BUCKETS];
};
