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
