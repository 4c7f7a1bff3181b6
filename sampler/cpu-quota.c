#include "sampler/cpu-quota.h"

#include "sampler/proc-files.h"

#define FILE_SIZE 1024

static bool read_file(const char *folder, const char *name, char *text)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return proc_files_read(AT_FDCWD, path, text, FILE_SIZE);
}

static uint64_t read_throttled_ns(const char *folder)
{
	char text[FILE_SIZE];
	const char *line;

	read_file(folder, "cpu.stat", text);
	if ((line = strstr(text, "throttled_usec ")))
		return g_ascii_strtoull(strchr(line, ' '), NULL, 10) * NS_PER_US;
	line = strstr(text, "throttled_time ");
	return line ? g_ascii_strtoull(strchr(line, ' '), NULL, 10) : 0;
}

/* No limit is "max" in v2 and -1 in v1. */
static uint32_t read_thousandths(const char *folder)
{
	char text[FILE_SIZE];
	char *rest;
	bool is_v2 = read_file(folder, "cpu.max", text);

	if (!is_v2)
		read_file(folder, "cpu.cfs_quota_us", text);

	double quota = (double)g_ascii_strtoll(text, &rest, 10);

	if (quota <= 0 || (!is_v2 && !read_file(folder, "cpu.cfs_period_us", rest = text)))
		return 0;

	double period = (double)g_ascii_strtoll(rest, NULL, 10);

	return period > 0 ? (uint32_t)CLAMP(1000 * quota / period, 1, UINT32_MAX) : 0;
}

/* Each line is NUMBER:CONTROLLERS:PATH. The line for v2 has no controllers. */
static char *find_cgroup(const char *membership, bool *is_v1)
{
	g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
	char *path = NULL;

	*is_v1 = false;
	for (char **line = lines; *line && !*is_v1; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

		if (g_strv_length(fields) < 3)
			continue;

		g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);

		*is_v1 = g_strv_contains((const char *const *)controllers, "cpu");
		if (*is_v1 || !*fields[1]) {
			g_free(path);
			path = g_strdup(fields[2]);
		}
	}
	return path;
}

/* A container may see only the end of the path mounted. The folders that are missing say nothing.
 */
struct cpu_quota cpu_quota_read(const char *root, const char *membership)
{
	struct cpu_quota tightest = { 0 };
	bool is_v1;
	g_autofree char *path = find_cgroup(membership, &is_v1);

	/* This is a cgroup outside our own namespace. */
	if (!path || *path != '/' || strstr(path, "/.."))
		return tightest;
	for (char *end = path + (path[1] ? strlen(path) : 0); end; end = strrchr(path, '/')) {
		*end = '\0';

		g_autofree char *folder = g_strconcat(root, is_v1 ? "/cpu" : "", path, NULL);
		uint32_t thousandths = read_thousandths(folder);

		if (thousandths && (!tightest.thousandths || thousandths < tightest.thousandths))
			tightest = (struct cpu_quota){ thousandths, read_throttled_ns(folder) };
	}
	return tightest;
}
