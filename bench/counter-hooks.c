/*
 * A library to preload: the least that a tracer of calls can do. Each hook stores the function and
 * the cycle counter in a ring of the thread's own, which nothing ever reads.
 */
#include "weft/clock.h"

#define RING_ENTRIES 65536
#define EXIT_FLAG (1ULL << 63)

static __thread struct {
	uint64_t count;
	struct {
		uint64_t function;
		uint64_t cycles;
	} volatile entries[RING_ENTRIES];
} ring __attribute__((tls_model("initial-exec")));

static inline void store(uint64_t function)
{
	uint64_t index = ring.count++ % RING_ENTRIES;

	ring.entries[index].function = function;
	ring.entries[index].cycles = clock_cycles();
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
	(void)call_site;
	store((uintptr_t)function);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
	(void)call_site;
	store((uintptr_t)function | EXIT_FLAG);
}
