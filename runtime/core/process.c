#include "runtime/core/process.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/module-table.h"
#include "runtime/core/stack-table.h"
#include "runtime/core/thread.h"

struct process weft_process;
struct runtime weft_runtime;

void process_set_command(int argc, char **argv)
{
	char *command = weft_runtime.identity.command;
	size_t used = 0;

	for (int i = 0; i < argc && used < COMMAND_SIZE - 1; i++) {
		if (i > 0)
			command[used++] = ' ';
		size_t length = strnlen(argv[i], COMMAND_SIZE - 1 - used);

		memcpy(command + used, argv[i], length);
		used += length;
	}
	command[used] = '\0';
}

bool process_init(int argc, char **argv, enum clock_source clock, const struct process_hooks *hooks)
{
	weft_runtime.hooks = hooks;
	weft_runtime.clock = clock;
	process_set_command(argc, argv);
	module_table_init();
	/* MADV_WIPEONFORK needs anonymous memory, and whole pages of .bss are that. */
	return madvise(&weft_process, sizeof weft_process, MADV_WIPEONFORK) == 0 && thread_init();
}

void process_identify(void)
{
	struct image_identity *identity = &weft_runtime.identity;

	/* A daemon's parent may be gone already, and getppid() would not name it. */
	identity->parent = identity->pid ? identity->pid : getppid();
	identity->pid = getpid();
	identity->started = process_now();
}

void process_begin_image(void)
{
	struct arena *arena = weft_runtime.arena;

	weft_runtime.image_began = process_now();
	stack_table_begin_image();
	arena->executable = module_table_find((uintptr_t)_r_debug.r_map->l_ld);
	weft_runtime.hooks->begin_image();
	/* Pairs with the barrier in the drain's run_pass(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(arena->magic, ARENA_MAGIC);
	CMM_STORE_SHARED(weft_process.image, ++weft_runtime.images);
	CMM_STORE_SHARED(weft_process.state, PROCESS_TRACED);
}

void process_clear(void *table, size_t size)
{
	size_t head = -(uintptr_t)table % PAGE_SIZE_MAX;
	size_t pages = size > head ? (size - head) / PAGE_SIZE_MAX * PAGE_SIZE_MAX : 0;

	/* The kernel refuses this for locked memory. */
	if (!pages || madvise((char *)table + head, pages, MADV_DONTNEED) != 0) {
		memset(table, 0, size);
		return;
	}
	memset(table, 0, head);
	memset((char *)table + head + pages, 0, size - head - pages);
}

/* A failing MAP_FIXED could leave a hole, so the mapping is made first and then moved. */
bool process_unshare(void *memory, size_t size)
{
	void *zeroes =
		mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (zeroes == MAP_FAILED)
		return false;
	/* After mlockall(MCL_FUTURE), every page would be brought in as soon as it is writable. */
	munlock(zeroes, size);
	madvise(zeroes, size, MADV_DONTDUMP);
	if (mprotect(zeroes, size, PROT_READ | PROT_WRITE) == 0 &&
	    mremap(zeroes, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, memory) != MAP_FAILED)
		return true;
	munmap(zeroes, size);
	return false;
}

void process_forget_arena(void)
{
	size_t offset = offsetof(struct process, exiting_threads);

	process_clear((char *)&weft_process + offset, sizeof weft_process - offset);
}

/* This uses a futex, because any sandbox that lets a thread wait for a mutex allows that call. */
void process_sleep(uint32_t *word, uint32_t value, uint64_t ns)
{
	struct timespec limit = timespec_from_ns(ns);

	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit, NULL, 0);
}

void weft_launch_note(enum launch_kind kind, uint64_t time, int32_t pid, int32_t parent,
		      const char *path, int error)
{
	/* In an untraced child, this is still the arena of the nearest traced ancestor. */
	struct arena *arena = weft_runtime.arena;

	if (!arena)
		return;

	int index = bitmap_claim(arena->launches_used, ARENA_LAUNCHES);

	if (index < 0) {
		uatomic_inc(&arena->lost[LOSS_LAUNCH_TABLE]);
		return;
	}

	struct arena_launch *launch = &arena->launches[index];

	*launch = (struct arena_launch){
		.kind = kind, .time = time, .pid = pid, .parent = parent, .error = error
	};
	if (path)
		memcpy(launch->path, path, strnlen(path, sizeof launch->path - 1));
	/* Pairs with the barrier in drain_launches(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(launch->ready, 1);
}
