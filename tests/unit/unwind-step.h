/* Interrupts the calling thread after every instruction. It must be the only thread. */
#pragma once

/* @at_each runs in a handler of SIGTRAP, the first time before this returns. */
void step_begin(void (*at_each)(void));
void step_end(void);
