/*
 * Finds out whether the function of a scope left a stack by a tail call, which leaves no frame. It
 * looks at the call instruction of each frame, and at where the function is known to jump.
 */
#include "analysis/profile/scope.h"
#include "analysis/symbols/icf.h"
#include "analysis/symbols/names/name.h"

/* Whether the function has a tail call to @callee. NULL stands for the wrapper that recorded. */
static bool jumps_to(const Scope *scope, const Frame *callee)
{
	static const char *const wrapped[] = {
		"malloc",        "calloc",        "realloc",          "aligned_alloc",
		"memalign",      "valloc",        "pvalloc",          "posix_memalign",
		"operator new",  "pthread_join",  "pthread_mutex_",   "pthread_rwlock_",
		"pthread_spin_", "pthread_cond_", "pthread_barrier_", "mtx_",
		"cnd_",          "sem_",
	};

	/* These must match exactly, because many other functions start with the same words. */
	static const char *const blocking[] = {
		"accept",       "accept4",    "clock_nanosleep", "connect",
		"epoll_pwait",  "epoll_wait", "fdatasync",       "flock",
		"fsync",        "nanosleep",  "pause",           "poll",
		"ppoll",        "pread",      "pread64",         "pselect",
		"pthread_once", "pwrite",     "pwrite64",        "read",
		"readv",        "recv",       "recvfrom",        "recvmsg",
		"select",       "send",       "sendmsg",         "sendto",
		"sigwait",      "sleep",      "syscall",         "usleep",
		"wait",         "waitpid",    "write",           "writev",
		NULL,
	};

	if (callee)
		return callee->place.function &&
		       (g_hash_table_contains(scope->facts.tail_callees, callee->place.function) ||
			/* operator new[] in turn jumps to operator new. */
			(g_str_equal(callee->place.function, "operator new") &&
			 g_hash_table_contains(scope->facts.tail_callees, "operator new[]")));
	for_each_key(const char *, name, scope->facts.tail_callees) {
		if (g_strv_contains(blocking, name))
			return true;
		for (size_t i = 0; i < G_N_ELEMENTS(wrapped); i++) {
			if (g_str_has_prefix(name, wrapped[i]) && !g_str_has_suffix(name, "unlock"))
				return true;
		}
	}
	return false;
}

/* Returns the function that a call instruction names, or an empty place if it names none. */
static CodePlace call_target(Scope *scope, const Frame *caller, const char *import, uint64_t target)
{
	size_t count;

	if (import) {
		Name name = name_from_symbol(scope->strings, import);

		return (CodePlace){ .function = name.plain, .signature = name.signature };
	}
	if (!target)
		return (CodePlace){ 0 };

	const CodePlace *places = frame_is_in_c_runtime(caller)
					  ? binary_code_at(caller->binary, target, &count)
					  : icf_code_at(caller->binary, target, caller->binary,
							caller->address, &count);

	return places[count - 1];
}

/*
 * Decides whether the function ran between the call instruction at @caller's address and @callee.
 * Unless @is_sure is set, the stack may have come through another instruction instead.
 */
static Relation classify_call(Scope *scope, const Frame *caller, const Frame *callee, bool is_sure)
{
	const char *import = binary_imported_callee(caller->binary, caller->address + 1);
	uint64_t target = binary_call_target(caller->binary, caller->address + 1);
	CodePlace called = call_target(scope, caller, import, target);
	bool jumps = jumps_to(scope, callee);

	/* The folded function that was called has a frame of its own, which was checked. */
	if (called.folding != FOLDING_NONE && callee && callee->binary == caller->binary &&
	    binary_same_function(caller->binary, target, callee->address))
		return RELATION_OUTSIDE;
	if (called.folding == FOLDING_UNRESOLVED &&
	    scope_matches_symbol(scope, caller->binary, target, true))
		return RELATION_FOLDED;
	if (scope_matches_place(scope, &called) &&
	    (is_sure || g_hash_table_size(scope->facts.tail_callees) > 0))
		return jumps ? RELATION_JUMPED : RELATION_TAIL_CALL;
	if ((!jumps && !scope->facts.jumps_anywhere) || frame_is_in_loader(caller) ||
	    (callee && g_strcmp0(callee->place.function, "main") == 0))
		return RELATION_OUTSIDE;
	/* A call from one system library to another does not lead through the program. */
	if (!jumps && caller->is_system && callee && callee->is_system)
		return RELATION_OUTSIDE;

	bool is_direct = import || (callee && called.function &&
				    g_strcmp0(called.function, callee->place.function) == 0);

	return is_direct ? RELATION_OUTSIDE : RELATION_TAIL_CALL;
}

/* Returns what is known of a stack that came through one of two call instructions. */
static Relation combine(Relation first, Relation second)
{
	if (first == second)
		return first;
	return first == RELATION_FOLDED || second == RELATION_FOLDED ? RELATION_FOLDED
								     : RELATION_TAIL_CALL;
}

/* The stack came through one of @addresses, which is not empty. */
static Relation classify_calls(Scope *scope, const Frame *caller, const Frame *callee,
			       GHashTable *addresses, bool is_sure)
{
	Frame call = *caller;
	Relation relation = RELATIONS;

	for_each_key(const uint64_t *, address, addresses) {
		call.address = *address;

		Relation here = classify_call(scope, &call, callee, is_sure);

		relation = relation == RELATIONS ? here : combine(relation, here);
	}
	return relation;
}

/*
 * Decides whether the function ran between @caller and @callee. The callers of a CPU sample are
 * symbolized without the sample's own frame, so with @is_sampled the call is listed with no callee.
 */
static Relation classify_between(Scope *scope, const Frame *caller, const Frame *callee,
				 bool is_sampled)
{
	const Frame *listed_callee = is_sampled ? NULL : callee;
	GHashTable *addresses =
		stacks_call_addresses(scope->profile->stacks, caller, listed_callee);
	void *known;

	if (!addresses)
		return classify_call(scope, caller, callee, true);

	bool is_sure = listed_callee || g_hash_table_size(addresses) == 1;

	if (is_sampled)
		return classify_calls(scope, caller, callee, addresses, is_sure);
	/* Cache it: an inlined line may have thousands of addresses, in thousands of stacks. */
	if (g_hash_table_lookup_extended(scope->relations, addresses, NULL, &known))
		return GPOINTER_TO_UINT(known);

	Relation relation = classify_calls(scope, caller, callee, addresses, is_sure);

	g_hash_table_insert(scope->relations, addresses, GUINT_TO_POINTER(relation));
	return relation;
}

Relation tail_calls_classify(Scope *scope, const Stack *stack, StackSource source)
{
	/* Include the frame that starts the thread, since it calls the program's outermost one. */
	size_t depth = MIN(stack_own_depth(stack) + 1, stack->depth);
	Relation relation = RELATION_OUTSIDE;
	size_t first_call = 0;

	/* A sample's innermost address is not that of a call. */
	if (source == STACKS_SAMPLED) {
		while (first_call < depth && stack->frames[first_call]->place.inlined)
			first_call++;
		first_call++;
	}
	for (size_t i = first_call; i < depth && relation != RELATION_JUMPED; i++) {
		const Frame *callee = i ? stack->frames[i - 1] : NULL;

		if (!stack->frames[i]->binary || (callee && callee->place.inlined))
			continue;

		Relation between = classify_between(scope, stack->frames[i], callee,
						    source == STACKS_SAMPLED && i == first_call);

		if (between != RELATION_OUTSIDE)
			relation = between;
	}
	return relation;
}
