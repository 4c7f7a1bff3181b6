#include "os/proc.h"

#include <glib.h>
#include <stdlib.h>

char *proc_read(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

Preload proc_preload(pid_t pid)
{
	g_autofree char *maps = proc_read(pid, "maps");

	if (!maps)
		return PRELOAD_UNKNOWN;
	if (strstr(maps, "/libweft-dropin.so"))
		return PRELOAD_DROPIN;
	return strstr(maps, "/libweft-record.so") ? PRELOAD_RECORD : PRELOAD_NONE;
}

/* Returns the last number on the line of /proc/@pid/status that starts with @key, or @fallback. */
static pid_t read_status(pid_t pid, const char *key, pid_t fallback)
{
	g_autofree char *status = proc_read(pid, "status");
	const char *start = status ? strstr(status, key) : NULL;
	g_autofree char *line = start ? g_strndup(start, 1 + strcspn(start + 1, "\n")) : NULL;

	return line ? (pid_t)strtol(strrchr(line, '\t'), NULL, 10) : fallback;
}

pid_t proc_namespace_pid(pid_t pid)
{
	return read_status(pid, "\nNSpid:\t", pid);
}

bool proc_shares_namespace(pid_t pid, const char *kind)
{
	g_autofree char *our_path = g_strdup_printf("/proc/self/ns/%s", kind);
	g_autofree char *its_path = g_strdup_printf("/proc/%d/ns/%s", pid, kind);
	g_autofree char *ours = g_file_read_link(our_path, NULL);
	g_autofree char *its = g_file_read_link(its_path, NULL);

	return g_strcmp0(ours, its) == 0;
}

pid_t proc_parent(pid_t pid)
{
	return read_status(pid, "\nPPid:\t", 0);
}
