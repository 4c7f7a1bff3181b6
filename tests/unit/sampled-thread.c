/* The sampler reads a made-up thread, whose files stand for those in /proc/PID/task. */
#include <fcntl.h>

#include "sampler/sampled-process.h"

#define KERNEL_RUNNABLE_NS 7000

static struct arena arena;

static void put(const char *name, const char *text)
{
	g_autofree char *folder = g_build_filename(g_get_user_data_dir(), "1", NULL);
	g_autofree char *file = g_build_filename(folder, name, NULL);

	g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
	g_assert_true(g_file_set_contents(file, text, -1, NULL));
}

static uint64_t sample_runnable_ns(SampledProcess *process, struct sampled_thread *thread)
{
	uint32_t head = process->link.status.head;

	g_assert_true(sampled_thread_check(process, thread));
	g_assert_cmpuint(process->link.status.head, ==, head + 1);
	return arena.lives.samples[head].clocks.runnable;
}

static void let_a_second_pass(struct sampled_thread *thread)
{
	thread->changed_at -= NS_PER_S;
	if (thread->runnable_since)
		thread->runnable_since -= NS_PER_S;
}

static void test_runnable_after_sleep(void)
{
	put("schedstat", "5000 " G_STRINGIFY(KERNEL_RUNNABLE_NS) " 3\n");
	put("status", "Name:\tsleeper\nState:\tS (sleeping)\n");

	SampledProcess process = { .tasks = open(g_get_user_data_dir(), O_PATH) };
	struct sampled_thread thread = { .tid = 1, .schedstat_file = -1 };

	arena_link_init(&process.link, &arena);
	g_assert_cmpuint(sample_runnable_ns(&process, &thread), ==, KERNEL_RUNNABLE_NS);

	let_a_second_pass(&thread);
	put("status", "Name:\tsleeper\nState:\tR (running)\n");
	g_assert_cmpuint(sample_runnable_ns(&process, &thread), ==, KERNEL_RUNNABLE_NS);

	let_a_second_pass(&thread);
	g_assert_cmpuint(sample_runnable_ns(&process, &thread), >, 900 * NS_PER_MS);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
	g_test_add_func("/sampled-thread/runnable-after-sleep", test_runnable_after_sleep);
	return g_test_run();
}
