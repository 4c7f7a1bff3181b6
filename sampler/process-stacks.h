/*
 * Finds the stacks of one process's blocked threads, and gives each distinct stack an id in the
 * sampler's part of the arena. Stacks and modules are only ever appended there.
 */
#pragma once

#include "sampler/arena-link.h"
#include "sampler/module-list.h"
#include "sampler/unwinder/stack-walk.h"

struct process_stacks {
	Descriptor memory; /* It is -1 until a stack is needed. */
	struct module_list modules;
	uint64_t next_listing_ns;
	uint64_t listing_interval_ns;
	GHashTable *unwind_data;
	GHashTable *ids; /* Maps the bytes of a struct arena_stack to its id. */
};

enum stack_result {
	STACK_FOUND,
	STACK_FORBIDDEN,
	STACK_FAILED, /* It is worth trying again. */
};

void process_stacks_init(struct process_stacks *stacks);
void process_stacks_deinit(struct process_stacks *stacks);

/* @tid is a thread in the folder @tasks, which belongs to the process @pid. */
enum stack_result process_stacks_walk(struct process_stacks *stacks, const struct arena_link *link,
				      pid_t pid, int tasks, pid_t tid,
				      const struct walk_start *start, struct walked_stack *stack);

/* Returns the id of the stack that was just walked, or STACK_ID_LOST if there is no more room. */
uint32_t process_stacks_intern(struct process_stacks *stacks, struct arena_link *link,
			       const struct walked_stack *stack);

/* Returns the id of the module that has a variable at @address. A stack must have been walked. */
uint32_t process_stacks_data_module(struct process_stacks *stacks, struct arena_link *link,
				    uint64_t address);

/* Returns the module that has @address, or NULL. A stack must have been walked. */
const struct code_module *process_stacks_module(const struct process_stacks *stacks,
						uint64_t address);
