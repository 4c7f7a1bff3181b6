/* The arena's growing tables, written by the runtime and read as the drain reads them. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "probes/drain/arena-reader.h"
#include "runtime/core/stack-table.h"
#include "runtime/core/thread.h"
#include "runtime/locks/lock-table.h"
#include "runtime/start/init.h"
#include "tests/unit/seeded.h"

#define WRITERS 3
#define LOCKS 200000
/* These take about 27 MiB, which is the arena's own words and three extents. */
#define STACKS 40000

static struct arena_reader reader;
static uint32_t stack_seed;

static struct arena *map_arena(int file)
{
	void *arena = mmap(NULL, sizeof(struct arena), PROT_READ | PROT_WRITE,
			   file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);

	g_assert_true(arena != MAP_FAILED);
	return arena;
}

/* The reader has mappings of its own, and no descriptor stays open. */
static void begin_shared_image(uint32_t extents)
{
	int file = memfd_create("arena", 0);

	g_assert_no_errno(ftruncate(file, (off_t)arena_file_size(extents)));
	reader = (struct arena_reader){ map_arena(file), true, .shared_extents = extents };
	weft_runtime.arena = map_arena(file);
	weft_runtime.shares_arena = true;
	weft_runtime.shared_extents = extents;
	close(file);
	process_forget_arena();
	process_begin_image();
}

static void begin_private_image(void)
{
	reader = (struct arena_reader){ .arena = weft_runtime.arena = map_arena(-1) };
	process_begin_image();
}

/* Makes stack number @n. It differs from others of its depth in as little as one frame. */
static size_t make_stack(uint32_t n, uintptr_t *frames)
{
	uint32_t hash = (n + stack_seed) * HASH_MULTIPLIER >> 32;
	size_t depth = 1 + hash % STACK_DEPTH_MAX;

	for (size_t i = 0; i < depth; i++)
		frames[i] = 0x1000 + i;
	frames[(hash >> 8) * depth >> 24] = 0x2000 + n;
	return depth;
}

static uint32_t intern(uint32_t n)
{
	uintptr_t frames[STACK_DEPTH_MAX];

	return stack_table_intern(frames, make_stack(n, frames));
}

static void assert_reader_finds(uint32_t id, uint32_t n)
{
	uintptr_t frames[STACK_DEPTH_MAX];
	size_t wanted = make_stack(n, frames);
	size_t depth;
	const struct arena_stack *stack = arena_reader_stack(&reader, id, &depth);

	g_assert_nonnull(stack);
	g_assert_cmpmem(stack->frames, depth * sizeof(uint64_t), frames, wanted * sizeof *frames);
}

static void *intern_all(void *ids)
{
	for (uint32_t n = 0; n < STACKS; n++)
		((uint32_t *)ids)[n] = intern(n);
	return NULL;
}

static void check_racing_writers(void)
{
	static uint32_t ids[WRITERS][STACKS];
	GThread *threads[WRITERS];

	for (int i = 0; i < WRITERS; i++)
		threads[i] = g_thread_new(NULL, intern_all, ids[i]);
	for (int i = 0; i < WRITERS; i++) {
		g_thread_join(threads[i]);
		g_assert_cmpmem(ids[i], sizeof *ids, ids[0], sizeof *ids);
	}
	for (uint32_t n = 0; n < STACKS; n++)
		assert_reader_finds(ids[0][n], n);
	g_assert_cmpuint(weft_process.extents_used, >=, 2);
}

static void test_private_stacks(void)
{
	begin_private_image();
	check_racing_writers();
}

static void test_shared_stacks(void)
{
	begin_shared_image(EXTENTS_MAX);
	check_racing_writers();
}

/* The kernel puts the extent just below an arena like the drop-in's, which has the same flags. */
static void test_private_arena_keeps_its_size(void)
{
	const size_t size = arena_file_size(0);
	char *arena = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	g_autofree char *range = g_strdup_printf("%lx-%lx ", (long)arena, (long)(arena + size));
	g_autofree char *maps = NULL;

	madvise(arena, size, MADV_WIPEONFORK);
	madvise(arena, size, MADV_DONTDUMP);
	madvise(arena, size, MADV_NOHUGEPAGE);
	weft_runtime.arena = (struct arena *)arena;
	process_begin_image();
	g_assert_nonnull(extents_reach(TABLE_WORDS, 0, sizeof(uint64_t)));
	g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
	g_assert_nonnull(strstr(maps, range));
}

/* This is what a fork or a new attach does. The old arena's reader must see no change. */
static void test_next_arena_reuses_addresses(void)
{
	uint32_t old_seed = stack_seed;

	begin_shared_image(EXTENTS_MAX);
	check_racing_writers();

	struct arena_reader old_reader = reader;
	uint32_t old_id = intern(STACKS - 1);
	uint64_t address = weft_runtime.arena->extents.addresses[0];

	for (int round = 0; round < 2; round++) {
		stack_seed++;
		extents_unshare();
		g_assert_cmpuint(*(const uint64_t *)address, ==, 0);
		begin_shared_image(EXTENTS_MAX);
		check_racing_writers();
		g_assert_cmpuint(weft_runtime.arena->extents.addresses[0], ==, address);
	}
	stack_seed = old_seed;
	reader = old_reader;
	assert_reader_finds(old_id, STACKS - 1);
}

/* Returns once a stack has been lost. The earlier ones must keep their ids. */
static void fill_stack_table(void)
{
	uint32_t first = intern(0);
	uint32_t n = 1;

	while (intern(n) != STACK_ID_LOST)
		n++;
	g_assert_cmpuint(weft_runtime.arena->lost[LOSS_STACK_TABLE], ==, 1);
	g_assert_cmpuint(intern(0), ==, first);
	assert_reader_finds(intern(n - 1), n - 1);
}

static void test_file_size_bounds_growth(void)
{
	begin_shared_image(1);
	fill_stack_table();
	g_assert_cmpuint(weft_process.extents_used, ==, 1);
}

static void test_address_space_bounds_growth(void)
{
	const rlim_t size = 47 * EXTENT_SIZE;

	begin_private_image();
	g_assert_no_errno(setrlimit(RLIMIT_AS, &(struct rlimit){ size, size }));
	fill_stack_table();
	g_assert_cmpuint(weft_process.extents_used, ==, 5);
}

static void test_sandbox_stops_growth(void)
{
	begin_private_image();
	weft_runtime.sandboxed = true;
	fill_stack_table();
	g_assert_cmpuint(weft_process.extents_used, ==, 0);
}

/* The tables grow in a random order, so their extents are interleaved in the file. */
static void test_tables_do_not_overlap(void)
{
	static const size_t sizes[GROWING_TABLES] = { 8, 9024, 8192, 1240, 104 };
	g_autoptr(GRand) random = seeded_new();

	begin_shared_image(EXTENTS_MAX);
	for (int round = 0; round < 2000; round++) {
		enum growing_table table = seeded_below(random, GROWING_TABLES);
		size_t size = sizes[table] ?: 64;
		size_t entries = EXTENT_SIZE / size;
		/* Stay near the ends of extents. */
		size_t index =
			(1 + seeded_below(random, 4)) * entries - 4 + seeded_below(random, 8);
		uint64_t *entry = extents_reach(table, index, size);
		uint64_t mark = (uint64_t)table << 32 | index;

		g_assert_true(entry[0] == entry[size / 8 - 1] && (!entry[0] || entry[0] == mark));
		entry[0] = entry[size / 8 - 1] = mark;
		g_assert_cmpmem(arena_reader_find(&reader, table, index, size), size, entry, size);
	}
}

/* A page beyond the end of the file would kill the collector. */
static void test_reader_survives_corruption(void)
{
	g_autoptr(GRand) random = seeded_new();
	unsigned found = 0;

	begin_shared_image(3);
	for (int round = 0; round < 2000; round++) {
		size_t part = seeded_below(random, TABLE_EXTENTS_MAX + 2);
		uint16_t number =
			seeded_below(random, 2) ? seeded_below(random, 6) : seeded_number(random);

		weft_runtime.arena->extents.numbers[TABLE_WORDS][part % TABLE_EXTENTS_MAX] = number;

		const uint64_t *word = arena_reader_words(
			&reader, ARENA_ALL_WORDS + (part + 1) * EXTENT_WORDS - 1, 1);

		g_assert_cmpint(word != NULL, ==, part < TABLE_EXTENTS_MAX && number - 1U < 3);
		found += word && *word == 0;
	}
	g_assert_cmpuint(found, >, 0);
}

/* Each call of this is an init site. The barrier keeps the call from being a tail call. */
static __attribute__((noinline)) void init_lock(uintptr_t address)
{
	weft_lock_born((void *)address, LOCK_SPINLOCK, (uintptr_t)__builtin_return_address(0));
	cmm_barrier();
}

static uint32_t init_site_of(uintptr_t address)
{
	return lock_table_init_site(&(struct lock_identity){
		address, .generation = weft_lock_life(address, LOCK_SPINLOCK) });
}

/* Half of the locks are destroyed and made again. The addresses are never touched. */
static void test_locks_keep_their_init_sites(void)
{
	static uint32_t generations[LOCKS];
	g_autoptr(GRand) random = seeded_new();
	uintptr_t step = 8 * (1 + (uintptr_t)seeded_below(random, 64));

	begin_private_image();
#pragma GCC unroll 1
	for (uintptr_t i = 1; i < LOCKS; i++) {
		init_lock(i * step);
		generations[i] = weft_lock_life(i * step, LOCK_SPINLOCK);
	}
	for (uintptr_t i = 2; i < LOCKS; i += 2)
		weft_lock_destroyed((void *)(i * step));
#pragma GCC unroll 1
	for (uintptr_t i = LOCKS - 2; i; i -= 2)
		init_lock(i * step);

	uint32_t sites[] = { init_site_of(2 * step), init_site_of(step) };

	g_assert_true(sites[0] > STACK_ID_LOST && sites[1] > STACK_ID_LOST && sites[0] != sites[1]);
	for (uintptr_t i = 1; i < LOCKS; i++) {
		g_assert_cmpuint(init_site_of(i * step), ==, sites[i % 2]);
		g_assert_cmpint(weft_lock_life(i * step, LOCK_SPINLOCK) == generations[i], ==,
				i % 2);
	}
}

static void *claim_slot(void *unused)
{
	const struct arena_thread *slot = thread_claim_slot();

	g_assert_true(slot && thread_find_slot(gettid()) == slot);
	return unused;
}

/* No test can choose a tid, so each new thread finds a made-up one in every set. */
static void test_colliding_tids_keep_their_slots(void)
{
	const int32_t first_tid = 1 << 23;

	begin_private_image();
	for (int set = 0; set < TID_SETS; set++) {
		int index = bitmap_claim(reader.arena->threads_used, ARENA_THREADS);

		if (index >= FIRST_THREADS)
			extents_reach(TABLE_THREADS, index - FIRST_THREADS,
				      sizeof(struct arena_thread));
		thread_slot_at(index)->tid = first_tid + set;
		reader.arena->slots_by_tid[set][0] = index + 1;
	}
	for (int i = 0; i < 20; i++)
		g_thread_join(g_thread_new(NULL, claim_slot, NULL));
	for (int set = 0; set < TID_SETS; set++)
		g_assert_true(thread_find_slot(first_tid + set) == thread_slot_at(set));
}

/* Each test gets a process of its own, since extents are never unmapped. */
static void run_in_child(const void *test)
{
	g_autoptr(GRand) random = seeded_new();
	pid_t child = fork();
	int status;

	if (child == 0) {
		stack_seed = seeded_number(random);
		((void (*)(void))test)();
		_exit(0);
	}
	g_assert_cmpint(waitpid(child, &status, 0), ==, child);
	g_assert_cmpint(status, ==, 0);
}

#define add_test(name, test) g_test_add_data_func(name, (const void *)test, run_in_child)

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_assert_true(runtime_init(argc, argv, CLOCK_SOURCE_MONOTONIC));
	add_test("/stacks/private", test_private_stacks);
	add_test("/stacks/shared", test_shared_stacks);
	add_test("/locks/keep-their-init-sites", test_locks_keep_their_init_sites);
	add_test("/threads/colliding-tids", test_colliding_tids_keep_their_slots);
	add_test("/extents/private-arena-keeps-its-size", test_private_arena_keeps_its_size);
	add_test("/extents/next-arena-reuses-addresses", test_next_arena_reuses_addresses);
	add_test("/extents/file-size-bounds-growth", test_file_size_bounds_growth);
	add_test("/extents/address-space-bounds-growth", test_address_space_bounds_growth);
	add_test("/extents/sandbox-stops-growth", test_sandbox_stops_growth);
	add_test("/extents/tables-do-not-overlap", test_tables_do_not_overlap);
	add_test("/extents/reader-survives-corruption", test_reader_survives_corruption);
	return g_test_run();
}
