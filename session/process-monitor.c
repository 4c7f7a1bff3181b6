#include "session/process-monitor.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/symbols/files/binary-cache.h"
#include "privileges/cache-folder.h"
#include "privileges/safe-path.h"
#include "privileges/users.h"

/* Most libraries are loaded early, so the mappings are looked at less often as time goes on. */
#define FIRST_SCAN_INTERVAL_US (G_USEC_PER_SEC / 4)
#define LAST_SCAN_INTERVAL_US (4 * G_USEC_PER_SEC)

/* A library that is only mapped may never be in a stack, so those get a part of the cache. */
#define MAPPED_MAX (BINARY_CACHE_FILES_MAX / 2)
#define MAPPED_BYTES_MAX (BINARY_CACHE_BYTES_MAX / 4)

#define DELETED " (deleted)"
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

struct MonitoredProcess {
	ProcessMonitor *traced;
	pid_t pid;
	Credentials user;
	gint64 next_scan_us;
	gint64 scan_interval_us;
};

struct job {
	pid_t pid; /* 0 ends the thread. */
	Credentials user;
	char *path; /* Of a module that the process has named; NULL for all that it has mapped. */
	char *build_id;
};

struct budget {
	int files;
	int64_t bytes;
};

struct ProcessMonitor {
	char *folder;
	bool is_root;
	Users *users;
	GHashTable *named;  /* The modules that have had a job, by user and build id. */
	GHashTable *polled; /* Of MonitoredProcess, by pid. */
	GAsyncQueue *jobs;
	GThread *thread;

	/* The thread's. */
	GHashTable *kept;     /* By user and build id. */
	GHashTable *mappings; /* Those that have been looked at, by user, device, inode and path. */
	GPtrArray *own_ids;   /* Of the binaries of our own user's processes. */
	Users *others;        /* The users who have been given those. */
	struct budget budget;
	struct budget mapped_budget;
};

static char *key_of(const Credentials *user, const char *text)
{
	return g_strdup_printf("%u %s", user->uid, text);
}

/* The system's files are not rebuilt. One that has been upgraded, or a container's, is kept. */
static bool is_systems(const char *path, const struct stat *status)
{
	static const char *const folders[] = { "/usr/bin/", "/usr/sbin/", "/usr/lib",
					       "/bin/",     "/sbin/",     "/lib" };
	struct stat ours;

	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
		if (g_str_has_prefix(path, folders[i]))
			return stat(path, &ours) == 0 && ours.st_ino == status->st_ino &&
			       ours.st_size == status->st_size;
	}
	return false;
}

static bool is_wefts(const char *path)
{
	return strstr(path, "/libweft-") || strstr(path, "/liblttng-ust");
}

static bool spend(struct budget *budget, off_t size)
{
	if (budget->files == 0 || size > budget->bytes)
		return false;
	budget->files--;
	budget->bytes -= size;
	return true;
}

/* A trace with another user in it is read without root, and still needs root's programs. */
static void share(const char *build_id, uid_t user)
{
	int own = cache_folder_open(geteuid(), false);
	int other = cache_folder_open(user, true);
	g_autofree char *own_path = safe_path_of(own);
	g_autofree char *other_path = safe_path_of(other);

	if (own >= 0 && other >= 0)
		binary_cache_share(own_path, other_path, build_id);
	if (own >= 0)
		close(own);
	if (other >= 0)
		close(other);
}

static void add_to_cache(ProcessMonitor *traced, const Credentials *user, const char *build_id,
			 int file)
{
	int cache = cache_folder_open(user->uid, true);
	g_autofree char *folder = safe_path_of(cache);

	if (cache < 0)
		return;
	binary_cache_add(folder, build_id, file);
	close(cache);
	if (user->uid != geteuid())
		return;
	g_ptr_array_add(traced->own_ids, g_strdup(build_id));
	for (unsigned i = 0; i < traced->others->len; i++)
		share(build_id, g_array_index(traced->others, Credentials, i).uid);
}

/* Closes @file, which may be -1. The build id that counts is the one that the file has. */
static void keep(ProcessMonitor *traced, const struct job *job, int file, const char *path,
		 struct budget *budget)
{
	struct stat status;

	if (file < 0)
		return;

	bool is_wanted = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
			 !(status.st_mode & (S_ISUID | S_ISGID)) && !is_systems(path, &status);
	g_autofree char *id = is_wanted ? binary_cache_read_build_id(file) : NULL;
	g_autofree char *key = id ? key_of(&job->user, id) : NULL;

	if (key && !g_hash_table_contains(traced->kept, key) && spend(budget, status.st_size)) {
		g_hash_table_add(traced->kept, g_steal_pointer(&key));
		add_to_cache(traced, &job->user, id, file);
	}
	close(file);
}

/* Opens nothing but a regular file: a device may act on being opened. */
static int open_regular(const Credentials *user, int folder, const char *path)
{
	int place = credentials_open(user, folder, path, O_PATH | O_CLOEXEC);
	g_autofree char *pinned = safe_path_of(place);
	struct stat status;
	int file = -1;

	if (place < 0)
		return -1;
	if (fstat(place, &status) == 0 && S_ISREG(status.st_mode))
		file = credentials_open(user, AT_FDCWD, pinned, OPEN_FLAGS);
	close(place);
	return file;
}

/* The process may have a root folder of its own. */
static int open_by_path(const struct job *job, const char *path)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/root", job->pid);
	int root = path[0] == '/' ? open(link, O_PATH | O_CLOEXEC) : -1;
	int file = root < 0 ? -1 : open_regular(&job->user, root, path + strspn(path, "/"));

	if (root >= 0)
		close(root);
	return file >= 0 ? file : open_regular(&job->user, AT_FDCWD, path);
}

static int open_as_ourselves(const char *link)
{
	return open_regular(&(Credentials){ .uid = geteuid() }, AT_FDCWD, link);
}

/* Since the job was made, the process may have given up root and run another user's program. */
static void keep_mapped(ProcessMonitor *traced, const struct job *job, int file, const char *path,
			struct budget *budget)
{
	Credentials now;

	if (file < 0)
		return;
	if (traced->is_root && job->user.uid == 0 &&
	    (!credentials_of_process(job->pid, &now) || now.uid != 0))
		close(file);
	else
		keep(traced, job, file, path, budget);
}

/* Only root may open a mapping. Others go by the path, unless that has another file by now. */
static void keep_mapping(ProcessMonitor *traced, const struct job *job, const char *line,
			 struct budget *budget)
{
	unsigned long start, end;
	char permissions[5];
	int identity = 0;
	const char *path = strchr(line, '/');

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%lx-%lx %4s %*x %n", &start, &end, permissions, &identity) != 3 ||
	    permissions[2] != 'x' || !path || is_wefts(path) ||
	    !g_hash_table_add(traced->mappings, key_of(&job->user, line + identity)))
		return;

	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%lx-%lx", job->pid, start, end);
	int file = open_as_ourselves(link);

	if (file < 0 && !g_str_has_suffix(path, DELETED))
		file = open_by_path(job, path);
	keep_mapped(traced, job, file, path, budget);
}

static void keep_mappings(ProcessMonitor *traced, const struct job *job)
{
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", job->pid);
	g_autofree char *program_path = g_file_read_link(program, NULL);
	g_autofree char *maps = g_strdup_printf("/proc/%d/maps", job->pid);
	g_autofree char *text = NULL;
	char *rest;

	if (program_path)
		keep_mapped(traced, job, open_as_ourselves(program), program_path, &traced->budget);
	if (!g_file_get_contents(maps, &text, NULL, NULL))
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		keep_mapping(traced, job, line, &traced->mapped_budget);
}

static void do_job(ProcessMonitor *traced, const struct job *job)
{
	if (traced->is_root && users_add(traced->others, &job->user)) {
		for (unsigned i = 0; i < traced->own_ids->len; i++)
			share(traced->own_ids->pdata[i], job->user.uid);
	}
	if (!job->path) {
		keep_mappings(traced, job);
		return;
	}

	g_autofree char *key = key_of(&job->user, job->build_id);

	if (g_hash_table_contains(traced->kept, key))
		return;

	int file = open_by_path(job, job->path);
	g_autofree char *id = file < 0 ? NULL : binary_cache_read_build_id(file);

	if (g_strcmp0(id, job->build_id) == 0) {
		keep(traced, job, file, job->path, &traced->budget);
		return;
	}
	if (file >= 0)
		close(file);
	keep_mappings(traced, job);
}

static void *work(void *pointer)
{
	ProcessMonitor *traced = pointer;

	for (bool goes_on = true; goes_on;) {
		struct job *job = g_async_queue_pop(traced->jobs);

		goes_on = job->pid != 0;
		if (goes_on)
			do_job(traced, job);
		g_free(job->path);
		g_free(job->build_id);
		g_free(job);
	}
	return NULL;
}

static GHashTable *new_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

ProcessMonitor *process_monitor_new(const char *folder)
{
	g_autofree char *cache = binary_cache_folder(geteuid());
	ProcessMonitor *traced = g_new(ProcessMonitor, 1);

	*traced = (ProcessMonitor){
		.folder = g_strdup(folder),
		.is_root = credentials_are_root(),
		.users = users_new(),
		.named = new_set(),
		.polled = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.jobs = g_async_queue_new(),
		.kept = new_set(),
		.mappings = new_set(),
		.own_ids = g_ptr_array_new_with_free_func(g_free),
		.others = users_new(),
		.budget = { BINARY_CACHE_FILES_MAX - MAPPED_MAX,
			    BINARY_CACHE_BYTES_MAX - MAPPED_BYTES_MAX },
		.mapped_budget = { MAPPED_MAX, MAPPED_BYTES_MAX },
	};
	if (cache)
		traced->thread = g_thread_try_new("weft-binaries", work, traced, NULL);
	return traced;
}

void process_monitor_free(ProcessMonitor *traced)
{
	if (traced->thread) {
		g_async_queue_push(traced->jobs, g_new0(struct job, 1));
		g_thread_join(traced->thread);
	}
	g_free(traced->folder);
	g_array_unref(traced->users);
	g_hash_table_unref(traced->named);
	g_hash_table_unref(traced->polled);
	g_async_queue_unref(traced->jobs);
	g_hash_table_unref(traced->kept);
	g_hash_table_unref(traced->mappings);
	g_ptr_array_unref(traced->own_ids);
	g_array_unref(traced->others);
	g_free(traced);
}

static void add_job(const MonitoredProcess *process, const char *path, const char *build_id)
{
	if (!process->traced->thread)
		return;

	struct job *job = g_new(struct job, 1);

	*job = (struct job){ process->pid, process->user, g_strdup(path), g_strdup(build_id) };
	g_async_queue_push(process->traced->jobs, job);
}

static void scan(MonitoredProcess *process)
{
	process->scan_interval_us =
		CLAMP(2 * process->scan_interval_us, FIRST_SCAN_INTERVAL_US, LAST_SCAN_INTERVAL_US);
	process->next_scan_us = g_get_monotonic_time() + process->scan_interval_us;
	add_job(process, NULL, NULL);
}

static void set_user(MonitoredProcess *process, const Credentials *user)
{
	ProcessMonitor *traced = process->traced;

	process->user = *user;
	if (traced->is_root && users_add(traced->users, user) && traced->folder)
		users_write(traced->folder, user);
	scan(process);
}

MonitoredProcess *process_monitor_add(ProcessMonitor *traced, const struct ucred *peer)
{
	MonitoredProcess *process = g_new(MonitoredProcess, 1);
	Credentials user = { .uid = geteuid() };

	*process = (MonitoredProcess){ .traced = traced, .pid = peer->pid };
	if (traced->is_root && peer->uid != 0 &&
	    (!credentials_of_process(peer->pid, &user) || user.uid != peer->uid))
		user = (Credentials){ .uid = peer->uid, .gid = peer->gid };
	set_user(process, &user);
	return process;
}

void process_monitor_remove(MonitoredProcess *process)
{
	g_free(process);
}

/* A process's folder in /proc belongs to its effective user. */
static void check_user(MonitoredProcess *process)
{
	char path[32];
	struct stat status;
	Credentials user;

	if (!process->traced->is_root || process->user.uid != 0)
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

void process_monitor_note_module(const struct arena_module *module, const char *path, void *pointer)
{
	MonitoredProcess *process = pointer;
	g_autoptr(GString) id = g_string_new(NULL);

	for (size_t i = 0; i < module->build_id_size; i++)
		g_string_append_printf(id, "%02x", module->build_id[i]);

	g_autofree char *key = key_of(&process->user, id->str);

	if (!id->len || !strchr(path, '/') || is_wefts(path) ||
	    g_hash_table_contains(process->traced->named, key))
		return;
	/* It may have named the path after giving up root, and since the last check. */
	check_user(process);
	g_hash_table_add(process->traced->named, key_of(&process->user, id->str));
	add_job(process, path, id->str);
}

void process_monitor_poll(ProcessMonitor *traced, const GArray *pids)
{
	GHashTable *running = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		void *key = GINT_TO_POINTER(pid);
		MonitoredProcess *process = g_hash_table_lookup(traced->polled, key);
		Credentials user;

		if (process) {
			g_hash_table_steal(traced->polled, key);
			process_monitor_check(process);
		} else if (credentials_of_process(pid, &user)) {
			process = process_monitor_add(traced,
						      &(struct ucred){ pid, user.uid, user.gid });
		} else {
			continue;
		}
		g_hash_table_insert(running, key, process);
	}
	g_hash_table_unref(traced->polled);
	traced->polled = running;
}
