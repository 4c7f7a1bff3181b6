/* What a hook costs, so that the analysis can take it out of the functions' times. */
#pragma once

#include <stdint.h>

/* In ticks. The first call measures it, in some tens of microseconds. Guard held. */
uint64_t call_cost_of_1000_hooks(void);
