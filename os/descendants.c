#include "os/descendants.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/for-each.h"
#include "os/proc.h"

struct Descendants {
	GHashTable *family;    /* The pids of the ancestors and of their descendants. */
	GHashTable *unrelated; /* All other pids, so that no process is examined twice. */
	long last_pid;
	bool pid_changed;
};

Descendants *descendants_new(const GArray *ancestors)
{
	Descendants *descendants = g_new0(Descendants, 1);

	descendants->family = g_hash_table_new(NULL, NULL);
	descendants->unrelated = g_hash_table_new(NULL, NULL);
	for_each_element(const pid_t *, pid, ancestors)
		g_hash_table_add(descendants->family, GINT_TO_POINTER(*pid));
	g_hash_table_add(descendants->unrelated, GINT_TO_POINTER(getpid()));
	return descendants;
}

/*
 * /proc/loadavg ends with the pid that the kernel gave out last. If that is unchanged, no scan is
 * needed. A process gets its pid a moment before /proc lists it, so each change causes two scans.
 */
static bool may_have_new(Descendants *descendants)
{
	g_autofree char *load = NULL;
	long last_pid = g_file_get_contents("/proc/loadavg", &load, NULL, NULL) && strchr(load, ' ')
				? strtol(strrchr(load, ' '), NULL, 10)
				: 0;
	bool pid_changed = descendants->pid_changed;

	descendants->pid_changed = !last_pid || last_pid != descendants->last_pid;
	descendants->last_pid = last_pid;
	return pid_changed || descendants->pid_changed;
}

static GHashTable *list_processes(void)
{
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	GHashTable *pids = g_hash_table_new(NULL, NULL);

	for (const char *name; proc && (name = g_dir_read_name(proc));) {
		if (g_ascii_isdigit(*name))
			g_hash_table_add(pids, GINT_TO_POINTER(strtol(name, NULL, 10)));
	}
	return pids;
}

static gboolean has_ended(void *pid, void *value G_GNUC_UNUSED, void *running)
{
	return !g_hash_table_contains(running, pid);
}

/* Adds a descendant to @found when it is first seen. A parent is added before its children. */
static bool is_family(Descendants *descendants, pid_t pid, GArray *found)
{
	if (g_hash_table_contains(descendants->family, GINT_TO_POINTER(pid)))
		return true;
	if (!pid || !g_hash_table_add(descendants->unrelated, GINT_TO_POINTER(pid)) ||
	    !is_family(descendants, proc_parent(pid), found))
		return false;
	g_hash_table_remove(descendants->unrelated, GINT_TO_POINTER(pid));
	g_hash_table_add(descendants->family, GINT_TO_POINTER(pid));
	g_array_append_val(found, pid);
	return true;
}

GArray *descendants_find_new(Descendants *descendants)
{
	GArray *found = g_array_new(false, false, sizeof(pid_t));

	if (!may_have_new(descendants))
		return found;

	g_autoptr(GHashTable) running = list_processes();

	for_each_key(void *, pid, running)
		is_family(descendants, GPOINTER_TO_INT(pid), found);
	/* Forget the processes that have ended, because the kernel will reuse their pids. */
	g_hash_table_foreach_remove(descendants->family, has_ended, running);
	g_hash_table_foreach_remove(descendants->unrelated, has_ended, running);
	return found;
}

void descendants_free(Descendants *descendants)
{
	g_hash_table_unref(descendants->family);
	g_hash_table_unref(descendants->unrelated);
	g_free(descendants);
}
