#include "analysis/profile/scope.h"

#include "analysis/symbols/icf.h"
#include "analysis/symbols/jit-code.h"
#include "analysis/symbols/names/name.h"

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
		g_hash_table_add(scope->symbol_only, binary);
	if (presence != FUNCTION_ABSENT && !scope->binary)
		scope->binary = binary;
	return presence != FUNCTION_ABSENT;
}

static bool search_all(Scope *scope, GList *binaries, bool system_files)
{
	bool found = false;

	for (; binaries; binaries = binaries->next) {
		const char *path = binary_path(binaries->data);

		if (is_system_file(path) == system_files && !strstr(path, "/libweft-"))
			found |= search_binary(scope, binaries->data);
	}
	return found;
}

static char *describe_absence(Scope *scope, GList *binaries)
{
	g_autoptr(Suggestions) suggestions = suggestions_new(scope->function);
	const char *without_debug_info = NULL;

	for (; binaries; binaries = binaries->next) {
		const char *path = binary_path(binaries->data);

		if (path[0] == '/' && is_unreadable(binaries->data))
			return g_strdup_printf(
				"%s is gone or was rebuilt, so %s cannot be found; record again",
				path, scope->function);
		if (path[0] != '/' || is_system_file(path) || strstr(path, "/libweft-"))
			continue;
		function_search_suggest(binaries->data, suggestions);
		if (binary_state(binaries->data) == BINARY_SYMBOLS_ONLY)
			without_debug_info = path;
	}

	g_autofree char *names = suggestions_format(suggestions);
	GString *text = g_string_new(NULL);

	scope->is_absent = true;
	g_string_printf(text, "no binary of the trace has a function %s; ", scope->function);
	if (names)
		g_string_append_printf(text, "did you mean %s?", names);
	else if (without_debug_info)
		g_string_append_printf(text,
				       "check the name. It may be inlined in %s, of which no debug "
				       "information was read.",
				       without_debug_info);
	else
		g_string_append(text, "check the name.");
	return g_string_free(text, false);
}

static Scope *scope_new(const Profile *profile, const char *function, bool is_span)
{
	g_autoptr(GList) binaries = symbols_binaries(profile->symbols);
	Scope *scope = g_new0(Scope, 1);

	scope->profile = profile;
	scope->function = function;
	scope->is_span = is_span;
	scope->symbol_only = g_hash_table_new(NULL, NULL);
	scope->relations = g_hash_table_new(NULL, NULL);
	scope->stacks = g_hash_table_new(NULL, NULL);
	scope->strings = g_string_chunk_new(4096);
	function_facts_init(&scope->facts);
	if (profile->processes->len == 0)
		scope->not_found = g_strdup_printf(
			"no process was recorded, so nothing is known of %s", function);
	/* The system's binaries come last: their debug files are large, and may need a download. */
	else if (!is_span && !search_all(scope, binaries, false) &&
		 !search_all(scope, binaries, true))
		scope->not_found = describe_absence(scope, binaries);
	return scope;
}

static void add_scopes(const Profile *profile, const char *const *functions, GPtrArray *scopes)
{
	for (; functions && *functions; functions++)
		g_ptr_array_add(scopes, scope_new(profile, *functions, false));
}

bool scopes_look_up(Profile *profile, GError **error)
{
	const Selection *selection = &profile->selection;

	for (const char *const *library = selection->libraries; library && *library; library++) {
		if (is_unreadable(symbols_binary(profile->symbols, *library, "")))
			return fail(error, "--library: %s is missing, or is no ELF library",
				    *library);
	}
	if (selection->under)
		profile->under = scope_new(profile, selection->under, profile->under_is_span);
	add_scopes(profile, selection->idle, profile->idle_scopes);
	add_scopes(profile, selection->not_idle, profile->not_idle_scopes);
	return true;
}

char *scopes_describe_missing(const Profile *profile, bool with_under)
{
	if (with_under && profile->under && profile->under->not_found)
		return g_strconcat("--under: ", profile->under->not_found, NULL);
	for_each_item(const Scope *, scope, profile->idle_scopes) {
		if (scope->not_found)
			return g_strconcat("--idle: ", scope->not_found, NULL);
	}
	for_each_item(const Scope *, scope, profile->not_idle_scopes) {
		if (scope->not_found)
			return g_strconcat("--not-idle: ", scope->not_found, NULL);
	}
	return NULL;
}

void scope_free(Scope *scope)
{
	function_facts_deinit(&scope->facts);
	g_hash_table_unref(scope->symbol_only);
	g_hash_table_unref(scope->relations);
	g_hash_table_unref(scope->stacks);
	g_string_chunk_free(scope->strings);
	g_free(scope->not_found);
	g_free(scope);
}

bool scope_matches_place(const Scope *scope, const CodePlace *place)
{
	return function_name_matches(scope->function, place->function, place->signature);
}

bool scope_matches_symbol(const Scope *scope, Binary *binary, uint64_t address, bool or_container)
{
	const GArray *names = icf_names_at(binary, address);

	for_each_element(const Name *, name, names) {
		if (function_name_matches(scope->function, name->plain, name->signature) ||
		    (or_container && g_hash_table_contains(scope->facts.containers, name->plain)))
			return true;
	}
	return false;
}

bool scope_is_in_stack(const Scope *scope, const Stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++) {
		const Frame *frame = stack->frames[i];

		if (frame->place.folding != FOLDING_UNRESOLVED &&
		    scope_matches_place(scope, &frame->place))
			return true;
		/* The frame may show the function under an alias. */
		if (frame->binary && !frame->place.inlined &&
		    frame->place.folding == FOLDING_NONE &&
		    scope_matches_symbol(scope, frame->binary, frame->address, false))
			return true;
	}
	return false;
}

const char *scope_explain(const Scope *scope, Relation relation)
{
	static const char *const reasons[RELATIONS] = {
		[RELATION_TRUNCATED] = "some stacks are cut short or missing, and may lie under it",
		[RELATION_UNNAMED] =
			"some stacks pass through code of which no debug information was "
			"read, which may hide it; 'weft report' says why",
		[RELATION_TAIL_CALL] = "it may have left some stacks by a tail call; build with "
				       "-fno-optimize-sibling-calls",
		[RELATION_FOLDED] = "its code was folded with another function's; build with "
				    "-fno-ipa-icf (gcc), and link without --icf",
		[RELATION_UNQUALIFIED] =
			"some stacks have an inlined function of that name, whose scope line "
			"tables alone do not give; name it without its scope",
	};

	if (relation == RELATION_UNNAMED && scope->binary &&
	    binary_was_built_without_g(scope->binary))
		return "some stacks pass through code without debug information, which may hide it; "
		       "build with -g, and record again";
	return reasons[relation];
}

/* An unwound stack is complete if it reaches the code that starts a process or a thread. */
static bool is_complete(const Stack *stack, bool unwound)
{
	const Frame *outermost = stack->frames[stack->depth - 1];
	const char *label = outermost->binary ? NULL : outermost->place.function;

	if (label)
		return !g_str_equal(label, LABEL_NO_STACK) && !g_str_equal(label, LABEL_UNKNOWN) &&
		       !g_str_equal(label, LABEL_NOT_SAMPLED);
	return !stack->truncated &&
	       (!unwound || stack_own_depth(stack) < stack->depth || frame_is_in_loader(outermost));
}

/* Whether the function may be inlined in a frame that has no line information. */
static bool may_hide_function(const Scope *scope, const Frame *frame)
{
	/* If generated code has no name, it may have no frame pointer either, and hide its callers.
	 */
	if (!frame->binary && !frame->place.function)
		return true;
	/* A JIT compiler inlines functions too, and an interpreter's frame does not name them. */
	if (frame->place.origin != CODE_NATIVE)
		return binary_is_jit(scope->binary);
	/* The kernel's vDSO has no file, but it never calls the program. */
	if (frame->place.file || !frame->binary || frame->module[0] != '/')
		return false;
	return is_unreadable(frame->binary) ||
	       g_hash_table_contains(scope->symbol_only, frame->binary);
}

static bool may_be_folded(const Scope *scope, const Frame *frame)
{
	if (frame->place.folding == FOLDING_NAMED)
		return g_hash_table_contains(scope->facts.containers, frame->place.function);
	return frame->place.folding == FOLDING_UNRESOLVED &&
	       scope_matches_symbol(scope, frame->binary, frame->address, true);
}

/* Line tables alone give the name of an inlined function without its class or namespace. */
static bool may_be_unqualified(const Scope *scope, const Frame *frame)
{
	return frame->place.inlined && code_place_may_be_bare(&frame->place) &&
	       function_name_matches(frame->place.function, scope->function, NULL);
}

Relation scope_classify(Scope *scope, const Stack *stack, StackSource source)
{
	bool unwound = source != STACKS_INSTRUMENTED;

	if (scope->is_span || scope_is_in_stack(scope, stack))
		return RELATION_UNDER;
	if (stack->frames[0]->is_state)
		return scope_classify(scope, stacks_from(scope->profile->stacks, stack, 1),
				      STACKS_UNWOUND);
	if (!is_complete(stack, unwound))
		return RELATION_TRUNCATED;
	for (size_t i = 0; i < stack_own_depth(stack); i++) {
		if (may_hide_function(scope, stack->frames[i]))
			return RELATION_UNNAMED;
		if (may_be_folded(scope, stack->frames[i]))
			return RELATION_FOLDED;
		if (may_be_unqualified(scope, stack->frames[i]))
			return RELATION_UNQUALIFIED;
	}
	return unwound ? tail_calls_classify(scope, stack, source) : RELATION_OUTSIDE;
}

Relation scope_relate(Scope *scope, const Stack *stack, StackSource source)
{
	void *known;

	if (g_hash_table_lookup_extended(scope->stacks, stack, NULL, &known))
		return GPOINTER_TO_UINT(known);

	Relation relation = scope_classify(scope, stack, source);

	g_hash_table_insert(scope->stacks, (void *)stack, GUINT_TO_POINTER(relation));
	return relation;
}
