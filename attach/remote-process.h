/*
 * A running process as it looks from outside: its threads, its memory, and the symbols that its
 * modules export. Nothing here stops the process or opens one of its files.
 */
#pragma once

#include "os/descriptor.h"
#include "sampler/module-list.h"

typedef struct {
	pid_t pid;
	pid_t tid;         /* A living thread. A main thread that has exited shows no memory. */
	Descriptor tasks;  /* The folder /proc/PID/task. */
	Descriptor memory; /* It stops working if the process goes on to another program. */
	struct module_list modules;
} RemoteProcess;

struct remote_symbol {
	uint64_t address; /* For a thread-local variable, only the difference of two has a meaning.
			   */
	uint64_t size;
};

/* Sets errno if it fails: to ESRCH if the process has ended. Call deinit in either case. */
bool remote_process_init(RemoteProcess *process, pid_t pid);
void remote_process_deinit(RemoteProcess *process);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RemoteProcess, remote_process_deinit)

/* Returns an array of pid_t. */
GArray *remote_process_threads(const RemoteProcess *process);

/* Returns the text of a thread's file in /proc, which is empty if it cannot be read. */
char *remote_process_file(const RemoteProcess *process, pid_t tid, const char *name);

/* Returns the first number on the line of a thread's status that has @key, or 0. */
uint64_t remote_process_status(const RemoteProcess *process, pid_t tid, const char *key);

bool remote_process_read(const RemoteProcess *process, uint64_t address, void *buffer, size_t size);

/* It fails for memory that the process itself could not write, such as a stack's guard page. */
bool remote_process_write(const RemoteProcess *process, uint64_t address, const void *data,
			  size_t size);

static inline const struct code_module *remote_process_module(const RemoteProcess *process,
							      int index)
{
	return &g_array_index(process->modules.code, struct code_module, index);
}

static inline const struct listed_module *remote_process_details(const RemoteProcess *process,
								 int index)
{
	return &g_array_index(process->modules.details, struct listed_module, index);
}

/* The result is all zeroes unless the module with this index defines and exports @name. */
struct remote_symbol remote_process_symbol(const RemoteProcess *process, int module,
					   const char *name);

/* Returns the index of the first module that exports @name, or -1. */
int remote_process_find_exporter(const RemoteProcess *process, const char *name);

/* Returns the names of a module's dynamic symbols and versions, each of which ends with a NUL. */
GBytes *remote_process_names(const RemoteProcess *process, int module);
