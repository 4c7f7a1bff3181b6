/*
 * Finds every address of a module's code that control can reach other than from the instruction
 * before it. A patch must cover none of those, except with its first byte.
 *
 * A wrong target only costs a patch, while a missed one would crash the program. So this takes
 * whatever looks like the address of code for a target.
 */
#pragma once

#include "planner/module-code.h"

typedef struct Targets Targets;

/* This disassembles the whole module. */
Targets *targets_find(const ModuleCode *code);

/* Returns the first target from @start on, or @end if there is none before that. */
uint64_t targets_next(const Targets *targets, uint64_t start, uint64_t end);
