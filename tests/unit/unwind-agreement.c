/*
 * The unwinder sees what libgcc's sees: on random stacks, from any instruction, on several threads
 * and while libraries come and go. A failure repeats with the --seed that the run printed.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/unit/unwind-chain.h"
#include "tests/unit/unwind-step.h"
#include "unwind/find-object.h"
#include "unwind/rule-cache.h"
#include "unwind/unwind.h"

enum {
	THREADS = 4,
	ALTERNATE_STACK_BYTES = 2 << 20,
};

static char *fixtures, *narrow_plugin, *wide_plugin;
static __thread volatile sig_atomic_t interruptions;

static void compare_whole(struct chain *chain)
{
	(void)chain;
	g_assert_cmpuint(assert_same_as_libgcc(CHAIN_MAX_FRAMES), >, 1);
}

static void compare_whole_and_cut(struct chain *chain)
{
	size_t depth = assert_same_as_libgcc(CHAIN_MAX_FRAMES);

	assert_same_as_libgcc(1 + chain->noise % depth);
}

static void walk_only(struct chain *chain)
{
	uintptr_t frames[CHAIN_MAX_FRAMES];

	g_assert_cmpuint(unwind_stack(RETURN_ADDRESS(), frames, CHAIN_MAX_FRAMES), >,
			 chain->length);
}

static void run_random_chain(GRand *random, bool interruptible, chain_link *leaf)
{
	/* The first two are interruptible. */
	static chain_link *const others[] = { link_signal, link_signal_on_alternate_stack,
					      link_realigned, link_coroutine, link_noreturn };
	size_t kinds = chain_exact_link_count + (interruptible ? 2 : G_N_ELEMENTS(others));
	struct chain chain = { .leaf = leaf };

	chain.length = g_rand_int_range(random, 0, CHAIN_MAX_LINKS + 1);
	chain.noise = g_rand_int(random);
	for (size_t i = 0; i < chain.length; i++) {
		size_t kind = g_rand_int_range(random, 0, kinds);

		chain.links[i] = kind < chain_exact_link_count
					 ? chain_exact_links[kind]
					 : others[kind - chain_exact_link_count];
	}
	if (chain.length && g_rand_int_range(random, 0, 8) == 0)
		chain.links[g_rand_int_range(random, 0, chain.length)] = link_huge;
	chain_continue(&chain);
}

static void *compare_random_chains(void *random)
{
	g_autofree void *stack = g_malloc(ALTERNATE_STACK_BYTES);

	chain_set_alternate_stack(stack, ALTERNATE_STACK_BYTES);
	for (int i = 0, rounds = chain_rounds(3000); i < rounds; i++)
		run_random_chain(random, false, compare_whole_and_cut);
	chain_set_alternate_stack(NULL, 0);
	g_rand_free(random);
	return NULL;
}

static GRand *new_random(void)
{
	return g_rand_new_with_seed(g_test_rand_int());
}

static void test_random_chains(void)
{
	compare_random_chains(new_random());
}

/* Makes all stacks end at one address, so that they compete for the same recording. */
static void compare_at_fixed_address(struct chain *chain)
{
	static __thread uintptr_t floor;
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);

	if (!floor)
		floor = here - 65536;

	char *padding = alloca(here - floor);

	assert_same_as_libgcc(chain->noise % 4 ? CHAIN_MAX_FRAMES : 4);
	__asm__ volatile("" : : "r"(padding) : "memory");
}

static void *compare_repeated_chains(void *random)
{
	for (int i = 0, rounds = chain_rounds(60); i < rounds; i++) {
		struct chain chain = { .length = 3, .leaf = compare_at_fixed_address };

		chain.noise = g_rand_int(random);
		for (size_t link = 0; link < chain.length; link++)
			chain.links[link] = chain_exact_links[g_rand_int_range(
				random, 0, chain_exact_link_count)];
		/* The padding of a shorter chain still holds the longer one's return addresses. */
		for (int run = 0; run < 4 * 64; run++) {
			chain.length = 3 - run / 64;
			chain.position = 0;
			chain_continue(&chain);
		}
	}
	g_rand_free(random);
	return NULL;
}

static uint32_t ids_given;

static uint32_t give_new_id(const uintptr_t *frames, size_t depth, bool is_cut)
{
	(void)is_cut;
	(void)frames;
	(void)depth;
	return ++ids_given;
}

/* Returns how many of 100 equal stacks needed a new id. */
static NOINLINE uint32_t count_new_ids(uint32_t era)
{
	uintptr_t frames[CHAIN_MAX_FRAMES];
	uint32_t before = ids_given;

	for (volatile int i = 0; i < 100; i++) {
		uint32_t id = unwind_intern_stack(RETURN_ADDRESS(), frames, CHAIN_MAX_FRAMES,
						  give_new_id, era);

		g_assert_cmpuint(id, ==, ids_given);
	}
	return ids_given - before;
}

static void test_replay(void)
{
	/* No other test uses this era. */
	uint32_t era = CHAIN_MAX_FRAMES + 1;
	uint32_t counts[5];

	/* There is one call site, so that the stack is the same each time. */
	for (volatile size_t round = 0; round < G_N_ELEMENTS(counts); round++) {
		if (round == 2)
			era++;
		if (round == 3)
			unwind_unload_begin();
		if (round == 4)
			unwind_unload_end();
		counts[round] = count_new_ids(era);
	}
	g_assert_cmpuint(counts[1], ==, 0);
	g_assert_cmpuint(counts[2], >, 0);
	g_assert_cmpuint(counts[3], ==, 100);
	g_assert_cmpuint(counts[4], >, 0);
	g_assert_cmpuint(counts[4], <, 100);
}

static uint32_t walks;

static uint32_t hash_stack(const uintptr_t *frames, size_t depth, bool is_cut)
{
	uint64_t hash = is_cut;

	walks++;
	for (size_t i = 0; i < depth; i++)
		hash = (hash + frames[i]) * 0x9e3779b97f4a7c15 + (hash >> 32);
	return hash >> 32 | 1;
}

static NOINLINE void compare_with_walk(void)
{
	uintptr_t frames[CHAIN_MAX_FRAMES];
	uint32_t id = unwind_intern_stack(RETURN_ADDRESS(), frames, CHAIN_MAX_FRAMES, hash_stack,
					  CHAIN_MAX_FRAMES + 10);
	size_t depth = unwind_stack(RETURN_ADDRESS(), frames, CHAIN_MAX_FRAMES);

	g_assert_cmpuint(id, ==, hash_stack(frames, depth, false));
	walks--;
}

/* Each path is a different stack, and all of them end at the same position. */
static NOINLINE void follow_path(uint32_t path, int depth)
{
	if (depth == 0) {
		compare_with_walk();
		__asm__ volatile("# end");
	} else if (path % 2) {
		follow_path(path / 2, depth - 1);
		__asm__ volatile("nop");
	} else {
		follow_path(path / 2, depth - 1);
		__asm__ volatile("nop; nop");
	}
}

/* There are enough misses for every entry of the cache to be used again. */
static void test_many_stacks_at_one_position(void)
{
	const uint32_t rounds = chain_rounds(400000);

	for (volatile uint32_t i = 0; i < rounds; i++)
		follow_path(g_test_rand_int() & (i % 4 ? 0x3fff : 0x3800), 14);
	g_assert_cmpuint(walks, <, rounds);
}

static void on_timer(int number)
{
	(void)number;
	assert_same_as_libgcc(CHAIN_MAX_FRAMES);
	interruptions++;
}

static void *compare_from_timer(void *random)
{
	g_autofree void *stack = g_malloc(ALTERNATE_STACK_BYTES);
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM };
	timer_t timer;

	event._sigev_un._tid = gettid();
	chain_set_alternate_stack(stack, ALTERNATE_STACK_BYTES);
	g_assert_no_errno(timer_create(CLOCK_MONOTONIC, &event, &timer));
	/* The timer is not periodic, because on a slow machine that would starve the loop. */
	for (int shot = 0, rounds = chain_rounds(2000); shot < rounds; shot++) {
		struct itimerspec delay = { .it_value.tv_nsec =
						    g_rand_int_range(random, 10000, 100000) };

		g_assert_no_errno(timer_settime(timer, 0, &delay, NULL));
		while (interruptions == shot)
			run_random_chain(random, true, walk_only);
	}
	timer_delete(timer);
	chain_set_alternate_stack(NULL, 0);
	g_rand_free(random);
	return NULL;
}

static void *load(const char *path)
{
	void *plugin = dlopen(path, RTLD_LAZY);

	if (!plugin)
		g_error("%s", dlerror());
	return plugin;
}

static void unload(void *plugin)
{
	unwind_unload_begin();
	g_assert_cmpint(dlclose(plugin), ==, 0);
	unwind_unload_end();
}

/* Returns the address of the code that the stack went through. */
static void *compare_through(void *plugin)
{
	void (*call)(struct chain *, chain_link *) = dlsym(plugin, "plugin_call");

	g_assert_nonnull(call);
	call(NULL, compare_whole);
	return call;
}

static void *compare_while_reloading(void *random)
{
	for (int i = 0, rounds = chain_rounds(500); i < rounds; i++) {
		void *plugin = load(g_rand_boolean(random) ? narrow_plugin : wide_plugin);

		compare_through(plugin);
		unload(plugin);
		run_random_chain(random, false, compare_whole);
	}
	g_rand_free(random);
	return NULL;
}

static void test_on_threads(const void *function)
{
	GThread *threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		threads[i] = g_thread_new("walker", (GThreadFunc)function, new_random());
	for (size_t i = 0; i < THREADS; i++)
		g_thread_join(threads[i]);
}

/* Walks through one library, closes it with only these notices, and walks through the other. */
static void replace_library(const char *first, const char *second, void (*before)(void),
			    void (*after)(void))
{
	void *plugin = load(first);
	void *address = compare_through(plugin);

	if (before)
		before();
	dlclose(plugin);
	if (after)
		after();
	plugin = load(second);
	if (compare_through(plugin) != address)
		g_test_skip("the second library was loaded at another address");
	unload(plugin);
}

static void test_after_unload(void)
{
	replace_library(narrow_plugin, wide_plugin, unwind_unload_begin, unwind_unload_end);
	g_assert_true(rule_cache_is_usable());
}

static void test_during_unload(void)
{
	replace_library(narrow_plugin, wide_plugin, unwind_unload_begin, NULL);
	unwind_unload_end();
}

static void test_unload_cut_short_by_fork(void)
{
	replace_library(narrow_plugin, wide_plugin, unwind_unload_begin, unwind_after_fork);
	g_assert_true(rule_cache_is_usable());

	/* The thread that forked may itself have been unloading. */
	unwind_unload_end();
	g_assert_true(rule_cache_is_usable());
}

static void test_iconv_module(void)
{
	g_autofree char *parent = g_dir_make_tmp("weft-unwind-XXXXXX", NULL);
	g_autofree char *folder = g_build_filename(parent, "gconv", NULL);
	g_autofree char *module = g_build_filename(folder, "unwind-narrow.so", NULL);

	g_assert_no_errno(symlink(fixtures, folder));
	replace_library(module, wide_plugin, NULL, NULL);
	g_unlink(folder);
	g_rmdir(parent);
}

static void test_without_search_table(void)
{
	void *plugin = load(narrow_plugin);
	struct dl_find_object object;

	g_assert_cmpint(find_object(dlsym(plugin, "plugin_call"), &object), ==, 0);

	uint8_t *header = object.dlfo_eh_frame;
	uint8_t *page = header - (uintptr_t)header % getpagesize();

	/* Marks the table as omitted, as the linker does. Code may share the page. */
	g_assert_no_errno(mprotect(page, header + 4 - page, PROT_READ | PROT_WRITE | PROT_EXEC));
	header[2] = header[3] = 0xff;
	compare_through(plugin);
	unload(plugin);
}

static void compare_step(void)
{
	assert_same_as_libgcc(CHAIN_MAX_FRAMES);
	interruptions++;
}

static void walk_step(void)
{
	uintptr_t frames[CHAIN_MAX_FRAMES];

	/* It finds at least the handler, the trampoline and the interrupted function. */
	g_assert_cmpuint(unwind_stack(RETURN_ADDRESS(), frames, CHAIN_MAX_FRAMES), >=, 3);
	interruptions++;
}

static void step_through(chain_link *link, chain_link *leaf, void (*at_each)(void))
{
	struct chain chain = { .links = { link }, .length = 1, .leaf = leaf };

	interruptions = 0;
	step_begin(at_each);
	chain_continue(&chain);
	step_end();
	if (interruptions == 1)
		g_test_skip("this machine ignores the trap flag");
}

/* Compares the walks after every instruction. */
static void single_step(chain_link *link, chain_link *leaf)
{
	step_through(link, leaf, compare_step);
}

static void do_nothing(struct chain *chain)
{
	(void)chain;
}

static void test_step_through_links(void)
{
	for (size_t i = 0; i < chain_exact_link_count; i++)
		single_step(chain_exact_links[i], do_nothing);
	single_step(link_huge, do_nothing);
	single_step(link_signal, do_nothing);
	step_through(link_noreturn, do_nothing, walk_step);
}

static void read_clock(struct chain *chain)
{
	struct timespec now;

	(void)chain;
	g_assert_no_errno(clock_gettime(CLOCK_MONOTONIC_COARSE, &now));
}

static void test_step_through_vdso(void)
{
	single_step(chain_continue, read_clock);
}

static void test_step_through_resolver(void)
{
	void *plugin = load(narrow_plugin);

	/* glibc 2.36's unwind data for aarch64 is 16 bytes off there, and libgcc faults. */
	step_through(chain_continue, dlsym(plugin, "plugin_bind_lazily"),
		     MACHINE_HAS_LINK_REGISTER ? walk_step : compare_step);
	unload(plugin);
}

static void walk_one_frame(struct chain *chain)
{
	uintptr_t frames[2];

	(void)chain;
	g_assert_cmpuint(unwind_stack(RETURN_ADDRESS(), frames, 2), ==, 2);
}

static void test_step_through_unwinder(void)
{
	/* With an empty cache, the interrupted walk is adding rules too. */
	unwind_unload_begin();
	unwind_unload_end();
	single_step(chain_continue, walk_one_frame);
}

int main(int argc, char **argv)
{
	struct sigaction timer = { .sa_handler = on_timer, .sa_flags = SA_RESTART };

	g_test_init(&argc, &argv, NULL);

	g_autofree char *folder = g_canonicalize_filename(g_test_get_dir(G_TEST_BUILT), NULL);

	/* libtool leaves the libraries in this folder. */
	fixtures = g_canonicalize_filename("../fixtures/.libs", folder);
	narrow_plugin = g_build_filename(fixtures, "unwind-narrow.so", NULL);
	wide_plugin = g_build_filename(fixtures, "unwind-wide.so", NULL);
	chain_init();
	sigaction(SIGALRM, &timer, NULL);

	g_test_add_func("/unwind/random/first-thread", test_random_chains);
	g_test_add_data_func("/unwind/random/threads", compare_random_chains, test_on_threads);
	g_test_add_data_func("/unwind/random/repeated", compare_repeated_chains, test_on_threads);
	g_test_add_data_func("/unwind/random/timer", compare_from_timer, test_on_threads);
	g_test_add_data_func("/unwind/random/reloading", compare_while_reloading, test_on_threads);
	g_test_add_func("/unwind/replay", test_replay);
	g_test_add_func("/unwind/many-stacks-at-one-position", test_many_stacks_at_one_position);
	g_test_add_func("/unwind/unload/after", test_after_unload);
	g_test_add_func("/unwind/unload/during", test_during_unload);
	g_test_add_func("/unwind/unload/cut-short-by-fork", test_unload_cut_short_by_fork);
	g_test_add_func("/unwind/unload/iconv-module", test_iconv_module);
	g_test_add_func("/unwind/without-search-table", test_without_search_table);
	g_test_add_func("/unwind/every-instruction/links", test_step_through_links);
	g_test_add_func("/unwind/every-instruction/vdso", test_step_through_vdso);
	g_test_add_func("/unwind/every-instruction/resolver", test_step_through_resolver);
	g_test_add_func("/unwind/every-instruction/unwinder", test_step_through_unwinder);
	return g_test_run();
}
