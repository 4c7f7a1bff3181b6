#include "session/process-monitor.h"

#include <sys/stat.h>
#include <unistd.h>

#include "privileges/users.h"
#include "session/binary-saver.h"

/* Most libraries are loaded early, so the mappings are looked at less often as time goes on. */
#define FIRST_SCAN_INTERVAL_US (G_USEC_PER_SEC / 4)
#define LAST_SCAN_INTERVAL_US (4 * G_USEC_PER_SEC)

struct MonitoredProcess {
	pid_t pid;
	Credentials user;
	gint64 next_scan_us;
	gint64 scan_interval_us;
};

static struct {
	const char *folder;
	bool is_root;
	Users *users;
	GHashTable *polled; /* Maps a pid to its MonitoredProcess, for process_monitor_poll(). */
} monitor;

void process_monitor_start(const char *folder)
{
	monitor.folder = folder;
	monitor.is_root = credentials_are_root();
	monitor.users = users_new();
	monitor.polled = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	binary_saver_start();
}

void process_monitor_stop(void)
{
	binary_saver_stop();
}

static void scan(MonitoredProcess *process)
{
	process->scan_interval_us =
		CLAMP(2 * process->scan_interval_us, FIRST_SCAN_INTERVAL_US, LAST_SCAN_INTERVAL_US);
	process->next_scan_us = g_get_monotonic_time() + process->scan_interval_us;
	binary_saver_queue(process->pid, &process->user, NULL, NULL);
}

static void set_user(MonitoredProcess *process, const Credentials *user)
{
	process->user = *user;
	if (monitor.is_root && users_add(monitor.users, user) && monitor.folder)
		users_write(monitor.folder, user);
	scan(process);
}

MonitoredProcess *process_monitor_add(const struct ucred *peer)
{
	MonitoredProcess *process = g_new0(MonitoredProcess, 1);
	Credentials user = { .uid = geteuid() };

	process->pid = peer->pid;
	if (monitor.is_root && peer->uid != 0 &&
	    (!credentials_of_process(peer->pid, &user) || user.uid != peer->uid))
		user = (Credentials){ .uid = peer->uid, .gid = peer->gid };
	set_user(process, &user);
	return process;
}

/* A process's folder in /proc belongs to its effective user. */
static void check_user(MonitoredProcess *process)
{
	char path[32];
	struct stat status;
	Credentials user;

	if (!monitor.is_root || process->user.uid != 0)
		return;
	g_snprintf(path, sizeof path, "/proc/%d", process->pid);
	if (stat(path, &status) != 0 || status.st_uid == 0)
		return;
	if (!credentials_of_process(process->pid, &user) || user.uid == 0)
		user = (Credentials){ .uid = status.st_uid, .gid = status.st_gid };
	set_user(process, &user);
}

void process_monitor_check(MonitoredProcess *process)
{
	check_user(process);
	if (g_get_monotonic_time() >= process->next_scan_us)
		scan(process);
}

const Credentials *process_monitor_user(MonitoredProcess *process)
{
	check_user(process);
	return &process->user;
}

int process_monitor_open_module(const char *path, void *data)
{
	MonitoredProcess *process = data;

	check_user(process);
	return binary_saver_open(process->pid, &process->user, path);
}

void process_monitor_note_module(const struct arena_module *module, const char *path, void *data)
{
	MonitoredProcess *process = data;
	g_autoptr(GString) id = g_string_new(NULL);

	for (size_t i = 0; i < module->build_id_size; i++)
		g_string_append_printf(id, "%02x", module->build_id[i]);
	if (!binary_saver_wants(&process->user, path, id->str))
		return;
	/* The process may have given up root since the last check, and then named this path. */
	check_user(process);
	binary_saver_queue(process->pid, &process->user, path, id->str);
}

void process_monitor_poll(const GArray *pids)
{
	GHashTable *running = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		void *key = GINT_TO_POINTER(pid);
		MonitoredProcess *process = g_hash_table_lookup(monitor.polled, key);
		Credentials user;

		if (process) {
			g_hash_table_steal(monitor.polled, key);
			process_monitor_check(process);
		} else if (credentials_of_process(pid, &user)) {
			process = process_monitor_add(&(struct ucred){ pid, user.uid, user.gid });
		} else {
			continue;
		}
		g_hash_table_insert(running, key, process);
	}
	g_hash_table_unref(monitor.polled);
	monitor.polled = running;
}
