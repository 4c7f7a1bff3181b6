/* What the files of this folder share while they look for findings. See findings.h. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/subjects/path/path-profile.h"
#include "analysis/writer/format.h"
#include "weft/clock.h"

/* What takes less of the time than either of these is not worth a line. */
#define MATERIAL_PERCENT 5
#define MATERIAL_NS (10 * NS_PER_MS)

typedef struct {
	const Profile *profile;
	Findings *findings;
	const Path *path;  /* It is NULL if the trace does not have the threads' times. */
	uint64_t least_ns; /* A finding with the main effect takes at least this long. */
	uint64_t busy_ns;  /* What all threads spent running, or blocked on anything but each other.
			    */
	uint64_t running_ns; /* Their time on the CPU, or 0 if that is unknown. */
	/* Leads from each line that a thread spins on to its Finding, so that it is shown once. */
	GHashTable *explained;
} Finder;

/* finder.c */

/* Returns text that lasts as long as the findings. */
const char *finder_text(const Finder *finder, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These return text like "1.20 ms", "120,315" and "97%" that lasts as long. */
const char *finder_amount(const Finder *finder, uint64_t amount, Unit unit);
const char *finder_percent(const Finder *finder, uint64_t part, uint64_t whole);

#define finder_duration(finder, ns) finder_amount(finder, ns, UNIT_NS)

/* Returns the short name of the function that a stack's time is billed to. */
const char *finder_function(const Finder *finder, const Stack *stack);

/* Returns text like "cc1 (pid 12)", or NULL if the trace has only one process. */
const char *finder_process(const Finder *finder, const Process *process);

/* Returns text like "fsync of /var/db/log". @object may be NULL. */
const char *finder_call(const Finder *finder, enum lock_kind kind, const char *object);

static inline const char *object_name(const WaitObject *object)
{
	return object ? object->name : NULL;
}

/* Returns the stack of a sample inside [weft] or [vdso] from the line that called it. */
const Stack *finder_unlabelled(const Finder *finder, const Stack *stack);

/* Adds a finding whose other members the caller fills in. */
Finding *finder_add(Finder *finder, const char *code, Effect effect, uint64_t amount);

/*
 * Does the same for something that takes @path_ns of the critical path, and @threads_ns of all
 * threads' time. Returns NULL if both are too small to matter.
 */
Finding *finder_add_time(Finder *finder, const char *code, uint64_t path_ns, uint64_t threads_ns);

void finding_add_evidence(Finding *finding, const char *role, const Stack *stack,
			  const char *remark);

static inline const Frame *own_frame(const Stack *stack)
{
	return stack->frames[stack_first_own(stack)];
}

/* A thread that has been woken wants a CPU, even if the kernel does not count it so yet. */
static inline ThreadState step_state(const PathStep *step)
{
	return step->is_wakeup ? STATE_RUNNABLE : step->state;
}

/* Each of these is in a file of its own, and adds the findings of one kind. */
void find_deadlocks(Finder *finder);
void find_odd_hosts(Finder *finder);
void find_contention(Finder *finder);
void find_spinning(Finder *finder);
void find_cpu_shortage(Finder *finder);
void find_time_spent(Finder *finder);
void find_heap_growth(Finder *finder);
void find_resident_peak(Finder *finder);
