#include "attach/glibc.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#include "sampler/unwinder/protocol.h"

#define VERSION_PREFIX "GLIBC_2."
#define LINKER_STATE_SIZE_MAX (64 << 10)
#define NAMESPACES_MAX 16

/* These follow each other in the dynamic linker's _rtld_global, at an offset that varies. */
struct loader_locks {
	size_t namespace_count;
	pthread_mutex_t load;
	pthread_mutex_t list; /* dl_iterate_phdr() holds this while it calls back. */
};

static int find_module_with(const RemoteProcess *process, uint64_t address)
{
	for (int i = 0; i < (int)process->modules.code->len; i++) {
		const struct code_module *module = remote_process_module(process, i);

		if (address >= module->start && address < module->end)
			return i;
	}
	return -1;
}

/* dlmopen() and auditors load further copies of libc, so this follows the program's own list. */
static void find_modules(const RemoteProcess *process, struct glibc *glibc)
{
	struct r_debug debug = { 0 };

	remote_process_read(process, glibc->debug, &debug, sizeof debug);

	struct link_map map = { .l_next = debug.r_map };

	for (unsigned i = 0; i < UNWINDER_MODULES_MAX && glibc->libc < 0; i++) {
		if (!remote_process_read(process, (uintptr_t)map.l_next, &map, sizeof map))
			return;

		int module = find_module_with(process, (uintptr_t)map.l_ld);

		if (i == 0)
			glibc->executable = module;
		if (module >= 0 &&
		    remote_process_symbol(process, module, "gnu_get_libc_version").address)
			glibc->libc = module;
	}
}

static uint64_t find_load_lock(const RemoteProcess *process, int linker)
{
	struct remote_symbol state = remote_process_symbol(process, linker, "_rtld_global");
	size_t size = MIN(state.size, LINKER_STATE_SIZE_MAX);
	g_autofree char *bytes = g_malloc0(size);
	struct loader_locks locks;

	remote_process_read(process, state.address, bytes, size);
	for (size_t at = 0; at + sizeof locks <= size; at += sizeof(size_t)) {
		memcpy(&locks, bytes + at, sizeof locks);
		if (locks.namespace_count >= 1 && locks.namespace_count <= NAMESPACES_MAX &&
		    locks.load.__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
		    locks.list.__data.__kind == PTHREAD_MUTEX_RECURSIVE)
			return state.address + at + offsetof(struct loader_locks, load);
	}
	return 0;
}

enum glibc_result glibc_find(const RemoteProcess *process, struct glibc *glibc)
{
	*glibc = (struct glibc){ remote_process_find_exporter(process, "_rtld_global"), .libc = -1,
				 .executable = -1 };
	if (glibc->linker < 0)
		return GLIBC_ABSENT;
	glibc->debug = remote_process_symbol(process, glibc->linker, "_r_debug").address;
	find_modules(process, glibc);
	if (glibc->libc < 0)
		return GLIBC_STARTING;

	uint64_t error_number = remote_process_symbol(process, glibc->libc, "errno").address;
	uint64_t message =
		remote_process_symbol(process, glibc->libc, "__libc_dlerror_result").address;

	glibc->load_lock = find_load_lock(process, glibc->linker);
	glibc->dlerror_offset = message - error_number;
	glibc->private_lock_wait =
		remote_process_symbol(process, glibc->libc, "__lll_lock_wait_private");
	return error_number && message && glibc->load_lock && glibc->private_lock_wait.address &&
			       glibc->executable >= 0
		       ? GLIBC_FOUND
		       : GLIBC_UNKNOWN;
}

bool glibc_is_loading(const RemoteProcess *process, const struct glibc *glibc)
{
	struct loader_locks locks;
	struct r_debug debug;

	return !remote_process_read(process, glibc->load_lock - offsetof(struct loader_locks, load),
				    &locks, sizeof locks) ||
	       !remote_process_read(process, glibc->debug, &debug, sizeof debug) ||
	       locks.load.__data.__lock || locks.list.__data.__lock ||
	       debug.r_state != RT_CONSISTENT;
}

unsigned glibc_newest_version(GBytes *names)
{
	size_t size;
	const char *all = g_bytes_get_data(names, &size);
	unsigned newest = 0;

	for (size_t at = 0; at < size; at += strlen(all + at) + 1) {
		if (g_str_has_prefix(all + at, VERSION_PREFIX))
			newest = MAX(newest, strtoul(all + at + strlen(VERSION_PREFIX), NULL, 10));
	}
	return newest;
}
