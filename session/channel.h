/* Sets up the LTTng channels for weft's events and the application's, and enables those events. */
#pragma once

#include "session/daemon.h"

/* Each of this many CPUs has a buffer in /dev/shm, which is small in a container. */
long channel_cpu_count(void);

/* Returns the bytes that are free in /dev/shm, or UINT64_MAX if that is not known. */
uint64_t channel_free_memory(void);

/* Returns a size for each CPU's buffer that leaves room for other sessions. */
uint64_t channel_buffer_budget(void);

/*
 * Returns how often LTTng writes out the metadata. Without that timer it would do so only at the
 * end, and no event could be read until then. The result is 0 for a flight recorder, because each
 * snapshot comes with its own metadata.
 */
unsigned channel_metadata_interval_us(const Plan *plan);

/* The functions below are to be run through daemon_call(). */

int channel_create(const Plan *plan);

/* Starts the session after channel_create(), in such a way that its trace is readable at once. */
int channel_start(const Plan *plan);

/*
 * Enables weft's events in a session that the user made, and starts it. It uses a channel that is
 * there already, because a session cannot get a new one once it has been started.
 */
int channel_join(const Plan *plan);

/* Fails if the consumer daemon is gone. Stopping a session would not reveal that. */
int channel_check(const Plan *plan);
