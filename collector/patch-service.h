/*
 * The collector's end of weft/patch.h. Each connection gets a thread, because making a plan can
 * take seconds, and the other processes must be drained meanwhile.
 */
#pragma once

#include "session/plan.h"

/* Block your signals first. */
void patch_service_init(const Plan *plan);

/* Serves a process that has asked for patches. It takes over @channel. */
void patch_service_add(int channel);

/*
 * Makes the plans for what a running process has mapped, so that it need not wait for them once it
 * is attached to. Another thread then sends MESSAGE_READY on @channel.
 */
void patch_service_prepare(pid_t pid, int channel);
