/* The encoding of steps, and the folding of recursion, against random input. */
#include "weft/calls.h"

#include <glib.h>

#include "tests/unit/seeded.h"
#include "weft/call-block.h"

#define FUNCTIONS 4
#define DEPTH_MAX 200
#define STEPS 20000

static void steps_survive_a_block(void)
{
	g_autoptr(GRand) random = seeded_new();

	for (int i = 0; i < STEPS; i++) {
		struct call_step step = { .kind = g_rand_int_range(random, 0, 4),
					  .ns = seeded_number(random) >> CALL_STEP_KIND_BITS };
		struct call_step read = { 0 };
		uint8_t bytes[CALL_STEP_SIZE_MAX];
		const uint8_t *in = bytes;

		if (step.kind == STEP_ENTER || step.kind == STEP_JUMP)
			step.path = seeded_number(random);
		if (step.kind == STEP_JUMP)
			step.depth = seeded_number(random);

		const uint8_t *end = call_step_put(bytes, step);

		g_assert_true(call_step_get(&in, end, &read) && in == end);
		g_assert_true(read.kind == step.kind && read.ns == step.ns &&
			      read.path == step.path && read.depth == step.depth);
		in = bytes;
		g_assert_false(call_step_get(&in, end - 1, &read));
	}
}

static uint64_t pair_bit(uint64_t caller, uint64_t callee)
{
	return 1ULL << (caller * (FUNCTIONS + 1) + callee);
}

static uint32_t call(GArray *table, uint32_t from, uint64_t function)
{
	const struct call_path *paths = (const struct call_path *)table->data;
	struct call_paths all = { call_path_in_array, paths };
	uint32_t parent = call_path_fold(all, from, function);

	g_assert_cmpuint(paths[parent].function, ==, paths[from].function);
	for (uint32_t path = parent + 1; path < table->len; path++) {
		if (paths[path].parent == parent && paths[path].function == function)
			return path;
	}

	struct call_path made = call_path_make(all, parent, function, 1);

	g_array_append_val(table, made);
	return table->len - 1;
}

static uint64_t pairs_on(const GArray *table, uint32_t path)
{
	const struct call_path *paths = (const struct call_path *)table->data;
	uint64_t pairs = 0;

	for (; path; path = paths[path].parent)
		pairs |= pair_bit(paths[paths[path].parent].function, paths[path].function);
	return pairs;
}

static GArray *new_table(void)
{
	return g_array_set_size(g_array_new(false, true, sizeof(struct call_path)), 1);
}

/* This property makes the inclusive time of each function and pair exact. */
static void a_path_has_the_pairs_of_its_stack(void)
{
	g_autoptr(GRand) random = seeded_new();
	g_autoptr(GArray) table = new_table();
	struct {
		uint64_t function;
		uint64_t pairs;
		uint32_t path;
	} stack[DEPTH_MAX + 1] = { 0 };
	size_t depth = 0;

	for (int i = 0; i < STEPS; i++) {
		if (depth == DEPTH_MAX || (depth && g_rand_boolean(random))) {
			depth--;
			continue;
		}

		uint64_t function = g_rand_int_range(random, 1, FUNCTIONS + 1);
		size_t outer = depth++;

		stack[depth].function = function;
		stack[depth].pairs = stack[outer].pairs | pair_bit(stack[outer].function, function);
		stack[depth].path = call(table, stack[outer].path, function);
		g_assert_cmpuint(pairs_on(table, stack[depth].path), ==, stack[depth].pairs);
	}
}

static void a_cycle_takes_two_rounds_of_paths(void)
{
	for (uint64_t length = 1; length <= FUNCTIONS; length++) {
		g_autoptr(GArray) table = new_table();
		uint32_t path = CALL_PATH_NONE;

		for (uint64_t i = 0; i < STEPS; i++)
			path = call(table, path, 1 + i % length);
		g_assert_cmpuint(table->len - 1, ==, 2 * length);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/calls/steps", steps_survive_a_block);
	g_test_add_func("/calls/pairs", a_path_has_the_pairs_of_its_stack);
	g_test_add_func("/calls/cycle", a_cycle_takes_two_rounds_of_paths);
	return g_test_run();
}
