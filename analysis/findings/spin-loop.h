/*
 * Tells a loop that waits for another thread from one that computes, by its machine code.
 *
 * A short loop spins if it has the instruction that is made for this, such as x86's pause. It also
 * spins if nothing that it does can end it, and it does no work but to count its turns.
 */
#pragma once

#include <stdbool.h>

#include "analysis/symbols/elf/instruction.h"

/* @address must be that of an instruction. */
bool spin_loop_has(const CodeSection *section, uint64_t address);
