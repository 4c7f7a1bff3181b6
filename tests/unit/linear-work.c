/*
 * Reading must take work in proportion to the trace, however far the watermarks lag behind it.
 * The code under test is compiled with -finstrument-functions, and its calls are counted.
 */
#include "analysis/subjects/heap/heap.h"
#include "analysis/subjects/subjects.h"
#include "analysis/timeline/backlog.h"

#define THREADS 50
#define STEPS_PER_TURN 20

static uint64_t calls;

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names. */
__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site);
__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *site);

void __cyg_profile_func_enter(G_GNUC_UNUSED void *function, G_GNUC_UNUSED void *site)
{
	calls++;
}

void __cyg_profile_func_exit(G_GNUC_UNUSED void *function, G_GNUC_UNUSED void *site)
{
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The threads' steps are interleaved in time, and arrive a thread at a time. */
static uint64_t time_of(unsigned pass, int thread, unsigned step)
{
	return 1 + ((uint64_t)pass * STEPS_PER_TURN + step) * THREADS + (uint64_t)thread;
}

/* A thread that was preempted holds the watermark back, here by half of the trace. */
static uint64_t watermark_after(unsigned pass)
{
	return time_of(pass / 2, 0, 0);
}

static uint64_t read_heap(unsigned passes)
{
	g_autoptr(Profile) profile = profile_new(all_subjects);
	Image *image = image_new(profile, "", 1, 0);

	image_begin(image, 1);
	calls = 0;
	for (unsigned pass = 0; pass < passes; pass++) {
		for (int thread = 0; thread < THREADS; thread++) {
			for (unsigned step = 0; step < STEPS_PER_TURN; step++)
				heap_add(heap_of(image),
					 &(HeapOp){ .time = time_of(pass, thread, step),
						    .address = 1 + (uint64_t)thread,
						    .size = 1,
						    .tid = thread,
						    .type = step % 2 ? HEAP_FREE
								     : HEAP_ALLOCATION });
		}
		heap_release(heap_of(image), watermark_after(pass));
	}
	heap_close(heap_of(image), time_of(passes, 0, 0));
	heap_rows_add(heap_of(image));
	image_free(image);
	g_assert_cmpuint(heap_profile(profile)->totals[HEAP_COUNT].value, ==,
			 passes * THREADS * STEPS_PER_TURN / 2);
	g_assert_cmpuint(heap_profile(profile)->totals[HEAP_PEAK_BYTES].value, ==, THREADS);
	return calls;
}

static void on_event(const TimelineEvent *event, void *latest_ns)
{
	g_assert_cmpint(event->time_ns, ==, ++*(int64_t *)latest_ns);
}

static uint64_t read_backlog(unsigned passes)
{
	int64_t latest_ns = 0;
	Listener listener = { .on_event = on_event, .data = &latest_ns };
	Backlog *backlog = backlog_new(&listener);

	calls = 0;
	for (unsigned pass = 0; pass < passes; pass++) {
		for (int thread = 0; thread < THREADS; thread++) {
			for (unsigned step = 0; step < STEPS_PER_TURN; step++)
				backlog_add(backlog,
					    &(TimelineEvent){ .time_ns = (int64_t)time_of(
								      pass, thread, step) });
		}
		backlog_release(backlog, (int64_t)watermark_after(pass) - 1);
	}
	backlog_release(backlog, INT64_MAX);
	backlog_free(backlog);
	g_assert_cmpint(latest_ns, ==, passes * THREADS * STEPS_PER_TURN);
	return calls;
}

static void test_heap(void)
{
	g_assert_cmpuint(read_heap(100), <=, 11 * read_heap(10));
}

/* The backlog is a tree, so its work grows a little faster than the trace. */
static void test_backlog(void)
{
	g_assert_cmpuint(read_backlog(100), <=, 14 * read_backlog(10));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/linear-work/heap", test_heap);
	g_test_add_func("/linear-work/timeline-backlog", test_backlog);
	return g_test_run();
}
