#include "attach/safe-point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "attach/interrupted-call.h"
#include "sampler/walker.h"

/* libc has this many frames below main(), and below a thread's first function. */
#define START_FRAMES 2

#define IN_ALLOCATOR "in the allocator"
#define IN_LIBC "in libc"

enum owner {
	OWNER_PROGRAM,
	OWNER_LIBC,
	OWNER_LINKER,
	OWNER_ALLOCATOR,
	OWNER_WEFT,
	OWNER_KERNEL, /* The vDSO, whose caller may be any of the others. */
	OWNER_UNKNOWN,
};

static const char *const allocator_functions[] = {
	"malloc", "calloc", "realloc", "free", "memalign", "aligned_alloc", "posix_memalign",
};

struct SafePoints {
	const RemoteProcess *process;
	const struct glibc *glibc;
	struct module_list modules; /* In this list, the walk keeps weft's own frames. */
	enum owner *owners;
	GHashTable *unwind_data;
	/* These are set if the executable has an allocator of its own. */
	struct remote_symbol own_allocator[G_N_ELEMENTS(allocator_functions)];
};

static enum owner find_owner(const RemoteProcess *process, const struct glibc *glibc, int module)
{
	if (module == glibc->linker)
		return OWNER_LINKER;
	if (module == glibc->executable)
		return OWNER_PROGRAM;
	if (module == glibc->libc || remote_process_module(process, module)->role == CODE_GLIBC)
		return OWNER_LIBC;
	if (remote_process_module(process, module)->role == CODE_WEFT)
		return OWNER_WEFT;
	if (g_str_has_prefix(remote_process_details(process, module)->path, "linux-vdso"))
		return OWNER_KERNEL;
	return remote_process_symbol(process, module, "malloc").address ? OWNER_ALLOCATOR
									: OWNER_PROGRAM;
}

SafePoints *safe_points_new(const RemoteProcess *process, const struct glibc *glibc)
{
	SafePoints *points = g_new(SafePoints, 1);
	GArray *code = g_array_copy(process->modules.code);

	*points = (SafePoints){ process,
				glibc,
				{ .code = code, .version = process->modules.version },
				g_new(enum owner, code->len),
				.unwind_data = remote_target_new_cache() };
	for (int i = 0; i < (int)code->len; i++) {
		points->owners[i] = find_owner(process, glibc, i);
		if (points->owners[i] == OWNER_WEFT)
			g_array_index(code, struct code_module, i).role = CODE_ORDINARY;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(allocator_functions); i++)
		points->own_allocator[i] =
			remote_process_symbol(process, glibc->executable, allocator_functions[i]);
	return points;
}

void safe_points_free(SafePoints *points)
{
	g_hash_table_unref(points->unwind_data);
	g_array_unref(points->modules.code);
	g_free(points->owners);
	g_free(points);
}

static bool contains(const struct remote_symbol *function, uint64_t address)
{
	return address - function->address < function->size;
}

static enum owner owner_of(const SafePoints *points, uint64_t address)
{
	int module = module_list_find(&points->modules, address);

	for (size_t i = 0; i < G_N_ELEMENTS(points->own_allocator); i++) {
		if (contains(&points->own_allocator[i], address))
			return OWNER_ALLOCATOR;
	}
	return module < 0 ? OWNER_UNKNOWN : points->owners[module];
}

/* Conditions, semaphores and joins wait with a bitset, and mutexes without. */
static bool may_wait_for_mutex(const struct blocked_position *position)
{
	return position->number == SYS_futex &&
	       (position->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
}

/* No allocator makes these calls, so a thread is as safe after one as during it. */
static bool is_event_loop(int64_t number)
{
	return number == SYS_epoll_wait || number == SYS_epoll_pwait || number == SYS_poll ||
	       number == SYS_ppoll || number == SYS_select || number == SYS_pselect6;
}

static const char *judge_innermost(const SafePoints *points,
				   const struct blocked_position *position, bool is_asleep)
{
	enum owner owner = owner_of(points, position->pc - (position->number >= 0));
	enum call_kind kind = interrupted_call_kind(position);
	bool is_waiting = (is_asleep && kind >= CALL_RECEIVING) || is_event_loop(position->number);

	if (is_asleep && !is_waiting)
		return "in a system call that cannot be interrupted safely";
	if (owner == OWNER_WEFT)
		return "in weft's own code";
	if (contains(&points->glibc->private_lock_wait, position->pc) ||
	    ((owner == OWNER_LIBC || owner == OWNER_KERNEL) && !is_waiting))
		return IN_LIBC;
	/* After a tail call, nothing shows which of the executable's code is its allocator. */
	if (points->own_allocator[0].address && (!is_waiting || may_wait_for_mutex(position)))
		return "perhaps " IN_ALLOCATOR;
	return NULL;
}

/* A safe stack has libc only at its two ends: the call that blocks, and the thread's start. */
static const char *judge_stack(const SafePoints *points, const struct walked_stack *stack)
{
	size_t first = 0, end = stack->depth;

	for (size_t i = 0; i < stack->depth; i++) {
		enum owner owner = owner_of(points, stack->frames[i]);

		if (owner == OWNER_ALLOCATOR)
			return IN_ALLOCATOR;
		if (owner == OWNER_LINKER)
			return "in the dynamic linker";
		if (owner == OWNER_UNKNOWN)
			return "in generated code";
	}
	if (stack->is_truncated)
		return "on a stack that weft cannot follow";
	while (first < end && owner_of(points, stack->frames[first]) == OWNER_LIBC)
		first++;
	/* The main thread's outermost frame is the executable's _start. */
	if (end > first + 1 && owner_of(points, stack->frames[end - 1]) == OWNER_PROGRAM)
		end--;
	for (size_t i = 0; i < START_FRAMES && end > first; i++)
		end -= owner_of(points, stack->frames[end - 1]) == OWNER_LIBC;
	if (first >= end)
		return IN_LIBC;
	for (size_t i = first; i < end; i++) {
		if (owner_of(points, stack->frames[i]) == OWNER_LIBC)
			return "in a signal handler or another callback from libc";
	}
	return NULL;
}

const char *safe_points_judge(SafePoints *points, const struct walk_start *start, bool is_asleep)
{
	const RemoteProcess *process = points->process;
	const char *problem = judge_innermost(points, &start->position, is_asleep);
	struct walked_stack stack;

	if (problem)
		return problem;
	if (!walker_walk(process->pid, process->memory, &points->modules, points->unwind_data,
			 start, &stack))
		return "on a stack that weft cannot follow";
	return judge_stack(points, &stack);
}
