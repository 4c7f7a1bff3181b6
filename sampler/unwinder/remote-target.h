/*
 * The unwinder's target (see unwind/target.h) for another process, which is read through
 * /proc/PID/mem.
 *
 * The unwinder trusts the lengths and offsets in unwind data, but another process's data may be
 * anything. So the unwinder is given a checked copy of only the two entries that an address needs.
 */
#pragma once

#include <glib.h>

#include "sampler/unwinder/code-module.h"
#include "unwind/target.h"

#define REMOTE_PAGE_SIZE 4096
#define REMOTE_PAGES 16

/* It is for one walk, because it keeps the pages that it has read. */
struct remote_target {
	struct unwind_target target;
	int memory;
	const struct code_module *modules;
	size_t module_count;
	GHashTable *entries;
	struct remote_page {
		uint64_t address; /* 0 if the page is unused. */
		uint8_t bytes[REMOTE_PAGE_SIZE];
	} pages[REMOTE_PAGES];
};

/* Returns a cache of unwind data. It is valid for as long as the process has the same modules. */
GHashTable *remote_target_new_cache(void);

void remote_target_init(struct remote_target *remote, int memory, const struct code_module *modules,
			size_t module_count, GHashTable *cache);

/* Fails unless it can read all @size bytes. */
bool remote_target_read(struct remote_target *remote, uint64_t address, void *buffer, size_t size);

static inline const struct code_module *remote_target_module(const struct remote_target *remote,
							     uint64_t address)
{
	return code_module_find(remote->modules, remote->module_count, address);
}
