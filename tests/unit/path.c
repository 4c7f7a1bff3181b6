/* Follows critical paths through made-up threads. The linker puts these in place of the store's. */
#include "analysis/subjects/path/path-walk.h"
#include "tests/unit/seeded.h"

#define MS INT64_C(1000000)
#define LOCKS 4

typedef struct {
	ThreadLife life;
	GArray *slices;
} MadeThread;

static struct {
	Profile *profile;
	Process process;
	GRand *random;
	GPtrArray *threads;
	GArray *holds[LOCKS + 1]; /* By Slice.lock. */
	uint64_t work;            /* The queries, and what they visited. */
} world;

static const WaitObject locks[LOCKS + 1] = {
	{ 0 }, { .name = "outer" }, { .name = "inner" }, { .name = "third" }, { .name = "fourth" }
};

/* Returns the index of the first element that ends after @time_ns. Slices and holds begin alike. */
static unsigned find(GArray *array, int64_t time_ns)
{
	unsigned low = 0;

	for (unsigned high = array->len; low < high;) {
		size_t middle = (low + high) / 2;
		const int64_t *times =
			(void *)(array->data + middle * g_array_get_element_size(array));

		if (times[1] <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	world.work++;
	return low;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
typeof(activity_threads) __wrap_activity_threads;
typeof(activity_visit) __wrap_activity_visit;
typeof(activity_visit_holds) __wrap_activity_visit_holds;
typeof(path_thread_name) __wrap_path_thread_name;

const GPtrArray *__wrap_activity_threads(G_GNUC_UNUSED const Profile *profile)
{
	return world.threads;
}

void __wrap_activity_visit(G_GNUC_UNUSED const Profile *profile, const ThreadLife *thread,
			   int64_t from_ns, int64_t to_ns, SliceVisitor *visit, void *data)
{
	GArray *slices = ((const MadeThread *)thread)->slices;

	for (unsigned i = find(slices, from_ns); i < slices->len; i++, world.work++) {
		Slice slice = g_array_index(slices, Slice, i);

		if (slice.from_ns >= to_ns)
			return;
		slice.from_ns = MAX(slice.from_ns, from_ns);
		slice.to_ns = MIN(slice.to_ns, to_ns);
		visit(&slice, data);
	}
}

void __wrap_activity_visit_holds(G_GNUC_UNUSED const Profile *profile, const Slice *wait,
				 HoldVisitor *visit, void *data)
{
	GArray *holds = world.holds[wait->lock];

	for (unsigned i = find(holds, wait->from_ns); i < holds->len; i++, world.work++) {
		Hold hold = g_array_index(holds, Hold, i);

		if (hold.from_ns >= wait->to_ns)
			return;
		hold.from_ns = MAX(hold.from_ns, wait->from_ns);
		hold.to_ns = MIN(hold.to_ns, wait->to_ns);
		visit(&hold, data);
	}
}

const char *__wrap_path_thread_name(G_GNUC_UNUSED const Profile *profile, const ThreadLife *thread)
{
	return g_intern_string(thread->name.name);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void free_thread(void *thread)
{
	g_array_unref(((MadeThread *)thread)->slices);
	g_free(thread);
}

static void start_world(void)
{
	static const Subject *const no_subjects[] = { NULL };

	g_clear_pointer(&world.profile, profile_free);
	g_clear_pointer(&world.threads, g_ptr_array_unref);
	world.profile = profile_new(no_subjects);
	world.threads = g_ptr_array_new_with_free_func(free_thread);
	for (unsigned lock = 1; lock <= LOCKS; lock++) {
		g_clear_pointer(&world.holds[lock], g_array_unref);
		world.holds[lock] = g_array_new(false, false, sizeof(Hold));
	}
}

static const Stack *stack_of(const char *function)
{
	return stacks_label(world.profile->stacks, g_intern_string(function));
}

static MadeThread *add_thread(const char *name, int64_t began_ms)
{
	MadeThread *thread = g_new(MadeThread, 1);

	*thread = (MadeThread){ { &world.process,
				  { .tid = (int)world.threads->len + 1 },
				  world.threads->len,
				  .began_ns = began_ms * MS,
				  .ended_ns = began_ms * MS },
				g_array_new(false, false, sizeof(Slice)) };
	g_strlcpy(thread->life.name.name, name, sizeof thread->life.name.name);
	g_ptr_array_add(world.threads, thread);
	return thread;
}

static void add_slice(MadeThread *thread, int64_t to_ms, Slice slice)
{
	slice.from_ns = thread->life.ended_ns;
	slice.to_ns = thread->life.ended_ns = to_ms * MS;
	g_array_append_val(thread->slices, slice);
}

static void run(MadeThread *thread, int64_t to_ms, const char *function)
{
	add_slice(thread, to_ms,
		  (Slice){ .stack = stack_of(function),
			   .flags = SLICE_SAMPLED,
			   .sampled_ns = to_ms * MS });
}

static void await(MadeThread *thread, int64_t to_ms, enum lock_kind kind, const MadeThread *waker,
		  int64_t woken_ms)
{
	add_slice(thread, to_ms,
		  (Slice){ .state = STATE_BLOCKED,
			   .flags = SLICE_IN_WAIT,
			   .kind = kind,
			   .stack = stack_of("await"),
			   .waker = waker ? &waker->life : NULL,
			   .woken_ns = woken_ms * MS });
}

static void await_lock(MadeThread *thread, int64_t to_ms, unsigned lock, const char *function)
{
	add_slice(thread, to_ms,
		  (Slice){ .state = STATE_BLOCKED,
			   .flags = SLICE_IN_WAIT,
			   .kind = LOCK_MUTEX,
			   .stack = stack_of(function),
			   .object = &locks[lock],
			   .lock = lock });
}

static void hold(const MadeThread *thread, unsigned lock, int64_t from_ms, int64_t to_ms,
		 bool reader)
{
	Hold added = { from_ms * MS, to_ms * MS, &thread->life, stack_of(thread->life.name.name),
		       .reader = reader };

	g_array_append_val(world.holds[lock], added);
}

static void check_piece(const PathPiece *piece, void *reached_ns)
{
	g_assert_cmpint(piece->from_ns, ==, *(int64_t *)reached_ns);
	g_assert_cmpint(piece->to_ns, >, piece->from_ns);
	*(int64_t *)reached_ns = piece->to_ns;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Path, path_free)

/* Builds the path of the first thread, and checks that its pieces cover that thread's life. */
static Path *build(void)
{
	ThreadLife *first = world.threads->pdata[0];
	Path *path = path_new(PATH_OF_MAIN, "main");
	int64_t reached_ns = first->began_ns;
	uint64_t entries_ns = 0;

	g_ptr_array_add(path->threads, first);
	path_build(world.profile, path);

	unsigned links = path->links->len;

	path_visit(world.profile, path, check_piece, &reached_ns);
	for_each_item(const PathEntry *, entry, path->entries)
		entries_ns += entry->ns;
	g_assert_cmpint(reached_ns, ==, first->ended_ns);
	g_assert_cmpuint(path->elapsed_ns, ==, first->ended_ns - first->began_ns);
	g_assert_cmpuint(entries_ns, ==, path->elapsed_ns);
	g_assert_cmpuint(path->links->len, ==, links);
	return path;
}

/* @expected has a line for each cost, the largest first. */
static void assert_path(const char *expected)
{
	g_autoptr(Path) path = build();
	g_autoptr(GString) text = g_string_new(NULL);

	for_each_item(const PathCost *, cost, path->costs) {
		g_autofree char *chain = path_describe_chain(path, cost->step.link);
		g_autofree char *step = path_describe_step(&cost->step);

		g_string_append_printf(text, "%d %s %s %s: %s\n", (int)(cost->ns / MS), step,
				       cost->step.flags & SLICE_NEXT_STACK ? "up to" : "in",
				       cost->step.stack->frames[0]->place.function, chain);
	}
	g_assert_cmpstr(text->str, ==, expected);
}

static void test_only_within_the_wait(void)
{
	start_world();

	MadeThread *first = add_thread("main", 0);
	MadeThread *background = add_thread("background", 0);

	run(first, 990, "compute");
	await(first, 1000, LOCK_JOIN, background, 993);
	run(background, 993, "tick");
	assert_path("990 running in compute: main\n"
		    "7 wake-up from join in await: main\n"
		    "3 running in tick: main < joined background\n");
}

static void test_nested_locks(void)
{
	start_world();

	MadeThread *first = add_thread("main", 0);
	MadeThread *middle = add_thread("middle", 0);
	MadeThread *last = add_thread("last", 0);

	await_lock(first, 100, 1, "take");
	await_lock(middle, 70, 2, "take");
	run(middle, 95, "update");
	run(last, 70, "compact");
	hold(middle, 1, 0, 95, false);
	hold(last, 2, 0, 70, false);
	assert_path(
		"70 running in compact: main < waited for outer < held by middle < waited for inner < held by last\n"
		"25 running in update: main < waited for outer < held by middle\n"
		"5 mutex outer in take: main\n");

	g_autoptr(Path) path = build();

	g_assert_cmpuint(path->locks->len, ==, 2);
	g_assert_cmpuint(((PathLock *)path->locks->pdata[0])->ns, ==, 100 * MS);
	g_assert_cmpuint(((PathLock *)path->locks->pdata[1])->ns, ==, 70 * MS);
}

static void test_last_reader(void)
{
	start_world();

	MadeThread *first = add_thread("main", 0);
	MadeThread *quick = add_thread("quick", 0);
	MadeThread *slow = add_thread("slow", 0);

	await_lock(first, 100, 1, "take");
	run(quick, 60, "glance");
	run(slow, 100, "scan");
	hold(quick, 1, 0, 60, true);
	hold(slow, 1, 10, 100, true);
	assert_path("90 running in scan: main < waited for outer < held by slow\n"
		    "10 running up to quick: main < waited for outer < held by quick\n");
}

static void test_sample_outside_the_hold(void)
{
	start_world();

	MadeThread *first = add_thread("main", 0);
	MadeThread *holder = add_thread("holder", 0);

	await_lock(first, 2, 1, "take");
	run(holder, 10, "elsewhere");
	hold(holder, 1, 0, 2, false);
	assert_path("2 running up to holder: main < waited for outer < held by holder\n");
}

static void count_piece(G_GNUC_UNUSED const PathPiece *piece, void *count)
{
	++*(unsigned *)count;
}

/* In every 10 us, one thread holds the lock for 4 us and the other for 3. */
static void test_short_holds(void)
{
	start_world();

	MadeThread *first = add_thread("main", 0);
	MadeThread *holders[] = { add_thread("one", 0), add_thread("other", 0) };
	unsigned pieces = 0;

	await_lock(first, 100, 1, "take");
	for (int64_t at = 0; at < 100 * MS; at += 10000) {
		Hold holds[] = { { at, at + 4000, &holders[0]->life, .stack = stack_of("one") },
				 { at + 7000, at + 10000, &holders[1]->life,
				   .stack = stack_of("other") } };

		g_array_append_vals(world.holds[1], holds, G_N_ELEMENTS(holds));
	}
	assert_path("40 running up to one: main < waited for outer < held by one\n"
		    "30 running up to other: main < waited for outer < held by other\n"
		    "30 wake-up from mutex outer in take: main\n");

	g_autoptr(Path) path = build();

	path_visit(world.profile, path, count_piece, &pieces);
	g_assert_cmpuint(pieces, <=, 3 * 100);
}

static void test_creators(void)
{
	start_world();

	MadeThread *first = add_thread("main", 0);
	MadeThread *driver = add_thread("driver", 0);
	MadeThread *forked = add_thread("forked", 50);
	MadeThread *compiler = add_thread("compiler", 60);

	forked->life.creator = &driver->life;
	forked->life.after_exec = &compiler->life;
	compiler->life.creator = &forked->life;
	await(first, 100, WAIT_PIPE, compiler, 100);
	run(driver, 100, "plan");
	run(forked, 60, "redirect");
	run(compiler, 100, "compile");
	assert_path(
		"50 running in plan: main < waited for pipe < woken by compiler < started by driver\n"
		"40 running in compile: main < waited for pipe < woken by compiler\n"
		"10 running in redirect: main < waited for pipe < woken by compiler\n");
}

static void test_cycle(void)
{
	start_world();

	MadeThread *first = add_thread("main", 0);
	MadeThread *other = add_thread("other", 0);

	await_lock(first, 100, 1, "take");
	await_lock(other, 100, 2, "take_back");
	hold(other, 1, 0, 100, false);
	hold(first, 2, 0, 100, false);
	assert_path("100 mutex inner in take_back: main < waited for outer < held by other\n");
}

static void test_long_chain(void)
{
	start_world();

	MadeThread *waiter = add_thread("main", 0);

	for (int i = 0; i < 100000; i++) {
		MadeThread *next = add_thread("relay", 0);

		await(waiter, 100, LOCK_JOIN, next, 100);
		waiter = next;
	}
	run(waiter, 100, "work");

	g_autoptr(Path) path = build();

	g_assert_cmpuint(path->too_deep_ns, ==, 100 * MS);
	g_assert_cmpuint(path->links->len, ==, 1);
}

static unsigned pick(unsigned count)
{
	return seeded_below(world.random, count);
}

/* Nothing in it agrees with anything else, as in a badly damaged trace. */
static void make_random_world(int64_t length_ms, unsigned threads, unsigned functions)
{
	start_world();
	for (unsigned i = 0; i < threads; i++)
		add_thread("thread", i * pick(4))->life.creator =
			i ? world.threads->pdata[pick(i)] : NULL;
	for_each_item(MadeThread *, thread, world.threads) {
		for (int64_t at = thread->life.began_ns / MS + 1; at < length_ms;
		     at += 1 + pick(20)) {
			g_autofree char *function = g_strdup_printf("f%u", pick(functions));

			if (!pick(4))
				run(thread, at, function);
			else if (pick(2))
				await_lock(thread, at, 1 + pick(LOCKS), function);
			else
				await(thread, at, LOCK_CONDITION,
				      world.threads->pdata[pick(threads)], at + 3 - pick(6));
		}
	}
	for (unsigned lock = 1; lock <= LOCKS; lock++) {
		for (int64_t at = 0; at < length_ms; at += 1 + pick(10))
			hold(world.threads->pdata[pick(threads)], lock, at - pick(12), at,
			     !pick(3));
	}
}

static void test_random_worlds(void)
{
	for (int round = 0; round < 200; round++) {
		make_random_world(300, 12, 3);
		path_free(build());
	}
}

static void test_linear_and_bounded(void)
{
	uint64_t work[2];
	unsigned rows[2];

	for (int is_long = 0; is_long < 2; is_long++) {
		make_random_world(is_long ? 200000 : 20000, 3, 1);
		world.work = 0;

		g_autoptr(Path) path = build();

		work[is_long] = world.work;
		rows[is_long] = path->links->len + path->costs->len;
	}
	g_test_message("work %" G_GUINT64_FORMAT " and %" G_GUINT64_FORMAT ", rows %u and %u",
		       work[0], work[1], rows[0], rows[1]);
	g_assert_cmpuint(work[1], <=, 11 * work[0]);
	g_assert_cmpuint(rows[1], <=, rows[0] * 3 / 2);
}

/* Many threads and stacks make more chains the longer they run, until the limit applies. */
static void test_many_chains(void)
{
	const unsigned functions = 3;
	const unsigned kinds_of_link = (LOCKS + 1) * functions + 1;

	make_random_world(600000, 12, functions);

	g_autoptr(Path) path = build();

	g_assert_cmpuint(path->links->len, >, PATH_LINKS_MAX);
	g_assert_cmpuint(path->links->len, <=, PATH_LINKS_MAX + 2 * kinds_of_link * kinds_of_link);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	world.random = seeded_new();
	g_test_add_func("/path/a-waker-counts-only-within-the-wait", test_only_within_the_wait);
	g_test_add_func("/path/nested-locks", test_nested_locks);
	g_test_add_func("/path/the-last-reader-holds-a-writer-up", test_last_reader);
	g_test_add_func("/path/a-sample-outside-a-hold-is-not-used", test_sample_outside_the_hold);
	g_test_add_func("/path/short-holds-are-summed", test_short_holds);
	g_test_add_func("/path/creators-and-exec", test_creators);
	g_test_add_func("/path/a-cycle-ends", test_cycle);
	g_test_add_func("/path/a-long-chain-is-cut", test_long_chain);
	g_test_add_func("/path/any-threads-add-up", test_random_worlds);
	g_test_add_func("/path/work-is-linear-and-memory-bounded", test_linear_and_bounded);
	g_test_add_func("/path/the-number-of-chains-is-limited", test_many_chains);
	return g_test_run();
}
