/* The rings and tables of the traced process, in an arena of the test's own. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "probes/drain/ring-reader.h"
#include "runtime/core/guard.h"
#include "runtime/core/ring.h"
#include "runtime/locks/holds.h"
#include "runtime/locks/waiters.h"
#include "runtime/start/init.h"
#include "tests/unit/seeded.h"
#include "weft/handover.h"

#define WRITERS 3
#define RECORDS_EACH 300000

static bool read_record(struct ring_reader *reader, struct record *record)
{
	size_t count;
	const uint64_t *words = ring_reader_peek(reader, &count);

	if (words)
		ring_reader_skip(reader, ring_reader_copy(words, count, record));
	return words && !reader->damaged;
}

static struct arena *arena;
static struct arena_reader tables;

static void begin_image(void)
{
	if (arena)
		munmap(arena, sizeof *arena);
	arena = mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	g_assert_true(arena != MAP_FAILED);
	memset(&weft_process, 0, sizeof weft_process);
	weft_runtime.arena = tables.arena = arena;
	process_begin_image();
}

static struct record numbered(uint64_t number)
{
	return (struct record){ .time = number,
				.lock.address = ~number,
				.holder = (int32_t)(number * 7) };
}

static void *write_records(void *ring)
{
	for (uint64_t i = 0; i < RECORDS_EACH; i++) {
		struct record record = numbered(i);

		ring_write(ring, &record);
	}
	return NULL;
}

/* The reader is slow, so that the rings wrap around and fill up. */
static void test_ring_keeps_order(void)
{
	g_autoptr(GRand) random = seeded_new();
	GThread *writers[WRITERS];
	uint64_t tails[WRITERS] = { 0 };
	uint64_t next[WRITERS] = { 0 };

	begin_image();
	for (int i = 0; i < WRITERS; i++)
		writers[i] = g_thread_new(NULL, write_records, &arena->threads[i].ring);
	for (uint64_t total = 0; total + arena->lost[LOSS_RING_FULL] < WRITERS * RECORDS_EACH;) {
		uint32_t i = seeded_below(random, WRITERS);
		struct ring_reader reader =
			ring_reader_begin(&tables, &arena->threads[i].ring, tails[i]);
		struct record record;

		for (uint32_t n = seeded_below(random, 500); n && read_record(&reader, &record);
		     n--) {
			struct record expected = numbered(next[i]);

			if (record.type == RECORD_STALL)
				continue;
			g_assert_cmpmem(&record, sizeof record, &expected, sizeof expected);
			next[i]++;
			total++;
		}
		g_assert_false(reader.damaged);
		tails[i] = reader.tail;
		uatomic_inc(&arena->passes);
	}
	for (int i = 0; i < WRITERS; i++) {
		struct ring_reader reader =
			ring_reader_begin(&tables, &arena->threads[i].ring, tails[i]);

		g_thread_join(writers[i]);
		g_assert_cmpuint(next[i], ==, RECORDS_EACH);
		ring_reader_close(&reader);
	}
	g_assert_cmpint(bitmap_next(arena->segments_used, ARENA_SEGMENTS, 0), ==, -1);
}

static void test_ring_counts_what_it_drops(void)
{
	struct record record;
	uint64_t kept = 0;

	begin_image();
	write_records(&arena->threads[0].ring);

	struct ring_reader reader = ring_reader_begin(&tables, &arena->threads[0].ring, 0);

	while (read_record(&reader, &record))
		g_assert_cmpuint(record.time, ==, kept++);
	g_assert_cmpuint(kept, ==, RING_SEGMENTS * (SEGMENT_SIZE / sizeof record));
	g_assert_cmpuint(kept + arena->lost[LOSS_RING_FULL], ==, RECORDS_EACH);
}

static void test_ring_reader_survives_corruption(void)
{
	g_autoptr(GRand) random = seeded_new();
	unsigned damaged = 0;

	begin_image();
	for (int round = 0; round < 2000; round++) {
		struct ring *ring = &arena->threads[0].ring;
		struct record record;
		uint64_t count = 0;

		ring->head = seeded_number(random);
		for (size_t i = 0; i < RING_SEGMENTS; i++)
			ring->segments[i] = seeded_number(random);
		ring->segments[0] %= round % 8 ? FIRST_SEGMENTS : UINT16_MAX;
		arena->segments[ring->segments[0] % FIRST_SEGMENTS]
			       [seeded_below(random, SEGMENT_SIZE)] = (char)seeded_number(random);

		struct ring_reader reader = ring_reader_begin(&tables, ring, 0);

		for (; read_record(&reader, &record); count++)
			g_assert_cmpuint(record.type, <=, RECORD_STALL);
		/* No segment was claimed, so it gets no further than the first. */
		g_assert_cmpuint(count, <=, SEGMENT_SIZE / sizeof record);
		damaged += reader.damaged;
	}
	g_assert_cmpuint(damaged, >, 1500);
}

static uint64_t remove_site(struct arena_thread *slot, uintptr_t lock)
{
	struct arena_hold hold;

	return holds_remove(slot, (void *)lock, &hold) ? hold.site : 0;
}

static struct arena_thread *new_slot(void)
{
	struct arena_thread *slot = aligned_alloc(alignof(struct arena_thread), sizeof *slot);

	return memset(slot, 0, sizeof *slot);
}

static void test_holds_match_a_list(void)
{
	g_autoptr(GRand) random = seeded_new();
	g_autoptr(GArray) held = g_array_new(false, false, sizeof(uintptr_t));
	struct arena_thread *slot = new_slot();

	for (uintptr_t lock = 1; lock < 100000; lock++) {
		if (held->len < ARENA_HOLDS && (held->len == 0 || seeded_below(random, 2))) {
			holds_push(slot, (struct arena_hold){ .lock = lock, .site = 3 * lock });
			g_array_append_val(held, lock);
			continue;
		}

		unsigned index = seeded_below(random, held->len);
		uintptr_t chosen = g_array_index(held, uintptr_t, index);

		g_assert_cmpuint(remove_site(slot, lock), ==, 0);
		g_assert_cmpuint(holds_find_site(slot, chosen), ==, 3 * chosen);
		g_assert_cmpuint(remove_site(slot, chosen), ==, 3 * chosen);
		g_array_remove_index(held, index);
		g_assert_cmpuint(slot->hold_count, ==, held->len);
	}
	free(slot);
}

static void test_holds_forget_the_oldest(void)
{
	struct arena_thread *slot = new_slot();
	uintptr_t count = 3 * ARENA_HOLDS;

	for (uintptr_t lock = 1; lock <= count; lock++)
		holds_push(slot, (struct arena_hold){ .lock = lock, .site = lock });
	for (uintptr_t lock = count; lock > 0; lock--)
		g_assert_cmpuint(remove_site(slot, lock), ==,
				 lock > count - ARENA_HOLDS ? lock : 0);
	g_assert_cmpuint(slot->hold_count, ==, 0);
	free(slot);
}

static void test_holds_overflow(void)
{
	g_autoptr(GRand) random = seeded_new();
	struct arena_thread *slot = new_slot();
	uintptr_t locks[1000];

	weft_thread.hold_overflow = g_malloc0(HOLD_OVERFLOW_BYTES);
	for (size_t i = 0; i < G_N_ELEMENTS(locks); i++) {
		holds_make_room(slot);
		holds_push(slot, (struct arena_hold){ .lock = locks[i] = i + 1, .site = i + 1 });
	}
	for (size_t left = G_N_ELEMENTS(locks); left > 0; left--) {
		uintptr_t *chosen = &locks[seeded_below(random, left)];

		g_assert_cmpuint(remove_site(slot, *chosen), ==, *chosen);
		*chosen = locks[left - 1];
	}
	g_assert_cmpuint(slot->hold_count, ==, 0);
	g_clear_pointer(&weft_thread.hold_overflow, g_free);
	free(slot);
}

static void test_tally_buckets(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int round = 0; round < 100000; round++) {
		uint64_t ticks = seeded_number(random) >> 26;

		g_assert_cmpfloat_with_epsilon((double)tally_bucket_middle(tally_bucket(ticks)),
					       (double)ticks, 0.5 + (double)ticks / 16);
	}
	g_assert_cmpuint(tally_bucket(UINT64_MAX), ==, TALLY_BUCKETS - 1);
}

static void test_waiters_sharing_a_bucket(void)
{
	const char *first = (const char *)0x1000;
	const char *second = first + 8;

	begin_image();
	while (waiters_bucket(second) != waiters_bucket(first))
		second += 8;

	uint64_t before = waiters_read(first);

	waiters_arrive(first);
	g_assert_true(waiters_present(waiters_read(first), first));
	g_assert_false(waiters_present(waiters_read(second), second));
	waiters_arrive(second);
	waiters_leave(first);
	g_assert_true(waiters_present(waiters_read(second), second));
	waiters_leave(second);
	g_assert_false(waiters_possible(waiters_read(first)));
	g_assert_true(waiters_arrived(before, waiters_read(first)));
}

static sigjmp_buf jump_target;
static volatile bool entered;

static __attribute__((noinline)) void try_guard(int unused)
{
	struct guard guard;

	(void)unused;
	entered = guard_enter(&guard);
	if (entered)
		guard_leave(&guard);
}

static void jump_out(int unused)
{
	(void)unused;
	siglongjmp(jump_target, 1);
}

static __attribute__((noinline)) void under_guard(void (*handler)(int))
{
	struct guard guard;

	g_assert_true(guard_enter(&guard));
	errno = EDOM;
	if (handler) {
		sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
		raise(SIGUSR1);
	} else {
		try_guard(0);
	}
	guard_leave(&guard);
}

static void test_guard_counts_only_signal_handlers(void)
{
	begin_image();
	errno = ERANGE;
	under_guard(NULL);
	g_assert_cmpint(errno, ==, ERANGE);
	g_assert_false(entered);
	g_assert_cmpuint(arena->lost[LOSS_SIGNAL_HANDLER], ==, 0);
	under_guard(try_guard);
	g_assert_false(entered);
	g_assert_cmpuint(arena->lost[LOSS_SIGNAL_HANDLER], ==, 1);
}

static __attribute__((noinline)) void try_guard_deeper(void)
{
	volatile char room[2048] = { 0 };

	try_guard(room[0]);
	room[1] = 0;
}

static void test_guard_left_by_siglongjmp(void)
{
	begin_image();
	if (!sigsetjmp(jump_target, 1))
		under_guard(jump_out);
	g_assert_cmpuint(weft_thread.guard_cfa, !=, 0);
	try_guard_deeper();
	g_assert_true(entered);
	g_assert_cmpuint(weft_thread.slot->busy % 2, ==, 0);
}

static void test_handover_counts_filters(void)
{
	g_assert_cmpuint(handover_count_filters("Pid:\t1\nSeccomp:\t2\nSeccomp_filters:\t3\n"), ==,
			 3);
	g_assert_cmpuint(handover_count_filters("Pid:\t1\nSeccomp:\t0\nSeccomp_filters:\t0\n"), ==,
			 0);
	/* Linux before 5.9 has no line for the filters. */
	g_assert_cmpuint(handover_count_filters("Pid:\t1\nSeccomp:\t2\nCpus_allowed:\t3\n"), >, 0);
	g_assert_cmpuint(handover_count_filters("Pid:\t1\nSeccomp:\t0\nCpus_allowed:\t3\n"), ==, 0);
	g_assert_cmpuint(handover_count_filters("Pid:\t1\n"), ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_assert_true(runtime_init(argc, argv, CLOCK_SOURCE_MONOTONIC));
	g_test_add_func("/ring/keeps-order", test_ring_keeps_order);
	g_test_add_func("/ring/counts-what-it-drops", test_ring_counts_what_it_drops);
	g_test_add_func("/ring/reader-survives-corruption", test_ring_reader_survives_corruption);
	g_test_add_func("/holds/match-a-list", test_holds_match_a_list);
	g_test_add_func("/holds/forget-the-oldest", test_holds_forget_the_oldest);
	g_test_add_func("/holds/overflow", test_holds_overflow);
	g_test_add_func("/tally/buckets", test_tally_buckets);
	g_test_add_func("/waiters/sharing-a-bucket", test_waiters_sharing_a_bucket);
	g_test_add_func("/guard/counts-only-signal-handlers",
			test_guard_counts_only_signal_handlers);
	g_test_add_func("/guard/left-by-siglongjmp", test_guard_left_by_siglongjmp);
	g_test_add_func("/handover/counts-filters", test_handover_counts_filters);
	return g_test_run();
}
