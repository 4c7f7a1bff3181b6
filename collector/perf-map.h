/*
 * Follows a file in perf's format for generated code, while a process writes it. Each line has a
 * start and a size in hexadecimal, and then a name. V8 and Python append a line before the code
 * runs. The JVM writes the whole file afresh, when asked or at its exit.
 *
 * The file may contain anything. Lines that make no sense are skipped, and both the memory that it
 * takes and the time that one update takes are limited.
 */
#pragma once

#include "analysis/symbols/jit-ranges.h"

/* Longer names are cut, so that each fits in an event. */
#define PERF_MAP_NAME_MAX 1000

typedef struct PerfMap PerfMap;

/* Takes over the descriptor, which must be that of a regular file. */
PerfMap *perf_map_new(int file);
void perf_map_free(PerfMap *map);

/*
 * Reads what is new, and returns whether there was anything. It raises *@replaced_mark to the
 * highest mark of the ranges that have been replaced.
 */
bool perf_map_update(PerfMap *map, uint32_t *replaced_mark);

/* Whether the file had been deleted at the last update. */
bool perf_map_is_deleted(const PerfMap *map);

JitRange *perf_map_find(const PerfMap *map, uint64_t address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)
