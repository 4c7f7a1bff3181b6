#include "attach/thread-choice.h"

#include "analysis/for-each.h"
#include "sampler/proc-files.h"

/* /proc does not show where a running thread is, so these rounds first see whether it transfers. */
#define ROUNDS_BEFORE_RUNNING 20

#define PTRACE_GET_RSEQ 0x420f

struct candidate {
	pid_t tid;
	bool is_running;
	struct blocked_position position;
	unsigned rank; /* The highest is tried first. */
};

void thread_choice_use(ThreadChoice *choice, const RemoteProcess *process,
		       const struct glibc *glibc)
{
	g_clear_pointer(&choice->points, safe_points_free);
	choice->process = process;
	choice->glibc = glibc;
	choice->points = safe_points_new(process, glibc);
	if (!choice->transferring)
		choice->transferring = g_hash_table_new(NULL, NULL);
}

void thread_choice_deinit(ThreadChoice *choice)
{
	g_clear_pointer(&choice->points, safe_points_free);
	g_clear_pointer(&choice->transferring, g_hash_table_unref);
}

static int compare_ranks(const void *left, const void *right)
{
	return (int)((const struct candidate *)right)->rank -
	       (int)((const struct candidate *)left)->rank;
}

/* The main thread comes last among equals, because signals for the process would go to others. */
static GArray *list_candidates(ThreadChoice *choice)
{
	const RemoteProcess *process = choice->process;
	g_autoptr(GArray) threads = remote_process_threads(process);
	GArray *candidates = g_array_new(false, false, sizeof(struct candidate));

	for_each_element(const pid_t *, tid, threads) {
		struct candidate candidate = { .tid = *tid };
		enum position_result result =
			proc_files_read_position(process->tasks, *tid, &candidate.position);

		candidate.is_running = result == POSITION_RUNNING;
		/* The kernel's workers for io_uring, and threads that have exited, have no pc. */
		if (!candidate.is_running && (result != POSITION_BLOCKED || !candidate.position.pc))
			continue;

		enum call_kind kind = interrupted_call_kind(&candidate.position);

		if (!candidate.is_running && kind == CALL_TRANSFER)
			g_hash_table_add(choice->transferring, GINT_TO_POINTER(*tid));
		/* Threads that are equal take turns, in case one of them can never be used. */
		if (!candidate.is_running)
			candidate.rank = (1 + 2 * kind + (*tid != process->pid)) << 8;
		candidate.rank += g_random_int_range(0, 1 << 8);
		g_array_append_val(candidates, candidate);
	}
	g_array_sort(candidates, compare_ranks);
	return candidates;
}

static bool accept_place(ThreadChoice *choice, const char *obstacle)
{
	choice->obstacle = obstacle ?: choice->obstacle;
	return !obstacle;
}

static bool looks_safe(ThreadChoice *choice, const struct candidate *candidate)
{
	const struct walk_start start = { .position = candidate->position };

	if (candidate->is_running)
		return choice->rounds > ROUNDS_BEFORE_RUNNING &&
		       !g_hash_table_contains(choice->transferring,
					      GINT_TO_POINTER(candidate->tid));
	return accept_place(choice,
			    safe_points_judge(choice->points, &start, start.position.number >= 0));
}

/* In a stopped process, no other thread would ever release a lock of the allocator's. */
static bool may_be_stopped_in_allocator(ThreadChoice *choice, const GArray *candidates)
{
	struct task_status status;

	if (!proc_files_read_status(choice->process->tasks, choice->process->tid, &status) ||
	    status.state != 'T')
		return false;
	for_each_element(const struct candidate *, candidate, candidates) {
		if (candidate->is_running)
			return true;
		/* A sleeping thread holds none of those locks, even if it is of no use to us. */
		if (interrupted_call_kind(&candidate->position) < CALL_TRANSFER &&
		    !looks_safe(choice, candidate))
			return true;
	}
	return false;
}

/* The kernel would not abort a restartable sequence that the thread had left for the stub. */
static bool is_in_restartable_sequence(const RemoteProcess *process, pid_t tid)
{
	uint64_t configuration[3] = { 0 }; /* It begins with the address of a struct rseq. */
	uint64_t sequence = 0;

	if (ptrace(PTRACE_GET_RSEQ, tid, sizeof configuration, configuration) > 0)
		remote_process_read(process, configuration[0] + sizeof(uint64_t), &sequence,
				    sizeof sequence);
	return sequence != 0;
}

static bool is_safe(ThreadChoice *choice, const struct stopped_thread *thread)
{
	const struct user_regs_struct *registers = &thread->registers;
	const struct walk_start start = { .position = interrupted_call_position(registers),
					  .frame_pointer = registers->rbp };
	/* SIGSTOP has made the call fail, and that is left as it is. */
	bool is_asleep = interrupted_call_restarts(registers) || (int64_t)registers->rax == -EINTR;

	return accept_place(choice, safe_points_judge(choice->points, &start,
						      is_asleep && start.position.number >= 0)) &&
	       (start.position.number >= 0 ||
		!is_in_restartable_sequence(choice->process, thread->tid)) &&
	       !glibc_is_loading(choice->process, choice->glibc);
}

enum stop_result thread_choice_run_round(ThreadChoice *choice, struct stopped_thread *thread)
{
	g_autoptr(GArray) candidates = list_candidates(choice);

	choice->rounds++;
	/* Running threads come last. */
	choice->busy_rounds +=
		candidates->len &&
		g_array_index(candidates, struct candidate, candidates->len - 1).is_running;
	if (may_be_stopped_in_allocator(choice, candidates))
		return STOP_GONE;
	for_each_element(const struct candidate *, candidate, candidates) {
		if (!looks_safe(choice, candidate))
			continue;
		if (glibc_is_loading(choice->process, choice->glibc)) {
			choice->obstacle = "in the dynamic linker";
			break;
		}

		enum stop_result result = stopped_thread_seize(thread, choice->process,
							       choice->glibc, candidate->tid);

		if (result != STOP_TRAP || is_safe(choice, thread))
			return result;
		stopped_thread_release(thread);
		break;
	}
	return STOP_GONE;
}
