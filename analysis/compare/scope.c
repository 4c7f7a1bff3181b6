#include "analysis/compare/scope.h"

#include <string.h>

#include "analysis/subjects/calls/calls-profile.h"
#include "analysis/subjects/locks/lock-profile.h"
#include "analysis/subjects/subjects.h"
#include "analysis/symbols/function-search.h"
#include "analysis/symbols/icf.h"
#include "analysis/symbols/names/name.h"

struct Scope {
	const Profile *profile;
	const char *function;
	char *trouble;
	Binary *home; /* The first that has the function. */
	FunctionFacts facts;
	GHashTable *suspects; /* Binaries in which a frame without a line may be the function. */
	GHashTable *sights;   /* A set from stacks_call_addresses() -> its Sight. */
	GStringChunk *strings;
};

static bool is_system_file(const char *path)
{
	return g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib");
}

static bool is_unreadable(Binary *binary)
{
	return binary_state(binary) == BINARY_MISSING || binary_state(binary) == BINARY_CHANGED;
}

static bool search_binary(Scope *scope, Binary *binary)
{
	FunctionPresence presence = function_search(binary, scope->function, &scope->facts);

	if (presence == FUNCTION_SYMBOL_ONLY)
		g_hash_table_add(scope->suspects, binary);
	if (presence != FUNCTION_ABSENT && !scope->home)
		scope->home = binary;
	return presence != FUNCTION_ABSENT;
}

static bool search_all(Scope *scope, GList *binaries, bool of_system)
{
	bool found = false;

	for (; binaries; binaries = binaries->next) {
		const char *path = binary_path(binaries->data);

		if (is_system_file(path) == of_system && !strstr(path, "/libweft-"))
			found |= search_binary(scope, binaries->data);
	}
	return found;
}

static char *describe_absence(const Scope *scope, GList *binaries)
{
	g_autoptr(Suggestions) near = suggestions_new(scope->function);
	const char *bare = NULL;

	for (; binaries; binaries = binaries->next) {
		const char *path = binary_path(binaries->data);

		if (path[0] == '/' && is_unreadable(binaries->data))
			return g_strdup_printf(
				"%s is gone or was rebuilt, so %s cannot be found; record again",
				path, scope->function);
		if (path[0] != '/' || is_system_file(path) || strstr(path, "/libweft-"))
			continue;
		function_search_suggest(binaries->data, near);
		if (binary_state(binaries->data) == BINARY_SYMBOLS_ONLY)
			bare = path;
	}

	g_autofree char *names = suggestions_format(near);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "no binary of the trace has a function %s; ", scope->function);
	if (names)
		g_string_append_printf(text, "did you mean %s? If", names);
	else if (bare)
		g_string_append_printf(text,
				       "check the name. It may be inlined in %s, of which no debug "
				       "information was read. If",
				       bare);
	else
		g_string_append(text, "check the name. If");
	g_string_append(
		text, " it is in a library that no stack passed through, name that with --library");
	return g_string_free(text, false);
}

Scope *scope_new(const Profile *profile, const char *function, char **libraries, GError **error)
{
	for (; libraries && *libraries; libraries++) {
		if (is_unreadable(symbols_binary(profile->symbols, *libraries, ""))) {
			g_set_error(error, WEFT_ERROR, ERROR_FAILED,
				    "--library: %s is missing, or is no ELF library", *libraries);
			return NULL;
		}
	}

	g_autoptr(GList) binaries = symbols_binaries(profile->symbols);
	Scope *scope = g_new0(Scope, 1);

	scope->profile = profile;
	scope->function = function;
	scope->suspects = g_hash_table_new(NULL, NULL);
	scope->sights = g_hash_table_new(NULL, NULL);
	scope->strings = g_string_chunk_new(4096);
	function_facts_init(&scope->facts);
	if (profile->processes->len == 0)
		scope->trouble = g_strdup_printf(
			"no process was recorded, so nothing is known of %s", function);
	/* The system's debug files are large, and may have to be fetched. */
	else if (!search_all(scope, binaries, false) && !search_all(scope, binaries, true))
		scope->trouble = describe_absence(scope, binaries);
	return scope;
}

void scope_free(Scope *scope)
{
	function_facts_deinit(&scope->facts);
	g_hash_table_unref(scope->suspects);
	g_hash_table_unref(scope->sights);
	g_string_chunk_free(scope->strings);
	g_free(scope->trouble);
	g_free(scope);
}

const char *scope_function(const Scope *scope)
{
	return scope->function;
}

const char *scope_trouble(const Scope *scope)
{
	return scope->trouble;
}

static bool is_it(const Scope *scope, const CodePlace *place)
{
	return function_name_matches(scope->function, place->function, place->signature);
}

/* Whether any symbol of the function at @address has its name. With @or_host, or has its code. */
static bool has_its_name(const Scope *scope, Binary *binary, uint64_t address, bool or_host)
{
	const GArray *names = icf_names_at(binary, address);

	for (unsigned i = 0; i < names->len; i++) {
		const Name *name = &g_array_index(names, Name, i);

		if (function_name_matches(scope->function, name->plain, name->signature) ||
		    (or_host && g_hash_table_contains(scope->facts.containers, name->plain)))
			return true;
	}
	return false;
}

static bool is_in(const Scope *scope, const Stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];

		if (frame->place.folding != FOLDING_UNRESOLVED && is_it(scope, &frame->place))
			return true;
		/* It may be shown under an alias. */
		if (frame->binary && !frame->place.inlined &&
		    frame->place.folding == FOLDING_NONE &&
		    has_its_name(scope, frame->binary, frame->address, false))
			return true;
	}
	return false;
}

struct sighting {
	const Scope *scope;
	bool seen;
};

static void look_at_call(const Stack *stack, G_GNUC_UNUSED Estimate cost, void *data)
{
	struct sighting *sighting = data;

	sighting->seen = sighting->seen || is_in(sighting->scope, stack);
}

bool scope_is_in_calls(const Scope *scope)
{
	struct sighting sighting = { scope, false };

	metric_visit(scope->profile, &call_count_metric, look_at_call, &sighting);
	return sighting.seen;
}

/* With --locks=all, a lock that nobody waited for has stacks too, which are in no metric. */
static void look_at_lock_sites(struct sighting *sighting)
{
	const GPtrArray *locks = lock_profile(sighting->scope->profile)->locks;

	for (unsigned i = 0; locks && i < locks->len; i++) {
		const LockRow *lock = locks->pdata[i];

		for (unsigned j = 0; j < lock->sites->len; j++) {
			const SiteRow *site = lock->sites->pdata[j];

			look_at_call(site->stack, (Estimate){ 0 }, sighting);
		}
	}
}

char *scope_remark(const Scope *scope)
{
	struct sighting sighting = { scope, false };

	for_each_metric(metric, subjects_metrics())
		metric_visit(scope->profile, metric, look_at_call, &sighting);
	look_at_lock_sites(&sighting);
	if (sighting.seen || !scope->home)
		return NULL;
	return g_strdup_printf("%s is in %s, but in no recorded stack, so it may never have run",
			       scope->function, binary_path(scope->home));
}

const char *scope_doubt(const Scope *scope, Sight sight)
{
	static const char *const reasons[SIGHTS] = {
		[SIGHT_TRUNCATED] = "some stacks are cut short or missing, and may lie under it",
		[SIGHT_UNNAMED] = "some stacks pass through code of which no debug information was "
				  "read, which may hide it; 'weft report' says why",
		[SIGHT_TAIL_CALL] = "it may have left some stacks by a tail call; build with "
				    "-fno-optimize-sibling-calls",
		[SIGHT_FOLDED] = "its code was folded with another function's; build with "
				 "-fno-ipa-icf (gcc), and link without --icf",
		[SIGHT_BARE] =
			"some stacks have an inlined function of that name, whose scope line "
			"tables alone do not give; name it without its scope",
	};

	if (sight == SIGHT_UNNAMED && scope->home && binary_was_built_without_g(scope->home))
		return "some stacks pass through code without debug information, which may hide it; "
		       "build with -g, and record again";
	return reasons[sight];
}

static bool is_in_loader(const Frame *frame)
{
	return frame->module && strstr(frame->module, "/ld-linux");
}

/* An unwound stack is whole if it reaches the code that starts a process or a thread. */
static bool is_whole(const Stack *stack, bool unwound)
{
	const Frame *outermost = stack->frames[stack->depth - 1];
	const char *label = outermost->binary ? NULL : outermost->place.function;

	if (label)
		return !g_str_equal(label, LABEL_NO_STACK) && !g_str_equal(label, LABEL_UNKNOWN);
	return !stack->truncated &&
	       (!unwound || stack_own_depth(stack) < stack->depth || is_in_loader(outermost));
}

static bool may_hide_it(const Scope *scope, const Frame *frame)
{
	/* The kernel's vDSO has no file, and calls nothing of the program's. */
	if (frame->place.file || !frame->binary || frame->module[0] != '/')
		return false;
	return is_unreadable(frame->binary) ||
	       g_hash_table_contains(scope->suspects, frame->binary);
}

static bool may_be_folded_with_it(const Scope *scope, const Frame *frame)
{
	if (frame->place.folding == FOLDING_NAMED)
		return g_hash_table_contains(scope->facts.containers, frame->place.function);
	return frame->place.folding == FOLDING_UNRESOLVED &&
	       has_its_name(scope, frame->binary, frame->address, true);
}

static bool may_be_its_bare_name(const Scope *scope, const Frame *frame)
{
	return frame->place.inlined && code_place_may_be_bare(&frame->place) &&
	       function_name_matches(frame->place.function, scope->function, NULL);
}

/* @callee is NULL for the wrapper that recorded the stack, which has no frame. */
static bool jumps_to(const Scope *scope, const Frame *callee)
{
	static const char *const wrapped[] = {
		"malloc",        "calloc",        "realloc",          "aligned_alloc",
		"memalign",      "valloc",        "pvalloc",          "posix_memalign",
		"operator new",  "pthread_join",  "pthread_mutex_",   "pthread_rwlock_",
		"pthread_spin_", "pthread_cond_", "pthread_barrier_", "mtx_",
		"cnd_",          "sem_",
	};
	GHashTableIter iterator;
	const char *name;

	if (callee)
		return callee->place.function &&
		       (g_hash_table_contains(scope->facts.tail_callees, callee->place.function) ||
			/* That one in turn jumps to the plain one. */
			(g_str_equal(callee->place.function, "operator new") &&
			 g_hash_table_contains(scope->facts.tail_callees, "operator new[]")));
	g_hash_table_iter_init(&iterator, scope->facts.tail_callees);
	while (g_hash_table_iter_next(&iterator, (void **)&name, NULL)) {
		for (size_t i = 0; i < G_N_ELEMENTS(wrapped); i++) {
			if (g_str_has_prefix(name, wrapped[i]) && !g_str_has_suffix(name, "unlock"))
				return true;
		}
	}
	return false;
}

/* The function that the frame's call instruction names. All unknown if it names none. */
static CodePlace called_by(Scope *scope, const Frame *caller, const char *import, uint64_t target)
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
 * Whether the function came between the call instruction at @caller's address and the frame inside
 * it. Unless @is_sure, that instruction may have led somewhere else instead.
 */
static Sight look_at_instruction(Scope *scope, const Frame *caller, const Frame *callee,
				 bool is_sure)
{
	const char *import = binary_imported_callee(caller->binary, caller->address + 1);
	uint64_t target = binary_call_target(caller->binary, caller->address + 1);
	CodePlace called = called_by(scope, caller, import, target);
	bool jumps = jumps_to(scope, callee);

	/* The folded function that was called has a frame, and has been judged there. */
	if (called.folding != FOLDING_NONE && callee && callee->binary == caller->binary &&
	    binary_same_function(caller->binary, target, callee->address))
		return SIGHT_OUTSIDE;
	if (called.folding == FOLDING_UNRESOLVED &&
	    has_its_name(scope, caller->binary, target, true))
		return SIGHT_FOLDED;
	if (is_it(scope, &called) && (is_sure || g_hash_table_size(scope->facts.tail_callees) > 0))
		return jumps ? SIGHT_JUMPED : SIGHT_TAIL_CALL;
	if ((!jumps && !scope->facts.jumps_anywhere) || is_in_loader(caller) ||
	    (callee && g_strcmp0(callee->place.function, "main") == 0))
		return SIGHT_OUTSIDE;
	/* The libraries' own calls, by whatever way, do not lead through the program. */
	if (!jumps && caller->is_system && callee && callee->is_system)
		return SIGHT_OUTSIDE;

	bool is_direct = import || (callee && called.function &&
				    g_strcmp0(called.function, callee->place.function) == 0);

	return is_direct ? SIGHT_OUTSIDE : SIGHT_TAIL_CALL;
}

/* What is known of a stack that came by one of two calls. */
static Sight either(Sight first, Sight second)
{
	if (first == second)
		return first;
	return first == SIGHT_FOLDED || second == SIGHT_FOLDED ? SIGHT_FOLDED : SIGHT_TAIL_CALL;
}

/* The stack came by one of @addresses, which is not empty. */
static Sight look_at_instructions(Scope *scope, const Frame *caller, const Frame *callee,
				  GHashTable *addresses, bool is_sure)
{
	Frame call = *caller;
	Sight sight = SIGHTS;
	GHashTableIter iterator;
	const uint64_t *address;

	g_hash_table_iter_init(&iterator, addresses);
	while (g_hash_table_iter_next(&iterator, (void **)&address, NULL)) {
		call.address = *address;

		Sight here = look_at_instruction(scope, &call, callee, is_sure);

		sight = sight == SIGHTS ? here : either(sight, here);
	}
	return sight;
}

/*
 * Whether the function came between a caller and the frame inside it. A sample's callers are named
 * apart from the sample itself, so with @is_sampled the call is among those that have no callee.
 */
static Sight look_between(Scope *scope, const Frame *caller, const Frame *callee, bool is_sampled)
{
	const Frame *seen_inside = is_sampled ? NULL : callee;
	GHashTable *addresses = stacks_call_addresses(scope->profile->stacks, caller, seen_inside);
	void *known;

	if (!addresses)
		return look_at_instruction(scope, caller, callee, true);

	bool is_sure = seen_inside || g_hash_table_size(addresses) == 1;

	if (is_sampled)
		return look_at_instructions(scope, caller, callee, addresses, is_sure);
	/* An inlined function's line may have thousands of addresses, in thousands of stacks. */
	if (g_hash_table_lookup_extended(scope->sights, addresses, NULL, &known))
		return GPOINTER_TO_UINT(known);

	Sight sight = look_at_instructions(scope, caller, callee, addresses, is_sure);

	g_hash_table_insert(scope->sights, addresses, GUINT_TO_POINTER(sight));
	return sight;
}

static Sight look_for_jumps(Scope *scope, const Stack *stack, const Metric *metric)
{
	/* The frame that starts a thread calls the program's first. */
	size_t depth = MIN(stack_own_depth(stack) + 1, stack->depth);
	Sight sight = SIGHT_OUTSIDE;
	size_t first_call = 0;

	/* A sample's innermost address is not that of a call. */
	if (metric->stacks == STACKS_SAMPLED) {
		while (first_call < depth && stack->frames[first_call]->place.inlined)
			first_call++;
		first_call++;
	}
	for (size_t i = first_call; i < depth && sight != SIGHT_JUMPED; i++) {
		const Frame *callee = i ? stack->frames[i - 1] : NULL;

		if (!stack->frames[i]->binary || (callee && callee->place.inlined))
			continue;

		Sight between = look_between(scope, stack->frames[i], callee,
					     metric->stacks == STACKS_SAMPLED && i == first_call);

		if (between != SIGHT_OUTSIDE)
			sight = between;
	}
	return sight;
}

Sight scope_place(Scope *scope, const Stack *stack, const Metric *metric)
{
	bool unwound = metric->stacks != STACKS_INSTRUMENTED;

	if (is_in(scope, stack))
		return SIGHT_UNDER;
	if (!is_whole(stack, unwound))
		return SIGHT_TRUNCATED;
	for (size_t i = 0; i < stack_own_depth(stack); i++) {
		if (may_hide_it(scope, stack->frames[i]))
			return SIGHT_UNNAMED;
		if (may_be_folded_with_it(scope, stack->frames[i]))
			return SIGHT_FOLDED;
		if (may_be_its_bare_name(scope, stack->frames[i]))
			return SIGHT_BARE;
	}
	return unwound ? look_for_jumps(scope, stack, metric) : SIGHT_OUTSIDE;
}
