/*
 * The machines that a trace came from. Pids, addresses and clocks mean something only within one
 * boot of one machine, so each pair of hostname and boot id is a host, with a name of its own.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/trace/event.h"

typedef struct {
	const char *name; /* Interned, as Process.host. The hostname, or "web#2" if taken. */
	const char *hostname;
	char *boot_id;
} Host;

typedef struct {
	unsigned processes;
	uint64_t threads;
	uint64_t duration_ns;
} HostSummary;

/* Finds the host of an event, and adds it to the profile if it is new. */
const Host *hosts_identify(Profile *profile, const Event *event);

/* Fails if the selection names a host that is not there. */
bool hosts_check_selection(const Profile *profile, GError **error);

/* Once the processes are known: labels them, and keeps only the hosts that have any. */
void hosts_finish(Profile *profile);

HostSummary host_summary(const Profile *profile, const Host *host);

static inline bool host_has_process(const Host *host, const Process *process)
{
	return process->host == host->name;
}

void host_free(Host *host);
