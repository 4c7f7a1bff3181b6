/*
 * Maps ranges of addresses to values, and finds the value for an address by binary search.
 *
 * Ranges may overlap, as symbols and compilation units do. The one that starts last wins, then the
 * shortest, then the one added first. All ranges must be added before the first look-up.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct RangeMap RangeMap;

RangeMap *range_map_new(void);
void range_map_free(RangeMap *map);

/* @end is exclusive. An empty or backward range is ignored. */
void range_map_add(RangeMap *map, uint64_t start, uint64_t end, void *value);

void *range_map_find(RangeMap *map, uint64_t address);
