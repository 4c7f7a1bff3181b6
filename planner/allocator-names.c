#include "planner/allocator-names.h"

#include <glib.h>
#include <string.h>

#define ALLOCATES(size, count)                                     \
	{                                                          \
		.size_argument = (size), .count_argument = (count) \
	}
#define REALLOCATES(size, count)                                                        \
	{                                                                               \
		.size_argument = (size), .count_argument = (count), .freed_argument = 1 \
	}
#define COPIES(limit)                                                             \
	{                                                                         \
		.size_argument = 1, .count_argument = (limit), .copies_string = 1 \
	}

/* Each row has names with the same arguments, between spaces. */
struct row {
	const char *names;
	union allocator_function function;
};

/* These may have any of the prefixes, or none. */
static const struct row standard[] = {
	{ " malloc valloc pvalloc mallocx ", { ALLOCATES(1, 0) } },
	{ " calloc ", { ALLOCATES(2, 1) } },
	{ " memalign aligned_alloc ", { ALLOCATES(2, 0) } },
	{ " posix_memalign ", { { .size_argument = 3, .returns_by_pointer = 1 } } },
	{ " realloc reallocf rallocx ", { REALLOCATES(2, 0) } },
	{ " reallocarray ", { REALLOCATES(3, 2) } },
	{ " free cfree free_sized free_aligned_sized dallocx sdallocx ",
	  { { .freed_argument = 1 } } },
	{ " strdup ", { COPIES(0) } },
	{ " strndup ", { COPIES(2) } },
};

/* These belong to tcmalloc and mimalloc. */
static const struct row prefixed[] = {
	{ " new newarray new_nothrow newarray_nothrow new_aligned newarray_aligned "
	  "new_aligned_nothrow newarray_aligned_nothrow malloc_skip_new_handler zalloc malloc_small "
	  "zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned zalloc_aligned_at ",
	  { ALLOCATES(1, 0) } },
	{ " mallocn new_n calloc_aligned calloc_aligned_at ", { ALLOCATES(2, 1) } },
	{ " rezalloc new_realloc realloc_aligned realloc_aligned_at rezalloc_aligned "
	  "rezalloc_aligned_at ",
	  { REALLOCATES(2, 0) } },
	{ " reallocn recalloc new_reallocn recalloc_aligned recalloc_aligned_at ",
	  { REALLOCATES(3, 2) } },
	{ " delete deletearray delete_nothrow deletearray_nothrow delete_sized deletearray_sized "
	  "delete_aligned deletearray_aligned delete_sized_aligned deletearray_sized_aligned "
	  "delete_aligned_nothrow deletearray_aligned_nothrow free_size free_aligned "
	  "free_size_aligned ",
	  { { .freed_argument = 1 } } },
};

/* These follow "__rust_". */
static const struct row rust[] = {
	{ " alloc alloc_zeroed ", { ALLOCATES(1, 0) } },
	{ " realloc ", { REALLOCATES(4, 0) } },
	{ " dealloc ", { { .freed_argument = 1 } } },
};

static union allocator_function find(const struct row *rows, size_t count, const char *name)
{
	g_autofree char *word = g_strconcat(" ", name, " ", NULL);

	for (size_t i = 0; i < count; i++) {
		if (strstr(rows[i].names, word))
			return rows[i].function;
	}
	return (union allocator_function){ .data = 0 };
}

#define FIND(rows, name) find(rows, G_N_ELEMENTS(rows), name)

/* Placement new, and the operators with a program's own parameters, are not among them. */
bool allocator_name_is_operator(const char *symbol)
{
	static GRegex *regex;

	if (!g_str_has_prefix(symbol, "_Zn") && !g_str_has_prefix(symbol, "_Zd"))
		return false;
	if (!regex)
		regex = g_regex_new("^_Z(n[wa]m|d[la]Pvm?)(St11align_val_t)?(RKSt9nothrow_t)?$", 0,
				    0, NULL);
	return g_regex_match(regex, symbol, 0, NULL);
}

bool allocator_name_is_operator_signature(const char *signature)
{
	return signature && g_str_has_prefix(signature, "operator ") &&
	       g_regex_match_simple(
		       "^operator (new|delete) ?(\\[\\])?\\((unsigned long|void\\*(, unsigned long)?)"
		       "(, std::align_val_t)?(, std::nothrow_t const&)?\\)$",
		       signature, 0, 0);
}

bool allocator_name_is_internal(const char *name)
{
	static const char *const prefixes[] = {
		"je_", "_rjem_", "mi_", "_mi_", "tc_", "tcmalloc::"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	}
	return false;
}

/* mimalloc's mi_heap_NAME takes a heap, and then the arguments of mi_NAME. */
static union allocator_function after_heap(union allocator_function function)
{
	function.size_argument += function.size_argument != 0;
	function.count_argument += function.count_argument != 0;
	function.freed_argument += function.freed_argument != 0;
	return function;
}

static union allocator_function describe_prefixed(const char *name)
{
	union allocator_function function = FIND(standard, name);

	return function.data ? function : FIND(prefixed, name);
}

union allocator_function allocator_name_describe(const char *symbol)
{
	static const char *const prefixes[] = { "je_", "_rjem_", "sn_", "rp", "" };
	const char *in_rust = strstr(symbol, "__rust_");

	if (allocator_name_is_operator(symbol))
		return FIND(standard, symbol[2] == 'n' ? "malloc" : "free");
	/* A newer compiler mangles the name, which then comes last. */
	if (in_rust && (in_rust == symbol || g_str_has_prefix(symbol, "_R")))
		return FIND(rust, in_rust + strlen("__rust_"));
	/* mi_heap_new and mi_heap_delete make and end a heap. */
	if (g_str_has_prefix(symbol, "mi_heap_") &&
	    (strstr(symbol, "alloc") || strstr(symbol, "dup")))
		return after_heap(describe_prefixed(symbol + strlen("mi_heap_")));
	if (g_str_has_prefix(symbol, "tc_") || g_str_has_prefix(symbol, "mi_"))
		return describe_prefixed(symbol + strlen("tc_"));

	const char *const *prefix = prefixes;

	while (!g_str_has_prefix(symbol, *prefix))
		prefix++;
	return FIND(standard, symbol + strlen(*prefix));
}
