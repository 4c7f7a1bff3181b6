#include "planner/patterns.h"

#include "analysis/for-each.h"
#include "analysis/symbols/function-search.h"
#include "session/planner.h"

typedef struct {
	char *function;
	bool has_wildcards;
	bool excludes;
	bool has_matched;
	unsigned option;
	uint32_t watch;
	uint32_t
		allocator; /* The data of a union allocator_function, or 0 if it is to be traced. */
	Suggestions *suggestions;
} Pattern;

struct Patterns {
	GArray *included;
	GArray *excluded;
	GArray *filters;
};

static bool file_is_one_of(const char *path, const char *const *prefixes)
{
	g_autofree char *name = g_path_get_basename(path);

	while (*prefixes && !g_str_has_prefix(name, *prefixes))
		prefixes++;
	return *prefixes != NULL;
}

bool patterns_is_glibc(const char *path)
{
	return file_is_one_of(path, (const char *[]){ "libc.so", "ld-linux", NULL });
}

/* Somebody who writes '*' or 'str*' means the program's functions, and not those of these. */
static bool is_language_runtime(const char *path)
{
	return patterns_is_glibc(path) ||
	       file_is_one_of(path, (const char *[]){ "libm.so", "libgcc_s.so", "libstdc++.so",
						      "libc++.so", "libc++abi.so", "libunwind.so",
						      NULL });
}

/* "libz" and "libz.so" both name libz.so.1. */
static bool names_file(const char *pattern, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *with_suffix = g_strconcat(pattern, ".*", NULL);

	return g_pattern_match_simple(pattern, name) || g_pattern_match_simple(with_suffix, name) ||
	       g_pattern_match_simple(pattern, path);
}

static void add(GArray *list, const char *text, const char *path, Pattern pattern)
{
	const char *file = strchr(text, '@');
	g_autofree char *stem = planner_pattern_stem(text);

	pattern.has_wildcards = strcspn(text, "*?") < strcspn(text, "@");
	if (file ? !names_file(file + 1, path)
		 : pattern.has_wildcards && !pattern.excludes && is_language_runtime(path))
		return;
	pattern.function = g_strndup(text, strcspn(text, "@"));
	pattern.suggestions = suggestions_new(stem);
	g_array_append_val(list, pattern);
}

static void add_filter(GArray *filters, char *option, Pattern pattern)
{
	pattern.function = strchr(option, '=') + 1;
	pattern.excludes = g_str_has_prefix(option, PLANNER_EXCLUDE);

	g_autofree char *stem = planner_pattern_stem(pattern.function);

	pattern.suggestions = suggestions_new(stem);
	g_array_append_val(filters, pattern);
}

Patterns *patterns_new(char **options, const char *path)
{
	Patterns *patterns = g_new(Patterns, 1);
	unsigned watches = 0;

	patterns->included = g_array_new(false, false, sizeof(Pattern));
	patterns->excluded = g_array_new(false, false, sizeof(Pattern));
	patterns->filters = g_array_new(false, false, sizeof(Pattern));
	for (unsigned i = 0; options[i]; i++) {
		Pattern pattern = { .option = i };

		if (g_str_has_prefix(options[i], PLANNER_WATCH))
			pattern.watch = 1U << watches++;
		if (g_str_has_prefix(options[i], PLANNER_ALLOCATOR))
			pattern.allocator =
				strtoul(options[i] + strlen(PLANNER_ALLOCATOR), NULL, 10);
		if (planner_is_filter(options[i]))
			add_filter(patterns->filters, options[i], pattern);
		else if (planner_pattern(options[i]))
			add(patterns->included, planner_pattern(options[i]), path, pattern);
		else if (g_str_has_prefix(options[i], PLANNER_NO_TRACE))
			add(patterns->excluded, options[i] + strlen(PLANNER_NO_TRACE), path,
			    (Pattern){ .excludes = true });
	}
	return patterns;
}

static bool has_pattern(const Patterns *patterns, bool for_allocator)
{
	for_each_element(const Pattern *, pattern, patterns->included) {
		if ((pattern->allocator != 0) == for_allocator)
			return true;
	}
	return false;
}

bool patterns_concern_module(const Patterns *patterns)
{
	return has_pattern(patterns, false);
}

bool patterns_name_allocators(const Patterns *patterns)
{
	return has_pattern(patterns, true);
}

static bool matches(const Pattern *pattern, Name name, const char *symbol)
{
	const char *typed = pattern->function;

	if (function_name_matches(typed, name.plain, name.signature) ||
	    g_strcmp0(typed, symbol) == 0)
		return true;
	/* '*Cache*' is not meant to match every function that takes a Cache. */
	return pattern->has_wildcards && (g_pattern_match_simple(typed, name.plain) ||
					  (strchr(typed, '(') && name.signature &&
					   g_pattern_match_simple(typed, name.signature)));
}

/* Also keeps what is needed to tell the user of a pattern that matches nothing. */
static bool try_pattern(Pattern *pattern, Name name, const char *symbol)
{
	if (matches(pattern, name, symbol))
		return pattern->has_matched = true;
	if (!pattern->has_matched)
		suggestions_consider(pattern->suggestions, name.plain);
	return false;
}

uint32_t patterns_match_allocator(Patterns *patterns, Name name, const char *symbol)
{
	uint32_t data = 0;

	for_each_element(Pattern *, pattern, patterns->included) {
		if (pattern->allocator && try_pattern(pattern, name, symbol))
			data |= pattern->allocator;
	}
	return data;
}

bool patterns_match(Patterns *patterns, Name name, const char *symbol, uint32_t *watches)
{
	bool is_included = false, is_excluded = false, is_watched = false;

	for_each_element(const Pattern *, pattern, patterns->excluded)
		is_excluded |= matches(pattern, name, symbol);
	for_each_element(Pattern *, pattern, patterns->included) {
		if (!pattern->allocator && try_pattern(pattern, name, symbol)) {
			is_included = true;
			is_watched |= pattern->watch != 0;
			*watches |= pattern->watch;
		}
	}
	return is_watched || (is_included && !is_excluded);
}

bool patterns_filter_calls(const Patterns *patterns)
{
	return patterns->filters->len > 0;
}

enum call_choice patterns_choose(Patterns *patterns, Name name)
{
	enum call_choice choice = CALL_CHOICE_NONE;

	for_each_element(Pattern *, pattern, patterns->filters) {
		if (name_matches_pattern(name, pattern->function)) {
			pattern->has_matched = true;
			choice = MAX(choice, pattern->excludes ? CALL_CHOICE_EXCLUDED
							       : CALL_CHOICE_INCLUDED);
		} else if (!pattern->excludes && !pattern->has_matched) {
			suggestions_consider(pattern->suggestions, name.plain);
		}
	}
	return choice;
}

static void add_matched(GVariantBuilder *list, const GArray *patterns)
{
	for_each_element(const Pattern *, pattern, patterns) {
		if (pattern->has_matched)
			g_variant_builder_add(list, "u", pattern->option);
	}
}

GVariant *patterns_list_matched(const Patterns *patterns)
{
	GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("au"));

	add_matched(&list, patterns->included);
	add_matched(&list, patterns->filters);
	return g_variant_builder_end(&list);
}

static void add_near_names(GVariantBuilder *list, const GArray *patterns)
{
	for_each_element(const Pattern *, pattern, patterns) {
		for_each_item(const char *, name, suggestions_names(pattern->suggestions))
			g_variant_builder_add(list, "s", name);
	}
}

GVariant *patterns_list_near_names(const Patterns *patterns)
{
	GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("as"));

	add_near_names(&list, patterns->included);
	add_near_names(&list, patterns->filters);
	return g_variant_builder_end(&list);
}
