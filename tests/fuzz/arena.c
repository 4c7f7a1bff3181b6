/*
 * Fuzzes the drain, as a program would that scribbles on its arena. An input is a series of steps
 * on an arena in use: a write to one of its tables, a word for a thread's ring, or a pass.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "probes/drain/drain.h"

#define THREADS 2
#define FENCE_SIZE (1ULL << 36)

/* Only a table's first entries are written, so that other writes have a chance to refer to them. */
#define REGION_SIZE_MAX 1024

#define REGION(member)                                                            \
	{                                                                         \
		offsetof(struct arena, member), sizeof((struct arena *)0)->member \
	}
#define SPAN(from, to)                                                            \
	{                                                                         \
		offsetof(struct arena, from),                                     \
			offsetof(struct arena, to) - offsetof(struct arena, from) \
	}

static const struct region {
	size_t offset;
	size_t size;
} regions[] = {
	SPAN(executable, passes),
	REGION(threads_used[0]),
	REGION(launches_used[0]),
	REGION(segments_used[0]),
	REGION(extents),
	REGION(modules[0]),
	REGION(launches[0]),
	REGION(tallies[0]),
	REGION(orders[0]),
	REGION(heap),
	REGION(calls),
	REGION(cpu),
	SPAN(lives, lives.lives_used[1]),
	SPAN(lives.samples[0], lives.samples[2]),
	SPAN(lives.lives[0], lives.lives[THREADS]),
	REGION(words),
	SPAN(threads[0].hold_count, threads[0].holds[2]),
	SPAN(threads[0].state, threads[0].ring),
	SPAN(threads[1].hold_count, threads[1].holds[2]),
	SPAN(threads[1].state, threads[1].ring),
	REGION(threads[0].ring),
	REGION(threads[0].heap),
	REGION(threads[0].calls),
	SPAN(threads[0].cpu, threads[0].cpu.queue[2]),
};

enum {
	STEP_PASS = CAA_ARRAY_SIZE(regions),
	STEP_RING,
	STEPS = STEP_RING + 4 * THREADS
};

struct __attribute__((packed)) step {
	uint8_t kind;
	uint8_t width;
	uint16_t place;
	uint64_t value;
};

static uint64_t now_ns;

void fuzz_event(int unused, ...);
int fuzz_clock(clockid_t clock, struct timespec *now);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_event(int unused, ...)
{
	(void)unused;
}

int fuzz_clock(clockid_t clock, struct timespec *now)
{
	(void)clock;
	now_ns += NS_PER_US;
	*now = (struct timespec){ now_ns / NS_PER_S, now_ns % NS_PER_S };
	return 0;
}

/* The sanitizer does not watch mappings, so any index that is out of range has to fault. */
static struct arena *clear_arena(void)
{
	static char *memory;

	if (!memory) {
		memory = mmap(NULL, 2 * FENCE_SIZE, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		if (memory == MAP_FAILED || mprotect(memory + FENCE_SIZE, sizeof(struct arena),
						     PROT_READ | PROT_WRITE) != 0)
			abort();
		madvise(memory + FENCE_SIZE, sizeof(struct arena), MADV_NOHUGEPAGE);
	}
	madvise(memory + FENCE_SIZE, sizeof(struct arena), MADV_DONTNEED);
	return (struct arena *)(memory + FENCE_SIZE);
}

static void begin_image(struct arena *arena)
{
	arena->magic = ARENA_MAGIC;
	arena->modules_used = arena->tallies_used = arena->orders_used = 1;
	arena->modules[0].end = arena->tallies[0].ready = arena->orders[0].ready = 1;
	arena->cpu.period_ns = NS_PER_MS;
	arena->lives.are_followed = arena->lives.changes = 1;
	for (int i = 0; i < THREADS; i++) {
		struct arena_thread *slot =
			&arena->threads[bitmap_claim(arena->threads_used, ARENA_THREADS)];

		arena->lives.lives[bitmap_claim(arena->lives.lives_used, ARENA_LIVES)] =
			(struct arena_life){ LIFE_BEGUN, i + 1, .first.version = 2 };
		arena->lives.samples[i] =
			(struct thread_sample){ .time = 1, .tid = i + 1, .flags = SAMPLE_BLOCKED };
		slot->state = THREAD_LIVE;
		slot->tid = i + 1;
		slot->ring.segments[0] = bitmap_claim(arena->segments_used, ARENA_SEGMENTS);
	}
}

static void scribble(struct arena *arena, const struct step *step)
{
	const struct region *region = &regions[step->kind % STEPS];
	size_t width = 1 << step->width % 4;
	size_t place = step->place % MIN(region->size, REGION_SIZE_MAX) / width * width;

	memcpy((char *)arena + region->offset + place, &step->value, width);
}

static void append(struct arena *arena, struct ring *ring, uint64_t word)
{
	char *segment = arena->segments[ring_segment(ring, ring->head) % FIRST_SEGMENTS];

	memcpy(segment + ring->head / 8 * 8 % SEGMENT_SIZE, &word, sizeof word);
	ring->head += sizeof word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct image_identity identity = { .pid = 1, .started = NS_PER_S };
	struct arena *arena = clear_arena();
	struct tick_converter tick_converter;
	struct step step;

	now_ns = identity.started;
	tick_converter_init(&tick_converter, CLOCK_SOURCE_MONOTONIC);
	begin_image(arena);

	struct drain *drain = drain_create(arena, &identity, BACKEND_RECORD, &tick_converter);

	drain_summarize_heap(drain, 4096);
	for (; size >= sizeof step; data += sizeof step, size -= sizeof step) {
		memcpy(&step, data, sizeof step);
		if (step.kind % STEPS < STEP_PASS) {
			scribble(arena, &step);
		} else if (step.kind % STEPS == STEP_PASS) {
			now_ns += step.place * (100 * NS_PER_US);
			drain_pass(drain);
			drain_detect_deadlock(drain);
		} else {
			append(arena, &arena->threads[step.kind % THREADS].ring, step.value);
		}
	}
	drain_finish(drain, END_EXITED, now_ns);
	drain_destroy(drain);
	return 0;
}
