/*
 * Adds up time by key, by thread and by when it passed, in a bounded number of cells. The page sums
 * a part of the cells to narrow its figures to a range of time, or to some threads.
 *
 * Time is divided into equal steps. A step is 1 ns at first, so a small trace loses nothing. When
 * there are too many cells, the steps grow wider. The sum over any whole steps stays exact.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	unsigned key;  /* Its meaning is up to the caller. */
	unsigned lane; /* The thread's position among the timeline's lanes. */
	uint64_t first_step;
	uint64_t steps;
	uint64_t ns; /* The time in each of the steps. */
} TimeCell;

typedef struct {
	uint64_t length_ns;
	uint64_t step_ns;
	unsigned capacity;
	GHashTable *cells;
	bool has_overflowed; /* Even a single step had too many cells, so all were dropped. */
} TimeGrid;

TimeGrid *time_grid_new(uint64_t length_ns, unsigned capacity);
void time_grid_free(TimeGrid *grid);

/* Both times count from the grid's start, and are at most its length. */
void time_grid_add(TimeGrid *grid, unsigned key, unsigned lane, uint64_t from_ns, uint64_t to_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimeGrid, time_grid_free)
