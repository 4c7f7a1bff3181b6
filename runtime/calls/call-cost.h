/* Measures what a hook costs, so that the analysis can subtract it from the functions' times. */
#pragma once

#include <stdint.h>

/*
 * Returns the cost in ticks. The first call measures it, which takes some tens of microseconds, and
 * other threads get 0 meanwhile. Guard held.
 */
uint64_t call_cost_of_1000_hooks(void);
