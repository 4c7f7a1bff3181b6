#include "analysis/symbols/names/name.h"

#include <setjmp.h>
#include <string.h>

/* Debian puts libiberty's headers in a folder of their own, and Red Hat does not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/*
 * The demangler's own limit refuses symbols of over 1,024 bytes, which templates do reach, so it is
 * turned off. But the demangler needs stack in proportion to the length, so some limit must stay.
 */
#define MAX_MANGLED_LENGTH 8192

/* Back-references let a short symbol stand for an exponentially long name. */
#define MAX_DEMANGLED_LENGTH 65536

/* Only known suffixes are removed. In Go and in clang's static locals, a dot is part of a name. */
#define SUFFIXES "(?<=.)(\\.(\\d+|cold|constprop|isra|part|lto_priv|localalias|llvm|__uniq))+$"

/*
 * Matches ABI tags, and the parameters of a function that is the scope of a lambda, a local class
 * or a static local.
 */
#define TAGS_AND_SCOPE_PARAMETERS \
	"\\[abi:\\w+\\]|"         \
	"(?!\\(anonymous namespace\\))(\\((?:[^()]++|(?1))*+\\))(?: const| volatile| &&?)*(?=::)"

typedef int Demangler(const char *symbol, int options, demangle_callbackref emit, void *data);

typedef struct {
	GString *text;
	jmp_buf too_long;
} Output;

const char *name_intern(GStringChunk *strings, const char *text)
{
	if (g_utf8_validate(text, -1, NULL))
		return g_string_chunk_insert_const(strings, text);

	g_autofree char *valid = g_utf8_make_valid(text, -1);
	return g_string_chunk_insert_const(strings, valid);
}

bool name_is_mangled(const char *symbol)
{
	return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

/* Returns @text without the matches of @pattern, which is compiled into @regex on first use. */
static char *remove_matches(GRegex **regex, const char *pattern, const char *text)
{
	if (g_once_init_enter(regex))
		g_once_init_leave(regex, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));

	char *rest = g_regex_replace_literal(*regex, text, -1, 0, "", 0, NULL);
	return rest ? rest : g_strdup(text);
}

static char *remove_suffixes(const char *symbol)
{
	static GRegex *regex;

	if (!strchr(symbol, '.') || strlen(symbol) > MAX_MANGLED_LENGTH)
		return g_strdup(symbol);
	return remove_matches(&regex, SUFFIXES, symbol);
}

static char *remove_tags_and_parameters(const char *name)
{
	static GRegex *regex;

	return strpbrk(name, "([") ? remove_matches(&regex, TAGS_AND_SCOPE_PARAMETERS, name)
				   : g_strdup(name);
}

static void emit(const char *piece, size_t length, void *data)
{
	Output *output = data;

	/*
	 * The demanglers cannot be stopped otherwise. Their state is on the stack, so none leaks.
	 */
	if (output->text->len + length > MAX_DEMANGLED_LENGTH)
		longjmp(output->too_long, 1);
	g_string_append_len(output->text, piece, length);
}

static bool demangle(Demangler *demangler, const char *symbol, int options, GString *text)
{
	Output output = { .text = g_string_truncate(text, 0) };

	if (setjmp(output.too_long))
		return false;
	return demangler(symbol, options, emit, &output);
}

static bool demangle_rust(GStringChunk *strings, const char *symbol, Name *name)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!demangle(rust_demangle_callback, symbol, DMGL_NO_OPTS, text))
		return false;
	name->plain = name->signature = name_intern(strings, text->str);
	name->is_rust = true;
	return true;
}

static bool demangle_cxx(GStringChunk *strings, const char *symbol, Name *name)
{
	const int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "."));
	g_autoptr(GString) text = g_string_new(NULL);

	if (!demangle(cplus_demangle_v3_callback, bare, options, text))
		return false;

	g_autofree char *plain = remove_tags_and_parameters(text->str);
	name->plain = name->signature = name_intern(strings, plain);
	if (demangle(cplus_demangle_v3_callback, bare, options | DMGL_PARAMS | DMGL_RET_DROP, text))
		name->signature = name_intern(strings, text->str);
	return true;
}

Name name_from_symbol(GStringChunk *strings, const char *symbol)
{
	g_autofree char *bare = remove_suffixes(symbol);
	Name name = { 0 };

	/* Try Rust first. Its legacy symbols are also valid C++, which would keep the hash. */
	if (name_is_mangled(bare) && strlen(bare) <= MAX_MANGLED_LENGTH &&
	    (demangle_rust(strings, bare, &name) || demangle_cxx(strings, bare, &name)))
		return name;

	name.plain = name.signature = name_intern(strings, bare);
	return name;
}

const char *name_last_part(const char *name, const char **scope)
{
	const char *last = name, *previous = NULL;
	unsigned depth = 0;

	for (const char *at = name; *at; at++) {
		depth += (*at == '<') - (*at == '>' && depth > 0);
		if (depth == 0 && at[0] == ':' && at[1] == ':') {
			previous = last;
			last = at + 2;
		}
	}
	if (scope)
		*scope = previous;
	return last;
}

char *name_bare(const char *name)
{
	const char *last = name_last_part(name, NULL);

	return g_strndup(last, strcspn(last, "<"));
}
