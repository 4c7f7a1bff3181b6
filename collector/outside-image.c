#include "collector/outside-image.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "os/descriptor.h"
#include "os/proc.h"
#include "privileges/credentials.h"
#include "sampler/module-list.h"

static GBytes *read_file(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	char *bytes = NULL;
	size_t size = 0;

	g_file_get_contents(path, &bytes, &size, NULL);
	return g_bytes_new_take(bytes, size);
}

static void read_command(pid_t pid, char *command)
{
	g_autoptr(GBytes) file = read_file(pid, "cmdline");
	size_t size;
	const char *arguments = g_bytes_get_data(file, &size);

	for (size_t i = 0; i < MIN(size, COMMAND_SIZE - 1); i++)
		command[i] = arguments[i] ?: ' ';
	g_strchomp(command);
}

static uint64_t find_entry_point(pid_t pid)
{
	g_autoptr(GBytes) file = read_file(pid, "auxv");
	size_t size;
	const Elf64_auxv_t *entries = g_bytes_get_data(file, &size);

	for (size_t i = 0; i < size / sizeof *entries; i++) {
		if (entries[i].a_type == AT_ENTRY)
			return entries[i].a_un.a_val;
	}
	return 0;
}

/* The sampler adds the other modules, when it finds them in a stack. */
static void add_executable(struct arena *arena, pid_t pid)
{
	g_autofree char *tasks_path = g_strdup_printf("/proc/%d/task", pid);
	g_auto(Descriptor) tasks = open(tasks_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_auto(Descriptor) memory = openat(tasks, "../mem", O_RDONLY | O_CLOEXEC);
	g_autoptr(GArray) mappings = mappings_read(tasks, pid);
	struct module_list modules;

	module_list_init(&modules, memory, mappings);

	int index = module_list_find(&modules, find_entry_point(pid));

	if (index >= 0) {
		const struct code_module *code =
			&g_array_index(modules.code, struct code_module, index);
		const struct listed_module *listed =
			&g_array_index(modules.details, struct listed_module, index);
		struct arena_module *module = &arena->modules[0];

		*module =
			(struct arena_module){ code->end,
					       code->start,
					       listed->bias,
					       .path = 1,
					       .path_size = MIN(strlen(listed->path), PATH_MAX - 1),
					       .build_id_size = listed->build_id_size };
		memcpy(module->build_id, listed->build_id, sizeof module->build_id);
		memcpy(&arena->words[module->path], listed->path, module->path_size);
		arena->words_used = module->path + PATH_MAX / sizeof *arena->words;
		arena->executable = arena->modules_used = 1;
	}
	module_list_deinit(&modules);
}

bool outside_image_make(pid_t pid, enum clock_source clock, struct new_image *new_image)
{
	Credentials user;

	if (!credentials_of_process(pid, &user))
		return false;

	struct arena *arena = mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (arena == MAP_FAILED)
		return false;
	arena->magic = ARENA_MAGIC;
	arena->is_attached = arena->is_outside = arena->lives.are_followed = true;
	add_executable(arena, pid);
	*new_image = (struct new_image){
		.pid = pid,
		.arena = arena,
		.identity = { proc_namespace_pid(pid), proc_parent(pid),
			      .started = clock_ticks(clock) },
		.peer = { pid, user.uid, user.gid },
	};
	read_command(pid, new_image->identity.command);
	return true;
}
