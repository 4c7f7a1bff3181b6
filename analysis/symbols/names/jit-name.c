#include "analysis/symbols/names/jit-name.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/symbols/names/name.h"

/* Each pattern has the group "function", and may have "file", "line" and "parameters". */
static const char *const function_patterns[] = {
	/* py::Cache.get:/srv/cache.py */
	"^py::(?<function>[^:]*):(?<file>.*)$",
	/* JS:*get file:///srv/cache.js:12:3, where the sign says which compiler made the code. */
	("^(?:JS|LazyCompile|Function|InterpretedFunction|Script|Eval):[~^+*]?'?(?<function>.*?) "
	 "(?:file://)?(?<file>/.*|[^ ]*):(?<line>[0-9]+)(?::[0-9]+)$"),
	/* int shop.Cache.get(java.lang.String) */
	"^[^ (]+ (?<function>[^ (]+\\.[^ (.]+)(?<parameters>\\(.*\\))$",
};

/* Stubs and interpreters, and then the runtimes' own libraries. */
static const char runtime_pattern[] =
	"^(?:Builtin|BytecodeHandler|Handler|Stub|RegExp):"
	"|^(?:Interpreter|flush_icache_stub|I2C/C2I adapters.*|[iv]table .*)$"
	"|^(?:StubRoutines|MethodHandles adapters)|^[A-Za-z0-9_ ]*(?:Blob|Runtime1 stub|_Java)$"
	"|^py::[^:]*:(?:<frozen |.*/lib(?:64)?/python3[0-9.t]*/(?!(?:site|dist)-packages/))"
	"|^[A-Za-z]+:.* node:[^ ]*$"
	"|^[^ (]+ (?:java|javax|jdk|sun)\\.";

static GRegex *compile_once(GRegex **regex, const char *pattern)
{
	if (!*regex)
		*regex = g_regex_new(pattern, G_REGEX_DOLLAR_ENDONLY, 0, NULL);
	return *regex;
}

/* Returns NULL if the group is absent or empty. */
static const char *group(GStringChunk *strings, const GMatchInfo *match, const char *name)
{
	g_autofree char *text = g_match_info_fetch_named(match, name);

	return text && *text ? name_intern(strings, text) : NULL;
}

CodePlace jit_name_parse(GStringChunk *strings, const char *name)
{
	static GRegex *functions[G_N_ELEMENTS(function_patterns)], *runtime;
	const char *whole = name_intern(strings, name);
	bool is_runtime = g_regex_match(compile_once(&runtime, runtime_pattern), whole, 0, NULL);
	CodePlace place = { whole, whole, .origin = is_runtime ? CODE_RUNTIME : CODE_SCRIPT };

	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		g_autoptr(GMatchInfo) match = NULL;

		if (!g_regex_match(compile_once(&functions[i], function_patterns[i]), whole, 0,
				   &match))
			continue;

		const char *function = group(strings, match, "function");
		const char *line = group(strings, match, "line");

		place.function = function ? function : "(anonymous)";
		place.file = group(strings, match, "file");
		place.line = line ? strtoul(line, NULL, 10) : 0;

		g_autofree char *signature =
			g_strconcat(place.function, group(strings, match, "parameters"), NULL);

		place.signature = name_intern(strings, signature);
		break;
	}
	return place;
}
