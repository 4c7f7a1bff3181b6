/*
 * Keeps track of the machines that a trace came from.
 *
 * Pids, addresses and clocks mean something only within one boot of one machine. So each pair of
 * hostname and boot id is a host with a name of its own.
 */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/trace/event.h"

typedef struct {
	/* It is interned. It is the hostname, or like "web#2" if that is taken. */
	const char *name;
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

/* Fails if --host names a host that the trace does not have. */
bool hosts_check_selection(const Profile *profile, GError **error);

/* Labels the processes and drops the hosts that have none. Call it after all are read. */
void hosts_finish(Profile *profile);

/* With a @host of NULL, it sums up all of them. */
HostSummary host_summary(const Profile *profile, const Host *host);

static inline bool host_has_process(const Host *host, const Process *process)
{
	return process->host == host->name;
}

void host_free(Host *host);
