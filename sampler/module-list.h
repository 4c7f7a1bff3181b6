/*
 * Lists another process's executable and libraries. It reads their headers from the process's
 * memory and never opens their files, which may be gone or be anything by now.
 */
#pragma once

#include "sampler/mappings.h"
#include "sampler/unwinder/code-module.h"
#include "weft/arena.h"

struct listed_module {
	char *path;
	uint64_t bias;
	uint64_t build_id_address;
	uint16_t build_id_size;
	uint8_t build_id[BUILD_ID_SIZE_MAX];
	uint32_t id; /* Its id in the arena, or 0 if it has none yet. */
};

/* The two arrays have the same modules, in the order of their addresses. */
struct module_list {
	GArray *code;     /* Of struct code_module. */
	GArray *details;  /* Of struct listed_module. */
	uint64_t version; /* No other list has this number. */
};

void module_list_init(struct module_list *list, int memory, const GArray *mappings);
void module_list_deinit(struct module_list *list);

/* Returns the index of the module whose code has @address, or -1. */
int module_list_find(const struct module_list *list, uint64_t address);

/* Returns false if the module has been unloaded, or the process has gone on to another program. */
bool module_list_is_still_loaded(const struct module_list *list, int index, int memory);
