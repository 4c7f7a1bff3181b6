/* The channel that weft's events go through, and their switches. */
#pragma once

#include "session/daemon.h"

/* Each of this many CPUs has its own buffer, in /dev/shm, which is small in a container. */
long channel_cpu_count(void);

/* In /dev/shm; UINT64_MAX if that is not known. */
uint64_t channel_free_memory(void);

/* A size for each CPU's buffer that leaves room for other sessions. */
uint64_t channel_buffer_budget(void);

/*
 * Without a timer, the metadata is written only at the end, and no event can be read until then.
 * 0 for a flight recorder, whose snapshots bring their own.
 */
unsigned channel_metadata_interval_us(const Plan *plan);

/* The rest are DaemonSteps. */

int channel_create(const Plan *plan);

/* Starts the session of channel_create(), so that its trace can be read before it ends. */
int channel_start(const Plan *plan);

/* In a session of the user's, which cannot get a new channel once it has been started. */
int channel_join(const Plan *plan);

/* Fails if the consumer daemon is gone, which stopping a session does not. */
int channel_check(const Plan *plan);
