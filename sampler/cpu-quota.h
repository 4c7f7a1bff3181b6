/* Reads the limit that a process's cgroups set on its CPU time, for cgroup v1 and v2. */
#pragma once

#include <stdint.h>

struct cpu_quota {
	uint32_t thousandths; /* Of a CPU. It is 0 if there is no limit, or none is known. */
	uint64_t throttled_ns;
};

/*
 * Returns the tightest limit of a cgroup and its ancestors. @membership is the text of
 * /proc/PID/cgroup, and @root is the folder in which the cgroups are mounted.
 */
struct cpu_quota cpu_quota_read(const char *root, const char *membership);
