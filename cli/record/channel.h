/* The channel that weft's events go through, and their switches. Each is a DaemonStep. */
#pragma once

#include "cli/record/daemon.h"

int channel_create(const Plan *plan);

/* In a session of the user's, which cannot get a new channel once it has been started. */
int channel_join(const Plan *plan);

/* Fails if the consumer daemon is gone, which stopping a session does not. */
int channel_check(const Plan *plan);
