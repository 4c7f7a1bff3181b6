/*
 * Decides where a stack is walked. That is in this process, unless it runs as root and the stack is
 * another user's. Then it is in a weft-unwinder process that serves only that user.
 */
#pragma once

#include "sampler/module-list.h"
#include "sampler/unwinder/stack-walk.h"

/* @folder is the one in which weft-unwinder is installed. */
void walker_init(const char *folder);

/* Ends the unwinders. */
void walker_deinit(void);

/* Fails if an unwinder did not answer in time. @cache comes from remote_target_new_cache(). */
bool walker_walk(pid_t pid, int memory, const struct module_list *modules, GHashTable *cache,
		 const struct walk_start *start, struct walked_stack *stack);
