#include "session/binary-saver.h"

#include <stdio.h>

#include "analysis/for-each.h"
#include "analysis/symbols/files/binary-cache.h"
#include "os/descriptor.h"
#include "os/proc.h"
#include "privileges/cache-folder.h"
#include "privileges/safe-path.h"
#include "privileges/users.h"

/* A library that is merely mapped may never be in a stack, so those get only part of the cache. */
#define MAPPED_MAX (BINARY_CACHE_FILES_MAX / 2)
#define MAPPED_BYTES_MAX (BINARY_CACHE_BYTES_MAX / 4)

#define DELETED " (deleted)"
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

struct job {
	pid_t pid; /* 0 tells the thread to end. */
	Credentials user;
	char *path; /* A module that the process has named, or NULL for all that it has mapped. */
	char *build_id;
};

struct budget {
	int files;
	int64_t bytes;
};

static struct {
	bool is_root;
	GHashTable *queued; /* The modules that have had a job, by user and build id. */
	GAsyncQueue *jobs;
	GThread *thread; /* NULL if there is no cache, or if the thread could not start. */

	/* Only the thread uses the members below. */
	GHashTable *saved;    /* The binaries that are saved, by user and build id. */
	GHashTable *mappings; /* The mappings already examined, by user, device, inode and path. */
	GPtrArray *own_build_ids; /* Those of the binaries that were saved for our own user. */
	Users *other_users;       /* The users that those binaries have been shared with. */
} saver;

static struct budget mapped_budget = { MAPPED_MAX, MAPPED_BYTES_MAX };
static struct budget main_budget = { BINARY_CACHE_FILES_MAX - MAPPED_MAX,
				     BINARY_CACHE_BYTES_MAX - MAPPED_BYTES_MAX };

static char *key_of(const Credentials *user, const char *text)
{
	return g_strdup_printf("%u %s", user->uid, text);
}

/*
 * The system's files are not rebuilt, so they need no copy. But if the path leads us to another
 * file, as after an upgrade or in a container, the process's file is saved after all.
 */
static bool is_system_file(const char *path, const struct stat *status)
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

static bool is_tracer_library(const char *path)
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

/*
 * Gives @user a copy of one of root's binaries. A trace that has another user in it is read without
 * root's rights, and still needs root's programs.
 */
static void share(const char *build_id, uid_t user)
{
	g_auto(Descriptor) own = cache_folder_open(geteuid(), false);
	g_auto(Descriptor) other = cache_folder_open(user, true);
	g_autofree char *own_path = safe_path_of(own);
	g_autofree char *other_path = safe_path_of(other);

	if (own >= 0 && other >= 0)
		binary_cache_share(own_path, other_path, build_id);
}

static void add_to_cache(const Credentials *user, const char *build_id, int file)
{
	int cache = cache_folder_open(user->uid, true);
	g_autofree char *folder = safe_path_of(cache);

	if (cache < 0)
		return;
	binary_cache_add(folder, build_id, file);
	close(cache);
	if (user->uid != geteuid())
		return;
	g_ptr_array_add(saver.own_build_ids, g_strdup(build_id));
	for_each_element(const Credentials *, other, saver.other_users)
		share(build_id, other->uid);
}

/* @file is saved under its own build id, whatever the job says. */
static void save(const struct job *job, int file, const char *path, struct budget *budget)
{
	struct stat status;
	bool is_wanted = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
			 !(status.st_mode & (S_ISUID | S_ISGID)) && !is_system_file(path, &status);
	g_autofree char *id = is_wanted ? binary_cache_read_build_id(file) : NULL;
	g_autofree char *key = id ? key_of(&job->user, id) : NULL;

	if (key && !g_hash_table_contains(saver.saved, key) && spend(budget, status.st_size)) {
		g_hash_table_add(saver.saved, g_steal_pointer(&key));
		add_to_cache(&job->user, id, file);
	}
}

/* Opens only a regular file, because merely opening a device can have effects. */
static int open_regular(const Credentials *user, int folder, const char *path)
{
	g_auto(Descriptor) handle = credentials_open(user, folder, path, O_PATH | O_CLOEXEC);
	g_autofree char *pinned = safe_path_of(handle);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	return credentials_open(user, AT_FDCWD, pinned, OPEN_FLAGS);
}

/* Tries the process's own root folder first, because it may differ from ours. */
int binary_saver_open(pid_t pid, const Credentials *user, const char *path)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/root", pid);
	int root = path[0] == '/' ? open(link, O_PATH | O_CLOEXEC) : -1;
	int file = root < 0 ? -1 : open_regular(user, root, path + strspn(path, "/"));

	descriptor_close(&root);
	return file >= 0 ? file : open_regular(user, AT_FDCWD, path);
}

static int open_as_ourselves(const char *link)
{
	return open_regular(&(Credentials){ .uid = geteuid() }, AT_FDCWD, link);
}

/*
 * Since the job was queued, the process may have given up root and run another user's program. That
 * program must not go into root's cache.
 */
static void save_mapped(const struct job *job, int file, const char *path, struct budget *budget)
{
	Credentials current;

	if (file < 0)
		return;
	if (saver.is_root && job->user.uid == 0 &&
	    (!credentials_of_process(job->pid, &current) || current.uid != 0))
		return;
	save(job, file, path, budget);
}

/* Only root may open a mapping. Other users open its path, unless the file has been deleted. */
static void save_mapping(const struct job *job, const char *line)
{
	unsigned long start, end;
	char permissions[5];
	int identity = 0;
	const char *path = strchr(line, '/');

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (!path ||
	    sscanf(line, "%lx-%lx %4s %*x %n", &start, &end, permissions, &identity) != 3 ||
	    permissions[2] != 'x' || is_tracer_library(path) ||
	    !g_hash_table_add(saver.mappings, key_of(&job->user, line + identity)))
		return;

	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%lx-%lx", job->pid, start, end);
	g_auto(Descriptor) file = open_as_ourselves(link);

	if (file < 0 && !g_str_has_suffix(path, DELETED))
		file = binary_saver_open(job->pid, &job->user, path);
	save_mapped(job, file, path, &mapped_budget);
}

static void save_mappings(const struct job *job)
{
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", job->pid);
	g_autofree char *program_path = g_file_read_link(program, NULL);
	int file = program_path ? open_as_ourselves(program) : -1;

	save_mapped(job, file, program_path, &main_budget);
	descriptor_close(&file);

	g_autofree char *text = proc_read(job->pid, "maps");
	char *rest;

	if (!text)
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		save_mapping(job, line);
}

static void do_job(const struct job *job)
{
	if (saver.is_root && users_add(saver.other_users, &job->user)) {
		for_each_item(const char *, build_id, saver.own_build_ids)
			share(build_id, job->user.uid);
	}
	if (!job->path) {
		save_mappings(job);
		return;
	}

	g_autofree char *key = key_of(&job->user, job->build_id);

	if (g_hash_table_contains(saver.saved, key))
		return;

	g_auto(Descriptor) file = binary_saver_open(job->pid, &job->user, job->path);
	g_autofree char *id = file < 0 ? NULL : binary_cache_read_build_id(file);

	if (g_strcmp0(id, job->build_id) == 0) {
		save(job, file, job->path, &main_budget);
		return;
	}
	descriptor_close(&file);
	save_mappings(job);
}

static void *run_jobs(void *unused G_GNUC_UNUSED)
{
	struct job *job;

	while ((job = g_async_queue_pop(saver.jobs))->pid) {
		do_job(job);
		g_free(job->path);
		g_free(job->build_id);
		g_free(job);
	}
	g_free(job);
	return NULL;
}

static GHashTable *new_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void binary_saver_start(void)
{
	g_autofree char *cache = binary_cache_folder(geteuid());

	saver.is_root = credentials_are_root();
	saver.queued = new_set();
	saver.jobs = g_async_queue_new();
	saver.saved = new_set();
	saver.mappings = new_set();
	saver.own_build_ids = g_ptr_array_new();
	saver.other_users = users_new();
	if (cache)
		saver.thread = g_thread_try_new("weft-binaries", run_jobs, NULL, NULL);
}

void binary_saver_stop(void)
{
	if (saver.thread) {
		g_async_queue_push(saver.jobs, g_new0(struct job, 1));
		g_thread_join(saver.thread);
	}
}

bool binary_saver_wants(const Credentials *user, const char *path, const char *build_id)
{
	g_autofree char *key = key_of(user, build_id);

	return *build_id && strchr(path, '/') && !is_tracer_library(path) &&
	       !g_hash_table_contains(saver.queued, key);
}

void binary_saver_queue(pid_t pid, const Credentials *user, const char *path, const char *build_id)
{
	if (build_id)
		g_hash_table_add(saver.queued, key_of(user, build_id));
	if (!saver.thread)
		return;

	struct job *job = g_new(struct job, 1);

	*job = (struct job){ pid, *user, g_strdup(path), g_strdup(build_id) };
	g_async_queue_push(saver.jobs, job);
}
