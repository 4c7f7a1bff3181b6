/* Turns an expiry of a thread's CPU timer into a sample of its stack. */
#pragma once

#include <stdint.h>

#include "weft/format.h"

/* The extra frames let a stack that is too deep still count as truncated without weft's frames. */
#define CPU_SAMPLE_FRAMES (STACK_DEPTH_MAX + 32)

void cpu_sample_begin_image(uint64_t period_ns);

/*
 * The signal handler calls this on a thread that has a slot, whether or not the guard is held.
 * @frames is scratch space for CPU_SAMPLE_FRAMES addresses. It never blocks.
 */
void cpu_sample_take(uintptr_t pc, uint64_t periods, uintptr_t *frames);
