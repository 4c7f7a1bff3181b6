#include "session/binary-saver.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/symbols/files/binary-cache.h"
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

struct BinarySaver {
	bool is_root;
	GHashTable *queued; /* The modules that have had a job, by user and build id. */
	GAsyncQueue *jobs;
	GThread *thread; /* NULL if there is no cache, or if the thread could not start. */

	/* Only the thread uses the members below. */
	GHashTable *saved;    /* The binaries that are saved, by user and build id. */
	GHashTable *mappings; /* The mappings already examined, by user, device, inode and path. */
	GPtrArray *own_build_ids; /* Those of the binaries that were saved for our own user. */
	Users *other_users;       /* The users that those binaries have been shared with. */
	struct budget budget;
	struct budget mapped_budget;
};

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

static void add_to_cache(BinarySaver *saver, const Credentials *user, const char *build_id,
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
	g_ptr_array_add(saver->own_build_ids, g_strdup(build_id));
	for (unsigned i = 0; i < saver->other_users->len; i++)
		share(build_id, g_array_index(saver->other_users, Credentials, i).uid);
}

/* Closes @file, which may be -1. It is saved under its own build id, whatever the job says. */
static void save(BinarySaver *saver, const struct job *job, int file, const char *path,
		 struct budget *budget)
{
	struct stat status;

	if (file < 0)
		return;

	bool is_wanted = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
			 !(status.st_mode & (S_ISUID | S_ISGID)) && !is_system_file(path, &status);
	g_autofree char *id = is_wanted ? binary_cache_read_build_id(file) : NULL;
	g_autofree char *key = id ? key_of(&job->user, id) : NULL;

	if (key && !g_hash_table_contains(saver->saved, key) && spend(budget, status.st_size)) {
		g_hash_table_add(saver->saved, g_steal_pointer(&key));
		add_to_cache(saver, &job->user, id, file);
	}
	close(file);
}

/* Opens only a regular file, because merely opening a device can have effects. */
static int open_regular(const Credentials *user, int folder, const char *path)
{
	int handle = credentials_open(user, folder, path, O_PATH | O_CLOEXEC);
	g_autofree char *pinned = safe_path_of(handle);
	struct stat status;
	int file = -1;

	if (handle < 0)
		return -1;
	if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode))
		file = credentials_open(user, AT_FDCWD, pinned, OPEN_FLAGS);
	close(handle);
	return file;
}

/* Tries the process's own root folder first, because it may differ from ours. */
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

/*
 * Since the job was queued, the process may have given up root and run another user's program. That
 * program must not go into root's cache.
 */
static void save_mapped(BinarySaver *saver, const struct job *job, int file, const char *path,
			struct budget *budget)
{
	Credentials current;

	if (file < 0)
		return;
	if (saver->is_root && job->user.uid == 0 &&
	    (!credentials_of_process(job->pid, &current) || current.uid != 0))
		close(file);
	else
		save(saver, job, file, path, budget);
}

/* Only root may open a mapping. Other users open its path, unless the file has been deleted. */
static void save_mapping(BinarySaver *saver, const struct job *job, const char *line,
			 struct budget *budget)
{
	unsigned long start, end;
	char permissions[5];
	int identity = 0;
	const char *path = strchr(line, '/');

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%lx-%lx %4s %*x %n", &start, &end, permissions, &identity) != 3 ||
	    permissions[2] != 'x' || !path || is_tracer_library(path) ||
	    !g_hash_table_add(saver->mappings, key_of(&job->user, line + identity)))
		return;

	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%lx-%lx", job->pid, start, end);
	int file = open_as_ourselves(link);

	if (file < 0 && !g_str_has_suffix(path, DELETED))
		file = open_by_path(job, path);
	save_mapped(saver, job, file, path, budget);
}

static void save_mappings(BinarySaver *saver, const struct job *job)
{
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", job->pid);
	g_autofree char *program_path = g_file_read_link(program, NULL);

	if (program_path)
		save_mapped(saver, job, open_as_ourselves(program), program_path, &saver->budget);

	g_autofree char *text = proc_read(job->pid, "maps");
	char *rest;

	if (!text)
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		save_mapping(saver, job, line, &saver->mapped_budget);
}

static void do_job(BinarySaver *saver, const struct job *job)
{
	if (saver->is_root && users_add(saver->other_users, &job->user)) {
		for (unsigned i = 0; i < saver->own_build_ids->len; i++)
			share(saver->own_build_ids->pdata[i], job->user.uid);
	}
	if (!job->path) {
		save_mappings(saver, job);
		return;
	}

	g_autofree char *key = key_of(&job->user, job->build_id);

	if (g_hash_table_contains(saver->saved, key))
		return;

	int file = open_by_path(job, job->path);
	g_autofree char *id = file < 0 ? NULL : binary_cache_read_build_id(file);

	if (g_strcmp0(id, job->build_id) == 0) {
		save(saver, job, file, job->path, &saver->budget);
		return;
	}
	if (file >= 0)
		close(file);
	save_mappings(saver, job);
}

static void *run_jobs(void *pointer)
{
	BinarySaver *saver = pointer;
	struct job *job;

	while ((job = g_async_queue_pop(saver->jobs))->pid) {
		do_job(saver, job);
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

BinarySaver *binary_saver_new(void)
{
	g_autofree char *cache = binary_cache_folder(geteuid());
	BinarySaver *saver = g_new(BinarySaver, 1);

	*saver = (BinarySaver){
		.is_root = credentials_are_root(),
		.queued = new_set(),
		.jobs = g_async_queue_new(),
		.saved = new_set(),
		.mappings = new_set(),
		.own_build_ids = g_ptr_array_new_with_free_func(g_free),
		.other_users = users_new(),
		.budget = { BINARY_CACHE_FILES_MAX - MAPPED_MAX,
			    BINARY_CACHE_BYTES_MAX - MAPPED_BYTES_MAX },
		.mapped_budget = { MAPPED_MAX, MAPPED_BYTES_MAX },
	};
	if (cache)
		saver->thread = g_thread_try_new("weft-binaries", run_jobs, saver, NULL);
	return saver;
}

void binary_saver_free(BinarySaver *saver)
{
	if (saver->thread) {
		g_async_queue_push(saver->jobs, g_new0(struct job, 1));
		g_thread_join(saver->thread);
	}
	g_hash_table_unref(saver->queued);
	g_async_queue_unref(saver->jobs);
	g_hash_table_unref(saver->saved);
	g_hash_table_unref(saver->mappings);
	g_ptr_array_unref(saver->own_build_ids);
	g_array_unref(saver->other_users);
	g_free(saver);
}

bool binary_saver_wants(const BinarySaver *saver, const Credentials *user, const char *path,
			const char *build_id)
{
	g_autofree char *key = key_of(user, build_id);

	return *build_id && strchr(path, '/') && !is_tracer_library(path) &&
	       !g_hash_table_contains(saver->queued, key);
}

void binary_saver_queue(BinarySaver *saver, pid_t pid, const Credentials *user, const char *path,
			const char *build_id)
{
	if (build_id)
		g_hash_table_add(saver->queued, key_of(user, build_id));
	if (!saver->thread)
		return;

	struct job *job = g_new(struct job, 1);

	*job = (struct job){ pid, *user, g_strdup(path), g_strdup(build_id) };
	g_async_queue_push(saver->jobs, job);
}
