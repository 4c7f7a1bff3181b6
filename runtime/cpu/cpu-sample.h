/* Turns an expiry of a thread's CPU timer into a sample of its stack. */
#pragma once

#include <stdint.h>

#include "weft/format.h"

/* Enough that a stack which is too deep still looks it, once weft's frames are left out. */
#define CPU_SAMPLE_FRAMES (STACK_DEPTH_MAX + 32)

void cpu_sample_begin_image(uint64_t period_ns);

/*
 * From the signal handler, on a thread with a slot, whether or not the guard is held. @frames is
 * scratch space for CPU_SAMPLE_FRAMES addresses. Never blocks.
 */
void cpu_sample_take(uintptr_t pc, uint64_t periods, uintptr_t *frames);
