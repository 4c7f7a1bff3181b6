#include "collector/patch-plans.h"

#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "os/descriptor.h"
#include "privileges/safe-path.h"
#include "session/binary-saver.h"

/* The program waits meanwhile. A planner takes about a second for 20 MB of code. */
#define PLANNER_LIMIT_S 120
#define RESULT_SIZE_MAX (1 << 30)

static struct {
	char *planner;
	char **options;
	GMutex lock;
	GCond has_changed;
	GHashTable *by_file; /* A plan is NULL here while it is being made. It has no path. */
	GHashTable *by_path; /* A copy for each path that leads to the file. */
} plans;

void patch_plans_init(char **options)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : "/");

	plans.planner = g_build_filename(folder, PLANNER_NAME, NULL);
	plans.options = options;
	plans.by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	plans.by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool start_planner(const PlanClient *client, const char *path, bool is_executable, int file,
			  GPid *pid, int *output)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new();

	g_ptr_array_add(argv, plans.planner);
	g_ptr_array_add(argv, (char *)path);
	for (char **option = plans.options; option && *option; option++)
		g_ptr_array_add(argv, *option);
	if (is_executable)
		g_ptr_array_add(argv, PLANNER_EXECUTABLE);
	if (credentials_are_root() && client->user.uid != 0)
		g_ptr_array_add(argv, PLANNER_UNPRIVILEGED);
	g_ptr_array_add(argv, NULL);
	/* Its environment is empty, so that the program never waits for a debuginfod server. */
	return g_spawn_async_with_pipes_and_fds("/", (const char *const *)argv->pdata,
						(const char *[]){ NULL }, G_SPAWN_DO_NOT_REAP_CHILD,
						NULL, NULL, file, -1, -1, NULL, NULL, 0, pid, NULL,
						output, NULL, NULL);
}

/* Returns false if the output has not ended in time. */
static bool read_output(const PlanClient *client, int output, GByteArray *bytes)
{
	uint8_t buffer[16384];

	for (unsigned waited_s = 0; waited_s < PLANNER_LIMIT_S && bytes->len < RESULT_SIZE_MAX;) {
		if (poll(&(struct pollfd){ output, POLLIN, 0 }, 1, 1000) <= 0) {
			client->on_delay(client->data);
			waited_s++;
			continue;
		}

		ssize_t size = read(output, buffer, sizeof buffer);

		if (size <= 0)
			return size == 0;
		g_byte_array_append(bytes, buffer, size);
	}
	return false;
}

/* Returns NULL if the planner has failed. */
static GVariant *run_planner(const PlanClient *client, const char *path, bool is_executable,
			     int file)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_auto(Descriptor) output = -1;
	int status = -1;
	GPid pid;

	if (!start_planner(client, path, is_executable, file, &pid, &output))
		return NULL;
	if (!read_output(client, output, bytes))
		kill(pid, SIGKILL);
	if (waitpid(pid, &status, 0) != pid || status != 0)
		return NULL;

	g_autoptr(GBytes) result = g_byte_array_free_to_bytes(g_steal_pointer(&bytes));

	/* The planner has read an untrusted file, so GLib is told not to trust the result. */
	return g_variant_ref_sink(
		g_variant_new_from_bytes(G_VARIANT_TYPE(PLANNER_RESULT_TYPE), result, false));
}

/* Every process gets the same file, so none may be able to change it. */
static int make_sealed_file(const void *bytes, size_t size)
{
	int file = memfd_create("weft-patches", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (file >= 0 &&
	    (write(file, bytes, size) != (ssize_t)size ||
	     fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0))
		descriptor_close(&file);
	return file;
}

static ModulePlan *make_plan(const PlanClient *client, bool is_executable, int file)
{
	g_autofree char *link = safe_path_of(file);
	g_autofree char *path = file < 0 ? NULL : g_file_read_link(link, NULL);
	g_autoptr(GVariant) result = path ? run_planner(client, path, is_executable, file) : NULL;
	g_autoptr(GVariant) bytes = result ? g_variant_get_child_value(result, 0) : NULL;
	size_t size = bytes ? g_variant_get_size(bytes) : 0;
	ModulePlan *plan = g_new0(ModulePlan, 1);

	plan->file = size ? make_sealed_file(g_variant_get_data(bytes), size) : -1;
	if (result && (!size || plan->file >= 0))
		g_variant_get(result, "(*@*@au@as)", NULL, &plan->notes, &plan->matched,
			      &plan->near_names);
	return plan;
}

/* Returns NULL if the caller is to make the plan. */
static ModulePlan *await_or_claim(const PlanClient *client, const char *key)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&plans.lock);
	gint64 next_call = g_get_monotonic_time() + G_USEC_PER_SEC;
	ModulePlan *plan = NULL;

	while (g_hash_table_lookup_extended(plans.by_file, key, NULL, (void **)&plan) && !plan) {
		if (g_cond_wait_until(&plans.has_changed, &plans.lock, next_call))
			continue;
		client->on_delay(client->data);
		next_call += G_USEC_PER_SEC;
	}
	if (!plan)
		g_hash_table_insert(plans.by_file, g_strdup(key), NULL);
	return plan;
}

static const ModulePlan *copy_for_path(const ModulePlan *plan, const char *path)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&plans.lock);
	g_autofree char *key = g_strdup_printf("%p %s", (const void *)plan, path);
	ModulePlan *copy = g_hash_table_lookup(plans.by_path, key);

	if (!copy) {
		copy = g_memdup2(plan, sizeof *plan);
		copy->path = g_strdup(path);
		g_hash_table_insert(plans.by_path, g_steal_pointer(&key), copy);
	}
	return copy;
}

const ModulePlan *patch_plans_get(const PlanClient *client, const char *path, bool is_executable)
{
	g_auto(Descriptor) file = binary_saver_open(client->pid, &client->user, path);
	struct stat status = { 0 };

	if (file >= 0)
		fstat(file, &status);

	/* A plan is code, so one that came from one user's file never goes to another's process. */
	g_autofree char *key = g_strdup_printf(
		"%u %d %ju %ju %jd.%ld", client->user.uid, is_executable, (uintmax_t)status.st_dev,
		(uintmax_t)status.st_ino, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	ModulePlan *plan = await_or_claim(client, key);

	if (plan)
		return copy_for_path(plan, path);
	plan = make_plan(client, is_executable, file);
	g_mutex_lock(&plans.lock);
	g_hash_table_insert(plans.by_file, g_steal_pointer(&key), plan);
	g_cond_broadcast(&plans.has_changed);
	g_mutex_unlock(&plans.lock);
	return copy_for_path(plan, path);
}
