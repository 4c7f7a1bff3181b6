#include "planner/allocators.h"

#include "analysis/bypass/own-functions.h"
#include "analysis/for-each.h"
#include "planner/allocator-names.h"
#include "planner/inlined.h"
#include "session/planner.h"

/* A pool's function may have more arguments than fit in registers. */
#define POOL_STACK_WORDS 16

struct search {
	Binary *binary;
	Patterns *patterns;
	bool wants_operators;
	bool wants_functions; /* All the other ones that allocator-names.h knows. */
	bool has_known;       /* One of those that allocates has a symbol. */
	bool has_lines;       /* It has debug information too. */
	bool is_separate; /* The allocator is compiled apart from its callers, so is not inlined. */
	GHashTable *wrapped; /* The set of the addresses that have a request. */
};

static uint32_t describe_known(const struct search *search, const char *symbol)
{
	bool is_wanted = allocator_name_is_operator(symbol) ? search->wants_operators
							    : search->wants_functions;

	return is_wanted ? allocator_name_describe(symbol).data : 0;
}

static void note_known(struct search *search, const ElfSymbol *symbol)
{
	size_t count;

	search->has_known = true;
	search->has_lines |= binary_code_at(search->binary, symbol->start, &count)->file != NULL;
	/* Until it began to mangle __rust_alloc, rustc made that function only as it linked. */
	search->is_separate |= allocator_name_is_internal(symbol->name) ||
			       g_str_equal(symbol->name, "mallocx") ||
			       g_str_equal(symbol->name, "__rust_alloc");
}

static void add_file_note(GVariantBuilder *notes, enum patch_outcome outcome)
{
	g_variant_builder_add(notes, PLANNER_NOTE_TYPE, "", (guint64)0, PATCH_WRAPPED, outcome, 0,
			      "");
}

static void request_function(struct search *search, const ElfSymbol *symbol, GArray *requests)
{
	/* gcc's copies of a function are called NAME.isra.0, NAME.part.0 and so on. */
	g_autofree char *original = g_strndup(symbol->name, strcspn(symbol->name, "."));
	Request request = { symbol, PATCH_WRAPPED, .data = describe_known(search, original) };
	bool is_known = request.data != 0;

	if (!is_known && patterns_name_allocators(search->patterns)) {
		request.data = patterns_match_allocator(
			search->patterns, name_from_symbol(search->binary->strings, original),
			original);
		request.stack_words = POOL_STACK_WORDS;
	}
	if (!request.data || strstr(symbol->name, ".cold") || strstr(symbol->name, ".part."))
		return;
	if (strstr(symbol->name, ".isra.") || strstr(symbol->name, ".constprop."))
		request.outcome = PATCH_CLONED;
	if (g_hash_table_add(search->wrapped, (void *)symbol->start))
		g_array_append_val(requests, request);
	if (is_known && (union allocator_function){ .data = request.data }.size_argument)
		note_known(search, symbol);
}

static bool is_wrapped(Name name, uint32_t *watches G_GNUC_UNUSED, void *data)
{
	const struct search *search = data;
	const char *symbol = name.is_rust ? name_last_part(name.plain, NULL) : name.plain;

	if (patterns_match_allocator(search->patterns, name, NULL))
		return true;
	/* Where Rust's allocator is one of the libraries, an inlined copy still calls that. */
	if (name.is_rust)
		return !search->is_separate && g_str_has_prefix(symbol, "__rust_") &&
		       describe_known(search, symbol);
	return describe_known(search, symbol) ||
	       (search->wants_operators && allocator_name_is_operator_signature(name.signature));
}

/* An inlined copy inside the allocator itself hides none of the program's calls. */
static bool is_in_allocator(Name name, void *data)
{
	return name.plain &&
	       (allocator_name_is_internal(name.plain) || is_wrapped(name, NULL, data));
}

static void choose_known_functions(struct search *search)
{
	g_autofree OwnFunctions *own = own_functions_find(search->binary, 0);

	search->wants_functions =
		own && (own->groups[BYPASS_MALLOC].not_forwarded || own->allocator);
	search->wants_operators =
		search->wants_functions || (own && own->groups[BYPASS_NEW].not_forwarded);
}

void allocators_request(Binary *binary, Patterns *patterns, bool is_executable, GArray *requests,
			GVariantBuilder *notes)
{
	g_autoptr(GHashTable) wrapped = g_hash_table_new(NULL, NULL);
	struct search search = { binary, patterns, .wrapped = wrapped };

	if (is_executable)
		choose_known_functions(&search);
	if ((!search.wants_operators && !patterns_name_allocators(patterns)) ||
	    !binary_load(binary))
		return;
	for_each_item(const ElfSymbol *, symbol, binary->files.symbols->all_functions) {
		request_function(&search, symbol, requests);
	}
	if (search.wants_operators && !search.has_known)
		add_file_note(notes, PATCH_NO_SYMBOLS);
	else if (search.has_known && !search.has_lines && !search.is_separate)
		add_file_note(notes, PATCH_NO_DEBUG_INFO);
	if (binary->debug_info)
		inlined_add_notes(
			binary,
			&(InlinedFilter){ PATCH_WRAPPED, is_wrapped, is_in_allocator, &search },
			notes);
}
