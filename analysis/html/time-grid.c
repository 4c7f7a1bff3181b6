#include "analysis/html/time-grid.h"

#include "analysis/for-each.h"
#include "weft/hash.h"

/* Once single nanoseconds take too many cells, there are at most this many steps. */
#define STEPS_MAX 5000

static unsigned hash_cell(const void *pointer)
{
	const TimeCell *cell = pointer;
	uint64_t hash = ((uint64_t)cell->key << 32 | cell->lane) * HASH_MULTIPLIER;

	return (unsigned)((hash + cell->first_step) * HASH_MULTIPLIER >> 32);
}

static gboolean cells_are_equal(const void *first, const void *second)
{
	const TimeCell *a = first;
	const TimeCell *b = second;

	return a->key == b->key && a->lane == b->lane && a->first_step == b->first_step &&
	       a->steps == b->steps;
}

static GHashTable *cells_new(void)
{
	return g_hash_table_new_full(hash_cell, cells_are_equal, g_free, NULL);
}

TimeGrid *time_grid_new(uint64_t length_ns, unsigned capacity)
{
	TimeGrid *grid = g_new(TimeGrid, 1);

	*grid = (TimeGrid){ length_ns, .step_ns = 1, .capacity = capacity, .cells = cells_new() };
	return grid;
}

void time_grid_free(TimeGrid *grid)
{
	g_hash_table_unref(grid->cells);
	g_free(grid);
}

static void add_cell(TimeGrid *grid, const TimeCell *added)
{
	TimeCell *cell = g_hash_table_lookup(grid->cells, added);

	if (cell)
		cell->ns += added->ns;
	else
		g_hash_table_add(grid->cells, g_memdup2(added, sizeof *added));
}

/*
 * Adds a stretch of time @copies times. It takes up to three cells: a part of a step, a run of
 * whole steps, and a part of the next.
 */
static void add_stretch(TimeGrid *grid, TimeCell cell, uint64_t from, uint64_t to, uint64_t copies)
{
	uint64_t step = grid->step_ns;

	while (from < to) {
		uint64_t in_step = MIN(to - from, step - from % step);

		cell.first_step = from / step;
		cell.steps = in_step == step ? (to - from) / step : 1;
		cell.ns = in_step * copies;
		add_cell(grid, &cell);
		from += in_step * cell.steps;
	}
}

/* Each new step is a whole number of the old ones. The first ones are a power of ten. */
static void widen_steps(TimeGrid *grid)
{
	g_autoptr(GHashTable) cells = grid->cells;
	uint64_t old_step = grid->step_ns;

	while (grid->length_ns / grid->step_ns > STEPS_MAX)
		grid->step_ns *= 10;
	if (grid->step_ns == old_step)
		grid->step_ns *= 2;
	grid->cells = cells_new();
	for_each_key(TimeCell *, cell, cells) {
		uint64_t from = cell->first_step * old_step;
		TimeCell wider = { cell->key, cell->lane, from / grid->step_ns, 1, cell->ns };

		if (cell->steps == 1)
			add_cell(grid, &wider);
		else
			add_stretch(grid, wider, from, from + cell->steps * old_step,
				    cell->ns / old_step);
	}
}

void time_grid_add(TimeGrid *grid, unsigned key, unsigned lane, uint64_t from_ns, uint64_t to_ns)
{
	if (grid->has_overflowed)
		return;
	add_stretch(grid, (TimeCell){ .key = key, .lane = lane }, from_ns, to_ns, 1);
	while (g_hash_table_size(grid->cells) > grid->capacity) {
		grid->has_overflowed = grid->step_ns >= grid->length_ns;
		if (grid->has_overflowed)
			g_hash_table_remove_all(grid->cells);
		else
			widen_steps(grid);
	}
}
