#include "runtime/cpu/cpu-sample.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "runtime/core/module-table.h"
#include "runtime/core/stack-table.h"
#include "runtime/core/thread.h"
#include "unwind/patched.h"
#include "unwind/unwind.h"

static uintptr_t own_code;
static uintptr_t own_code_size;

void cpu_sample_begin_image(uint64_t period_ns)
{
	struct arena_cpu *cpu = &weft_runtime.arena->cpu;
	struct dl_find_object object;
	struct timespec used;
	struct stat namespace;

	if (find_object((void *)cpu_sample_begin_image, &object) == 0) {
		own_code = (uintptr_t)object.dlfo_map_start;
		own_code_size = (uintptr_t)object.dlfo_map_end - own_code;
	}
	if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0 &&
	    stat(CPU_PID_NAMESPACE, &namespace) == 0) {
		cpu->used_before_ns = timespec_to_ns(used);
		cpu->pid_namespace = namespace.st_ino;
	}
	cpu->is_optional =
		weft_runtime.settings.cpu_by_default && weft_runtime.settings.calls != CALLS_TICK;
	cpu->period_ns = period_ns;
}

static bool is_own(uintptr_t address)
{
	return address - own_code < own_code_size;
}

/*
 * Returns the index of weft's innermost frame if the thread was working for weft, or else @depth.
 * While the guard is held, the functions that weft has called count as its work too.
 */
static size_t find_own_work(const uintptr_t *frames, size_t depth)
{
	for (size_t i = 0; i < depth && (i == 0 || weft_thread.guard_cfa); i++) {
		if (is_own(frames[i]))
			return i;
	}
	return depth;
}

/* Leaves out weft's frames, so that the stack looks as it would in an untraced program. */
static uint32_t intern_callers(uintptr_t *frames, size_t first, size_t depth, bool is_truncated)
{
	size_t kept = 0;

	for (size_t i = first; i < depth; i++) {
		if (!is_own(frames[i]))
			frames[kept++] = frames[i];
	}
	return kept ? stack_table_intern_truncated(frames, kept, is_truncated) : STACK_ID_NONE;
}

void cpu_sample_take(uintptr_t pc, uint64_t periods, uintptr_t *frames)
{
	struct arena_thread_cpu *cpu = &weft_thread.slot->cpu;
	uint32_t head = cpu->head;

	if (head - CMM_LOAD_SHARED(cpu->tail) >= CPU_QUEUE_SIZE) {
		process_count_loss(LOSS_CPU_SAMPLE);
		return;
	}

	pc = patched_origin(pc);

	bool is_truncated;
	size_t depth = unwind_stack_checked(pc + 1, frames, CPU_SAMPLE_FRAMES, &is_truncated);
	size_t own = find_own_work(frames, depth);
	bool is_program_code = own == depth;

	thread_read_name(weft_thread.slot);
	/* Pairs with the full barrier in the drain's read_samples(). */
	cmm_smp_mb();
	cpu->queue[head % CPU_QUEUE_SIZE] = (struct cpu_sample){
		.time = process_now(),
		.address = is_program_code ? pc : 0,
		.callers = intern_callers(frames, is_program_code ? 1 : own, depth, is_truncated),
		.module = is_program_code ? module_table_find(pc) : MODULE_ID_NONE,
		.periods = MIN(periods, UINT16_MAX),
	};
	/* Pairs with the read barrier in the drain's read_samples(). */
	cmm_smp_wmb();
	CMM_STORE_SHARED(cpu->head, head + 1);
}
