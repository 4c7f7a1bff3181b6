/*
 * Turns each thread's queue of CPU samples into events. It also reads the process's CPU clock from
 * outside, so that a report can tell how much time the samples have missed, whatever the reason.
 */
#include <sys/param.h>
#include <sys/stat.h>

#include "probes/drain/drain-state.h"

#define CLOCK_INTERVAL_NS (250 * NS_PER_MS)

static void emit_sample(struct drain *drain, int index, const struct cpu_sample *sample)
{
	definitions_ensure_thread(drain, index);
	definitions_ensure_code(drain, sample->address, sample->module);
	definitions_ensure_stack(drain, sample->callers);
	drain_emit(drain, cpu_sample, tick_converter_ns(drain->tick_converter, sample->time),
		   drain->threads[index].tid, sample, sample->periods * drain->cpu.period_ns);
}

static void read_samples(struct drain *drain, int index)
{
	struct arena_thread_cpu *shared = &drain_slot_at(drain, index)->cpu;
	uint32_t *tail = &drain->threads[index].cpu.tail;
	uint32_t head = CMM_LOAD_SHARED(shared->head);

	if (head == *tail)
		return;
	if (head - *tail > CPU_QUEUE_SIZE) {
		drain_emit(drain, loss, drain->now, 0, LOSS_CPU_SAMPLE, 1);
		*tail = head;
	}
	/* This and the next pair with the barriers in cpu_sample_take(). */
	cmm_smp_rmb();
	for (; *tail != head; ++*tail) {
		struct cpu_sample sample = shared->queue[*tail % CPU_QUEUE_SIZE];

		/* Otherwise the compiler might read the queue again, not the copy. */
		cmm_barrier();
		emit_sample(drain, index, &sample);
	}
	cmm_smp_mb();
	CMM_STORE_SHARED(shared->tail, head);
}

static void end_thread(struct drain *drain, int index, bool exited)
{
	struct drained_thread *thread = &drain->threads[index];
	uint32_t obstacle = CMM_LOAD_SHARED(drain_slot_at(drain, index)->cpu.obstacle);

	(void)exited;
	if (drain->cpu.period_ns)
		read_samples(drain, index);
	if (obstacle && obstacle < CPU_OBSTACLES && thread->cpu.obstacle_epoch != drain->epoch) {
		thread->cpu.obstacle_epoch = drain->epoch;
		definitions_ensure_thread(drain, index);
		drain_emit(drain, cpu_unsampled, drain->now, thread->tid, obstacle);
	}
}

static void emit_clock(struct drain *drain)
{
	struct drain_cpu *cpu = &drain->cpu;

	drain_emit(drain, cpu_clock, drain->now, 0, cpu->period_ns, cpu->clock_ns - cpu->emitted_ns,
		   cpu->is_optional);
	cpu->emitted_ns = cpu->clock_ns;
	cpu->emitted_at = drain->now;
}

static uint64_t count_threads(const struct arena *arena)
{
	uint64_t count = 0;

	for (size_t i = 0; i < BITMAP_WORDS(ARENA_THREADS); i++)
		count += __builtin_popcountll(CMM_LOAD_SHARED(arena->threads_used[i]));
	return count;
}

/* The clock disappears with the process. Any pass may be the last chance, so most of them read it.
 */
static void end_pass(struct drain *drain, bool last)
{
	struct drain_cpu *cpu = &drain->cpu;
	struct timespec used;

	if (cpu->has_clock && (last || drain->now >= drain->lives.next_clock_reading) &&
	    clock_gettime(cpu->clock, &used) == 0) {
		cpu->clock_ns = MAX(cpu->clock_ns, timespec_to_ns(used));
		drain->lives.next_clock_reading =
			drain->now +
			2 * count_threads(drain->arena) * CPU_CLOCK_INTERVAL_PER_THREAD_NS;
	}
	if (cpu->clock_ns != cpu->emitted_ns &&
	    (last || drain->now >= cpu->emitted_at + CLOCK_INTERVAL_NS))
		emit_clock(drain);
}

static void find_clock(struct drain *drain)
{
	const struct arena_cpu *shared = &drain->arena->cpu;
	struct drain_cpu *cpu = &drain->cpu;
	struct stat namespace;

	cpu->clock_ns = cpu->emitted_ns = CMM_LOAD_SHARED(shared->used_before_ns);
	cpu->has_clock = stat(CPU_PID_NAMESPACE, &namespace) == 0 &&
			 namespace.st_ino == CMM_LOAD_SHARED(shared->pid_namespace) &&
			 clock_getcpuclockid(drain->identity.pid, &cpu->clock) == 0;
}

static void begin_epoch(struct drain *drain)
{
	uint64_t period_ns = CMM_LOAD_SHARED(drain->arena->cpu.period_ns);

	if (!drain->cpu.period_ns && period_ns) {
		drain->cpu.period_ns = MIN(period_ns, NS_PER_S);
		drain->cpu.is_optional = CMM_LOAD_SHARED(drain->arena->cpu.is_optional);
		find_clock(drain);
	}
	if (drain->cpu.period_ns)
		emit_clock(drain);
}

const struct drain_subject cpu_drain = { NULL, end_thread, end_pass, begin_epoch };
