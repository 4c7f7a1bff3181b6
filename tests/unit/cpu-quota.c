/* The quota of a process is the tightest of its cgroup and that one's ancestors. */
#include "sampler/cpu-quota.h"

#include <glib.h>

static char *root;

static void put(const char *path, const char *text)
{
	g_autofree char *file = g_build_filename(root, path, NULL);
	g_autofree char *folder = g_path_get_dirname(file);

	g_assert_no_errno(g_mkdir_with_parents(folder, 0700));
	g_assert_true(g_file_set_contents(file, text, -1, NULL));
}

static void assert_quota(const char *membership, uint32_t thousandths, uint64_t throttled_ns)
{
	struct cpu_quota quota = cpu_quota_read(root, membership);

	g_assert_cmpuint(quota.thousandths, ==, thousandths);
	g_assert_cmpuint(quota.throttled_ns, ==, throttled_ns);
}

static void test_v2(void)
{
	root = (char *)g_get_user_data_dir();
	put("free/cpu.max", "max 100000\n");
	put("slice/cpu.max", "50000 100000\n");
	put("slice/cpu.stat", "usage_usec 9\nnr_throttled 2\nthrottled_usec 7\n");
	put("slice/service/cpu.max", "200000 100000\n");
	put("slice/service/cpu.stat", "throttled_usec 1\n");

	assert_quota("0::/free\n", 0, 0);
	assert_quota("0::/slice/service\n", 500, 7000);
	assert_quota("0::/free/../slice\n", 0, 0);
	assert_quota("", 0, 0);
}

static void test_v1_in_container(void)
{
	root = (char *)g_get_user_data_dir();
	put("cpu/cpu.cfs_quota_us", "150000\n");
	put("cpu/cpu.cfs_period_us", "100000\n");
	put("cpu/cpu.stat", "nr_throttled 2\nthrottled_time 12345\n");
	put("cpu/inner/cpu.cfs_quota_us", "-1\n");

	assert_quota("3:cpuset:/other\n2:cpu,cpuacct:/docker/abc\n0::/\n", 1500, 12345);
	assert_quota("0::/\n2:cpu:/inner\n", 1500, 12345);
	assert_quota("2:cpu:/\n", 1500, 12345);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
	g_test_add_func("/cpu-quota/v2", test_v2);
	g_test_add_func("/cpu-quota/v1-in-container", test_v1_in_container);
	return g_test_run();
}
