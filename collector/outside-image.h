/*
 * Makes an image for a process that has none of weft's libraries. Its arena is only in the
 * collector, and the sampler alone fills it.
 */
#pragma once

#include "collector/listener.h"

/* Returns false if the process has ended, or there is no memory for the arena. */
bool outside_image_make(pid_t pid, enum clock_source clock, struct new_image *new_image);
